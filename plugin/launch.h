/* Cuts a step into launches of bounded length, and brings their samples to its frame. */
#ifndef NB_PLUGIN_LAUNCH_H
#define NB_PLUGIN_LAUNCH_H

#include "plugin/engine.h"
#include "plugin/frame.h"

/* What is left of a step. */
typedef struct Stretch {
    Engine *engine;
    int64_t tick, stop, run;
    bool is_fresh;
    int64_t tape_start; /* the tick that has the tape's first row, if there is a tape */
} Stretch;

/* Makes the first guess at the time that a tick takes. */
void prepare_launches(Engine *engine);

/* Hands the stretch's next ticks to the device, and gives their number. `frame` may be NULL. */
int64_t launch_next(Stretch *stretch, nb_frame *frame);

#endif
