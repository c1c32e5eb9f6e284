#include "slice.h"

#include "chunks.h"
#include "spool.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>

/* Each slice has a batch of its own, because a batch keeps its old configuration in memory until
 * the new one is there. */
bool open_slice(Slice *slice, const Request *request, Store *store, Range range) {
    nb_batch *batch = open_batch(request->options->library);
    char *config = config_of_range(request, range);
    nb_status status = nb.configure(batch, config);
    free(config);
    if (status == NB_NO_MEMORY && range.stop - range.first > 1) {
        nb.finalize(batch);
        return false;
    }
    if (range.first == 0)
        check_input(batch, status, request->name);
    check_running(batch, status);
    double interval = request->options->checkpoint_seconds;
    *slice = (Slice){request, store, range, batch, .description = describe(batch)};
    slice->pace =
        start_pace(&store->dataset, slice->description, interval > 0 ? interval : INFINITY);
    return true;
}

void close_slice(Slice *slice) {
    nb.finalize(slice->batch);
    json_decref(slice->description);
    *slice = (Slice){0};
}

static bool holds(const Slice *slice, int64_t simulation) {
    return simulation >= simulation_at(slice->request, slice->range.first) &&
           simulation <= simulation_at(slice->request, slice->range.stop - 1);
}

/* The frame has those of the listed simulations that the slice holds, in their listed order. */
static void write_listed(const Slice *slice, Array *record, Box box, const char *data,
                         int64_t stride) {
    int64_t listed = zarr_columns(&record->zarr);
    for (box.column = 0; box.column < listed; box.column += box.columns + 1) {
        box.columns = 0;
        while (box.column + box.columns < listed &&
               holds(slice, whole_item(record->labels, box.column + box.columns)))
            box.columns++;
        zarr_write(&record->zarr, box, data, stride);
        data += box.columns * zarr_cell_bytes(&record->zarr);
    }
}

static void write_samples(const Slice *slice, Array *record, int64_t tick, const nb_array *view) {
    Box box = {samples_before(record->described, tick), view->shape[0], slice->range.first,
               view->shape[1]};
    int64_t stride = box.columns * zarr_cell_bytes(&record->zarr);
    if (!box.rows || !stride)
        return;
    if (record->labels)
        write_listed(slice, record, box, view->data, stride);
    else
        zarr_write(&record->zarr, box, view->data, stride);
}

/* Gives the number of spikes. */
static int64_t write_frame(const Slice *slice, Step step) {
    int64_t spikes = 0;
    FOR_EACH (array, &slice->store->dataset) {
        if (array->kind != RECORD && array->kind != SPIKES)
            continue;
        nb_array view;
        check_running(slice->batch, nb.read(slice->batch, step.frame, array->source, &view));
        if (array->kind == RECORD) {
            write_samples(slice, array, step.tick, &view);
        } else {
            spool_spikes(slice->store, array, &view);
            spikes += view.shape[0];
        }
    }
    nb.release(step.frame);
    return spikes;
}

/* The caller frees the result. */
static void *fetch(const Slice *slice, const Array *array) {
    const json_t *arrays = json_object_get(slice->description, "arrays");
    nb_array into = float64_like(json_object_get(arrays, array->source), &(int64_t){0});
    into.dtype = array->zarr.dtype;
    into.data = allocate(into.shape[0], zarr_cell_bytes(&array->zarr));
    check_running(slice->batch, nb.get(slice->batch, array->source, &into));
    return into.data;
}

void settle_slice(Slice *slice) {
    Step step = slice->in_flight;
    if (!step.ticks)
        return;
    int64_t spikes = 0;
    if (step.frame)
        spikes = write_frame(slice, step);
    else /* nb_get waits for the steps before it */
        free(fetch(slice, array_of_kind(&slice->store->dataset, STATUS)));
    double now = seconds_now();
    learn_pace(&slice->pace, step.ticks, now - slice->last_arrival, spikes);
    slice->last_arrival = now;
    slice->in_flight = (Step){0};
}

/* Where the frame does not fit, gives back the one in flight, and then shortens the step. */
static Step queue_step(Slice *slice) {
    Step step = {slice->tick, next_step(&slice->pace, slice->tick, slice->request->ticks), NULL};
    if (!slice->in_flight.ticks)
        slice->last_arrival = seconds_now();
    for (;;) {
        bool records = records_anything(&slice->pace, step.tick, step.ticks);
        nb_status status = nb.step(slice->batch, step.ticks, records ? &step.frame : NULL);
        if (status != NB_NO_MEMORY || (!slice->in_flight.ticks && step.ticks == 1)) {
            check_running(slice->batch, status);
            return step;
        }
        if (!slice->in_flight.ticks)
            step.ticks /= 2;
        settle_slice(slice);
    }
}

void advance_slice(Slice *slice) {
    Step step = queue_step(slice);
    slice->tick += step.ticks;
    settle_slice(slice);
    slice->in_flight = step;
    if (!step.frame)
        settle_slice(slice);
}

void fetch_arrays(Slice *slice, ArrayKind kind) {
    Range range = slice->range;
    FOR_EACH (array, &slice->store->dataset)
        if (array->kind == kind) {
            void *rows = fetch(slice, array);
            zarr_write_rows(&array->zarr, range.first, range.stop - range.first, rows);
            free(rows);
        }
}
