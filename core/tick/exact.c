/* With Z = dt A and phi(Z) = (exp(Z) - I) / Z, the change under A x + b is (exp(Z) - I) x + dt
 * phi(Z) b. Both matrices are formulas of the parameters, so they are worked out before the first
 * tick, in float64: by a series at a tiny share of Z, which is then doubled up to Z. */
#include "core/tick/exact.h"

#include "core/expr/algebra.h"
#include "core/expr/derivative.h"
#include "core/tick/exponential.h"

#include <math.h>

enum { DOUBLINGS = 30, SERIES_TERMS = 5, MOST_OPERATIONS = 150000, MOST_NAMED = 4 };

static const char *names_under(Graph *g, Node *term) {
    Text names = {.arena = g->arena};
    Nodes nodes = nodes_under(g, term);
    int count = 0;
    for (int k = nodes.count - 1; k >= 0 && count < MOST_NAMED; k--) {
        const Node *node = nodes.items[k];
        const Variable *variable =
            node->op == OP_READ || node->op == OP_LOAD ? node->subject : NULL;
        const char *name = variable                                        ? variable->name
                           : node->op == OP_TIME || node->op == OP_BUILTIN ? "t"
                           : node != term                                  ? node->label
                                                                           : NULL;
        if (name && (is_dynamic(node) || node->op == OP_SUM))
            text_add(&names, "%s'%s'", count++ ? ", " : "", name);
    }
    return text_string(&names);
}

static bool is_of_parameters(Graph *g, Node *node) {
    Nodes nodes = node->nesting ? nodes_under(g, node) : (Nodes){0};
    FOR_EACH (part, nodes)
        if (part->op == OP_SUM)
            return false;
    return !is_dynamic(node);
}

/* `varies` tells which operands depend on the states. */
static bool keeps_linear(Graph *g, const Node *node, const bool *varies) {
    Node *const *x = node->operands;
    switch (node->op) {
    case OP_CONVERT:
    case OP_NEGATE:
    case OP_ADD:
    case OP_SUBTRACT: return true;
    case OP_MULTIPLY: return is_of_parameters(g, x[varies[0]]);
    case OP_DIVIDE: return is_of_parameters(g, x[1]);
    case OP_SELECT: return is_of_parameters(g, x[0]);
    default: return false;
    }
}

void check_is_linear(Graph *g, const Symbol *state, Node *drift, Nodes states) {
    Map varying = {.arena = g->arena};
    FOR_EACH (x, states)
        map_put(&varying, x, x);
    Nodes nodes = nodes_under(g, drift);
    FOR_EACH (node, nodes) {
        bool varies[MAX_OPERANDS] = {false};
        for (int k = 0; k < node->arity && !crosses_groups(node); k++)
            varies[k] = map_get(&varying, node->operands[k]);
        if (!varies[0] && !varies[1] && !varies[2])
            continue;
        if (!keeps_linear(g, node, varies))
            refuse(state->equation.place,
                   "the method 'exact' needs rates that are linear in the element's states, with "
                   "coefficients made of parameters, but this has '%s' of %s; give the group "
                   "another method, such as 'exp_euler'",
                   op_info[node->op].name, names_under(g, node));
        map_put(&varying, node, node);
    }
}

/* Square matrices in which NULL is an exact zero. */
typedef struct Algebra {
    Graph *g;
    const Group *group;
    int n, operations;
} Algebra;

static Node **new_matrix(const Algebra *a) {
    return NEW_ARRAY(a->g->arena, Node *, (int64_t)a->n * a->n);
}

/* left * right + factor * rest */
static Node **product_plus(Algebra *a, Node *const *left, Node *const *right, double factor,
                           Node *const *rest) {
    Graph *g = a->g;
    Node **result = new_matrix(a);
    for (int at = 0; at < a->n * a->n; at++)
        result[at] = sparse_multiply(g, rest[at], number(g, factor));
    for (int at = 0; at < a->n * a->n; at++)
        for (int column = 0; left[at] && column < a->n; column++) {
            Node *other = right[at % a->n * a->n + column],
                 **sum = &result[at / a->n * a->n + column];
            if (other)
                *sum =
                    *sum ? apply3(g, OP_FMA, left[at], other, *sum) : multiply(g, left[at], other);
            a->operations += other != NULL;
        }
    if (a->operations > MOST_OPERATIONS)
        refuse(a->group->entry.place,
               "under 'exact', these coupled states take over %d operations to prepare, which is "
               "the limit, or about 13 states that all reach each other; choose 'rosenbrock'",
               MOST_OPERATIONS);
    return result;
}

