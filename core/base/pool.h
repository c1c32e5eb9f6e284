/* Worker threads that share out the items of a loop. One thread uses a pool at a time. */
#ifndef NB_CORE_BASE_POOL_H
#define NB_CORE_BASE_POOL_H

#include "core/base/error.h"

typedef struct Pool Pool;

typedef struct Loop {
    void (*body)(void *context, int64_t first, int64_t stop); /* must not fail */
    void *context;
    int64_t count;
    int threads;       /* at most this many work at once; the pool must have them */
    bool caller_works; /* as one of them */
} Loop;

Pool *pool_new(int workers, size_t stack_bytes);

/* Returns when every item is done. A loop for the caller alone needs no pool. */
void pool_run(Pool *pool, const Loop *loop);

/* Accepts NULL, and a pool whose threads were left behind by fork. */
void pool_free(Pool *pool);

#endif
