/* The loops over a lane's neurons, over the synapses that end on one, and over due spikes. */
#include "core/codegen/printer.h"

#include <inttypes.h>

static bool is_unrolled(const Region *region, const Group *group) {
    return region->printer->is_step && plan_of(region->printer->p, group)->is_unrolled;
}

static Region *open_count(Region *parent, const char *counter, int64_t first, int64_t stop,
                          bool unrolled) {
    return open_region(parent, "%sfor (int %s = %" PRId64 "; %s < %" PRId64 "; %s++) ",
                       unrolled ? "UNROLL " : "", counter, first, counter, stop, counter);
}

Region *at_slot(Region *region, const Group *population, const char *slot) {
    return as_neuron(region, population, let_int(region, "n", "%s * TEAM + lane", slot), slot);
}

Region *open_neurons(Region *team, const Group *population, const Selection *kept) {
    const Program *p = team->printer->p;
    int64_t slots = plan_of(p, population)->slots, first = kept ? slots : 0,
            stop = kept ? 0 : slots;
    for (int64_t k = 0; kept && k < kept->count; k++) {
        first = min64(first, kept->items[k] / p->layout.team);
        stop = max64(stop, kept->items[k] / p->layout.team + 1);
    }
    const char *slot = fresh_name(team->printer, "s");
    if (!is_unrolled(team, population))
        line(team, "NO_UNROLL"); /* left to itself, the compiler would take many times as long */
    Region *region = at_slot(open_count(team, slot, first, stop, is_unrolled(team, population)),
                             population, slot);
    if (population->size % p->layout.team)
        line(region, "if (%s == %" PRId64 " && %s >= %" PRId64 ") continue;", slot, slots - 1,
             region->element, population->size);
    return region;
}

Region *open_neurons_in_memory(Region *team, const Group *population) {
    const char *n = fresh_name(team->printer, "n");
    return as_neuron(open_region(team,
                                 "NO_UNROLL for (int %s = lane; %s < %" PRId64 "; %s += TEAM) ", n,
                                 n, population->size, n),
                     population, n, NULL);
}

/* Without `synapse`, the projection is a matrix. The region has no slot yet. */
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
        region->slot = synapse && p->layout.team == 1
                           ? synapse
                           : let_int(region, "s", "%s * %d + %s", slot, plan->degree, rank);
    return region;
}

static const char *let_word(Region *region, Operand word) {
    const char *name = fresh_name(region->printer, "bits");
    line(region, "const %s %s = %s;", type_name(TYPE_INT, word.is_vector), name, word.text);
    return name;
}

/* Visits the set bits of a word, among the first `count`: by trying each if `unrolled`. In a
 * vector, a bit is set for some simulations, and only those take part. */
static Region *open_bits(Region *parent, Operand word, const char *bit, int64_t count,
                         bool unrolled) {
    const char *name = let_word(parent, word);
    if (unrolled) {
        Region *region = open_count(open_region(parent, "if (%s) ", name), bit, 0, count, true);
        line(region, "if (!int_bit(%s, %s)) continue;", name, bit);
        return region;
    }
    Region *region =
        open_region(parent, "FOR_BITS(%s, %s(%s)) ", bit, word.is_vector ? "any_bits" : "", name);
    if (word.is_vector) {
        const char *mask = fresh_name(parent->printer, "m");
        line(region, "const mask %s = i32_bit(%s, i32_all(%s));", mask, name, bit);
        region->active = mask;
    }
    return region;
}

static Operand wiring_word(Region *region, const Group *projection, const Variable *bits,
                           const char *index) {
    Node *row = plan_of(region->printer->p, projection)->wiring_row;
    return print_load(region, bits, HOME_MEMORY, scalar(index), row);
}

