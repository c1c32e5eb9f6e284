#include "dataset.h"

#include "text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {"record", "spikes", "measure", "readout",
                                         "status", "labels", "ticks",   "swept",
                                         "text",   "index",  "times",   "drawn"};

int64_t samples_before(const json_t *record, int64_t tick) {
    if (json_object_get(record, "to"))
        tick = min64(tick, whole_at(record, "to"));
    tick -= max64(whole_at(record, "bin"), 1) - 1;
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

static ArrayKind kind_named(const char *name) {
    for (int k = 0; k < COUNT_OF(kind_names); k++)
        if (same_text(name, kind_names[k]))
            return (ArrayKind)k;
    fail("the library has arrays of the kind %s, which this program is too old to write", name);
}

static const char *dimension_of(const Array *array, int position) {
    return json_string_value(json_array_get(array->zarr.dims, (size_t)position));
}

static const json_t *axis_named(const json_t *plan, const char *name) {
    size_t k = 0;
    json_t *axis = NULL;
    json_array_foreach (json_object_get(plan, "axes"), k, axis)
        if (same_text(text_at(axis, "name"), name))
            return axis;
    return NULL;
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

/* An axis's columns of text come in the order of its `labels`. */
static void find_texts(const Dataset *dataset, Array *array) {
    size_t column = 0;
    FOR_EACH (earlier, dataset)
        column +=
            earlier < array && earlier->kind == TEXT && earlier->described == array->described;
    array->labels = json_object_get(
        json_array_get(json_object_get(array->described, "labels"), column), "texts");
    array->zarr.characters = most_characters(array->labels);
}

static void find_record(const Dataset *dataset, Array *array, const char *name) {
    FOR_EACH (record, dataset)
        if (same_text(record->name, name)) {
            array->zarr.shape[0] = record->zarr.shape[0];
            array->described = record->kind == RECORD ? record->described : NULL;
            record->times = array->kind == TIMES ? array : record->times;
        }
}

/* `entry` is the array's in the description's `result`. */
static void add_array(Dataset *dataset, const Request *request, const char *name,
                      const json_t *entry) {
    check_fit_for_folder(request, name);
    const json_t *plan = request->plan, *coordinates = json_object_get(plan, "coordinates");
    Array *array = &dataset->arrays[dataset->count++];
    *array = (Array){.kind = kind_named(text_at(entry, "kind")),
                     .name = name,
                     .source = text_at(entry, "array")};
    array->described = text_at(entry, "axis")
                           ? axis_named(plan, text_at(entry, "axis"))
                           : json_object_get(json_object_get(plan, "arrays"), array->source);
    Zarr *zarr = &array->zarr;
    zarr->dtype = array->kind == TEXT ? 0 : dtype_named(text_at(entry, "dtype"));
    zarr->dims = json_incref(json_object_get(entry, "dims"));
    zarr->attributes = json_pack("{ss sO*}", "kind", kind_names[array->kind], "unit",
                                 json_object_get(entry, "unit"));
    for (; zarr->ndim < (int)json_array_size(zarr->dims); zarr->ndim++)
        zarr->shape[zarr->ndim] = max64(whole_item(json_object_get(entry, "shape"), zarr->ndim), 0);
    switch (array->kind) {
    case RECORD:
        zarr->shape[0] = samples_before(array->described, request->ticks);
        array->labels = json_object_get(coordinates, dimension_of(array, 1));
        zarr->has_columns = true;
        zarr->is_scattered = array->labels != NULL;
        break;
    case SPIKES:
        json_object_set_new(zarr->attributes, "columns",
                            json_pack("[sss]", "tick", "simulation", "neuron"));
        break;
    case LABELS: array->labels = json_object_get(coordinates, dimension_of(array, 0)); break;
    case TEXT: find_texts(dataset, array); break;
    case TICKS:
    case TIMES: find_record(dataset, array, text_at(entry, "record")); break;
    default: break;
    }
    array->is_tabled = same_text(dimension_of(array, 0), "simulation") && array->kind != TEXT &&
                       (array->kind != READOUT || zarr->ndim == 2);
}

/* The attribute by which xarray knows the coordinates that are not dimensions. */
static json_t *coordinate_names(const Dataset *dataset) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_text(&text, &length);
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
    const char *name = NULL;
    const json_t *result = json_object_get(request->plan, "result");
    json_t *entries = json_object_get(result, "arrays"), *entry = NULL;
    if (!entries)
        fail("the library is older than this program; set NEUROBATCH_LIBRARY to one of the same "
             "release");
    Dataset dataset = {.arrays = allocate((int64_t)json_object_size(entries), sizeof(Array))};
    json_object_foreach (entries, name, entry) {
        ArrayKind kind = kind_named(text_at(entry, "kind"));
        if (format > 1 || (kind != TEXT && kind != DRAWN))
            add_array(&dataset, request, name, entry);
    }
    json_t *axes = json_deep_copy(json_object_get(result, "axes"));
    for (size_t k = 0; format == 1 && k < json_array_size(axes); k++)
        json_object_del(json_array_get(axes, k), "labels");
    dataset.attributes = attributes_of(request, axes, coordinate_names(&dataset));
    return dataset;
}

void free_dataset(Dataset *dataset) {
    FOR_EACH (array, dataset)
        zarr_free(&array->zarr);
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
