#include "dataset.h"

#include "settings.h"
#include "text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {"record", "spikes", "measure", "readout",
                                         "status", "labels", "ticks",   "swept",
                                         "text",   "index",  "times"};

typedef struct Builder {
    const Request *request;
    int64_t format;
    Dataset dataset;
    json_t *taken; /* the names given out */
} Builder;

int64_t samples_before(const json_t *record, int64_t tick) {
    if (json_object_get(record, "to"))
        tick = min64(tick, whole_at(record, "to"));
    return divide_up(max64(tick - whole_at(record, "from"), 0),
                     max64(whole_at(record, "every"), 1));
}

int64_t place_on_axis(const Request *request, const json_t *axis, int64_t row) {
    return simulation_at(request, row) / whole_at(axis, "stride") % whole_at(axis, "count");
}

/* The library allows no other names, but a name becomes a path, so nothing rests on that. */
static void check_fit_for_folder(const Request *request, const char *name) {
    if (!*name || *name == '.' || strpbrk(name, "/\\") || strlen(name) > NAME_MAX)
        refuse("%s: '%s' cannot name an array of the result; take a name of at most %d letters",
               request->name, name, NAME_MAX);
}

/* Takes the string, and appends underscores until it is a free name. */
static Array *add_array(Builder *b, ArrayKind kind, char *name, int32_t dtype) {
    while (json_object_get(b->taken, name)) {
        char *longer = formatted("%s_", name);
        free(name);
        name = longer;
    }
    check_fit_for_folder(b->request, name);
    json_object_set_new(b->taken, name, json_null());
    Array *array = &b->dataset.arrays[b->dataset.count++];
    *array = (Array){.kind = kind, .name = name, .zarr = {.dtype = dtype, .dims = json_array()}};
    array->zarr.attributes = json_pack("{ss}", "kind", kind_names[kind]);
    return array;
}

static void add_dimension(Array *array, const char *name, int64_t length) {
    json_array_append_new(array->zarr.dims, json_string(name));
    array->zarr.shape[array->zarr.ndim++] = length;
}

static const char *dimension_of(const Array *array, int position) {
    return json_string_value(json_array_get(array->zarr.dims, (size_t)position));
}

static void add_described(Builder *b, ArrayKind kind, const char *name, const json_t *described) {
    Array *array =
        add_array(b, kind, formatted("%s", name), dtype_named(text_at(described, "dtype")));
    array->source = name;
    array->described = described;
    const json_t *dims = json_object_get(described, "dims");
    for (size_t d = 0; d < json_array_size(dims); d++)
        add_dimension(array, json_string_value(json_array_get(dims, d)),
                      max64(whole_item(json_object_get(described, "shape"), (int64_t)d), 0));
    if (kind == SPIKES)
        json_object_set_new(array->zarr.attributes, "columns",
                            json_pack("[sss]", "tick", "simulation", "neuron"));
    if (kind == RECORD) {
        array->zarr.shape[0] = samples_before(described, b->request->ticks);
        array->zarr.has_columns = true;
        array->labels = json_object_get(json_object_get(b->request->plan, "coordinates"),
                                        dimension_of(array, 1));
        array->zarr.is_scattered = array->labels != NULL;
    }
}

static void add_outputs(Builder *b) {
    for (ArrayKind kind = RECORD; kind <= STATUS; kind++) {
        const char *name = NULL;
        json_t *described = NULL;
        json_object_foreach (json_object_get(b->request->plan, "arrays"), name, described)
            if (same_text(text_at(described, "kind"), kind_names[kind]))
                add_described(b, kind, name, described);
    }
}

static bool is_lambda(const Dataset *dataset, const char *dimension) {
    FOR_EACH (array, dataset)
        if (array->kind == READOUT && same_text(dimension_of(array, 1), dimension))
            return true;
    return false;
}

static void add_labels(Builder *b) {
    add_dimension(add_array(b, LABELS, formatted("simulation"), NB_INT64), "simulation",
                  b->request->count);
    const char *name = NULL;
    json_t *labels = NULL;
    json_object_foreach (json_object_get(b->request->plan, "coordinates"), name, labels) {
        int32_t dtype = is_lambda(&b->dataset, name) ? NB_FLOAT64 : NB_INT64;
        Array *array = add_array(b, LABELS, formatted("%s", name), dtype);
        array->labels = labels;
        add_dimension(array, name, (int64_t)json_array_size(labels));
    }
}

/* Gives the names of the axis's swept arrays. */
static json_t *add_swept(Builder *b, const json_t *axis) {
    size_t k = 0;
    json_t *names = json_array(), *target = NULL;
    json_array_foreach (json_object_get(axis, "targets"), k, target) {
        const char *written = text_at(target, "target");
        Array *array = add_array(b, SWEPT, without_spaces(written, strlen(written)), NB_FLOAT64);
        array->source = text_at(target, "array");
        array->described = axis;
        add_dimension(array, "simulation", b->request->count);
        json_array_append_new(names, json_string(array->name));
    }
    return names;
}

static int64_t most_characters(const json_t *texts) {
    int64_t most = 1;
    for (size_t k = 0; k < json_array_size(texts); k++) {
        int64_t count = 0;
        for (const char *at = json_string_value(json_array_get(texts, k)); *at; at++)
            count += (*at & 0xC0) != 0x80;
        most = max64(most, count);
    }
    return most;
}

/* A column may have any name, even that of a dimension which has no coordinate. */
static void reserve_dimensions(Builder *b) {
    FOR_EACH (array, &b->dataset)
        for (int d = array->kind == RECORD; d < array->zarr.ndim; d++)
            json_object_set_new(b->taken, dimension_of(array, d), json_null());
}

