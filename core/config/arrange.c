/* The keys `columns` and `transpose`. */
#include "core/base/text.h"
#include "core/config/reader.h"

#include <inttypes.h>

static int64_t place_of_name(const DataFile *file, Strings names, const char *name) {
    int64_t place = -1;
    if (!names.count)
        refuse(file->place,
               "'columns' asks for '%s', but the file has no header with a name for each column; "
               "give places, which count from 0",
               name);
    for (int k = 0; k < names.count; k++) {
        if (!same_text(names.items[k], name))
            continue;
        if (place >= 0)
            refuse(file->place,
                   "columns %" PRId64 " and %d are both called '%s'; give 'columns' the place",
                   place, k, name);
        place = k;
    }
    if (place < 0)
        refuse(file->place, "the header has no column '%s'%s", name,
               suggestion(file->scratch, name, names));
    return place;
}

const int64_t *picked_places(const DataFile *file, Strings names, int64_t count) {
    int64_t *places = NEW_ARRAY(file->scratch, int64_t, file->options->columns.count), k = 0;
    bool *is_picked = NEW_ARRAY(file->scratch, bool, count);
    FOR_EACH (pick, file->options->columns) {
        int64_t place = pick->name ? place_of_name(file, names, pick->name) : pick->place;
        if (place >= count)
            refuse(file->place,
                   "'columns' asks for column %" PRId64 ", but the file has only 0 to %" PRId64,
                   place, count - 1);
        if (is_picked[place])
            refuse(file->place, "'columns' asks twice for column %" PRId64 "; drop one", place);
        is_picked[place] = true;
        places[k++] = place;
    }
    return places;
}

static void check_is_matrix(const DataFile *file, const Data *data, const char *key) {
    if (data->ndim < 1 || data->ndim > 2)
        refuse(file->place, "'%s' needs rows and columns, but the array has the shape %s", key,
               shape_text(file->scratch, data->ndim, data->shape));
}

void keep_columns(const DataFile *file, Data *array) {
    check_is_matrix(file, array, "columns");
    int64_t rows = array->shape[0], columns = array->count / rows;
    int64_t kept = file->options->columns.count;
    const int64_t *places = picked_places(file, (Strings){0}, columns);
    double *row = NEW_ARRAY(file->scratch, double, columns);
    for (int64_t r = 0; r < rows; r++) {
        memcpy(row, array->values + r * columns, (size_t)columns * sizeof *row);
        for (int64_t k = 0; k < kept; k++)
            array->values[r * kept + k] = row[places[k]];
    }
    array->count = rows * kept;
    /* One column is a vector, as it is in a table. */
    array->ndim = kept > 1 ? 2 : 1;
    array->shape[1] = kept;
}

/* The first labels become the header, and the header becomes labels. */
static void swap_names(const DataFile *file, Data *data) {
    TextColumn old = data->labels.count ? *data->labels.items[0] : (TextColumn){.name = ""};
    TextColumn *labels = NEW(file->arena, TextColumn);
    *labels = (TextColumn){old.name, data->header};
    data->header = old.texts;
    data->labels.items = NULL, data->labels.count = 0;
    if (labels->texts.count)
        PUSH(file->arena, data->labels, labels);
    if (file->options->needs_header && !data->header.count)
        refuse(file->place,
               "the rows have no names; under 'transpose', each starts with its target");
}

void transpose(const DataFile *file, Data *data) {
    check_is_matrix(file, data, "transpose");
    if (data->ndim == 1)
        return;
    int64_t rows = data->shape[0], columns = data->shape[1];
    check_room(file, size_mul(data->count, 2 * sizeof(double)));
    double *old = NEW_ARRAY(file->scratch, double, data->count);
    memcpy(old, data->values, (size_t)data->count * sizeof *old);
    for (int64_t r = 0; r < rows; r++)
        for (int64_t c = 0; c < columns; c++)
            data->values[c * rows + r] = old[r * columns + c];
    data->shape[0] = columns;
    data->shape[1] = rows;
    swap_names(file, data);
    if (file->options->tick && data->header.count > 1 && names_times(data->header.items[0]))
        check_times(file, data->header.items[0], old, columns);
}
