#include "core/passes/optimize.h"

#include "core/base/text.h"
#include "core/expr/algebra.h"
#include "core/passes/relaxation.h"
#include "core/passes/series.h"

#include <math.h>

/* offset + weight / base, with a base that is not negative and constants of moderate size. */
typedef struct Hyperbola {
    double offset, weight;
    Node *base;
} Hyperbola;

struct Optimizer {
    Graph *g;
    Map forms, ranges;
    Map hyperbolas; /* by their nodes */
};

static Scaled form_of(Optimizer *o, Node *node);

static Scaled constant(double value) {
    return (Scaled){value, NULL, NULL};
}

static bool is_single(const Optimizer *o) {
    return o->g->real == TYPE_FLOAT;
}

static void note_hyperbola(Optimizer *o, Scaled sum, Scaled offset, Scaled term) {
    if (offset.core || offset.scale || term.scale || !term.core || term.core->op != OP_RECIPROCAL ||
        !is_moderate(offset.factor) || !is_moderate(term.factor / offset.factor))
        return;
    Node *base = term.core->operands[0];
    if (range_of(&o->ranges, base).low < 0)
        return;
    Hyperbola *hyperbola = NEW(o->g->arena, Hyperbola);
    *hyperbola = (Hyperbola){offset.factor, term.factor, base};
    map_put(&o->hyperbolas, sum.core, hyperbola);
}

static Scaled sum_of(Optimizer *o, Scaled a, Scaled b) {
    Scaled sum = scaled_sum(o->g, a, b);
    note_hyperbola(o, sum, a, b);
    note_hyperbola(o, sum, b, a);
    return sum;
}

/* 1 / (a + b / y) = -b / a^2 (1 / (y + b / a) - a / b), unless either sum could cancel. */
static bool invert_by_shift(Optimizer *o, const Hyperbola *h, Scaled *inverse) {
    enum { MOST_CANCELLATION = 16 };
    Graph *g = o->g;
    double a = h->offset, b = h->weight, shift = b / a;
    double least = range_of(&o->ranges, h->base).low;
    if (!is_moderate(shift / a) ||
        (shift < 0 ? least + shift <= 0 : least * MOST_CANCELLATION < shift))
        return false;
    Node *rest = h->base, *const *x = rest->operands;
    double added = shift;
    if (rest->op == OP_ADD && (x[0]->op == OP_CONSTANT || x[1]->op == OP_CONSTANT)) {
        added += x[x[1]->op == OP_CONSTANT]->number;
        rest = x[x[1]->op != OP_CONSTANT];
    } else if (shift < 0 && least < -2 * shift) {
        return false;
    }
    *inverse = (Scaled){-shift / a, NULL,
                        plus(g, apply1(g, OP_RECIPROCAL, plus(g, rest, added)), -1 / shift)};
    return true;
}

/* One reciprocal for two. Otherwise y / (a y + b), with a cap that keeps infinity out of it. */
static Scaled inverted_hyperbola(Optimizer *o, const Hyperbola *h) {
    Graph *g = o->g;
    Scaled inverse;
    if (invert_by_shift(o, h, &inverse))
        return inverse;
    Node *y = minimum(g, h->base, number(g, is_single(o) ? 0x1p60 : 0x1p500));
    Node *below =
        unscaled(g, scaled_sum(g, scaled_by(g, scaled(y), h->offset), constant(h->weight)));
    return scaled(multiply(g, y, apply1(g, OP_RECIPROCAL, below)));
}

static bool inverts_cheaply(const Optimizer *o, const Node *core) {
    return core->op == OP_RECIPROCAL || map_get(&o->hyperbolas, core);
}

static Scaled inverted_core(Optimizer *o, Node *core) {
    Node *const *x = core->operands;
    const Hyperbola *hyperbola = map_get(&o->hyperbolas, core);
    if (hyperbola)
        return inverted_hyperbola(o, hyperbola);
    if (core->op == OP_RECIPROCAL)
        return scaled(x[0]);
    if (core->op == OP_MULTIPLY && (inverts_cheaply(o, x[0]) || inverts_cheaply(o, x[1])))
        return scaled_product(o->g, inverted_core(o, x[0]), inverted_core(o, x[1]));
    return scaled(apply1(o->g, OP_RECIPROCAL, core));
}

static Scaled inverse_of(Optimizer *o, Scaled a) {
    Scaled fixed = {1 / a.factor, a.scale ? divide(o->g, number(o->g, 1), a.scale) : NULL, NULL};
    return a.core ? scaled_product(o->g, fixed, inverted_core(o, a.core)) : fixed;
}

/* slope * rest + offset */
typedef struct Line {
    double slope;
    Node *rest;
    double offset;
} Line;

