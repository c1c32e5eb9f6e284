#include "tests/support/backend.h"

#include "core/base/hash.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

const Failure *outcome_of(void (*body)(void *), void *context) {
    Failure *failure = NEW(test_arena, Failure);
    attempt(failure, body, context);
    return failure;
}

Standin *use_standin(void) {
    static const char *const names[] = {"libnvrtc.so.13", "libcublas.so.13", "libcusolver.so.12",
                                        "libcusparse.so.12", "libnvJitLink.so.13"};
#ifndef HAVE_CUDA
    SKIP("this build has no CUDA");
#endif
    if (access("/usr/bin/c++", X_OK) != 0)
        SKIP("the stand-in needs /usr/bin/c++");
    /* Once it is loaded, its soname answers for the driver. */
    const char *path = build_path("tests/standin/.libs/libcuda.so.1");
    void *library = dlopen(path, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    for (int k = 0; k < COUNT_OF(names); k++)
        ck_assert_int_eq(symlink(path, scratch_path(names[k])), 0);
    setenv("NEUROBATCH_CUDA_PATH", scratch_path(""), 1);
    return dlsym(library, "standin");
}

typedef struct Run {
    Backend backend;
    void (*test)(Device *);
    Device *device;
    const Standin *standin;
} Run;

static void open_device(void *context) {
    Run *run = context;
    DeviceOptions options = {.threads = 3, .cache_dir = build_path("test-cache")};
    run->device = (run->backend == ON_CPU ? cpu_open : gpu_open)(&options);
}

static void close_device(void *context) {
    const Run *run = context;
    run->device->ops->close(run->device);
}

static void run_test(void *context) {
    const Run *run = context;
    run->test(run->device);
}

void with_backend(Backend backend, void (*test)(Device *)) {
    Run *run = NEW(test_arena, Run);
    *run = (Run){backend, test, NULL, backend == ON_STANDIN ? use_standin() : NULL};
    const Failure *opening = outcome_of(open_device, run);
    static const char *const absences[] = {"has no CUDA", "no NVIDIA driver", "finds no GPU"};
    for (int k = 0; k < COUNT_OF(absences) && backend == ON_CUDA; k++)
        if (strstr(opening->message, absences[k]))
            SKIP(opening->message);
    ASSERT_FAILURE(opening, NB_OK, "");
    arena_defer(test_arena, close_device, run);
    ASSERT_FAILURE(outcome_of(run_test, run), NB_OK, "");
    if (run->standin)
        ck_assert(!run->standin->misuses && !run->standin->pushed);
}

static nb_array shaped(int32_t dtype, const int64_t *shape) {
    nb_array array = {.dtype = dtype};
    for (; array.ndim < NB_MAX_DIMS && shape[array.ndim]; array.ndim++)
        array.shape[array.ndim] = shape[array.ndim];
    return array;
}

nb_array host_array(int32_t dtype, const int64_t *shape) {
    nb_array array = shaped(dtype, shape);
    array.data = arena_alloc(test_arena, array_bytes(&array), 1);
    return array;
}

typedef struct Held {
    Device *device;
    void (*release)(Device *, void *);
    void *memory;
} Held;

static void release_held(void *context) {
    const Held *held = context;
    held->release(held->device, held->memory);
}

static nb_array held_array(Device *device, nb_array array, bool pinned) {
    const DeviceOps *ops = device->ops;
    Held *held = NEW(test_arena, Held);
    array.data = (pinned ? ops->allocate_host : ops->allocate)(device, array_bytes(&array));
    array.memory = pinned || device->is_host ? NB_HOST : NB_CUDA;
    *held = (Held){device, pinned ? ops->release_host : ops->release, array.data};
    arena_defer(test_arena, release_held, held);
    return array;
}

nb_array device_array(Device *device, int32_t dtype, const int64_t *shape) {
    return held_array(device, shaped(dtype, shape), false);
}

nb_array pinned_array(Device *device, int32_t dtype, const int64_t *shape) {
    return held_array(device, shaped(dtype, shape), true);
}

nb_array to_device(Device *device, nb_array host) {
    nb_array copy = held_array(device, host, false);
    device->ops->write(device, &copy, &host);
    return copy;
}

nb_array to_host(Device *device, nb_array on_device) {
    nb_array copy = host_array(on_device.dtype, on_device.shape);
    device->ops->read(device, &copy, &on_device);
    return copy;
}

nb_array as_dtype(int32_t dtype, nb_array host) {
    nb_array copy = host_array(dtype, host.shape);
    convert_array(&copy, &host);
    return copy;
}

nb_array random_array(int32_t dtype, const int64_t *shape, double scale) {
    static uint64_t draws;
    nb_array array = host_array(NB_FLOAT64, shape);
    for (int64_t k = 0, count = array_count(&array); k < count; k++)
        ((double *)array.data)[k] = scale * ((double)(hash_mix(draws++) >> 11) * 0x1p-52 - 1);
    return dtype == NB_FLOAT64 ? array : as_dtype(dtype, array);
}

KernelSource tiny_source(const Device *device, const char *body) {
    const char *opening = device->is_host
                              ? "void nb_kernel(const Arguments *given, void *const *nb_arrays, "
                                "long block, long blocks) {\n"
                                "Arguments arguments = *given;\n"
                              : "__constant__ void *nb_arrays[2];\n"
                                "extern \"C\" __global__ void nb_kernel(Arguments arguments) {\n"
                                "long block = blockIdx.x, blocks = gridDim.x;\n";
    const char *text =
        formatted(test_arena,
                  "typedef struct Arguments { long long count; double value; } Arguments;\n%s"
                  "double *a = (double *)nb_arrays[0], *b = (double *)nb_arrays[1];\n%s\n}\n",
                  opening, body);
    return (KernelSource){.name = "tiny", .text = text, .threads = 1};
}
