/* Puts the spikes of all slices in order. */
#ifndef CLI_SPIKES_H
#define CLI_SPIKES_H

#include "store.h"

/* Merges each spool into its array and its times. */
void write_spikes(Store *store);

#endif
