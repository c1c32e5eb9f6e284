/* Lane primitives for CUDA. A team of TEAM threads runs one simulation: a part of a warp, a warp,
 * or a block. Where the teams of a warp or a tile work together (WARP_IS_SHARED), those past the
 * last simulation repeat its work and write nothing. */
#define FUNCTION static __device__ __forceinline__
#define SUBROUTINE static __device__ __noinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_ROUNDS UNROLL
#define UNROLL_LOADS _Pragma("unroll 8")
#define NO_UNROLL _Pragma("unroll 1")
#define RARELY(condition) __builtin_expect(condition, 0)
#define CONSTANT(item) __ldg(&(item))
#define ENDLESS __longlong_as_double(0x7FF0000000000000LL)
#define NOT_A_NUMBER __longlong_as_double(0x7FF8000000000000LL)
#define lowest_bit(word) (__ffs((int)(word)) - 1)
#define add_to(array, index, amount) atomicAdd((array) + (index), amount)
#define or_into(array, index, bits) atomicOr((array) + (index), bits)
#define max_into(array, index, value) atomicMax((array) + (index), value)

#include "core/kernel/scalar.h"
#include "gpu/kernel/powers.h"

#ifdef __CUDACC__
/* Constant memory holds 64 KiB. */
#if ARRAY_COUNT <= 4096
__constant__ void *nb_arrays[ARRAY_COUNT];
#else
__device__ void *nb_arrays[ARRAY_COUNT];
#endif
extern __shared__ __align__(16) char block_memory[];

#define KERNEL                                                                                     \
    extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)                         \
        nb_kernel(const Launch launch)

/* Hides where a value comes from, or the assembler would work it out again in each tick. */
FUNCTION unsigned settled(unsigned value) {
    return __shfl_xor_sync(__activemask(), value, 0);
}

FUNCTION char *shared_memory_at(int offset) {
    const unsigned address =
        settled((unsigned)__cvta_generic_to_shared(block_memory + offset) / 16);
    return (char *)((float4 *)__cvta_shared_to_generic(0) + address);
}

/* Of the item so many before this one. It is only a hint, so that need not exist. */
#define PREFETCH(item, before)                                                                     \
    asm volatile("prefetch.global.L2 [%0 + %1];"                                                   \
                 :                                                                                 \
                 : "l"(__cvta_generic_to_global(&(item))), "n"(-(before) * (int)sizeof(item)))

#define APPROXIMATE(name, instruction)                                                             \
    FUNCTION float name(float x) {                                                                 \
        float y;                                                                                   \
        asm(#instruction ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));                            \
        return y;                                                                                  \
    }

/* A cast would flush denormals with three more instructions; whatever reads the result does so. */
FUNCTION float to_float(double x) {
    float y;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(y) : "d"(x));
    return y;
}

FUNCTION double to_double(float x) {
    double y;
    asm("cvt.f64.f32 %0, %1;" : "=d"(y) : "f"(x));
    return y;
}

/* The compiler would turn a choice that the whole warp shares into branches, and copy the tick. */
#define CHOICE(type, letter, suffix)                                                               \
    FUNCTION type chosen(int bit, type a, type b) {                                                \
        asm("{.reg .pred p; setp.ne.s32 p, %1, 0; selp." suffix " %0, %2, %0, p;}"                 \
            : "+" letter(b)                                                                        \
            : "r"(bit), letter(a));                                                                \
        return b;                                                                                  \
    }
CHOICE(int, "r", "s32")
CHOICE(float, "f", "f32")
CHOICE(double, "d", "f64")
#endif

/* A register cannot be indexed. */
#define PICK4(four, apart, tick)                                                                   \
    chosen((tick)&2, chosen((tick)&1, (four)[3 * (apart)], (four)[2 * (apart)]),                   \
           chosen((tick)&1, (four)[apart], (four)[0]))

#define INDEX4(four, apart, tick) (four)[((tick)&3) * (apart)]
FUNCTION u32 multiply_wide(u32 a, unsigned b, u32 *low) {
    *low = a * b;
    return __umulhi(a, b);
}

