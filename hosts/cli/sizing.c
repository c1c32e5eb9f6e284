#include "sizing.h"

#include "spool.h"
#include "text.h"

#include <math.h>

/* A frame of FRAME_BYTES is cheap to hold and worth a step. One of a wide batch is larger, so that
 * a chunk can have several samples of each simulation. */
enum { FRAME_BYTES = 8 << 20, FRAME_SAMPLES = 32, FRAMES_IN_FLIGHT = 2 };
enum { FEWEST_CHUNK_SAMPLES = 4, MOST_CHUNK_SAMPLES = 1024 };
enum { FIRST_STEP = 1, MOST_GROWTH = 4 };

static double sample_bytes(const Array *record, const json_t *arrays) {
    const json_t *shape = json_object_get(json_object_get(arrays, record->source), "shape");
    return (double)whole_item(shape, 1) * (double)zarr_cell_bytes(&record->zarr);
}

/* What the description counts beyond the samples is a bit for each neuron that may fire. */
static double spike_bits_bytes(const Dataset *dataset, const json_t *description) {
    double bytes = (double)whole_at(json_object_get(description, "memory"), "frame_bytes_per_tick");
    FOR_EACH (array, dataset)
        if (array->kind == RECORD)
            bytes -= sample_bytes(array, json_object_get(description, "arrays")) /
                     (double)whole_at(array->described, "every");
    return array_of_kind(dataset, SPIKES) ? fmax(bytes, 1) : 0;
}

/* With one sample of every record. */
static double least_frame_bytes(const Dataset *dataset, const json_t *description) {
    double bytes = FRAME_SAMPLES * spike_bits_bytes(dataset, description);
    FOR_EACH (array, dataset)
        if (array->kind == RECORD)
            bytes += sample_bytes(array, json_object_get(description, "arrays"));
    return bytes;
}

static double memory_at(const json_t *description, const char *key) {
    return (double)whole_at(json_object_get(description, "memory"), key);
}

/* The host memory for frames and results. On the CPU they share it with the state. */
static double host_room(const json_t *description) {
    if (same_text(text_at(description, "device"), "cpu"))
        return memory_at(description, "limit") - memory_at(description, "device_bytes");
    return memory_at(description, "frame_limit");
}

static double host_need(const Dataset *dataset, const json_t *description) {
    double bytes = FRAMES_IN_FLIGHT * least_frame_bytes(dataset, description);
    FOR_EACH (array, dataset)
        if (is_fetched(array))
            bytes = fmax(bytes, (double)whole_at(description, "simulations") *
                                    (double)zarr_cell_bytes(&array->zarr));
    return bytes;
}

int64_t slice_length(const Request *request, const Dataset *dataset) {
    int64_t length =
        even_part(request->count, (int64_t)memory_at(request->plan, "simulations_that_fit"));
    for (; length > 1; length = even_part(request->count, length * 3 / 4)) {
        json_t *plan = length < request->count ? plan_range(request, (Range){0, length}) : NULL;
        bool fits = host_need(dataset, plan ? plan : request->plan) <=
                    host_room(plan ? plan : request->plan);
        json_decref(plan);
        if (fits)
            break;
    }
    return length;
}

static double frame_budget(const Dataset *dataset, const json_t *description) {
    double wanted = fmax(FRAME_BYTES, FRAME_SAMPLES * least_frame_bytes(dataset, description));
    return fmin(wanted, host_room(description) / FRAMES_IN_FLIGHT);
}

void choose_chunks(Dataset *dataset, const json_t *description) {
    double least = fmax(least_frame_bytes(dataset, description), 1);
    double samples = fmin(frame_budget(dataset, description) / least / 4, MOST_CHUNK_SAMPLES);
    FOR_EACH (array, dataset)
        zarr_choose_chunks(&array->zarr, (int64_t)fmax(samples, FEWEST_CHUNK_SAMPLES),
                           array->labels ? INT64_MAX : whole_at(description, "simulations"));
}

Pace start_pace(const Dataset *dataset, const json_t *description, double longest_seconds) {
    double bits = spike_bits_bytes(dataset, description);
    return (Pace){.dataset = dataset,
                  .arrays = json_object_get(description, "arrays"),
                  .frame_budget = frame_budget(dataset, description),
                  .longest_seconds = longest_seconds,
                  .shortest_seconds = INFINITY,
                  .spike_bytes_per_tick = bits,
                  .least_spike_bytes_per_tick = bits,
                  .ticks = FIRST_STEP};
}

static double frame_bytes(const Pace *pace, int64_t tick, int64_t ticks) {
    double samples = 0, spikes = 0;
    FOR_EACH (array, pace->dataset) {
        if (array->kind != RECORD && array->kind != SPIKES)
            continue;
        double count = (double)(samples_before(array->described, tick + ticks) -
                                samples_before(array->described, tick));
        if (array->kind == RECORD)
            samples += count * (sample_bytes(array, pace->arrays) + sizeof(int64_t));
        else
            spikes = fmax(spikes, count * pace->spike_bytes_per_tick);
    }
    return samples + spikes;
}

int64_t next_step(const Pace *pace, int64_t tick, int64_t last_tick) {
    int64_t ticks = min64(pace->ticks, last_tick - tick);
    while (ticks > 1 && frame_bytes(pace, tick, ticks) > pace->frame_budget)
        ticks -= divide_up(ticks, 8);
    return ticks;
}

bool records_anything(const Pace *pace, int64_t tick, int64_t ticks) {
    return frame_bytes(pace, tick, ticks) > 0;
}

/* Steps are short, so that a signal is soon heeded. But each also moves the state of the whole
 * slice, and where that alone filled a step, it would never have more than one tick. */
static double step_seconds(const Pace *pace) {
    static const double USUAL = 0.25, MOST_WORK = 2, PER_OVERHEAD = 10;
    double overhead = pace->shortest_seconds;
    double amortising = fmin(PER_OVERHEAD * overhead, overhead + MOST_WORK);
    return fmin(fmax(USUAL, amortising), pace->longest_seconds);
}

void learn_pace(Pace *pace, int64_t ticks, double seconds, int64_t spikes) {
    pace->shortest_seconds = fmin(pace->shortest_seconds, seconds);
    double wanted = (double)ticks * fmin(step_seconds(pace) / fmax(seconds, 1e-9), MOST_GROWTH);
    pace->ticks = (int64_t)fmin(ceil(wanted), 0x1p58);
    pace->spike_bytes_per_tick =
        pace->least_spike_bytes_per_tick + (double)spikes * SPIKE_BYTES / (double)ticks;
}
