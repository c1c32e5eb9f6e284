/* The CUDA back end on a driver that is missing, old or failing; and its kernels under NVRTC. */
#include "core/base/embedded.h"
#include "gpu/gpu.h"
#include "gpu/nvrtc.h"
#include "plugin/ridge.h"
#include "tests/support/backend.h"

#include <cuda.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void open_and_close(void *index) {
    Device *device = gpu_open(&(DeviceOptions){.index = index ? *(int *)index : 0});
    device->ops->close(device);
}

TEST(no_driver_is_explained) {
    if (dlopen("libcuda.so.1", RTLD_LAZY))
        SKIP("there is a driver");
    ASSERT_FAILURE(outcome_of(open_and_close, NULL), NB_DEVICE, "no NVIDIA driver");
}

TEST(an_unusable_driver_is_explained) {
    Standin *driver = use_standin();
    ASSERT_FAILURE(outcome_of(open_and_close, &(int){1}), NB_DEVICE, "no GPU cuda:1");
    driver->version = 11080;
    ASSERT_FAILURE(outcome_of(open_and_close, NULL), NB_DEVICE, "too old: it supports CUDA 11.8");
    driver->version = 14000;
    ASSERT_FAILURE(outcome_of(open_and_close, NULL), NB_OK, "");
    driver->missing = "cuMemAlloc";
    ASSERT_FAILURE(outcome_of(open_and_close, NULL), NB_DEVICE, "lacks cuMemAlloc");
    driver->missing = NULL;
    driver->cards = 0;
    ASSERT_FAILURE(outcome_of(open_and_close, NULL), NB_DEVICE, "finds no GPU");
    ck_assert_int_eq(driver->live, 0);
}

/* The stand-in's NVRTC is of CUDA 13, whose code a driver for 12 would refuse. */
TEST(no_fitting_nvrtc_is_explained) {
    use_standin()->version = 12040;
    const Failure *failure = outcome_of(open_and_close, NULL);
    if (!failure->status)
        SKIP("NVRTC 12 is installed");
    ASSERT_FAILURE(failure, NB_COMPILER, "libnvrtc.so.12");
}

TEST(a_forked_child_is_refused) {
    use_standin();
    ASSERT_FAILURE(outcome_of(open_and_close, NULL), NB_OK, "");
    int status = -1;
    if (!fork()) {
        const Failure *failure = outcome_of(open_and_close, NULL);
        _exit(failure->status != NB_DEVICE || !strstr(failure->message, "fork"));
    }
    ck_assert(wait(&status) > 0 && status == 0);
}

enum { ITEMS = (2 << 20) / 8 + 1 };

/* Every kind of operation. What it has made stays, so it can be run again after a failure. */
typedef struct Tour {
    Device *device;
    Kernel *kernel;
    Event *event;
    double *memory, *pinned, *large;
} Tour;

static void expect(bool holds, const char *what) {
    if (!holds)
        fail(NB_INVALID, "%s went wrong in silence", what);
}

static void equip(Tour *tour) {
    if (!tour->device)
        tour->device =
            gpu_open(&(DeviceOptions){.threads = 1, .cache_dir = build_path("test-cache")});
    Device *device = tour->device;
    KernelSource source = tiny_source(device, "a[block] += arguments.value;");
    source.shared_bytes = 100 << 10;
    device->ops->free_bytes(device);
    if (!tour->kernel)
        tour->kernel = device->ops->compile(device, &source);
    if (!tour->memory)
        tour->memory = device->ops->allocate(device, ITEMS * sizeof(double));
    if (!tour->pinned)
        tour->pinned = device->ops->allocate_host(device, 2 * sizeof(double));
    if (!tour->event)
        tour->event = device->ops->new_event(device);
}

static void step_and_copy(Tour *tour) {
    Device *device = tour->device;
    const DeviceOps *ops = device->ops;
    nb_array memory = {tour->memory, NB_FLOAT64, NB_CUDA, 1, {ITEMS}};
    nb_array large = {tour->large, NB_FLOAT64, NB_HOST, 1, {ITEMS}};
    ops->bind(device, tour->kernel, (void *[]){tour->memory, NULL}, 2);
    tour->large[0] = tour->large[ITEMS - 1] = 5;
    ops->write(device, &memory, &large);
    ops->launch(device, tour->kernel, 1, &(Arguments){.value = 2}, sizeof(Arguments));
    ops->read(device, &large, &memory);
    expect(tour->large[0] == 7 && tour->large[ITEMS - 1] == 5, "a read");

    memory.shape[0] = 1;
    ops->deliver(device, &memory, &(nb_array){&(float){3}, NB_FLOAT32, NB_HOST, 0, {0}});
    ops->zero(device, tour->memory + 1, sizeof(double));
    ops->mark(device, STREAM_COMPUTE, tour->event);
    ops->hold(device, STREAM_DRAIN, tour->event);
    ops->drain(device, tour->pinned, tour->memory, 2 * sizeof(double));
    ops->mark(device, STREAM_DRAIN, tour->event);
    ops->wait(device, tour->event);
    expect(tour->pinned[0] == 3 && tour->pinned[1] == 0, "a drain");
}

