/* Loops over numbers, over a word's bits, and over a lane's neurons. */
#include "core/print/printer.h"

#include <inttypes.h>

bool is_unrolled(const Region *region, const Group *group) {
    return region->printer->is_step && plan_of(region->printer->p, group)->is_unrolled;
}

Region *open_count(Region *parent, const char *counter, int64_t first, int64_t stop,
                   bool unrolled) {
    return open_region(parent, "%sfor (int %s = %" PRId64 "; %s < %" PRId64 "; %s++) ",
                       unrolled ? "UNROLL " : "", counter, first, counter, stop, counter);
}

Region *at_slot(Region *region, const Group *population, const char *slot) {
    return as_neuron(region, population, let_int(region, "n", "%s * TEAM + lane", slot), slot);
}

Region *open_slots(Region *team, const Group *population, int first, int stop) {
    const Program *p = team->printer->p;
    const char *slot = fresh_name(team->printer, "s");
    bool unrolled = is_unrolled(team, population);
    if (!unrolled)
        line(team, "NO_UNROLL"); /* left to itself, the compiler would take many times as long */
    Region *region = at_slot(open_count(team, slot, first, stop, unrolled), population, slot);
    if (population->size % p->layout.team)
        line(region, "if (%s == %d && %s >= %" PRId64 ") continue;", slot,
             plan_of(p, population)->slots - 1, region->element, population->size);
    return region;
}

Region *open_neurons(Region *team, const Group *population) {
    return open_slots(team, population, 0, plan_of(team->printer->p, population)->slots);
}

Region *open_neurons_in_memory(Region *team, const Group *population) {
    const char *n = fresh_name(team->printer, "n");
    return as_neuron(open_region(team,
                                 "NO_UNROLL for (int %s = lane; %s < %" PRId64 "; %s += TEAM) ", n,
                                 n, population->size, n),
                     population, n, NULL);
}

/* Visits the set bits of a word, among the first `count`: by trying each if `unrolled`. In a
 * vector, a bit is set for some simulations, and only those take part. */
Region *open_bits(Region *parent, Operand word, const char *bit, int64_t count, bool unrolled) {
    const char *name = fresh_name(parent->printer, "bits");
    line(parent, "const %s %s = %s;", type_name(TYPE_INT, word.is_vector), name, word.text);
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
