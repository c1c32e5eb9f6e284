/* Chooses how many lanes run one simulation, and what they keep where.
 *
 * The choice looks at the network's dynamics and the size of the whole batch, never at the slice
 * or the outputs, so that those cannot change a bit. */
#include "core/base/convert.h"
#include "core/codegen/lower.h"

#include <math.h>

enum {
    /* Threads that keep a large GPU busy. A smaller batch gains from larger teams. */
    THREADS_TO_FILL = 64 << 10,
    MOST_REGISTERS = 216,
    FREE_REGISTERS = 64, /* beyond these, fewer warps are resident */
    MOST_UNROLLED_OPERATIONS = 4000,
    MOST_SEARCHING_SYNAPSES = 32, /* that each look for their own spike in every tick */
    MOST_TILE_ITEMS = 1 << 18,    /* vectors of a projection that the CPU copies for a launch */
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

static double operation_cost(const Node *node) {
    if (node->op <= OP_CONVERT)
        return node->op == OP_DRAW ? 24 : node->op == OP_DELAYED ? 5 : node->op == OP_SUM;
    return node->op >= OP_POWER && node->op <= OP_SIGMOID ? 5 : 0.75;
}

static void collect_statements(Map *seen, Nodes *nodes, Statements statements) {
    FOR_EACH (statement, statements)
        collect(seen, nodes, statement->value);
}

static Nodes every_tick_nodes(const Network *net) {
    Map seen = {.arena = net->arena};
    Nodes nodes = {0};
    FOR_EACH (array, net->variables)
        if (array->kind == KIND_STATE) {
            const Symbol *state = map_get(&array->group->names, strchr(array->name, '.') + 1);
            collect(&seen, &nodes, state->rate);
        }
    FOR_EACH (population, net->populations) {
        collect_statements(&seen, &nodes, population->on_tick);
        collect(&seen, &nodes, population->threshold);
    }
    return nodes;
}

static void add_group_loads(const Network *net, Load *loads, Groups groups) {
    static const double stages[] = {
        [EULER] = 1, [EXP_EULER] = 1, [RK2] = 2, [RK4] = 4, [ROSENBROCK] = 4};
    FOR_EACH (group, groups) {
        Load *load = &loads[group->id];
        FOR_EACH (state, group->states)
            load->operations += state->rate ? 2 : 0;
        load->operations *= stages[net->method];
        load->values +=
            group->states.count * (net->method >= RK2 && net->projections.count ? 3 : 1);
        load->values +=
            is_projection(group) ? 0 : 4 * group->draws.count + (group->refractory != NULL);
        load->values *= net->g->real == TYPE_DOUBLE ? 2 : 1;
    }
}

static Load *measure_loads(const Network *net) {
    Load *loads = NEW_ARRAY(net->arena, Load, net->populations.count + net->projections.count);
    Map counted = {.arena = net->arena};
    Nodes nodes = every_tick_nodes(net);
    FOR_EACH (node, nodes) {
        const Group *group = node->op == OP_SUM ? node->subject : node->group;
        if (!group || !is_dynamic(node))
            continue;
        loads[group->id].operations += operation_cost(node);
        loads[group->id].values += node->op == OP_DELAYED && group->delay->variable->group;
        for (int k = 0; k < node->arity && node->op != OP_DRAW; k++) {
            const Node *operand = node->operands[k];
            if (operand->group && !is_dynamic(operand) && !map_get(&counted, operand)) {
                map_put(&counted, operand, operand);
                loads[operand->group->id].values++;
            }
        }
    }
    add_group_loads(net, loads, net->populations);
    add_group_loads(net, loads, net->projections);
    return loads;
}

static int in_degree(const Network *net, const Group *projection) {
    if (projection->connect != CONNECT_PAIRS)
        return projection->connect == CONNECT_ONE_TO_ONE ? 1 : (int)projection->from->size;
    int *counts = NEW_ARRAY(net->arena, int, projection->to->size), most = 1;
    for (int64_t k = 0; k < projection->size; k++)
        most = (int)max64(most, ++counts[projection->targets[k]]);
    return most;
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
    double ages = projection->delay->variable->group && !keeps_calendar(projection)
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
    double places = (double)target->slots * plan->degree;
    double synapses = team == 1 ? (double)projection->size : places;
    bool may_search = projection->connect == CONNECT_ONE_TO_ONE ||
                      (team == 1 && places <= MOST_SEARCHING_SYNAPSES);
    plan->is_unrolled = target->is_unrolled &&
                        (projection->on_pre.count ? may_search : load.operations > 0) &&
                        e->registers + synapses * load.values <= e->budget &&
                        e->code + places * (load.operations + 2) <= MOST_UNROLLED_OPERATIONS;
    plan->in_lanes = plan->is_unrolled;
    if (plan->is_unrolled) {
        e->registers += synapses * load.values;
        e->code += places * (load.operations + 2);
        e->work += synapses * (load.operations + (projection->on_pre.count ? 3 : 0));
    } else {
        /* Lanes that own neighbouring targets read neighbouring items; small teams do not. */
        double access = 4 + 16.0 / team;
        e->work +=
            load.operations > 0 ? synapses * (load.operations + 4 + access * load.values) : 0;
        e->work += projection->on_pre.count ? delivery_work(p, projection, team) : 0;
    }
    if (load.operations > 0 && team > 1) /* reading what the sources publish */
        e->work +=
            6 + plan->degree * (projection->connect == CONNECT_PAIRS ? 3 * target->slots : 1);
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
    p->layout.width = p->target.vector_bytes / (int)dtype_size(dtype_of(p->g->real));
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

void choose_layout(Program *p) {
    const Load *loads = measure_loads(p->net);
    FOR_EACH (projection, p->net->projections)
        plan_of(p, projection)->degree = in_degree(p->net, projection);
    p->layout.width = p->layout.threads = 1;
    if (p->target.vector_bytes) {
        lay_out_tiles(p, loads);
        return;
    }
    int team = best_team(p, loads);
    try_team(p, loads, team);
    /* Small blocks spread a small batch over all multiprocessors, and even out the last wave. */
    p->layout.threads = (int)max64(team, p->net->total * team < THREADS_TO_FILL ? WARP : 2 * WARP);
}
