/* The memory that a configuration takes, known before any of it is allocated. */
#ifndef NB_PLUGIN_FOOTPRINT_H
#define NB_PLUGIN_FOOTPRINT_H

#include "core/compiler.h"

typedef struct Footprint {
    int64_t limit, device_bytes, simulations_that_fit;
    int64_t frame_bytes_per_tick;
    /* Each of a GPU's two buffers for records holds the samples of any buffer_ticks ticks. */
    int64_t buffer_bytes, buffer_ticks;
} Footprint;

Footprint plan_footprint(const Compiled *c, const Device *device, int64_t limit);

/* A record's share of a buffer. */
int64_t buffer_share(const Compiled *c, const Record *record, int64_t ticks);

/* Why a batch does not fit: its largest arrays, and how many simulations would. */
const char *excess_text(const Compiled *c, const Footprint *footprint);

#endif
