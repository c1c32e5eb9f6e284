/* The loops over a projection whose synapses any lane may visit; gpu/kernel/walks.h has their
 * primitives. */
#include "core/print/printer.h"

#include <inttypes.h>

static Region *open_if_wired(Region *synapse) {
    const char *bit = wiring_bit(synapse);
    return bit ? open_region(synapse, "if (%s) ", bit) : synapse;
}

Region *open_all_synapses(Region *team, const Group *projection) {
    const char *count = let_int(team, "count", "%s", place_count(team, projection));
    Region *region = open_region(team, "for (int place = lane; place < %s; place += TEAM) ", count);
    return open_if_wired(as_stored_synapse(region, projection, "place"));
}

Region *open_chosen_synapses(Region *team, const Block *block) {
    Region *region =
        open_region(team, "for (int chosen = lane; chosen < %" PRId64 "; chosen += TEAM) ",
                    block->synapses->size);
    const char *number =
        let_int(region, "e", "%s[chosen]", array_name(team->printer, block->synapses));
    line(region, "if (%s < 0) continue;", number);
    line(region, "if (!(%s)) continue;", find_numbered(region, block->group, number));
    return region;
}

/* One of the loops in which a warp walks the synapses of the neurons that have fired. */
typedef struct Walk {
    const Block *block;
    PrintBody *body;
    Direction direction;
    Partition split;
} Walk;

/* In each round every lane of a warp may find one spike, and looks up that neuron's range. */
static Region *open_rounds(Region *team, const Walk *w) {
    const Program *p = team->printer->p;
    const Group *projection = w->block->group;
    const Group *fired = w->direction == BY_SOURCE ? projection->from : projection->to;
    const Variable *mark = w->block->variable;
    const Variable *bits = w->block->sources ? w->block->sources : plan_of(p, fired)->spike_ring;
    const char *row = print_node(team, w->block->position).text;
    Partition split = w->split;
    line(team, "const int warp = (lane / 32 + %d) %% (TEAM / 32), part = warp %% %d;",
         p->layout.team / WARP - split.first_warp, split.parts);
    Region *round =
        open_region(open_region(team, "if (warp < %d) ", split.parts * split.crews),
                    "FOR_SPIKES(spike, holders, %s + %s, %" PRId64 ", warp / %d, %d) ",
                    start_of(team, bits), row, spike_words(fired), split.parts, split.crews);
    if (mark)
        line(round, "if (%spart == 0 && lane %% 32 == 0) atomicMax(%s, k);",
             kernel_home(team->printer, mark) == HOME_MEMORY ? "live && " : "",
             start_of(team, mark));
    const char *neuron = let_int(round, "n", "spike < 0 ? 0 : spike");
    Range range = synapses_of(round, projection, w->direction, neuron, "part", split.parts);
    line(round, "const Walk found = {%s, %s, spike < 0 ? 0 : %s};", neuron, range.first,
         range.stop);
    return round;
}

/* Leaves the step's additions in arrays. */
static void print_step(Region *step, const Walk *w, const char *at, Region *source) {
    Printer *printer = step->printer;
    line(step, "targets[step] = -1;");
    FOR_EACH (addition, w->block->additions)
        line(step, "%s = -1, %s = 0;", lane_name(printer, addition->item),
             lane_name(printer, addition->amount));
    Region *synapse = at_position(open_region(step, "if (%s < walk.stop) ", at), w->block->group,
                                  w->direction, "walk.neuron", at);
    synapse->spike = source;
    line(synapse, "targets[step] = %s;", synapse->j);
    synapse = open_if_wired(synapse);
    w->body(synapse, w->block);
    close_regions(synapse, step);
    for (int k = 0; k < w->block->additions.count; k++) {
        const Addition *addition = w->block->additions.items[k];
        line(step, "items%d[step] = %s, amounts%d[step] = %s;", k,
             lane_name(printer, addition->item), k, lane_name(printer, addition->amount));
    }
}

static Region *open_steps(Region *loop, const Walk *w) {
    int count = w->split.steps;
    line(loop, "int targets[%d];", count);
    for (int k = 0; k < w->block->additions.count; k++)
        line(loop, "int items%d[%d]; %s amounts%d[%d];", k, count,
             type_name(w->block->additions.items[k]->amount->type, false), k, count);
    return open_count(loop, "step", 0, count, true);
}

