#include "crc32c.h"

#include <string.h>

/* Polynomials have the coefficient of x^0 in their highest bit. */
#define POLYNOMIAL 0x82F63B78U
#define ONE 0x80000000U

enum { WORD = 8 };

static uint32_t times_x(uint32_t a) {
    return a >> 1 ^ (a & 1 ? POLYNOMIAL : 0);
}

static uint32_t divide_by_table(uint32_t rest, const uint8_t *at, int64_t bytes) {
    static uint32_t table[WORD][256]; /* by the number of bytes that follow in the word */
    for (uint32_t byte = table[0][255] ? 256 : 0; byte < 256; byte++)
        for (uint32_t bit = 0, shifted = byte; bit < 8 * WORD; bit++)
            table[bit / 8][byte] = shifted = times_x(shifted);
    for (; bytes >= WORD; bytes -= WORD, at += WORD) {
        uint64_t carried = rest;
        rest = 0;
#pragma GCC unroll 8
        for (int k = 0; k < WORD; k++)
            rest ^= table[WORD - 1 - k][(uint8_t)(carried >> 8 * k) ^ at[k]];
    }
    while (bytes--)
        rest = rest >> 8 ^ table[0][(uint8_t)rest ^ *at++];
    return rest;
}

#ifdef __x86_64__
/* The instruction takes three cycles and can start in each, so three lanes go side by side. */
enum { LANES = 3, LANE_BYTES = 4096, BLOCK_BYTES = LANES * LANE_BYTES };

static uint32_t product(uint32_t a, uint32_t b) {
    uint32_t sum = 0;
    for (; a; a <<= 1, b = times_x(b))
        sum ^= a & ONE ? b : 0;
    return sum;
}

__attribute__((target("sse4.2"))) static uint32_t divide_block(uint32_t rest, const uint8_t *at) {
    static const uint8_t zeros[LANE_BYTES];
    static uint32_t past_lane; /* x to the power of a lane's bits */
    past_lane = past_lane ? past_lane : divide_by_table(ONE, zeros, LANE_BYTES);
    uint64_t rests[LANES] = {rest};
    for (const uint8_t *stop = at + LANE_BYTES; at < stop; at += WORD)
#pragma GCC unroll 3
        for (int64_t lane = 0; lane < LANES; lane++) {
            uint64_t word = 0;
            memcpy(&word, at + lane * LANE_BYTES, WORD);
            rests[lane] = __builtin_ia32_crc32di(rests[lane], word);
        }
    return product(past_lane, product(past_lane, rests[0]) ^ rests[1]) ^ rests[2];
}
#endif

uint32_t crc32c(uint32_t before, const void *data, int64_t bytes) {
    const uint8_t *at = data;
    uint32_t rest = ~before;
#ifdef __x86_64__
    for (; bytes >= BLOCK_BYTES && __builtin_cpu_supports("sse4.2"); bytes -= BLOCK_BYTES) {
        rest = divide_block(rest, at);
        at += BLOCK_BYTES;
    }
#endif
    return ~divide_by_table(rest, at, bytes);
}
