/* Finding LAPACK, and calling one that is not safe in threads. */
#include "cpu/cpu.h"
#include "tests/support/backend.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { SIMULATIONS = 16, WIDTH = 3, ROWS = 2 };

/* It computes nothing, and counts the calls that begin during another. */
static const char watchful[] =
    "#include <unistd.h>\n"
    "_Atomic int inside, calls, overlaps;\n"
    "void dgemm_(void) { calls++; overlaps += inside++ > 0; usleep(2000); inside--; }\n"
    "void dsyrk_(void) {} void dpotrf_(void) {} void dpotf2_(void) {} void dtrsm_(void) {}\n"
    "int openblas_get_parallel(void) { return PARALLEL; }\n";

static const char *build_library(const char *folder, const char *name, const char *text,
                                 int parallel) {
    const char *path = scratch_path(formatted(test_arena, "%s/%s", folder, name));
    const char *command =
        formatted(test_arena, "cc -shared -fPIC -DPARALLEL=%d '%s' -Wl,-soname,%s -o '%s'",
                  parallel, scratch_file("library.c", text, strlen(text)), name, path);
    ck_assert_int_eq(system(command), 0);
    return path;
}

/* Empty libraries, once loaded, answer for those names. */
static void hide_the_systems_lapack(void) {
    ck_assert(dlopen(build_library(".", "libopenblas.so.0", "", 0), RTLD_NOW));
    ck_assert(dlopen(build_library(".", "liblapack.so.3", "", 0), RTLD_NOW));
    unsetenv("CONDA_PREFIX");
}

static int count_in(const char *path, const char *name) {
    return *(_Atomic int *)dlsym(dlopen(path, RTLD_NOW), name);
}

static void multiply(void *device) {
    double samples[SIMULATIONS * WIDTH * ROWS] = {0}, moments[SIMULATIONS * WIDTH * WIDTH] = {0};
    ((Device *)device)->ops->add_moments(device, moments, samples, SIMULATIONS, WIDTH, ROWS, ROWS);
}

static void *run_batch(void *failure) {
    Device *device = cpu_open(&(DeviceOptions){.threads = 4});
    attempt(failure, multiply, device);
    device->ops->close(device);
    return NULL;
}

TEST_EACH(only_a_threaded_openblas_is_called_by_two_at_once, 2) {
    const char *path = build_library(".", "libopenblas.so.0", watchful, _i);
    ck_assert(dlopen(path, RTLD_NOW));
    Failure failures[2] = {0};
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, run_batch, &failures[0]), 0);
    run_batch(&failures[1]);
    pthread_join(other, NULL);
    ASSERT_FAILURE(&failures[0], NB_OK, "");
    ASSERT_FAILURE(&failures[1], NB_OK, "");
    ck_assert_int_eq(count_in(path, "calls"), 2 * SIMULATIONS);
    ck_assert_int_eq(count_in(path, "overlaps") > 0, _i);
}

TEST(a_missing_lapack_is_named) {
    Failure failure = {0};
    hide_the_systems_lapack();
    run_batch(&failure);
    ASSERT_FAILURE(&failure, NB_DEVICE, "apt install libopenblas0");
}

TEST(condas_openblas_is_found) {
    Failure failure = {0};
    hide_the_systems_lapack();
    ck_assert_int_eq(mkdir(scratch_path("lib"), S_IRWXU), 0);
    const char *path = build_library("lib", "libopenblas.so.0", watchful, 1);
    setenv("CONDA_PREFIX", scratch_path(""), 1);
    run_batch(&failure);
    ASSERT_FAILURE(&failure, NB_OK, "");
    ck_assert_int_eq(count_in(path, "calls"), SIMULATIONS);
}
