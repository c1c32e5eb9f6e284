/* The description: see schemas/description.json. */
#include "core/base/convert.h"
#include "plugin/batch.h"
#include "plugin/result.h"
#include "plugin/writer.h"

static void put_device(Text *json, const nb_batch *batch) {
    const Device *device = device_of(batch);
    put_text(json, "version", nb_version());
    put_text(json, "device", device->id);
    put_text(json, "device_name", device->name);
    if (batch->passed_over.status)
        put_text(json, "device_note", batch->passed_over.message);
    if (device->is_host)
        put_whole(json, "threads", device->target.processors);
}

static void put_counters(Text *json, const Counters *counters) {
    put_open(json, "counters", '{');
    put_whole(json, "compilations", counters->compilations);
    put_whole(json, "cache_hits", counters->cache_hits);
    put_whole(json, "allocations", counters->allocations);
    put_whole(json, "launches", counters->launches);
    put_whole(json, "bytes_in", counters->bytes_in);
    put_whole(json, "bytes_out", counters->bytes_out);
    put_close(json, '}');
}

static void put_warnings(Text *json, const nb_batch *batch, const Engine *engine) {
    const Device *device = device_of(batch);
    put_open(json, "warnings", '[');
    for (int k = 0; engine && k < engine->net->warnings.count; k++)
        put_text(json, NULL, engine->net->warnings.items[k]);
    if (*device->warning)
        put_text(json, NULL, device->warning);
    if (batch->misses_gpu)
        put_text(json, NULL,
                 formatted(json->arena,
                           "the device 'auto' takes the CPU though there is a GPU's driver (if "
                           "that is meant, choose the device 'cpu'): %s",
                           batch->passed_over.message));
    put_close(json, ']');
}

static void put_memory(Text *json, const nb_batch *batch, const Engine *engine) {
    put_open(json, "memory", '{');
    put_whole(json, "limit", engine ? engine->footprint.limit : batch->limit_at_start);
    put_whole(json, "frame_limit",
              engine == batch->engine ? batch->runtime->frame_limit : frame_limit(batch, engine));
    if (engine) {
        put_whole(json, "device_bytes", engine->footprint.device_bytes);
        put_whole(json, "frame_bytes_per_tick", engine->footprint.frame_bytes_per_tick);
        put_whole(json, "simulations_that_fit", engine->footprint.simulations_that_fit);
    }
    put_close(json, '}');
}

static bool has_noise(Groups groups) {
    FOR_EACH (group, groups)
        if (group->draws.count || group->noises.count)
            return true;
    return false;
}

static void put_settings(Text *json, const Engine *engine) {
    const Network *net = engine->net;
    Text digest = {.arena = json->arena};
    put_whole(json, "simulations", net->held);
    put_whole(json, "batch_simulations", net->total);
    if (net->only)
        put_wholes(json, "only", net->only, net->held);
    else
        put_wholes(json, "slice", (int64_t[]){net->first, net->first + net->held}, 2);
    put_whole(json, "tick", engine->tick);
    put_whole(json, "run", engine->run);
    put_real(json, "dt", net->dt);
    if (net->duration >= 0)
        put_whole(json, "duration_ticks", net->duration);
    put_text(json, "precision", dtype_name(dtype_of(net->g->real)));
    put_truth(json, "has_noise", has_noise(net->populations) || has_noise(net->projections));
    put_whole(json, "neurons", net->neurons);
    put_whole(json, "team", engine->compiled->team);
    for (int k = 0; k < DIGEST_BYTES; k++)
        text_add(&digest, "%02x", net->digest[k]);
    put_text(json, "digest", digest.data);
    put_texts(json, "files", net->paths.items, net->paths.count);
}

static void put_labels(Text *json, const Axis *axis) {
    put_open(json, "labels", '[');
    FOR_EACH (column, axis->table.labels) {
        put_open(json, NULL, '{');
        put_text(json, "name", name_for_labels(json->arena, axis, column->name));
        put_texts(json, "texts", column->texts.items, column->texts.count);
        put_close(json, '}');
    }
    put_close(json, ']');
}

static void put_axis(Text *json, const Axis *axis) {
    put_open(json, NULL, '{');
    put_text(json, "name", axis->name);
    put_whole(json, "count", axis->count);
    put_whole(json, "stride", axis->stride);
    put_open(json, "targets", '[');
    FOR_EACH (sweep, axis->sweeps) {
        put_open(json, NULL, '{');
        put_text(json, "target", sweep->target);
        put_text(json, "array", sweep->values->name);
        put_close(json, '}');
    }
    put_close(json, ']');
    if (axis->table.labels.count)
        put_labels(json, axis);
    put_close(json, '}');
}

/* In the caller's arena, so that describing again and again does not grow the network's. */
static const char *dimension_of(Text *json, const Network *net, const Output *output,
                                const char *what) {
    return dimension_name_in(json->arena, net, output->name, what);
}

static void list_array(Text *json, Listing *listing, Listed array) {
    Listed *listed = NEW(json->arena, Listed);
    *listed = array;
    PUSH(json->arena, *listing, listed);
}

static void put_selection(Text *json, Listing *listing, const char *dimension, Selection kept) {
    put_wholes(json, dimension, kept.items, kept.count);
    list_array(json, listing,
               (Listed){dimension, "labels", NB_INT64, {1, {kept.count}, {dimension}}});
}

