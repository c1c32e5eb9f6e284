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
    return !engine->parameters_are_stale && !engine->initials_are_stale &&
           !engine->totals_are_stale;
}

/* These queue work on the device, so no step may be waiting in the queue. */
void run_wiring_jobs(Engine *engine);
void run_first_jobs(Engine *engine);
void run_jobs(Engine *engine, JobRange range);
void run_jobs_in_turn(Engine *engine, JobRange range); /* each may read what earlier ones write */

/* Tells the device which arrays the host has set. */
void update_pins(Engine *engine);

/* Leaves a measure or a score in its own array. The engine must be settled. */
void work_out_in_place(Engine *engine, const Variable *measure);
/* Brings those lazy synapses up to date whose past ticks depend on the array's present value. */
void prepare_set(Engine *engine, const Variable *array);
/* A getter or a setter, for so many items of the ABI's layout. */
void run_staged_job(Engine *engine, int job, int64_t first_item, int64_t items);
void settle(Engine *engine);
/* After a load, works out what is not saved. `is_eager`: synapses were loaded as they are now. */
void resume_from_load(Engine *engine, bool is_eager);
/* The launching thread's: marks the simulations that pass the test of `stop` at this tick. */
void run_stop_test(Engine *engine, int64_t tick, int64_t run);
/* Settles, and brings an array into the form that hosts see. Gives the place to read it from. */
void *prepare_view(Engine *engine, const Variable *array);

#endif
