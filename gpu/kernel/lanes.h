/* Lane primitives for CUDA. A team of TEAM threads runs one simulation: a part of a warp, a warp,
 * or a block. Every thread of a warp reaches each barrier, also past the last simulation. */
#define FUNCTION static __device__ __forceinline__
#define SUBROUTINE static __device__ __noinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_ROUNDS UNROLL
#define NO_UNROLL _Pragma("unroll 1")
#define RARELY(condition) __builtin_expect(condition, 0)
#define CONSTANT(item) __ldg(&(item))
#define ENDLESS __longlong_as_double(0x7FF0000000000000LL)
#define NOT_A_NUMBER __longlong_as_double(0x7FF8000000000000LL)
#define lowest_bit(word) (__ffs((int)(word)) - 1)
#define add_to(array, index, amount) atomicAdd((array) + (index), amount)
#define or_into(array, index, bits) atomicOr((array) + (index), bits)

/* A register cannot be indexed. */
#define PICK4(four, tick)                                                                          \
    ((tick)&2 ? ((tick)&1 ? (four)[3] : (four)[2]) : (tick)&1 ? (four)[1] : (four)[0])

#include "core/kernel/scalar.h"

#ifdef __CUDACC__
/* Constant memory holds 64 KiB. */
#if ARRAY_COUNT <= 4096
__constant__ void *nb_arrays[ARRAY_COUNT];
#else
__device__ void *nb_arrays[ARRAY_COUNT];
#endif
extern __shared__ __align__(16) char block_memory[];

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS) nb_kernel(const Launch launch)

#define APPROXIMATE(name, instruction)                                                             \
    FUNCTION float name(float x) {                                                                 \
        float y;                                                                                   \
        asm(#instruction ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));                            \
        return y;                                                                                  \
    }
#endif

APPROXIMATE(f32_exp2, ex2)
APPROXIMATE(f32_log2, lg2)
APPROXIMATE(f32_reciprocal, rcp)
APPROXIMATE(f32_quick_sqrt, sqrt)
APPROXIMATE(f32_quick_sin, sin) /* between -pi and pi */
APPROXIMATE(f32_quick_cos, cos)

#define f32_bits __float_as_uint
#define f32_from_bits __uint_as_float

/* A NaN passes through. */
#if __CUDA_ARCH__ >= 800
#define EXTREME(name, comparison)                                                                  \
    FUNCTION float f32_##name(float a, float b) {                                                  \
        float result;                                                                              \
        asm(#name ".NaN.ftz.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));                     \
        return result;                                                                             \
    }
#else
#define EXTREME(name, comparison)                                                                  \
    FUNCTION float f32_##name(float a, float b) {                                                  \
        return a comparison b || a != a ? a : b;                                                   \
    }
#endif
EXTREME(min, <)
EXTREME(max, >)

/* Saves the test of the address space at each access. */
FUNCTION void *global(void *array) {
    __builtin_assume(__isGlobal(array));
    return array;
}

#define VALUE_FRAME
#define FOR_ITEMS(at, count)                                                                       \
    NO_UNROLL for (long long at = (long long)blockIdx.x * THREADS + threadIdx.x; at < (count);     \
                   at += (long long)gridDim.x * THREADS)

#define STEP_FRAME                                                                                 \
    const int lane = threadIdx.x % TEAM, team = TEAM == THREADS ? 0 : threadIdx.x / TEAM;          \
    const long long wanted = (long long)blockIdx.x * (THREADS / TEAM) + team;                      \
    const bool live = TEAM == THREADS || wanted < launch.held;                                     \
    const long long own = live ? wanted : launch.held - 1;                                         \
    char *const team_memory = block_memory + team * TEAM_BYTES

#define WHOLE_WARP 0xFFFFFFFFU
#define warp_bits(condition) __ballot_sync(WHOLE_WARP, condition)
#define warp_word(word, holder) __shfl_sync(WHOLE_WARP, word, holder)

FUNCTION void team_barrier(void) {
    if (TEAM > 32)
        __syncthreads();
    else if (TEAM > 1)
        __syncwarp(WHOLE_WARP);
}

/* A bit for each of the team's lanes in this warp, moved up by `shift`. */
FUNCTION int spike_bits(bool fired, bool exists, int shift) {
    if (TEAM == 1)
        return (int)((unsigned)fired << shift);
    const unsigned bits = warp_bits(exists && fired);
    if (TEAM >= 32)
        return (int)bits;
    return (int)((bits >> (threadIdx.x % 32 / TEAM * TEAM) & ((1U << TEAM % 32) - 1)) << shift);
}

/* Every lane gets the same sum, taken in a fixed order. */
#define TEAM_SUM(part) team_sum(part, (double *)team_memory)
FUNCTION double team_sum(double part, double *warps) {
    UNROLL for (int apart = (TEAM < 32 ? TEAM : 32) / 2; apart > 0; apart /= 2) {
        part += __shfl_xor_sync(WHOLE_WARP, part, apart);
    }
    if (TEAM <= 32)
        return part;
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = part;
    __syncthreads();
    double total = 0;
    for (int warp = 0; warp < TEAM / 32; warp++)
        total += warps[warp];
    __syncthreads();
    return total;
}