/* Moves the outermost constant factor or term out of the line's rest. A large term stays in it, and
 * so does any parameter: (v - half) must then cancel before it is scaled. */
static bool peel(Line *line) {
    enum { LARGEST_OFFSET = 64 };
    Node *node = line->rest, *const *x = node->operands;
    if (!has_class(node, CLASS_ARITHMETIC) || !(node->traits & ON_STATE))
        return false;
    if (node->op == OP_NEGATE) {
        *line = (Line){-line->slope, x[0], line->offset};
        return true;
    }
    int fixed = x[1]->op == OP_CONSTANT;
    double value = x[fixed]->number, sign = node->op == OP_SUBTRACT ? -1 : 1;
    if (x[fixed]->op != OP_CONSTANT || (node->op == OP_DIVIDE && !fixed))
        return false;
    if (node->op == OP_MULTIPLY || node->op == OP_DIVIDE) {
        line->slope = node->op == OP_MULTIPLY ? line->slope * value : line->slope / value;
    } else if (fabs(line->slope * value) <= LARGEST_OFFSET) {
        line->offset += value * (line->slope * (fixed ? sign : 1));
        line->slope *= fixed ? 1 : sign;
    } else {
        return false;
    }
    line->rest = x[1 - fixed];
    return true;
}

/* slope * node + offset as one multiply-add. Only for exponents, where the absolute error counts.
 */
static Node *linear_exponent(Optimizer *o, Node *node, double slope, double offset) {
    Line line = {slope, node, offset};
    while (peel(&line))
        continue;
    Scaled term = scaled_by(o->g, form_of(o, line.rest), line.slope);
    return unscaled(o->g, line.offset == 0 ? term : scaled_sum(o->g, term, constant(line.offset)));
}

/* exp(sign * exponent + offset) */
static Node *exponential(Optimizer *o, Node *exponent, double sign, double offset) {
    double scale = is_single(o) ? M_LOG2E : 1;
    return apply1(o->g, is_single(o) ? OP_EXP2 : OP_EXP,
                  linear_exponent(o, exponent, sign * scale, offset * scale));
}

/* With w = u / ln 2: ln 2 * w / (2^w - 1), and its series near 0. */
static Scaled bernoulli_of(Optimizer *o, Node *u) {
    static const Series near_zero = {2, {1, -0.5, 1.0 / 12 - 0.000046}}; /* least error to 0.2 */
    Graph *g = o->g;
    Node *w = linear_exponent(o, u, M_LOG2E, 0);
    Node *far = multiply(g, w, apply1(g, OP_RECIPROCAL, plus(g, apply1(g, OP_EXP2, w), -1)));
    Node *is_near = less(g, apply1(g, OP_ABS, w), number(g, 0.2 * M_LOG2E));
    return (Scaled){M_LN2, NULL, choose(g, is_near, horner(g, &near_zero, w, M_LN2, M_LOG2E), far)};
}

/* With q = 1 / (exp(u) - 1): q (1 - u - u q), from the same exponential. */
static Scaled bernoulli_slope_of(Optimizer *o, Node *u) {
    static const Series near_zero = {3, {-0.5, 1.0 / 6, 0, -1.0 / 180}};
    Graph *g = o->g;
    Node *w = linear_exponent(o, u, M_LOG2E, 0);
    Node *q = apply1(g, OP_RECIPROCAL, plus(g, apply1(g, OP_EXP2, w), -1));
    Node *rest = apply3(g, OP_FMA, apply3(g, OP_FMA, w, q, w), number(g, -M_LN2), number(g, 1));
    Node *is_near = less(g, apply1(g, OP_ABS, w), number(g, 0.2 * M_LOG2E));
    return scaled(choose(g, is_near, horner(g, &near_zero, w, M_LN2, 1), multiply(g, q, rest)));
}

static Scaled product_form(Optimizer *o, Node *a, Node *b) {
    /* A small factor that waited to be applied would let the exponential overflow too soon. */
    if (a->op == OP_CONSTANT && b->op == OP_EXP && b->type == o->g->real && a->number > 0 &&
        a->number < 1)
        return scaled(exponential(o, b->operands[0], 1, log(a->number)));
    Scaled left = form_of(o, a);
    if ((b->op != OP_EXPREL && b->op != OP_EXPM1) || !(b->traits & ON_STATE) ||
        b->type != o->g->real || !left.core)
        return scaled_product(o->g, left, form_of(o, b));
    Scaled z = form_of(o, b->operands[0]);
    Range range = range_of(&o->ranges, b->operands[0]);
    return b->op == OP_EXPREL ? times_exprel(o->g, left, z, range)
                              : scaled_product(o->g, left, scaled(relaxed_share(o->g, z, range)));
}

