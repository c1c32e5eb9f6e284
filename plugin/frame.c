#include "plugin/frame.h"

#include "core/base/convert.h"
#include "plugin/shapes.h"
#include "plugin/spikes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { PART_ALIGNMENT = 64 };

static int64_t part_bytes(const Track *track, int64_t count) {
    int64_t bytes = size_mul(count, track->sample_bytes);
    return size_mul(divide_up(bytes, PART_ALIGNMENT), PART_ALIGNMENT);
}

static _Noreturn void refuse_size(const Runtime *runtime, int64_t ticks, int64_t bytes) {
    fail(NB_NO_MEMORY,
         "nb_step: the records of %" PRId64 " ticks need %" PRId64 " bytes, and unreleased frames "
         "hold %" PRId64 ", but the memory limit is %" PRId64
         " (memory_limit); take shorter steps, "
         "release frames, or record less",
         ticks, bytes, (int64_t)runtime->frame_bytes, (int64_t)runtime->frame_limit);
}

static void attach_slab(void *context) {
    nb_frame *frame = context;
    int64_t bytes = 0;
    Track **tracks = frame->manifest->tracks.items;
    for (int k = 0; k < frame->manifest->tracks.count; k++)
        bytes += part_bytes(tracks[k], frame->parts[k].count);
    if (!bytes)
        return;
    frame->slab = take_slab(frame->runtime, bytes);
    char *at = frame->slab->memory;
    for (int k = 0; k < frame->manifest->tracks.count; k++) {
        frame->parts[k].samples = at;
        at += part_bytes(tracks[k], frame->parts[k].count);
        if (frame->manifest->may_stop && tracks[k]->ticks_name &&
            part_bytes(tracks[k], frame->parts[k].count))
            frame->parts[k].stop_ticks =
                allocate((size_t)tracks[k]->form.shape[1] * sizeof(double));
    }
}

nb_frame *frame_new(Runtime *runtime, Manifest *manifest, int64_t first_tick, int64_t ticks) {
    nb_frame *frame = allocate(sizeof *frame + (size_t)manifest->tracks.count * sizeof(Part));
    int64_t bytes = 0;
    frame->runtime = runtime_retain(runtime);
    frame->manifest = manifest_retain(manifest);
    frame->first_tick = first_tick;
    pthread_mutex_init(&frame->reading, NULL);
    for (int k = 0; k < manifest->tracks.count; k++) {
        const Track *track = manifest->tracks.items[k];
        int64_t count = samples_between(track->window, first_tick, first_tick + ticks);
        frame->parts[k].count = count;
        bytes = size_add(bytes, part_bytes(track, count));
    }
    if (bytes && size_add(bytes, runtime->frame_bytes) > runtime->frame_limit) {
        frame_free(frame);
        refuse_size(runtime, ticks, bytes);
    }
    Failure failure;
    if (!attempt(&failure, attach_slab, frame)) {
        frame_free(frame);
        fail_again(&failure);
    }
    frame->bytes = bytes;
    runtime->frame_bytes += bytes;
    return frame;
}

void frame_stop_counting(nb_frame *frame) {
    frame->runtime->frame_bytes -= frame->bytes;
    frame->bytes = 0;
}

void frame_free(nb_frame *frame) {
    if (!frame)
        return;
    frame_stop_counting(frame);
    for (int k = 0; k < frame->manifest->tracks.count; k++) {
        give_rows_back(frame->runtime, frame->parts[k].rows);
        free(frame->parts[k].stop_ticks);
    }
    give_slab_back(frame->runtime, frame->slab);
    manifest_release(frame->manifest);
    runtime_release(frame->runtime);
    pthread_mutex_destroy(&frame->reading);
    free(frame);
}

static int64_t tick_of_sample(const nb_frame *frame, const Track *track, int64_t sample) {
    Window window = track->window;
    return window.from + (samples_before(window, frame->first_tick) + sample) * window.every;
}

static void fill_with_nan(char *samples, int64_t first, int64_t count, int32_t dtype) {
    for (int64_t k = first; k < first + count; k++)
        if (dtype == NB_FLOAT32)
            ((float *)samples)[k] = NAN;
        else
            ((double *)samples)[k] = NAN;
}

/* No launch writes the samples of a simulation that has stopped. */
static void blank_stopped(const nb_frame *frame, const Track *track, const Part *part) {
    int64_t rows = track->form.shape[1], items = array_count(&track->form) / rows;
    for (int64_t sample = 0; sample < part->count; sample++) {
        double tick = (double)tick_of_sample(frame, track, sample);
        for (int64_t row = 0; row < rows; row++)
            if (part->stop_ticks[row] <= tick)
                fill_with_nan(part->samples, (sample * rows + row) * items, items,
                              track->form.dtype);
    }
}