/* The series must start far below 1. Beyond that there is NaN, which flags the simulation. */
static Node *share_of_tick(const Algebra *a, Node *const *slopes, double dt) {
    Graph *g = a->g;
    double share = ldexp(dt, -DOUBLINGS);
    Node *square = number(g, 0); /* about that of the largest eigenvalue, whatever the units */
    for (int at = 0; at < a->n * a->n; at++) {
        Node *cycle = sparse_multiply(g, slopes[at], slopes[at % a->n * a->n + at / a->n]);
        square = cycle ? add(g, square, apply1(g, OP_ABS, cycle)) : square;
    }
    return choose(g, less(g, square, number(g, 0.25 / share / share)), number(g, share),
                  number(g, NAN));
}

/* Gives exp(Z) - I, and in *integral, dt phi(Z). Doubling the first keeps the digits of slow
 * states.
 */
static Node **propagators(Algebra *a, Node *const *slopes, double dt, Node ***integral) {
    Graph *g = a->g;
    Node **z = new_matrix(a), **unit = new_matrix(a), **phi = new_matrix(a);
    Node *share = share_of_tick(a, slopes, dt);
    for (int at = 0; at < a->n * a->n; at++) {
        z[at] = sparse_multiply(g, slopes[at], share);
        unit[at] = at % (a->n + 1) ? NULL : number(g, 1);
    }
    for (int k = SERIES_TERMS; k > 0; k--)
        phi = product_plus(a, z, phi, 1 / tgamma(k + 1), unit);
    Node **rise = product_plus(a, z, phi, 0, new_matrix(a));
    for (int k = 0; k < DOUBLINGS; k++) {
        phi = product_plus(a, rise, phi, 2, phi);
        rise = product_plus(a, rise, rise, 2, rise);
    }
    for (int at = 0; at < a->n * a->n; at++)
        phi[at] = sparse_multiply(g, phi[at], share);
    *integral = phi;
    return rise;
}

/* Takes the diagonal out of the rows of states that neither read another nor are read. */
static void drop_lone_states(const Algebra *a, Node **slopes, bool *is_coupled) {
    for (int at = 0; at < a->n * a->n; at++)
        if (slopes[at] && at / a->n != at % a->n)
            is_coupled[at / a->n] = is_coupled[at % a->n] = true;
    for (int k = 0; k < a->n; k++)
        if (!is_coupled[k])
            slopes[k * a->n + k] = NULL;
}

Node **exact_changes(Graph *g, const Group *group, Nodes states, Nodes drifts, double dt) {
    Algebra a = {g, group, .n = states.count};
    Node **slopes = new_matrix(&a), **integral = NULL, **changes = NEW_ARRAY(g->arena, Node *, a.n);
    for (int column = 0; column < a.n; column++) {
        Rewrite derivative = derivative_by(g, states.items[column]);
        for (int row = 0; row < a.n; row++) {
            Node *slope = rewrite(&derivative, drifts.items[row]);
            slopes[row * a.n + column] = slope ? widened(g, slope) : NULL;
        }
    }
    bool *is_coupled = NEW_ARRAY(g->arena, bool, a.n);
    drop_lone_states(&a, slopes, is_coupled);
    Node **rise = propagators(&a, slopes, dt, &integral), *slope = NULL;
    for (int column = 0; column < a.n; column++) {
        Node *x = states.items[column], *drift = drifts.items[column];
        if (!is_coupled[column]) {
            changes[column] = exponential_change(g, x, drift, dt, &slope);
            continue;
        }
        Node *rest = at_zero(g, drift, states);
        for (int row = 0, at = column; row < a.n; row++, at += a.n)
            changes[row] = sparse_add(g, changes[row],
                                      sparse_add(g, sparse_multiply(g, rise[at], x),
                                                 sparse_multiply(g, integral[at], rest)));
    }
    return changes;
}