static void put_coordinates(Text *json, Listing *listing, const Network *net,
                            const Output *output) {
    Selection neurons = output->neurons, simulations = output->simulations;
    if (is_raster(output))
        return;
    if (neurons.items && !output->across && output->section != SECTION_READOUT)
        put_selection(json, listing, output->elements.dims[0], neurons);
    if (neurons.items && same_text(output->stat, "corr"))
        put_selection(json, listing, dimension_of(json, net, output, "other"), neurons);
    if (simulations.items)
        put_selection(json, listing, dimension_of(json, net, output, "simulation"), simulations);
    if (output->section != SECTION_READOUT)
        return;
    const char *lambdas = dimension_of(json, net, output, "lambda");
    list_array(json, listing,
               (Listed){lambdas, "labels", NB_FLOAT64, {1, {output->lambda_count}, {lambdas}}});
    put_open(json, lambdas, '[');
    for (int k = 0; k < output->lambda_count; k++)
        put_real(json, NULL, output->lambdas[k]);
    put_close(json, ']');
}

static void put_window(Text *json, const Output *record) {
    put_whole(json, "from", record->window.from - (record->span - 1));
    put_whole(json, "every", record->window.every);
    if (record->window.to < MAX_TICKS)
        put_whole(json, "to", record->window.to);
    if (record->is_of_spikes && !is_raster(record))
        put_whole(json, "bin", record->span);
}

/* `record` is NULL for an array of the table. */
static void put_array(Text *json, Listing *listing, const char *name, const char *kind,
                      int32_t dtype, Shape shape, bool is_writable, const Output *record) {
    list_array(json, listing, (Listed){name, kind, dtype, shape});
    put_open(json, name, '{');
    put_text(json, "kind", kind);
    put_text(json, "dtype", dtype_name(dtype));
    put_texts(json, "dims", shape.dims, shape.ndim);
    put_wholes(json, "shape", shape.extents, shape.ndim);
    put_truth(json, "writable", is_writable);
    if (record)
        put_window(json, record);
    put_close(json, '}');
}

static void put_record(Text *json, Listing *listing, const Network *net, const Output *output) {
    Shape shape = {0};
    add_dimension(&shape, dimension_of(json, net, output, is_raster(output) ? "spike" : "time"),
                  -1);
    if (is_raster(output)) {
        add_dimension(&shape, dimension_of(json, net, output, "field"), 3);
        put_array(json, listing, output->name, "spikes", NB_INT64, shape, false, output);
        return;
    }
    put_array(json, listing, formatted(json->arena, "%s.tick", output->name), "ticks", NB_INT64,
              shape, false, output);
    add_dimension(&shape,
                  output->simulations.items ? dimension_of(json, net, output, "simulation")
                                            : "simulation",
                  output->simulations.count);
    for (int d = 0; d < output->elements.ndim; d++)
        add_dimension(&shape, output->elements.dims[d], output->elements.extents[d]);
    put_array(json, listing, output->name, "record", dtype_of(net->g->real), shape, false, output);
}

static void put_arrays(Text *json, Listing *listing, const Compiled *c) {
    put_open(json, "arrays", '{');
    FOR_EACH (array, c->net->arrays)
        if (is_public(array))
            put_array(json, listing, array->name, kind_info[array->kind].name,
                      dtype_of(array->type), array->shape, is_settable(array), NULL);
    FOR_EACH (output, c->net->outputs)
        if (output->section == SECTION_RECORD)
            put_record(json, listing, c->net, output);
    put_close(json, '}');
}

static void put_set_warnings(Text *json, const Engine *engine) {
    put_open(json, "set_warnings", '{');
    FOR_EACH (array, engine->net->arrays) {
        const Group *projection = map_get(&engine->wiring, array);
        if (projection)
            put_text(json, array->name,
                     formatted(json->arena,
                               "setting '%s' has no effect on the wiring: the 'connect' of '%s' "
                               "read it once, when the batch was configured; change it in the "
                               "configuration, or sweep it on an axis",
                               array->name, projection->name));
    }
    put_close(json, '}');
}

static void put_configuration(Text *json, nb_batch *batch, const Engine *engine) {
    Listing listing = {0};
    put_settings(json, engine);
    put_set_warnings(json, engine);
    put_whole(json, "pending_ticks",
              engine == batch->engine ? queue_pending_ticks(batch->queue) : 0);
    put_open(json, "axes", '[');
    FOR_EACH (axis, engine->net->axes)
        put_axis(json, axis);
    put_close(json, ']');
    put_open(json, "coordinates", '{');
    FOR_EACH (output, engine->net->outputs)
        put_coordinates(json, &listing, engine->net, output);
    put_close(json, '}');
    put_arrays(json, &listing, engine->compiled);
    put_result(json, engine->net, listing, engine->drawn);
}

const char *describe_batch(nb_batch *batch, const Engine *engine) {
    Text json = {.arena = &batch->scratch};
    put_open(&json, NULL, '{');
    put_device(&json, batch);
    put_truth(&json, "configured", engine != NULL);
    put_warnings(&json, batch, engine);
    put_memory(&json, batch, engine);
    put_counters(&json, &device_of(batch)->counters);
    if (engine)
        put_configuration(&json, batch, engine);
    put_close(&json, '}');
    return json.data;
}
