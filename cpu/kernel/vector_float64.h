/* The float64 functions on vectors, good to a few units in the last place. They are subroutines,
 * and leave arguments that are rare or special to the C library, lane by lane. */
#define f64_bits(x) ((u64)(x))
#define f64_from_bits(x) ((f64)(x))

#include "cpu/kernel/exp64.h"

#define RETURN_UNLESS_SPECIAL(value, is_plain, formula)                                            \
    f64 result = value;                                                                            \
    FOR_BITS(n, mask_bits(~MASK(is_plain))) result[n] = formula;                                   \
    return result

FUNCTION f64 with_sign_of(f64 size, f64 x) {
    return (f64)((u64)size ^ ((u64)x & 1ULL << 63));
}

SUBROUTINE f64 f64_sinh(f64 x) {
    const f64 rise = f64_expm1(f64_abs(x));
    RETURN_UNLESS_SPECIAL(with_sign_of(0.5 * (rise + rise / (rise + 1)), x), f64_abs(x) < 700,
                          sinh(x[n]));
}

SUBROUTINE f64 f64_cosh(f64 x) {
    const f64 grown = f64_exp(f64_abs(x));
    RETURN_UNLESS_SPECIAL(0.5 * (grown + 1 / grown), f64_abs(x) < 700, cosh(x[n]));
}

FUNCTION f64 f64_sign(f64 x) {
    return f64_select(MASK(x > 0), D(1), f64_select(MASK(x < 0), D(-1), x));
}

#define IS_NORMAL(x) (((x) >= 0x1p-1022) & ((x) < ENDLESS))

/* With x = (1 + f) 2^e and s = f / (2 + f), log x is e ln 2 + 2 atanh s. Gives that as the sum of
 * the result and *tail, to 18 digits where multiply-adds are fused. */
FUNCTION f64 split_log(f64 x, f64 *tail) {
    const u64 biased = ((u64)x + ((u64)D(1) - (u64)D(0.70710678118654757))) >> 52;
    const f64 e = (f64)(biased | (u64)D(0x1p52)) - (0x1p52 + 1023);
    const f64 f = (f64)((u64)x - ((biased - 1023) << 52)) - 1, s = f / (2 + f), square = s * s;
    const f64 odd = POLYNOMIAL(square, 2.0 / 23, 2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13,
                               2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3);
    const f64 lost = f64_fma(-s, f, f - 2 * s) * (1 - s + square); /* twice s's rounding */
    const f64 whole = e * LN_2_HIGH, head = whole + 2 * s;
    const f64 rest =
        f64_fma(s * square, odd, f64_fma(e, D(LN_2_LOW), lost + (whole - head + 2 * s)));
    const f64 sum = head + rest;
    *tail = head - sum + rest;
    return sum;
}

SUBROUTINE f64 f64_log(f64 x) {
    f64 tail;
    RETURN_UNLESS_SPECIAL(split_log(x, &tail), IS_NORMAL(x), log(x[n]));
}

SUBROUTINE f64 f64_log1p(f64 x) {
    f64 tail;
    const f64 sum = 1 + x, head = split_log(sum, &tail);
    RETURN_UNLESS_SPECIAL(head + (tail + (x - (sum - 1)) / sum), IS_NORMAL(sum), log1p(x[n]));
}

/* Exact at the base's whole powers, so that floor() counts digits. */
#define LOGARITHM(name, high, low)                                                                 \
    SUBROUTINE f64 f64_##name(f64 x) {                                                             \
        f64 tail;                                                                                  \
        const f64 head = split_log(x, &tail);                                                      \
        RETURN_UNLESS_SPECIAL(f64_fma(head, D(high), f64_fma(head, D(low), tail *(high))),         \
                              IS_NORMAL(x) & -HAS_FMA, name(x[n]));                                \
    }
LOGARITHM(log2, 1.4426950408889634, 2.0355273740931033e-17)
LOGARITHM(log10, 0.43429448190325182, 1.0983196502167651e-17)

/* A whole power of a whole number is whole. */
SUBROUTINE f64 f64_pow(f64 x, f64 y) {
    f64 tail;
    const f64 head = split_log(x, &tail), exponent = y * head;
    const f64 power = exp_of_sum(exponent, f64_fma(y, tail, f64_fma(y, head, -exponent)));
    const mask is_whole =
        MASK((f64_floor(x) == x) & (f64_floor(y) == y) & (y >= 0) & (power < 0x1p51));
    RETURN_UNLESS_SPECIAL(f64_select(is_whole, power + WHOLE_ROUNDER - WHOLE_ROUNDER, power),
                          IS_NORMAL(x) & (f64_abs(exponent) < 700) & -HAS_FMA, pow(x[n], y[n]));
}

