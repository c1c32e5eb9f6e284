#include "plugin/result.h"

#include "core/base/convert.h"
#include "core/expr/rewrite.h"
#include "plugin/writer.h"

#include <ctype.h>

/* More would swell a store: each takes 8 MB for a million simulations. */
enum { MOST_DRAWN_ELEMENTS = 32 };

typedef struct Column {
    Listed array;
    const char *source; /* the array that is read into it */
    const Axis *axis;
    const char *record; /* whose times or ticks it holds */
} Column;

typedef struct Layout {
    Arena *arena;
    const Network *net;
    LIST(Column) columns;
    Map taken;
} Layout;

const char *name_for_labels(Arena *arena, const Axis *axis, const char *heading) {
    char *name = formatted(arena, "%.60s", heading), *end = name;
    mend_encoding(name);
    for (const char *at = name; *at; at++)
        if (*at & 0x80 || isalnum((unsigned char)*at))
            *end++ = *at;
        else if (end > name && end[-1] != '_')
            *end++ = '_';
    end[end > name && end[-1] == '_' ? -1 : 0] = '\0';
    if (*name && !isdigit((unsigned char)*name))
        return name;
    return formatted(arena, "%s_%s", axis->name, *name ? name : "label");
}

/* Underscores are appended until the name is free. */
static Column *add_column(Layout *layout, Listed array) {
    while (map_get(&layout->taken, array.name))
        array.name = formatted(layout->arena, "%s_", array.name);
    map_put(&layout->taken, array.name, layout);
    Column *column = NEW(layout->arena, Column);
    column->array = array;
    PUSH(layout->arena, layout->columns, column);
    return column;
}

static Column *add_along_simulations(Layout *layout, const char *name, const char *kind,
                                     int32_t dtype, const Axis *axis) {
    Column *column =
        add_column(layout, (Listed){name, kind, dtype, {1, {layout->net->held}, {"simulation"}}});
    column->axis = axis;
    return column;
}

static void add_listed(Layout *layout, Listing listing, const char *kind) {
    FOR_EACH (array, listing)
        if (same_text(array->kind, kind))
            add_column(layout, *array)->source = same_text(kind, "labels") ? NULL : array->name;
}

static void add_swept(Layout *layout, const Axis *axis) {
    FOR_EACH (sweep, axis->sweeps) {
        char *name = formatted(layout->arena, "%s", sweep->target), *end = name;
        for (const char *at = name; *at; at++)
            if (!isspace((unsigned char)*at))
                *end++ = *at;
        *end = '\0';
        add_along_simulations(layout, name, "swept", NB_FLOAT64, axis)->source =
            sweep->values->name;
    }
}

static bool is_drawn(const Network *net, const Variable *array) {
    if (array->kind != KIND_PARAMETER || !array->per_simulation || !array->size ||
        array->size > MOST_DRAWN_ELEMENTS)
        return false;
    FOR_EACH (axis, net->axes)
        FOR_EACH (sweep, axis->sweeps)
            if (same_text(sweep->target, array->name))
                return false; /* it stands there as a swept value */
    Map seen = {.arena = net->arena};
    Nodes nodes = {0};
    collect(&seen, &nodes, array->value);
    FOR_EACH (node, nodes)
        if (node->op == OP_DRAW)
            return true;
    return false;
}

Variables drawn_parameters(const Network *net) {
    Variables drawn = {0};
    FOR_EACH (array, net->arrays)
        if (is_drawn(net, array))
            PUSH(net->arena, drawn, array);
    return drawn;
}

/* A column of labels may have any name, even that of a dimension which has no coordinate. */
static void reserve_dimensions(Layout *layout, Listing listing) {
    FOR_EACH (array, listing)
        for (int d = 0; d < array->shape.ndim; d++)
            if (array->shape.extents[d] >= 0 || same_text(array->kind, "spikes"))
                map_put(&layout->taken, array->shape.dims[d], layout);
}

static void add_axes(Layout *layout, Listing listing) {
    FOR_EACH (axis, layout->net->axes)
        add_swept(layout, axis);
    FOR_EACH (axis, layout->net->axes)
        FOR_EACH (labels, axis->table.labels) {
            reserve_dimensions(layout, listing);
            add_along_simulations(layout, name_for_labels(layout->arena, axis, labels->name),
                                  "text", 0, axis);
        }
    FOR_EACH (axis, layout->net->axes) {
        const char *suffix = map_get(&layout->taken, axis->name) ? "_index" : "";
        add_along_simulations(layout, formatted(layout->arena, "%s%s", axis->name, suffix), "index",
                              NB_INT64, axis);
    }
}

