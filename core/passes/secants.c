#include "core/passes/secants.h"

#include "core/expr/algebra.h"
#include "core/expr/polynomial.h"

#include <math.h>

/* (x - y) / k is 0 at x = y, and its exponential 1. */
static Node *simplified(Graph *g, Node *node) {
    if (node->op == OP_POWER && is_constant(node->operands[0], 1))
        return node->operands[0];
    if (!has_class(node, CLASS_ARITHMETIC))
        return node;
    Polynomial p = expand(node, USUAL_DEPTH);
    if (p.count > 1 || (p.count && p.terms[0].count))
        return node;
    return number(g, p.count ? p.terms[0].coefficient : 0);
}

static Node *value_rule(Rewrite *pass, Node *node) {
    Secants *s = pass->context;
    if (node == s->x || !varies(s, node))
        return node == s->x ? s->x0 : node;
    if (node->op == OP_CONVERT && is_floating(node->type))
        return rewrite(pass, node->operands[0]);
    if (has_class(node, CLASS_SELECT) && rewrite(pass, node->operands[0])->op == OP_CONSTANT)
        return rewrite(pass, node->operands[1 + is_constant(rewrite(pass, node->operands[0]), 0)]);
    Node *value = rewrite_operands(pass, node);
    bool is_pole = value->op == OP_CONSTANT
                       ? !isfinite(value->number)
                       : value->op == OP_DIVIDE && is_constant(value->operands[1], 0);
    s->has_failed |= is_pole;
    if (node->op == OP_DIVIDE && varies(s, node->operands[1]))
        PUSH(s->g->arena, s->divisors, rewrite(pass, node->operands[1]));
    return simplified(s->g, value);
}

/* Where u0 changes too, the larger exponent is taken out, so that no 0 meets an infinity. */
static Node *of_exponential(Graph *g, Node *u, Node *u0) {
    if (is_dynamic(u0)) {
        Node *is_above = less(g, u0, u), *high = choose(g, is_above, u, u0);
        u = choose(g, is_above, u0, u);
        u0 = high;
    }
    return multiply(g, apply1(g, OP_EXP, u0), apply1(g, OP_EXPREL, subtract(g, u, u0)));
}

static Node *of_logarithm(Graph *g, Node *u, Node *u0) {
    return divide(g, apply1(g, OP_BERNOULLI, apply1(g, OP_LOG, divide(g, u, u0))), u0);
}

/* Near u0, the mean of f's slope by Gauss's rule of five points. That is good to 13 digits for a
 * function whose nearest pole or branch point is at least 1 away. */
static Node *of_smooth_function(Secants *s, Node *f, Node *u0) {
    static const double places[] = {-0.90617984593866399, -0.53846931010568309, 0,
                                    0.53846931010568309, 0.90617984593866399};
    static const double weights[] = {0.23692688505618909, 0.47862867049936647, 128.0 / 225,
                                     0.47862867049936647, 0.23692688505618909};
    Graph *g = s->g;
    Node *width = subtract(g, f->operands[0], u0), *mean = NULL;
    for (int k = 0; k < COUNT_OF(places); k++) {
        Node *point = add(g, u0, times(g, width, (1 + places[k]) / 2));
        Node *changes[MAX_OPERANDS] = {number(g, weights[k] / 2)};
        mean = sparse_add(g, mean, op_info[f->op].partials(g, apply1(g, f->op, point), changes));
    }
    return apply3(g, OP_LAZY_SELECT, less(g, apply1(g, OP_ABS, width), number(g, 0.2)), mean,
                  divide(g, subtract(g, f, value_at_start(s, f)), width));
}

/* Of a function of one operand, by that operand; NULL if it has none. */
static Node *of_function(Secants *s, Node *f) {
    Graph *g = s->g;
    Node *u = f->operands[0], *u0 = value_at_start(s, u);
    switch (f->op) {
    case OP_EXP:
    case OP_EXPM1: return of_exponential(g, u, u0);
    case OP_LOG: return of_logarithm(g, u, u0);
    case OP_LOG2: return times(g, of_logarithm(g, u, u0), M_LOG2E);
    case OP_LOG10: return times(g, of_logarithm(g, u, u0), M_LOG10E);
    case OP_LOG1P: return of_logarithm(g, plus(g, u, 1), plus(g, u0, 1));
    case OP_SQRT: return divide(g, number(g, 1), add(g, f, apply1(g, OP_SQRT, u0)));
    case OP_TAN:
    case OP_ASIN:
    case OP_ATANH: return is_constant(u0, 0) ? of_smooth_function(s, f, u0) : NULL;
    case OP_SIN:
    case OP_COS:
    case OP_SINH:
    case OP_COSH:
    case OP_TANH:
    case OP_ATAN:
    case OP_ASINH:
    case OP_ERF:
    case OP_SIGMOID:
    case OP_SOFTPLUS:
    case OP_EXPREL:
    case OP_BERNOULLI: return of_smooth_function(s, f, u0);
    default: return NULL;
    }
}

