/* CUDA's pow, log2 and log10 may be off in the last bit even where the result is a whole number,
 * so that floor(log10(10)) or 3^n == 9 would go wrong. These are exact there, as the CPU's are. */
#undef double_pow
#undef double_log2
#undef double_log10

/* By repeated squaring; NaN if a product had to be rounded. */
FUNCTION double unrounded_power(double base, int exponent) {
    double power = 1;
    NO_UNROLL for (; exponent; exponent /= 2) {
        const double product = power * base, square = base * base;
        if (exponent % 2)
            power = fma(power, base, -product) == 0 ? product : NOT_A_NUMBER;
        base = fma(base, base, -square) == 0 ? square : NOT_A_NUMBER;
    }
    return power;
}

/* Within these bounds, no product's rounding error was too small to be seen. */
FUNCTION double double_pow(double base, double exponent) {
    if (fabs(exponent) <= 1024 && exponent == floor(exponent)) {
        const double power = unrounded_power(base, (int)fabs(exponent));
        if (fabs(power) > 0x1p-900 && fabs(power) < ENDLESS)
            return exponent < 0 ? 1 / power : power;
    }
    return pow(base, exponent);
}

FUNCTION double double_log2(double x) {
    int exponent = 0;
    return frexp(x, &exponent) == 0.5 ? exponent - 1 : log2(x);
}

/* 10^22 is the highest power of ten that a float64 holds. */
FUNCTION double double_log10(double x) {
    const double logarithm = log10(x), whole = floor(logarithm + 0.5);
    if (!(fabs(logarithm - whole) < 1e-12 && fabs(whole) <= 22))
        return logarithm;
    const double power = unrounded_power(10, (int)fabs(whole));
    return x == (whole < 0 ? 1 / power : power) ? whole : logarithm;
}
