/* Where a tick leaves samples for the plugin to collect after each launch. */
#ifndef NB_CORE_TICK_SINKS_H
#define NB_CORE_TICK_SINKS_H

#include "core/model/network.h"

typedef struct Record {
    const Output *output;
    Variable *samples;
    int64_t sample_bytes;
    bool needs_zeros;               /* the kernel writes only some of it */
    Selection neurons, simulations; /* of a spike record's bits, both rising */
} Record;

/* Samples of a window, which are multiplied into moments after each launch. */
typedef struct Gather {
    Window window;
    int64_t width, capacity;
    Variable *samples, *moments, *shift;
} Gather;

typedef struct Readout {
    const Output *output;
    Gather *train, *test;
    Variable *weights, *train_error, *test_error, *workspace;
} Readout;

typedef struct Sinks {
    LIST(Record) records;
    LIST(Gather) gathers;
    LIST(Readout) readouts;
    Variable *stop_ticks; /* NaN while a simulation runs; NULL without `stop` */
    Variable *last_stop;  /* the latest of those, which spares the host reading them all */
} Sinks;

/* How many records a launch's arguments have room for. */
static inline int record_slots(const Sinks *sinks) {
    return sinks->records.count ? sinks->records.count : 1;
}

#endif
