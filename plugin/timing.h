/* How long a tick takes: a guess from the work in it and the device's speed, and then what its
 * launches were measured to take. Only the launching thread uses this. */
#ifndef NB_PLUGIN_TIMING_H
#define NB_PLUGIN_TIMING_H

#include "core/backend.h"

typedef struct Timing {
    Device *device;
    double guess;         /* seconds a tick, as are the next two */
    double latest;        /* 0 until a launch has been measured */
    double after_changes; /* by the latest launch that followed a change by the host */

    /* One launch at a time is timed, and nobody waits for the answer. */
    Event *start, *stop;
    int64_t timed_ticks; /* 0 if there is none */
    bool timed_is_fresh;
} Timing;

/* What one launch of the step kernel gives the device to do in each tick. */
typedef struct TickLoad {
    int64_t blocks, threads;
    double operations; /* of each thread */
    bool is_float64;
} TickLoad;

/* timing_free undoes whatever was done, also after a failure. */
void timing_prepare(Timing *timing, Device *device, TickLoad load);
void timing_free(Timing *timing);

/* Takes in the timed launch, if it has ended. `is_fresh` is that of the launch to come. */
void update_timing(Timing *timing, bool is_fresh);

double expected_seconds(const Timing *timing, int64_t ticks);

/* The ticks that the next launch should have; at least 1. */
double ticks_for_a_launch(const Timing *timing);

/* Goes before a launch. If that is to be timed, stop_timing must follow it. */
bool start_timing(Timing *timing, int64_t ticks);
void stop_timing(Timing *timing, int64_t ticks, bool is_fresh);

#endif
