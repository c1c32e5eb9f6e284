/* The float64 exponential and its kin, without a branch, for vectors and scalars. */
#define D f64_all

/* The highest term comes first. */
#define POLYNOMIAL(x, ...)                                                                         \
    polynomial(x, (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

FUNCTION f64 polynomial(f64 x, const double *terms, int count) {
    f64 sum = D(terms[0]);
    UNROLL_ROUNDS for (int n = 1; n < count; n++) sum = f64_fma(sum, x, D(terms[n]));
    return sum;
}

/* The first part has so few bits that whole multiples of it are exact. */
#define LN_2_HIGH 0.69314718036912382
#define LN_2_LOW 1.9082149292705877e-10
#define WHOLE_ROUNDER 0x1.8p52 /* adding it leaves the nearest whole number in the last bits */

/* Splits x + tail into k ln 2 + r. Gives exp(r) - 1, and 2^k as two factors that cannot overflow.
 */
FUNCTION f64 split_exp(f64 x, f64 tail, f64 *first, f64 *second) {
    x = f64_select(MASK(x > 710), D(710), f64_select(MASK(x < -750), D(-750), x));
    const f64 rounded = f64_fma(x, D(1.4426950408889634), D(WHOLE_ROUNDER));
    const f64 k = rounded - WHOLE_ROUNDER;
    const f64 r = f64_fma(k, D(-LN_2_LOW), f64_fma(k, D(-LN_2_HIGH), x) - -tail);
    const f64 sum = POLYNOMIAL(r, 1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800,
                               1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
                               1.0 / 24, 1.0 / 6, 1.0 / 2);
    const u64 biased = f64_bits(rounded) - f64_bits(D(WHOLE_ROUNDER)) + 2 * 1023,
              half = biased >> 1;
    *first = f64_from_bits(half << 52);
    *second = f64_from_bits((biased - half) << 52);
    return f64_fma(sum * r, r, r);
}

FUNCTION f64 exp_of_sum(f64 x, f64 tail) {
    f64 first, second;
    const f64 rise = split_exp(x, tail, &first, &second);
    return f64_fma(rise, first, first) * second;
}

FUNCTION f64 f64_exp(f64 x) {
    return exp_of_sum(x, D(-0.0));
}

FUNCTION f64 f64_expm1(f64 x) {
    f64 first, second;
    const f64 rise = split_exp(x, D(-0.0), &first, &second), power = first * second;
    return f64_select(MASK(x > 40), f64_fma(rise, first, first) * second,
                      f64_fma(rise, power, power - 1));
}

FUNCTION f64 f64_exprel(f64 x) {
    return f64_select(MASK(x == 0), D(1), f64_expm1(x) / x);
}

FUNCTION f64 f64_bernoulli(f64 x) {
    return f64_select(MASK(x == 0), D(1), x / f64_expm1(x));
}

FUNCTION f64 f64_sigmoid(f64 x) {
    return 1 / (1 + f64_exp(-x));
}

FUNCTION f64 f64_tanh(f64 x) {
    const f64 rise = f64_expm1(2 * f64_select(MASK(x > 20), D(20), x));
    return rise / (rise + 2);
}
