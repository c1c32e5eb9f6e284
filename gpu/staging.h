/* A stream with a ring of pinned memory, which the GPU reaches at the host's own addresses. */
#ifndef NB_GPU_STAGING_H
#define NB_GPU_STAGING_H

#include "core/base/pool.h"

#include <cuda.h>

enum { SEGMENT_BYTES = 2 << 20, SEGMENTS = 8 };

typedef struct Gpu Gpu;

typedef struct Channel {
    CUstream stream;
    char *ring;
    CUevent passed[SEGMENTS]; /* the GPU has finished with the segment */
    int segment;              /* that is being filled for the GPU */
    int64_t used;             /* of that segment */
    bool downloading;         /* the GPU may be writing anywhere in the ring */
    Pool *copiers;
} Channel;

/* Makes whatever the channel still lacks. */
void channel_prepare(Gpu *gpu, Channel *channel);
void channel_close(Gpu *gpu, Channel *channel);

/* Waits for all of the stream's work, which leaves the ring empty. */
void channel_settle(Gpu *gpu, Channel *channel);

/* Copies at most a segment into the ring. What reads it must be queued before the next call. */
const void *channel_stage(Gpu *gpu, Channel *channel, const void *data, int64_t bytes);

/* Queues what puts these bytes of a download, at most a segment, at `staged`. */
typedef void Producer(void *context, void *staged, int64_t offset, int64_t bytes);

/* Fills ordinary memory through the ring, copying one segment out while the next ones arrive. */
void channel_download(Gpu *gpu, Channel *channel, void *into, int64_t bytes, Producer *produce,
                      void *context);

#endif
