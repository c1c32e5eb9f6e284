/* The integration methods. Each adds stages of temporaries that lead to every state's `next`. */
#include "core/expr/derivative.h"
#include "core/tick/builder.h"
#include "core/tick/exact.h"
#include "core/tick/exponential.h"
#include "core/tick/solver.h"

#include <math.h>

enum { MAX_EVALUATIONS = 4 };

typedef struct Equation {
    const Symbol *state;
    Node *x, *rate; /* the rate as written */
    Node *drift;    /* without its noise */
    Node *k[MAX_EVALUATIONS];
    Node *spread; /* by which the method scales the noise; or NULL */
    Node *next;
} Equation;

typedef LIST(Equation) Equations;

/* Adds a temporary to the latest stage. A value that no state enters needs none. */
static Node *define(Builder *b, const Equation *e, const char *what, Assign assign) {
    if (e->state->is_precise)
        assign.value = in_precision_of(b, e->state, assign.value);
    if (!(assign.value->traits & ON_STATE))
        return assign.value;
    const Group *group = e->state->group;
    const char *name = formatted(b->arena, "%s_%s", e->state->variable->name, what);
    assign.to = add_variable(b->net, (Variable){name, KIND_TEMPORARY, assign.value->type,
                                                .per_simulation = true, .group = group});
    Stage *latest = b->tick->stages.items[b->tick->stages.count - 1];
    add_assign(b, clause_of(b, latest, group), assign);
    return current(b, assign.to);
}

static Node *approximately(Builder *b, const Equation *e, const char *what, Node *value) {
    return define(b, e, what, (Assign){.value = value, .is_approximate = true});
}

static void start_stage(Builder *b, const char *title) {
    add_stage(b, &b->tick->stages, title);
}

static void flag_faults(Builder *b, const Equation *e, Node *rate) {
    if (rate->traits & ON_INPUT)
        flag_input_faults(b, clause_of(b, b->update, e->state->group),
                          unless_held(b, e->state, number(b->g, 0), rate));
}

static Node *multiply_add(Graph *g, Node *a, double factor, Node *b) {
    return as_real(g, apply3(g, OP_FMA, a, number(g, factor), b));
}

static void euler(Builder *b, Equations equations) {
    start_stage(b, "Take Euler's step");
    FOR_EACH (e, equations)
        e->next = approximately(b, e, "next", add(b->g, e->x, times(b->g, e->drift, b->net->dt)));
}

static void note_linearization(Builder *b, const Equation *e, Node *slope) {
    Stage *latest = b->tick->stages.items[b->tick->stages.count - 1];
    Assigns assigns = clause_of(b, latest, e->state->group)->assigns;
    Linearization *noted = NEW(b->arena, Linearization);
    *noted = (Linearization){assigns.items[assigns.count - 1], e->x, e->drift, slope};
    PUSH(b->arena, b->tick->linearizations, noted);
}

static void exponential_step(Builder *b, Equation *e) {
    Graph *g = b->g;
    double dt = b->net->dt;
    Rewrite floors = floor_time_constants(g, e->x, e->drift, dt);
    e->rate = rewrite(&floors, e->rate);
    e->drift = rewrite(&floors, e->drift);
    Node *slope = NULL, *change = exponential_change(g, e->x, e->drift, dt, &slope);
    e->next = approximately(b, e, "next", add(g, e->x, change));
    if (!slope)
        return;
    e->spread = exponential_spread(g, slope, dt);
    note_linearization(b, e, slope);
}

static void exponential_euler(Builder *b, Equations equations) {
    start_stage(b, "Take the exponential Euler step");
    FOR_EACH (e, equations)
        exponential_step(b, e);
}

/* NEURON's step: the membrane's currents are linear about the old voltage, and all currents are
 * taken a share theta of the way to the new one. The system is solved for that share. */
static void cable_step(Builder *b, Equation *e, const Cable *cable) {
    Graph *g = b->g;
    Rewrite floors = floor_time_constants(g, e->x, e->drift, b->net->dt);
    Rewrite derivative = derivative_by(g, e->x);
    Node *drift = rewrite(&floors, e->drift), *c = cable->capacitance;
    Node *stiffness =
        sparse_subtract(g, number(g, 1 / (cable->theta * b->net->dt)), rewrite(&derivative, drift));
    Node *has_membrane = unequal(g, convert(g, c, e->x->type), number(g, 0));
    Node *shunt = choose(g, has_membrane, multiply(g, c, stiffness), number(g, 0));
    Node *current = choose(g, has_membrane, multiply(g, c, drift), number(g, 0));
    Node system = {
        OP_CABLE, e->x->type, e->x->group,
        .operands = {e->x, in_precision_of(b, e->state, approximately(b, e, "shunt", shunt))}};
    system.operands[2] = in_precision_of(b, e->state, approximately(b, e, "current", current));
    start_stage(b, "Solve the cable");
    e->next = approximately(b, e, "next", add(g, e->x, over(g, intern(g, system), cable->theta)));
}

