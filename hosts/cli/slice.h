/* The simulations that are held at one time, on their way from the library into the store. */
#ifndef CLI_SLICE_H
#define CLI_SLICE_H

#include "sizing.h"
#include "store.h"

typedef struct Step {
    int64_t tick, ticks; /* no ticks: no step */
    nb_frame *frame;
} Step;

typedef struct Slice {
    const Request *request;
    Store *store;
    Range range;
    nb_batch *batch;
    json_t *description;
    Pace pace;
    int64_t tick;   /* up to which steps are queued */
    Step in_flight; /* queued, but not yet written */
    double last_arrival;
} Slice;

/* Compiles and allocates. False if the range does not fit in memory, but a shorter one might. */
bool open_slice(Slice *slice, const Request *request, Store *store, Range range);
void close_slice(Slice *slice);

/* Queues a step, and writes the one before it while that computes. */
void advance_slice(Slice *slice);

/* Writes the step in flight. */
void settle_slice(Slice *slice);

/* Copies the arrays of one kind that nb_get gives. */
void fetch_arrays(Slice *slice, ArrayKind kind);

#endif