/* A record's streamed dimension takes the name of its times. */
static void add_times(Layout *layout, Listed *record) {
    Listed along = {formatted(layout->arena, "%s_time", record->name),
                    "times",
                    NB_FLOAT64,
                    {1, {-1}, {record->shape.dims[0]}}};
    Column *times = add_column(layout, along);
    times->record = record->name;
    if (same_text(record->kind, "spikes"))
        return;
    record->shape.dims[0] = times->array.shape.dims[0] = times->array.name;
    along = (Listed){formatted(layout->arena, "%s.tick", record->name), "ticks", NB_INT64,
                     times->array.shape};
    add_column(layout, along)->record = record->name;
}

static void add_drawn(Layout *layout, const Variable *array) {
    Listed drawn = {array->name, "drawn", NB_FLOAT64, array->shape};
    drawn.shape.ndim = array->group ? drawn.shape.ndim : 1;
    add_column(layout, drawn)->source = array->name;
}

/* A readout's unit is that of its errors. */
static const char *unit_of(const Network *net, const Listed *array) {
    if (same_text(array->kind, "times") || (net->stop.when && same_text(array->name, "stopped")))
        return json_string_value(json_object_get(net->root.json, "time_unit"));
    const char *ending = strchrnul(array->name, '.');
    bool has_unit = same_text(array->kind, "record") || same_text(array->kind, "measure") ||
                    (same_text(array->kind, "readout") && !same_text(ending, ".weights"));
    size_t length = (size_t)(ending - array->name);
    FOR_EACH (output, net->outputs)
        if (has_unit && strncmp(output->name, array->name, length) == 0 && !output->name[length])
            return json_string_value(json_object_get(output->entry.json, "unit"));
    return NULL;
}

static void put_column(Text *json, const Network *net, const Column *column) {
    const Listed *array = &column->array;
    put_open(json, array->name, '{');
    put_text(json, "kind", array->kind);
    put_text(json, "dtype", array->dtype ? dtype_name(array->dtype) : "text");
    put_texts(json, "dims", array->shape.dims, array->shape.ndim);
    put_wholes(json, "shape", array->shape.extents, array->shape.ndim);
    const char *unit = unit_of(net, array);
    if (unit)
        put_text(json, "unit", unit);
    if (column->source)
        put_text(json, "array", column->source);
    if (column->axis)
        put_text(json, "axis", column->axis->name);
    if (column->record)
        put_text(json, "record", column->record);
    put_close(json, '}');
}

static Strings names_on_axis(const Layout *layout, const Axis *axis, const char *kind) {
    Strings names = {0};
    FOR_EACH (column, layout->columns)
        if (column->axis == axis && same_text(column->array.kind, kind))
            PUSH(layout->arena, names, column->array.name);
    return names;
}

static void put_axis(Text *json, const Layout *layout, const Axis *axis) {
    Strings targets = names_on_axis(layout, axis, "swept"),
            labels = names_on_axis(layout, axis, "text");
    Strings indices = names_on_axis(layout, axis, "index");
    put_open(json, NULL, '{');
    put_text(json, "name", axis->name);
    put_whole(json, "count", axis->count);
    put_whole(json, "stride", axis->stride);
    put_texts(json, "targets", targets.items, targets.count);
    if (labels.count)
        put_texts(json, "labels", labels.items, labels.count);
    FOR_EACH (index, indices)
        put_text(json, "index", index);
    put_close(json, '}');
}

/* Names are given out in this order, on which released results depend. New kinds go last. */
static void add_columns(Layout *layout, Listing listing, Variables drawn) {
    static const char *const outputs[] = {"record", "spikes", "measure", "readout", "status"};
    for (int k = 0; k < COUNT_OF(outputs); k++)
        add_listed(layout, listing, outputs[k]);
    int output_count = layout->columns.count;
    add_along_simulations(layout, "simulation", "labels", NB_INT64, NULL);
    add_listed(layout, listing, "labels");
    add_axes(layout, listing);
    for (int k = 0; k < output_count; k++)
        if (layout->columns.items[k]->array.shape.extents[0] < 0)
            add_times(layout, &layout->columns.items[k]->array);
    FOR_EACH (array, drawn)
        add_drawn(layout, array);
}

void put_result(Text *json, const Network *net, Listing listing, Variables drawn) {
    Layout layout = {json->arena, net, .taken = {.arena = json->arena, .by_text = true}};
    map_put(&layout.taken, "zarr.json", &layout);
    add_columns(&layout, listing, drawn);
    put_open(json, "result", '{');
    put_open(json, "arrays", '{');
    FOR_EACH (column, layout.columns)
        put_column(json, net, column);
    put_close(json, '}');
    put_open(json, "axes", '[');
    FOR_EACH (axis, net->axes)
        put_axis(json, &layout, axis);
    put_close(json, ']');
    put_close(json, '}');
}
