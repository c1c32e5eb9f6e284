/* A lane's loops over the synapses that end on one of its neurons, and over those of its own that a
 * spike reaches. */
#include "core/print/printer.h"

#include <inttypes.h>

static const Storage *storage_of(const Region *region, const Group *projection) {
    return &plan_of(region->printer->p, projection)->storage;
}

/* Ties a synapse to the lane's neuron. `rank` counts the synapses that end on that. */
static Region *owned_by(Region *synapse, Region *neuron, const char *rank) {
    const Program *p = synapse->printer->p;
    const Group *projection = synapse->group;
    Format format = storage_of(synapse, projection)->format;
    bool is_by_place = p->layout.team == 1 && (format == FORMAT_LIST || format == FORMAT_DIAGONAL);
    synapse->target = neuron;
    synapse->j = neuron->element;
    if (neuron->slot && plan_of(p, projection)->in_lanes)
        synapse->slot = is_by_place ? synapse->place
                                    : let_int(synapse, "s", "%s * %d + %s", neuron->slot,
                                              projection->in_degree, rank);
    return synapse;
}

static Region *onto(Region *region, Region *neuron, const Group *projection, const char *i) {
    return owned_by(as_synapse(region, projection, i, neuron->element, NULL), neuron, i);
}

static Region *open_all_sources(Region *neuron, const Group *projection, bool unrolled) {
    const char *i = fresh_name(neuron->printer, "i");
    return onto(open_count(neuron, i, 0, projection->from->size, unrolled), neuron, projection, i);
}

static Region *open_own_source(Region *neuron, const Group *projection, bool unrolled) {
    (void)unrolled;
    const char *n = neuron->element;
    return owned_by(as_synapse(open_region(neuron, "%s", ""), projection, n, n, n), neuron, "0");
}

static Region *open_wired_sources(Region *neuron, const Group *projection, bool unrolled) {
    Printer *printer = neuron->printer;
    const char *w = fresh_name(printer, "w"), *bit = fresh_name(printer, "b");
    int64_t sources = projection->from->size;
    Region *region = open_count(neuron, w, 0, spike_words(projection->from), unrolled);
    const char *index = formatted(printer->arena, "%s * %" PRId64 " + %s", w, projection->to->size,
                                  neuron->element);
    region = open_bits(region, wiring_word(region, projection, index), bit, min64(sources, WARP),
                       unrolled);
    const char *i = let_int(region, "i", "%s * 32 + %s", w, bit);
    if (unrolled)
        line(region, "if (%s >= %" PRId64 ") continue;", i, sources);
    return onto(region, neuron, projection, i);
}

static Region *open_listed_sources(Region *neuron, const Group *projection, bool unrolled) {
    const char *rank = fresh_name(neuron->printer, "r"), *n = neuron->element;
    Range range = synapses_of(neuron, projection, BY_TARGET, n, "0", 1);
    const char *count = let_int(neuron, "count", "%s - %s", range.stop, range.first);
    Region *region =
        unrolled ? open_count(neuron, rank, 0, projection->in_degree, true)
                 : open_region(neuron, "for (int %s = 0; %s < %s; %s++) ", rank, rank, count, rank);
    if (unrolled)
        line(region, "if (%s >= %s) continue;", rank, count);
    const char *at = let_int(region, "at", "%s + %s", range.first, rank);
    return owned_by(at_position(region, projection, BY_TARGET, n, at), neuron, rank);
}

static Region *open_all_targets(Region *spike, const Group *projection, const char *i) {
    Region *neuron = open_neurons(spike, projection->to);
    return onto(open_region(neuron, "%s", ""), neuron, projection, i);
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
    return onto(open_region(neuron, "%s", ""), neuron, projection, i);
}

/* Registers need a constant slot, so there the lane walks its slots beside its part of the list. */
static Region *open_listed_targets(Region *spike, const Group *projection, const char *i) {
    Printer *printer = spike->printer;
    Range range = synapses_of(spike, projection, BY_SOURCE, i, "lane", printer->p->layout.team);
    const char *at = fresh_name(printer, "at"), *stop = range.stop;
    line(spike, "int %s = %s;", at, range.first);
    const char *target = list_item(spike, projection, LIST_TARGETS,
                                   list_item(spike, projection, LIST_OUT_ORDER, at));
    Region *neuron = NULL, *region = NULL;
    if (plan_of(printer->p, projection->to)->is_unrolled) {
        neuron = open_neurons(open_region(spike, "if (%s < %s) ", at, stop), projection->to);
        region = open_region(neuron, "for (; %s < %s && %s == %s; %s++) ", at, stop, target,
                             neuron->element, at);
        if (projection->takes_turns) { /* a repeated pair reads its target anew */
            neuron = as_neuron(region, projection->to, neuron->element, neuron->slot);
            region = open_region(neuron, "%s", "");
        }
    } else {
        neuron = open_region(spike, "for (; %s < %s; %s++) ", at, stop, at);
        at_slot(neuron, projection->to, let_int(neuron, "s", "%s / TEAM", target));
        region = open_region(neuron, "%s", "");
    }
    return owned_by(at_position(region, projection, BY_SOURCE, i, at), neuron, "0");
}

/* Sources come in rising order, or in the list's, so that a sum always has the same bits. */
static const struct {
    Region *(*open_sources)(Region *neuron, const Group *projection, bool unrolled);
    Region *(*open_targets)(Region *spike, const Group *projection, const char *i);
} formats[] = {
    [FORMAT_DENSE] = {open_all_sources, open_all_targets},
    [FORMAT_DIAGONAL] = {open_own_source, NULL},
    [FORMAT_BITMAP] = {open_wired_sources, open_wired_targets},
    [FORMAT_LIST] = {open_listed_sources, open_listed_targets},
};

Region *open_incoming(Region *neuron, const Group *projection) {
    bool unrolled = neuron->slot && is_unrolled(neuron, projection);
    return formats[storage_of(neuron, projection)->format].open_sources(neuron, projection,
                                                                        unrolled);
}

Region *open_delivery(Region *team, const Block *block) {
    const Group *projection = block->group;
    const char *i = NULL;
    Region *spike = open_due_spikes(team, block, &i);
    Region *source = about_source(spike, projection, i);
    Region *synapse =
        formats[storage_of(team, projection)->format].open_targets(spike, projection, i);
    synapse->spike = source;
    return synapse;
}