static void await_samples(nb_frame *frame) {
    Runtime *runtime = frame->runtime;
    pthread_mutex_lock(&runtime->mutex);
    while (frame->work)
        pthread_cond_wait(&runtime->changed, &runtime->mutex);
    bool is_lost = frame->is_lost;
    pthread_mutex_unlock(&runtime->mutex);
    if (is_lost)
        repeat_failure(runtime);
    if (frame->slab)
        runtime->device->ops->wait(runtime->device, frame->slab->filled);
    for (int k = 0; frame->has_stops && k < frame->manifest->tracks.count; k++)
        if (frame->parts[k].stop_ticks)
            blank_stopped(frame, frame->manifest->tracks.items[k], &frame->parts[k]);
    frame->has_arrived = true;
}

typedef struct Reading {
    nb_frame *frame;
    const Track *track;
    Part *part;
    bool wants_rows;
    Arena *scratch;
} Reading;

/* Rows do not count against the limit: their number is not known when the step is accepted. */
static int64_t *room_for_rows(const Reading *reading, int64_t count, int64_t columns) {
    Part *part = reading->part;
    if (part->rows.items) /* from a read that failed */
        return part->rows.items;
    int64_t bytes = size_mul(count, columns * (int64_t)sizeof(int64_t));
    part->rows = take_rows(reading->frame->runtime, bytes);
    if (!part->rows.items)
        fail(NB_NO_MEMORY,
             "'%s' has %" PRId64 " rows in this frame, which need %" PRId64 " bytes, more than is "
             "free; take shorter steps, or record fewer simulations",
             reading->track->name, count, bytes);
    part->row_count = count;
    return part->rows.items;
}

static void make_rows(const Reading *reading) {
    Part *part = reading->part;
    if (reading->track->ticks_name) {
        int64_t *ticks = room_for_rows(reading, part->count, 1);
        for (int64_t k = 0; k < part->count; k++)
            ticks[k] =
                tick_of_sample(reading->frame, reading->track, k) - (reading->track->span - 1);
    } else {
        Raster raster = {.track = reading->track,
                         .bits = (const uint32_t *)part->samples,
                         .first_tick = tick_of_sample(reading->frame, reading->track, 0),
                         .ticks = part->count,
                         .threads = reading->frame->runtime->device->threads};
        int64_t spikes = count_spikes(&raster, reading->scratch);
        list_spikes(&raster, room_for_rows(reading, spikes, 3));
    }
    part->has_rows = true;
}

static void prepare_part(void *context) {
    const Reading *reading = context;
    if (!reading->frame->has_arrived)
        await_samples(reading->frame);
    if (reading->wants_rows && !reading->part->has_rows)
        make_rows(reading);
}

static Reading find_part(nb_frame *frame, Arena *scratch, const char *name) {
    const Manifest *manifest = frame->manifest;
    for (int k = 0; k < manifest->tracks.count; k++) {
        const Track *track = manifest->tracks.items[k];
        bool is_ticks = track->ticks_name && same_text(name, track->ticks_name);
        if (is_ticks || same_text(name, track->name))
            return (Reading){frame, track, &frame->parts[k], is_ticks || !track->ticks_name,
                             scratch};
    }
    Strings known = {0};
    FOR_EACH (track, manifest->tracks) {
        PUSH(scratch, known, track->name);
        if (track->ticks_name)
            PUSH(scratch, known, track->ticks_name);
    }
    fail(NB_INVALID,
         "the frame has no record '%.200s'%s (states and measures are read with nb_get)", name,
         known.count ? suggestion(scratch, name, known) : "; the configuration records nothing");
}

nb_array frame_view(nb_frame *frame, Arena *scratch, const char *name) {
    static _Alignas(PART_ALIGNMENT) char nothing[1];
    refuse_if_inherited(frame->runtime);
    Reading reading = find_part(frame, scratch, name);
    Failure failure;
    pthread_mutex_lock(&frame->reading);
    bool is_ready = attempt(&failure, prepare_part, &reading);
    pthread_mutex_unlock(&frame->reading);
    if (!is_ready && failure.status == NB_DEVICE) {
        note_failure(frame->runtime, &failure);
        repeat_failure(frame->runtime);
    }
    if (!is_ready)
        fail_again(&failure);

    const Part *part = reading.part;
    nb_array view = reading.track->form;
    if (reading.wants_rows && reading.track->ticks_name)
        view = (nb_array){.dtype = NB_INT64, .ndim = 1};
    view.data = reading.wants_rows ? (void *)part->rows.items
                : part->samples    ? part->samples
                                   : nothing;
    view.shape[0] = reading.wants_rows ? part->row_count : part->count;
    return view;
}

void frame_copy(nb_frame *frame, Arena *scratch, const char *name, const nb_array *into) {
    check_array("nb_copy", into);
    nb_array view = frame_view(frame, scratch, name);
    check_same_shape(scratch, "nb_copy", name, &view, into);
    frame->runtime->device->ops->deliver(frame->runtime->device, into, &view);
}
