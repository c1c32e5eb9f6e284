/* The batch: its axes, and which of its simulations are held. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/terms.h"
#include "core/model/values.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_SIMULATIONS ((int64_t)1 << 40)
enum { MAX_AXES = 256 };

/* How many entries a `set` gives its target; 0 for an expression, which fits any number. */
static int64_t set_length(Network *net, Entry values) {
    if (json_is_string(values.json))
        return 0;
    if (json_is_array(values.json)) {
        if (!length_of(values))
            refuse(values.place, "the list is empty; an axis needs at least one entry");
        return length_of(values);
    }
    if (member(net, values, "file").json)
        return read_rows(net, values, 1).count;
    Entry range = member(net, values, "linspace");
    return whole_of(item_at(net, range.json ? range : member(net, values, "logspace"), 2));
}

static void agree_on_count(Axis *axis, const char **witness, int64_t count, const char *who) {
    if (count && axis->count && count != axis->count)
        refuse(axis->entry.place,
               "'%s' has %" PRId64 " entries, but '%s' has %" PRId64 "; the lists of one axis are "
               "taken in step. For all combinations, give each an axis of its own",
               who, count, *witness, axis->count);
    if (count) {
        axis->count = count;
        *witness = who;
    }
}

static void count_entries(Network *net, Axis *axis) {
    const char *witness = "count";
    Entry set = member(net, axis->entry, "set"), file = member(net, axis->entry, "file");
    agree_on_count(axis, &witness, whole_of(member(net, axis->entry, "count")), "count");
    if (file.json) {
        axis->table = read_file(net, axis->entry, (DataOptions){.needs_header = true});
        agree_on_count(axis, &witness, axis->table.shape[0], text_of(file));
    }
    Strings targets = sorted_keys(net, set);
    FOR_EACH (target, targets)
        agree_on_count(axis, &witness, set_length(net, member(net, set, target)), target);
    if (!axis->count)
        refuse(axis->entry.place, "nothing tells the axis's length; add \"count\"");
}

static void read_axis(Network *net, Entry entry) {
    Axis *axis = NEW(net->arena, Axis);
    Entry name = member(net, entry, "axis");
    *axis = (Axis){.name = text_of(name), .entry = entry};
    if (same_text(axis->name, "simulation"))
        refuse(name.place, "'simulation' is a reserved name; choose another");
    FOR_EACH (other, net->axes)
        if (same_text(other->name, axis->name))
            refuse(name.place, "%s is already called '%s'; rename one, or join their lists",
                   other->entry.place, axis->name);
    count_entries(net, axis);
    PUSH(net->arena, net->axes, axis);
}

static void number_simulations(Network *net) {
    double total = 1;
    FOR_EACH (axis, net->axes)
        total *= (double)axis->count;
    if (total > (double)MAX_SIMULATIONS)
        refuse("/batch", "the axes make %.15g simulations; the limit is 2^40 (%" PRId64 ")", total,
               MAX_SIMULATIONS);
    int64_t stride = net->held = net->total = (int64_t)total;
    FOR_EACH (axis, net->axes)
        axis->stride = stride /= axis->count;
}

static void read_slice(Network *net, Entry slice) {
    int64_t first = whole_of(item_at(net, slice, 0)), stop = whole_of(item_at(net, slice, 1));
    if (first >= stop || stop > net->total)
        refuse(slice.place,
               "[%" PRId64 ", %" PRId64 "] is no slice of a batch of %" PRId64
               "; it needs first < stop <= %" PRId64,
               first, stop, net->total, net->total);
    net->first = first;
    net->held = stop - first;
}

static void read_only(Network *net, Entry only) {
    Data list = read_rows(net, only, 1);
    net->held = list.count;
    net->only = NEW_ARRAY(net->arena, int64_t, list.count);
    for (int64_t k = 0; k < list.count; k++) {
        if (!is_index(list.values[k], net->total))
            refuse(place_of_row(net, only, k),
                   "there is no simulation %.15g; the batch has 0 to %" PRId64, list.values[k],
                   net->total - 1);
        net->only[k] = (int64_t)list.values[k];
        if (k && net->only[k] <= net->only[k - 1])
            refuse(place_of_row(net, only, k), "'only' must rise; sort it, and drop repeats");
    }
    Variable *table = add_table(net, "only", TYPE_DOUBLE, list.values, 1);
    table->per_simulation = true;
    net->simulation = read_variable(net, table);
}

void read_axes(Network *net) {
    Entries axes = items_of(net, member(net, net->root, "batch"));
    if (axes.count > MAX_AXES)
        refuse("/batch", "there are %d axes; the limit is %d", axes.count, MAX_AXES);
    FOR_EACH (entry, axes)
        read_axis(net, *entry);
    number_simulations(net);
    net->simulation = add(net->g, builtin(net->g, &FIRST_SIMULATION), builtin(net->g, &ROW));
    Entry slice = member(net, net->root, "slice"), only = member(net, net->root, "only");
    if (slice.json)
        read_slice(net, slice);
    if (only.json)
        read_only(net, only);
    Per per = read_per(net, member(net, member(net, net->root, "noise"), "per"));
    net->noise_stream = per.is_given ? per_stream(net, &per) : net->simulation;
}

int64_t held_position(const Network *net, int64_t simulation) {
    if (!net->only)
        return simulation >= net->first && simulation - net->first < net->held
                   ? simulation - net->first
                   : -1;
    const int64_t *found =
        bsearch(&simulation, net->only, (size_t)net->held, sizeof simulation, compare_int64);
    return found ? found - net->only : -1;
}
