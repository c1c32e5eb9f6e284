/* RANLUX (Luescher 1994) at luxury level 4: x[n] = x[n - 10] - x[n - 24] - borrow modulo 2^24, of
 * which 24 numbers in 389 are used. A stream stays in memory, `stride` words between its items:
 * the latest 24 numbers from the oldest on, the borrow, and how many of the 24 are used up. */
enum { RANLUX_LAGS = 24, RANLUX_SHORT_LAG = 10, RANLUX_CYCLE = 389 };

FUNCTION void ranlux_step(int *x, int n, int *borrow) {
    const int difference = x[(n + RANLUX_LAGS - RANLUX_SHORT_LAG) % RANLUX_LAGS] - x[n] - *borrow;
    *borrow = difference < 0;
    x[n] = difference & 0xFFFFFF;
}

FUNCTION void ranlux_renew(int *stream, int stride) {
    int x[RANLUX_LAGS], borrow = stream[RANLUX_LAGS * stride];
    UNROLL_ROUNDS for (int n = 0; n < RANLUX_LAGS; n++) x[n] = stream[n * stride];
    NO_UNROLL for (int turn = 0; turn < RANLUX_CYCLE / RANLUX_LAGS; turn++) {
        UNROLL_ROUNDS for (int n = 0; n < RANLUX_LAGS; n++) ranlux_step(x, n, &borrow);
    }
    UNROLL_ROUNDS for (int n = 0; n < RANLUX_CYCLE % RANLUX_LAGS; n++) ranlux_step(x, n, &borrow);
    UNROLL_ROUNDS for (int n = 0; n < RANLUX_LAGS; n++) {
        stream[n * stride] = x[(n + RANLUX_CYCLE) % RANLUX_LAGS];
    }
    stream[RANLUX_LAGS * stride] = borrow;
}

SUBROUTINE unsigned ranlux_next(int *stream, int stride) {
    int used = stream[(RANLUX_LAGS + 1) * stride];
    if ((unsigned)used >= RANLUX_LAGS) {
        ranlux_renew(stream, stride);
        used = 0;
    }
    stream[(RANLUX_LAGS + 1) * stride] = used + 1;
    return (unsigned)stream[used * stride];
}

#define RANLUX_PLACE int *streams, i64 offset, int stride, mask live

/* One number fills a word's upper 24 bits; a second, if asked for, the rest. */
FUNCTION u32 ranlux_word(RANLUX_PLACE, bool whole) {
    u32 word = {0};
    for (int n = 0; n < LANES; n++) {
        if (LANE(live, n))
            LANE(word, n) = ranlux_next(streams + LANE(offset, n), stride) << 8;
        if (LANE(live, n) && whole)
            LANE(word, n) |= ranlux_next(streams + LANE(offset, n), stride) >> 16;
    }
    return word;
}

FUNCTION i32 ranlux_bits(RANLUX_PLACE) {
    return CONVERT(i32, ranlux_word(streams, offset, stride, live, true));
}

FUNCTION real ranlux_uniform(RANLUX_PLACE) {
    return as_uniform(ranlux_word(streams, offset, stride, live, true));
}

FUNCTION real ranlux_normal(RANLUX_PLACE) {
    real pair[2];
    const u32 radius = ranlux_word(streams, offset, stride, live, true);
    as_normals(pair, radius, ranlux_word(streams, offset, stride, live, false));
    return pair[0];
}
