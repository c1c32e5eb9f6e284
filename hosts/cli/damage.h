/* Finds the chunks that a store has lost, which a reader of Zarr would silently take for NaN, and
 * those that have changed. */
#ifndef CLI_DAMAGE_H
#define CLI_DAMAGE_H

#include "checkpoint.h"

/* Reads a complete store, and refuses it unless it is whole. */
void check_stored(const Store *store);

/* Fails if a chunk has gone while the run went on. It reads none. */
void check_written(const Store *store);

/* Reads an unfinished store, warns of what it lacks before the position, removes damaged chunks,
 * and writes lost coordinates anew. Gives the first simulation that must run again, or else the
 * request's count. */
int64_t clear_damage(const Store *store, const Request *request, const Position *position);

#endif
