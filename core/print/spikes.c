/* Which neurons have fired: in a lane (see Firing), and in a tick's row of a spike ring, whose word
 * w holds the neurons from 32 w on. */
#include "core/print/printer.h"

#include <inttypes.h>

bool has_compact_form(const Printer *printer, const Variable *variable) {
    const Plan *plan = variable->group ? plan_of(printer->p, variable->group) : NULL;
    return plan && variable == plan->fired &&
           (plan->firing == FIRING_BITS || plan->firing == FIRING_LIST);
}

void declare_fired(Region *tick, const Group *population) {
    const Plan *plan = plan_of(tick->printer->p, population);
    if (!plan->fired || !has_compact_form(tick->printer, plan->fired))
        return;
    const char *name = lane_name(tick->printer, plan->fired);
    if (plan->firing == FIRING_BITS)
        line(tick, "unsigned %s = 0;", name);
    else
        line(tick, "struct { unsigned short bits[%d], list[%d]; } %s; long %s_count = 0;",
             plan->slots, plan->slots, name, name);
}

Operand load_fired(const Printer *printer, const Variable *fired, const char *slot) {
    return (Operand){formatted(printer->arena,
                               printer->is_vector ? "mask_of(%s.bits[%s])" : "int_bit(%s, %s)",
                               lane_name(printer, fired), slot),
                     printer->is_vector};
}

void store_fired(Region *region, const Variable *fired, const char *slot, Operand value) {
    const Printer *printer = region->printer;
    const char *name = lane_name(printer, fired);
    if (printer->is_vector)
        line(region, "NOTE_FIRED(%s, %s, %s);", name, slot,
             widen_to(printer, value, TYPE_BOOL, true));
    else
        line(region, "if (%s) %s |= 1U << %s;", value.text, name, slot);
}

Region *open_fired(Region *team, const Group *population) {
    Printer *printer = team->printer;
    const Plan *plan = plan_of(printer->p, population);
    const char *name = lane_name(printer, plan->fired);
    if (plan->firing == FIRING_BITS)
        return open_neurons(open_region(team, "if (%s) ", name), population);
    if (plan->firing == FIRING_BYTES)
        return at_slot(open_region(team, "FOR_FLAGS(f, %s, %d) ", name, plan->slots), population,
                       "f");
    Region *each = open_region(team, "for (long f = 0; f < %s_count; f++) ", name);
    return at_slot(each, population, let_int(each, "s", "%s.list[f]", name));
}

static void store_word(Region *region, const Block *block, Update update, const char *position,
                       const char *w, Operand word) {
    const Variable *ring = plan_of(region->printer->p, block->group)->spike_ring;
    region->is_spread = true;
    print_store(region, &(Assign){.to = ring, .update = update}, kernel_home(region->printer, ring),
                scalar(formatted(region->printer->arena, "%s + %s", position, w)), word);
}

static void print_whole_words(Region *team, const Block *block, const char *position) {
    Printer *printer = team->printer;
    const Plan *plan = plan_of(printer->p, block->group);
    const char *unroll = plan->is_unrolled ? "UNROLL " : "";
    Region *each = open_region(team, "%sfor (int w = 0; w < %" PRId64 "; w++) ", unroll,
                               spike_words(block->group));
    line(each, "i32 word = {0};");
    line(each, "%sfor (int b = 0; b < 32 && w * 32 + b < %d; b++)", unroll, plan->slots);
    line(each, "  word |= spike_bit(%s[w * 32 + b], b);", lane_name(printer, plan->fired));
    store_word(each, block, UPDATE_SET, position, "w", (Operand){"word", printer->is_vector});
    close_regions(each, team);
}

/* Opens a region for each neuron that has fired, and gives its bit in `word`. */
static Region *open_spikes(Region *team, const Group *population, Operand *word) {
    Printer *printer = team->printer;
    const Plan *plan = plan_of(printer->p, population);
    const char *fired = lane_name(printer, plan->fired);
    Region *spike = NULL;
    if (plan->firing == FIRING_BITS) {
        spike = at_slot(open_region(team, "FOR_BITS(s, %s) ", fired), population, "s");
    } else if (plan->firing != FIRING_FLAGS) {
        spike = open_fired(team, population);
    } else {
        spike = open_neurons(team, population);
        spike = open_region(spike, "if (%s[%s]) ", fired, spike->slot);
    }
    const char *who =
        printer->is_vector ? load_fired(printer, plan->fired, spike->slot).text : "true";
    *word = (Operand){formatted(printer->arena, "spike_bit(%s, %s & 31)", who, spike->element),
                      printer->is_vector};
    return spike;
}

void print_spikes(Region *team, const Block *block) {
    const char *position = print_node(team, block->position).text;
    if (plan_of(team->printer->p, block->group)->writes_whole_words) {
        print_whole_words(team, block, position);
        return;
    }
    Operand word;
    Region *spike = open_spikes(team, block->group, &word);
    store_word(spike, block, UPDATE_OR, position,
               formatted(team->printer->arena, "(%s >> 5)", spike->element), word);
    close_regions(spike, team);
}

void print_no_spikes(Region *team, const Block *block) {
    const char *position = print_node(team, block->position).text;
    int64_t words = spike_words(block->group), lanes = team->printer->p->layout.team;
    Region *each =
        words <= lanes
            ? open_region(team, "if (lane < %" PRId64 ") ", words)
            : open_region(team, "for (int w = lane; w < %" PRId64 "; w += TEAM) ", words);
    store_word(each, block, UPDATE_SET, position, words <= lanes ? "lane" : "w", scalar("0"));
    close_regions(each, team);
}

/* A warp looks at 32 words at once; a smaller team's lanes each look at all of them. */
Region *open_due_spikes(Region *team, const Block *block, const char **i) {
    const Group *source = block->group->from;
    Operand position = print_node(team, block->position);
    Printer *printer = team->printer;
    Arena *arena = printer->arena;
    const Variable *ring =
        block->sources ? block->sources : plan_of(printer->p, source)->spike_ring;
    int64_t words = spike_words(source);
    bool together = plan_of(printer->p, source)->is_scanned_by_warps;
    const char *w = fresh_name(printer, "w"), *bit = fresh_name(printer, "b");
    Region *region = open_count(team, w, 0, together ? divide_up(words, WARP) : words, false);
    const char *own = together ? let_int(region, "w", "%s * 32 + (lane & 31)", w) : w;
    const char *held =
        together ? let_int(region, "w", "%s < %" PRId64 " ? %s : 0", own, words, own) : w;
    Operand index = {formatted(arena, "%s + %s", position.text, held), position.is_vector};
    Operand word = print_load(region, ring, kernel_home(printer, ring), index, NULL);
    if (together) {
        const char *mine = let_int(region, "bits", "%s", word.text),
                   *holder = fresh_name(printer, "b");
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
