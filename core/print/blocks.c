/* Prints the blocks of a program. */
#include "core/print/printer.h"

#include <inttypes.h>

/* An assignment whose operands are worked out. */
typedef struct Pending {
    Operand index, value, when;
} Pending;

static Pending prepare(Region *region, const Assign *assign) {
    Printer *printer = region->printer;
    Pending pending = {.value = print_node(region, assign->value)};
    pending.index = assign->index ? print_node(region, assign->index)
                                  : own_item(region, assign->to, kernel_home(printer, assign->to));
    if (assign->when)
        pending.when = print_node(region, assign->when);
    return pending;
}

void print_assigns(Region *region, const Block *block) {
    Pending *pending = NEW_ARRAY(region->printer->arena, Pending, block->assigns.count);
    region->block = block;
    print_in_pieces(region, block->assigns);
    for (int k = 0; k < block->assigns.count; k++)
        pending[k] = prepare(region, block->assigns.items[k]);
    FOR_EACH (inner, block->inner)
        print_block(region, inner);
    for (int k = 0; k < block->assigns.count; k++) {
        const Assign *assign = block->assigns.items[k];
        Region *guarded = assign->when ? open_guard(region, pending[k].when) : region;
        print_store(guarded, assign, kernel_home(region->printer, assign->to), pending[k].index,
                    pending[k].value);
        close_regions(guarded, region);
    }
}

static void print_draws(Region *team, const Block *block) {
    Printer *printer = team->printer;
    const Group *population = block->group;
    const Variable *generator = plan_of(printer->p, population)->generator;
    Region *when =
        generator ? team : open_region(team, "if (k == 0 || (((int)launch.tick + k) & 3) == 0) ");
    Region *neuron = open_neurons(when, population);
    FOR_EACH (assign, block->assigns) {
        const char *kept = lane_name(printer, assign->to), *kind = draw_kind(assign->value);
        if (generator)
            line(neuron, "%s[%s] = ranlux_%s(%s, own * %" PRId64 "LL + %s, %" PRId64 ", live);",
                 kept, neuron->slot, kind, array_name(printer, generator), generator->size,
                 neuron->element, population->size);
        else
            line(neuron, "draw4_%s(%s + 4 * %s, %s);", kind, kept, neuron->slot,
                 draw_arguments(neuron, assign->value));
    }
    close_regions(neuron, team);
}

static void print_total(Region *team, const Block *block) {
    const char *total = lane_name(team->printer, block->variable);
    line(team, "%s = TEAM_SUM(%s);", total, total);
}

/* Blocks change what the next ones read, so no value is kept from one to the next. */
static Region *open_team(Region *parent) {
    Region *team = as_team(open_region(parent, "%s", ""));
    team->outer = NULL;
    return team;
}

static Region *open_elements(Region *region, const Block *block) {
    if (block->ages)
        region = as_team(open_region(
            region, "NO_UNROLL for (int age = 0; age < %" PRId64 "; age++) ", block->ages));
    switch (block->kind) {
    case BLOCK_NEURONS:
        return block->is_cold
                   ? open_neurons_in_memory(region, block->group)
                   : open_slots(region, block->group, block->first_slot, block->stop_slot);
    case BLOCK_FIRED: return open_fired(region, block->group);
    case BLOCK_INCOMING: return open_incoming(region, block->group);
    case BLOCK_DELIVER: return open_delivery(region, block);
    default: return region;
    }
}

static void print_loop(Region *outer, const Block *block) {
    Region *region = open_elements(outer, block);
    if (block->guard)
        region = open_guard(region, print_node(region, block->guard));
    print_assigns(region, block);
    close_regions(region, outer);
}

void print_block(Region *parent, const Block *block) {
    if (block->kind == BLOCK_BARRIER) {
        line(parent, "team_barrier();");
        return;
    }
    if (block->title)
        line(parent, "/* %s. */", block->title);
    Region *region = block->kind == BLOCK_INCOMING ? parent : open_team(parent);
    switch (block->kind) {
    case BLOCK_SPIKES: print_spikes(region, block); break;
    case BLOCK_NO_SPIKES: print_no_spikes(region, block); break;
    case BLOCK_DRAWS: print_draws(region, block); break;
    case BLOCK_TOTAL: print_total(region, block); break;
    default: print_loop(region, block);
    }
    close_regions(region, parent);
}
