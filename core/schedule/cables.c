/* Solves a cable's system in a buffer of the team, with a record for each compartment.
 *
 * A compartment is a node of a circuit: a shunt to its old voltage, a current, and a conductance to
 * its parent. Eliminating it hands shares of its shunt and its current to its neighbours, which is
 * the star-mesh transform. That only adds positive conductances, so float32 loses nothing where the
 * axial ones are far larger than the membrane's. The unknowns are the voltages' changes. */
#include "core/schedule/contraction.h"
#include "core/schedule/scheduler.h"

/* A record's fields; and what the first three become once the node is eliminated, when its change
 * is CHANGE plus the two weights times its neighbours' changes. */
enum { SHUNT, CURRENT, CONDUCTANCE, VOLTAGE, FIELDS };
enum { PARENT_WEIGHT, CHANGE, CHILD_WEIGHT, WEIGHTS };

enum { FIRST, PARENT, CHILD, RANK, ROLES };

typedef struct Compartment {
    Node *field[FIELDS];
} Compartment;

typedef struct Solver {
    Scheduler *s;
    const Group *population;
    Variable *records;
    Variable *changes; /* apart, so that neighbouring lanes use different banks of memory */
    Contraction plan;
    Variable *table; /* the plan, if the lanes look it up */
} Solver;

/* Steps that share their code. */
typedef struct Loop {
    const Solver *v;
    int first, count;
    ContractionStep shape;
    /* A longer run's weights stay in its lane, which spares the team's memory. */
    Variable *weights[LONGEST_RUN][WEIGHTS];
} Loop;

/* A lane's elimination in one step of a loop. */
typedef struct Round {
    Block *body;
    Node *role[ROLES];
} Round;

static Node *place_of_field(Graph *g, Node *compartment, int field) {
    return add(g, multiply(g, compartment, integer(g, FIELDS)), integer(g, field));
}

static Node *get(const Solver *v, Node *compartment, int field) {
    return load_item(v->s->net, v->records, place_of_field(v->s->g, compartment, field));
}

static void put(const Solver *v, Block *block, Node *compartment, int field, Node *value) {
    emit(v->s, block,
         (Assign){v->records, value, .index = place_of_field(v->s->g, compartment, field)});
}

static Node *multiply_add(Graph *g, Node *a, Node *b, Node *c) {
    return apply3(g, OP_FMA, a, b, c);
}

static Compartment record_of(const Solver *v, Node *compartment) {
    Compartment record;
    for (int field = 0; field < FIELDS; field++)
        record.field[field] = get(v, compartment, field);
    return record;
}

static Node *drop_to(Graph *g, const Compartment *node, const Compartment *neighbour) {
    return subtract(g, node->field[VOLTAGE], neighbour->field[VOLTAGE]);
}

/* An heir without a shunt collects what it is to be given later. */
static void hand_over(Graph *g, const Compartment *node, Compartment *heir, Node *share) {
    Node *shunt = node->field[SHUNT];
    Node *given[] = {shunt, multiply_add(g, shunt, drop_to(g, node, heir), node->field[CURRENT])};
    for (int field = SHUNT; field <= CURRENT; field++)
        heir->field[field] = heir->field[field]
                                 ? multiply_add(g, share, given[field], heir->field[field])
                                 : multiply(g, share, given[field]);
}

/* Turns the node's fields into its weights. A leaf's child has no conductance. */
static void star_to_mesh(Graph *g, Compartment *node, Compartment *parent, Compartment *child) {
    Node *up = node->field[CONDUCTANCE], *down = child->field[CONDUCTANCE];
    Node *inverse = apply1(g, OP_RECIPROCAL, sparse_add(g, add(g, node->field[SHUNT], up), down));
    Node *to_parent = multiply(g, up, inverse), *to_child = sparse_multiply(g, down, inverse);
    Node *change = multiply_add(g, negate(g, to_parent), drop_to(g, node, parent),
                                multiply(g, node->field[CURRENT], inverse));
    hand_over(g, node, parent, to_parent);
    if (down) {
        hand_over(g, node, child, to_child);
        child->field[CONDUCTANCE] = multiply(g, down, to_parent);
        change = multiply_add(g, negate(g, to_child), drop_to(g, node, child), change);
    }
    *node = (Compartment){{to_parent, change, to_child}};
}

static Node *nth_of_run(Graph *g, const Round *round, int k) {
    return add(g, round->role[FIRST], integer(g, k));
}

static void keep_weight(Loop *loop, Block *block, const Round *round, int k, int field,
                        Node *weight) {
    const Solver *v = loop->v;
    if (loop->shape.length == 1) {
        put(v, block, round->role[FIRST], field, weight);
        return;
    }
    loop->weights[k][field] =
        add_lane_variable(v->s, v->population->name, "weight", weight->type, NULL);
    emit_set(v->s, block, loop->weights[k][field], weight);
}

