/* The integration methods. Each adds stages of temporaries that lead to every state's `next`. */
#include "core/expr/derivative.h"
#include "core/tick/builder.h"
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
    e->spread = apply1(g, OP_SQRT, apply1(g, OP_EXPREL, times(g, slope, 2 * dt)));
    note_linearization(b, e, slope);
}

static void exponential_euler(Builder *b, Equations equations) {
    start_stage(b, "Take the exponential Euler step");
    FOR_EACH (e, equations)
        exponential_step(b, e);
}

/* A held state has rate 0 in every evaluation, so that the others see it stand still. */
static Node *drift_of(Builder *b, const Equation *e) {
    return unless_held(b, e->state, number(b->g, 0), e->drift);
}

/* A pass that moves t and all states on by `advance` ticks, along the rates k[n]. */
static Rewrite trial_point(Builder *b, Equations equations, int n, double advance) {
    Graph *g = b->g;
    Rewrite moved = substitution(g);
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
        for (count = 0; first + count < equations.count && own[count]->state->group == group;)
            count++;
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

static void add_equations(Builder *b, const Method *method, Equations *equations,
                          const Group *group) {
    Graph *g = b->g;
    int before = equations->count;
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
    if (method->max_states && equations->count - before > method->max_states)
        refuse(group->entry.place,
               "an element has %d differential states here; the limit under %s is %d",
               equations->count - before, method->name, method->max_states);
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

Map integrate(Builder *b) {
    const Method *method = method_named(b->net->method);
    Equations equations = {0};
    FOR_EACH (population, b->net->populations)
        add_equations(b, method, &equations, population);
    FOR_EACH (projection, b->net->projections)
        add_equations(b, method, &equations, projection);
    method->step(b, equations);
    Map advanced = {.arena = b->arena};
    FOR_EACH (e, equations)
        map_put(&advanced, e->state,
                unless_held(b, e->state, e->x, in_precision_of(b, e->state, with_noise(b, e))));
    return advanced;
}
