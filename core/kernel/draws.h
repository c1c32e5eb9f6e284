/* Random numbers from Philox4x32-10 (Salmon et al. 2011), which stores nothing. The key stands for
 * the seed, the run and the place in the configuration; the counter holds the stream (40 bits),
 * the element (24) and the tick over 4, so one block of four words serves four ticks. */
#if FLOAT64
typedef f64 real;
#define REAL(function) f64_##function
#else
typedef f32 real;
#define REAL(function) f32_##function
#endif

/* Stays 0 until it meets a value that is not finite. */
FUNCTION real probe(real so_far, real value) {
    return REAL(fma)(value, REAL(all)(0), so_far);
}

FUNCTION void philox(u32 *c, unsigned key_low, unsigned key_high) {
    UNROLL_ROUNDS for (int round = 0; round < 10; round++) {
        u32 low0, low2;
        const u32 high0 = multiply_wide(c[0], 0xD2511F53U, &low0);
        const u32 high2 = multiply_wide(c[2], 0xCD9E8D57U, &low2);
        c[0] = high2 ^ c[1] ^ key_low;
        c[2] = high0 ^ c[3] ^ key_high;
        c[1] = low2;
        c[3] = low0;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
}

#ifndef WHOLE_NUMBER
#define WHOLE_NUMBER(x) CONVERT(i64, x)
#endif

FUNCTION void random_block(u32 *words, unsigned long long key, f64 stream, int element,
                           long long tick) {
    const i64 whole = WHOLE_NUMBER(stream);
    const u32 zero = {0};
    words[0] = CONVERT(u32, whole);
    words[1] = CONVERT(u32, whole >> 32) | (unsigned)element << 8;
    words[2] = zero + (unsigned)(tick >> 2);
    words[3] = zero + (unsigned)(tick >> 34);
    philox(words, (unsigned)key, (unsigned)(key >> 32));
}

/* Strictly between 0 and 1. */
FUNCTION real as_uniform(u32 word) {
#if FLOAT64
    return (CONVERT(f64, word) + 0.5) * 0x1p-32;
#else
    return f32_min(f32_fma(CONVERT(f32, word), F(0x1p-32f), F(0x1p-33f)), F(1 - 0x1p-24f));
#endif
}

/* Box and Muller's pair. */
FUNCTION void as_normals(real *pair, u32 first, u32 second) {
#if FLOAT64
    const f64 angle = CONVERT(f64, CONVERT(i32, second)) * (3.141592653589793 * 0x1p-31);
#ifdef HAS_VECTOR_NORMALS
    vector_normals(pair, as_uniform(first), angle);
#else
    const f64 radius = f64_sqrt(-2 * f64_log(as_uniform(first)));
    pair[0] = radius * f64_cos(angle);
    pair[1] = radius * f64_sin(angle);
#endif
#else
    const f32 uniform = f32_fma(CONVERT(f32, first), F(0x1p-32f), F(0x1p-33f));
    const f32 radius = f32_quick_sqrt(f32_abs(f32_log2(uniform)) * (2 * LN_2));
    const f32 angle = CONVERT(f32, CONVERT(i32, second)) * (3.14159265f * 0x1p-31f);
    pair[0] = radius * f32_quick_cos(angle);
    pair[1] = radius * f32_quick_sin(angle);
#endif
}

#define DRAW_PLACE unsigned long long key, f64 stream, int element, long long tick

/* Each puts the draws of four ticks so many items apart. */
FUNCTION void draw4_bits(i32 *four, int apart, DRAW_PLACE) {
    u32 words[4];
    random_block(words, key, stream, element, tick);
    UNROLL_ROUNDS for (int n = 0; n < 4; n++) four[n * apart] = CONVERT(i32, words[n]);
}

FUNCTION void draw4_uniform(real *four, int apart, DRAW_PLACE) {
    u32 words[4];
    random_block(words, key, stream, element, tick);
    UNROLL_ROUNDS for (int n = 0; n < 4; n++) four[n * apart] = as_uniform(words[n]);
}

FUNCTION void draw4_normal(real *four, int apart, DRAW_PLACE) {
    u32 words[4];
    real normals[4];
    random_block(words, key, stream, element, tick);
    as_normals(normals, words[0], words[1]);
    as_normals(normals + 2, words[2], words[3]);
    UNROLL_ROUNDS for (int n = 0; n < 4; n++) four[n * apart] = normals[n];
}

/* A synapse has no room to keep four. */
#define SINGLE_DRAW(type, kind)                                                                    \
    FUNCTION type draw_##kind(DRAW_PLACE) {                                                        \
        type four[4];                                                                              \
        draw4_##kind(four, 1, key, stream, element, tick);                                         \
        return PICK4(four, 1, (int)tick);                                                          \
    }
SINGLE_DRAW(i32, bits)
SINGLE_DRAW(real, uniform)
SINGLE_DRAW(real, normal)

/* Inversion from the upper tail, which keeps its digits for a tiny mean. Large means and the far
 * tail are left to float64. */
#if !FLOAT64
FUNCTION f32 f32_poisson(f32 mean, i32 bits) {
    const f32 above = as_uniform(~CONVERT(u32, bits));
    f32 count = F(0);
    if (!mask_any(mask_not(MASK(mean >= 0.0f) & MASK(above > mean))))
        return count; /* the usual draw of a small mean: 1 - exp(-mean) is at most the mean */
    f32 tail = -f32_expm1(-mean), term = f32_exp(-mean);
    const mask is_plain = MASK(mean >= 0.0f) & MASK(mean < 10.0f) & MASK(above > tail * 0x1p-13f);
    NO_UNROLL for (float k = 1; mask_any(is_plain & MASK(above < tail)); k++) {
        count = f32_select(MASK(above < tail), F(k), count);
        term = term * mean * f32_reciprocal(F(k));
        tail = tail - term;
    }
    for (int n = 0; n < LANES && mask_any(mask_not(is_plain)); n++)
        if (!LANE(is_plain, n))
            LANE(count, n) = (float)double_poisson(LANE(mean, n), LANE(bits, n));
    return count;
}

FUNCTION f32 f32_binomial(f32 trials, f32 p, i32 bits) {
    for (int n = 0; n < LANES; n++)
        LANE(p, n) = (float)double_binomial(LANE(trials, n), LANE(p, n), LANE(bits, n));
    return p;
}
#endif

/* Values are drawn once, to 52 bits. */
#if LANES == 1
FUNCTION double fine_uniform(u32 high, u32 low) {
    return ((double)((u64)high << 20 | low >> 12) + 0.5) * 0x1p-52;
}

SUBROUTINE double value_uniform(unsigned long long key, double stream, int element) {
    u32 words[4];
    random_block(words, key, stream, element, 0);
    return fine_uniform(words[0], words[1]);
}

SUBROUTINE double value_normal(unsigned long long key, double stream, int element) {
    u32 words[4];
    random_block(words, key, stream, element, 0);
    return sqrt(-2 * log(fine_uniform(words[0], words[1]))) *
           cos(6.283185307179586 * fine_uniform(words[2], words[3]));
}

FUNCTION int value_bits(unsigned long long key, double stream, int element) {
    return (int)(unsigned)(value_uniform(key, stream, element) * 0x1p32);
}
#endif
