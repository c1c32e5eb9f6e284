/* A GPU as a device: opening it, its memory, and the order of its streams. */
#include "gpu/gpu.h"

#include "core/base/system.h"
#include "gpu/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool push_context(Gpu *gpu) {
    return gpu->driver.CtxPushCurrent(gpu->context) == CUDA_SUCCESS;
}

/* A pop fails only on an empty stack or a dead context, and then the next call says so. */
int pop_context(Gpu *gpu, int result) {
    CUcontext popped = NULL;
    gpu->driver.CtxPopCurrent(&popped);
    return result;
}

void refuse_after_fork(void) {
    if (driver_is_inherited())
        fail(NB_WRONG_STATE, "what is on the GPU cannot be used in a forked child");
}

static void close_gpu(Device *device) {
    Gpu *gpu = gpu_of(device);
    close_solvers(gpu);
    gpu_unload(device, gpu->converter);
    channel_close(gpu, &gpu->compute);
    channel_close(gpu, &gpu->delivery);
    FREE_CUDA(gpu, StreamSynchronize, gpu->drain);
    FREE_CUDA(gpu, StreamDestroy, gpu->drain);
    if (gpu->context && !driver_is_inherited())
        gpu->driver.DevicePrimaryCtxRelease(gpu->card);
    pthread_mutex_destroy(&gpu->mutex);
    arena_free(&gpu->arena);
    free(gpu);
}

static int64_t free_bytes(Device *device) {
    size_t unused = 0, total = 0;
    release_spare(gpu_of(device));
    CUDA(gpu_of(device), MemGetInfo, &unused, &total);
    return (int64_t)unused;
}

void *gpu_allocate(Device *device, int64_t bytes) {
    Gpu *gpu = gpu_of(device);
    CUdeviceptr address = 0;
    release_spare(gpu);
    CUresult result = TRY_CUDA(gpu, MemAlloc, &address, (size_t)max64(bytes, 1));
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        fail(NB_NO_MEMORY,
             "%s is out of memory: could not allocate %" PRId64 " bytes; run fewer "
             "simulations at once, or end other programs that use it",
             device->id, bytes);
    driver_check(&gpu->driver, result, "MemAlloc");
    device->counters.allocations++;
    return pointer_to(address);
}

void gpu_release(Device *device, void *memory) {
    FREE_CUDA(gpu_of(device), MemFree, address_of(memory));
}

