/* How far a run has come. The file is a line of JSON, followed by what nb_save wrote. */
#ifndef CLI_CHECKPOINT_H
#define CLI_CHECKPOINT_H

#include "store.h"

typedef struct Position {
    Range slice; /* the simulations before it are done; it is empty between two slices */
    int64_t tick;
    json_t *spools_before_slice; /* so that a slice can be begun again */
} Position;

/* First waits until the disk has everything before the position. Without a batch, the position's
 * slice will be begun again. */
void save_checkpoint(Store *store, const Position *position, nb_batch *batch);

/* False if there is no checkpoint, or none that can be used. Cuts no spool back yet. */
bool read_position(const Store *store, const Request *request, Position *position);

/* Restores the batch, which holds the position's slice, and the spools. False, with a warning, if
 * the slice must be begun again. */
bool load_checkpoint(const Store *store, const Position *position, nb_batch *batch);

#endif
