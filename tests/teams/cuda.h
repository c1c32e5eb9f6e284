/* What gpu/kernel/lanes.h needs of CUDA, for a C compiler. This text goes in front of a kernel.
 *
 * A thread runs until it must wait, and a warp runs as far ahead of the others as barriers allow,
 * in an order that changes from block to block. So a missing barrier gives wrong numbers. Shared
 * memory starts as garbage, and a barrier that not all threads reach traps. */
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __device__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __builtin_assume(condition)
#define __ldg(address) (*(address))
#define __ffs __builtin_ffs
#define __clz(word) ((word) ? __builtin_clz(word) : 32)
#define __popc __builtin_popcount
#define __umulhi(a, b) ((unsigned)((unsigned long long)(a) * (b) >> 32))
#define to_float(x) ((float)(x))
#define to_double(x) ((double)(x))
#define chosen(bit, a, b) ((bit) ? (a) : (b))
#define __saturatef(x) fminf(fmaxf(x, 0), 1)
#define atomicOr(address, bits) __atomic_fetch_or(address, bits, __ATOMIC_RELAXED)
#define atomicMax(address, value) (*(address) = *(address) > (value) ? *(address) : (value))
#define atomicAdd(address, amount) ((*(address) += (amount)) - (amount)) /* within one block */

#define REINTERPRET(From, To, x)                                                                   \
    ((union {                                                                                      \
         From from;                                                                                \
         To to;                                                                                    \
     }){x}                                                                                         \
         .to)
#define __longlong_as_double(x) REINTERPRET(long long, double, x)
#define __double_as_longlong(x) REINTERPRET(double, long long, x)
#define __float_as_uint(x) REINTERPRET(float, unsigned, x)
#define __uint_as_float(x) REINTERPRET(unsigned, float, x)

#define emulated_ex2 exp2f
#define emulated_lg2 log2f
#define emulated_rcp(x) (1 / (x))
#define emulated_sqrt sqrtf
#define emulated_sin sinf
#define emulated_cos cosf
#define APPROXIMATE(name, instruction)                                                             \
    static float name(float x) {                                                                   \
        return emulated_##instruction(x);                                                          \
    }

enum { WARPS = BLOCK_THREADS / 32, STACK_BYTES = FIBRE_BYTES + (32 << 10) };

typedef struct Fibre {
    void *resume[5];
    bool has_started, has_ended;
    int *passed, awaited; /* it waits until a barrier has been passed so often */
} Fibre;

typedef struct Barrier {
    int arrived, passed;
} Barrier;

typedef struct EmulatedBlock {
    void (*body)(void);
    const void *arguments;
    void *scheduler[5];
    Fibre fibres[BLOCK_THREADS];
    Barrier whole, warps[WARPS];
    double offered[BLOCK_THREADS];
    float fragments[BLOCK_THREADS][6];
    _Alignas(16) char memory[BLOCK_BYTES + 1];
    char stacks[];
} EmulatedBlock;

static _Thread_local struct { unsigned x; } threadIdx, blockIdx, gridDim;
static _Thread_local void *const *nb_arrays;
static _Thread_local EmulatedBlock *emulated;
#define settled(value) (value)
#define PREFETCH(item, before)
#define shared_memory_at(offset) (emulated->memory + (offset))

/* Unlike swapcontext, these make no system call. */
static __attribute__((noinline)) void jump_to(void **place) {
    __builtin_longjmp(place, 1);
}

static __attribute__((noinline)) void await(Barrier *barrier, int threads) {
    Fibre *fibre = &emulated->fibres[threadIdx.x];
    fibre->passed = &barrier->passed;
    fibre->awaited = barrier->passed + 1;
    if (++barrier->arrived == threads)
        *barrier = (Barrier){.passed = fibre->awaited};
    if (!__builtin_setjmp(fibre->resume))
        jump_to(emulated->scheduler);
}

#define __syncthreads() await(&emulated->whole, BLOCK_THREADS)
#define __syncwarp(lanes) await(&emulated->warps[threadIdx.x / 32], 32)

static double exchange(double own, unsigned from) {
    emulated->offered[threadIdx.x] = own;
    __syncwarp();
    const double got = emulated->offered[threadIdx.x / 32 * 32 + from % 32];
    __syncwarp();
    return got;
}
#define __shfl_sync(lanes, value, from) ((__typeof__(value))exchange(value, from))
#define __shfl_xor_sync(lanes, value, apart) __shfl_sync(lanes, value, threadIdx.x ^ (apart))

