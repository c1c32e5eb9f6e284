#include "plugin/spikes.h"

#include "core/base/pool.h"

enum {
    CHUNK_WORDS = 2048, /* what a thread takes at a time */
    ROW_BYTES = 3 * sizeof(int64_t),
    BYTES_FOR_A_THREAD = 1 << 20, /* fewer take less time than starting it */
    THREAD_STACK = 1 << 20,
};

static int64_t bit_bytes(const Raster *raster) {
    return raster->ticks * raster->track->sample_bytes;
}

static int64_t word_count(const Raster *raster) {
    return bit_bytes(raster) / (int64_t)sizeof(uint32_t);
}

static int64_t chunk_count(const Raster *raster) {
    return divide_up(word_count(raster), CHUNK_WORDS);
}

/* The threads last for one loop: any thread may read a frame, also while the device's are busy. */
static void share_out(const Raster *raster, Loop loop, int64_t bytes) {
    loop.count = chunk_count(raster);
    loop.threads = (int)min64(raster->threads, 1 + bytes / BYTES_FOR_A_THREAD);
    loop.caller_works = true;
    Pool *pool = loop.threads > 1 ? pool_new(loop.threads - 1, THREAD_STACK) : NULL;
    pool_run(pool, &loop);
    pool_free(pool);
}

/* The words of a chunk that have spikes. */
typedef struct Chunk {
    const uint32_t *words;
    int count;
    uint16_t places[CHUNK_WORDS];
} Chunk;

/* Most words are empty, and a branch on each would be mispredicted at nearly every spike. */
static void scan_chunk(const Raster *raster, int64_t number, Chunk *chunk) {
    const uint32_t *words = raster->bits + number * CHUNK_WORDS;
    int64_t length = min64(CHUNK_WORDS, word_count(raster) - number * CHUNK_WORDS), count = 0;
#pragma GCC unroll 8
    for (int64_t w = 0; w < length; w++) {
        chunk->places[count] = (uint16_t)w;
        count += words[w] != 0;
    }
    chunk->words = words;
    chunk->count = (int)count;
}

static void count_chunks(void *context, int64_t first, int64_t stop) {
    const Raster *raster = context;
    Chunk chunk = {0};
    for (int64_t number = first; number < stop; number++) {
        int64_t spikes = 0;
        scan_chunk(raster, number, &chunk);
        for (int k = 0; k < chunk.count; k++)
            spikes += __builtin_popcount(chunk.words[chunk.places[k]]);
        raster->starts[number + 1] = spikes;
    }
}

int64_t count_spikes(Raster *raster, Arena *scratch) {
    int64_t chunks = chunk_count(raster);
    raster->starts = NEW_ARRAY(scratch, int64_t, chunks + 1);
    share_out(raster, (Loop){.body = count_chunks, .context = raster}, bit_bytes(raster));
    for (int64_t number = 0; number < chunks; number++)
        raster->starts[number + 1] += raster->starts[number];
    return raster->starts[chunks];
}

static int64_t label_at(Labels labels, int64_t position) {
    return labels.items ? labels.items[position] : labels.first + position;
}

static void list_chunk(const Raster *raster, int64_t number, const Chunk *chunk, int64_t *rows) {
    Labels simulations = raster->track->simulations, neurons = raster->track->neurons;
    int64_t tick_words = raster->track->sample_bytes / (int64_t)sizeof(uint32_t);
    int64_t tick = 0, tick_start = 0;
    for (int k = 0; k < chunk->count; k++) {
        int64_t word = number * CHUNK_WORDS + chunk->places[k];
        if (word - tick_start >= tick_words) {
            tick = word / tick_words;
            tick_start = tick * tick_words;
        }
        for (uint32_t left = chunk->words[chunk->places[k]]; left; left &= left - 1) {
            int64_t bit = (word - tick_start) * 32 + __builtin_ctz(left);
            *rows++ = raster->first_tick + tick;
            *rows++ = label_at(simulations, bit / neurons.count);
            *rows++ = label_at(neurons, bit % neurons.count);
        }
    }
}

typedef struct Listing {
    const Raster *raster;
    int64_t *rows;
} Listing;

static void list_chunks(void *context, int64_t first, int64_t stop) {
    const Listing *listing = context;
    const Raster *raster = listing->raster;
    Chunk chunk = {0};
    for (int64_t number = first; number < stop; number++)
        if (raster->starts[number] < raster->starts[number + 1]) {
            scan_chunk(raster, number, &chunk);
            list_chunk(raster, number, &chunk, listing->rows + 3 * raster->starts[number]);
        }
}

void list_spikes(const Raster *raster, int64_t *rows) {
    share_out(raster, (Loop){.body = list_chunks, .context = &(Listing){raster, rows}},
              bit_bytes(raster) + ROW_BYTES * raster->starts[chunk_count(raster)]);
}