/* Two simulations, each with the samples (x, y) = (0, 0) and (1, 2), and then the same by ridge. */
static void fit(Tour *tour) {
    Device *device = tour->device;
    double *at = tour->memory, weight = 0, samples[] = {0, 0, 1, 1, 2, 1, 0, 0, 1, 1, 2, 1};
    nb_array given = {samples, NB_FLOAT64, NB_HOST, 1, {COUNT_OF(samples)}};
    nb_array found = {&weight, NB_FLOAT64, NB_HOST, 1, {1}};
    device->ops->zero(device, at, 100 * sizeof(double));
    device->ops->write(device, &(nb_array){at, NB_FLOAT64, NB_CUDA, 1, {COUNT_OF(samples)}},
                       &given);
    device->ops->add_moments(device, at + 20, at, 2, 3, 2, 2);
    device->ops->solve_readout(device, &(ReadoutProblem){2,
                                                         1,
                                                         1,
                                                         1,
                                                         &(double){0.5},
                                                         {at + 20, at + 40},
                                                         {0},
                                                         (int32_t *)(at + 50),
                                                         at + 128,
                                                         at + 60,
                                                         at + 70,
                                                         at + 80});
    device->ops->read(device, &found, &(nb_array){at + 62, NB_FLOAT64, NB_CUDA, 1, {1}});
    expect(fabs(weight - 1) < 1e-12, "a readout");
    ridge_solve(device, 1 << 20, &(nb_array){samples + 3, NB_FLOAT64, NB_HOST, 2, {1, 1}},
                &(nb_array){samples + 4, NB_FLOAT64, NB_HOST, 1, {1}}, 3, &found, NULL);
    expect(weight == 0.5, "a ridge");
}

static void take_tour(void *tour) {
    equip(tour);
    step_and_copy(tour);
    fit(tour);
}

static void end_tour(const Tour *tour) {
    Device *device = tour->device;
    if (!device)
        return;
    device->ops->free_event(device, tour->event);
    device->ops->release_host(device, tour->pinned);
    device->ops->release(device, tour->memory);
    device->ops->unload(device, tour->kernel);
    device->ops->close(device);
}

/* With a cache of its own, so that it compiles. */
static const Failure *whole_tour(void) {
    Tour tour = {.large = NEW_ARRAY(test_arena, double, ITEMS)};
    tour.device = gpu_open(&(DeviceOptions){.threads = 1, .cache_dir = scratch_path("cache")});
    const Failure *failure = outcome_of(take_tour, &tour);
    end_tour(&tour);
    return failure;
}

static void link_standin(const char *name) {
    ck_assert_int_eq(symlink(build_path("tests/standin/.libs/libcuda.so.1"), scratch_path(name)),
                     0);
}

/* CUDA 13 has no code for Volta. */
TEST(an_old_card_takes_all_from_cuda_12) {
    Standin *driver = use_standin();
    driver->architecture = driver->known[0] = 70;
    link_standin("libnvrtc.so.12");
    const Failure *failure = whole_tour();
    if (!failure->status && dlopen("libcublas.so.12", RTLD_NOW | RTLD_NOLOAD))
        SKIP("cuBLAS 12 is installed");
    ASSERT_FAILURE(failure, NB_DEVICE,
                   "before 13, such as the Python package nvidia-cusolver-cu12");
    link_standin("libcublas.so.12");
    link_standin("libcusolver.so.11");
    ASSERT_FAILURE(whole_tour(), NB_OK, "");
}

/* No real NVRTC knows sm_109, and sm_101 is a Tegra. */
TEST(a_new_card_runs_the_code_of_its_family) {
    Standin *driver = use_standin();
    driver->architecture = 109;
    driver->known[1] = 100, driver->known[2] = 101, driver->known[3] = 120;
    ASSERT_FAILURE(whole_tour(), NB_OK, "");
    ck_assert_int_eq(driver->compiled_for, 100);
}

static const struct {
    int architecture, nvrtc_version;
    const char *words;
} mismatches[] = {
    {120, 1204, "NVRTC 12.4 cannot compile for this GPU (sm_120); install that of CUDA 12.8"},
    {110, 1209, "CUDA 13.0 or later"},
    {990, 1300, "a CUDA after 13.0"},
    {61, 1300, "before 13, such as the Python package nvidia-cuda-nvrtc-cu12"},
    {37, 1300, "needs sm_50"},
};

TEST_EACH(the_version_that_a_card_needs_is_named, COUNT_OF(mismatches)) {
    Standin *driver = use_standin();
    driver->architecture = mismatches[_i].architecture;
    driver->nvrtc_version = mismatches[_i].nvrtc_version;
    if (driver->architecture > 90)
        link_standin("libnvrtc.so.12"); /* in front of a real one */
    const Failure *failure = outcome_of(open_and_close, NULL);
    if (!failure->status)
        SKIP("NVRTC 12 is installed");
    ASSERT_CONTAINS(failure->message, mismatches[_i].words);
}

