/* The CPU as a device: its memory is the host's, and all work is done when a call returns. */
#include "cpu/cpu.h"

#include "core/base/convert.h"
#include "core/base/system.h"
#include "cpu/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

static void close_cpu(Device *device) {
    Cpu *cpu = cpu_of(device);
    pool_free(cpu->pool);
    arena_free(&cpu->arena);
    free(cpu);
}

static int64_t free_bytes(Device *device) {
    (void)device;
    return host_free_bytes();
}

void *cpu_allocate(Device *device, int64_t bytes) {
    void *memory = NULL;
    if (posix_memalign(&memory, ALIGNMENT, (size_t)max64(bytes, 1)) != 0)
        fail(NB_NO_MEMORY, "out of host memory: could not allocate %" PRId64 " bytes", bytes);
    advise_huge_pages(memory, bytes);
    device->counters.allocations++;
    return memory;
}

void cpu_release(Device *device, void *memory) {
    (void)device;
    free(memory);
}

static void zero(Device *device, void *memory, int64_t bytes) {
    (void)device;
    if (bytes)
        memset(memory, 0, (size_t)bytes);
}

static void copy(Device *device, void *into, const void *from, int64_t bytes) {
    (void)device;
    if (bytes)
        memcpy(into, from, (size_t)bytes);
}

void check_on_host(const nb_array *array) {
    if (array->memory == NB_CUDA)
        fail(NB_INVALID, "the array is in NB_CUDA memory, but this batch runs on the CPU; pass an "
                         "NB_HOST array, or set the option 'device' to 'cuda'");
}

static void convert(const nb_array *into, const nb_array *from, const nb_array *callers) {
    check_on_host(callers);
    FloatMode before = float_mode_enter(false);
    convert_array(into, from);
    float_mode_restore(before);
}

static void write_array(Device *device, const nb_array *on_device, const nb_array *from) {
    convert(on_device, from, from);
    device->counters.bytes_in += array_bytes(from);
}

static void read_array(Device *device, const nb_array *into, const nb_array *on_device) {
    convert(into, on_device, into);
    device->counters.bytes_out += array_bytes(into);
}

static void *no_landing(Device *device, int64_t bytes) {
    (void)device, (void)bytes;
    return NULL;
}

static void deliver(Device *device, const nb_array *into, const nb_array *on_host) {
    convert(into, on_host, into);
    device->counters.bytes_in += array_bytes(on_host);
}

static void drain(Device *device, void *host, const void *memory, int64_t bytes) {
    if (bytes)
        memcpy(host, memory, (size_t)bytes);
    device->counters.bytes_out += bytes;
}

/* Nothing is ever pending, so an event is only the time of its mark. */
struct Event {
    int64_t nanoseconds;
};

static Event *new_event(Device *device) {
    (void)device;
    return allocate(sizeof(Event));
}

static void free_event(Device *device, Event *event) {
    (void)device;
    free(event);
}

static void mark(Device *device, Stream stream, Event *event) {
    (void)device, (void)stream;
    event->nanoseconds = nanoseconds();
}

static double seconds_between(Device *device, Event *start, Event *stop) {
    (void)device;
    return 1e-9 * (double)(stop->nanoseconds - start->nanoseconds);
}

static void ignore_event(Device *device, Event *event) {
    (void)device, (void)event;
}

static void ignore_order(Device *device, Stream stream, Event *event) {
    (void)device, (void)stream, (void)event;
}

static const DeviceOps operations = {
    .close = close_cpu,
    .free_bytes = free_bytes,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .allocate_host = cpu_allocate,
    .release_host = cpu_release,
    .compile = cpu_compile,
    .unload = cpu_unload,
    .bind = cpu_bind,
    .launch = cpu_launch,
    .zero = zero,
    .copy = copy,
    .write = write_array,
    .read = read_array,
    .landing = no_landing,
    .deliver = deliver,
    .drain = drain,
    .new_event = new_event,
    .new_timed_event = new_event,
    .free_event = free_event,
    .mark = mark,
    .hold = ignore_order,
    .wait = ignore_event,
    .seconds_between = seconds_between,
    .add_moments = cpu_add_moments,
    .solve_readout = cpu_solve_readout,
    .ridge = cpu_ridge,
    .need_linear_algebra = cpu_need_linear_algebra,
};

typedef struct Opening {
    Cpu *cpu;
    const DeviceOptions *options;
} Opening;

static void set_up(void *context) {
    const Opening *opening = context;
    Cpu *cpu = opening->cpu;
    cache_start(&cpu->cache, &cpu->arena, opening->options->cache_dir, &cpu->device);
    cpu->processor = find_processor(&cpu->arena);
    cpu->device.threads =
        opening->options->threads > 0 ? opening->options->threads : allowed_cores();
    cpu->device.target = (Target){.step_lanes = "cpu/kernel/vector.h",
                                  .scalar_lanes = "cpu/kernel/scalar.h",
                                  .products = "cpu/kernel/products.h",
                                  .vector_bytes = cpu->processor.vector_bytes,
                                  .max_team = 1,
                                  .processors = cpu->device.threads};
    cpu->device.speed = (Speed){.hertz = 2e9, .float64_ratio = 2}; /* near enough for a guess */
    snprintf(cpu->device.name, sizeof cpu->device.name, "%s", cpu->processor.name);
}

Device *cpu_open(const DeviceOptions *options) {
    Cpu *cpu = allocate(sizeof *cpu);
    cpu->device = (Device){.ops = &operations, .is_host = true, .id = "cpu"};
    Failure failure;
    if (!attempt(&failure, set_up, &(Opening){cpu, options})) {
        close_cpu(&cpu->device);
        fail_again(&failure);
    }
    return &cpu->device;
}