/* Ito: each noise's size is taken at the old state. */
static Node *with_noise(Builder *b, const Equation *e) {
    Graph *g = b->g;
    Node *kick = NULL;
    FOR_EACH (noise, e->state->group->noises) {
        Rewrite derivative = derivative_by(g, noise);
        kick = sparse_add(g, kick,
                          sparse_multiply(g, rewrite(&derivative, e->rate), noise->operands[0]));
    }
    if (!kick)
        return e->next;
    kick = times(g, e->spread ? multiply(g, kick, e->spread) : kick, sqrt(b->net->dt));
    return add(g, e->next, approximately(b, e, "noise", kick));
}

static Node *new_value(Builder *b, const Equation *e) {
    return unless_held(b, e->state, e->x, in_precision_of(b, e->state, with_noise(b, e)));
}

/* The context is the method. A sum belongs to its target's. */
static Node *within_method(Rewrite *pass, Node *node) {
    bool is_foreign = node->op == OP_SUM && !same_text(node->group->method, pass->context);
    return is_foreign ? node : rewrite_operands(pass, node);
}

static Rewrite substitution_for(Builder *b, Equations equations) {
    return rewrite_pass(b->g, within_method, (void *)equations.items[0]->state->group->method);
}

static void staggered(Builder *b, Equations equations) {
    Rewrite moved = substitution_for(b, equations);
    start_stage(b, "Advance the leading states");
    FOR_EACH (e, equations)
        if (e->state->is_leading) {
            const Cable *cable = e->state->group->cable;
            if (cable && cable->state == e->state)
                cable_step(b, e, cable);
            else
                exponential_step(b, e);
            e->next = new_value(b, e);
            e->rate = e->drift; /* its noise is in */
            replace(&moved, e->x, e->next);
        }
    start_stage(b, "Advance the other states");
    FOR_EACH (e, equations)
        if (!e->state->is_leading) {
            e->rate = rewrite(&moved, e->rate);
            e->drift = rewrite(&moved, e->drift);
            flag_faults(b, e, e->rate);
            exponential_step(b, e);
        }
}

/* The equations of one group, from the given one on. */
static Equations group_at(Equations equations, int first) {
    Equations own = {equations.items + first, 0};
    while (first + own.count < equations.count &&
           own.items[own.count]->state->group == own.items[0]->state->group)
        own.count++;
    return own;
}

/* While some states are held, the others form a smaller system, and see those as constants. */
static void exact_step(Builder *b, Equations own, bool is_holding) {
    Graph *g = b->g;
    const Group *group = own.items[0]->state->group;
    Equations moving = {0};
    Nodes states = {0}, drifts = {0};
    FOR_EACH (e, own)
        if (!is_holding || !e->state->is_held) {
            PUSH(b->arena, moving, e);
            PUSH(b->arena, states, e->x);
            PUSH(b->arena, drifts, e->drift);
        }
    if (is_holding && moving.count == own.count)
        return;
    FOR_EACH (e, moving)
        check_is_linear(g, e->state, e->drift, states);
    Node **changes = exact_changes(g, group, states, drifts, b->net->dt);
    FOR_EACH (e, moving) {
        Node *next = sparse_add(g, e->x, *changes++);
        e->next = is_holding ? choose(g, is_refractory(b, group), next, e->next) : next;
    }
}

static void exact(Builder *b, Equations equations) {
    start_stage(b, "Take the exact step");
    for (int first = 0; first < equations.count; first += group_at(equations, first).count) {
        exact_step(b, group_at(equations, first), false);
        exact_step(b, group_at(equations, first), true);
    }
    FOR_EACH (e, equations) {
        Rewrite derivative = derivative_by(b->g, e->x);
        e->spread = exponential_spread(b->g, rewrite(&derivative, e->drift), b->net->dt);
        e->next = approximately(b, e, "next", e->next);
    }
}

/* A held state has rate 0 in every evaluation, so that the others see it stand still. */
static Node *drift_of(Builder *b, const Equation *e) {
    return unless_held(b, e->state, number(b->g, 0), e->drift);
}

