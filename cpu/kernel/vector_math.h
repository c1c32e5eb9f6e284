/* Arithmetic on vectors, and what the float32 functions stand on. */
#define EACH_LANE(linkage, type, name, formula)                                                    \
    linkage type type##_##name(type x) {                                                           \
        type result;                                                                               \
        FOR_LANES(n) result[n] = formula(x[n]);                                                    \
        return result;                                                                             \
    }

/* A NaN passes through min and max. */
#define ARITHMETIC(type, whole, no_sign)                                                           \
    FUNCTION type type##_min(type a, type b) {                                                     \
        return type##_select(MASK((a < b) | (a != a)), a, b);                                      \
    }                                                                                              \
    FUNCTION type type##_max(type a, type b) {                                                     \
        return type##_select(MASK((a > b) | (a != a)), a, b);                                      \
    }                                                                                              \
    FUNCTION type type##_abs(type x) {                                                             \
        return (type)((whole)x & (no_sign));                                                       \
    }                                                                                              \
    FUNCTION type type##_reciprocal(type x) {                                                      \
        return 1 / x;                                                                              \
    }

ARITHMETIC(f32, i32, 0x7FFFFFFF)
ARITHMETIC(f64, i64, 0x7FFFFFFFFFFFFFFFLL)
EACH_LANE(FUNCTION, f32, floor, __builtin_floorf)
EACH_LANE(FUNCTION, f32, ceil, __builtin_ceilf)
EACH_LANE(FUNCTION, f32, sqrt, __builtin_sqrtf)
EACH_LANE(FUNCTION, f64, floor, __builtin_floor)
EACH_LANE(FUNCTION, f64, ceil, __builtin_ceil)
EACH_LANE(FUNCTION, f64, sqrt, __builtin_sqrt)

/* Without the instruction, a product and a sum: emulating it would be far slower. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define HAS_FMA 1
#define FUSED(builtin, a, b, c) builtin(a, b, c)
#else
#define HAS_FMA 0
#define FUSED(builtin, a, b, c) ((a) * (b) + (c))
#endif

FUNCTION f32 f32_fma(f32 a, f32 b, f32 c) {
#if X86_BYTES == 64 && !FLOAT64
    return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4);
#elif X86_BYTES == 32 && !FLOAT64 && defined(__FMA__)
    return __builtin_ia32_vfmaddps256(a, b, c);
#else
    FOR_LANES(n) c[n] = FUSED(__builtin_fmaf, a[n], b[n], c[n]);
    return c;
#endif
}

FUNCTION f64 f64_fma(f64 a, f64 b, f64 c) {
#if X86_BYTES == 64 && FLOAT64
    return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4);
#elif X86_BYTES == 32 && FLOAT64 && defined(__FMA__)
    return __builtin_ia32_vfmaddpd256(a, b, c);
#else
    FOR_LANES(n) c[n] = FUSED(__builtin_fma, a[n], b[n], c[n]);
    return c;
#endif
}

#include "cpu/kernel/vector_float64.h"

#if !FLOAT64
#define f32_bits(x) ((u32)(x))
#define f32_from_bits(x) ((f32)(x))
#define f32_quick_sqrt f32_sqrt
#define f32_quick_sin f32_sin
#define f32_quick_cos f32_cos
#define f32_modulo(x, y) CONVERT(f32, f64_modulo(CONVERT(f64, x), CONVERT(f64, y)))
#define f32_atan2(y, x) CONVERT(f32, f64_atan2(CONVERT(f64, y), CONVERT(f64, x)))
EACH_LANE(SUBROUTINE, f32, erf, erff)

#include "cpu/kernel/exp2.h"
#endif