static Node *kept_weight(const Loop *loop, const Round *round, int k, int field) {
    return loop->shape.length == 1 ? get(loop->v, round->role[FIRST], field)
                                   : value_of(loop->v->s, loop->weights[k][field]);
}

/* With constants for indices, a lone lane keeps its records in registers. */
static Round start_round(const Loop *loop, Block *stage, bool goes_back) {
    const Solver *v = loop->v;
    Graph *g = v->s->g;
    Round round = {.body = append_stage(v->s, stage, NULL, NULL)};
    Node *step = integer(g, loop->first), *age = builtin(g, &AGE);
    if (loop->count > 1) {
        round.body->ages = loop->count;
        step = goes_back ? subtract(g, integer(g, loop->first + loop->count - 1), age)
                         : add(g, age, step);
    }
    Node *lane = v->s->p->layout.team > 1 ? builtin(g, &LANE) : integer(g, 0);
    Node *idle = integer(g, v->plan.lanes); /* lanes past the plan's share an empty place */
    lane = v->plan.lanes < v->s->p->layout.team ? choose(g, less(g, lane, idle), lane, idle) : lane;
    Node *at = add(g, multiply(g, step, integer(g, v->plan.lanes + 1)), lane);
    const Elimination *e = v->plan.order.items[loop->first];
    const int32_t known[] = {e->first, e->parent, e->child, e->rank};
    for (int role = 0; role < ROLES; role++)
        round.role[role] =
            v->table ? load_item(v->s->net, v->table,
                                 add(g, multiply(g, at, integer(g, ROLES)), integer(g, role)))
                     : integer(g, known[role]);
    return round;
}

static Block *append_lanes(const Solver *v, const Round *round, Node *guard) {
    return append_block(v->s, round->body, BLOCK_LANES, NULL,
                        v->s->p->layout.team > 1 ? guard : NULL);
}

static Block *append_busy_lanes(const Solver *v, const Round *round) {
    return append_lanes(v, round, at_most(v->s->g, integer(v->s->g, 0), round->role[FIRST]));
}

/* Siblings add to their parent one after the other, and after whatever has it as a child. */
static void add_to_parents(const Loop *loop, const Round *round, Block *run, Compartment given) {
    const Solver *v = loop->v;
    Scheduler *s = v->s;
    for (int field = SHUNT; field <= CURRENT; field++) {
        Variable *amount =
            add_lane_variable(s, v->population->name, "share", v->records->type, NULL);
        emit_set(s, run, amount, given.field[field]);
        given.field[field] = value_of(s, amount);
    }
    for (int rank = 0; rank < loop->shape.ranks; rank++) {
        if (rank || loop->shape.has_children)
            append_block(s, round->body, BLOCK_BARRIER, NULL, NULL);
        Block *block = append_lanes(v, round, equal(s->g, round->role[RANK], integer(s->g, rank)));
        for (int field = SHUNT; field <= CURRENT; field++)
            put(v, block, round->role[PARENT], field,
                add(s->g, get(v, round->role[PARENT], field), given.field[field]));
    }
}

/* The weights are written last, because a run's own ends stand in for missing neighbours. */
static void eliminate(Loop *loop, const Round *round) {
    const Solver *v = loop->v;
    Graph *g = v->s->g;
    int length = loop->shape.length;
    Compartment path[1 + LONGEST_RUN] = {{{[VOLTAGE] = get(v, round->role[PARENT], VOLTAGE)}}};
    Compartment child = {0};
    for (int k = 0; k < length; k++)
        path[1 + k] = record_of(v, nth_of_run(g, round, k));
    if (loop->shape.has_children) {
        child = record_of(v, round->role[CHILD]);
        child.field[CONDUCTANCE] =
            choose(g, equal(g, round->role[CHILD], nth_of_run(g, round, length - 1)), number(g, 0),
                   child.field[CONDUCTANCE]);
    }
    for (int k = length; k > 0; k--)
        star_to_mesh(g, &path[k], &path[k - 1], &child);
    Block *block = append_busy_lanes(v, round);
    for (int field = 0; loop->shape.has_children && field < VOLTAGE; field++)
        put(v, block, round->role[CHILD], field, child.field[field]);
    for (int k = 0; k < length; k++)
        for (int field = 0; field < WEIGHTS && path[1 + k].field[field]; field++)
            keep_weight(loop, block, round, k, field, path[1 + k].field[field]);
    add_to_parents(loop, round, block, path[0]);
}

/* A run's end stands in for a missing neighbour, but has no change yet. */
static Node *change_beside(const Solver *v, Node *neighbour, Node *end) {
    Graph *g = v->s->g;
    return choose(g, equal(g, neighbour, end), typed_constant(g, v->changes->type, 0),
                  load_item(v->s->net, v->changes, neighbour));
}

