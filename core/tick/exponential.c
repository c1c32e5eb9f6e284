#include "core/tick/exponential.h"

#include "core/expr/algebra.h"
#include "core/expr/derivative.h"

enum { SEARCH_DEPTH = 8 };

static bool has_constant_term(const Node *slope, int depth) {
    if (!slope || !depth)
        return false;
    if (slope->op == OP_ADD || slope->op == OP_SUBTRACT || slope->op == OP_NEGATE)
        return has_constant_term(slope->operands[0], depth - 1) ||
               has_constant_term(slope->operands[1], depth - 1);
    return slope->op == OP_CONSTANT && slope->number != 0;
}

/* A time constant divides a term in which x stands bare. A capacitance is none: with it and the
 * conductances at 0 there is no limit, and the simulation must be flagged. */
static void find_time_constants(Rewrite *floors, Rewrite *derivative, Node *node, double least,
                                int depth) {
    Graph *g = floors->g;
    if (!depth || !has_class(node, CLASS_ARITHMETIC | CLASS_SELECT) || !rewrite(derivative, node))
        return;
    Node *tau = node->op == OP_DIVIDE ? node->operands[1] : NULL;
    if (tau && !(tau->traits & ON_STATE) &&
        has_constant_term(rewrite(derivative, node->operands[0]), SEARCH_DEPTH))
        replace(floors, tau, choose(g, equal(g, tau, number(g, 0)), number(g, least), tau));
    for (int k = 0; k < (tau ? 1 : node->arity); k++)
        find_time_constants(floors, derivative, node->operands[k], least, depth - 1);
}

Rewrite floor_time_constants(Graph *g, Node *x, Node *drift, double dt) {
    Rewrite floors = local_substitution(g), derivative = derivative_by(g, x);
    double least = dt * (x->type == TYPE_FLOAT ? 0x1p-40 : 0x1p-60);
    find_time_constants(&floors, &derivative, drift, least, SEARCH_DEPTH);
    return floors;
}

/* The one factor of a product that has a slope, as goal - x has in (goal - x) / tau. */
static Node *sloping_factor(Rewrite *derivative, Node *node) {
    Node *const *x = node->operands;
    if (node->op == OP_NEGATE)
        return sloping_factor(derivative, x[0]);
    if ((node->op == OP_MULTIPLY || node->op == OP_DIVIDE) && !rewrite(derivative, x[1]))
        return sloping_factor(derivative, x[0]);
    if (node->op == OP_MULTIPLY && !rewrite(derivative, x[0]))
        return sloping_factor(derivative, x[1]);
    return node;
}

/* a / tau - b / tau is (a - b) / tau. */
static Node *over_common_divisor(Graph *g, Node *drift) {
    Node *const *x = drift->operands;
    if ((drift->op != OP_ADD && drift->op != OP_SUBTRACT) || x[0]->op != OP_DIVIDE ||
        x[1]->op != OP_DIVIDE || x[0]->operands[1] != x[1]->operands[1])
        return drift;
    return divide(g, apply2(g, drift->op, x[0]->operands[0], x[1]->operands[0]), x[0]->operands[1]);
}

/* A choice between parameters is still float64. */
static Node *slope_of(Rewrite *derivative, Node *x, Node *drift) {
    Node *slope = rewrite(derivative, drift);
    return slope && slope->traits & ON_STATE ? convert(derivative->g, slope, x->type) : slope;
}

/* Where f is gap * rate and the gap's slope is a constant c, the change is gap / c * expm1(dt c
 * rate), which an infinite rate leaves finite. */
static Node *change_of(Rewrite *derivative, Node *x, Node *drift, double dt) {
    Graph *g = derivative->g;
    drift = over_common_divisor(g, drift);
    Node *slope = slope_of(derivative, x, drift);
    if (!slope)
        return times(g, drift, dt);
    if (drift->op == OP_SELECT && is_constant(drift->operands[2], 0))
        return choose(g, drift->operands[0], change_of(derivative, x, drift->operands[1], dt),
                      drift->operands[2]);
    Node *gap = sloping_factor(derivative, drift), *c = rewrite(derivative, gap);
    Node *z = times(g, slope, dt);
    if (c->op == OP_CONSTANT && c->number != 0)
        return multiply(g, times(g, gap, 1 / c->number), apply1(g, OP_EXPM1, z));
    return multiply(g, times(g, drift, dt), apply1(g, OP_EXPREL, z));
}

Node *exponential_change(Graph *g, Node *x, Node *drift, double dt, Node **slope) {
    Rewrite derivative = derivative_by(g, x);
    *slope = slope_of(&derivative, x, drift);
    return change_of(&derivative, x, drift, dt);
}

Node *exponential_spread(Graph *g, Node *slope, double dt) {
    return slope ? apply1(g, OP_SQRT, apply1(g, OP_EXPREL, times(g, slope, 2 * dt))) : NULL;
}
