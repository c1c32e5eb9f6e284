/* Turns the bits of a spike record into rows, on several threads where there are many. */
#ifndef NB_PLUGIN_SPIKES_H
#define NB_PLUGIN_SPIKES_H

#include "plugin/manifest.h"

typedef struct Raster {
    const Track *track;
    const uint32_t *bits;
    int64_t first_tick, ticks;
    int threads;     /* at most */
    int64_t *starts; /* from count_spikes: the first row of each chunk of the bits */
} Raster;

/* Both fail if a thread cannot be started. */
int64_t count_spikes(Raster *raster, Arena *scratch);

/* Writes (tick, simulation, neuron) for each; the bits' order makes them sorted. */
void list_spikes(const Raster *raster, int64_t *rows);

#endif
