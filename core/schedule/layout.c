/* Chooses how many lanes run one simulation, and what they keep where.
 *
 * The choice looks at the cost of the Tick's dynamics and the size of the whole batch, never at the
 * slice or the outputs, so that those cannot change a bit. */
#include "core/base/convert.h"
#include "core/schedule/scheduler.h"

#include <math.h>

enum {
    /* Threads that keep a large GPU busy. A smaller batch gains from larger teams. */
    THREADS_TO_FILL = 64 << 10,
    MOST_REGISTERS = 216,
    FREE_REGISTERS = 64, /* beyond these, fewer warps are resident */
    MOST_UNROLLED_OPERATIONS = 4000,
    MOST_POLLING_SYNAPSES = 32, /* that each look for their own spike in every tick */
    MOST_TILE_ITEMS = 1 << 18,  /* vectors of a projection that the CPU copies for a launch */
    FEW_TILE_ITEMS = 1 << 10,
};

/* A guess at the share of neurons that fire in a tick. */
static const double FIRING_SHARE = 0.002;

/* What one element costs. */
typedef struct Load {
    double operations; /* in every tick */
    double values;     /* 32-bit words that it holds */
} Load;

typedef struct Estimate {
    double work, registers, code; /* of one lane */
    double budget;                /* of registers */
} Estimate;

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
            if (!stage->is_output && !clause->guard && !fills_unread_line(&seen, clause))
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

static Load *measure_loads(const Tick *tick) {
    const Network *net = tick->net;
    Load *loads = NEW_ARRAY(net->arena, Load, net->populations.count + net->projections.count);
    Map counted = {.arena = net->arena};
    Nodes nodes = every_tick_nodes(tick);
    int exchanges = 0;
    FOR_EACH (node, nodes) {
        const Group *group = node->op == OP_SUM ? node->subject : node->group;
        exchanges = (int)max64(exchanges, node->exchanges);
        if (!group)
            continue;
        loads[group->id].operations += op_info[node->op].cost;
        add_fixed_operands(loads, &counted, node);
    }
    add_held_values(net, loads, net->populations, exchanges);
    add_held_values(net, loads, net->projections, exchanges);
    return loads;
}

static void place_populations(Program *p, const Load *loads, int team, Estimate *e) {
    double values = 0, scratch = 0;
    FOR_EACH (population, p->net->populations) {
        const Load *load = &loads[population->id];
        int slots = plan_of(p, population)->slots = (int)divide_up(population->size, team);
        e->work += slots * (load->operations + 3);
        e->code += (slots - 1) * (load->operations + 3);
        values += slots * load->values;
        scratch = fmax(scratch, fmin(load->operations / 6, 32));
    }
    e->registers += scratch;
    bool fit = e->registers + values <= e->budget && e->code <= MOST_UNROLLED_OPERATIONS;
    FOR_EACH (population, p->net->populations)
        plan_of(p, population)->is_unrolled = fit || plan_of(p, population)->slots == 1;
    e->registers = fmin(e->registers + values, e->budget);
    e->work += fit ? 0 : 6 * values;
}

static double delivery_work(const Program *p, const Group *projection, int team) {
    double words = (double)spike_words(projection->from);
    const Clause *on_pre = plan_of(p, projection)->on_pre;
    double ages = on_pre->guard->operands[0]->group && !can_use_calendar(on_pre)
                      ? (double)projection->max_delay + 1
                      : 1;
    /* Teams that share a warp wait for each other's spikes. */
    double spikes = FIRING_SHARE * (double)projection->from->size * fmax(WARP / (double)team, 1);
    double scan = team < WARP ? 4 * words : 10 * ceil(words / WARP);
    return 3 * plan_of(p, projection->from)->slots +
           ages * (scan + spikes * (20 + 4 * plan_of(p, projection->to)->slots));
}

