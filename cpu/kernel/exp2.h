/* The float32 exponential and logarithm that all others stand on, for vectors and scalars. */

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
    return small_exp2(x - (rounded - (12582912.0f + 127))) * f32_from_bits(f32_bits(rounded) << 23);
#endif
}

/* x = m 2^e with m near 1, and log m as twice the inverse hyperbolic tangent of (m - 1) / (m + 1).
 */
FUNCTION f32 f32_log2(f32 x) {
    const i32 exponent = (i32)(f32_bits(x) - 0x3F3504F3U) >> 23;
    const f32 m = f32_from_bits(f32_bits(x) - ((u32)exponent << 23)), s = (m - 1) / (m + 1),
              square = s * s;
    f32 sum = f32_fma(f32_fma(square, f32_all(0.4342560f), f32_all(0.5765845f)), square,
                      f32_all(0.9618008f));
    sum = f32_fma(f32_fma(sum, square, f32_all(2.8853901f)), s, CONVERT(f32, exponent));
    const f32 special =
        f32_select(x == 0, f32_all(-ENDLESS), f32_select(x < 0, f32_all(NOT_A_NUMBER), x));
    return f32_select((x > 0) & (x < (float)ENDLESS), sum, special);
}
