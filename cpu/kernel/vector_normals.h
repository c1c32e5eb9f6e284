/* Box and Muller's pair in float64, with the bits that the C library's log, cos and sin give, so
 * that a draw does not depend on the layout. Each is worked out with a few bits to spare. Only a
 * value near the middle of two numbers, which the library may round either way, is left to it. */
#define HAS_VECTOR_NORMALS

/* Rounds head + rest. `doubt` is the share of values that count as near the middle; for 3e7 draws
 * under glibc, the logarithm needed 0.035 and the sines 0.063. */
FUNCTION f64 round_sum(f64 head, f64 rest, double doubt, int *doubtful) {
    const f64 sum = head + rest, tail = head - sum + rest;
    *doubtful = mask_bits(~MASK((f64_fma(tail, D(1 / (1 - doubt)), sum) == sum) & -HAS_FMA));
    return sum;
}

typedef struct LongSum {
    f64 head, rest;
} LongSum;

/* Of r + tail, within pi / 4 of 0. */
FUNCTION LongSum long_sine(f64 r, f64 tail) {
    const f64 square = r * r, cube = square * r, term = cube * (-1.0 / 6), head = r + term;
    const f64 cube_tail = f64_fma(f64_fma(r, r, -square), r, f64_fma(square, r, -cube));
    const f64 term_tail = (f64_fma(term, D(6), cube) + cube_tail) * (-1.0 / 6);
    const f64 later =
        POLYNOMIAL(square, 1.0 / 355687428096000, -1.0 / 1307674368000, 1.0 / 6227020800,
                   -1.0 / 39916800, 1.0 / 362880, -1.0 / 5040, 1.0 / 120);
    const f64 small = f64_fma(tail, POLYNOMIAL(square, 1.0 / 24, -0.5, 1), term_tail);
    return (LongSum){head, f64_fma(cube * square, later, r - head + term + small)};
}

FUNCTION LongSum long_cosine(f64 r, f64 tail, f64 sine) {
    const f64 square = r * r, square_tail = f64_fma(r, r, -square), head = 1 - square / 2;
    const f64 later =
        POLYNOMIAL(square, -1.0 / 6402373705728000, 1.0 / 20922789888000, -1.0 / 87178291200,
                   1.0 / 479001600, -1.0 / 3628800, 1.0 / 40320, -1.0 / 720, 1.0 / 24);
    const f64 small = f64_fma(square_tail, f64_fma(square, D(1.0 / 12), D(-0.5)), -tail * sine);
    return (LongSum){head, f64_fma(square * square, later, 1 - head - square / 2 + small)};
}

/* The sine of an angle that is so many quarter turns further. */
FUNCTION f64 round_turned(LongSum sine, LongSum cosine, u64 quarters, int *doubtful) {
    const mask is_odd = MASK((quarters & 1) != 0);
    const f64 size = round_sum(f64_select(is_odd, cosine.head, sine.head),
                               f64_select(is_odd, cosine.rest, sine.rest), 0.08, doubtful);
    return with_sign_of(size, (f64)(quarters << 62));
}

/* The angle is within pi of 0. */
SUBROUTINE void vector_normals(f64 *pair, f64 uniform, f64 angle) {
    const f64 rounded = f64_fma(angle, D(M_2_PI), D(WHOLE_ROUNDER)), k = rounded - WHOLE_ROUNDER;
    const f64 r = f64_fma(k, D(-M_PI_2), angle), tail = k * -6.123233995736766e-17;
    const LongSum sine = long_sine(r, tail), cosine = long_cosine(r, tail, sine.head);
    int doubtful[3];
    f64 log_tail;
    const f64 log_head = split_log(uniform, &log_tail);
    f64 logarithm = round_sum(log_head, log_tail, 0.05, &doubtful[0]);
    f64 x = round_turned(sine, cosine, (u64)rounded + 1, &doubtful[1]);
    f64 y = round_turned(sine, cosine, (u64)rounded, &doubtful[2]);
    FOR_BITS(n, doubtful[0]) logarithm[n] = log(uniform[n]);
    FOR_BITS(n, doubtful[1]) x[n] = cos(angle[n]);
    FOR_BITS(n, doubtful[2]) y[n] = sin(angle[n]);
    const f64 radius = f64_sqrt(-2 * logarithm);
    pair[0] = radius * x;
    pair[1] = radius * y;
}