static void add_texts(Builder *b, const json_t *axis, json_t *entry) {
    const json_t *columns = json_object_get(axis, "labels");
    if (!columns || b->format == 1)
        return;
    reserve_dimensions(b);
    size_t k = 0;
    json_t *names = json_array(), *column = NULL;
    json_array_foreach (columns, k, column) {
        Array *array = add_array(b, TEXT, formatted("%s", text_at(column, "name")), 0);
        array->described = axis;
        array->labels = json_object_get(column, "texts");
        array->zarr.characters = most_characters(array->labels);
        add_dimension(array, "simulation", b->request->count);
        json_array_append_new(names, json_string(array->name));
    }
    json_object_set_new(entry, "labels", names);
}

/* Gives the attribute `axes`. */
static json_t *add_axes(Builder *b) {
    size_t k = 0;
    json_t *axes = json_object_get(b->request->plan, "axes"), *entries = json_array(), *axis = NULL;
    json_array_foreach (axes, k, axis)
        json_array_append_new(entries, json_pack("{ss sO sO so}", "name", text_at(axis, "name"),
                                                 "count", json_object_get(axis, "count"), "stride",
                                                 json_object_get(axis, "stride"), "targets",
                                                 add_swept(b, axis)));
    json_array_foreach (axes, k, axis)
        add_texts(b, axis, json_array_get(entries, k));
    json_array_foreach (axes, k, axis) {
        const char *name = text_at(axis, "name");
        const char *suffix = json_object_get(b->taken, name) ? "_index" : "";
        Array *array = add_array(b, INDEX, formatted("%s%s", name, suffix), NB_INT64);
        array->described = axis;
        add_dimension(array, "simulation", b->request->count);
        json_object_set_new(json_array_get(entries, k), "index", json_string(array->name));
    }
    return entries;
}

static void add_times(Builder *b, Array *record) {
    Array *times = record->times =
        add_array(b, TIMES, formatted("%s_time", record->name), NB_FLOAT64);
    if (record->kind == RECORD) {
        json_array_set_new(record->zarr.dims, 0, json_string(times->name));
        Array *ticks = add_array(b, TICKS, formatted("%s.tick", record->name), NB_INT64);
        add_dimension(ticks, times->name, record->zarr.shape[0]);
        ticks->described = times->described = record->described;
    }
    add_dimension(times, dimension_of(record, 0), record->zarr.shape[0]);
}

/* The attribute by which xarray knows the coordinates that are not dimensions. */
static json_t *coordinate_names(const Dataset *dataset) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        fail("out of memory");
    FOR_EACH (array, dataset)
        if (array->kind >= LABELS && !same_text(array->name, dimension_of(array, 0)))
            fprintf(stream, "%s%s", ftell(stream) ? " " : "", array->name);
    fclose(stream);
    json_t *names = json_string(text);
    free(text);
    return names;
}

static json_t *attributes_of(const Request *request, json_t *axes, json_t *coordinates) {
    static const char *const described[] = {"digest",      "version", "device",
                                            "device_name", "dt",      "batch_simulations"};
    const Options *options = request->options;
    json_t *attributes =
        json_pack("{si sb ss sI so so}", "neurobatch_format", STORE_FORMAT, "complete", false,
                  "configuration", request->text, "ticks", (json_int_t)request->ticks, "axes", axes,
                  "coordinates", coordinates);
    for (int k = 0; k < COUNT_OF(described); k++)
        json_object_set(attributes, described[k], json_object_get(request->whole, described[k]));
    if (options->shards)
        json_object_set_new(
            attributes, "shard",
            json_pack("[II]", (json_int_t)options->shard, (json_int_t)options->shards));
    return attributes;
}

Dataset plan_dataset(const Request *request, int64_t format) {
    const json_t *axes_described = json_object_get(request->plan, "axes");
    size_t most = 2 * json_object_size(json_object_get(request->plan, "arrays")) +
                  json_object_size(json_object_get(request->plan, "coordinates")) + 1;
    for (size_t k = 0; k < json_array_size(axes_described); k++)
        most += 1 + json_array_size(json_object_get(json_array_get(axes_described, k), "labels"));
    Builder b = {request, format, {.arrays = allocate((int64_t)most, sizeof(Array))}, NULL};
    b.taken = json_pack("{sn}", "zarr.json");
    add_outputs(&b);
    add_labels(&b);
    json_t *axes = add_axes(&b);
    FOR_EACH (array, &b.dataset)
        if (array->kind == RECORD || array->kind == SPIKES)
            add_times(&b, array);
    FOR_EACH (array, &b.dataset)
        array->is_tabled = same_text(dimension_of(array, 0), "simulation") && array->kind != TEXT &&
                           (array->kind != READOUT || array->zarr.ndim == 2);
    b.dataset.attributes = attributes_of(request, axes, coordinate_names(&b.dataset));
    json_decref(b.taken);
    return b.dataset;
}

void free_dataset(Dataset *dataset) {
    FOR_EACH (array, dataset) {
        zarr_free(&array->zarr);
        free(array->name);
    }
    free(dataset->arrays);
    json_decref(dataset->attributes);
}

bool is_fetched(const Array *array) {
    return array->source && array->kind != RECORD && array->kind != SPIKES;
}

bool holds_spikes(const Array *array) {
    return array->kind == SPIKES || (array->kind == TIMES && !array->described);
}

Array *array_of_kind(const Dataset *dataset, ArrayKind kind) {
    FOR_EACH (array, dataset)
        if (array->kind == kind)
            return array;
    return NULL;
}

double dataset_bytes(const Dataset *dataset) {
    double bytes = 0;
    FOR_EACH (array, dataset)
        bytes += zarr_bytes(&array->zarr);
    return bytes;
}
