/* Stopping early. The step kernel's teams find their simulations in the table `order`, which lists
 * only those that still run, so that a launch has fewer blocks. Only the launching thread calls
 * these, or the host's own while no step is queued. */
#ifndef NB_PLUGIN_STOPPING_H
#define NB_PLUGIN_STOPPING_H

#include "plugin/engine.h"
#include "plugin/frame.h"

void start_roster(Engine *engine);

/* After a reset, and after a load. */
void run_all_again(Engine *engine);
void reload_roster(Engine *engine);

int64_t ticks_until_stop_test(const Engine *engine, int64_t tick);

/* Does nothing unless a test is due at this tick, and then waits for the device. */
void stop_those_that_pass(Engine *engine, int64_t tick, int64_t run);

/* After a frame's last launch: tells it which samples nothing has written. */
void note_stops(const Engine *engine, nb_frame *frame);

#endif
