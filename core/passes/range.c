#include "core/passes/range.h"

#include <math.h>

static const Range ANY = {-INFINITY, INFINITY}, NOT_NEGATIVE = {0, INFINITY};

static Range negated(Range a) {
    return (Range){-a.high, -a.low};
}

static Range sum(Range a, Range b) {
    return (Range){a.low + b.low, a.high + b.high};
}

/* A bound of infinity stands for large numbers, so 0 times it is 0. */
static double bound_product(double a, double b) {
    return a == 0 || b == 0 ? 0 : a * b;
}

static Range product(Range a, Range b) {
    double corners[] = {bound_product(a.low, b.low), bound_product(a.low, b.high),
                        bound_product(a.high, b.low), bound_product(a.high, b.high)};
    return (Range){fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
                   fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3]))};
}

static Range reciprocal(Range a) {
    if (a.low >= 0)
        return (Range){1 / a.high, 1 / fabs(a.low)};
    return a.high <= 0 ? negated(reciprocal(negated(a))) : ANY;
}

static Range magnitude(Range a) {
    return (Range){fmax(fmax(a.low, -a.high), 0), fmax(-a.low, a.high)};
}

static Range bounds(Map *known, const Node *node) {
    if (node->op == OP_CONSTANT)
        return (Range){node->number, node->number};
    if (node->type == TYPE_BOOL)
        return (Range){0, 1};
    Range x[MAX_OPERANDS] = {ANY, ANY, ANY};
    for (int k = 0; k < node->arity; k++)
        x[k] = range_of(known, node->operands[k]);
    switch (node->op) {
    case OP_PRE:
    case OP_POST:
    case OP_FROZEN:
    case OP_CONVERT: return x[0];
    case OP_SELECT: return (Range){fmin(x[1].low, x[2].low), fmax(x[1].high, x[2].high)};
    case OP_NEGATE: return negated(x[0]);
    case OP_ADD: return sum(x[0], x[1]);
    case OP_SUBTRACT: return sum(x[0], negated(x[1]));
    case OP_MULTIPLY:
        return node->operands[0] == node->operands[1] ? product(magnitude(x[0]), magnitude(x[0]))
                                                      : product(x[0], x[1]);
    case OP_DIVIDE: return product(x[0], reciprocal(x[1]));
    case OP_FMA: return sum(product(x[0], x[1]), x[2]);
    case OP_RECIPROCAL: return reciprocal(x[0]);
    case OP_EXP:
    case OP_EXP2:
    case OP_SIGMOID:
    case OP_TANH: {
        double (*rising)(double, double) = op_info[node->op].fold;
        return (Range){rising(x[0].low, 0), rising(x[0].high, 0)};
    }
    case OP_SQRT:
    case OP_EXPREL:
    case OP_BERNOULLI: return NOT_NEGATIVE;
    case OP_COSH: return (Range){1, INFINITY};
    case OP_SIN:
    case OP_COS: return (Range){-1, 1};
    case OP_ABS: return magnitude(x[0]);
    case OP_MIN: return (Range){fmin(x[0].low, x[1].low), fmin(x[0].high, x[1].high)};
    case OP_MAX: return (Range){fmax(x[0].low, x[1].low), fmax(x[0].high, x[1].high)};
    default: return ANY;
    }
}

Range range_of(Map *known, const Node *node) {
    Range *range = map_get(known, node);
    if (!range) {
        range = NEW(known->arena, Range);
        *range = bounds(known, node);
        if (!(range->low <= range->high))
            *range = ANY;
        map_put(known, node, range);
    }
    return *range;
}
