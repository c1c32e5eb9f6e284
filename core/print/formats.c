/* Finding synapses in each format of storage: their ends, their numbers and their places. */
#include "core/print/printer.h"

#include <inttypes.h>

static const Storage *storage_of(const Region *region, const Group *projection) {
    return &plan_of(region->printer->p, projection)->storage;
}

static Node *wiring_row(const Region *region, const Group *projection) {
    const Storage *storage = storage_of(region, projection);
    return region->printer->is_step ? storage->step_row : storage->row;
}

static Operand wiring_item(Region *region, const Group *projection, const Variable *table,
                           const char *index) {
    return print_load(region, table, kernel_home(region->printer, table), scalar(index),
                      wiring_row(region, projection));
}

Operand wiring_word(Region *region, const Group *projection, const char *index) {
    return wiring_item(region, projection, storage_of(region, projection)->bits_in, index);
}

const char *list_item(Region *region, const Group *projection, List list, const char *index) {
    const Variable *table = storage_of(region, projection)->lists.tables[list];
    return table ? wiring_item(region, projection, table, index).text : index;
}

Region *as_synapse(Region *region, const Group *projection, const char *i, const char *j,
                   const char *number) {
    region->group = projection;
    region->element = region->place =
        number ? number : let_int(region, "e", "%s * %" PRId64 " + %s", i, projection->to->size, j);
    region->i = i;
    region->j = j;
    region->slot = NULL;
    region->outer = region->target = NULL;
    return region;
}

/* The caller may know one end already. */
static Region *as_listed_synapse(Region *region, const Group *projection, const char *place,
                                 const char *i, const char *j) {
    i = i ? i : let_int(region, "i", "%s", list_item(region, projection, LIST_SOURCES, place));
    j = j ? j : let_int(region, "j", "%s", list_item(region, projection, LIST_TARGETS, place));
    const char *number =
        has_absent_elements(projection)
            ? NULL
            : let_int(region, "e", "%s", list_item(region, projection, LIST_NUMBERS, place));
    as_synapse(region, projection, i, j, number)->place = place;
    return region;
}

Region *as_numbered_synapse(Region *region, const Group *projection, const char *number) {
    int64_t targets = projection->to->size;
    if (projection->connect == CONNECT_ONE_TO_ONE) {
        const char *neuron = let_int(region, "n", "%s", number);
        return as_synapse(region, projection, neuron, neuron, number);
    }
    if (projection->connect == CONNECT_PAIRS)
        return as_listed_synapse(
            region, projection,
            let_int(region, "place", "%s", list_item(region, projection, LIST_PLACES, number)),
            NULL, NULL);
    const char *i = let_int(region, "i", "%s / %" PRId64, number, targets);
    return as_synapse(region, projection, i,
                      let_int(region, "j", "%s %% %" PRId64, number, targets), number);
}

Region *as_stored_synapse(Region *region, const Group *projection, const char *place) {
    if (storage_of(region, projection)->format == FORMAT_LIST)
        return as_listed_synapse(region, projection, place, NULL, NULL);
    return as_numbered_synapse(region, projection, place);
}

const char *place_count(Region *region, const Group *projection) {
    Arena *arena = region->printer->arena;
    if (!has_absent_elements(projection) || storage_of(region, projection)->format != FORMAT_LIST)
        return formatted(arena, "%" PRId64, projection->size);
    return list_item(region, projection, LIST_IN_STARTS,
                     formatted(arena, "%" PRId64, projection->to->size));
}

static const char *bit_of_pair(Region *synapse) {
    Arena *arena = synapse->printer->arena;
    const Group *projection = synapse->group;
    const char *index = formatted(arena, "%s / 32 * %" PRId64 " + %s", synapse->i,
                                  projection->to->size, synapse->j);
    return formatted(arena, "int_bit(%s, %s)", wiring_word(synapse, projection, index).text,
                     synapse->i);
}

const char *wiring_bit(Region *synapse) {
    return storage_of(synapse, synapse->group)->format == FORMAT_BITMAP ? bit_of_pair(synapse)
                                                                        : NULL;
}

