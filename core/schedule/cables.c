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
enum { PARENT_WEIGHT, CHANGE, CHILD_WEIGHT };

enum { NODE, PARENT, CHILD, ROLES };

typedef struct Solver {
    Scheduler *s;
    const Group *population;
    Variable *records;
    Contraction plan;
    Variable *table; /* the plan, for a loop */
} Solver;

/* The numbers of the compartments in one lane's elimination. `child` is NULL if none has one. */
typedef struct Neighbours {
    Node *node, *parent, *child;
} Neighbours;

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

static void hand_over(const Solver *v, Block *block, Node *node, Node *heir, Node *share) {
    Graph *g = v->s->g;
    Node *shunt = get(v, node, SHUNT);
    Node *drop = subtract(g, get(v, node, VOLTAGE), get(v, heir, VOLTAGE));
    Node *current = multiply_add(g, shunt, drop, get(v, node, CURRENT));
    put(v, block, heir, SHUNT, multiply_add(g, share, shunt, get(v, heir, SHUNT)));
    put(v, block, heir, CURRENT, multiply_add(g, share, current, get(v, heir, CURRENT)));
}

/* The change of a node whose neighbours stay where they are gains this neighbour's pull. */
static Node *pulled(const Solver *v, Node *node, Node *neighbour, Node *weight, Node *change) {
    Graph *g = v->s->g;
    Node *drop = subtract(g, get(v, node, VOLTAGE), get(v, neighbour, VOLTAGE));
    return multiply_add(g, negate(g, weight), drop, change);
}

/* The node's own record is written last, because it stands in for a missing neighbour. */
static void eliminate(const Solver *v, Block *block, Neighbours n) {
    Graph *g = v->s->g;
    Node *up = get(v, n.node, CONDUCTANCE), *down = NULL;
    if (n.child)
        down = choose(g, equal(g, n.child, n.node), number(g, 0), get(v, n.child, CONDUCTANCE));
    Node *inverse =
        apply1(g, OP_RECIPROCAL, sparse_add(g, add(g, get(v, n.node, SHUNT), up), down));
    Node *to_parent = multiply(g, up, inverse), *to_child = sparse_multiply(g, down, inverse);
    Node *change =
        pulled(v, n.node, n.parent, to_parent, multiply(g, get(v, n.node, CURRENT), inverse));
    hand_over(v, block, n.node, n.parent, to_parent);
    if (n.child) {
        hand_over(v, block, n.node, n.child, to_child);
        put(v, block, n.child, CONDUCTANCE, multiply(g, down, to_parent));
        change = pulled(v, n.node, n.child, to_child, change);
    }
    put(v, block, n.node, PARENT_WEIGHT, to_parent);
    put(v, block, n.node, CHANGE, change);
    if (n.child)
        put(v, block, n.node, CHILD_WEIGHT, to_child);
}

static void substitute(const Solver *v, Block *block, Neighbours n) {
    Graph *g = v->s->g;
    Node *change = multiply_add(g, get(v, n.node, PARENT_WEIGHT), get(v, n.parent, CHANGE),
                                get(v, n.node, CHANGE));
    if (n.child)
        change = multiply_add(g, get(v, n.node, CHILD_WEIGHT), get(v, n.child, CHANGE), change);
    put(v, block, n.node, CHANGE, change);
}

static Variable *add_plan(Scheduler *s, const Group *population, const Contraction *plan) {
    int64_t count = (int64_t)plan->order.count * ROLES;
    int32_t *items = NEW_ARRAY(s->arena, int32_t, count), *next = items;
    FOR_EACH (e, plan->order) {
        *next++ = e->node;
        *next++ = e->parent;
        *next++ = e->child;
    }
    return add_table(s->net, formatted(s->arena, "%s:eliminations", population->name), TYPE_INT,
                     items, count);
}

static Node *planned(const Solver *v, Node *elimination, int role) {
    Graph *g = v->s->g;
    return load_item(v->s->net, v->table,
                     add(g, multiply(g, elimination, integer(g, ROLES)), integer(g, role)));
}

