/* The memory of the way back: a tape with a row for each tick, and snapshots of the whole state. */
#ifndef NB_PLUGIN_TAPE_H
#define NB_PLUGIN_TAPE_H

#include "plugin/engine.h"

/* Chooses how many of each there are, and gives the footprint with them. */
Footprint plan_tape(const Compiled *c, const Device *device, int64_t limit);

/* Each copies the running arrays into its store, or else back. The second has the states at tick 0.
 */
void copy_snapshot(Engine *engine, int snapshot, bool is_saving);
void copy_starts(Engine *engine, bool is_saving);

#endif
