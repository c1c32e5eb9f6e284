#include "core/model/values.h"

#include "core/model/entry.h"
#include "core/model/scope.h"

#include <inttypes.h>

/* A delay's ring, with an item for each tick and source, is indexed with 32 bits. */
enum { MAX_RING_ITEMS = 1 << 30 };

const Axis *axis_named(const Network *net, const char *name, const char *place) {
    Strings known = {0};
    FOR_EACH (axis, net->axes) {
        if (same_text(axis->name, name))
            return axis;
        PUSH(net->arena, known, axis->name);
    }
    refuse(place, "unknown axis '%s'%s", name,
           known.count ? suggestion(net->arena, name, known) : "; the batch has no axes");
}

bool names_axis(const Per *per, const Axis *axis) {
    FOR_EACH (listed, per->axes)
        if (listed == axis)
            return true;
    return false;
}

static void add_per_axis(Network *net, Per *per, Entry name) {
    if (same_text(text_of(name), "simulation")) {
        per->is_simulation = true;
        FOR_EACH (axis, net->axes)
            if (!names_axis(per, axis))
                PUSH(net->arena, per->axes, axis);
        return;
    }
    const Axis *axis = axis_named(net, text_of(name), name.place);
    if (names_axis(per, axis))
        refuse(name.place, "the axis '%s' is named twice; drop one", axis->name);
    PUSH(net->arena, per->axes, axis);
}

Per read_per(Network *net, Entry entry) {
    Per per = {.is_given = entry.json != NULL};
    if (json_is_string(entry.json))
        add_per_axis(net, &per, entry);
    Entries names = items_of(net, entry);
    FOR_EACH (name, names)
        add_per_axis(net, &per, *name);
    return per;
}

static Node *with_digit(Network *net, Node *so_far, const Axis *axis) {
    return add(net->g, times(net->g, so_far, (double)axis->count), axis_index(net, axis));
}

Node *per_stream(Network *net, const Per *per) {
    if (per->is_simulation)
        return net->simulation;
    Node *stream = number(net->g, 0);
    FOR_EACH (axis, net->axes)
        if (names_axis(per, axis))
            stream = with_digit(net, stream, axis);
    return stream;
}

/* Extents, which may be more than a Shape holds. */
typedef struct Extents {
    int64_t *of;
    int count;
} Extents;

/* Extents of 1 may be left out; a file, which may hold a vector as a column, may also add them. */
static bool fits(const Data *data, Extents wanted, bool is_file) {
    int have = 0;
    for (int want = 0; want < wanted.count || have < data->ndim;) {
        bool both_left = want < wanted.count && have < data->ndim;
        if (both_left && wanted.of[want] == data->shape[have])
            want++, have++;
        else if (want < wanted.count && wanted.of[want] == 1)
            want++;
        else if (is_file && have < data->ndim && data->shape[have] == 1)
            have++;
        else
            return false;
    }
    return true;
}

static Extents extents_of(const Network *net, const Group *group, const Per *leading, bool flat) {
    Extents extents = {NEW_ARRAY(net->arena, int64_t, net->axes.count + NB_MAX_DIMS), 0};
    if (flat)
        extents.of[extents.count++] = net->total;
    else if (leading)
        FOR_EACH (axis, leading->axes)
            extents.of[extents.count++] = axis->count;
    for (int d = 0; group && d < group->shape.ndim; d++)
        extents.of[extents.count++] = group->shape.extents[d];
    return extents;
}

static _Noreturn void refuse_shape(const Scope *scope, const Per *per, Entry entry,
                                   const Data *data) {
    const Network *net = scope->net;
    Extents own = extents_of(net, scope->group, NULL, false);
    Extents led = extents_of(net, scope->group, per, per->is_simulation);
    const char *other = per->axes.count ? formatted(net->arena, ", or %s with its 'per'",
                                                    shape_text(net->arena, led.count, led.of))
                        : net->axes.count
                            ? "; to vary it across the batch, set it on an axis or give 'per'"
                            : "";
    refuse(entry.place, "%s has the shape %s, but %s needs %s%s",
           json_is_string(entry.json) ? text_of(entry) : "the list",
           shape_text(net->arena, data->ndim, data->shape),
           scope->group ? formatted(net->arena, "'%s'", scope->group->name)
                        : "a top-level parameter",
           own.count ? shape_text(net->arena, own.count, own.of) : "one number", other);
}

/* Which of the table's rows of elements a simulation takes. */
static Node *table_row(const Scope *scope, const Per *per, Entry entry, const Data *data) {
    Network *net = scope->net;
    bool is_file = json_is_string(entry.json);
    Node *row = number(net->g, 0);
    if (fits(data, extents_of(net, scope->group, NULL, false), is_file))
        return row;
    if (per->is_simulation && fits(data, extents_of(net, scope->group, per, true), is_file))
        return net->simulation;
    if (!fits(data, extents_of(net, scope->group, per, false), is_file))
        refuse_shape(scope, per, entry, data);
    FOR_EACH (axis, per->axes)
        row = with_digit(net, row, axis);
    return row;
}

