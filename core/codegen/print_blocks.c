/* Prints the blocks of a program. */
#include "core/codegen/printer.h"

#include <inttypes.h>

/* An assignment whose operands are worked out. */
typedef struct Pending {
    Operand index, value, when;
} Pending;

static bool is_empty(const Block *block) {
    if (block->kind == BLOCK_DRAWS)
        return !block->group->draws.count;
    if (block->kind >= BLOCK_SPIKES || block->assigns.count)
        return false;
    FOR_EACH (inner, block->inner)
        if (!is_empty(inner))
            return false;
    return true;
}

static Pending prepare(Region *region, const Assign *assign) {
    Printer *printer = region->printer;
    Pending pending = {
        .value = print_node(region, convert(printer->p->g, assign->value, assign->to->type))};
    pending.index = assign->index ? print_node(region, assign->index)
                                  : own_item(region, assign->to, home_of(printer, assign->to));
    if (assign->when)
        pending.when = print_node(region, assign->when);
    return pending;
}

void print_assigns(Region *region, const Block *block) {
    Pending *pending = NEW_ARRAY(region->printer->arena, Pending, block->assigns.count);
    region->block = block;
    for (int k = 0; k < block->assigns.count; k++)
        pending[k] = prepare(region, block->assigns.items[k]);
    FOR_EACH (inner, block->inner)
        print_block(region, inner);
    for (int k = 0; k < block->assigns.count; k++) {
        const Assign *assign = block->assigns.items[k];
        Region *guarded = assign->when ? open_guard(region, pending[k].when) : region;
        print_store(guarded, assign, home_of(region->printer, assign->to), pending[k].index,
                    pending[k].value);
        close_regions(guarded, region);
    }
}

/* Word w of a tick holds neurons 32 w and on: a part of a warp's slot, or several slots. */
static void print_spikes(Region *team, const Block *block) {
    Printer *printer = team->printer;
    const Plan *plan = plan_of(printer->p, block->group);
    int lanes = printer->p->layout.team, slots = (int)divide_up(WARP, lanes);
    const char *unroll = plan->is_unrolled ? "UNROLL " : "";
    Operand position = print_node(team, block->position);
    Region *round = open_region(team, "%sfor (int round = 0; round < %" PRId64 "; round++) ",
                                unroll, divide_up(plan->slots, slots));
    line(round, "i32 word = {0};");
    line(round, "%sfor (int part = 0, s = round * %d; part < %d && s < %d; part++, s++)", unroll,
         slots, slots, plan->slots);
    line(round, "  word |= spike_bits(%s[s], s * TEAM + lane < %" PRId64 ", part * TEAM);",
         lane_name(printer, plan->fired), block->group->size);
    line(round, "const int w = round * %d + lane / 32;", (int)divide_up(lanes, WARP));
    Region *writer =
        open_region(round, "if (lane %% 32 == 0 && w < %" PRId64 ") ", spike_words(block->group));
    writer->is_spread = true;
    print_store(writer, &(Assign){.to = plan->spike_ring}, plan->spike_ring->home,
                scalar(formatted(printer->arena, "%s + w", position.text)),
                (Operand){"word", printer->is_vector});
    close_regions(writer, team);
}

static void print_draws(Region *team, const Group *population) {
    Printer *printer = team->printer;
    const Variable *generator = plan_of(printer->p, population)->generator;
    Region *when =
        generator ? team : open_region(team, "if (k == 0 || (((int)launch.tick + k) & 3) == 0) ");
    Region *neuron = open_neurons(when, population, NULL);
    FOR_EACH (draw, population->draws)
        if (generator)
            line(neuron, "d%d[%s] = ranlux_%s(%s, own * %" PRId64 "LL + %s, %" PRId64 ", live);",
                 draw->id, neuron->slot, draw_kind(draw), array_name(printer, generator),
                 generator->size, neuron->element, population->size);
        else
            line(neuron, "draw4_%s(d%d + 4 * %s, %s);", draw_kind(draw), draw->id, neuron->slot,
                 draw_arguments(neuron, draw));
    close_regions(neuron, team);
}

/* Blocks change what the next ones read, so no value is kept from one to the next. */
static Region *open_team(Region *parent) {
    Region *team = as_team(open_region(parent, "%s", ""));
    team->outer = NULL;
    return team;
}

static Region *open_elements(Region *region, const Block *block) {
    switch (block->kind) {
    case BLOCK_NEURONS: return open_neurons(region, block->group, block->neurons);
    case BLOCK_INCOMING: return open_incoming(region, block->group);
    case BLOCK_DELIVER: return open_delivery(region, block);
    default: return region;
    }
}

static void print_team_block(Region *team, const Block *block) {
    if (block->kind == BLOCK_SPIKES) {
        print_spikes(team, block);
    } else if (block->kind == BLOCK_DRAWS) {
        print_draws(team, block->group);
    } else {
        const char *total = lane_name(team->printer, block->variable);
        line(team, "%s = TEAM_SUM(%s);", total, total);
    }
}

void print_block(Region *parent, const Block *block) {
    if (is_empty(block))
        return;
    if (block->kind == BLOCK_BARRIER) {
        line(parent, "team_barrier();");
        return;
    }
    if (block->title)
        line(parent, "/* %s */", block->title);
    Region *region = block->kind == BLOCK_INCOMING ? parent : open_team(parent);
    if (block->kind >= BLOCK_SPIKES) {
        print_team_block(region, block);
    } else {
        region = open_elements(region, block);
        if (block->guard)
            region = open_guard(region, print_node(region, block->guard));
        print_assigns(region, block);
    }
    close_regions(region, parent);
}