/* They follow the loads of all steps, so that a lane waits for memory once. */
static void print_additions(Region *step, const Walk *w, const char *how) {
    for (int k = 0; k < w->block->additions.count; k++) {
        const Variable *to = w->block->additions.items[k]->to;
        bool one_by_one = w->block->additions.items[k]->is_to_source;
        line(step, "%s(%s, items%d[step], amounts%d[step], %sitems%d[step] >= 0, %s);",
             one_by_one ? "ADD_IN_TURN" : how, start_of(step, to), k, k,
             kernel_home(step->printer, to) == HOME_MEMORY ? "live && " : "", k,
             one_by_one ? "LANE_IN_WARP" : "turn");
    }
}

static void print_counting(Region *round, const Walk *w) {
    int lanes = w->split.lanes;
    Region *turn = open_region(round, "while (holders) ");
    line(turn, "Walk walk = take_spike(&holders, %d, found);", lanes);
    Region *loop = open_region(turn, "NO_UNROLL for (; walk.at < walk.stop; walk.at += %d) ",
                               lanes * w->split.steps);
    Region *step = open_steps(loop, w);
    print_step(step, w, let_int(step, "at", "walk.at + step * %d", lanes),
               about_source(turn, w->block->group, "walk.neuron"));
    close_regions(step, loop);
    step = open_count(loop, "step", 0, w->split.steps, true);
    print_additions(step, w, "COUNT_AT_ONCE");
    close_regions(step, round);
}

static void print_in_order(Region *round, const Walk *w) {
    int lanes = w->split.lanes;
    bool may_repeat = w->direction == BY_TARGET || w->block->group->repeats_pairs;
    line(round, "Walk walk = {0, 0, 0};");
    Region *loop = open_region(round, "NO_UNROLL while (has_steps(walk, holders, %d)) ", lanes);
    line(loop, "int steps = 0;");
    Region *step = open_steps(loop, w);
    line(step, "if (!next_step(&walk, &holders, %d, found)) break;", lanes);
    line(step, "steps++;");
    print_step(step, w, "walk.at", NULL);
    close_regions(step, loop);
    step = open_count(loop, "step", 0, w->block->additions.count ? w->split.steps : 0, true);
    line(step, "if (step >= steps) break;");
    line(step, "const int turn = turn_to_add(%d, %d, targets[step]);", lanes, may_repeat);
    print_additions(step, w, lanes == WARP && !may_repeat ? "ADD_AT_ONCE" : "ADD_IN_TURN");
    close_regions(step, round);
}

void print_walk(Region *team, const Block *block, PrintBody *body) {
    const Plan *plan = plan_of(team->printer->p, block->group);
    bool is_forward = block->kind == BLOCK_DELIVER;
    Walk walk = {block, body, is_forward ? BY_SOURCE : BY_TARGET,
                 is_forward ? plan->rows : plan->columns};
    Region *round = open_rounds(team, &walk);
    (is_forward && plan->counts_spikes ? print_counting : print_in_order)(round, &walk);
    close_regions(round, team);
}

/* Whole warps go round the outer loop, because they exchange their sums. */
void print_gather(Region *team, const Block *block, PrintBody *body) {
    Printer *printer = team->printer;
    const Group *projection = block->group;
    Partition split = plan_of(printer->p, projection)->sums;
    int64_t count = projection->to->size * split.parts;
    Region *piece = open_region(
        team, "for (int start = 0; start < %" PRId64 "; start += TEAM / %d) ", count, split.lanes);
    line(piece, "const int piece = start + lane / %d;", split.lanes);
    FOR_EACH (addition, block->additions)
        line(piece, "%s = 0;", lane_name(printer, addition->amount));
    Region *region = open_region(piece, "if (piece < %" PRId64 ") ", count);
    const char *j = let_int(region, "j", "piece / %d", split.parts);
    const char *part = let_int(region, "part", "piece %% %d", split.parts);
    Range range = synapses_of(region, projection, BY_TARGET, j, part, split.parts);
    region = open_region(region, "for (int at = %s + lane %% %d; at < %s; at += %d) ", range.first,
                         split.lanes, range.stop, split.lanes);
    region = open_if_wired(at_position(region, projection, BY_TARGET, j, "at"));
    body(region, block);
    close_regions(region, piece);
    FOR_EACH (addition, block->additions)
        line(piece, "SUM_LANES(%s, %d);", lane_name(printer, addition->amount), split.lanes);
    region = open_region(piece, "if (piece < %" PRId64 " && lane %% %d == 0) ", count, split.lanes);
    region->is_spread = true;
    FOR_EACH (addition, block->additions)
        print_store(region, &(Assign){.to = addition->to}, kernel_home(printer, addition->to),
                    scalar("piece"), scalar(lane_name(printer, addition->amount)));
    close_regions(region, team);
}
