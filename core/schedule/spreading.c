/* Projections whose synapses any lane may visit. That keeps all lanes busy where the synapses are
 * sparse or end on few neurons, and lets neighbouring lanes read neighbouring items. In return both
 * ends of a synapse are published, and lanes add to a target in a fixed order. */
#include "core/schedule/scheduler.h"

#include <math.h>

enum { ORDERED_PART = 26, ORDERED_STEPS = 4, COUNTED_PART = 55, COUNTED_STEPS = 8 };

static int lanes_for(double synapses, int most) {
    int lanes = 1;
    while (lanes < synapses && lanes < most)
        lanes *= 2;
    return lanes;
}

static bool writes_to(const Clause *event, const Group *group) {
    FOR_EACH (assign, event->assigns)
        if (assign->to->group == group)
            return true;
    return false;
}

static bool writes_to_source(const Clause *event) {
    for (int k = 0; event && k < event->assigns.count; k++)
        if (adds_to_source(event->assigns.items[k]))
            return true;
    return false;
}

bool changes_sources(const Plan *plan) {
    return writes_to_source(plan->on_pre) || writes_to_source(plan->on_post);
}

/* A warp gets about a lane's worth of the synapses. Unless it writes them, it can load several. */
static Partition in_order(const Clause *event, double length, int most_parts) {
    int parts = (int)fmin(fmax(ceil(length / ORDERED_PART), 1), most_parts);
    return (Partition){parts, lanes_for(length / parts, WARP), .crews = 1,
                       .steps = writes_to(event, event->group) ? 1 : ORDERED_STEPS};
}

static Partition for_counting(double length, int most_parts) {
    int parts = (int)fmin(fmax(ceil(length / COUNTED_PART), 1), most_parts);
    int lanes = lanes_for(fmax(length / parts / 6, fmin(length, 4)), WARP);
    return (Partition){parts, lanes,
                       .steps = (int)fmin(ceil(1.25 * length / parts / lanes), COUNTED_STEPS)};
}

/* Enough that a crew mostly takes all its spikes at once. */
static int crews_for(Partition split, const Group *fired, int warps) {
    double turns = 8 * FIRING_SHARE * (double)fired->size * split.lanes / WARP;
    int crews = 1;
    while (crews < turns && 2 * crews * split.parts <= warps)
        crews *= 2;
    return crews;
}

/* Projections start at different warps, so that short rows are walked side by side. */
static void take_warps(Partition *split, int warps, int *next_warp) {
    split->first_warp = *next_warp;
    *next_warp = (*next_warp + split->parts * split->crews) % warps;
}

/* Parts and crews keep warps off each other's targets, but not sources: one warp adds to those. */
static void split_events(Graph *g, Plan *plan, const Group *projection, double places, int warps,
                         int *next_warp) {
    plan->rows = (Partition){.parts = 1};
    plan->counts_spikes =
        plan->on_pre && !plan->has_several_arrivals && can_count_spikes(g, plan->on_pre);
    if (plan->on_pre) {
        double length = places / (double)projection->from->size;
        int most = writes_to_source(plan->on_pre) ? 1 : (int)min64(warps, projection->to->size);
        plan->rows =
            plan->counts_spikes ? for_counting(length, most) : in_order(plan->on_pre, length, most);
        plan->rows.crews = plan->counts_spikes
                               ? crews_for(plan->rows, projection->from, (int)max64(warps / 2, 1))
                               : 1;
        take_warps(&plan->rows, warps, next_warp);
    }
    if (plan->on_post) {
        bool is_alone = writes_to_source(plan->on_post);
        bool adds = is_alone || writes_to(plan->on_post, projection->to);
        plan->columns =
            in_order(plan->on_post, places / (double)projection->to->size, adds ? 1 : warps);
        plan->columns.crews = is_alone ? 1 : crews_for(plan->columns, projection->to, warps);
        take_warps(&plan->columns, warps, next_warp);
    }
}

void split_synapses(Program *p, const Group *projection, int team, int *next_warp) {
    Plan *plan = plan_of(p, projection);
    double places =
        (double)(plan->storage.format == FORMAT_LIST ? projection->synapses : projection->size);
    double targets = (double)projection->to->size, column = places / targets;
    split_events(p->net->g, plan, projection, places, (int)divide_up(team, WARP), next_warp);
    int lanes = lanes_for(fmin(fmax(column / 6, team / targets), column), (int)min64(team, WARP));
    plan->sums =
        (Partition){(int)fmax(fmin(floor(team / targets), column) / lanes, 1), .lanes = lanes};
}

void order_additions(Scheduler *s, Block *block) {
    Assigns all = block->assigns;
    if (!is_spread(s->p, block->group))
        return;
    block->assigns = (Assigns){0};
    FOR_EACH (assign, all) {
        if (assign->update != UPDATE_ADD || !assign->index) {
            PUSH(s->arena, block->assigns, assign);
            continue;
        }
        Addition *addition = NEW(s->arena, Addition);
        const Variable *to = assign->to;
        *addition = (Addition){to, add_lane_variable(s, to->name, "item", TYPE_INT, NULL),
                               add_lane_variable(s, to->name, "amount", to->type, NULL),
                               adds_to_source(assign)};
        PUSH(s->arena, block->additions, addition);
        emit(s, block, (Assign){addition->item, assign->index, .when = assign->when});
        emit_set(s, block, addition->amount, assign->value);
    }
}

static Node *spread_read(Rewrite *pass, Node *node) {
    const Scheduler *s = pass->context;
    Graph *g = pass->g;
    if (!is_dynamic(node))
        return node;
    node = rewrite_operands(pass, node);
    Node *value = node->operands[0];
    if (node->op == OP_POST && is_spread(s->p, node->subject))
        return at_target(
            g, node->group,
            intern(g, (Node){OP_PUBLISHED, value->type, value->group, .operands = {value}}));
    if (node->op != OP_SUM || !is_spread(s->p, node->subject))
        return node;
    Node sum = {OP_TEAM_SUM,
                node->type,
                node->group,
                node->subject,
                .operands = {convert(g, value, node->type)},
                .own_traits = ON_STATE | ON_SIMULATION};
    return labelled(intern(g, sum), node->label);
}

void spread_reads(Scheduler *s, Block *stage) {
    Rewrite pass = rewrite_pass(s->g, spread_read, s);
    rewrite_block(&pass, stage);
}
