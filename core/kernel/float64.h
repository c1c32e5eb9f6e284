/* Scalar functions in float64, for every device. FUNCTION inlines; SUBROUTINE does not. */
#include "core/kernel/launch.h"

#define FOR_BITS(bit, word)                                                                        \
    for (unsigned bit##_left = (unsigned)(word), bit = 0;                                          \
         bit##_left && (bit = lowest_bit(bit##_left), true); bit##_left &= bit##_left - 1)

#define ALIGNED(array) __builtin_assume_aligned(array, 16)

#define double_fma fma
#define double_exp exp
#define double_exp2 exp2
#define double_expm1 expm1
#define double_log log
#define double_log1p log1p
#define double_log10 log10
#define double_log2 log2
#define double_asin asin
#define double_acos acos
#define double_atan atan
#define double_asinh asinh
#define double_acosh acosh
#define double_atanh atanh
#define double_erf erf
#define double_sqrt sqrt
#define double_sin sin
#define double_cos cos
#define double_tan tan
#define double_sinh sinh
#define double_cosh cosh
#define double_tanh tanh
#define double_abs fabs
#define double_floor floor
#define double_ceil ceil
#define double_atan2 atan2
#define double_pow pow

FUNCTION bool int_bit(int word, int index) {
    return (unsigned)word >> (index & 31) & 1;
}

FUNCTION double double_reciprocal(double x) {
    return 1 / x;
}

/* A NaN passes through. */
FUNCTION double double_min(double a, double b) {
    return a < b || a != a ? a : b;
}

FUNCTION double double_max(double a, double b) {
    return a > b || a != a ? a : b;
}

FUNCTION double double_sign(double x) {
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

FUNCTION double double_exprel(double x) {
    return x == 0 ? 1 : expm1(x) / x;
}

FUNCTION double double_bernoulli(double x) {
    return x == 0 ? 1 : x / expm1(x);
}

FUNCTION double double_sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

FUNCTION double double_softplus(double x) {
    return double_max(x, 0) + log1p(exp(-fabs(x)));
}

/* For the types that the C library does not serve. Past 1e17 a square could overflow. */
#define COMPOSED_FUNCTIONS(T)                                                                      \
    FUNCTION T T##_softplus(T x) {                                                                 \
        return T##_max(x, T##_all(0)) + T##_log1p(T##_exp(-T##_abs(x)));                           \
    }                                                                                              \
    FUNCTION T T##_asin(T x) {                                                                     \
        return T##_atan2(x, T##_sqrt((1 - x) * (1 + x)));                                          \
    }                                                                                              \
    FUNCTION T T##_acos(T x) {                                                                     \
        return T##_atan2(T##_sqrt((1 - x) * (1 + x)), x);                                          \
    }                                                                                              \
    FUNCTION T T##_atan(T x) {                                                                     \
        return T##_atan2(x, T##_all(1));                                                           \
    }                                                                                              \
    FUNCTION T T##_log1p_or_log_of_twice(T excess, T x) {                                          \
        const mask is_huge = MASK(x > T##_all(1e17));                                              \
        return T##_log1p(T##_select(is_huge, x, excess)) +                                         \
               T##_select(is_huge, T##_all(0.69314718055994531), T##_all(0));                      \
    }                                                                                              \
    FUNCTION T T##_asinh(T x) {                                                                    \
        const T a = T##_abs(x);                                                                    \
        return T##_sign(x) * T##_log1p_or_log_of_twice(a + a * a / (1 + T##_sqrt(1 + a * a)), a);  \
    }                                                                                              \
    FUNCTION T T##_acosh(T x) {                                                                    \
        return T##_log1p_or_log_of_twice(x - 1 + T##_sqrt(x - 1) * T##_sqrt(x + 1), x);            \
    }                                                                                              \
    FUNCTION T T##_atanh(T x) {                                                                    \
        return T##_sign(x) * T##_log1p(2 * T##_abs(x) / (1 - T##_abs(x))) / 2;                     \
    }