/* A quotient that was rounded up to a whole number leaves a rest of the wrong sign. */
SUBROUTINE f64 f64_modulo(f64 x, f64 y) {
    const f64 times = f64_floor(x / y), rest = f64_fma(-times, y, x);
    RETURN_UNLESS_SPECIAL(
        f64_select(MASK(with_sign_of(rest, y) < 0), f64_fma(1 - times, y, x), rest),
        (f64_abs(times) < 0x1p52) & (f64_abs(y) < ENDLESS) & -HAS_FMA, double_modulo(x[n], y[n]));
}

#define IS_MODEST_ANGLE(x) (f64_abs(x) < 1e6)

/* sin(x + turns * pi / 2). The quarter turns in x are taken away in three exact parts. */
FUNCTION f64 turned_sine(f64 x, int turns) {
    const f64 rounded = f64_fma(x, D(0.63661977236758138), D(WHOLE_ROUNDER));
    const f64 k = rounded - WHOLE_ROUNDER;
    const f64 r =
        f64_fma(k, D(-2.0222662487959506e-21),
                f64_fma(k, D(-6.077100506303966e-11), f64_fma(k, D(-1.5707963267341256), x)));
    const f64 square = r * r;
    const f64 odd =
        POLYNOMIAL(square, 1.0 / 355687428096000, -1.0 / 1307674368000, 1.0 / 6227020800,
                   -1.0 / 39916800, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6);
    const f64 even = POLYNOMIAL(square, 1.0 / 20922789888000, -1.0 / 87178291200, 1.0 / 479001600,
                                -1.0 / 3628800, 1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1);
    const u64 quarter = (u64)rounded + turns;
    return with_sign_of(f64_select(MASK((quarter & 1) != 0), even, f64_fma(odd * square, r, r)),
                        (f64)(quarter << 62));
}

SUBROUTINE f64 f64_sin(f64 x) {
    RETURN_UNLESS_SPECIAL(turned_sine(x, 0), IS_MODEST_ANGLE(x), sin(x[n]));
}

SUBROUTINE f64 f64_cos(f64 x) {
    RETURN_UNLESS_SPECIAL(turned_sine(x, 1), IS_MODEST_ANGLE(x), cos(x[n]));
}

SUBROUTINE f64 f64_tan(f64 x) {
    RETURN_UNLESS_SPECIAL(turned_sine(x, 0) / turned_sine(x, 1), IS_MODEST_ANGLE(x), tan(x[n]));
}

/* By symmetry, from an angle within pi / 8 of an axis or a diagonal. */
SUBROUTINE f64 f64_atan2(f64 y, f64 x) {
    const f64 low = f64_min(f64_abs(x), f64_abs(y)), high = f64_max(f64_abs(x), f64_abs(y));
    const mask is_diagonal = MASK(low > high * 0.41421356237309503);
    const f64 t =
        f64_select(is_diagonal, low - high, low) / f64_select(is_diagonal, low + high, high);
    f64 odd = D(0);
    UNROLL_ROUNDS for (int n = 41; n > 1; n -= 2) odd = f64_fma(odd, -t * t, D(1.0 / n));
    f64 angle = f64_fma(odd * (-t * t), t, t) + f64_select(is_diagonal, D(M_PI_4), D(0));
    angle = f64_select(MASK(f64_abs(y) > f64_abs(x)), M_PI_2 - angle, angle);
    angle = f64_select(MASK(x < 0), M_PI - angle, angle);
    RETURN_UNLESS_SPECIAL(with_sign_of(angle, y), (high > 1e-300) & (high < 1e300),
                          atan2(y[n], x[n]));
}

/* As double_poisson(), which gets the large means. */
SUBROUTINE f64 f64_poisson(f64 mean, i32 bits) {
    const mask is_plain = MASK((mean >= 0) & (mean < 10));
    f64 left = (CONVERT(f64, (u32)bits) + 0.5) * 0x1p-32, term = f64_exp(-mean), count = D(0);
    mask goes_on = is_plain;
    for (double k = 1; mask_any(goes_on &= MASK(left > term)); k++) {
        count = f64_select(goes_on, D(k), count);
        left -= term;
        term *= mean / k;
    }
    RETURN_UNLESS_SPECIAL(count, is_plain, double_poisson(mean[n], bits[n]));
}

SUBROUTINE f64 f64_binomial(f64 trials, f64 p, i32 bits) {
    f64 count;
    FOR_LANES(n) count[n] = double_binomial(trials[n], p[n], bits[n]);
    return count;
}

EACH_LANE(SUBROUTINE, f64, erf, erf)
COMPOSED_FUNCTIONS(f64)

#include "cpu/kernel/vector_normals.h"

#undef D
