#include "core/expr/derivative.h"

#include "core/expr/algebra.h"

#include <math.h>

static Node *square(Graph *g, Node *x) {
    return multiply(g, x, x);
}

static Node *one_minus(Graph *g, Node *x) {
    return subtract(g, number(g, 1), x);
}

/* Of B = x / (exp(x) - 1). The closed form cancels near 0, where the series takes over. */
static Node *bernoulli_slope(Graph *g, Node *x) {
    static const double odd_terms[] = {-1.0 / 151200, 1.0 / 5040, -1.0 / 180, 1.0 / 6};
    Node *series = number(g, 1.0 / 4790016);
    for (int k = 0; k < COUNT_OF(odd_terms); k++)
        series = plus(g, multiply(g, series, square(g, x)), odd_terms[k]);
    series = plus(g, multiply(g, series, x), -0.5);
    Node *b = apply1(g, OP_BERNOULLI, x);
    Node *closed = multiply(g, b, plus(g, divide(g, one_minus(g, b), x), -1));
    return choose(g, less(g, apply1(g, OP_ABS, x), number(g, 0.25)), series, closed);
}

/* f'(x) for a function f of one operand. */
static Node *slope(Graph *g, Node *f) {
    Node *x = f->operands[0], *one = number(g, 1);
    switch (f->op) {
    case OP_EXP: return f;
    case OP_EXPM1: return apply1(g, OP_EXP, x);
    case OP_EXPREL: return negate(g, multiply(g, multiply(g, bernoulli_slope(g, x), f), f));
    case OP_BERNOULLI: return bernoulli_slope(g, x);
    case OP_LOG1P: return divide(g, one, add(g, one, x));
    case OP_SQRT: return divide(g, number(g, 0.5), f);
    case OP_SIN: return apply1(g, OP_COS, x);
    case OP_COS: return negate(g, apply1(g, OP_SIN, x));
    case OP_TAN: return add(g, one, square(g, f));
    case OP_SINH: return apply1(g, OP_COSH, x);
    case OP_COSH: return apply1(g, OP_SINH, x);
    case OP_TANH: return one_minus(g, square(g, f));
    case OP_SIGMOID: return multiply(g, f, one_minus(g, f));
    case OP_ABS: return apply1(g, OP_SIGN, x);
    default: return NULL;
    }
}

static Node *of_logarithm(Rewrite *d, Node *x) {
    Graph *g = d->g;
    if (x->op != OP_DIVIDE)
        return sparse_divide(g, rewrite(d, x), x);
    return sparse_subtract(g, rewrite(d, apply1(g, OP_LOG, x->operands[0])),
                           rewrite(d, apply1(g, OP_LOG, x->operands[1])));
}

/* Slopes that are fixed meet a state where a state chooses between them. */
static Node *chosen_slope(Graph *g, Node *condition, Node *a, Node *b) {
    if (!(condition->traits & ON_STATE))
        return sparse_choose(g, condition, a, b);
    return sparse_choose(g, condition, a ? as_real(g, a) : NULL, b ? as_real(g, b) : NULL);
}

/* A root is infinitely steep at 0, and a method can do nothing with that: it takes no slope. */
static Node *flat_at_zero(Graph *g, Node *x, Node *derivative) {
    return chosen_slope(g, equal(g, x, number(g, 0)), NULL, derivative);
}

static Node *of_power(Graph *g, Node *f, Node *dx, Node *dy) {
    Node *x = f->operands[0], *y = f->operands[1];
    Node *lower = apply2(g, OP_POWER, x, plus(g, y, -1));
    Node *by_base = sparse_multiply(g, multiply(g, y, lower), dx);
    by_base = chosen_slope(g, less(g, y, number(g, 1)), flat_at_zero(g, x, by_base), by_base);
    Node *by_exponent = sparse_multiply(g, multiply(g, f, apply1(g, OP_LOG, x)), dy);
    return sparse_add(g, by_base, flat_at_zero(g, x, by_exponent));
}

