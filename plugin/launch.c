#include "plugin/launch.h"

#include "plugin/stopping.h"
#include "plugin/tape.h"

#include <math.h>

void prepare_launches(Engine *engine) {
    const Compiled *c = engine->compiled;
    timing_prepare(&engine->timing, engine->device,
                   (TickLoad){.blocks = c->blocks,
                              .threads = c->threads,
                              .operations = c->work / c->team,
                              .is_float64 = engine->net->g->real == TYPE_DOUBLE});
    if (engine->back)
        prepare_launches(engine->back);
}

/* The ticks from `tick` that hold at most so many of a window's samples. */
static int64_t ticks_for_samples(Window window, int64_t tick, int64_t samples) {
    int64_t beyond =
        size_add(window.from, size_mul(samples_before(window, tick) + samples, window.every));
    return beyond < window.to ? beyond - tick : MAX_TICKS;
}

/* The rows that the tape has for the stretch's next ticks. */
static int64_t rows_left(const Stretch *stretch) {
    const Tape *tape = stretch->engine->compiled->tape;
    int64_t row = stretch->tick - stretch->tape_start;
    return tape && row >= 0 ? max64(tape->rows - row, 0) : 0;
}

static int64_t launch_length(const Stretch *stretch, bool is_recording) {
    const Engine *engine = stretch->engine;
    int64_t ticks = (int64_t)fmin(ticks_for_a_launch(&engine->timing), MAX_LAUNCH_TICKS);
    if (is_recording && engine->footprint.buffer_ticks)
        ticks = min64(ticks, engine->footprint.buffer_ticks);
    FOR_EACH (gather, engine->compiled->sinks.gathers)
        ticks = min64(ticks, ticks_for_samples(gather->window, stretch->tick, gather->capacity));
    ticks = min64(ticks, ticks_until_stop_test(engine, stretch->tick));
    ticks = rows_left(stretch) ? min64(ticks, rows_left(stretch)) : ticks;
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
    const Compiled *c = engine->compiled;
    int64_t offset = 0;
    launch->recording = true;
    if (buffer)
        device->ops->hold(device, STREAM_COMPUTE, buffer->drained);
    for (int k = 0; k < c->sinks.records.count; k++) {
        const Record *record = c->sinks.records.items[k];
        Span span = span_of(frame, k, launch);
        launch->records[k] = buffer ? buffer->memory + offset : span.start;
        offset += buffer ? buffer_share(c, record, engine->footprint.buffer_ticks) : 0;
        if (record->needs_zeros)
            device->ops->zero(device, launch->records[k], span.bytes);
    }
}

static void drain_records(const Engine *engine, const nb_frame *frame, const Buffer *buffer,
                          const Launch *launch) {
    Device *device = engine->device;
    device->ops->mark(device, STREAM_COMPUTE, buffer->written);
    device->ops->hold(device, STREAM_DRAIN, buffer->written);
    for (int k = 0; k < engine->compiled->sinks.records.count; k++) {
        Span span = span_of(frame, k, launch);
        device->ops->drain(device, span.start, launch->records[k], span.bytes);
    }
    device->ops->mark(device, STREAM_DRAIN, buffer->drained);
    device->ops->mark(device, STREAM_DRAIN, frame->slab->filled);
}

static void gather_moments(const Engine *engine, const Launch *launch) {
    Device *device = engine->device;
    FOR_EACH (gather, engine->compiled->sinks.gathers) {
        int64_t rows = samples_between(gather->window, launch->tick, launch->tick + launch->ticks);
        if (rows)
            device->ops->add_moments(device, engine->arrays[gather->moments->slot],
                                     engine->arrays[gather->samples->slot], engine->net->held,
                                     gather->width, rows, gather->capacity);
    }
}

/* Where all simulations have stopped, only the frame's rasters are cleared. */
static int64_t launch_ticks(const Stretch *stretch, nb_frame *frame) {
    Engine *engine = stretch->engine;
    const Buffer *buffer = NULL;
    Launch launch;
    size_t bytes = start_arguments(engine, &launch, stretch->tick, stretch->run);
    update_timing(&engine->timing, stretch->is_fresh);
    launch.ticks = (int)launch_length(stretch, frame);
    launch.fresh = stretch->is_fresh;
    launch.items = rows_left(stretch);
    launch.first_item = launch.items ? stretch->tick - stretch->tape_start : 0;
    launch.ordered = engine->roster.entries;
    int64_t blocks = divide_up(launch.ordered, engine->compiled->block_simulations);
    if (frame && engine->footprint.buffer_ticks)
        buffer = &engine->buffers[engine->next_buffer ^= 1];
    if (frame)
        aim_records(engine, frame, buffer, &launch);
    bool is_timed = blocks && start_timing(&engine->timing, launch.ticks);
    if (blocks)
        engine->device->ops->launch(engine->device, engine->step, blocks, &launch, bytes);
    if (buffer)
        drain_records(engine, frame, buffer, &launch);
    if (blocks)
        gather_moments(engine, &launch);
    if (is_timed)
        stop_timing(&engine->timing, launch.ticks, launch.fresh);
    return launch.ticks;
}

int64_t launch_next(Stretch *stretch, nb_frame *frame) {
    Engine *engine = stretch->engine;
    frame = frame && frame->slab ? frame : NULL;
    if (stretch->tick == 0)
        run_all_again(engine);
    if (stretch->tick == 0 && engine->back)
        copy_starts(engine, true);
    int64_t ticks = engine->roster.entries || frame ? launch_ticks(stretch, frame)
                                                    : stretch->stop - stretch->tick;
    stretch->tick += ticks;
    stretch->is_fresh = false;
    stop_those_that_pass(engine, stretch->tick, stretch->run);
    if (frame && stretch->tick == stretch->stop)
        note_stops(engine, frame);
    return ticks;
}
