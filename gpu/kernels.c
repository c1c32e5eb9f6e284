/* Loads kernels and queues them. */
#include "core/base/embedded.h"
#include "core/base/text.h"
#include "gpu/device.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct GpuKernel {
    CUmodule module;
    CUfunction function;
    void *table; /* nb_arrays */
    size_t table_bytes;
    int threads, shared_bytes;
} GpuKernel;

typedef struct Compilation {
    Gpu *gpu;
    KernelSource source;
    const char *const *paths; /* which make the text, if there are any */
    int path_count;
    GpuKernel *kernel;
    Arena scratch;
} Compilation;

static void load(Gpu *gpu, GpuKernel *kernel, Bytes code) {
    CUDA(gpu, ModuleLoadData, &kernel->module, code.data);
    CUDA(gpu, ModuleGetFunction, &kernel->function, kernel->module, "nb_kernel");
    if (kernel->shared_bytes)
        CUDA(gpu, FuncSetAttribute, kernel->function,
             CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->shared_bytes);
}

static void compile_and_load(void *context) {
    Compilation *unit = context;
    Text text = {.arena = &unit->scratch};
    for (int k = 0; k < unit->path_count; k++)
        text_add(&text, "%s\n", embedded_file(unit->paths[k]));
    if (unit->path_count)
        unit->source.text = text_string(&text);
    load(unit->gpu, unit->kernel,
         nvrtc_compile(unit->gpu->nvrtc, &unit->gpu->cache, &unit->scratch, &unit->source));
}

Kernel *compile_files(Gpu *gpu, KernelSource source, const char *const *paths, int count) {
    GpuKernel *kernel = allocate(sizeof *kernel);
    *kernel = (GpuKernel){.threads = source.threads, .shared_bytes = source.shared_bytes};
    Compilation unit = {
        .gpu = gpu, .source = source, .paths = paths, .path_count = count, .kernel = kernel};
    Failure failure;
    bool loaded = attempt(&failure, compile_and_load, &unit);
    arena_free(&unit.scratch);
    if (!loaded) {
        gpu_unload(&gpu->device, (Kernel *)kernel);
        fail_again(&failure);
    }
    return (Kernel *)kernel;
}

Kernel *gpu_compile(Device *device, const KernelSource *source) {
    return compile_files(gpu_of(device), *source, NULL, 0);
}

void gpu_unload(Device *device, Kernel *kernel) {
    Gpu *gpu = gpu_of(device);
    if (!kernel)
        return;
    FREE_CUDA(gpu, StreamSynchronize, gpu->compute.stream);
    FREE_CUDA(gpu, ModuleUnload, ((GpuKernel *)kernel)->module);
    free(kernel);
}

void gpu_bind(Device *device, Kernel *kernel, void *const *arrays, int count) {
    Gpu *gpu = gpu_of(device);
    GpuKernel *bound = (GpuKernel *)kernel;
    size_t bytes = (size_t)count * sizeof *arrays;
    prepare_transfers(gpu);
    if (count && !bound->table) {
        CUdeviceptr table = 0;
        CUDA(gpu, ModuleGetGlobal, &table, &bound->table_bytes, bound->module, "nb_arrays");
        bound->table = pointer_to(table);
    }
    if (bytes > bound->table_bytes)
        fail(NB_DEVICE, "a kernel has room for %zu arrays, but was given %d",
             bound->table_bytes / sizeof *arrays, count);
    upload_bytes(gpu, &gpu->compute, bound->table, (const void *)arrays, (int64_t)bytes);
}

static void queue_kernel(Gpu *gpu, CUstream stream, const Kernel *kernel, int64_t blocks,
                         const void *arguments) {
    const GpuKernel *queued = (const GpuKernel *)kernel;
    void *parameters[] = {(void *)arguments};
    if (blocks > INT32_MAX)
        fail(NB_DEVICE,
             "a launch of %" PRId64 " blocks is past the GPU's limit of %d; run fewer "
             "simulations at once",
             blocks, INT32_MAX);
    if (blocks > 0)
        CUDA(gpu, LaunchKernel, queued->function, (unsigned)blocks, 1, 1, (unsigned)queued->threads,
             1, 1, (unsigned)queued->shared_bytes, stream, parameters, NULL);
}

void queue_items(Gpu *gpu, CUstream stream, const Kernel *kernel, int64_t items,
                 const void *arguments) {
    enum { BLOCKS_PER_PROCESSOR = 32 };
    int64_t blocks = divide_up(items, ((const GpuKernel *)kernel)->threads);
    int64_t most = (int64_t)BLOCKS_PER_PROCESSOR * gpu->device.target.processors;
    queue_kernel(gpu, stream, kernel, min64(blocks, most), arguments);
}

/* The driver knows the size of the arguments from the kernel. */
void gpu_launch(Device *device, Kernel *kernel, int64_t blocks, const void *arguments,
                size_t bytes) {
    (void)bytes;
    queue_kernel(gpu_of(device), gpu_of(device)->compute.stream, kernel, blocks, arguments);
    device->counters.launches++;
}
