/* Compiles kernels and runs their blocks. */
#include "core/base/text.h"
#include "cpu/compiler.h"
#include "cpu/device.h"
#include "cpu/loader.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    LEAST_WORKER_STACK = 4 << 20,
    STACK_MARGIN = 64 << 10,
    /* stack_bytes leaves out spilled registers, so they are bounded by the length of the source:
     * defining a vector of 64 bytes takes at least 16 characters. */
    SPILL_PER_CHARACTER = 4
};

typedef void Entry(const void *arguments, void *const *arrays, int64_t block, int64_t blocks);

typedef struct CpuKernel {
    Arena arena;
    Entry *entry;
    void **arrays;
    int capacity;
    int64_t stack_bytes;
    bool flush_denormals;
} CpuKernel;

typedef struct Compilation {
    Cpu *cpu;
    const KernelSource *source;
    CpuKernel *kernel;
    Arena scratch;
    const char *compiler;
    bool is_unfit; /* it has failed, and another might not */
} Compilation;

static void try_compiler(void *context) {
    Compilation *unit = context;
    Arena *scratch = &unit->scratch;
    Cpu *cpu = unit->cpu;
    const char *compiler = unit->compiler;
    const char *identity =
        formatted(scratch, "%s for %s", file_identity(scratch, compiler), cpu->processor.features);
    Strings flags = compiler_flags(scratch, unit->source, cpu->processor.vector_bytes);
    CacheKey key = cache_key(identity, flags, unit->source->text);
    Bytes code;
    bool cached = cache_fetch(&cpu->cache, scratch, &key, &code);
    if (!cached)
        code = run_compiler(scratch, compiler, flags, unit->source, &unit->is_unfit);
    unit->kernel->entry = (Entry *)load_code(&unit->kernel->arena, scratch, code, "nb_kernel");
    if (!cached)
        cache_store(&cpu->cache, scratch, &key, code);
}

/* A cluster's cc may be too old, and its $CC a vendor's that takes other flags. If all fail, the
 * first one's fault is reported. */
static void compile_and_load(void *context) {
    Compilation *unit = context;
    Strings compilers = find_compilers(&unit->scratch);
    Failure first, later;
    for (int k = 0; k < compilers.count; k++) {
        Failure *failure = k ? &later : &first;
        unit->compiler = compilers.items[k];
        unit->is_unfit = false;
        if (attempt(failure, try_compiler, unit))
            return;
        if (!unit->is_unfit)
            fail_again(failure);
    }
    fail_again(&first);
}

Kernel *cpu_compile(Device *device, const KernelSource *source) {
    CpuKernel *kernel = allocate(sizeof *kernel);
    int64_t spills = SPILL_PER_CHARACTER * (int64_t)strlen(source->text);
    kernel->stack_bytes = size_add(source->stack_bytes, spills);
    kernel->flush_denormals = source->flush_denormals;
    Compilation unit = {.cpu = cpu_of(device), .source = source, .kernel = kernel};
    Failure failure;
    bool loaded = attempt(&failure, compile_and_load, &unit);
    arena_free(&unit.scratch);
    if (!loaded) {
        cpu_unload(device, (Kernel *)kernel);
        fail_again(&failure);
    }
    return (Kernel *)kernel;
}

void cpu_unload(Device *device, Kernel *kernel) {
    (void)device;
    if (kernel)
        arena_free(&((CpuKernel *)kernel)->arena);
    free(kernel);
}

static void prepare_workers(Cpu *cpu, int64_t stack_bytes) {
    if (cpu->pool && cpu->pool_stack_bytes >= stack_bytes)
        return;
    /* Half of each stack is margin, for libm and for the host's thread-local storage. */
    stack_bytes = max64(stack_bytes, LEAST_WORKER_STACK / 2);
    Pool *pool =
        pool_new(cpu->device.threads, (size_t)size_add(stack_bytes, LEAST_WORKER_STACK / 2));
    pool_free(cpu->pool);
    cpu->pool = pool;
    cpu->pool_stack_bytes = stack_bytes;
}

void cpu_bind(Device *device, Kernel *kernel, void *const *arrays, int count) {
    CpuKernel *bound = (CpuKernel *)kernel;
    prepare_workers(cpu_of(device), bound->stack_bytes);
    if (count > bound->capacity) {
        bound->arrays = NEW_ARRAY(&bound->arena, void *, count);
        bound->capacity = count;
    }
    for (int k = 0; k < count; k++)
        bound->arrays[k] = arrays[k];
}

/* Each thread's stack bounds, cached because they are slow to find. These are pthread keys, as in
 * core/base/error.c. */
static pthread_key_t stack_bottom, stack_top;
static bool has_keys;

__attribute__((constructor)) static void make_keys(void) {
    has_keys = !pthread_key_create(&stack_bottom, NULL) && !pthread_key_create(&stack_top, NULL);
}

static void find_stack(void) {
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    if (pthread_setspecific(stack_bottom, bottom) == 0)
        pthread_setspecific(stack_top, (char *)bottom + size);
}

/* The free bytes of the calling thread's stack; 0 if the host has switched stacks, as for a
 * fibre. */
static int64_t stack_left(void) {
    if (!has_keys)
        return 0;
    if (!pthread_getspecific(stack_top))
        find_stack();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t bottom = (uintptr_t)pthread_getspecific(stack_bottom);
    bool is_within = bottom < here && here < (uintptr_t)pthread_getspecific(stack_top);
    return is_within ? (int64_t)(here - bottom) : 0;
}

void cpu_run(Cpu *cpu, Loop loop, int64_t stack_bytes) {
    prepare_workers(cpu, stack_bytes);

    loop.caller_works = stack_bytes < min64(stack_left(), LEAST_WORKER_STACK) - STACK_MARGIN;
    pool_run(cpu->pool, &loop);
}

typedef struct Launch {
    const CpuKernel *kernel;
    const void *arguments;
    int64_t blocks;
} Launch;

static void run_blocks(void *context, int64_t first, int64_t stop) {
    const Launch *launch = context;
    const CpuKernel *kernel = launch->kernel;
    FloatMode before = float_mode_enter(kernel->flush_denormals);
    for (int64_t block = first; block < stop; block++)
        kernel->entry(launch->arguments, kernel->arrays, block, launch->blocks);
    float_mode_restore(before);
}

void cpu_launch(Device *device, Kernel *kernel, int64_t blocks, const void *arguments,
                size_t bytes) {
    (void)bytes;
    Launch launch = {(const CpuKernel *)kernel, arguments, blocks};
    cpu_run(
        cpu_of(device),
        (Loop){.body = run_blocks, .context = &launch, .count = blocks, .threads = device->threads},
        launch.kernel->stack_bytes);
    device->counters.launches++;
}
