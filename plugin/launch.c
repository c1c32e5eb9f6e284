#include "plugin/launch.h"

#include "core/base/system.h"

#include <math.h>

/* A launch cannot be cancelled, so it is short; but it loads and stores all state, so it has many
 * ticks unless they are very slow. */
static const double LAUNCH_SECONDS = 0.05, LONGEST_LAUNCH_SECONDS = 1;
/* The CPU's threads all wait for the slowest after each launch, and must then be woken. */
static const double CPU_LAUNCH_SECONDS = 0.25;
enum { AMORTISING_TICKS = 512 };

static int64_t step_blocks(const Engine *engine) {
    const Layout *layout = &engine->program->layout;
    return divide_up(engine->net->held * layout->team, (int64_t)layout->threads * layout->width);
}

double estimated_seconds(const Engine *engine, int64_t ticks) {
    enum { LANES_THAT_FILL_A_PROCESSOR = 512 };
    const Program *p = engine->program;
    double lanes = (double)step_blocks(engine) * p->layout.threads / p->target.processors;
    /* A lone thread or vector issues an operation in about 2 ns and 0.5 ns. */
    double per_operation = engine->device->is_host
                               ? ceil(lanes) * 0.5e-9
                               : fmax(lanes / LANES_THAT_FILL_A_PROCESSOR, 1) * 2e-9;
    return (double)ticks * p->layout.work / p->layout.team * per_operation;
}

/* The ticks from `tick` that hold at most so many of a window's samples. */
static int64_t ticks_for_samples(Window window, int64_t tick, int64_t samples) {
    int64_t beyond =
        size_add(window.from, size_mul(samples_before(window, tick) + samples, window.every));
    return beyond < window.to ? beyond - tick : MAX_TICKS;
}

static int64_t launch_length(const Stretch *stretch, bool is_recording) {
    const Engine *engine = stretch->engine;
    bool is_timed = engine->tick_seconds > 0;
    double tick_seconds = is_timed ? engine->tick_seconds : estimated_seconds(engine, 1);
    double wanted = fmax((is_timed ? CPU_LAUNCH_SECONDS : LAUNCH_SECONDS) / tick_seconds,
                         fmin(AMORTISING_TICKS, LONGEST_LAUNCH_SECONDS / tick_seconds));
    int64_t ticks = (int64_t)fmin(ceil(wanted), MAX_LAUNCH_TICKS);
    if (is_recording && engine->footprint.buffer_ticks)
        ticks = min64(ticks, engine->footprint.buffer_ticks);
    FOR_EACH (gather, engine->program->gathers)
        ticks = min64(ticks, ticks_for_samples(gather->window, stretch->tick, gather->capacity));
    return min64(ticks, stretch->stop - stretch->tick);
}

/* A record's samples of one launch, in their frame. */
typedef struct Span {
    char *start;
    int64_t bytes;
} Span;

static Span span_of(const nb_frame *frame, int record, const Launch *launch) {
    const Track *track = frame->manifest->tracks.items[record];
    int64_t before = samples_between(track->window, frame->first_tick, launch->tick);
    int64_t count = samples_between(track->window, launch->tick, launch->tick + launch->ticks);
    return (Span){frame->parts[record].samples + before * track->sample_bytes,
                  count * track->sample_bytes};
}

/* Without a buffer the kernel writes straight into the frame. */
static void aim_records(const Engine *engine, const nb_frame *frame, const Buffer *buffer,
                        Launch *launch) {
    Device *device = engine->device;
    const Program *p = engine->program;
    int64_t offset = 0;
    launch->recording = true;
    if (buffer)
        device->ops->hold(device, STREAM_COMPUTE, buffer->drained);
    for (int k = 0; k < p->records.count; k++) {
        const Record *record = p->records.items[k];
        Span span = span_of(frame, k, launch);
        launch->records[k] = buffer ? buffer->memory + offset : span.start;
        offset += buffer ? buffer_share(p, record, engine->footprint.buffer_ticks) : 0;
        if (record->needs_zeros)
            device->ops->zero(device, launch->records[k], span.bytes);
    }
}

static void drain_records(const Engine *engine, const nb_frame *frame, const Buffer *buffer,
                          const Launch *launch) {
    Device *device = engine->device;
    device->ops->mark(device, STREAM_COMPUTE, buffer->written);
    device->ops->hold(device, STREAM_DRAIN, buffer->written);
    for (int k = 0; k < engine->program->records.count; k++) {
        Span span = span_of(frame, k, launch);
        device->ops->drain(device, span.start, launch->records[k], span.bytes);
    }
    device->ops->mark(device, STREAM_DRAIN, buffer->drained);
    device->ops->mark(device, STREAM_DRAIN, frame->slab->filled);
}

static void gather_moments(const Engine *engine, const Launch *launch) {
    Device *device = engine->device;
    FOR_EACH (gather, engine->program->gathers) {
        int64_t rows = samples_between(gather->window, launch->tick, launch->tick + launch->ticks);
        if (rows)
            device->ops->add_moments(device, engine->arrays[gather->moments->slot],
                                     engine->arrays[gather->samples->slot], engine->net->held,
                                     gather->width, rows, gather->capacity);
    }
}

int64_t launch_next(Stretch *stretch, nb_frame *frame) {
    Engine *engine = stretch->engine;
    bool is_recording = frame && frame->slab;
    const Buffer *buffer = NULL;
    Launch launch;
    size_t bytes = start_arguments(engine, &launch, stretch->tick, stretch->run);
    launch.ticks = (int)launch_length(stretch, is_recording);
    launch.fresh = stretch->is_fresh;
    if (is_recording && engine->footprint.buffer_ticks)
        buffer = &engine->buffers[engine->next_buffer ^= 1];
    if (is_recording)
        aim_records(engine, frame, buffer, &launch);
    int64_t start = nanoseconds();
    engine->device->ops->launch(engine->device, engine->step, step_blocks(engine), &launch, bytes);
    if (engine->device->is_host)
        engine->tick_seconds = 1e-9 * (double)(nanoseconds() - start) / launch.ticks;
    if (buffer)
        drain_records(engine, frame, buffer, &launch);
    gather_moments(engine, &launch);
    stretch->tick += launch.ticks;
    stretch->is_fresh = false;
    return launch.ticks;
}
