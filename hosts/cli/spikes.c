#include "spikes.h"

#include "chunks.h"
#include "spool.h"
#include "text.h"

#include <stdlib.h>

enum { BLOCK_ROWS = 1 << 17, FEWEST_BUFFERED = 16 };

/* A stretch of the spool that is in order. */
typedef struct Stretch {
    int64_t next, stop; /* rows that are not yet buffered */
    Spike *buffer;
    int64_t at, count;
} Stretch;

/* The stretches that have rows left form a heap, the earliest spike first. */
typedef struct Merge {
    File spool;
    Stretch *heap;
    int64_t count, buffered;
} Merge;

/* Two stretches never share a simulation, so the neuron cannot decide between them. */
static bool is_before(const Spike *a, const Spike *b) {
    return a->tick != b->tick ? a->tick < b->tick : a->simulation < b->simulation;
}

static void add_stretch(Merge *merge, int64_t first) {
    merge->heap = reallocarray(merge->heap, (size_t)merge->count + 1, sizeof(Stretch));
    if (!merge->heap)
        fail("out of memory");
    merge->heap[merge->count++] = (Stretch){.next = first};
}

static void find_stretches(Merge *merge, int64_t rows, Spike *block) {
    Spike last = {0};
    for (int64_t row = 0; row < rows; row++) {
        int64_t k = row % BLOCK_ROWS;
        if (!k)
            read_at(&merge->spool, row * SPIKE_BYTES, block,
                    min64(BLOCK_ROWS, rows - row) * SPIKE_BYTES);
        if (!row || is_before(&block[k], &last))
            add_stretch(merge, row);
        merge->heap[merge->count - 1].stop = row + 1;
        last = block[k];
    }
}

static void refill(const Merge *merge, Stretch *stretch) {
    stretch->at = 0;
    stretch->count = min64(merge->buffered, stretch->stop - stretch->next);
    read_at(&merge->spool, stretch->next * SPIKE_BYTES, stretch->buffer,
            stretch->count * SPIKE_BYTES);
    stretch->next += stretch->count;
}

static const Spike *head(const Merge *merge, int64_t place) {
    return &merge->heap[place].buffer[merge->heap[place].at];
}

static void sift_down(Merge *merge, int64_t place) {
    for (int64_t child = 2 * place + 1; child < merge->count; child = 2 * place + 1) {
        child += child + 1 < merge->count && is_before(head(merge, child + 1), head(merge, child));
        if (!is_before(head(merge, child), head(merge, place)))
            return;
        Stretch later = merge->heap[place];
        merge->heap[place] = merge->heap[child];
        merge->heap[place = child] = later;
    }
}

static Spike take_earliest(Merge *merge) {
    Spike spike = *head(merge, 0);
    Stretch *top = merge->heap;
    if (++top->at == top->count)
        refill(merge, top);
    if (!top->count)
        *top = merge->heap[--merge->count];
    sift_down(merge, 0);
    return spike;
}

/* Gives the memory of all the buffers. */
static Spike *start_merge(Merge *merge) {
    merge->buffered = max64(BLOCK_ROWS / max64(merge->count, 1), FEWEST_BUFFERED);
    Spike *buffers = allocate(merge->count * merge->buffered, sizeof(Spike));
    for (int64_t k = merge->count - 1; k >= 0; k--) {
        merge->heap[k].buffer = buffers + k * merge->buffered;
        refill(merge, &merge->heap[k]);
        sift_down(merge, k);
    }
    return buffers;
}

static void merge_spool(const Store *store, Array *spikes, double dt) {
    check_spool(store, spikes);
    Merge merge = {.spool = open_spool(store, spikes)};
    Zarr *rows = &spikes->zarr, *times = &spikes->times->zarr;
    int64_t total = rows->shape[0] = times->shape[0] = file_size(&merge.spool) / SPIKE_BYTES;
    rows->chunk_rows = times->chunk_rows = even_part(total, BLOCK_ROWS);
    Spike *block = allocate(BLOCK_ROWS, sizeof(Spike));
    double *block_times = allocate(BLOCK_ROWS, sizeof(double));
    find_stretches(&merge, total, block);
    Spike *buffers = start_merge(&merge);
    for (int64_t row = 0, count = 0; merge.count; row += count) {
        for (count = 0; merge.count && count < rows->chunk_rows; count++) {
            block[count] = take_earliest(&merge);
            block_times[count] = (double)block[count].tick * dt;
        }
        zarr_write_rows(rows, row, count, block);
        zarr_write_rows(times, row, count, block_times);
    }
    free(buffers);
    free(block_times);
    free(block);
    free(merge.heap);
    close_file(&merge.spool);
}

void write_spikes(Store *store) {
    double dt = json_number_value(json_object_get(store->dataset.attributes, "dt"));
    FOR_EACH (array, &store->dataset)
        if (array->kind == SPIKES)
            merge_spool(store, array, dt);
}
