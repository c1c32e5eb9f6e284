#include "plugin/timing.h"

#include <math.h>

/* A launch cannot be cancelled, so it is short. The CPU's threads all wait for the slowest after
 * each one, and must then be woken. */
static const double GPU_SECONDS = 0.05, CPU_SECONDS = 0.25;
/* It also loads and stores all state, so it has many ticks unless they are very slow. A display's
 * watchdog ends a kernel after 2 s or more. */
static const double AMORTISING_TICKS = 512, LONGEST_SECONDS = 1, LONGEST_WATCHED_SECONDS = 0.2;
/* Until one is measured, a launch is so short that a guess 200 times too low does no harm. */
static const double UNMEASURED_SECONDS = 0.005;
/* Timing would cost a shorter launch more than a hundredth. */
static const double SHORTEST_TIMED_SECONDS = 5e-4;
/* Ticks get cheap when a network falls silent, and dear again without notice. So one measurement
 * lengthens launches by at most this factor; under a watchdog, all of them together do. */
static const double MOST_GROWTH = 4;

static double gpu_cycles_an_operation(const Speed *speed, double threads, bool is_float64) {
    enum {
        LANES = 128, /* of a multiprocessor, in float32 */
        LATENCY = 4,
        FLOAT64_INSTRUCTIONS = 4, /* an operation's, as divisions and functions are in software */
    };
    if (is_float64)
        return FLOAT64_INSTRUCTIONS * fmax(LATENCY, threads * speed->float64_ratio / LANES);
    return fmax(LATENCY, threads / LANES);
}

void timing_prepare(Timing *timing, Device *device, TickLoad load) {
    double threads = (double)(divide_up(load.blocks, device->target.processors) * load.threads);
    double cycles = device->is_host
                        ? threads
                        : gpu_cycles_an_operation(&device->speed, threads, load.is_float64);
    *timing = (Timing){.device = device, .guess = load.operations * cycles / device->speed.hertz};
    timing->start = device->ops->new_timed_event(device);
    timing->stop = device->ops->new_timed_event(device);
}

void timing_free(Timing *timing) {
    if (timing->start)
        timing->device->ops->free_event(timing->device, timing->start);
    if (timing->stop)
        timing->device->ops->free_event(timing->device, timing->stop);
}

static double tick_seconds(const Timing *timing) {
    return timing->latest ? timing->latest : timing->guess;
}

static void take_measurement(Timing *timing) {
    Device *device = timing->device;
    double seconds = device->ops->seconds_between(device, timing->start, timing->stop);
    if (seconds < 0)
        return;
    double basis = device->speed.has_watchdog ? timing->guess : tick_seconds(timing);
    timing->latest = fmax(seconds / (double)timing->timed_ticks, basis / MOST_GROWTH);
    if (timing->timed_is_fresh)
        timing->after_changes = timing->latest;
    timing->timed_ticks = 0;
}

/* A new run is more like the start of the last one than like its end. */
void update_timing(Timing *timing, bool is_fresh) {
    if (timing->timed_ticks)
        take_measurement(timing);
    if (is_fresh)
        timing->latest = fmax(timing->latest, timing->after_changes);
}

double expected_seconds(const Timing *timing, int64_t ticks) {
    return (double)ticks * tick_seconds(timing);
}

static double launch_seconds(const Timing *timing) {
    const Device *device = timing->device;
    if (!timing->latest)
        return UNMEASURED_SECONDS;
    double longest = device->speed.has_watchdog ? LONGEST_WATCHED_SECONDS : LONGEST_SECONDS;
    return fmax(device->is_host ? CPU_SECONDS : GPU_SECONDS,
                fmin(AMORTISING_TICKS * timing->latest, longest));
}

double ticks_for_a_launch(const Timing *timing) {
    return fmax(1, round(launch_seconds(timing) / tick_seconds(timing)));
}

bool start_timing(Timing *timing, int64_t ticks) {
    Device *device = timing->device;
    if (timing->timed_ticks || expected_seconds(timing, ticks) < SHORTEST_TIMED_SECONDS)
        return false;
    device->ops->mark(device, STREAM_COMPUTE, timing->start);
    return true;
}

void stop_timing(Timing *timing, int64_t ticks, bool is_fresh) {
    timing->device->ops->mark(timing->device, STREAM_COMPUTE, timing->stop);
    timing->timed_ticks = ticks;
    timing->timed_is_fresh = is_fresh;
}
