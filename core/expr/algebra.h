/* Shorthand for writing formulas as graphs. */
#ifndef NB_CORE_EXPR_ALGEBRA_H
#define NB_CORE_EXPR_ALGEBRA_H

#include "core/expr/graph.h"

#define BINARY_SHORTHAND(name, op)                                                                 \
    static inline Node *name(Graph *g, Node *a, Node *b) {                                         \
        return apply2(g, op, a, b);                                                                \
    }
BINARY_SHORTHAND(add, OP_ADD)
BINARY_SHORTHAND(subtract, OP_SUBTRACT)
BINARY_SHORTHAND(multiply, OP_MULTIPLY)
BINARY_SHORTHAND(divide, OP_DIVIDE)
BINARY_SHORTHAND(modulo, OP_MODULO)
BINARY_SHORTHAND(minimum, OP_MIN)
BINARY_SHORTHAND(maximum, OP_MAX)
BINARY_SHORTHAND(less, OP_LESS)
BINARY_SHORTHAND(at_most, OP_LESS_EQUAL)
BINARY_SHORTHAND(equal, OP_EQUAL)
BINARY_SHORTHAND(unequal, OP_NOT_EQUAL)
BINARY_SHORTHAND(both, OP_AND)
BINARY_SHORTHAND(either, OP_OR)
#undef BINARY_SHORTHAND

static inline Node *number(Graph *g, double value) {
    return typed_constant(g, TYPE_DOUBLE, value);
}

static inline Node *integer(Graph *g, int64_t value) {
    return typed_constant(g, TYPE_INT, (double)value);
}

static inline Node *truth(Graph *g, bool value) {
    return typed_constant(g, TYPE_BOOL, value);
}

static inline Node *negate(Graph *g, Node *a) {
    return apply1(g, OP_NEGATE, a);
}

static inline Node *opposite(Graph *g, Node *a) {
    return apply1(g, OP_NOT, a);
}

static inline Node *floored(Graph *g, Node *a) {
    return apply1(g, OP_FLOOR, a);
}

static inline Node *choose(Graph *g, Node *condition, Node *a, Node *b) {
    return apply3(g, OP_SELECT, condition, a, b);
}

static inline Node *plus(Graph *g, Node *a, double b) {
    return add(g, a, number(g, b));
}

static inline Node *times(Graph *g, Node *a, double b) {
    return multiply(g, a, number(g, b));
}

static inline Node *over(Graph *g, Node *a, double b) {
    return divide(g, a, number(g, b));
}

/* Halves go up. Adding a half first would itself be rounded. */
static inline Node *rounded(Graph *g, Node *a) {
    Node *below = floored(g, a);
    return choose(g, at_most(g, number(g, 0.5), subtract(g, a, below)), plus(g, below, 1), below);
}

static inline Node *clipped(Graph *g, Node *a, Node *low, Node *high) {
    return minimum(g, maximum(g, a, low), high);
}

static inline Node *as_double(Graph *g, Node *a) {
    return convert(g, a, TYPE_DOUBLE);
}

static inline Node *as_int(Graph *g, Node *a) {
    return convert(g, a, TYPE_INT);
}

static inline Node *as_real(Graph *g, Node *a) {
    return convert(g, a, g->real);
}

/* first <= a < stop, and false for NaN. */
static inline Node *within(Graph *g, Node *a, double first, double stop) {
    return both(g, at_most(g, number(g, first), a), less(g, a, number(g, stop)));
}

/* Sums and products in which NULL is an exact zero. */
static inline Node *sparse_add(Graph *g, Node *a, Node *b) {
    return a && b ? add(g, a, b) : a ? a : b;
}

static inline Node *sparse_subtract(Graph *g, Node *a, Node *b) {
    return !b ? a : a ? subtract(g, a, b) : negate(g, b);
}

static inline Node *sparse_multiply(Graph *g, Node *a, Node *b) {
    return a && b ? multiply(g, a, b) : NULL;
}

static inline Node *sparse_divide(Graph *g, Node *a, Node *b) {
    return a ? divide(g, a, b) : NULL;
}

static inline Node *sparse_either(Graph *g, Node *a, Node *b) {
    return a && b ? either(g, a, b) : a ? a : b;
}

static inline Node *or_zero(Graph *g, Node *a) {
    return a ? a : number(g, 0);
}

static inline Node *sparse_choose(Graph *g, Node *condition, Node *a, Node *b) {
    return a || b ? choose(g, condition, or_zero(g, a), or_zero(g, b)) : NULL;
}

/* A quotient has no slope by a divisor beyond this. */
double near_overflow(Type type);

#endif
