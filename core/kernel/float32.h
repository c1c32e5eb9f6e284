/* The language's functions in float32, for scalars and vectors alike. They stand on a device's
 * exp2, log2 and reciprocal, and are good to about 1e-6. */
#if !FLOAT64

#define F f32_all
#define LOG2_E 1.44269504f
#define LN_2 0.693147181f

FUNCTION f32 f32_exp(f32 x) {
    return f32_exp2(x * LOG2_E);
}

FUNCTION f32 f32_log(f32 x) {
    return f32_log2(x) * LN_2;
}

FUNCTION f32 f32_log10(f32 x) {
    return f32_log2(x) * 0.301029996f;
}

FUNCTION mask is_small(f32 x, float bound) {
    return MASK(f32_abs(x) < bound);
}

/* For |x| < 1/4, where exp(x) - 1 would cancel. */
FUNCTION f32 small_exprel(f32 x) {
    f32 sum = f32_fma(x, F(1.0f / 720), F(1.0f / 120));
    sum = f32_fma(f32_fma(sum, x, F(1.0f / 24)), x, F(1.0f / 6));
    return f32_fma(f32_fma(sum, x, F(0.5f)), x, F(1));
}

FUNCTION f32 f32_expm1(f32 x) {
    return f32_select(is_small(x, 0.25f), x * small_exprel(x), f32_exp(x) - 1.0f);
}

FUNCTION f32 f32_exprel(f32 x) {
    return f32_select(is_small(x, 0.25f), small_exprel(x), (f32_exp(x) - 1.0f) * f32_reciprocal(x));
}

FUNCTION f32 f32_bernoulli(f32 x) {
    const f32 even = f32_fma(x * x, F(-1.0f / 720), F(1.0f / 12));
    const f32 series = f32_fma(f32_fma(even, x, F(-0.5f)), x, F(1));
    return f32_select(is_small(x, 0.25f), series, x * f32_reciprocal(f32_exp(x) - 1.0f));
}

/* For |x| < 0.3: twice the inverse hyperbolic tangent of x / (2 + x). */
FUNCTION f32 small_log1p(f32 x) {
    const f32 s = x * f32_reciprocal(x + 2.0f), square = s * s;
    const f32 even = f32_fma(f32_fma(square, F(2.0f / 7), F(0.4f)), square, F(2.0f / 3));
    return s * f32_fma(even, square, F(2));
}

FUNCTION f32 f32_log1p(f32 x) {
    return f32_select(is_small(x, 0.3f), small_log1p(x), f32_log(x + 1.0f));
}

FUNCTION f32 f32_sigmoid(f32 x) {
    return f32_reciprocal(1.0f + f32_exp2(x * -LOG2_E));
}

FUNCTION f32 f32_tanh(f32 x) {
    const f32 square = x * x, even = f32_fma(square, F(0.1318f), F(-0.333327f));
    const f32 far = f32_fma(f32_reciprocal(1.0f + f32_exp2(x * (2 * LOG2_E))), F(-2), F(1));
    return f32_select(MASK(square < 0.025f), f32_fma(even * square, x, x), far);
}

/* exp(x) / 2, which overflows no sooner than the hyperbolic functions do. */
FUNCTION f32 half_exp(f32 x) {
    return f32_exp2(f32_fma(x, F(LOG2_E), F(-1)));
}

FUNCTION f32 f32_cosh(f32 x) {
    return half_exp(x) + half_exp(-x);
}

FUNCTION f32 f32_sinh(f32 x) {
    const f32 square = x * x, even = f32_fma(square, F(1.0f / 120), F(1.0f / 6));
    return f32_select(is_small(x, 0.25f), f32_fma(even * square, x, x), half_exp(x) - half_exp(-x));
}

/* sin(x - halves * pi) with the sign of `odd`'s last bit. Pi is taken away in three exact parts;
 * past the arguments that float32 can tell apart, the clamp keeps the result within -1 to 1. */
FUNCTION f32 reduced_sine(f32 x, f32 halves, u32 odd) {
    f32 r = f32_fma(halves, F(-9.67502593994e-4f), f32_fma(halves, F(-3.140625f), x));
    r = f32_min(f32_max(f32_fma(halves, F(-1.50995799e-7f), r), F(-1.7f)), F(1.7f));
    const f32 square = r * r;
    f32 even = f32_fma(f32_fma(square, F(-2.38891e-8f), F(2.75256e-6f)), square, F(-1.984088e-4f));
    even = f32_fma(f32_fma(even, square, F(8.3333310e-3f)), square, F(-0.166666666f));
    return f32_from_bits(f32_bits(f32_fma(even * square, r, r)) ^ odd << 31);
}

/* Adding this rounds to a whole number, which then stands in the last bits. */
#define ROUNDER 12582912.0f

FUNCTION f32 f32_sin(f32 x) {
    const f32 rounded = f32_fma(x, F(0.318309886f), F(ROUNDER));
    return reduced_sine(x, rounded - ROUNDER, f32_bits(rounded));
}

FUNCTION f32 f32_cos(f32 x) {
    const f32 rounded = f32_fma(x, F(0.318309886f), F(0.5f)) + ROUNDER;
    return reduced_sine(x, rounded - ROUNDER - 0.5f, f32_bits(rounded));
}

FUNCTION f32 f32_tan(f32 x) {
    return f32_sin(x) * f32_reciprocal(f32_cos(x));
}

FUNCTION f32 f32_sign(f32 x) {
    return f32_select(MASK(x > 0.0f), F(1), f32_select(MASK(x < 0.0f), F(-1), x));
}

COMPOSED_FUNCTIONS(f32)

FUNCTION f32 f32_pow(f32 x, f32 y) {
    const f32 excess = f32_abs(x) - 1.0f; /* near 1, a GPU's logarithm has only absolute accuracy */
    const f32 doublings =
        f32_select(is_small(excess, 0.3f), small_log1p(excess) * LOG2_E, f32_log2(f32_abs(x)));
    const f32 size = f32_exp2(y * doublings), half = y * 0.5f;
    const f32 whole = f32_select(MASK(f32_floor(half) == half), size, -size);
    const f32 of_negative = f32_select(MASK(f32_floor(y) == y), whole, F(NOT_A_NUMBER));
    return f32_select(MASK(y == 0.0f) | MASK(x == 1.0f), F(1),
                      f32_select(MASK(x < 0.0f), of_negative, size));
}

#endif
