/* For tests that call a back end directly. What these functions make is freed after the test. */
#ifndef NB_TESTS_SUPPORT_BACKEND_H
#define NB_TESTS_SUPPORT_BACKEND_H

#include "core/backend.h"
#include "core/base/convert.h"
#include "tests/standin/standin.h"
#include "tests/support/test.h"

/* Check has an old macro of this name. */
#undef fail

typedef enum Backend { ON_CPU, ON_CUDA, ON_STANDIN } Backend;

/* Makes NAME_on_cpu, NAME_on_cuda and NAME_on_standin. A failure that unwinds fails the test. */
#define BACKEND_TEST(name)                                                                         \
    static void name(Device *device);                                                              \
    TEST(name##_on_cpu) {                                                                          \
        with_backend(ON_CPU, name);                                                                \
    }                                                                                              \
    TEST(name##_on_cuda) {                                                                         \
        with_backend(ON_CUDA, name);                                                               \
    }                                                                                              \
    TEST(name##_on_standin) {                                                                      \
        with_backend(ON_STANDIN, name);                                                            \
    }                                                                                              \
    static void name(Device *device)

void with_backend(Backend backend, void (*test)(Device *));

/* From now on, this process finds the stand-in in place of NVIDIA's libraries. */
Standin *use_standin(void);

/* The failure of body(context), whose status is NB_OK if there was none. */
const Failure *outcome_of(void (*body)(void *), void *context);

#define ASSERT_FAILURE(outcome, expected, word)                                                    \
    do {                                                                                           \
        const Failure *caught = (outcome);                                                         \
        ck_assert_msg(caught->status == (expected), "status %d: %s", caught->status,               \
                      caught->message);                                                            \
        ASSERT_CONTAINS(caught->message, word);                                                    \
    } while (0)

/* Shapes end before their first 0. Host arrays are zeroed. */
#define SHAPE(...) ((const int64_t[NB_MAX_DIMS + 1]){__VA_ARGS__})
nb_array host_array(int32_t dtype, const int64_t *shape);
nb_array device_array(Device *device, int32_t dtype, const int64_t *shape);
nb_array pinned_array(Device *device, int32_t dtype, const int64_t *shape);

/* Copies, of the same shape. */
nb_array to_device(Device *device, nb_array host);
nb_array to_host(Device *device, nb_array on_device);
nb_array as_dtype(int32_t dtype, nb_array host);

/* Seeded, and uniform between -scale and scale. */
nb_array random_array(int32_t dtype, const int64_t *shape, double scale);

typedef struct Arguments {
    long long count;
    double value;
} Arguments;

/* A kernel of one thread a block, in which `body` sees `block`, `blocks`, `arguments` and the
 * arrays `a` and `b` of doubles. */
KernelSource tiny_source(const Device *device, const char *body);

#endif
