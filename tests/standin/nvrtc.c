/* Compiles CUDA source for the CPU. A "CUBIN" is the size of a shared object, and then the object.
 */
#include "core/base/text.h"
#include "cpu/compiler.h"
#include "tests/standin/standin.h"

#include <nvrtc.h>
#include <stdlib.h>

static const char before[] =
    "#define __CUDACC_RTC__\n"
    "#define __global__\n"
    "#define __device__\n"
    "#define __constant__\n"
    "#define sqrt __builtin_sqrt\n"
    "#define fabs __builtin_fabs\n"
    "#define nan __builtin_nan\n"
    "#define isfinite __builtin_isfinite\n"
    "#define __float_as_int(x) __builtin_bit_cast(int, x)\n"
    "#define __int_as_float(x) __builtin_bit_cast(float, x)\n"
    "#define __double_as_longlong(x) __builtin_bit_cast(long long, x)\n"
    "#define __longlong_as_double(x) __builtin_bit_cast(double, x)\n"
    "static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;\n";

static const char after[] =
    "\ntemplate <class A> A argument_of(void (*)(A));\n"
    "typedef decltype(argument_of(nb_kernel)) Argument;\n"
    "static void run(const Argument *argument, unsigned blocks, unsigned threads) {\n"
    "    gridDim.x = blocks, blockDim.x = threads;\n"
    "    for (blockIdx.x = blocks; blockIdx.x--;)\n"
    "        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)\n"
    "            nb_kernel(*argument);\n"
    "}\n"
    "struct Exports { decltype(run) *entry; unsigned long bytes; void *table; unsigned long room; "
    "}\n"
    "standin_exports = {run, sizeof(Argument), ";

/* A generated kernel is C on top of the teams' emulation, of which it takes no barriers. Threads
 * past the last simulation are only there for those. */
static const char emulation[] = {
#include "tests/teams/cuda.inc"
};

static const char after_generated[] =
    "\n_Static_assert(TEAM == 1 && !WARP_IS_SHARED, \"the stand-in has no barriers\");\n"
    "static void *table[ARRAY_COUNT];\n"
    "static void run(const Launch *launch, unsigned blocks, unsigned threads) {\n"
    "    static EmulatedBlock block;\n"
    "    emulated = &block, nb_arrays = table, gridDim.x = blocks;\n"
    "    if (launch->ticks && launch->held < threads)\n"
    "        threads = launch->held;\n"
    "    for (blockIdx.x = blocks; blockIdx.x--;)\n"
    "        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)\n"
    "            emulated_kernel(*launch);\n"
    "}\n"
    "struct { void *entry; size_t bytes; void *table; size_t room; }\n"
    "standin_exports = {run, sizeof(Launch), table, sizeof table};\n";

typedef struct _nvrtcProgram {
    Arena arena;
    const char *text;
    Bytes code;
    Failure failure;
} Program;

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *text, const char *name, int count,
                               const char *const *headers, const char *const *names) {
    (void)name, (void)count, (void)headers, (void)names;
    *program = calloc(1, sizeof(Program));
    (*program)->text = text;
    standin.live++;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    arena_free(&(*program)->arena);
    free(*program);
    *program = NULL;
    standin.live--;
    return NVRTC_SUCCESS;
}

static void compile_generated(void *context) {
    static const char *flags[] = {"-xc",   "-std=gnu11", "-O2", "-ffp-contract=off",
                                  "-fPIC", "-shared"};
    Program *program = context;
    KernelSource source = {.name = "stand-in's",
                           .text = formatted(&program->arena,
                                             "#define BLOCK_THREADS 1024\n#define BLOCK_BYTES (256 "
                                             "<< 10)\n#define FIBRE_BYTES 0\n%s\n%s%s",
                                             emulation, program->text, after_generated)};
    program->code = run_compiler(&program->arena, "/usr/bin/c++", (Strings){flags, COUNT_OF(flags)},
                                 &source, &(bool){false});
}

static void compile(void *context) {
    static const char *flags[] = {"-xc++", "-std=c++17", "-O2", "-ffp-contract=off",
                                  "-fPIC", "-shared"};
    Program *program = context;
    const char *table = strstr(program->text, "nb_arrays") ? "nb_arrays, sizeof nb_arrays" : "0, 0";
    KernelSource source = {
        .name = "stand-in's",
        .text = formatted(&program->arena, "%s%s%s%s};\n", before, program->text, after, table)};
    program->code = run_compiler(&program->arena, "/usr/bin/c++", (Strings){flags, COUNT_OF(flags)},
                                 &source, &(bool){false});
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    for (int k = 0; k < count; k++)
        if (strstr(options[k], "--gpu-architecture=sm_"))
            standin.compiled_for = (int)strtol(strchr(options[k], '_') + 1, NULL, 10);
    bool is_generated = strstr(program->text, "STEP_FRAME");
    return attempt(&program->failure, is_generated ? compile_generated : compile, program)
               ? NVRTC_SUCCESS
               : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    *size = sizeof(size_t) + program->code.size;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image) {
    memcpy(image, &program->code.size, sizeof(size_t));
    memcpy(image + sizeof(size_t), program->code.data, program->code.size);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    *size = strlen(program->failure.message) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    strcpy(log, program->failure.message);
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result ? "NVRTC_ERROR_COMPILATION" : "NVRTC_SUCCESS";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    *count = COUNT_OF(standin.known);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
    memcpy(architectures, standin.known, sizeof standin.known);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = standin.nvrtc_version / 100, *minor = standin.nvrtc_version % 100;
    return NVRTC_SUCCESS;
}
