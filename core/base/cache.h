/* The cache of compiled code: a file for each key, in a folder that only the user can write.
 * Threads and processes may share it. Whatever is wrong with it costs only time and a warning. */
#ifndef NB_CORE_BASE_CACHE_H
#define NB_CORE_BASE_CACHE_H

#include "core/backend.h"
#include "core/base/hash.h"
#include "core/base/io.h"

typedef struct Cache {
    const char *folder; /* absolute; NULL if the user has no home */
    Device *device;     /* gets the first warning, and the counts */
    atomic_bool warned;
} Cache;

typedef struct CacheKey {
    unsigned char digest[DIGEST_BYTES];
} CacheKey;

/* Touches no file. A NULL `folder` is the user's default. The cache lives as long as the arena. */
void cache_start(Cache *cache, Arena *arena, const char *folder, Device *device);

/* `compiler` identifies the compiler and the processor that it compiles for. */
CacheKey cache_key(const char *compiler, Strings flags, const char *source);

/* Finds an entry that is whole and that nobody else could have written, and counts a hit. */
bool cache_fetch(Cache *cache, Arena *arena, const CacheKey *key, Bytes *code);

/* Counts a compilation and stores its result, if that is possible. */
void cache_store(Cache *cache, Arena *arena, const CacheKey *key, Bytes code);

#endif