void *gpu_allocate_host(Device *device, int64_t bytes) {
    Gpu *gpu = gpu_of(device);
    void *memory = NULL;
    CUresult result = TRY_CUDA(gpu, MemHostAlloc, &memory, (size_t)max64(bytes, 1),
                               CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        fail(NB_NO_MEMORY,
             "out of host memory: could not pin %" PRId64 " bytes; release frames, or "
             "take shorter steps",
             bytes);
    driver_check(&gpu->driver, result, "MemHostAlloc");
    device->counters.allocations++;
    return memory;
}

void gpu_release_host(Device *device, void *memory) {
    FREE_CUDA(gpu_of(device), MemFreeHost, memory);
}

static void zero(Device *device, void *memory, int64_t bytes) {
    Gpu *gpu = gpu_of(device);
    if (bytes)
        CUDA(gpu, MemsetD8Async, address_of(memory), 0, (size_t)bytes, gpu->compute.stream);
}

static void copy(Device *device, void *into, const void *from, int64_t bytes) {
    Gpu *gpu = gpu_of(device);
    if (bytes)
        CUDA(gpu, MemcpyDtoDAsync, address_of(into), address_of(from), (size_t)bytes,
             gpu->compute.stream);
}

static void drain(Device *device, void *host, const void *memory, int64_t bytes) {
    Gpu *gpu = gpu_of(device);
    if (bytes)
        CUDA(gpu, MemcpyDtoHAsync, host, address_of(memory), (size_t)bytes, gpu->drain);
    device->counters.bytes_out += bytes;
}

static Event *new_event(Device *device) {
    return (Event *)create_event(gpu_of(device), CU_EVENT_DISABLE_TIMING);
}

static Event *new_timed_event(Device *device) {
    return (Event *)create_event(gpu_of(device), CU_EVENT_DEFAULT);
}

static void free_event(Device *device, Event *event) {
    FREE_CUDA(gpu_of(device), EventDestroy, (CUevent)event);
}

static CUstream stream_of(Device *device, Stream stream) {
    return stream == STREAM_DRAIN ? gpu_of(device)->drain : gpu_of(device)->compute.stream;
}

static void mark(Device *device, Stream stream, Event *event) {
    CUDA(gpu_of(device), EventRecord, (CUevent)event, stream_of(device, stream));
}

static void hold(Device *device, Stream stream, Event *event) {
    CUDA(gpu_of(device), StreamWaitEvent, stream_of(device, stream), (CUevent)event, 0);
}

static void wait_for(Device *device, Event *event) {
    refuse_after_fork();
    wait_for_event(gpu_of(device), (CUevent)event);
}

/* A failure of the work stays with the context, so the next call reports it. */
static double seconds_between(Device *device, Event *start, Event *stop) {
    float milliseconds = 0;
    CUresult result =
        TRY_CUDA(gpu_of(device), EventElapsedTime, &milliseconds, (CUevent)start, (CUevent)stop);
    return result == CUDA_SUCCESS ? 1e-3 * milliseconds : -1;
}

static const DeviceOps operations = {
    .close = close_gpu,
    .free_bytes = free_bytes,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .allocate_host = gpu_allocate_host,
    .release_host = gpu_release_host,
    .compile = gpu_compile,
    .unload = gpu_unload,
    .bind = gpu_bind,
    .launch = gpu_launch,
    .zero = zero,
    .copy = copy,
    .write = gpu_write,
    .read = gpu_read,
    .landing = gpu_landing,
    .deliver = gpu_deliver,
    .drain = drain,
    .new_event = new_event,
    .new_timed_event = new_timed_event,
    .free_event = free_event,
    .mark = mark,
    .hold = hold,
    .wait = wait_for,
    .seconds_between = seconds_between,
    .add_moments = gpu_add_moments,
    .solve_readout = gpu_solve_readout,
    .ridge = gpu_ridge,
    .need_linear_algebra = gpu_need_linear_algebra,
};

static int attribute(const Gpu *gpu, CUdevice_attribute which) {
    int value = 0;
    driver_check(&gpu->driver, gpu->driver.DeviceGetAttribute(&value, which, gpu->card),
                 "DeviceGetAttribute");
    return value;
}

static void find_card(Gpu *gpu) {
    const Driver *driver = &gpu->driver;
    Device *device = &gpu->device;
    int count = 0;
    driver_check(driver, driver->DeviceGetCount(&count), "DeviceGetCount");
    if (gpu->index < 0 || gpu->index >= count)
        fail(NB_DEVICE,
             "there is no GPU cuda:%d: the driver finds %d, numbered from 0; see "
             "nvidia-smi and CUDA_VISIBLE_DEVICES",
             gpu->index, count);
    driver_check(driver, driver->DeviceGet(&gpu->card, gpu->index), "DeviceGet");
    driver_check(driver, driver->DeviceGetName(device->name, sizeof device->name - 1, gpu->card),
                 "DeviceGetName");
    snprintf(device->id, sizeof device->id, "cuda:%d", gpu->index);
    device->target = (Target){
        .step_lanes = "gpu/kernel/lanes.h",
        .scalar_lanes = "gpu/kernel/lanes.h",
        .products = "gpu/kernel/products.h",
        .max_team = 1024,
        .shared_bytes = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .processors = attribute(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
    device->speed = (Speed){
        .hertz = 1e3 * attribute(gpu, CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        .float64_ratio = attribute(gpu, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
        .has_watchdog = attribute(gpu, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)};
}

typedef struct Opening {
    Gpu *gpu;
    const DeviceOptions *options;
} Opening;

static void set_up(void *context) {
    const Opening *opening = context;
    Gpu *gpu = opening->gpu;
    const Driver *driver = &gpu->driver;
    driver_open(&gpu->driver);
    find_card(gpu);
    gpu->architecture = 10 * attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                        attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    gpu->nvrtc = nvrtc_open(&gpu->arena, gpu->architecture, driver->cuda);
    cache_start(&gpu->cache, &gpu->arena, opening->options->cache_dir, &gpu->device);
    gpu->device.threads =
        opening->options->threads > 0 ? opening->options->threads : allowed_cores();

    CUcontext primary = NULL;
    driver_check(driver, driver->DevicePrimaryCtxRetain(&primary, gpu->card),
                 "DevicePrimaryCtxRetain");
    gpu->context = primary;
    CUDA(gpu, StreamCreate, &gpu->compute.stream, CU_STREAM_NON_BLOCKING);
    CUDA(gpu, StreamCreate, &gpu->drain, CU_STREAM_NON_BLOCKING);
}

Device *gpu_open(const DeviceOptions *options) {
    Gpu *gpu = allocate(sizeof *gpu);
    gpu->device.ops = &operations;
    gpu->index = options->index;
    pthread_mutex_init(&gpu->mutex, NULL);
    Failure failure;
    if (!attempt(&failure, set_up, &(Opening){gpu, options})) {
        close_gpu(&gpu->device);
        fail_again(&failure);
    }
    return &gpu->device;
}