/* A short list is not sorted, and is searched from end to end. */
static const char *search_list(Region *region, const Group *projection, const char *i,
                               const char *j) {
    const Lists *lists = &storage_of(region, projection)->lists;
    const char *place = fresh_name(region->printer, "place");
    bool by_source = lists->order == ORDER_BY_SOURCE && lists->tables[LIST_SOURCES]->is_halved;
    Range range = synapses_of(region, projection, by_source, by_source ? i : j, "0", 1);
    if (lists->tables[LIST_SOURCES]->is_halved) {
        line(region, "const int %s = find_sorted(%s, %s, %s, %s);", place,
             start_of_row(region, lists->tables[by_source ? LIST_TARGETS : LIST_SOURCES],
                          wiring_row(region, projection)),
             range.first, range.stop, by_source ? j : i);
        return place;
    }
    const char *listed = list_item(region, projection, LIST_IN_ORDER, "r");
    line(region, "int %s = -1;", place);
    line(region, "for (int r = %s; r < %s; r++) if (%s == %s) %s = %s;", range.first, range.stop,
         list_item(region, projection, LIST_SOURCES, listed), i, place, listed);
    return place;
}

const char *find_pair(Region *region, const Group *projection, const char *i, const char *j) {
    if (storage_of(region, projection)->format != FORMAT_LIST) {
        const char *bit = wiring_bit(as_synapse(region, projection, i, j, NULL));
        return bit ? bit : "true";
    }
    const char *place = search_list(region, projection, i, j);
    as_listed_synapse(region, projection, let_int(region, "place", "%s < 0 ? 0 : %s", place, place),
                      i, j);
    return formatted(region->printer->arena, "%s >= 0", place);
}

const char *find_numbered(Region *region, const Group *projection, const char *number) {
    as_numbered_synapse(region, projection, number);
    return has_absent_elements(projection) ? find_pair(region, projection, region->i, region->j)
                                           : "true";
}

static const char *share_of(Region *region, Range whole, const char *part, int parts) {
    return let_int(region, "at", "%s + (int)((%s - %s) * (long long)(%s) / %d)", whole.first,
                   whole.stop, whole.first, part, parts);
}

static Range listed_range(Region *region, const Group *projection, List starts, const char *key,
                          int keys) {
    const char *after = formatted(region->printer->arena, "%s + %d", key, keys);
    const char *first = let_int(region, "first", "%s", list_item(region, projection, starts, key));
    return (Range){first,
                   let_int(region, "stop", "%s", list_item(region, projection, starts, after))};
}

/* A source's list has parts of its own, each for other targets. All else is cut evenly. */
Range synapses_of(Region *region, const Group *projection, Direction direction, const char *neuron,
                  const char *part, int parts) {
    Arena *arena = region->printer->arena;
    const Storage *storage = storage_of(region, projection);
    int listed = storage->lists.parts;
    if (storage->format == FORMAT_LIST && direction == BY_SOURCE)
        return listed_range(region, projection, LIST_OUT_STARTS,
                            let_int(region, "key", "%s * %d + %s", neuron, listed, part),
                            listed / parts);
    const Group *others = direction == BY_SOURCE ? projection->to : projection->from;
    Range whole = storage->format == FORMAT_LIST
                      ? listed_range(region, projection, LIST_IN_STARTS, neuron, 1)
                      : (Range){"0", formatted(arena, "%" PRId64, others->size)};
    if (parts == 1)
        return whole;
    const char *first = share_of(region, whole, part, parts);
    return (Range){first, share_of(region, whole, formatted(arena, "%s + 1", part), parts)};
}

Region *at_position(Region *region, const Group *projection, Direction direction,
                    const char *neuron, const char *position) {
    bool by_source = direction == BY_SOURCE;
    if (storage_of(region, projection)->format != FORMAT_LIST)
        return as_synapse(region, projection, by_source ? neuron : position,
                          by_source ? position : neuron, NULL);
    List order = by_source ? LIST_OUT_ORDER : LIST_IN_ORDER;
    const char *place =
        let_int(region, "place", "%s", list_item(region, projection, order, position));
    return as_listed_synapse(region, projection, place, by_source ? neuron : NULL,
                             by_source ? NULL : neuron);
}
