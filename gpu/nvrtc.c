#include "gpu/nvrtc.h"

#include "core/base/text.h"
#include "core/base/thread.h"
#include "gpu/libraries.h"

#include <dlfcn.h>
#include <nvrtc.h>

/* NVRTC recurses deeply, and we forbid it to raise the process's limit. */
enum { COMPILER_STACK = 256 << 20 };

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(CompileProgram)                                                                              \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(GetCUBIN)                                                                                    \
    X(GetCUBINSize)                                                                                \
    X(GetErrorString)                                                                              \
    X(GetNumSupportedArchs)                                                                        \
    X(GetProgramLog)                                                                               \
    X(GetProgramLogSize)                                                                           \
    X(GetSupportedArchs)                                                                           \
    X(Version)

struct Nvrtc {
#define DECLARE(name) __typeof__(nvrtc##name) *(name);
    NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
    int architecture, major, minor;
    const char *identity;
};

static void load_functions(Nvrtc *nvrtc, Arena *arena, void *library) {
#define FIND(name)                                                                                 \
    nvrtc->name = (__typeof__(nvrtc->name))nvidia_function(library, "nvrtc" #name, NB_COMPILER);
    NVRTC_FUNCTIONS(FIND)
#undef FIND
    Dl_info file;
    nvrtc->Version(&nvrtc->major, &nvrtc->minor);
    nvrtc->identity = formatted(
        arena, "NVRTC %d.%d %s", nvrtc->major, nvrtc->minor,
        dladdr((void *)nvrtc->Version, &file) ? file_identity(arena, file.dli_fname) : "");
}

static bool knows_architecture(const Nvrtc *nvrtc, Arena *arena) {
    int count = 0;
    nvrtc->GetNumSupportedArchs(&count);
    int *known = NEW_ARRAY(arena, int, count);
    nvrtc->GetSupportedArchs(known);
    for (int k = 0; k < count; k++)
        if (known[k] == nvrtc->architecture)
            return true;
    return false;
}

static bool find_nvrtc(Nvrtc *nvrtc, Arena *arena, int architecture, CudaRange range) {
    nvrtc->architecture = architecture;
    for (int cuda = range.newest; cuda >= OLDEST_CUDA; cuda--) {
        void *library = open_nvidia_library(arena, LIBRARY_NVRTC, cuda);
        if (!library)
            continue;
        load_functions(nvrtc, arena, library);
        if (knows_architecture(nvrtc, arena))
            return true;
    }
    return false;
}

const Nvrtc *nvrtc_open(Arena *arena, int architecture, int newest_cuda) {
    Nvrtc *nvrtc = NEW(arena, Nvrtc);
    CudaRange range = cuda_range(architecture, newest_cuda);
    /* A card also runs the code of its family's first: sm_103 that of sm_100. Those in between may
     * be Tegras, whose code runs nowhere else. */
    if (find_nvrtc(nvrtc, arena, architecture, range) ||
        find_nvrtc(nvrtc, arena, architecture / 10 * 10, range))
        return nvrtc;
    const char *advice = cuda_advice(arena, range, "nvidia-cuda-nvrtc");
    if (!nvrtc->identity)
        fail(NB_COMPILER,
             "NVRTC, which compiles for the GPU, was not found (%s); for this GPU (sm_%d) and its "
             "driver, install that of %s, " LIBRARY_ADVICE,
             range.newest > OLDEST_CUDA ? "libnvrtc.so.13 or .12" : "libnvrtc.so.12", architecture,
             advice);
    if (nvrtc->major * 100 + nvrtc->minor >= range.oldest * 100 + range.oldest_minor)
        advice = formatted(arena, "a CUDA after %d.%d that lists it", nvrtc->major, nvrtc->minor);
    fail(NB_COMPILER,
         "NVRTC %d.%d cannot compile for this GPU (sm_%d); install that of %s, " LIBRARY_ADVICE,
         nvrtc->major, nvrtc->minor, architecture, advice);
}

static Strings compiler_flags(const Nvrtc *nvrtc, Arena *arena, const KernelSource *source) {
    static const char *const always[] = {"--std=c++17",
                                         "-default-device",
                                         "--fmad=false",
                                         "--prec-div=true",
                                         "--prec-sqrt=true",
                                         "-w",
                                         "--modify-stack-limit=false"};
    Strings flags = {0};
    PUSH(arena, flags, formatted(arena, "--gpu-architecture=sm_%d", nvrtc->architecture));
    PUSH(arena, flags, source->flush_denormals ? "--ftz=true" : "--ftz=false");
    for (int k = 0; k < COUNT_OF(always); k++)
        PUSH(arena, flags, always[k]);
    if (nvrtc->major > 12 || nvrtc->minor >= 9)
        PUSH(arena, flags, "--no-cache"); /* its own cache would call cuInit */
    return flags;
}

typedef struct Compilation {
    const Nvrtc *nvrtc;
    Arena *arena;
    const KernelSource *source;
    Strings flags;
    nvrtcProgram program;
    Bytes code;
} Compilation;

static void check(const Compilation *unit, nvrtcResult result) {
    if (result == NVRTC_SUCCESS)
        return;
    size_t size = 0;
    if (unit->program)
        unit->nvrtc->GetProgramLogSize(unit->program, &size);
    char *log = arena_alloc(unit->arena, (int64_t)size + 1, 1);
    if (size)
        unit->nvrtc->GetProgramLog(unit->program, log);
    fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? NB_NO_MEMORY : NB_COMPILER,
         "NVRTC %d.%d failed on the %s kernel (%s)%s%.1500s", unit->nvrtc->major,
         unit->nvrtc->minor, unit->source->name, unit->nvrtc->GetErrorString(result),
         *log ? ". It said:\n" : "", log);
}

static void destroy_program(void *context) {
    Compilation *unit = context;
    if (unit->program)
        unit->nvrtc->DestroyProgram(&unit->program);
}

static void run_compiler(void *context) {
    Compilation *unit = context;
    const Nvrtc *nvrtc = unit->nvrtc;
    check(unit,
          nvrtc->CreateProgram(&unit->program, unit->source->text, "kernel.cu", 0, NULL, NULL));
    check(unit, nvrtc->CompileProgram(unit->program, unit->flags.count, unit->flags.items));
    check(unit, nvrtc->GetCUBINSize(unit->program, &unit->code.size));
    unit->code.data = arena_alloc(unit->arena, (int64_t)unit->code.size, 1);
    check(unit, nvrtc->GetCUBIN(unit->program, unit->code.data));
    destroy_program(unit);
}

Bytes nvrtc_compile(const Nvrtc *nvrtc, Cache *cache, Arena *arena, const KernelSource *source) {
    Compilation *unit = NEW(arena, Compilation);
    *unit = (Compilation){.nvrtc = nvrtc,
                          .arena = arena,
                          .source = source,
                          .flags = compiler_flags(nvrtc, arena, source)};
    CacheKey key = cache_key(nvrtc->identity, unit->flags, source->text);
    if (!cache_fetch(cache, arena, &key, &unit->code)) {
        arena_defer(arena, destroy_program, unit);
        run_on_deep_stacks(run_compiler, unit, NULL, COMPILER_STACK);
        cache_store(cache, arena, &key, unit->code);
    }
    return unit->code;
}

Bytes nvrtc_compile_for(Arena *arena, int architecture, const char *cache_dir,
                        const KernelSource *source) {
    Cache cache;
    cache_start(&cache, arena, cache_dir, NEW(arena, Device));
    return nvrtc_compile(nvrtc_open(arena, architecture, NEWEST_CUDA), &cache, arena, source);
}