/* With the divisor's sign, as in Python. */
SUBROUTINE double double_modulo(double a, double b) {
    const double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* SplitMix64: the further numbers that a rejection needs, from the one that was drawn. */
FUNCTION double next_uniform(unsigned long long *state) {
    unsigned long long x = *state += 0x9E3779B97F4A7C15ULL;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL;
    return ((double)((x ^ x >> 31) >> 12) + 0.5) * 0x1p-52;
}

/* The logarithm of Poisson's probability of k, in a form that large means do not cancel in. */
FUNCTION double log_poisson(double k, double mean) {
    if (k < 16) {
        double factorial = 1;
        for (int n = 2; n <= k; n++)
            factorial *= n;
        return k * log(mean) - mean - log(factorial);
    }
    const double stirling = (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / (k * k)) / (k * k)) / k;
    return k - mean - k * log1p((k - mean) / mean) - 0.5 * log(6.283185307179586 * k) - stirling;
}

/* Transformed rejection with a squeeze (Hoermann 1993), for means from 10 on. */
FUNCTION double poisson_by_rejection(double mean, unsigned long long state) {
    const double b = 0.931 + 2.53 * sqrt(mean), a = 0.02483 * b - 0.059;
    const double hat = 1.1239 + 1.1328 / (b - 3.4), sure = 0.9277 - 3.6224 / (b - 2);
    for (;;) {
        const double u = next_uniform(&state) - 0.5, v = next_uniform(&state);
        const double edge = 0.5 - fabs(u), k = floor((2 * a / edge + b) * u + mean + 0.43);
        if (edge >= 0.07 && v <= sure)
            return k;
        if (k >= 0 && (edge >= 0.013 || v <= edge) &&
            log(v * hat / (a / (edge * edge) + b)) <= log_poisson(k, mean))
            return k;
    }
}

/* A negative mean gives NaN, which flags the simulation. */
SUBROUTINE double double_poisson(double mean, int bits) {
    if (!(mean >= 0 && mean < 1e30))
        return mean > 0 ? mean : NOT_A_NUMBER;
    if (mean >= 10)
        return poisson_by_rejection(mean, (unsigned long long)(unsigned)bits << 32);
    double left = ((double)(unsigned)bits + 0.5) * 0x1p-32, term = exp(-mean), k = 0;
    while (left > term) {
        left -= term;
        k += 1;
        term *= mean / k;
    }
    return k;
}

/* But for a constant: a binomial count is a Poisson count, given its sum with another. */
FUNCTION double log_binomial(double k, double n, double p) {
    return log_poisson(k, n * p) + log_poisson(n - k, n * (1 - p));
}

/* Transformed rejection again (Hoermann's BTRS), for p up to 1/2 and means from 10 on. */
FUNCTION double binomial_by_rejection(double n, double p, unsigned long long state) {
    const double spread = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * spread;
    const double a = 0.0248 * b + 0.01 * p - 0.0873, hat = (2.83 + 5.1 / b) * spread;
    for (;;) {
        const double u = next_uniform(&state) - 0.5, v = next_uniform(&state);
        const double edge = 0.5 - fabs(u), k = floor((2 * a / edge + b) * u + n * p + 0.5);
        if (k >= 0 && k <= n &&
            ((edge >= 0.07 && v <= 0.92 - 4.2 / b) ||
             log(v * hat / (a / (edge * edge) + b)) <=
                 log_binomial(k, n, p) - log_binomial(floor((n + 1) * p), n, p)))
            return k;
    }
}

FUNCTION double binomial_by_inversion(double n, double p, int bits) {
    double left = ((double)(unsigned)bits + 0.5) * 0x1p-32, term = exp(n * log1p(-p)), k = 0;
    while (left > term && k < n) {
        left -= term;
        term *= (n - k) / (k + 1) * p / (1 - p);
        k += 1;
    }
    return k;
}

/* n is whole, and p within 0 to 1. A negative n gives NaN, which flags the simulation. */
SUBROUTINE double double_binomial(double n, double p, int bits) {
    if (!(n >= 0 && n < 1e30 && p == p))
        return NOT_A_NUMBER;
    const double rarer = double_min(p, 1 - p);
    const double k =
        n * rarer < 10 ? binomial_by_inversion(n, rarer, bits)
                       : binomial_by_rejection(n, rarer, (unsigned long long)(unsigned)bits << 32);
    return p > 0.5 ? n - k : k;
}
