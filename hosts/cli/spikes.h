/* A spike record's rows wait in a spool, slice after slice, until all can be put in order. */
#ifndef CLI_SPIKES_H
#define CLI_SPIKES_H

#include "store.h"

enum { SPIKE_BYTES = 3 * sizeof(int64_t) };

void spool_spikes(const Store *store, const Array *spikes, const nb_array *rows);

/* The length of every spool by its record's name, once the disk has them. A new reference. */
json_t *spool_lengths(const Store *store);

/* Whether the spools are at least that long, and cutting them back to it. */
bool spools_reach(const Store *store, const json_t *lengths);
void rewind_spools(const Store *store, const json_t *lengths);

/* Merges each spool into its array and its times. */
void write_spikes(Store *store);

#endif
