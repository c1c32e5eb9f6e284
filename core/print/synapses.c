/* The loops over the synapses that end on a neuron, and over those that a spike reaches, for each
 * format of storage. */
#include "core/print/printer.h"

#include <inttypes.h>

static const Storage *storage_of(const Region *region, const Group *projection) {
    return &plan_of(region->printer->p, projection)->storage;
}

Region *as_synapse(Region *region, const Group *projection, const char *i, const char *j,
                   const char *synapse) {
    region->group = projection;
    region->element =
        synapse ? synapse
                : let_int(region, "e", "%s * %" PRId64 " + %s", i, projection->to->size, j);
    region->i = i;
    region->j = j;
    region->slot = NULL;
    region->outer = region->target = NULL;
    return region;
}

/* `rank` counts the synapses that end on the neuron. */
static Region *onto(Region *region, Region *neuron, const Group *projection, const char *i,
                    const char *synapse, const char *rank) {
    const Program *p = region->printer->p;
    const Plan *plan = plan_of(p, projection);
    const char *j = neuron->element, *slot = neuron->slot;
    as_synapse(region, projection, i, j, synapse)->target = neuron;
    if (slot && plan->in_lanes)
        region->slot = synapse && p->layout.team == 1 ? synapse
                                                      : let_int(region, "s", "%s * %d + %s", slot,
                                                                projection->in_degree, rank);
    return region;
}

static Node *bitmap_row(const Region *region, const Storage *storage) {
    return region->printer->is_step ? storage->step_row : storage->row;
}

static Region *open_all_sources(Region *neuron, const Group *projection, bool unrolled) {
    const char *i = fresh_name(neuron->printer, "i");
    return onto(open_count(neuron, i, 0, projection->from->size, unrolled), neuron, projection, i,
                NULL, i);
}

static Region *open_own_source(Region *neuron, const Group *projection, bool unrolled) {
    (void)unrolled;
    const char *n = neuron->element;
    return onto(open_region(neuron, "%s", ""), neuron, projection, n, n, "0");
}

static Region *open_wired_sources(Region *neuron, const Group *projection, bool unrolled) {
    Printer *printer = neuron->printer;
    const char *w = fresh_name(printer, "w"), *bit = fresh_name(printer, "b");
    int64_t sources = projection->from->size;
    Region *region = open_count(neuron, w, 0, spike_words(projection->from), unrolled);
    const char *index = formatted(printer->arena, "%s * %" PRId64 " + %s", w, projection->to->size,
                                  neuron->element);
    const Storage *storage = storage_of(neuron, projection);
    Operand word = print_load(region, storage->bits_in, HOME_MEMORY, scalar(index),
                              bitmap_row(region, storage));
    region = open_bits(region, word, bit, min64(sources, WARP), unrolled);
    const char *i = let_int(region, "i", "%s * 32 + %s", w, bit);
    if (unrolled)
        line(region, "if (%s >= %" PRId64 ") continue;", i, sources);
    return onto(region, neuron, projection, i, NULL, i);
}

static Region *open_listed_sources(Region *neuron, const Group *projection, bool unrolled) {
    Printer *printer = neuron->printer;
    const Storage *storage = storage_of(neuron, projection);
    const char *rank = fresh_name(printer, "r"), *n = neuron->element;
    const char *first = let_int(neuron, "first", "%s", table_item(neuron, storage->in_starts, n));
    const char *count = let_int(
        neuron, "count", "%s - %s",
        table_item(neuron, storage->in_starts, formatted(printer->arena, "%s + 1", n)), first);
    Region *region = open_count(neuron, rank, 0, projection->in_degree, unrolled);
    line(region, "if (%s >= %s) %s;", rank, count, unrolled ? "continue" : "break");
    const char *at = formatted(printer->arena, "%s + %s", first, rank);
    const char *synapse = let_int(region, "e", "%s", table_item(region, storage->in_order, at));
    const char *i = let_int(region, "i", "%s", table_item(region, storage->sources, synapse));
    return onto(region, neuron, projection, i, synapse, rank);
}

static Region *open_all_targets(Region *spike, const Group *projection, const char *i) {
    Region *neuron = open_neurons(spike, projection->to);
    return onto(open_region(neuron, "%s", ""), neuron, projection, i, NULL, i);
}

/* Gives the start of the wiring's row. A vector's simulations take turns if theirs differ. */
static const char *open_wiring_rows(Region **region, const Group *projection) {
    Printer *printer = (*region)->printer;
    const Storage *storage = storage_of(*region, projection);
    Operand row = storage->step_row                   ? print_node(*region, storage->step_row)
                  : storage->bits_out->per_simulation ? (Operand){"own", printer->is_vector}
                                                      : scalar("0");
    if (row.is_vector) {
        *region = open_region(*region, "FOR_ROWS(row, same, %s, %s) ", row.text, (*region)->active);
        line(*region, "const mask alike = mask_of(same);");
        (*region)->active = "alike";
        row.text = "row";
    }
    return formatted(printer->arena, "%s * %" PRId64 "LL", row.text, storage->bits_out->size);
}

