/* What core/backend.h promises of kernels, memory, streams and counters. */
#include "core/base/system.h"
#include "core/base/thread.h"
#include "tests/support/backend.h"

#include <fenv.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Loaded {
    Device *device;
    KernelSource source;
    Kernel *kernel;
} Loaded;

static void compile(void *context) {
    Loaded *loaded = context;
    loaded->kernel = loaded->device->ops->compile(loaded->device, &loaded->source);
}

static void unload(void *context) {
    const Loaded *loaded = context;
    loaded->device->ops->unload(loaded->device, loaded->kernel);
}

static Kernel *bound(Device *device, KernelSource source, nb_array a, nb_array b) {
    Loaded *loaded = NEW(test_arena, Loaded);
    *loaded = (Loaded){device, source, NULL};
    compile(loaded);
    arena_defer(test_arena, unload, loaded);
    void *table[] = {a.data, b.data};
    device->ops->bind(device, loaded->kernel, table, COUNT_OF(table));
    memset(table, 0, sizeof table);
    return loaded->kernel;
}

static void launch(Device *device, Kernel *kernel, int64_t blocks, double value) {
    Arguments arguments = {blocks, value};
    device->ops->launch(device, kernel, blocks, &arguments, sizeof arguments);
}

static nb_array zeros(Device *device, int64_t count) {
    nb_array array = device_array(device, NB_FLOAT64, SHAPE(count));
    device->ops->zero(device, array.data, array_bytes(&array));
    return array;
}

static void assert_line(const double *values, int64_t count, double start, double slope) {
    for (int64_t k = 0; k < count; k++)
        if (values[k] != start + slope * (double)k)
            ck_abort_msg("item %ld is %g, not %g", k, values[k], start + slope * (double)k);
}

#define ADD "a[block] += arguments.value * block + (blocks == arguments.count);"

BACKEND_TEST(every_block_runs_once) {
    const int64_t sizes[] = {1, 2, 3, 17, 5000};
    for (int k = 0; k < COUNT_OF(sizes); k++) {
        nb_array a = zeros(device, sizes[k] + 1);
        Kernel *kernel = bound(device, tiny_source(device, ADD), a, a);
        launch(device, kernel, 0, 1);
        for (int turn = 1; turn <= 300; turn++)
            launch(device, kernel, sizes[k], turn);
        const double *values = to_host(device, a).data;
        assert_line(values, sizes[k], 300, 300 * 301 / 2);
        ck_assert(values[sizes[k]] == 0);
    }
}

BACKEND_TEST(each_kernel_has_its_own_table) {
    nb_array a = zeros(device, 4), b = zeros(device, 4);
    Kernel *first = bound(device, tiny_source(device, ADD), a, a);
    Kernel *second = bound(device, tiny_source(device, ADD), b, b);
    launch(device, first, 4, 1);
    launch(device, second, 4, 10);
    device->ops->bind(device, first, (void *[]){b.data, b.data}, 2);
    launch(device, first, 4, 100);
    assert_line(to_host(device, a).data, 4, 1, 1);
    assert_line(to_host(device, b).data, 4, 2, 110);
}

BACKEND_TEST(kernels_keep_their_code_while_others_come_and_go) {
    nb_array a = zeros(device, 1);
    for (int turn = 1; turn <= 4; turn++) {
        Loaded brief = {device, tiny_source(device, "a[0] = -1;"), NULL};
        compile(&brief);
        Kernel *kernel =
            bound(device, tiny_source(device, formatted(test_arena, "a[0] = %d;", turn)), a, a);
        unload(&brief);
        launch(device, kernel, 1, 0);
        assert_line(to_host(device, a).data, 1, turn, 0);
    }
}

BACKEND_TEST(source_that_does_not_compile_is_reported) {
    Loaded bad = {device, tiny_source(device, "a[0] = no_such_name;"), NULL};
    const Failure *failure = outcome_of(compile, &bad);
    ASSERT_FAILURE(failure, NB_COMPILER, "no_such_name");
    ASSERT_CONTAINS(failure->message, "tiny kernel");
}

