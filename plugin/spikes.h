/* Turns the bits of a spike record into rows. */
#ifndef NB_PLUGIN_SPIKES_H
#define NB_PLUGIN_SPIKES_H

#include "plugin/manifest.h"

int64_t count_spikes(const Track *track, const uint32_t *bits, int64_t ticks);

/* Writes (tick, simulation, neuron) for each; the bits' order makes them sorted. */
void list_spikes(const Track *track, const uint32_t *bits, int64_t first_tick, int64_t ticks,
                 int64_t *rows);

#endif
