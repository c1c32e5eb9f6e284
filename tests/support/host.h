/* A host for tests of the ABI. It loads $NEUROBATCH_LIBRARY (default: the built one) and runs on
 * $NEUROBATCH_TEST_DEVICE (default: cpu). A call that does not succeed fails the test with the
 * library's message. What these functions open is closed after the test.
 *
 *     nb_batch *batch = open_configured(json_text("{'version': 1, ...}"));
 *     Values v = read_record(batch, step_frame(batch, 10), "v");
 *     ASSERT_REFUSED(batch, nb()->step(batch, -1, NULL), NB_INVALID, "ticks"); */
#ifndef NB_TESTS_SUPPORT_HOST_H
#define NB_TESTS_SUPPORT_HOST_H

#include "tests/support/test.h"

#include <jansson.h>

// clang-format off
#define NB_FUNCTIONS(X)                                                                            \
    X(init) X(configure) X(step) X(finalize) X(read) X(copy) X(release) X(get) X(set) X(reset)     \
    X(save) X(load) X(ridge) X(plan) X(describe) X(error) X(schema) X(version)
// clang-format on

typedef struct Library {
#define DECLARE(name) __typeof__(nb_##name) *(name);
    NB_FUNCTIONS(DECLARE)
#undef DECLARE
} Library;

/* The entry points, for calls that are checked by hand: nb()->reset(batch, 1). */
const Library *nb(void);
const char *library_path(void);
const char *test_device(void);
bool on_gpu(void);

#define ASSERT_OK(batch, call)                                                                     \
    do {                                                                                           \
        nb_status call_status = (call);                                                            \
        ck_assert_msg(call_status == NB_OK, "%s gave %d: %s", #call, call_status,                  \
                      nb()->error(batch));                                                         \
    } while (0)

#define ASSERT_REFUSED(batch, call, status, word)                                                  \
    do {                                                                                           \
        nb_status call_status = (call);                                                            \
        ck_assert_msg(call_status == (status), "%s gave %d, not %d: %s", #call, call_status,       \
                      status, nb()->error(batch));                                                 \
        ASSERT_CONTAINS(nb()->error(batch), word);                                                 \
    } while (0)

/* The options of the test's device and of the cache that all tests share. `extra` is a JSON
 * object whose keys are added or replace those, or NULL. */
const char *test_options(const char *extra);

nb_batch *open_batch(const char *extra_options);
nb_batch *open_configured(const char *config);
void configure(nb_batch *batch, const char *config);
/* Finalizes a batch of open_batch() before the test ends. */
void close_batch(nb_batch *batch);

void step(nb_batch *batch, int64_t ticks);
nb_frame *step_frame(nb_batch *batch, int64_t ticks);

/* Any array, as doubles. */
typedef struct Values {
    double *at;
    int64_t count, ndim, shape[NB_MAX_DIMS];
} Values;

Values get_values(nb_batch *batch, const char *name);
Values read_record(nb_batch *batch, nb_frame *frame, const char *name);
void set_values(nb_batch *batch, const char *name, Values values);

/* From a number or nested lists, in which null is NaN: values_of("[[1, 2], [3, null]]"). */
Values values_of(const char *json);
Values json_values(const json_t *json);
nb_array as_array(Values values);

/* The same shape, and |got - expected| <= atol + rtol |expected|; NaN equals NaN. */
void assert_close(const char *what, Values got, Values expected, double rtol, double atol);

json_t *parse_json(const char *text);
json_t *describe(nb_batch *batch);

#endif