/* (1 + 2^-30)^2 - 1 would keep its last term if it were fused. */
BACKEND_TEST(arithmetic_is_not_fused_and_ignores_the_callers_mode) {
    nb_array a = zeros(device, 64);
    KernelSource source = tiny_source(device, "a[block] = arguments.value * arguments.value - 1;");
    source.hot = true;
    Kernel *kernel = bound(device, source, a, a);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    launch(device, kernel, 64, 1 + 0x1p-30);
    ck_assert(fegetround() == FE_UPWARD && !(device->is_host && fetestexcept(FE_ALL_EXCEPT)));
    fesetround(FE_TONEAREST);
    assert_line(to_host(device, a).data, 64, 0x1p-29, 0);
}

static void denormals_follow_the_kernel(Device *device) {
    nb_array a = zeros(device, 999);
    KernelSource source =
        tiny_source(device, "float x = (float)arguments.value; a[block] = x * x;");
    for (int turn = 0; turn < 4; turn++) {
        source.flush_denormals = turn % 2 == 0;
        launch(device, bound(device, source, a, a), 999, 0x1p-70);
        assert_line(to_host(device, a).data, 999, source.flush_denormals ? 0 : 0x1p-140, 0);
        volatile float tiny = 0x1p-70F;
        ck_assert((double)(tiny * tiny) == 0x1p-140);
    }
}

TEST_EACH(denormals_are_flushed_on_request, 2) {
    with_backend(_i ? ON_CUDA : ON_CPU, denormals_follow_the_kernel);
}

/* The CPU's local arrays and the GPU's shared memory, both past what comes by default. */
static void use_much_room(void *context) {
    Device *device = context;
    nb_array a = zeros(device, 5);
    launch(device, bound(device, tiny_source(device, ADD), a, a), 5, 0);
    int bytes = device->is_host ? 24 << 20 : device->target.shared_bytes;
    const char *room =
        device->is_host ? "volatile char room[%d];" : "extern __shared__ volatile char room[];";
    KernelSource source = tiny_source(
        device,
        formatted(
            test_arena,
            "%s for (int k = %d - 1; k >= 0; k -= 1024) room[k] = block; a[block] += room[1023];",
            formatted(test_arena, room, bytes), bytes));
    source.stack_bytes = source.shared_bytes = bytes;
    Kernel *kernel = bound(device, source, a, a);
    launch(device, kernel, 1, 0);
    launch(device, kernel, 5, 0);
    assert_line(to_host(device, a).data, 5, 1, 1);
}

static void use_much_room_from_a_small_stack(Device *device) {
    run_on_deep_stacks(use_much_room, device, NULL, 256 << 10);
}

TEST_EACH(a_block_gets_the_room_that_it_asks_for, 2) {
    with_backend(_i ? ON_CUDA : ON_CPU, use_much_room_from_a_small_stack);
}

BACKEND_TEST(drains_follow_the_events) {
    enum { ITEMS = 4096, TURNS = 6 };
    const DeviceOps *ops = device->ops;
    nb_array a = zeros(device, ITEMS),
             frames = pinned_array(device, NB_FLOAT64, SHAPE(TURNS, ITEMS));
    Kernel *kernel = bound(device, tiny_source(device, ADD), a, a);
    Event *computed = ops->new_event(device), *drained = ops->new_event(device);
    ops->wait(device, drained);
    for (int turn = 0; turn < TURNS; turn++) {
        ops->hold(device, STREAM_COMPUTE, drained);
        launch(device, kernel, ITEMS, 2);
        ops->mark(device, STREAM_COMPUTE, computed);
        ops->hold(device, STREAM_DRAIN, computed);
        ops->drain(device, (double *)frames.data + turn * ITEMS, a.data, array_bytes(&a));
        ops->mark(device, STREAM_DRAIN, drained);
    }
    ops->wait(device, drained);
    for (int turn = 0; turn < TURNS; turn++)
        assert_line((double *)frames.data + turn * ITEMS, ITEMS, turn + 1, 2 * (turn + 1));
    ck_assert_int_eq(device->counters.bytes_out, array_bytes(&frames));
    ops->free_event(device, computed);
    ops->free_event(device, drained);
}

