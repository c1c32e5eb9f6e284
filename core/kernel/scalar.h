/* The lane types where a lane is one simulation: on a GPU, and in the CPU's value kernel. */
#include "core/kernel/float64.h"

typedef bool mask;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define CONVERT(type, x) ((type)(x))
#define MASK(comparison) (comparison)
#define LANE(x, index) (x)
#define row_number(row) ((double)(row))
#define mask_any(m) (m)
#define mask_not(m) (!(m))
#define i32_larger(a, b) ((a) < (b) ? (b) : (a))
#define f32_all(x) ((float)(x))
#define f32_select(m, a, b) ((m) ? (a) : (b))
#define f32_fma fmaf
#define f32_abs fabsf
#define f32_floor floorf
#define f32_ceil ceilf
#define f32_sqrt sqrtf
#define f32_atan2 atan2f
#define f32_erf erff
#define f64_all(x) ((double)(x))
#define f64_fma fma
#define f64_log log
#define f64_sqrt sqrt
#define f64_sin sin
#define f64_cos cos

FUNCTION f32 f32_modulo(f32 a, f32 b) {
    const float rest = fmodf(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

#define spike_bit(fired, shift) ((int)((unsigned)(fired) << (shift)))
#define set_bit(array, index, one)                                                                 \
    or_into(array, (index) >> 5, (int)((unsigned)(one) << ((index)&31)))

/* Where a rising stretch of the keys has the wanted one, or -1. */
FUNCTION int find_sorted(const unsigned short *keys, int first, int stop, int wanted) {
    while (stop - first > 1) {
        const int middle = first + (stop - first) / 2;
        if (keys[middle] <= wanted)
            first = middle;
        else
            stop = middle;
    }
    return first < stop && keys[first] == wanted ? first : -1;
}
