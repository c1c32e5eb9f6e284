/* Makes the lists of a sparse `when` from the bitmap that the device has worked out. */
#ifndef NB_PLUGIN_WIRING_H
#define NB_PLUGIN_WIRING_H

#include "plugin/engine.h"

/* Refuses a fixed degree for which a neuron has too few partners. */
void check_degrees(Engine *engine);

/* Gives NULL; or if some list has too little room, the counts of synapses by the groups' ids. */
const int64_t *list_synapses(Engine *engine, Arena *arena);

#endif