static unsigned __ballot_sync(unsigned lanes, bool condition) {
    unsigned bits = 0;
    emulated->offered[threadIdx.x] = condition;
    __syncwarp();
    for (int lane = 0; lane < 32; lane++)
        bits |= (unsigned)emulated->offered[threadIdx.x / 32 * 32 + lane] << lane;
    __syncwarp();
    return bits;
}

#define HAS_TENSOR_CORES 1

static float as_tf32(float x) {
    return __uint_as_float(__float_as_uint(x) & 0xFFFFE000U);
}

/* mma.m16n8k8: the operands lose their last 13 bits, and the sum is cut off, not rounded. */
static void multiply_fragments(float *c, const float *a, const float *b) {
    float(*held)[6] = emulated->fragments + threadIdx.x / 32 * 32;
    const int lane = threadIdx.x % 32;
    for (int n = 0; n < 6; n++)
        held[lane][n] = as_tf32(n < 4 ? a[n] : b[n - 4]);
    __syncwarp();
    for (int n = 0; n < 4; n++) {
        const int row = lane / 4, column = lane % 4 * 2 + n % 2;
        double sum = c[n];
        for (int k = 0; k < 8; k++)
            sum += (double)held[row * 4 + k % 4][n / 2 + k / 4 * 2] *
                   held[column * 4 + k % 4][4 + k / 4];
        c[n] = fabs((float)sum) > fabs(sum) ? nextafterf((float)sum, 0) : (float)sum;
    }
    __syncwarp();
}

static void live_and_end(void) {
    emulated->body();
    emulated->fibres[threadIdx.x].has_ended = true;
    jump_to(emulated->scheduler);
}

static __attribute__((noinline)) void enter(Fibre *fibre) {
    ucontext_t start;
    if (fibre->has_started)
        jump_to(fibre->resume);
    fibre->has_started = true;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = emulated->stacks + (size_t)threadIdx.x * STACK_BYTES,
                               .ss_size = STACK_BYTES};
    makecontext(&start, live_and_end, 0);
    setcontext(&start);
}

/* Gives whether the thread could run. */
static __attribute__((noinline)) bool run_thread(int thread) {
    Fibre *fibre = &emulated->fibres[thread];
    if (fibre->has_ended || (fibre->passed && *fibre->passed < fibre->awaited))
        return false;
    threadIdx.x = thread;
    if (!__builtin_setjmp(emulated->scheduler))
        enter(fibre);
    return true;
}

static bool run_warp(int warp, bool backwards) {
    int runs = 0;
    for (int before = -1; runs > before;) {
        before = runs;
        for (int lane = 0; lane < 32; lane++)
            runs += run_thread(warp * 32 + (backwards ? 31 - lane : lane));
    }
    return runs > 0;
}

static void run_fibres(void) {
    bool backwards = blockIdx.x % 2;
    for (bool ran = true; ran; backwards = !backwards) {
        ran = false;
        for (int warp = 0; warp < WARPS; warp++)
            ran |= run_warp(backwards ? WARPS - 1 - warp : warp, backwards);
    }
    for (int thread = 0; thread < BLOCK_THREADS; thread++)
        if (!emulated->fibres[thread].has_ended)
            __builtin_trap();
}

/* Only a step kernel's threads wait for each other. */
static void run_block(void (*body)(void), const void *arguments, bool needs_fibres) {
    emulated = malloc(sizeof *emulated + (needs_fibres ? (size_t)BLOCK_THREADS * STACK_BYTES : 0));
    *emulated = (EmulatedBlock){body, arguments};
    memset(emulated->memory, 0xFB, BLOCK_BYTES);
    if (needs_fibres)
        run_fibres();
    else
        for (threadIdx.x = 0; threadIdx.x < BLOCK_THREADS; threadIdx.x++)
            body();
    free(emulated);
}

#define KERNEL static void emulated_kernel(const Launch launch)
#define ENTRY_POINT                                                                                \
    static void call_kernel(void) {                                                                \
        emulated_kernel(*(const Launch *)emulated->arguments);                                     \
    }                                                                                              \
    void nb_kernel(const void *arguments, void *const *arrays, long long block,                    \
                   long long blocks) {                                                             \
        nb_arrays = arrays;                                                                        \
        blockIdx.x = (unsigned)block;                                                              \
        gridDim.x = (unsigned)blocks;                                                              \
        run_block(call_kernel, arguments, FIBRE_BYTES && (TEAM > 1 || WARP_IS_SHARED));            \
    }
