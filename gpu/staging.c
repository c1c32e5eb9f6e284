#include "gpu/device.h"

#include <string.h>

/* One core copies at a fifth of the bus's speed, so several threads share a copy. In a training
 * loop they are still spinning from the last one, so this pays even for small copies. */
enum { MOST_COPIERS = 8, COPIER_STACK = 1 << 20, PIECE_BYTES = 32 << 10, SHARED_COPY = 128 << 10 };
enum { ALIGNMENT = 256 };

void channel_prepare(Gpu *gpu, Channel *channel) {
    if (channel->ring)
        return;
    if (!channel->stream)
        CUDA(gpu, StreamCreate, &channel->stream, CU_STREAM_NON_BLOCKING);
    for (int k = 0; k < SEGMENTS; k++)
        if (!channel->passed[k])
            channel->passed[k] = create_event(gpu, CU_EVENT_DISABLE_TIMING);
    channel->ring = gpu_allocate_host(&gpu->device, (int64_t)SEGMENTS * SEGMENT_BYTES);
}

void channel_close(Gpu *gpu, Channel *channel) {
    FREE_CUDA(gpu, StreamSynchronize, channel->stream);
    FREE_CUDA(gpu, StreamDestroy, channel->stream);
    for (int k = 0; k < SEGMENTS; k++)
        FREE_CUDA(gpu, EventDestroy, channel->passed[k]);
    gpu_release_host(&gpu->device, channel->ring);
    pool_free(channel->copiers);
}

void channel_settle(Gpu *gpu, Channel *channel) {
    wait_for_stream(gpu, channel->stream);
    channel->segment = 0;
    channel->used = 0;
    channel->downloading = false;
}

typedef struct Copy {
    char *into;
    const char *from;
    int64_t bytes;
} Copy;

static void copy_pieces(void *context, int64_t first, int64_t stop) {
    const Copy *copy = context;
    int64_t start = first * PIECE_BYTES;
    memcpy(copy->into + start, copy->from + start,
           (size_t)(min64(stop * PIECE_BYTES, copy->bytes) - start));
}

static int copier_count(const Gpu *gpu) {
    return (int)min64(gpu->device.threads, MOST_COPIERS);
}

static void start_copiers(Gpu *gpu, Channel *channel, int64_t bytes) {
    if (bytes >= SHARED_COPY && !channel->copiers)
        channel->copiers = pool_new(copier_count(gpu) - 1, COPIER_STACK);
}

static void copy_on_host(Gpu *gpu, Channel *channel, Copy copy) {
    if (copy.bytes < SHARED_COPY)
        memcpy(copy.into, copy.from, (size_t)copy.bytes);
    else
        pool_run(channel->copiers, &(Loop){.body = copy_pieces,
                                           .context = &copy,
                                           .count = divide_up(copy.bytes, PIECE_BYTES),
                                           .threads = copier_count(gpu),
                                           .caller_works = true});
}

static char *segment_at(const Channel *channel, int64_t number) {
    return channel->ring + number % SEGMENTS * SEGMENT_BYTES;
}

const void *channel_stage(Gpu *gpu, Channel *channel, const void *data, int64_t bytes) {
    start_copiers(gpu, channel, bytes);
    if (channel->downloading) /* a download failed half way */
        channel_settle(gpu, channel);
    if (channel->used + bytes > SEGMENT_BYTES) {
        int next = (channel->segment + 1) % SEGMENTS;
        CUDA(gpu, EventRecord, channel->passed[channel->segment], channel->stream);
        wait_for_event(gpu, channel->passed[next]);
        channel->segment = next;
        channel->used = 0;
    }
    char *staged = segment_at(channel, channel->segment) + channel->used;
    channel->used += divide_up(bytes, ALIGNMENT) * ALIGNMENT;
    copy_on_host(gpu, channel, (Copy){staged, data, bytes});
    return staged;
}

/* Uploads may still be in the ring, but the stream reads them before it writes over them. */
void channel_download(Gpu *gpu, Channel *channel, void *into, int64_t bytes, Producer *produce,
                      void *context) {
    int64_t parts = divide_up(bytes, SEGMENT_BYTES), queued = 0;
    start_copiers(gpu, channel, bytes);
    channel->downloading = true;
    for (int64_t part = 0; part < parts; part++) {
        for (; queued < min64(parts, part + SEGMENTS); queued++) {
            int64_t offset = queued * SEGMENT_BYTES;
            produce(context, segment_at(channel, queued), offset,
                    min64(SEGMENT_BYTES, bytes - offset));
            if (queued < parts - 1)
                CUDA(gpu, EventRecord, channel->passed[queued % SEGMENTS], channel->stream);
        }
        if (part < parts - 1)
            wait_for_event(gpu, channel->passed[part % SEGMENTS]);
        else
            channel_settle(gpu, channel);
        int64_t offset = part * SEGMENT_BYTES;
        copy_on_host(gpu, channel,
                     (Copy){(char *)into + offset, segment_at(channel, part),
                            min64(SEGMENT_BYTES, bytes - offset)});
    }
}
