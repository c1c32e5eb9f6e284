/* The integration methods, as rewrites of the graph. */
#include "core/codegen/lower.h"
#include "core/codegen/solver.h"
#include "core/expr/derivative.h"
#include "core/expr/reciprocals.h"

#include <math.h>

enum { MAX_STAGES = 4 };

typedef struct Equation {
    const Symbol *state;
    Node *x, *rate; /* the rate as written */
    Node *drift;    /* without its noise, and 0 while the state is held */
    Node *k[MAX_STAGES];
    Node *spread; /* by which exp_euler scales the noise; or NULL */
    Node *next;
} Equation;

typedef LIST(Equation) Equations;

static Node *multiply_add(Program *p, Node *a, double factor, Node *b) {
    Graph *g = p->g;
    return as_real(g, p->optimizer ? apply3(g, OP_FMA, a, number(g, factor), b)
                                   : add(g, b, times(g, a, factor)));
}

static void add_equations(Program *p, Equations *equations, Groups groups) {
    Graph *g = p->g;
    bool has_stages = p->net->method >= RK2;
    FOR_EACH (group, groups)
        FOR_EACH (state, group->states) {
            if (!state->rate)
                continue;
            Equation *e = NEW(p->arena, Equation);
            *e = (Equation){state, state->node, .rate = lowered(p, state->rate)};
            e->drift = e->rate->traits & ON_NOISE ? or_zero(g, at_zero(g, e->rate, group->noises))
                                                  : e->rate;
            if (state->is_held && has_stages)
                e->drift = choose(g, is_held(p, state), number(g, 0), e->drift);
            PUSH(p->arena, *equations, e);
        }
}

/* A gate's alpha (1 - m) - beta m is alpha + slope m, and the slope is at hand. */
static Node *drift_by_slope(Program *p, const Equation *e, Node *slope) {
    Graph *g = p->g;
    Nodes own = {0};
    PUSH(p->arena, own, e->x);
    if (!p->optimizer || !(slope->traits & ON_STATE) || linear_uses(g, e->drift, own) < 2)
        return e->drift;
    return sparse_add(g, multiply(g, slope, e->x), at_zero(g, e->drift, own));
}

static void one_stage(Program *p, Equation *e) {
    Graph *g = p->g;
    double dt = p->net->dt;
    Rewrite derivative = derivative_by(g, e->x);
    Node *slope = p->net->method == EXP_EULER ? rewrite(&derivative, e->drift) : NULL;
    if (slope && slope->traits & ON_STATE) /* a choice between parameters is still float64 */
        slope = as_real(g, slope);
    Node *change = times(g, slope ? drift_by_slope(p, e, slope) : e->drift, dt);
    if (slope) {
        change = multiply(g, change, apply1(g, OP_EXPREL, times(g, slope, dt)));
        e->spread = apply1(g, OP_SQRT, apply1(g, OP_EXPREL, times(g, slope, 2 * dt)));
    }
    e->next = optimized(p, add(g, e->x, change));
}

/* k[stage] = f(t + advance dt, x + advance dt k[stage - 1]), sums included. */
static void evaluate_stage(Program *p, Equations equations, int stage, double advance) {
    Graph *g = p->g;
    Rewrite moved = substitution(g);
    if (stage) {
        Node *time = times(g, plus(g, named(g, NAMED_TICK), advance), p->net->dt);
        replace(&moved, present_time(g), time);
        FOR_EACH (e, equations) {
            Node *state = multiply_add(p, e->k[stage - 1], advance * p->net->dt, e->x);
            map_put(&p->staged, state, state);
            replace(&moved, e->x, state);
        }
    }
    FOR_EACH (e, equations)
        e->k[stage] = rewrite(&moved, optimized(p, e->drift));
}

static void midpoint(Program *p, Equations equations) {
    evaluate_stage(p, equations, 0, 0);
    evaluate_stage(p, equations, 1, 0.5);
    FOR_EACH (e, equations)
        e->next = with_faults_of(p, multiply_add(p, e->k[1], p->net->dt, e->x), e->k[0]);
}

