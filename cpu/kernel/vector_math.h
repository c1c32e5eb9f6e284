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

/* 2^x between -1/2 and 1/2. */
FUNCTION f32 small_exp2(f32 x) {
    f32 sum =
        f32_fma(f32_fma(x, f32_all(1.32647e-3f), f32_all(9.671513e-3f)), x, f32_all(5.550734e-2f));
    sum = f32_fma(f32_fma(sum, x, f32_all(0.24022242f)), x, f32_all(0.69314698f));
    return f32_fma(sum, x, f32_all(1));
}

FUNCTION f32 f32_exp2(f32 x) {
#if X86_BYTES == 64
    const f32 whole = __builtin_ia32_rndscaleps_mask(x, 8, x, -1, 4);
    return __builtin_ia32_scalefps512_mask(small_exp2(x - whole), whole, x, -1, 4);
#else
    x = f32_select(x > 128.0f, f32_all(128), f32_select(x < -127.0f, f32_all(-127), x));
    const f32 rounded = x + (12582912.0f + 127);
    return small_exp2(x - (rounded - (12582912.0f + 127))) * (f32)((u32)rounded << 23);
#endif
}

/* x = m 2^e with m near 1, and log m as twice the inverse hyperbolic tangent of (m - 1) / (m + 1).
 */
FUNCTION f32 f32_log2(f32 x) {
    const i32 exponent = (i32)((u32)x - 0x3F3504F3U) >> 23;
    const f32 m = (f32)((u32)x - ((u32)exponent << 23)), s = (m - 1) / (m + 1), square = s * s;
    f32 sum = f32_fma(f32_fma(square, f32_all(0.4342560f), f32_all(0.5765845f)), square,
                      f32_all(0.9618008f));
    sum = f32_fma(f32_fma(sum, square, f32_all(2.8853901f)), s, CONVERT(f32, exponent));
    const f32 special =
        f32_select(x == 0, f32_all(-ENDLESS), f32_select(x < 0, f32_all(NOT_A_NUMBER), x));
    return f32_select((x > 0) & (x < (float)ENDLESS), sum, special);
}
#endif
