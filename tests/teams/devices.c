/* The back end of a library for tests, which runs the GPU's kernels on the CPU: the same layouts,
 * source, buffers and drains, with each CUDA thread as a fibre. Where there is a toolkit, NVRTC
 * compiles each source too. */
#include "plugin/devices.h"

#include "core/base/text.h"
#include "cpu/cpu.h"
#include "gpu/nvrtc.h"

#include <pthread.h>
#include <stdlib.h>

/* An H100's. */
enum { ARCHITECTURE = 90, SHARED_BYTES = 227 << 10, MAX_TEAM = 1024 };

static const char emulation[] = {
#include "tests/teams/cuda.inc"
};

static DeviceOps operations;
static Kernel *(*compile_for_cpu)(Device *device, const KernelSource *source);

typedef struct Compilation {
    Device *device;
    const KernelSource *source;
    Kernel *kernel;
    Arena arena;
} Compilation;

static void compile_both(void *context) {
    Compilation *job = context;
    KernelSource source = *job->source;
#ifdef HAVE_CUDA
    if (!getenv("NEUROBATCH_TEST_SKIP_NVRTC"))
        nvrtc_compile_for(&job->arena, ARCHITECTURE, getenv("NEUROBATCH_TEST_CUDA_CACHE"), &source);
#endif
    source.text =
        formatted(&job->arena,
                  "#define BLOCK_THREADS %d\n#define BLOCK_BYTES %d\n"
                  "#define FIBRE_BYTES %lld\n%s\n%s\nENTRY_POINT\n",
                  source.threads, source.shared_bytes,
                  source.hot ? (long long)source.stack_bytes * 2 : 0, emulation, source.text);
    source.hot = false;
    job->kernel = compile_for_cpu(job->device, &source);
}

static Kernel *compile(Device *device, const KernelSource *source) {
    Compilation job = {.device = device, .source = source};
    Failure failure;
    bool is_done = attempt(&failure, compile_both, &job);
    arena_free(&job.arena);
    if (!is_done)
        fail_again(&failure);
    return job.kernel;
}

static void copy_operations(void *device) {
    operations = *((Device *)device)->ops;
    compile_for_cpu = operations.compile;
    operations.compile = compile;
}

Device *open_device(const char *choice, DeviceOptions options, Failure *passed_over) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    Device *device = cpu_open(&options);
    (void)passed_over;
    if (same_text(choice, "auto")) /* for tests that compare the two */
        return device;
    pthread_mutex_lock(&mutex);
    if (!compile_for_cpu)
        copy_operations(device);
    pthread_mutex_unlock(&mutex);
    device->ops = &operations;
    device->is_host = false;
    device->target = (Target){.step_lanes = "gpu/kernel/lanes.h",
                              .scalar_lanes = "gpu/kernel/lanes.h",
                              .products = "gpu/kernel/products.h",
                              .max_team = MAX_TEAM,
                              .shared_bytes = SHARED_BYTES,
                              .processors = 1};
    return device;
}