BACKEND_TEST(a_warm_cycle_only_moves_its_arrays) {
    nb_array weights = zeros(device, 65536), loss = zeros(device, 1024);
    nb_array given = random_array(NB_FLOAT32, weights.shape, 1),
             got = host_array(NB_FLOAT64, loss.shape);
    Kernel *kernel = bound(
        device, tiny_source(device, "b[block] = a[64 * block] + arguments.value;"), weights, loss);
    Counters *now = &device->counters;
    int64_t compiled = now->compilations + now->cache_hits, allocated = now->allocations;
    for (int turn = 0; turn < 10; turn++) {
        device->ops->write(device, &weights, &given);
        launch(device, kernel, 1024, turn);
        device->ops->read(device, &got, &loss);
        ck_assert(((double *)got.data)[1000] == (double)((float *)given.data)[64000] + turn);
    }
    ck_assert(now->compilations + now->cache_hits == compiled && now->allocations == allocated);
    ck_assert(now->launches == 10 && now->bytes_in == 10 * 65536 * 4 &&
              now->bytes_out == 10 * 1024 * 8);
}

typedef struct Frame {
    Device *device;
    nb_array into, from;
} Frame;

static void use_frame(void *context) {
    const Frame *frame = context;
    const DeviceOps *ops = frame->device->ops;
    for (int turn = 0; turn < 50; turn++) {
        Event *event = ops->new_event(frame->device);
        ops->wait(frame->device, event);
        ops->free_event(frame->device, event);
        ops->release_host(frame->device, ops->allocate_host(frame->device, 100));
        ops->deliver(frame->device, &frame->into, &frame->from);
    }
}

BACKEND_TEST(frames_are_used_by_several_threads) {
    Frame frames[2];
    for (int k = 0; k < 2; k++)
        frames[k] = (Frame){device, device_array(device, NB_FLOAT64, SHAPE(999)),
                            random_array(NB_FLOAT64, SHAPE(999), 1)};
    run_on_deep_stacks(use_frame, frames, frames + 1, 1 << 20);
    for (int k = 0; k < 2; k++)
        ck_assert_mem_eq(to_host(device, frames[k].into).data, frames[k].from.data,
                         999 * sizeof(double));
}

static void allocate_too_much(void *context) {
    Device *device = context;
    device->ops->allocate(device, 1LL << 60);
}

BACKEND_TEST(memory_is_aligned_and_finite) {
    ck_assert_int_gt(device->ops->free_bytes(device), 1 << 20);
    ck_assert_int_eq((uintptr_t)device_array(device, NB_INT32, SHAPE(3)).data % 64, 0);
    ck_assert_int_eq((uintptr_t)pinned_array(device, NB_INT32, SHAPE(3)).data % 64, 0);
    device->ops->release(device, device->ops->allocate(device, 0));
    device->ops->release(device, NULL);
    ASSERT_FAILURE(outcome_of(allocate_too_much, device), NB_NO_MEMORY,
                   "1152921504606846976 bytes");
}

BACKEND_TEST(a_forked_child_may_close_the_device) {
    nb_array a = zeros(device, 64);
    Kernel *kernel = bound(device, tiny_source(device, ADD), a, a);
    launch(device, kernel, 64, 1);
    int status = -1;
    pid_t child = fork();
    if (!child) {
        arena_free(test_arena);
        _exit(0);
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    launch(device, kernel, 64, 1);
    assert_line(to_host(device, a).data, 64, 2, 2);
}

TEST(free_memory_heeds_the_address_limit) {
    struct rlimit before, limit;
    getrlimit(RLIMIT_AS, &before);
    limit = before;
    limit.rlim_cur = 1024 * system_number("/proc/self", "status", "VmSize:", 0, 0) + (64 << 20);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &limit), 0);
    int64_t bytes = host_free_bytes();
    setrlimit(RLIMIT_AS, &before);
    ck_assert(bytes > 48 << 20 && bytes <= 64 << 20);
}

TEST(cores_heed_the_affinity_mask) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_int_eq(allowed_cores(), 1);
}

TEST(numbers_are_read_as_control_groups_write_them) {
    const char *text = "max 100000\ninactive_file 12\nactive_file\t34 kB\nquota -1\n";
    scratch_file("stat", text, strlen(text));
    ck_assert_int_eq(system_number(scratch_path(""), "stat", "", 0, -7), -7);
    ck_assert_int_eq(system_number(scratch_path(""), "stat", "", 1, -7), 100000);
    ck_assert_int_eq(system_number(scratch_path(""), "stat", "active_file", 0, -7), 34);
    ck_assert_int_eq(system_number(scratch_path(""), "stat", "quota", 0, -7), -7);
    ck_assert_int_eq(system_number(scratch_path(""), "absent", "", 0, -7), -7);
}