static Node *from_table(Scope *scope, const Per *per, Entry entry, Extent *extent) {
    Network *net = scope->net;
    Graph *g = net->g;
    bool is_file = json_is_object(entry.json);
    Data data = is_file ? read_file(net, entry, (DataOptions){0}) : read_list(net, entry);
    if (is_file)
        entry = member(net, entry, "file");
    Node *index = table_row(scope, per, entry, &data);
    scope->per_element = true;
    if (!data.count)
        return number(g, 0);
    if (scope->group)
        index = add(g, times(g, index, (double)scope->group->size),
                    as_double(g, element_index(g, scope->group)));
    for (int64_t k = 0; k < data.count; k++)
        extend(extent, data.values[k]);
    return load_item(net, add_table(net, entry.place, TYPE_DOUBLE, data.values, data.count), index);
}

static Node *read_value(Scope *scope, Per per, Entry entry, Extent *extent) {
    Network *net = scope->net;
    Entry own_per = member(net, entry, "per");
    if (own_per.json) {
        if (per.is_given)
            refuse(own_per.place, "'per' is given twice for one value; keep the outer one");
        per = read_per(net, own_per);
        scope->stream = per_stream(net, &per);
        scope->per_element = true;
        scope->per_simulation = per.is_simulation || per.axes.count;
    }
    if (member(net, entry, "file").json)
        return from_table(scope, &per, entry, extent);
    if (json_is_object(entry.json))
        return read_value(scope, per, member(net, entry, "value"), extent);
    if (json_is_array(entry.json))
        return from_table(scope, &per, entry, extent);
    if (json_is_string(entry.json)) {
        extent->has_expression = true;
        return parse_in(scope, entry);
    }
    extend(extent, number_of(entry));
    return stored_number(net, number_of(entry));
}

/* The symbol's value with the axes' targets laid over it; an indexed target wins. */
static Node *swept_value(Scope *scope, const Symbol *symbol, Extent *extent) {
    Network *net = scope->net;
    Sweep *whole = NULL;
    FOR_EACH (sweep, symbol->sweeps)
        whole = sweep->element < 0 ? sweep : whole;
    scope->is_overridden = whole != NULL;
    Node *value = read_value(scope, (Per){0}, symbol->definition, extent);
    if (whole)
        value = sweep_value(net, whole, extent);
    if (symbol->sweeps.count > (whole != NULL)) {
        value = with_indexed_targets(net, symbol, value, extent);
        scope->per_element = true;
    }
    scope->per_simulation |= symbol->sweeps.count > 0;
    return value;
}

/* An axis that is narrowed to 1 needs a name of its own. */
static void add_extent(Network *net, Shape *shape, const char *name, int64_t extent, bool is_wide) {
    add_dimension(shape, is_wide ? name : dimension_name(net, name, "shared"),
                  is_wide ? extent : 1);
}

static Variable *add_named_variable(Network *net, const Symbol *symbol, Variable variable) {
    const Group *group = symbol->group;
    variable.name = full_name(net, symbol);
    add_extent(net, &variable.shape, "simulation", net->held, variable.per_simulation);
    for (int d = 0; group && d < group->shape.ndim; d++)
        add_extent(net, &variable.shape, group->shape.dims[d], group->shape.extents[d],
                   variable.group);
    return add_variable(net, variable);
}

int64_t allow_delay(const Network *net, Group *projection, double longest, const char *place) {
    double ticks = ticks_in(longest, net->dt);
    int64_t limit = MAX_RING_ITEMS / max64(projection->from->size, 2);
    if (ticks > (double)limit)
        refuse(place,
               "a delay of %g is %.15g ticks; for a source of this size the limit is %" PRId64,
               longest, ticks, limit);
    projection->longest_wait = max64(projection->longest_wait, (int64_t)ticks);
    return (int64_t)ticks;
}

static void set_max_delay(Network *net, Group *group, Extent delays) {
    Entry given = group->body.max_delay;
    const char *place = group->delay->definition.place;
    if (delays.has_expression && !given.json)
        refuse(place, "the delay is an expression, so the projection needs 'max_delay': the "
                      "longest delay that it can take");
    double longest = given.json ? number_of(given) : delays.largest;
    group->max_delay = allow_delay(net, group, longest, given.json ? given.place : place);
    double ticks = (double)group->max_delay;
    if (ticks_in(delays.least, net->dt) < 0 || ticks_in(delays.largest, net->dt) > ticks)
        warn(net, place, "some delays lie outside 0 to %g; a simulation that has one gets status 4",
             longest);
}

void define_parameter(Network *net, Symbol *symbol) {
    Group *group = symbol->group;
    Scope scope = new_scope(net, group, USE_PARAMETER, symbol->name);
    Extent extent = {0};
    Node *value = swept_value(&scope, symbol, &extent);
    symbol->variable = add_named_variable(net, symbol,
                                          (Variable){.kind = KIND_PARAMETER,
                                                     .type = TYPE_DOUBLE,
                                                     .per_simulation = scope.per_simulation,
                                                     .group = scope.per_element ? group : NULL,
                                                     .value = value});
    if (group && symbol == group->delay)
        set_max_delay(net, group, extent);
}

void declare_state(Network *net, Symbol *symbol) {
    symbol->variable =
        add_named_variable(net, symbol,
                           (Variable){.kind = KIND_STATE,
                                      .type = symbol->is_precise ? TYPE_DOUBLE : net->g->real,
                                      .per_simulation = true,
                                      .group = symbol->group});
}

void define_initial_value(Network *net, Symbol *symbol) {
    Scope scope = new_scope(net, symbol->group, USE_INITIAL, symbol->name);
    Extent extent = {0};
    symbol->variable->value = swept_value(&scope, symbol, &extent);
}