/* A loop over the steps from `first` up to `stop`, which goes backwards when it substitutes. */
static void append_steps(const Solver *v, Block *stage, int first, int stop, bool goes_back) {
    Scheduler *s = v->s;
    Graph *g = s->g;
    if (first == stop)
        return;
    Node *lane = builtin(g, &LANE), *lanes = integer(g, v->plan.lanes);
    Node *step = goes_back ? subtract(g, integer(g, stop - 1), builtin(g, &AGE))
                           : add(g, builtin(g, &AGE), integer(g, first));
    Node *at = add(g, multiply(g, step, lanes), s->p->layout.team > 1 ? lane : integer(g, 0));
    Neighbours n = {planned(v, at, NODE), planned(v, at, PARENT),
                    stop > v->plan.leaf_steps ? planned(v, at, CHILD) : NULL};
    Block *loop = append_stage(s, stage, NULL, NULL), *body = loop;
    loop->ages = stop - first;
    if (v->plan.lanes < s->p->layout.team)
        body = append_block(s, body, BLOCK_LANES, NULL, less(g, lane, lanes));
    body = append_block(s, body, BLOCK_LANES, NULL,
                        v->plan.lanes > 1 ? at_most(g, integer(g, 0), n.node) : NULL);
    (goes_back ? substitute : eliminate)(v, body, n);
    append_block(s, loop, BLOCK_BARRIER, NULL, NULL);
}

static void append_loops(Solver *v, Block *stage) {
    v->table = add_plan(v->s, v->population, &v->plan);
    append_block(v->s, stage, BLOCK_BARRIER, NULL, NULL);
    append_steps(v, stage, 0, v->plan.leaf_steps, false);
    append_steps(v, stage, v->plan.leaf_steps, v->plan.steps, false);
    append_steps(v, stage, v->plan.leaf_steps, v->plan.steps, true);
    append_steps(v, stage, 0, v->plan.leaf_steps, true);
}

/* With constants for indices, a lone lane keeps its records in registers. */
static void append_unrolled(const Solver *v, Block *stage) {
    Graph *g = v->s->g;
    int steps = v->plan.steps;
    for (int k = 0; k < 2 * steps; k++) {
        const Elimination *e = v->plan.order.items[k < steps ? k : 2 * steps - 1 - k];
        (k < steps ? eliminate
                   : substitute)(v, append_block(v->s, stage, BLOCK_LANES, NULL, NULL),
                                 (Neighbours){integer(g, e->node), integer(g, e->parent), NULL});
    }
}

Node *solve_cable(Scheduler *s, Block *compartments, Block *stage, const Node *system) {
    const Group *population = system->group;
    int team = s->p->layout.team;
    Solver v = {s, population,
                add_variable(s->net, (Variable){formatted(s->arena, "%s:cable", population->name),
                                                KIND_SHARED, system->type,
                                                FIELDS * population->size, .per_simulation = true}),
                .plan = contract_forest(s->arena, population->cable->parents,
                                        (int32_t)population->size, team)};
    place(s, v.records, HOME_TEAM);
    Node *own = element_index(s->g, population);
    Node *conductance = convert(s->g, population->cable->conductance, system->type);
    put(&v, compartments, own, SHUNT, system->operands[1]);
    put(&v, compartments, own, CURRENT, system->operands[2]);
    put(&v, compartments, own, CONDUCTANCE, rewrite(&s->tabulating, conductance));
    put(&v, compartments, own, VOLTAGE, system->operands[0]);
    if (team == 1 && plan_of(s->p, population)->is_unrolled)
        append_unrolled(&v, stage);
    else
        append_loops(&v, stage);
    return get(&v, own, CHANGE);
}

double cable_work(const Group *population, int team) {
    enum { LEAF_STEP = 14, SHARED_STEP = 55 };
    if (!population->cable)
        return 0;
    return contraction_steps(population->size, team) * (team > 1 ? SHARED_STEP : LEAF_STEP);
}
