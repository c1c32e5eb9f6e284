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
    FOR_EACH (tests, block->inner)
        line(when, "UNROLL for (int n = 0; n < 4; n++) %s[n] = 0;",
             lane_name(printer, tests->variable));
    Region *neuron = open_neurons(when, population);
    FOR_EACH (assign, block->assigns) {
        const char *kept = lane_name(printer, assign->to), *kind = draw_kind(assign->value);
        if (generator)
            line(neuron, "%s[%s] = ranlux_%s(%s, own * %" PRId64 "LL + %s, %" PRId64 ", live);",
                 kept, neuron->slot, kind, array_name(printer, generator), generator->size,
                 neuron->element, population->size);
        else
            line(neuron, "draw4_%s(%s + %s, %d, %s);", kind, kept, neuron->slot,
                 plan_of(printer->p, population)->slots, draw_arguments(neuron, assign->value));
    }
    FOR_EACH (tests, block->inner)
        print_assigns(neuron, tests);
    close_regions(neuron, team);
}

static void print_total(Region *team, const Block *block) {
    const char *total = lane_name(team->printer, block->variable);
    line(team, "%s = TEAM_SUM(%s, %s);", total, type_name(block->variable->type, false), total);
}

static const char *matrix_arguments(Region *team, const Block *block) {
    Printer *printer = team->printer;
    const char *weights = array_name(printer, block->variable);
    if (block->variable->group) {
        Variable *const *lists = plan_of(printer->p, block->group)->storage.lists.tables;
        const char *starts = array_name(printer, lists[LIST_IN_STARTS]);
        return formatted(printer->arena, "lists(%s, %s, %s", weights, starts,
                         array_name(printer, lists[LIST_SOURCES]));
    }
    Operand row = block->position ? print_node(team, block->position) : scalar("0");
    return formatted(printer->arena, "matrix(%s + %s%s * %" PRId64 "LL", weights, row.text,
                     row.is_vector ? "[0]" : "", block->variable->size);
}

static void print_product(Region *team, const Block *block) {
    const Program *p = team->printer->p;
    line(team, "multiply_%s, %" PRId64 ", %" PRId64 ", %d, %s + %" PRId64 ", %s + %" PRId64 ");",
         matrix_arguments(team, block), block->group->from->size, block->group->to->size,
         block->vectors.count, start_of(team, p->product_inputs), block->vectors.inputs,
         start_of(team, p->product_outputs), block->vectors.outputs);
}

/* Blocks change what the next ones read, so no value is kept from one to the next. */
static Region *open_team(Region *parent) {
    Region *team = as_team(open_region(parent, "%s", ""));
    team->outer = NULL;
    return team;
}

static Region *open_elements(Region *region, const Block *block) {
    switch (block->kind) {
    case BLOCK_NEURONS:
        return block->is_cold
                   ? open_neurons_in_memory(region, block->group)
                   : open_slots(region, block->group, block->first_slot, block->stop_slot);
    case BLOCK_LANES: region->is_spread = true; return region;
    case BLOCK_FIRED: return open_fired(region, block->group);
    case BLOCK_INCOMING: return open_incoming(region, block->group);
    case BLOCK_SYNAPSES:
        return block->synapses ? open_chosen_synapses(region, block)
                               : open_all_synapses(region, block->group);
    case BLOCK_DELIVER: return open_delivery(region, block);
    default: return region;
    }
}

static void print_body(Region *element, const Block *block) {
    Region *region =
        block->guard ? open_guard(element, print_node(element, block->guard)) : element;
    if (block->kind == BLOCK_LANES) /* a lane that fails the guard may have no valid indices */
        as_team(region);
    print_assigns(region, block);
    close_regions(region, element);
}

static void print_loop(Region *outer, const Block *block) {
    Region *region = outer;
    if (block->ages)
        region = as_team(open_region(
            region, "NO_UNROLL for (int age = 0; age < %" PRId64 "; age++) ", block->ages));
    if (block->kind == BLOCK_GATHER)
        print_gather(region, block, print_body);
    else if (is_spread(outer->printer->p, block->group) && block->position)
        print_walk(region, block, print_body);
    else
        print_body(region = open_elements(region, block), block);
    close_regions(region, outer);
}

void print_block(Region *parent, const Block *block) {
    if (block->kind == BLOCK_BARRIER || block->kind == BLOCK_TILE_BARRIER) {
        line(parent, block->kind == BLOCK_BARRIER ? "team_barrier();" : "tile_barrier();");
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
    case BLOCK_PRODUCT: print_product(region, block); break;
    default: print_loop(region, block);
    }
    close_regions(region, parent);
}