/* A pass that moves t and all states on by `advance` ticks, along the rates k[n]. */
static Rewrite trial_point(Builder *b, Equations equations, int n, double advance) {
    Graph *g = b->g;
    Rewrite moved = substitution_for(b, equations);
    replace(&moved, present_time(g), times(g, plus(g, builtin(g, &TICK), advance), b->net->dt));
    start_stage(b, "Move to a trial point");
    FOR_EACH (e, equations) {
        Node *state = multiply_add(g, e->k[n], advance * b->net->dt, e->x);
        replace(&moved, e->x,
                define(b, e, formatted(b->arena, "trial%d", n + 2), (Assign){.value = state}));
    }
    return moved;
}

/* k[n] = f(t + advance dt, x + advance dt k[n - 1]), sums included. */
static void evaluate_rates(Builder *b, Equations equations, int n, double advance) {
    Rewrite moved = n ? trial_point(b, equations, n - 1, advance) : substitution(b->g);
    start_stage(b, "Evaluate the rates");
    FOR_EACH (e, equations) {
        if (n)
            flag_faults(b, e, rewrite(&moved, e->drift));
        e->k[n] =
            approximately(b, e, formatted(b->arena, "k%d", n + 1), rewrite(&moved, drift_of(b, e)));
    }
}

static void midpoint(Builder *b, Equations equations) {
    evaluate_rates(b, equations, 0, 0);
    evaluate_rates(b, equations, 1, 0.5);
    FOR_EACH (e, equations)
        e->next = multiply_add(b->g, e->k[1], b->net->dt, e->x);
}

static void classical_runge_kutta(Builder *b, Equations equations) {
    static const double advances[] = {0, 0.5, 0.5, 1};
    Graph *g = b->g;
    for (int n = 0; n < COUNT_OF(advances); n++)
        evaluate_rates(b, equations, n, advances[n]);
    FOR_EACH (e, equations) {
        Node *sum = multiply_add(g, e->k[2], 2, multiply_add(g, e->k[1], 2, e->k[0]));
        e->next = multiply_add(g, add(g, sum, e->k[3]), b->net->dt / 6, e->x);
    }
}

/* I - gamma dt J for the equations of one group. */
static Solver *factored_system(Builder *b, Equation **own, int n) {
    Graph *g = b->g;
    Node **matrix = NEW_ARRAY(b->arena, Node *, (int64_t)n * n);
    for (int column = 0; column < n; column++) {
        Rewrite derivative = derivative_by(g, own[column]->x);
        const char *what = formatted(b->arena, "by_%s", own[column]->state->name);
        for (int row = 0; row < n; row++) {
            Node *entry = sparse_multiply(g, rewrite(&derivative, drift_of(b, own[row])),
                                          number(g, -(1 + M_SQRT1_2) * b->net->dt));
            entry = row == column ? sparse_add(g, entry, number(g, 1)) : entry;
            matrix[row * n + column] = entry ? approximately(b, own[row], what, entry) : NULL;
        }
    }
    return factor_matrix(g, matrix, n);
}

/* Replaces k[n] by the solution of each group's system, which is factored once. */
static void solve_rates(Builder *b, Equations equations, int n, Map *solvers) {
    for (int first = 0, count = 0; first < equations.count; first += count) {
        Equation **own = equations.items + first;
        const Group *group = own[0]->state->group;
        count = group_at(equations, first).count;
        if (!map_get(solvers, group))
            map_put(solvers, group, factored_system(b, own, count));
        Node **column = NEW_ARRAY(b->arena, Node *, count);
        for (int k = 0; k < count; k++)
            column[k] = own[k]->k[n];
        solve_in_place(map_get(solvers, group), column);
        for (int k = 0; k < count; k++)
            own[k]->k[n] = column[k];
    }
}

static void rosenbrock(Builder *b, Equations equations) {
    Graph *g = b->g;
    Map solvers = {.arena = b->arena};
    evaluate_rates(b, equations, 0, 0);
    solve_rates(b, equations, 0, &solvers);
    evaluate_rates(b, equations, 1, 1);
    FOR_EACH (e, equations)
        e->k[1] = multiply_add(g, e->k[0], -2, e->k[1]);
    solve_rates(b, equations, 1, &solvers);
    FOR_EACH (e, equations)
        e->next = multiply_add(g, multiply_add(g, e->k[0], 3, e->k[1]), b->net->dt / 2, e->x);
}