/* One operand varies. A base that has changed its sign is far from where it was. */
static Node *of_power(Secants *s, Node *f) {
    Graph *g = s->g;
    Node *base = f->operands[0], *power = f->operands[1], *base0 = value_at_start(s, base);
    s->has_failed |= varies(s, base) && (varies(s, power) || is_constant(base0, 0));
    if (!varies(s, base)) {
        Node *rate = apply1(g, OP_LOG, base);
        Node *outer = of_exponential(g, multiply(g, rate, power),
                                     multiply(g, rate, value_at_start(s, power)));
        return sparse_multiply(g, multiply(g, rate, outer), secant_slope(s, power));
    }
    Node *f0 = value_at_start(s, f), *ratio = divide(g, base, base0);
    Node *growth = apply1(g, OP_EXPREL, multiply(g, power, apply1(g, OP_LOG, ratio)));
    Node *near =
        multiply(g, multiply(g, multiply(g, f0, power), growth), of_logarithm(g, base, base0));
    Node *far = divide(g, subtract(g, f, f0), subtract(g, base, base0));
    return sparse_multiply(g, apply3(g, OP_LAZY_SELECT, within(g, ratio, 0.5, 2), near, far),
                           secant_slope(s, base));
}

/* The branch that x0 does not take is away from it, and a plain quotient serves. */
static Node *of_choice(Secants *s, Node *f) {
    Graph *g = s->g;
    Node *const *x = f->operands, *test = value_at_start(s, x[0]), *slopes[2] = {NULL};
    s->has_failed |= varies(s, x[0]) && test->op != OP_CONSTANT;
    for (int k = 0; k < 2; k++)
        slopes[k] =
            varies(s, x[0]) && is_constant(test, k)
                ? divide(g, subtract(g, x[k + 1], value_at_start(s, f)), subtract(g, s->x, s->x0))
                : or_zero(g, secant_slope(s, x[k + 1]));
    return apply3(g, f->op, x[0], slopes[0], slopes[1]);
}

/* Where one factor vanishes at x0, the result is one term. */
static Node *of_product(Secants *s, Node *a, Node *b) {
    Graph *g = s->g;
    Node *a0 = value_at_start(s, a);
    if (!is_constant(a0, 0) && is_constant(value_at_start(s, b), 0))
        return of_product(s, b, a);
    return sparse_add(g, sparse_multiply(g, secant_slope(s, a), b),
                      is_constant(a0, 0) ? NULL : sparse_multiply(g, a0, secant_slope(s, b)));
}

static Node *of_quotient(Secants *s, Node *f) {
    Graph *g = s->g;
    Node *f0 = value_at_start(s, f), *below = f->operands[1];
    Node *share = is_constant(f0, 0) ? NULL : sparse_multiply(g, f0, secant_slope(s, below));
    return sparse_divide(g, sparse_subtract(g, secant_slope(s, f->operands[0]), share), below);
}

static Node *slope_rule(Rewrite *pass, Node *f) {
    Secants *s = pass->context;
    Graph *g = s->g;
    Node *const *x = f->operands;
    if (f == s->x || !varies(s, f))
        return f == s->x ? number(g, 1) : NULL;
    s->has_failed |= !is_floating(f->type);
    switch (f->op) {
    case OP_CONVERT: return rewrite(pass, x[0]);
    case OP_NEGATE: return sparse_subtract(g, NULL, rewrite(pass, x[0]));
    case OP_ADD: return sparse_add(g, rewrite(pass, x[0]), rewrite(pass, x[1]));
    case OP_SUBTRACT: return sparse_subtract(g, rewrite(pass, x[0]), rewrite(pass, x[1]));
    case OP_MULTIPLY: return of_product(s, x[0], x[1]);
    case OP_DIVIDE: return of_quotient(s, f);
    case OP_POWER: return of_power(s, f);
    case OP_SELECT:
    case OP_LAZY_SELECT: return of_choice(s, f);
    default: break;
    }
    Node *outer = of_function(s, f);
    s->has_failed |= !outer;
    return sparse_multiply(g, outer, rewrite(pass, x[0]));
}

Secants *new_secants(Graph *g, Node *x, Node *const *nodes, int count) {
    Secants *s = NEW(g->arena, Secants);
    *s = (Secants){g, x, .varying = {.arena = g->arena}};
    map_put(&s->varying, x, x);
    for (int n = 0; n < count; n++)
        for (int k = 0; k < nodes[n]->arity && !has_class(nodes[n], CLASS_ATOM); k++)
            if (varies(s, nodes[n]->operands[k]))
                map_put(&s->varying, nodes[n], nodes[n]);
    return s;
}

void start_at(Secants *s, Node *x0) {
    s->x0 = x0;
    s->values = rewrite_pass(s->g, value_rule, s);
    s->slopes = rewrite_pass(s->g, slope_rule, s);
    s->divisors = (Nodes){0};
    s->has_failed = false;
}

Node *value_at_start(Secants *s, Node *f) {
    return rewrite(&s->values, f);
}

Node *secant_slope(Secants *s, Node *f) {
    return rewrite(&s->slopes, f);
}
