/* A spike record's rows wait in a spool, slice after slice, until all can be put in order. */
#ifndef CLI_SPOOL_H
#define CLI_SPOOL_H

#include "files.h"
#include "store.h"

typedef struct Spike {
    int64_t tick, simulation, neuron;
} Spike;

enum { SPIKE_BYTES = sizeof(Spike) };

File open_spool(const Store *store, const Array *spikes);
void spool_spikes(const Store *store, Array *spikes, const nb_array *rows);

/* Fails unless the spool holds what was written to it. */
void check_spool(const Store *store, const Array *spikes);

/* The length and the checksum of every spool, once the disk has them. A new reference. */
json_t *mark_spools(const Store *store);

/* Whether the spools still begin as they did at the mark, and cutting them back to it. */
bool spools_reach(const Store *store, const json_t *mark);
void rewind_spools(const Store *store, const json_t *mark);

/* Keeps only the spikes of the simulations before this one of the whole batch. */
void drop_spikes_from(const Store *store, int64_t simulation);

#endif