typedef struct Method {
    const char *name;
    void (*step)(Builder *b, Equations equations);
    int evaluations; /* of the rates in a tick */
    int max_states;  /* with a d/dt in one element; 0 for any number */
} Method;

static const Method methods[] = {
    {"euler", euler, 1, 0},
    {"exp_euler", exponential_euler, 1, 0},
    {"staggered", staggered, 2, 0},
    {"exact", exact, 1, 0},
    {"rk2", midpoint, 2, 0},
    {"rk4", classical_runge_kutta, 4, 0},
    {"rosenbrock", rosenbrock, 2, 32},
};

static const Method *method_named(const char *name) {
    for (int k = 0; k < COUNT_OF(methods); k++)
        if (same_text(methods[k].name, name))
            return &methods[k];
    fail(NB_COMPILER, "the schema's method '%s' is not in the table of methods", name);
}

bool evaluates_once(const char *method) {
    return method_named(method)->evaluations == 1;
}

/* Each noise's factor in each rate; NULL for none. */
static Node **noise_sizes(Builder *b, Equations own, Nodes noises) {
    Node **sizes = NEW_ARRAY(b->arena, Node *, (int64_t)own.count * noises.count);
    for (int n = 0; n < noises.count; n++) {
        Rewrite derivative = derivative_by(b->g, noises.items[n]);
        for (int k = 0; k < own.count; k++)
            if (own.items[k]->rate->traits & ON_NOISE)
                sizes[k * noises.count + n] = rewrite(&derivative, own.items[k]->rate);
    }
    return sizes;
}

/* Makes Stratonovich's equations Ito's: each rate gains g_y dg_x/dy / 2 for each noise and state y.
 */
static void add_drift_of_noise(Builder *b, Equations own, Nodes noises) {
    Graph *g = b->g;
    Node **sizes = noise_sizes(b, own, noises);
    for (int y = 0; y < own.count; y++) {
        const Equation *other = own.items[y];
        Rewrite derivative = derivative_by(g, other->x);
        for (int at = 0; at < own.count * noises.count; at++) {
            Equation *e = own.items[at / noises.count];
            Node *size = sizes[y * noises.count + at % noises.count];
            Node *term = size ? sparse_multiply(g, size, rewrite(&derivative, sizes[at])) : NULL;
            if (term && e != other)
                term = unless_held(b, other->state, number(g, 0), term);
            e->drift = sparse_add(g, e->drift, sparse_multiply(g, term, number(g, 0.5)));
        }
    }
}

static void add_equations(Builder *b, const Method *method, Equations *equations,
                          const Group *group) {
    Graph *g = b->g;
    int before = equations->count;
    if (!same_text(group->method, method->name))
        return;
    FOR_EACH (state, group->states) {
        if (!state->rate)
            continue;
        Equation *e = NEW(b->arena, Equation);
        *e = (Equation){state, state->node, .rate = with_delay_lines(b, state->rate)};
        bool is_noisy = e->rate->traits & ON_NOISE;
        e->drift = is_noisy ? or_zero(g, at_zero(g, e->rate, group->noises)) : e->rate;
        flag_faults(b, e, e->rate);
        PUSH(b->arena, *equations, e);
    }
    if (b->net->is_stratonovich && group->noises.count)
        add_drift_of_noise(b, group_at(*equations, before), group->noises);
    if (method->max_states && equations->count - before > method->max_states)
        refuse(group->entry.place,
               "an element has %d differential states here; the limit under %s is %d",
               equations->count - before, method->name, method->max_states);
}

static void take_step(Builder *b, const Method *method, Equations equations, Map *advanced) {
    if (equations.count)
        method->step(b, equations);
    FOR_EACH (e, equations)
        map_put(advanced, e->state, new_value(b, e));
}

Map integrate_group(Builder *b, const Group *group) {
    Map advanced = {.arena = b->arena};
    Equations equations = {0};
    add_equations(b, method_named(group->method), &equations, group);
    take_step(b, method_named(group->method), equations, &advanced);
    return advanced;
}

Map integrate(Builder *b) {
    Map advanced = {.arena = b->arena};
    for (const Method *method = methods; method < methods + COUNT_OF(methods); method++) {
        Equations equations = {0};
        FOR_EACH (population, b->net->populations)
            add_equations(b, method, &equations, population);
        FOR_EACH (projection, b->net->projections)
            add_equations(b, method, &equations, projection);
        take_step(b, method, equations, &advanced);
    }
    return advanced;
}