static void substitute(const Loop *loop, const Round *round) {
    const Solver *v = loop->v;
    Graph *g = v->s->g;
    Block *block = append_busy_lanes(v, round);
    Node *last = nth_of_run(g, round, loop->shape.length - 1);
    Node *above = change_beside(v, round->role[PARENT], round->role[FIRST]);
    for (int k = 0; k < loop->shape.length; k++) {
        Node *change = kept_weight(loop, round, k, CHANGE);
        if (loop->shape.has_children)
            change = multiply_add(g, kept_weight(loop, round, k, CHILD_WEIGHT),
                                  change_beside(v, round->role[CHILD], last), change);
        above = multiply_add(g, kept_weight(loop, round, k, PARENT_WEIGHT), above, change);
        emit(v->s, block, (Assign){v->changes, above, .index = nth_of_run(g, round, k)});
    }
}

static Variable *add_plan(Scheduler *s, const Group *population, const Contraction *plan) {
    int64_t count = (int64_t)plan->steps.count * (plan->lanes + 1);
    Elimination *items = NEW_ARRAY(s->arena, Elimination, count);
    for (int64_t k = 0, next = 0; k < count; k++)
        items[k] = (k + 1) % (plan->lanes + 1) ? *plan->order.items[next++] : IDLE_LANE;
    return add_table(s->net, formatted(s->arena, "%s:eliminations", population->name), TYPE_INT,
                     items, count * ROLES);
}

/* Steps of single nodes make two loops: those of leaves alone, and all from the first other on. */
static bool can_join(const Loop *loop, const ContractionStep *step) {
    return loop->shape.length == 1 && (loop->shape.has_children || !step->has_children);
}

/* Out of a loop, a lane need not wait for its indices. */
static void append_loops(Solver *v, Block *stage, bool has_registers) {
    enum { MOST_UNROLLED_STEPS = 20 };
    Scheduler *s = v->s;
    bool has_constant_indices = has_registers && s->p->layout.team == 1;
    bool unrolls =
        has_constant_indices || (has_registers && v->plan.steps.count <= MOST_UNROLLED_STEPS);
    v->table = has_constant_indices ? NULL : add_plan(s, v->population, &v->plan);
    Loop *loops = NEW_ARRAY(s->arena, Loop, v->plan.steps.count), *last = NULL;
    int count = 0;
    for (int k = 0; k < v->plan.steps.count; k++) {
        const ContractionStep *step = v->plan.steps.items[k];
        if (!last || unrolls || !can_join(last, step))
            *(last = &loops[count++]) = (Loop){v, k, .shape = *step};
        last->count++;
        last->shape.ranks = (int)max64(last->shape.ranks, step->ranks);
    }
    append_block(s, stage, BLOCK_BARRIER, NULL, NULL);
    for (int k = 0; k < 2 * count; k++) {
        Loop *loop = &loops[k < count ? k : 2 * count - 1 - k];
        Round round = start_round(loop, stage, k >= count);
        if (k < count)
            eliminate(loop, &round);
        else
            substitute(loop, &round);
        append_block(s, round.body, BLOCK_BARRIER, NULL, NULL);
    }
}

static Variable *add_buffer(Scheduler *s, const Node *system, const char *what, int fields) {
    Variable *buffer = add_variable(
        s->net, (Variable){formatted(s->arena, "%s:%s", system->group->name, what), KIND_SHARED,
                           system->type, fields * system->group->size, .per_simulation = true});
    place(s, buffer, HOME_TEAM);
    return buffer;
}

Node *solve_cable(Scheduler *s, Block *compartments, Block *stage, const Node *system) {
    const Group *population = system->group;
    int team = s->p->layout.team;
    bool is_unrolled = plan_of(s->p, population)->is_unrolled;
    int room = team > 1 && is_unrolled ? 3 * plan_of(s->p, population)->slots / 2 + 2 : 0;
    Solver v = {s, population, add_buffer(s, system, "cable", FIELDS),
                add_buffer(s, system, "changes", 1),
                .plan = contract_forest(s->arena, population->cable->parents,
                                        (int32_t)population->size, team, room)};
    Node *own = element_index(s->g, population);
    Node *conductance = convert(s->g, population->cable->conductance, system->type);
    put(&v, compartments, own, SHUNT, system->operands[1]);
    put(&v, compartments, own, CURRENT, system->operands[2]);
    put(&v, compartments, own, CONDUCTANCE, rewrite(&s->tabulating, conductance));
    put(&v, compartments, own, VOLTAGE, system->operands[0]);
    append_loops(&v, stage, is_unrolled);
    return load_item(s->net, v.changes, own);
}

double cable_work(const Group *population, int team) {
    return population->cable ? contraction_work(population->size, team) : 0;
}
