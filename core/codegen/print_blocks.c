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

static Region *open_own_neurons(Region *team, const Block *block) {
    const Node *guard = block->guard;
    if (block->is_cold)
        return open_neurons_in_memory(team, block->group);
    if (guard && guard->op == OP_READ && is_packed(team->printer, guard->subject))
        return open_fired(team, block->group);
    return open_neurons(team, block->group, block->neurons);
}

/* Where a team samples a few neurons into registers, the other lanes may as well join in: a branch
 * would cost as much, and keep the compiler from sharing their terms with the dynamics. */
static bool needs_guard(const Printer *printer, const Block *block) {
    const Program *p = printer->p;
    if (!block->neurons || p->layout.team == 1 || block->inner.count ||
        (block->neurons->count > 1 && plan_of(p, block->group)->slots > 1))
        return block->guard;
    FOR_EACH (assign, block->assigns)
        if (assign->to->home != HOME_LANE || !assign->to->group)
            return true;
    return false;
}

static Region *open_elements(Region *region, const Block *block) {
    if (block->ages)
        region = as_team(open_region(
            region, "NO_UNROLL for (int age = 0; age < %" PRId64 "; age++) ", block->ages));
    switch (block->kind) {
    case BLOCK_NEURONS: return open_own_neurons(region, block);
    case BLOCK_INCOMING: return open_incoming(region, block->group);
    case BLOCK_DELIVER: return open_delivery(region, block);
    default: return region;
    }
}

static void print_team_block(Region *team, const Block *block) {
    if (block->kind == BLOCK_SPIKES) {
        print_spikes(team, block);
    } else if (block->kind == BLOCK_NO_SPIKES) {
        print_no_spikes(team, block);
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
        if (needs_guard(parent->printer, block))
            region = open_guard(region, print_node(region, block->guard));
        print_assigns(region, block);
    }
    close_regions(region, parent);
}
