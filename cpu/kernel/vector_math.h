/* Functions on vectors. Those that neuron models lean on are vector code; the others go through
 * the C library, lane by lane. */
#define EACH_LANE(linkage, type, name, formula)                                                    \
    linkage type type##_##name(type x) {                                                           \
        type result;                                                                               \
        FOR_LANES(n) result[n] = formula(x[n]);                                                    \
        return result;                                                                             \
    }

#define EACH_PAIR(type, name, second, formula)                                                     \
    SUBROUTINE type type##_##name(type x, second y) {                                              \
        type result;                                                                               \
        FOR_LANES(n) result[n] = formula(x[n], y[n]);                                              \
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
    }                                                                                              \
    EACH_PAIR(type, modulo, type, double_modulo)                                                   \
    EACH_PAIR(type, atan2, type, atan2)

ARITHMETIC(f32, i32, 0x7FFFFFFF)
ARITHMETIC(f64, i64, 0x7FFFFFFFFFFFFFFFLL)
EACH_LANE(FUNCTION, f32, floor, __builtin_floorf)
EACH_LANE(FUNCTION, f32, ceil, __builtin_ceilf)
EACH_LANE(FUNCTION, f32, sqrt, __builtin_sqrtf)
EACH_LANE(FUNCTION, f64, floor, __builtin_floor)
EACH_LANE(FUNCTION, f64, ceil, __builtin_ceil)
EACH_LANE(FUNCTION, f64, sqrt, __builtin_sqrt)
EACH_LANE(SUBROUTINE, f64, log, log)
EACH_LANE(SUBROUTINE, f64, log1p, log1p)
EACH_LANE(SUBROUTINE, f64, log10, log10)
EACH_LANE(SUBROUTINE, f64, sin, sin)
EACH_LANE(SUBROUTINE, f64, cos, cos)
EACH_LANE(SUBROUTINE, f64, tan, tan)
EACH_LANE(SUBROUTINE, f64, sinh, sinh)
EACH_LANE(SUBROUTINE, f64, cosh, cosh)
EACH_LANE(SUBROUTINE, f64, sign, double_sign)
EACH_PAIR(f64, pow, f64, pow)
EACH_PAIR(f64, poisson, i32, double_poisson)

/* Without the instruction, a product and a sum: emulating it would be far slower. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define FUSED(builtin, a, b, c) builtin(a, b, c)
#else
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

/* Splits x into k ln 2 + r. Gives exp(r) - 1, and 2^k as two factors that cannot overflow. */
FUNCTION f64 split_exp(f64 x, f64 *first, f64 *second) {
    static const double inverse_factorials[] = {
        1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040,
        1.0 / 720,       1.0 / 120,      1.0 / 24,      1.0 / 6,      1.0 / 2};
    const f64 rounder = f64_all(0x1.8p52);
    x = f64_select(MASK(x > 710), f64_all(710), f64_select(MASK(x < -750), f64_all(-750), x));
    const f64 rounded = f64_fma(x, f64_all(1.4426950408889634), rounder), k = rounded - rounder;
    const f64 r =
        f64_fma(k, f64_all(-1.9082149292705877e-10), f64_fma(k, f64_all(-0.69314718036912382), x));
    f64 sum = f64_all(1.0 / 6227020800);
    UNROLL_ROUNDS for (int n = 0; n < 11; n++) sum =
        f64_fma(sum, r, f64_all(inverse_factorials[n]));
    const u64 biased = (u64)rounded - (u64)rounder + 2 * 1023, half = biased >> 1;
    *first = (f64)(half << 52);
    *second = (f64)((biased - half) << 52);
    return f64_fma(sum * r, r, r);
}

FUNCTION f64 f64_exp(f64 x) {
    f64 first, second;
    const f64 rise = split_exp(x, &first, &second);
    return f64_fma(rise, first, first) * second;
}

FUNCTION f64 f64_expm1(f64 x) {
    f64 first, second;
    const f64 rise = split_exp(x, &first, &second), power = first * second;
    return f64_select(MASK(x > 40), f64_fma(rise, first, first) * second,
                      f64_fma(rise, power, power - 1));
}

FUNCTION f64 f64_exprel(f64 x) {
    return f64_select(MASK(x == 0), f64_all(1), f64_expm1(x) / x);
}

FUNCTION f64 f64_bernoulli(f64 x) {
    return f64_select(MASK(x == 0), f64_all(1), x / f64_expm1(x));
}

FUNCTION f64 f64_sigmoid(f64 x) {
    return 1 / (1 + f64_exp(-x));
}

FUNCTION f64 f64_tanh(f64 x) {
    const f64 rise = f64_expm1(2 * f64_select(MASK(x > 20), f64_all(20), x));
    return rise / (rise + 2);
}

#if !FLOAT64
#define f32_bits(x) ((u32)(x))
#define f32_from_bits(x) ((f32)(x))
#define f32_quick_sqrt f32_sqrt
#define f32_quick_sin f32_sin
#define f32_quick_cos f32_cos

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