static void classical(Program *p, Equations equations) {
    static const double advances[] = {0, 0.5, 0.5, 1};
    for (int stage = 0; stage < COUNT_OF(advances); stage++)
        evaluate_stage(p, equations, stage, advances[stage]);
    FOR_EACH (e, equations) {
        Node *sum = multiply_add(p, e->k[2], 2, multiply_add(p, e->k[1], 2, e->k[0]));
        e->next = multiply_add(p, add(p->g, sum, e->k[3]), p->net->dt / 6, e->x);
    }
}

/* I - gamma dt J for the equations of one group. */
static Solver *factored_system(Program *p, Equation **own, int n) {
    Graph *g = p->g;
    Node **matrix = NEW_ARRAY(p->arena, Node *, (int64_t)n * n);
    for (int column = 0; column < n; column++) {
        Rewrite derivative = derivative_by(g, own[column]->x);
        for (int row = 0; row < n; row++) {
            Node *entry = sparse_multiply(g, rewrite(&derivative, own[row]->drift),
                                          number(g, -(1 + M_SQRT1_2) * p->net->dt));
            matrix[row * n + column] =
                optimized(p, row == column ? sparse_add(g, entry, number(g, 1)) : entry);
        }
    }
    return factor_matrix(g, matrix, n);
}

/* Replaces k[stage] by the solution of each group's system, which is factored once. */
static void solve_stage(Program *p, Equations equations, int stage, Map *solvers) {
    for (int first = 0, n = 0; first < equations.count; first += n) {
        Equation **own = equations.items + first;
        const Group *group = own[0]->state->group;
        for (n = 0; first + n < equations.count && own[n]->state->group == group;)
            n++;
        if (!map_get(solvers, group))
            map_put(solvers, group, factored_system(p, own, n));
        Node **column = NEW_ARRAY(p->arena, Node *, n);
        for (int k = 0; k < n; k++)
            column[k] = own[k]->k[stage];
        solve_in_place(map_get(solvers, group), column);
        for (int k = 0; k < n; k++)
            own[k]->k[stage] = column[k];
    }
}

static void rosenbrock(Program *p, Equations equations) {
    Map solvers = {.arena = p->arena};
    evaluate_stage(p, equations, 0, 0);
    solve_stage(p, equations, 0, &solvers);
    evaluate_stage(p, equations, 1, 1);
    FOR_EACH (e, equations)
        e->k[1] = multiply_add(p, e->k[0], -2, e->k[1]);
    solve_stage(p, equations, 1, &solvers);
    FOR_EACH (e, equations)
        e->next = multiply_add(p, multiply_add(p, e->k[0], 3, e->k[1]), p->net->dt / 2, e->x);
}

/* Ito: each noise's size is taken at the old state. */
static Node *with_noise(Program *p, const Equation *e) {
    Graph *g = p->g;
    Node *kick = NULL;
    FOR_EACH (noise, e->state->group->noises) {
        Rewrite derivative = derivative_by(g, noise);
        kick = sparse_add(g, kick,
                          sparse_multiply(g, rewrite(&derivative, e->rate), noise->operands[0]));
    }
    if (!kick)
        return e->next;
    kick = times(g, e->spread ? multiply(g, kick, e->spread) : kick, sqrt(p->net->dt));
    return add(g, e->next, optimized(p, kick));
}

static void share_between(Program *p, Equations equations) {
    Nodes next = {0};
    FOR_EACH (e, equations)
        PUSH(p->arena, next, e->next);
    share_reciprocals(p->g, next);
    for (int k = 0; k < next.count; k++)
        equations.items[k]->next = next.items[k];
}

Rewrite advanced_states(Program *p) {
    Equations equations = {0};
    add_equations(p, &equations, p->net->populations);
    add_equations(p, &equations, p->net->projections);
    switch (p->net->method) {
    case RK2: midpoint(p, equations); break;
    case RK4: classical(p, equations); break;
    case ROSENBROCK: rosenbrock(p, equations); break;
    default: FOR_EACH (e, equations) one_stage(p, e);
    }
    if (p->optimizer && !p->target.vector_bytes)
        share_between(p, equations);
    Rewrite advanced = local_substitution(p->g);
    FOR_EACH (e, equations) {
        Node *next = as_real(p->g, with_noise(p, e));
        replace(&advanced, e->x,
                e->state->is_held ? choose(p->g, is_held(p, e->state), e->x, next) : next);
    }
    return advanced;
}
