/* Compiles CUDA source as C++. A "CUBIN" is the size of a shared object, and then the object. */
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
    "static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;\n"
    /* What gpu/kernel/lanes.h needs for teams of one thread. */
    "#define __forceinline__ inline\n"
    "#define __noinline__\n"
    "#define __builtin_assume(condition)\n"
    "#define __ldg(address) (*(address))\n"
    "#define __ffs __builtin_ffs\n"
    "#define __popc __builtin_popcount\n"
    "#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)\n"
    "#define __uint_as_float(x) __builtin_bit_cast(float, x)\n"
    "#define atomicOr(address, bits) (*(address) |= (bits))\n"
    "#define atomicAdd(address, amount) ((*(address) += (amount)) - (amount))\n"
    "#define __syncthreads() __builtin_trap()\n"
    "#define __syncwarp(...) __builtin_trap()\n"
    "#define __ballot_sync(...) (__builtin_trap(), 0)\n"
    "#define __shfl_sync(...) (__builtin_trap(), 0)\n"
    "#define __shfl_xor_sync(...) (__builtin_trap(), 0)\n"
    "#define APPROXIMATE(name, how) static float name(float x) { return exact_##how(x); }\n"
    "#define exact_ex2 __builtin_exp2f\n"
    "#define exact_lg2 __builtin_log2f\n"
    "#define exact_rcp(x) (1 / (x))\n"
    "#define exact_sqrt __builtin_sqrtf\n"
    "#define exact_sin __builtin_sinf\n"
    "#define exact_cos __builtin_cosf\n"
    "#define KERNEL static void nb_kernel(const Launch launch)\n";

static const char for_generated_kernels[] = "#include <math.h>\n"
                                            "static void *nb_arrays[1024];\n"
                                            "alignas(16) static char block_memory[1 << 18];\n";

static const char after[] =
    "\ntemplate <class A> A argument_of(void (*)(A));\n"
    "typedef decltype(argument_of(nb_kernel)) Argument;\n"
    "static void run(const Argument *argument, unsigned blocks, unsigned threads) {\n"
    "    gridDim.x = blocks, blockDim.x = threads;\n"
    "#ifdef STEP_FRAME\n" /* threads past the last simulation are only there for barriers */
    "    if (argument->ticks && argument->held < threads) threads = argument->held;\n"
    "#endif\n"
    "    for (blockIdx.x = blocks; blockIdx.x--;)\n"
    "        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)\n"
    "            nb_kernel(*argument);\n"
    "}\n"
    "struct Exports { decltype(run) *entry; unsigned long bytes; void *table; unsigned long room; "
    "}\n"
    "standin_exports = {run, sizeof(Argument), ";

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

static void compile(void *context) {
    static const char *flags[] = {"-xc++", "-std=c++17", "-O2", "-ffp-contract=off",
                                  "-fPIC", "-shared"};
    Program *program = context;
    const char *table = strstr(program->text, "nb_arrays") ? "nb_arrays, sizeof nb_arrays" : "0, 0";
    KernelSource source = {
        .name = "stand-in's",
        .text = formatted(&program->arena, "%s%s%s%s%s};\n",
                          strstr(program->text, "STEP_FRAME") ? for_generated_kernels : "", before,
                          program->text, after, table)};
    program->code =
        run_compiler(&program->arena, "/usr/bin/c++", (Strings){flags, COUNT_OF(flags)}, &source);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    (void)count, (void)options;
    return attempt(&program->failure, compile, program) ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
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
    *count = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
    *architectures = 90;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = 13, *minor = 0;
    return NVRTC_SUCCESS;
}