APPROXIMATE(f32_exp2, ex2)
APPROXIMATE(f32_log2, lg2)
APPROXIMATE(f32_reciprocal, rcp)
APPROXIMATE(f32_quick_sqrt, sqrt)
APPROXIMATE(f32_quick_sin, sin) /* between -pi and pi */
APPROXIMATE(f32_quick_cos, cos)

#define f32_saturate __saturatef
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

/* The term is 0, which the assembler cannot know. */
#define IN_REGISTER(constant)                                                                      \
    f32_from_bits(settled(f32_bits(constant) + ((launch.ticks + threadIdx.x) >> 31)))

#if ORDER_SLOT < 0
#define OWN_SIMULATION(wanted)                                                                     \
    if (!WARP_IS_SHARED && wanted >= launch.held)                                                  \
        return;                                                                                    \
    const bool live = !WARP_IS_SHARED || wanted < launch.held;                                     \
    const long long own = live ? wanted : launch.held - 1
#else
#define OWN_SIMULATION(wanted)                                                                     \
    const int ordered = ORDER_ENTRY(wanted);                                                       \
    if (!WARP_IS_SHARED && ordered < 0)                                                            \
        return;                                                                                    \
    const bool live = !WARP_IS_SHARED || ordered >= 0;                                             \
    const long long own = live ? ordered : ~ordered
#endif

#define STEP_FRAME                                                                                 \
    const int lane = TEAM == 1 ? 0 : settled(threadIdx.x % TEAM),                                  \
              team = TEAM == THREADS ? 0 : threadIdx.x / TEAM;                                     \
    const long long wanted = (long long)blockIdx.x * (THREADS / TEAM) + team;                      \
    OWN_SIMULATION(wanted);                                                                        \
    char *const team_memory = shared_memory_at(team * TEAM_BYTES)

#define WHOLE_WARP 0xFFFFFFFFU
#define warp_bits(condition) __ballot_sync(WHOLE_WARP, condition)
#define warp_value(value, holder) __shfl_sync(WHOLE_WARP, value, holder) /* modulo 32 */

FUNCTION unsigned first_bits(int count) {
    return count < 32 ? (1U << count) - 1 : WHOLE_WARP;
}

FUNCTION void team_barrier(void) {
    if (TEAM > 32)
        __syncthreads();
    else if (TEAM > 1)
        __syncwarp(WHOLE_WARP);
}

#define tile_barrier __syncthreads

/* Each of so many neighbouring lanes gets their sum, taken in a fixed order. */
#define SUM_LANES(part, lanes)                                                                     \
    UNROLL for (int apart = (lanes) / 2; apart > 0; apart /= 2) part +=                            \
        __shfl_xor_sync(WHOLE_WARP, part, apart)

#include "gpu/kernel/wide.h"

/* The same for the team. The first bytes of its memory hold its warps' sums. */
#define TEAM_SUM(type, part) type##_team_sum(part, team_memory)
#define DEFINE_TEAM_SUM(type, add)                                                                 \
    FUNCTION type type##_team_sum(type part, char *memory) {                                       \
        type *const warps = (type *)memory, total = 0;                                             \
        UNROLL for (int apart = (TEAM < 32 ? TEAM : 32) / 2; apart > 0; apart /= 2) part =         \
            add(part, __shfl_xor_sync(WHOLE_WARP, part, apart));                                   \
        if (TEAM <= 32)                                                                            \
            return part;                                                                           \
        if (threadIdx.x % 32 == 0)                                                                 \
            warps[threadIdx.x % TEAM / 32] = part;                                                 \
        __syncthreads();                                                                           \
        for (int warp = 0; warp < TEAM / 32; warp++)                                               \
            total = add(total, warps[warp]);                                                       \
        __syncthreads();                                                                           \
        return total;                                                                              \
    }
#define PLUS(a, b) ((a) + (b))
DEFINE_TEAM_SUM(float, PLUS)
DEFINE_TEAM_SUM(double, double_wide_add)

#include "gpu/kernel/walks.h"