static Region *open_wired_targets(Region *spike, const Group *projection, const char *i) {
    Printer *printer = spike->printer;
    const Storage *storage = storage_of(spike, projection);
    const Plan *target = plan_of(printer->p, projection->to);
    int field = storage->field_bits;
    const char *w = fresh_name(printer, "w"), *bit = fresh_name(printer, "b");
    const char *row = open_wiring_rows(&spike, projection);
    Region *region = open_count(spike, w, 0, divide_up(field, WARP), target->is_unrolled);
    const char *index = formatted(printer->arena, "%s * %" PRId64 " + lane * %d / 32 + %s", i,
                                  storage->bits_out->size / projection->from->size, field, w);
    Operand word = scalar(formatted(printer->arena, "CONSTANT((%s + %s)[(unsigned)(%s)])",
                                    array_name(printer, storage->bits_out), row, index));
    if (field < WARP)
        word.text = formatted(printer->arena, "%s >> lane * %d %% 32 & %d", word.text, field,
                              (1 << field) - 1);
    region = open_bits(region, word, bit, min64(target->slots, WARP), target->is_unrolled);
    const char *slot = let_int(region, "s", "%s * 32 + %s", w, bit);
    if (target->is_unrolled)
        line(region, "if (%s >= %d) continue;", slot, target->slots);
    Region *neuron = at_slot(region, projection->to, slot);
    return onto(open_region(neuron, "%s", ""), neuron, projection, i, NULL, i);
}

/* Registers need a constant slot, so there the lane walks its slots beside its part of the list. */
static Region *open_listed_targets(Region *spike, const Group *projection, const char *i) {
    Printer *printer = spike->printer;
    const Storage *storage = storage_of(spike, projection);
    const char *key = let_int(spike, "key", "%s * TEAM + lane", i), *at = fresh_name(printer, "at");
    const char *after = formatted(printer->arena, "%s + 1", key);
    const char *stop = let_int(spike, "stop", "%s", table_item(spike, storage->out_starts, after));
    line(spike, "int %s = %s;", at, table_item(spike, storage->out_starts, key));
    const char *synapse = table_item(spike, storage->out_order, at);
    const char *target = table_item(spike, storage->targets, synapse);
    Region *neuron = NULL, *region = NULL;
    if (plan_of(printer->p, projection->to)->is_unrolled) {
        neuron = open_neurons(open_region(spike, "if (%s < %s) ", at, stop), projection->to);
        region = open_region(neuron, "for (; %s < %s && %s == %s; %s++) ", at, stop, target,
                             neuron->element, at);
    } else {
        neuron = open_region(spike, "for (; %s < %s; %s++) ", at, stop, at);
        at_slot(neuron, projection->to, let_int(neuron, "s", "%s / TEAM", target));
        region = open_region(neuron, "%s", "");
    }
    return onto(region, neuron, projection, i, let_int(region, "e", "%s", synapse), "0");
}

static Region *as_matrix_item(Region *region, const Group *projection, const char *synapse) {
    const char *i = let_int(region, "i", "%s / %" PRId64, synapse, projection->to->size);
    const char *j = let_int(region, "j", "%s %% %" PRId64, synapse, projection->to->size);
    return as_synapse(region, projection, i, j, synapse);
}

static Region *as_diagonal_item(Region *region, const Group *projection, const char *synapse) {
    return as_synapse(region, projection, synapse, synapse, synapse);
}

static Region *as_list_item(Region *region, const Group *projection, const char *synapse) {
    const Storage *storage = storage_of(region, projection);
    const char *i = let_int(region, "i", "%s", table_item(region, storage->sources, synapse));
    const char *j = let_int(region, "j", "%s", table_item(region, storage->targets, synapse));
    return as_synapse(region, projection, i, j, synapse);
}

/* Sources come in rising order, or in the list's, so that a sum always has the same bits. */
static const struct {
    Region *(*open_sources)(Region *neuron, const Group *projection, bool unrolled);
    Region *(*open_targets)(Region *spike, const Group *projection, const char *i);
    Region *(*as_item)(Region *region, const Group *projection, const char *synapse);
} formats[] = {
    [FORMAT_DENSE] = {open_all_sources, open_all_targets, as_matrix_item},
    [FORMAT_DIAGONAL] = {open_own_source, NULL, as_diagonal_item},
    [FORMAT_BITMAP] = {open_wired_sources, open_wired_targets, as_matrix_item},
    [FORMAT_LIST] = {open_listed_sources, open_listed_targets, as_list_item},
};

Region *open_incoming(Region *neuron, const Group *projection) {
    bool unrolled = neuron->slot && is_unrolled(neuron, projection);
    return formats[storage_of(neuron, projection)->format].open_sources(neuron, projection,
                                                                        unrolled);
}

Region *open_delivery(Region *team, const Block *block) {
    const Group *projection = block->group;
    const char *i = NULL;
    Region *spike = open_due_spikes(team, projection->from, print_node(team, block->position), &i);
    return formats[storage_of(team, projection)->format].open_targets(spike, projection, i);
}

Region *as_numbered_synapse(Region *region, const Group *projection, const char *synapse) {
    return formats[storage_of(region, projection)->format].as_item(region, projection, synapse);
}
