/* How many simulations to hold, and how many ticks to queue, at a time. */
#ifndef CLI_SIZING_H
#define CLI_SIZING_H

#include "dataset.h"

/* The length of equal slices that fit in memory together with their frames and results. */
int64_t slice_length(const Request *request, const Dataset *dataset);

/* Chooses chunks that the frames of a slice so described cover well. */
void choose_chunks(Dataset *dataset, const json_t *description);

/* Keeps a step short enough for the progress bar and for signals, and its frame small. */
typedef struct Pace {
    const Dataset *dataset;
    const json_t *arrays; /* of the slice's description */
    double frame_budget;
    double longest_seconds, shortest_seconds; /* of a step: allowed, and seen so far */
    double spike_bytes_per_tick, least_spike_bytes_per_tick;
    int64_t ticks; /* of the next step */
} Pace;

Pace start_pace(const Dataset *dataset, const json_t *description, double longest_seconds);
int64_t next_step(const Pace *pace, int64_t tick, int64_t last_tick);
bool records_anything(const Pace *pace, int64_t tick, int64_t ticks);
void learn_pace(Pace *pace, int64_t ticks, double seconds, int64_t spikes);

#endif
