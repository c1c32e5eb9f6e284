/* The arithmetic of a float32 model's measures. On a data-centre GPU a wide number is a float64. On
 * the others, where that is 32 or 64 times slower, its bits hold two float32 whose sum it is
 * (Dekker 1971), which gives 14 digits within float32's range. */
#if FLOAT64 || __CUDA_ARCH__ == 600 || __CUDA_ARCH__ == 700 || __CUDA_ARCH__ == 800 ||             \
    __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define double_widen to_double
#define double_to_wide(x) (x)
#define double_from_wide(x) (x)
#define double_wide_add(a, b) ((a) + (b))
#define double_wide_subtract(a, b) ((a) - (b))
#define double_wide_multiply(a, b) ((a) * (b))
#define double_wide_divide(a, b) ((a) / (b))
#define double_wide_min double_min
#define double_wide_max double_max
#else
FUNCTION double as_wide(float high, float low) {
    return __longlong_as_double((long long)((u64)f32_bits(high) << 32 | f32_bits(low)));
}

FUNCTION float high_of(double wide) {
    return f32_from_bits((u32)((u64)__double_as_longlong(wide) >> 32));
}

FUNCTION float low_of(double wide) {
    return f32_from_bits((u32)__double_as_longlong(wide));
}

FUNCTION bool is_finite(float x) {
    return fabsf(x) <= 3.40282347e38f;
}

/* The low part is cut so that the sum is a float64. Then storing it between launches changes no
 * bit. */
FUNCTION double normalized(float high, float low) {
    low = fmaf(high, -0x1p-21f, fmaf(high, 0x1p-21f, low));
    const float sum = high + low;
    return is_finite(high) ? as_wide(sum, low - (sum - high)) : as_wide(high, 0);
}

FUNCTION double double_widen(float x) {
    return as_wide(x, -0.0f);
}

FUNCTION double double_to_wide(double x) {
    const float high = to_float(x);
    return as_wide(high, is_finite(high) ? to_float(x - to_double(high)) : 0);
}

FUNCTION double double_from_wide(double x) {
    return to_double(high_of(x)) + (low_of(x) == 0 ? -0.0 : to_double(low_of(x)));
}

FUNCTION double double_wide_add(double a, double b) {
    const float x = high_of(a), y = high_of(b), sum = x + y, of_y = sum - x;
    return normalized(sum, (x - (sum - of_y)) + (y - of_y) + (low_of(a) + low_of(b)));
}

FUNCTION double double_wide_subtract(double a, double b) {
    return double_wide_add(a, as_wide(-high_of(b), -low_of(b)));
}

FUNCTION double double_wide_multiply(double a, double b) {
    const float x = high_of(a), y = high_of(b), product = x * y;
    return normalized(product, fmaf(x, low_of(b), fmaf(y, low_of(a), fmaf(x, y, -product))));
}

FUNCTION double double_wide_divide(double a, double b) {
    const float x = high_of(a), y = high_of(b), quotient = x / y;
    return normalized(quotient, fmaf(-quotient, low_of(b), fmaf(-quotient, y, x) + low_of(a)) / y);
}

/* Also if `a` is NaN, which passes through min and max. */
FUNCTION bool comes_first(double a, double b, float sign) {
    const float x = sign * high_of(a), y = sign * high_of(b);
    return x < y || x != x || (x == y && sign * low_of(a) < sign * low_of(b));
}

#define double_wide_min(a, b) (comes_first(a, b, 1) ? (a) : (b))
#define double_wide_max(a, b) (comes_first(a, b, -1) ? (a) : (b))

/* For a whole x from 0 to 2^52. Even a conversion would go through the float64 unit. */
FUNCTION long long whole_number(double x) {
    const u64 bits = (u64)__double_as_longlong(x), one = 1ULL << 52;
    return bits ? (long long)((bits % one | one) >> (1075 - (bits >> 52))) : 0;
}

#define WHOLE_NUMBER whole_number
#endif
