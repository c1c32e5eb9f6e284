/* Hashes: SHA-256 names cached code and configurations; the quick ones key tables and draws. */
#ifndef NB_CORE_BASE_HASH_H
#define NB_CORE_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

enum { DIGEST_BYTES = 32 };

typedef struct Sha256 {
    uint32_t state[8];
    uint64_t length;
    unsigned char block[64];
} Sha256;

void sha256_start(Sha256 *hash);
void sha256_add(Sha256 *hash, const void *data, size_t bytes);
void sha256_finish(Sha256 *hash, unsigned char digest[DIGEST_BYTES]);

/* SplitMix64's step. Random streams are keyed by these two, so they must never change. */
static inline uint64_t hash_mix(uint64_t x) {
    x += 0x9E3779B97F4A7C15U;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

static inline uint64_t hash_text(const char *text) {
    uint64_t hash = 0;
    for (; *text; text++)
        hash = hash_mix(hash ^ (unsigned char)*text);
    return hash;
}

#endif
