/* What a Tick's dynamics cost. Outputs do not count, so that they cannot change a layout. */
#include "core/schedule/scheduler.h"

const double FIRING_SHARE = 0.002;

static bool fills_unread_line(const Map *seen, const Clause *clause) {
    const Variable *to = clause->assigns.count ? clause->assigns.items[0]->to : NULL;
    return to && to->kind == KIND_DELAY_LINE && !map_get(seen, to);
}

/* As collect(), but leaves out the unlikely side of a lazy select, and notes delay lines too. */
static void collect_likely(Map *seen, Nodes *nodes, Node *node) {
    if (!node || !is_dynamic(node) || map_get(seen, node))
        return;
    map_put(seen, node, node);
    if (node->op == OP_PAST)
        map_put(seen, node->subject, node);
    for (int k = 0; k < node->arity; k++)
        if (node->op != OP_LAZY_SELECT || k != 1)
            collect_likely(seen, nodes, node->operands[k]);
    PUSH(seen->arena, *nodes, node);
}

/* What the dynamics work out for all elements in every tick. Going backwards shows which delay
 * lines they read; the others are there for outputs. */
static Nodes every_tick_nodes(const Tick *tick) {
    Map seen = {.arena = tick->net->arena};
    Nodes nodes = {0};
    for (int k = tick->stages.count - 1; k >= 0; k--) {
        const Stage *stage = tick->stages.items[k];
        FOR_EACH (clause, stage->clauses)
            if (!stage->is_output && !stage->guard && !clause->guard &&
                !fills_unread_line(&seen, clause))
                FOR_EACH (assign, clause->assigns)
                    collect_likely(&seen, &nodes, assign->value);
    }
    return nodes;
}

/* A state that lasts through several exchanges is held with its trial value and its rates' sum. */
static void add_held_values(const Network *net, Load *loads, Groups groups, int exchanges) {
    FOR_EACH (group, groups) {
        Load *load = &loads[group->id];
        load->values += group->states.count * (exchanges > 1 ? 3 : 1);
        load->values +=
            is_projection(group) ? 0 : 4 * group->draws.count + (group->refractory != NULL);
        FOR_EACH (array, net->arrays)
            load->values += array->is_tangent && array->group == group;
        load->values *= net->g->real == TYPE_DOUBLE ? 2 : 1;
        load->values += group->trains ? 2 : 0;
    }
}

/* Each element's fixed operands wait in registers. */
static void add_fixed_operands(Load *loads, Map *counted, const Node *node) {
    for (int k = 0; k < node->arity && node->op != OP_DRAW; k++) {
        const Node *operand = node->operands[k];
        if (operand->group && !is_dynamic(operand) && !map_get(counted, operand)) {
            map_put(counted, operand, operand);
            loads[operand->group->id].values++;
        }
    }
}

static bool is_irregular(const Node *node) {
    bool is_single = node->type != TYPE_DOUBLE;
    if (node->op == OP_EXP || node->op == OP_EXPM1 || node->op == OP_EXPREL ||
        node->op == OP_BERNOULLI || node->op == OP_SIGMOID)
        return false;
    return node->op == OP_SUM || node->op == OP_LOAD || node->op == OP_PAST ||
           node->op == OP_POISSON || node->op == OP_MODULO || node->op == OP_ATAN2 ||
           (!is_single && (has_class(node, CLASS_SENSITIVE) || op_info[node->op].cost > 4));
}

static void add_every_tick(const Tick *tick, Load *loads) {
    const Network *net = tick->net;
    Map counted = {.arena = net->arena};
    Nodes nodes = every_tick_nodes(tick);
    int exchanges = 0;
    FOR_EACH (node, nodes) {
        const Group *group = node->op == OP_SUM ? node->subject : node->group;
        exchanges = (int)max64(exchanges, node->exchanges);
        if (!group)
            continue;
        loads[group->id].operations += op_info[node->op].cost;
        if (node->group)
            loads[node->group->id].is_irregular |= is_irregular(node);
        add_fixed_operands(loads, &counted, node);
    }
    add_held_values(net, loads, net->populations, exchanges);
    add_held_values(net, loads, net->projections, exchanges);
}

/* With its loads and stores of the synapse's own states. */
static double event_cost(Arena *arena, const Clause *event) {
    Map seen = {.arena = arena};
    Nodes nodes = {0};
    double cost = 0;
    FOR_EACH (assign, event->assigns) {
        collect_likely(&seen, &nodes, assign->value);
        cost += assign->to->group == event->group ? 3 : 1;
    }
    FOR_EACH (node, nodes)
        cost += node->op == OP_READ ? 3 : op_info[node->op].cost;
    return cost;
}

/* Products of one depth are multiplied together. Those that are fixed count as depth 0. */
static void add_products(Loads *loads, Nodes nodes) {
    int deepest = 0;
    FOR_EACH (node, nodes) {
        deepest = (int)max64(deepest, node->exchanges);
        if (node->op == OP_PRODUCT && is_dynamic(node->operands[0]))
            loads->product_operations +=
                (double)(padded_sources(node->subject) * padded_targets(node->subject));
    }
    int64_t inputs = 0, outputs = 0;
    for (int depth = 0; depth <= deepest; depth++) {
        int64_t sources = 0, targets = 0;
        FOR_EACH (node, nodes)
            if (node->op == OP_PRODUCT &&
                depth == (is_dynamic(node->operands[0]) ? node->exchanges : 0)) {
                sources += padded_sources(node->subject);
                targets += padded_targets(node->subject);
            }
        inputs = max64(inputs, sources);
        outputs = max64(outputs, targets);
    }
    loads->product_items = inputs + outputs;
    loads->product_panels = outputs / PANEL_TARGETS;
}

Loads measure_loads(const Scheduler *s) {
    const Network *net = s->net;
    Loads loads = {.groups =
                       NEW_ARRAY(s->arena, Load, net->populations.count + net->projections.count)};
    add_every_tick(s->tick, loads.groups);
    FOR_EACH (population, net->populations)
        FOR_EACH (draw, population->draws) {
            int words = s->g->real == TYPE_DOUBLE ? 8 : 4;
            loads.groups[population->id].drawn_values += words;
            loads.groups[population->id].tested_values += only_test_of(s->tick, draw) ? words : 0;
        }
    FOR_EACH (projection, net->projections) {
        const Plan *plan = plan_of(s->p, projection);
        loads.groups[projection->id].on_pre = plan->on_pre ? event_cost(s->arena, plan->on_pre) : 0;
        loads.groups[projection->id].on_post =
            plan->on_post ? event_cost(s->arena, plan->on_post) : 0;
    }
    Map seen = {.arena = s->arena};
    Nodes nodes = {0};
    FOR_EACH (stage, s->tick->stages)
        for (int c = 0; !stage->is_output && c < stage->clauses.count; c++)
            collect_assigns(&seen, &nodes, stage->clauses.items[c]->assigns);
    add_products(&loads, nodes);
    return loads;
}

double ages_visited(const Plan *plan) {
    const Clause *on_pre = plan->on_pre;
    bool has_own_delays = on_pre->guard->operands[0]->group && !can_use_calendar(on_pre);
    return has_own_delays ? (double)on_pre->group->longest_wait + 1 : 1;
}
