#include "core/base/crc.h"

#include <pthread.h>

/* Checkpoints can have gigabytes, so each round takes many bytes. */
enum { ROUND = 16 };

/* What a byte adds when so many others follow it. */
static uint32_t effects[ROUND][256];

static void fill_effects(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t rest = byte;
        for (int bit = 0; bit < 8 * ROUND; bit++) {
            rest = rest >> 1 ^ (rest & 1 ? 0xEDB88320U : 0);
            effects[bit / 8][byte] = rest;
        }
    }
}

uint32_t crc32_of(const void *data, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const unsigned char *at = data;
    uint32_t rest = UINT32_MAX;
    pthread_once(&once, fill_effects);
    for (; bytes >= ROUND; bytes -= ROUND, at += ROUND) {
        uint32_t next = 0;
#pragma GCC unroll 16
        for (int k = 0; k < ROUND; k++)
            next ^= effects[ROUND - 1 - k][at[k] ^ (k < 4 ? rest >> 8 * k & 0xFF : 0)];
        rest = next;
    }
    for (; bytes; bytes--, at++)
        rest = rest >> 8 ^ effects[0][*at ^ (rest & 0xFF)];
    return ~rest;
}
