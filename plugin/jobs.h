/* Works out wiring, parameters, initial values and results on the device. A change only marks what
 * it outdates, so a cycle's reset and sets together cost one launch. */
#ifndef NB_PLUGIN_JOBS_H
#define NB_PLUGIN_JOBS_H

#include "plugin/engine.h"

/* These three only take note. */
void note_reset(Engine *engine, int64_t run);
void note_set(Engine *engine, const Variable *array);
void note_new_state(Engine *engine);

static inline bool is_settled(const Engine *engine) {
    return !engine->parameters_are_stale && !engine->initials_are_stale;
}

/* These queue work on the device, so no step may be waiting in the queue. */
void run_first_jobs(Engine *engine);
void settle(Engine *engine);
/* Tables of terms are not saved, so they are worked out again from loaded parameters. */
void renew_tables(Engine *engine);
/* Settles, and brings an array into the form that hosts see. Gives the place to read it from. */
void *prepare_view(Engine *engine, const Variable *array);

#endif