static Scaled logarithm_of(Optimizer *o, Node *x) {
    Graph *g = o->g;
    Scaled form = form_of(o, x);
    if (form.scale || form.factor <= 0 || form.core->op != OP_RECIPROCAL || !is_single(o))
        return scaled(apply1(g, OP_LOG, unscaled(g, form)));
    return scaled_sum(g, constant(log(form.factor)),
                      (Scaled){-1, NULL, apply1(g, OP_LOG, form.core->operands[0])});
}

/* Tests stay as they are written, but for the one by which a quotient's slope avoids overflow. */
static Node *optimized_test(Optimizer *o, Node *test) {
    Node *const *x = test->operands;
    if (test->op == OP_LESS && is_constant(x[0], near_overflow(x[1]->type)) && x[1]->op == OP_ABS)
        return less(o->g, x[0], optimize(o, x[1]));
    if (test->op != OP_NOT && test->op != OP_AND)
        return test;
    return apply2(o->g, test->op, optimized_test(o, x[0]), x[1] ? optimized_test(o, x[1]) : NULL);
}

static Scaled with_optimized_operands(Optimizer *o, Node *node, int first) {
    Node *operands[MAX_OPERANDS] = {first ? optimized_test(o, node->operands[0]) : NULL};
    for (int k = first; k < node->arity; k++)
        operands[k] = optimize(o, node->operands[k]);
    return scaled(remake(o->g, node, operands));
}

static Scaled compute_form(Optimizer *o, Node *node) {
    Graph *g = o->g;
    Node *const *x = node->operands;
    if (!(node->traits & ON_STATE) || node->type != g->real)
        return scaled(node->traits & ON_STATE && is_floating(node->type) ? as_real(g, node) : node);
    switch (node->op) {
    case OP_FROZEN: return form_of(o, x[0]);
    case OP_NEGATE: return scaled_by(g, form_of(o, x[0]), -1);
    case OP_ADD: return sum_of(o, form_of(o, x[0]), form_of(o, x[1]));
    case OP_SUBTRACT: return sum_of(o, form_of(o, x[0]), scaled_by(g, form_of(o, x[1]), -1));
    case OP_MULTIPLY: return product_form(o, x[0], x[1]);
    case OP_DIVIDE: return scaled_product(g, form_of(o, x[0]), inverse_of(o, form_of(o, x[1])));
    case OP_EXP: return scaled(exponential(o, x[0], 1, 0));
    case OP_SIGMOID: return inverse_of(o, scaled(plus(g, exponential(o, x[0], -1, 0), 1)));
    case OP_LOG: return logarithm_of(o, x[0]);
    case OP_BERNOULLI:
        return is_single(o) ? bernoulli_of(o, x[0]) : with_optimized_operands(o, node, 0);
    case OP_BERNOULLI_SLOPE:
        return is_single(o) ? bernoulli_slope_of(o, x[0]) : with_optimized_operands(o, node, 0);
    case OP_RELAXATION: return scaled(relaxation(g, form_of(o, x[0]), range_of(&o->ranges, x[0])));
    case OP_EXPREL_SLOPE:
        return scaled(exprel_slope(g, form_of(o, x[0]), range_of(&o->ranges, x[0])));
    case OP_LAZY_SELECT:
    case OP_SELECT: return with_optimized_operands(o, node, 1);
    case OP_PRE:
    case OP_POST: return with_optimized_operands(o, node, 0);
    default: break;
    }
    return has_class(node, CLASS_FUNCTION) ? with_optimized_operands(o, node, 0) : scaled(node);
}

/* A term whose coefficient has moved to its readers is no longer quite what its name says. */
static void pass_label_on(Optimizer *o, const Node *node, Scaled form) {
    if (!node->label || !form.core)
        return;
    bool is_whole = form.factor == 1 && !form.scale;
    labelled(form.core, is_whole ? node->label : formatted(o->g->arena, "%s_scaled", node->label));
}

static Scaled form_of(Optimizer *o, Node *node) {
    Scaled *form = map_get(&o->forms, node);
    if (!form) {
        form = NEW(o->g->arena, Scaled);
        *form = compute_form(o, node);
        pass_label_on(o, node, *form);
        map_put(&o->forms, node, form);
    }
    return *form;
}

Optimizer *new_optimizer(Graph *g) {
    Optimizer *o = NEW(g->arena, Optimizer);
    Map empty = {.arena = g->arena};
    *o = (Optimizer){g, empty, empty, empty};
    return o;
}

Node *optimize(Optimizer *o, Node *node) {
    if (!(node->traits & ON_STATE) || node->type != o->g->real)
        return node;
    return labelled(convert(o->g, unscaled(o->g, form_of(o, node)), node->type), node->label);
}