TEST(condas_nvrtc_is_found) {
    use_standin()->version = 12040;
    if (!outcome_of(open_and_close, NULL)->status)
        SKIP("NVRTC 12 is installed");
    ck_assert(!mkdir(scratch_path("env"), S_IRWXU) && !mkdir(scratch_path("env/lib"), S_IRWXU));
    link_standin("env/lib/libnvrtc.so.12");
    setenv("CONDA_PREFIX", scratch_path("env"), 1);
    ASSERT_FAILURE(outcome_of(open_and_close, NULL), NB_OK, "");
}

TEST(a_long_wait_sleeps) {
    Standin *driver = use_standin();
    Tour tour = {.large = NEW_ARRAY(test_arena, double, ITEMS)};
    driver->is_slow = true;
    ASSERT_FAILURE(outcome_of(take_tour, &tour), NB_OK, "");
    ck_assert_int_gt(driver->waits, 3);
    ck_assert_int_eq(driver->spins, 0);
    end_tour(&tour);
    ck_assert(!driver->live && !driver->pushed && !driver->misuses);
}

TEST(each_driver_call_fails_in_turn) {
    Standin *driver = use_standin();
    double *large = NEW_ARRAY(test_arena, double, ITEMS);
    int failures = 0;
    do {
        Tour tour = {.large = large};
        bool out_of_memory = ++driver->fail_at % 3 == 0;
        driver->fail_with = out_of_memory ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_ILLEGAL_ADDRESS;
        driver->calls = 0;
        const Failure *failure = outcome_of(take_tour, &tour);
        if (failure->status) {
            failures++;
            ck_assert_msg(failure->status == NB_DEVICE ||
                              (out_of_memory && failure->status == NB_NO_MEMORY),
                          "call %d: %s", driver->fail_at, failure->message);
            ck_assert_int_eq(driver->pushed, 0);
            if (driver->fail_at % 2)
                ASSERT_FAILURE(outcome_of(take_tour, &tour), NB_OK, "");
        }
        end_tour(&tour);
        ck_assert_msg(!driver->live && !driver->pushed && !driver->misuses,
                      "call %d left %d live, %d pushed, %d misused", driver->fail_at, driver->live,
                      driver->pushed, driver->misuses);
    } while (driver->calls >= driver->fail_at);
    ck_assert_int_gt(failures, 200);
}

static void count_waits(Device *device) {
    const Standin *driver = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "standin");
    nb_array given = host_array(NB_FLOAT32, SHAPE(65536)),
             weights = device_array(device, NB_FLOAT64, given.shape);
    nb_array loss = to_device(device, host_array(NB_FLOAT64, SHAPE(1024)));
    int before = driver->waits;
    for (int turn = 1; turn <= 100; turn++) {
        device->ops->write(device, &weights, &given);
        to_host(device, loss);
        ck_assert_int_eq(driver->waits, before + turn);
    }
    int64_t moved = device->counters.bytes_in;
    given.ndim = 0;
    device->ops->write(device, &weights, &given);
    ck_assert_int_eq(device->counters.bytes_in, moved + 4);
}

TEST(a_cycle_waits_once) {
    with_backend(ON_STANDIN, count_waits);
}

static void compile_own_kernels(void *context) {
    static const char *const files[][3] = {
        {"gpu/kernel/conversion.h", "gpu/kernel/convert.cu"},
        {"core/linear/step.h", "core/linear/steps.h", "gpu/kernel/step.cu"}};
    (void)context;
    for (int k = 0; k <= COUNT_OF(files); k++) {
        Text text = {.arena = test_arena};
        for (int part = 0; k < COUNT_OF(files) && part < 3 && files[k][part]; part++)
            text_add(&text, "%s\n", embedded_file(files[k][part]));
        KernelSource source =
            tiny_source(&(Device){0}, ""); /* whose table must stay, though unused */
        const char *symbol = text.data ? "nb_kernel" : "nb_arrays";
        source.text = text.data ? text.data : source.text;
        Bytes code = nvrtc_compile_for(test_arena, 90, scratch_path("cache"), &source);
        ck_assert(memcmp(code.data, "\177ELF", 4) == 0 &&
                  memmem(code.data, code.size, symbol, strlen(symbol)));
    }
}

TEST(nvrtc_compiles_our_kernels_as_a_good_guest) {
    struct rlimit before, after;
    getrlimit(RLIMIT_STACK, &before);
    const Failure *failure = outcome_of(compile_own_kernels, NULL);
    if (strstr(failure->message, "was not found"))
        SKIP(failure->message);
    ASSERT_FAILURE(failure, NB_OK, "");
    getrlimit(RLIMIT_STACK, &after);
    ck_assert(after.rlim_cur == before.rlim_cur);
}