static void place_projection(Program *p, const Group *projection, Load load, int team,
                             Estimate *e) {
    Plan *plan = plan_of(p, projection);
    const Plan *target = plan_of(p, projection->to);
    double places = (double)target->slots * projection->in_degree;
    double synapses = team == 1 ? (double)projection->size : places;
    bool may_poll =
        plan->storage.format == FORMAT_DIAGONAL || (team == 1 && places <= MOST_POLLING_SYNAPSES);
    plan->is_unrolled = target->is_unrolled && (plan->on_pre ? may_poll : load.operations > 0) &&
                        e->registers + synapses * load.values <= e->budget &&
                        e->code + places * (load.operations + 2) <= MOST_UNROLLED_OPERATIONS;
    plan->in_lanes = plan->is_unrolled;
    if (plan->is_unrolled) {
        e->registers += synapses * load.values;
        e->code += places * (load.operations + 2);
        e->work += synapses * (load.operations + (plan->on_pre ? 3 : 0));
    } else {
        /* Lanes that own neighbouring targets read neighbouring items; small teams do not. */
        double access = 4 + 16.0 / team;
        e->work +=
            load.operations > 0 ? synapses * (load.operations + 4 + access * load.values) : 0;
        e->work += plan->on_pre ? delivery_work(p, projection, team) : 0;
    }
    if (load.operations > 0 && team > 1) /* reading what the sources publish */
        e->work += 6 + projection->in_degree *
                           (plan->storage.format == FORMAT_LIST ? 3 * target->slots : 1);
}

/* Lays the network out for teams of this size, and gives the time that a tick would take. */
static double try_team(Program *p, const Load *loads, int team) {
    Estimate e = {.work = team > WARP ? 30 : 12,
                  .registers = 24,
                  .budget = fmin(MOST_REGISTERS, REGISTERS_IN_A_PROCESSOR / (double)team)};
    place_populations(p, loads, team, &e);
    FOR_EACH (projection, p->net->projections)
        place_projection(p, projection, loads[projection->id], team, &e);
    p->layout.team = team;
    p->layout.work = e.work * team;
    p->layout.registers = (int)e.registers;
    double crowding = 1 + fmax(e.registers - FREE_REGISTERS, 0) / 500;
    return e.work * crowding * fmax((double)p->net->total * team, THREADS_TO_FILL);
}

/* A team is a power of two up to a warp, and whole warps beyond. */
static int next_team(int team) {
    return team + (int)min64(team, WARP);
}

static int best_team(Program *p, const Load *loads) {
    int best = 1;
    double least = INFINITY;
    for (int team = 1; team <= p->target.max_team; team = next_team(team)) {
        if (p->net->team && team >= p->net->team)
            return team;
        double time = try_team(p, loads, team);
        if (time < least) {
            least = time;
            best = team;
        }
    }
    return best;
}

/* The CPU's lane variables are arrays of vectors in its caches; nothing is unrolled. */
static void lay_out_tiles(Program *p, const Load *loads) {
    try_team(p, loads, 1);
    p->layout.width = p->target.vector_bytes / (int)dtype_size(dtype_of(p->net->g->real));
    FOR_EACH (population, p->net->populations)
        plan_of(p, population)->is_unrolled = false;
    double room = MOST_TILE_ITEMS;
    FOR_EACH (projection, p->net->projections) {
        Plan *plan = plan_of(p, projection);
        const Load *load = &loads[projection->id];
        double items = (double)projection->size * (load->values + 1);
        plan->is_unrolled = false;
        plan->in_lanes = items <= (load->operations > 0 ? room : FEW_TILE_ITEMS);
        room -= plan->in_lanes ? items : 0;
    }
}

static void lay_out_teams(Program *p, const Load *loads) {
    int team = best_team(p, loads);
    try_team(p, loads, team);
    /* Small blocks spread a small batch over all multiprocessors, and even out the last wave. */
    p->layout.threads = (int)max64(team, p->net->total * team < THREADS_TO_FILL ? WARP : 2 * WARP);
    p->layout.value_threads = 4 * WARP;
}

static Delivery delivery_of(const Plan *plan) {
    if (!plan->on_pre)
        return DELIVERY_NONE;
    if (plan->is_unrolled || plan->storage.format == FORMAT_DIAGONAL)
        return DELIVERY_POLL;
    return can_use_calendar(plan->on_pre) ? DELIVERY_CALENDAR : DELIVERY_PUSH;
}

void choose_layout(Scheduler *s) {
    Program *p = s->p;
    FOR_EACH (stage, s->tick->stages)
        FOR_EACH (clause, stage->clauses)
            if (clause->guard && clause->guard->op == OP_ARRIVES)
                plan_of(p, clause->group)->on_pre = clause;
    const Load *loads = measure_loads(s->tick);
    p->layout.width = p->layout.threads = p->layout.value_threads = 1;
    if (p->target.vector_bytes)
        lay_out_tiles(p, loads);
    else
        lay_out_teams(p, loads);
    FOR_EACH (projection, s->net->projections)
        plan_of(p, projection)->delivery = delivery_of(plan_of(p, projection));
}
