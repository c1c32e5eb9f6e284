#include "core/model/entry.h"

#include "core/model/terms.h"

#include <inttypes.h>
#include <stdlib.h>

Entry member(const Network *net, Entry object, const char *key) {
    return (Entry){json_object_get(object.json, key), place_of(net->arena, object.place, key)};
}

Entry item_at(const Network *net, Entry list, int64_t index) {
    return (Entry){json_array_get(list.json, (size_t)index),
                   formatted(net->arena, "%s/%" PRId64, list.place, index)};
}

Entries items_of(const Network *net, Entry list) {
    Entries items = {0};
    for (int64_t k = 0; k < length_of(list); k++) {
        Entry *item = NEW(net->arena, Entry);
        *item = item_at(net, list, k);
        PUSH(net->arena, items, item);
    }
    return items;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Strings sorted_keys(const Network *net, Entry object) {
    Strings keys = {0};
    for (void *at = json_object_iter(object.json); at; at = json_object_iter_next(object.json, at))
        PUSH(net->arena, keys, json_object_iter_key(at));
    if (keys.count)
        qsort((void *)keys.items, keys.count, sizeof *keys.items, compare_texts);
    return keys;
}

int choice_of(Entry entry, const char *const *choices) {
    for (int k = 0; entry.json && choices[k]; k++)
        if (same_text(choices[k], text_of(entry)))
            return k;
    return 0;
}

int64_t read_ticks(const Network *net, Entry time) {
    double ticks = ticks_in(number_of(time), net->dt);
    if (ticks > (double)MAX_TICKS)
        refuse(time.place, "%g is %.4g ticks; the limit is 2^58 (%" PRId64 ")", number_of(time),
               ticks, MAX_TICKS);
    return (int64_t)ticks;
}

/* Places are made only for a list that is wrong, because lists can be long. */
static bool has_shape(const json_t *json, const Data *data, int depth) {
    if (depth == data->ndim)
        return json_is_number(json);
    if (!json_is_array(json) || (int64_t)json_array_size(json) != data->shape[depth])
        return false;
    for (size_t k = 0; k < json_array_size(json); k++)
        if (!has_shape(json_array_get(json, k), data, depth + 1))
            return false;
    return true;
}

static _Noreturn void refuse_ragged(const Network *net, Entry list, const Data *data) {
    for (int depth = 0; depth < data->ndim; depth++) {
        if (length_of(list) != data->shape[depth] || !json_is_array(list.json))
            refuse(list.place,
                   "expected a list of %" PRId64 ", as in the first row; the list is ragged",
                   data->shape[depth]);
        int64_t k = 0;
        while (has_shape(json_array_get(list.json, (size_t)k), data, depth + 1))
            k++;
        list = item_at(net, list, k);
    }
    refuse(list.place, "expected a number, as in the first row; the list is ragged");
}

static void flatten(const json_t *json, Data *data) {
    if (json_is_number(json))
        data->values[data->count++] = json_number_value(json);
    for (size_t k = 0; k < json_array_size(json); k++)
        flatten(json_array_get(json, k), data);
}

Data read_list(const Network *net, Entry list) {
    Data data = {0};
    int64_t count = 1;
    for (json_t *row = list.json; json_is_array(row); row = json_array_get(row, 0)) {
        if (data.ndim == DATA_MAX_DIMS)
            refuse(list.place, "the list has more than %d dimensions", DATA_MAX_DIMS);
        data.shape[data.ndim++] = (int64_t)json_array_size(row);
        count = size_mul(count, (int64_t)json_array_size(row));
    }
    if (!has_shape(list.json, &data, 0))
        refuse_ragged(net, list, &data);
    data.values = NEW_ARRAY(net->arena, double, count);
    flatten(list.json, &data);
    return data;
}

/* Folded in by exclusive or, so that the order in which files are read does not matter. */
static void digest_file(Network *net, const char *place, const Data *data, bool with_header) {
    Sha256 hash;
    unsigned char digest[DIGEST_BYTES];
    sha256_start(&hash);
    sha256_add(&hash, place, strlen(place) + 1);
    sha256_add(&hash, data->values, (size_t)data->count * sizeof(double));
    if (with_header)
        FOR_EACH (name, data->header)
            sha256_add(&hash, name, strlen(name) + 1);
    /* Release 0.1.0 skipped a column without a name, and its digests must stay. */
    FOR_EACH (column, data->labels)
        if (with_header && *column->name)
            FOR_EACH (text, column->texts)
                sha256_add(&hash, text, strlen(text) + 1);
    sha256_finish(&hash, digest);
    for (int k = 0; k < DIGEST_BYTES; k++)
        net->file_digest[k] ^= digest[k];
}

static void read_arrangement(Network *net, Entry object, DataOptions *options) {
    Entries columns = items_of(net, member(net, object, "columns"));
    FOR_EACH (column, columns) {
        Pick *pick = NEW(net->arena, Pick);
        *pick = (Pick){text_of(*column), whole_of(*column)};
        PUSH(net->arena, options->columns, pick);
    }
    options->transpose = json_is_true(member(net, object, "transpose").json);
}

Data read_file(Network *net, Entry object, DataOptions options) {
    Entry path = member(net, object, "file");
    Data *data = map_get(&net->read_files, path.json);
    if (data)
        return *data; /* named by a model that several groups use */
    data = NEW(net->arena, Data);
    read_arrangement(net, object, &options);
    *data = read_data_file(net->arena, &net->files, path.place, text_of(path), &options);
    digest_file(net, path.place, data, options.needs_header);
    FOR_EACH (warning, data->warnings)
        PUSH(net->arena, net->warnings, warning);
    map_put(&net->read_files, path.json, data);
    PUSH(net->arena, net->paths, text_of(path));
    return *data;
}

Data read_rows(Network *net, Entry entry, int64_t columns) {
    Entry file = member(net, entry, "file");
    if (!file.json)
        return read_list(net, entry);
    Data data = read_file(net, entry, (DataOptions){0});
    bool is_vector = data.ndim == 1 || (data.ndim == 2 && min64(data.shape[0], data.shape[1]) == 1);
    if (columns == 1 ? !is_vector || !data.count : data.ndim != 2 || data.shape[1] != columns)
        refuse(file.place, "%s has the shape %s, but needs %s", text_of(file),
               shape_text(net->arena, data.ndim, data.shape),
               columns == 1 ? "one row or one column of numbers"
                            : formatted(net->arena, "%" PRId64 " columns", columns));
    return data;
}

const char *place_of_row(const Network *net, Entry entry, int64_t row) {
    Entry file = member(net, entry, "file");
    if (!file.json)
        return item_at(net, entry, row).place;
    return formatted(net->arena, "%s: %s, entry %" PRId64, file.place, text_of(file), row);
}

void check_not_reserved(const char *name, const char *place) {
    static const char *const reserved[] = {"t",     "dt",     "pi",     "i",         "j",    "N",
                                           "N_pre", "N_post", "xi",     "pre",       "post", "and",
                                           "or",    "not",    "status", "simulation"};
    bool is_reserved = strncmp(name, "xi_", 3) == 0;
    for (int k = 0; k < COUNT_OF(reserved); k++)
        is_reserved |= same_text(name, reserved[k]);
    if (is_reserved)
        refuse(place, "'%s' is a reserved name; choose another", name);
}

void claim_name(Network *net, const char *name, const char *place) {
    check_not_reserved(name, place);
    const char *earlier = map_get(&net->top_level, name);
    if (earlier)
        refuse(place,
               "the name '%s' is taken by %s; top-level parameters, inputs, groups and outputs "
               "share one namespace, so rename one of them",
               name, earlier);
    map_put(&net->top_level, name, place);
}