static Region *open_wired_sources(Region *neuron, const Group *projection, bool unrolled) {
    Printer *printer = neuron->printer;
    const char *w = fresh_name(printer, "w"), *bit = fresh_name(printer, "b");
    int64_t sources = projection->from->size;
    Region *region = open_count(neuron, w, 0, spike_words(projection->from), unrolled);
    const char *index = formatted(printer->arena, "%s * %" PRId64 " + %s", w, projection->to->size,
                                  neuron->element);
    Operand word = wiring_word(region, projection, plan_of(printer->p, projection)->bits_in, index);
    region = open_bits(region, word, bit, min64(sources, WARP), unrolled);
    const char *i = let_int(region, "i", "%s * 32 + %s", w, bit);
    if (unrolled)
        line(region, "if (%s >= %" PRId64 ") continue;", i, sources);
    return onto(region, neuron, projection, i, NULL, i);
}

static Region *open_listed_sources(Region *neuron, const Group *projection, bool unrolled) {
    Printer *printer = neuron->printer;
    const Plan *plan = plan_of(printer->p, projection);
    const char *rank = fresh_name(printer, "r"), *n = neuron->element;
    const char *first = let_int(neuron, "first", "%s", table_item(neuron, plan->in_starts, n));
    const char *count =
        let_int(neuron, "count", "%s - %s",
                table_item(neuron, plan->in_starts, formatted(printer->arena, "%s + 1", n)), first);
    Region *region = open_count(neuron, rank, 0, plan->degree, unrolled);
    line(region, "if (%s >= %s) %s;", rank, count, unrolled ? "continue" : "break");
    const char *at = formatted(printer->arena, "%s + %s", first, rank);
    const char *synapse = let_int(region, "e", "%s", table_item(region, plan->in_order, at));
    const char *i = let_int(region, "i", "%s", table_item(region, plan->sources, synapse));
    return onto(region, neuron, projection, i, synapse, rank);
}

/* Always in rising order of the source, or of the list, so that a sum has the same bits. */
Region *open_incoming(Region *neuron, const Group *projection) {
    bool unrolled = neuron->slot && is_unrolled(neuron, projection);
    const char *n = neuron->element;
    switch (projection->connect) {
    case CONNECT_WHEN: return open_wired_sources(neuron, projection, unrolled);
    case CONNECT_PAIRS: return open_listed_sources(neuron, projection, unrolled);
    case CONNECT_ONE_TO_ONE:
        return onto(open_region(neuron, "%s", ""), neuron, projection, n, n, "0");
    default: break;
    }
    const char *i = fresh_name(neuron->printer, "i");
    return onto(open_count(neuron, i, 0, projection->from->size, unrolled), neuron, projection, i,
                NULL, i);
}

/* A warp looks at 32 words at once; a smaller team's lanes each look at all of them. */
static Region *open_due_spikes(Region *team, const Group *source, Operand position,
                               const char **i) {
    Printer *printer = team->printer;
    Arena *arena = printer->arena;
    const Variable *ring = plan_of(printer->p, source)->spike_ring;
    int64_t words = spike_words(source);
    bool together = printer->p->layout.team >= WARP && words > 1;
    const char *w = fresh_name(printer, "w"), *bit = fresh_name(printer, "b");
    Region *region = open_count(team, w, 0, together ? divide_up(words, WARP) : words, false);
    const char *own = together ? let_int(region, "w", "%s * 32 + (lane & 31)", w) : w;
    const char *held =
        together ? let_int(region, "w", "%s < %" PRId64 " ? %s : 0", own, words, own) : w;
    Operand index = {formatted(arena, "%s + %s", position.text, held), position.is_vector};
    Operand word = print_load(region, ring, ring->home, index, NULL);
    if (together) {
        const char *mine = let_word(region, word), *holder = fresh_name(printer, "b");
        region = open_region(
            region, "FOR_BITS(%s, warp_bits(%s != 0) & first_bits(%" PRId64 " - %s * 32)) ", holder,
            mine, words, w);
        word.text = formatted(arena, "warp_value(%s, %s)", mine, holder);
        own = let_int(region, "w", "%s * 32 + %s", w, holder);
    }
    region = open_bits(region, word, bit, WARP, false);
    *i = let_int(region, "i", "%s * 32 + %s", own, bit);
    return region;
}