static Node *of_two_operands(Rewrite *d, Node *f) {
    Graph *g = d->g;
    Node *x = f->operands[0], *y = f->operands[1], *dx = rewrite(d, x), *dy = rewrite(d, y);
    if (!dx && !dy)
        return NULL;
    switch (f->op) {
    case OP_ADD: return sparse_add(g, dx, dy);
    case OP_SUBTRACT: return sparse_subtract(g, dx, dy);
    case OP_MULTIPLY: return sparse_add(g, sparse_multiply(g, dx, y), sparse_multiply(g, x, dy));
    case OP_DIVIDE: return divide(g, sparse_subtract(g, dx, sparse_multiply(g, f, dy)), y);
    case OP_MODULO:
        return sparse_subtract(g, dx, sparse_multiply(g, floored(g, divide(g, x, y)), dy));
    case OP_POWER: return of_power(g, f, dx, dy);
    case OP_MIN: return chosen_slope(g, less(g, x, y), dx, dy);
    case OP_MAX: return chosen_slope(g, less(g, y, x), dx, dy);
    case OP_ATAN2: {
        Node *turn = sparse_subtract(g, sparse_multiply(g, y, dx), sparse_multiply(g, x, dy));
        Node *radius = add(g, square(g, x), square(g, y));
        return flat_at_zero(g, radius, divide(g, turn, radius));
    }
    default: return NULL;
    }
}

static Node *differentiate(Rewrite *d, Node *f) {
    Graph *g = d->g;
    Node *const *x = f->operands;
    if (f->op <= OP_SUM || !(f->traits & ON_STATE) || f->type <= TYPE_INT)
        return NULL;
    switch (f->op) {
    case OP_CONVERT:
    case OP_CHECKED: return rewrite(d, x[0]);
    case OP_SELECT: return chosen_slope(g, x[0], rewrite(d, x[1]), rewrite(d, x[2]));
    case OP_NEGATE: return sparse_subtract(g, NULL, rewrite(d, x[0]));
    case OP_LOG: return of_logarithm(d, x[0]);
    case OP_LOG10: return sparse_multiply(g, of_logarithm(d, x[0]), number(g, M_LOG10E));
    default: break;
    }
    if (f->arity == 2)
        return of_two_operands(d, f);
    Node *inner = rewrite(d, x[0]), *chain = inner ? sparse_multiply(g, slope(g, f), inner) : NULL;
    return f->op == OP_SQRT ? flat_at_zero(g, x[0], chain) : chain;
}

Rewrite derivative_by(Graph *g, Node *leaf) {
    Rewrite pass = rewrite_pass(g, differentiate, NULL);
    replace(&pass, leaf, number(g, 1));
    return pass;
}

/* `varies` tells which operands depend on the leaves. */
static bool passes_linearly(const Node *node, const bool *varies) {
    switch (node->op) {
    case OP_CONVERT:
    case OP_NEGATE:
    case OP_ADD:
    case OP_SUBTRACT: return true;
    case OP_MULTIPLY: return !varies[0] || !varies[1];
    case OP_DIVIDE: return !varies[1];
    case OP_SELECT: return !varies[0];
    default: return false;
    }
}

int linear_uses(Graph *g, Node *node, Nodes leaves) {
    Map varying = {.arena = g->arena};
    FOR_EACH (leaf, leaves)
        map_put(&varying, leaf, leaf);
    Nodes nodes = nodes_under(g, node);
    int uses = 0;
    FOR_EACH (part, nodes) {
        bool varies[MAX_OPERANDS] = {false};
        for (int k = 0; k < part->arity && !crosses_groups(part); k++) {
            varies[k] = map_get(&varying, part->operands[k]);
            uses += varies[k] && part->operands[k]->op <= OP_NOISE;
        }
        if (!varies[0] && !varies[1] && !varies[2])
            continue;
        if (!passes_linearly(part, varies))
            return -1;
        map_put(&varying, part, part);
    }
    return uses;
}

static Node *vanish(Rewrite *pass, Node *node) {
    Graph *g = pass->g;
    if (node->op <= OP_SUM || !(node->traits & ON_STATE))
        return node;
    Node *x[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        x[k] = rewrite(pass, node->operands[k]);
    switch (node->op) {
    case OP_CONVERT: return x[0] ? convert(g, x[0], node->type) : NULL;
    case OP_NEGATE: return sparse_subtract(g, NULL, x[0]);
    case OP_ADD: return sparse_add(g, x[0], x[1]);
    case OP_SUBTRACT: return sparse_subtract(g, x[0], x[1]);
    case OP_MULTIPLY: return sparse_multiply(g, x[0], x[1]);
    case OP_DIVIDE: return sparse_divide(g, x[0], or_zero(g, x[1]));
    case OP_SELECT: return sparse_choose(g, or_zero(g, x[0]), x[1], x[2]);
    default: break;
    }
    for (int k = 0; k < node->arity; k++)
        x[k] = or_zero(g, x[k]);
    return remake(g, node, x);
}

Node *at_zero(Graph *g, Node *node, Nodes leaves) {
    Rewrite pass = rewrite_pass(g, vanish, NULL);
    FOR_EACH (leaf, leaves)
        replace(&pass, leaf, NULL);
    return rewrite(&pass, node);
}