/* Gives the start of the wiring's row. A vector's simulations take turns if theirs differ. */
static const char *open_wiring_rows(Region **region, const Group *projection) {
    Printer *printer = (*region)->printer;
    const Plan *plan = plan_of(printer->p, projection);
    Operand row = plan->wiring_row                 ? print_node(*region, plan->wiring_row)
                  : plan->bits_out->per_simulation ? (Operand){"own", printer->is_vector}
                                                   : scalar("0");
    if (row.is_vector) {
        *region = open_region(*region, "FOR_ROWS(row, same, %s, %s) ", row.text, (*region)->active);
        line(*region, "const mask alike = mask_of(same);");
        (*region)->active = "alike";
        row.text = "row";
    }
    return formatted(printer->arena, "%s * %" PRId64 "LL", row.text, plan->bits_out->size);
}

static Region *open_wired_targets(Region *spike, const Group *projection, const char *i) {
    Printer *printer = spike->printer;
    const Plan *plan = plan_of(printer->p, projection),
               *target = plan_of(printer->p, projection->to);
    int field = plan->field_bits;
    const char *w = fresh_name(printer, "w"), *bit = fresh_name(printer, "b");
    const char *row = open_wiring_rows(&spike, projection);
    Region *region = open_count(spike, w, 0, divide_up(field, WARP), target->is_unrolled);
    const char *index = formatted(printer->arena, "%s * %" PRId64 " + lane * %d / 32 + %s", i,
                                  plan->bits_out->size / projection->from->size, field, w);
    Operand word = scalar(formatted(printer->arena, "CONSTANT((%s + %s)[(unsigned)(%s)])",
                                    array_name(printer, plan->bits_out), row, index));
    if (field < WARP)
        word.text = formatted(printer->arena, "%s >> lane * %d %% 32 & %d", word.text, field,
                              (1 << field) - 1);
    region = open_bits(region, word, bit, min64(target->slots, WARP), target->is_unrolled);
    const char *slot = let_int(region, "s", "%s * 32 + %s", w, bit);
    if (target->is_unrolled)
        line(region, "if (%s >= %d) continue;", slot, target->slots);
    return at_slot(region, projection->to, slot);
}

/* Registers need a constant slot, so there the lane walks its slots beside its part of the list. */
static Region *open_listed_targets(Region *spike, const Group *projection, const char *i) {
    Printer *printer = spike->printer;
    const Plan *plan = plan_of(printer->p, projection);
    const char *key = let_int(spike, "key", "%s * TEAM + lane", i), *at = fresh_name(printer, "at");
    const char *after = formatted(printer->arena, "%s + 1", key);
    const char *stop = let_int(spike, "stop", "%s", table_item(spike, plan->out_starts, after));
    line(spike, "int %s = %s;", at, table_item(spike, plan->out_starts, key));
    const char *synapse = table_item(spike, plan->out_order, at);
    const char *target = table_item(spike, plan->targets, synapse);
    Region *neuron = NULL, *region = NULL;
    if (plan_of(printer->p, projection->to)->is_unrolled) {
        neuron = open_neurons(open_region(spike, "if (%s < %s) ", at, stop), projection->to, NULL);
        region = open_region(neuron, "for (; %s < %s && %s == %s; %s++) ", at, stop, target,
                             neuron->element, at);
    } else {
        neuron = open_region(spike, "for (; %s < %s; %s++) ", at, stop, at);
        at_slot(neuron, projection->to, let_int(neuron, "s", "%s / TEAM", target));
        region = open_region(neuron, "%s", "");
    }
    return onto(region, neuron, projection, i, let_int(region, "e", "%s", synapse), "0");
}

Region *open_delivery(Region *team, const Block *block) {
    const Group *projection = block->group;
    const char *i = NULL;
    Region *spike = open_due_spikes(team, projection->from, print_node(team, block->position), &i);
    if (projection->connect == CONNECT_PAIRS)
        return open_listed_targets(spike, projection, i);
    Region *neuron = projection->connect == CONNECT_WHEN
                         ? open_wired_targets(spike, projection, i)
                         : open_neurons(spike, projection->to, NULL);
    return onto(open_region(neuron, "%s", ""), neuron, projection, i, NULL, i);
}
