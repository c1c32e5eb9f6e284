#include "core/passes/relaxation.h"

#include "core/expr/algebra.h"
#include "core/passes/series.h"

#include <math.h>

/* Where dt df/dx lies under exp_euler unless a state is faster than the tick. */
static const Range USUAL_EXPONENTS = {-1, 0.125};

/* Whether stretch * x leaves the usual exponents, on the sides that its range leaves open. */
static Node *is_unusual(Graph *g, Node *x, double stretch, Range range) {
    Node *low = number(g, USUAL_EXPONENTS.low / stretch);
    Node *high = number(g, USUAL_EXPONENTS.high / stretch), *unusual = truth(g, false);
    if (range.low < USUAL_EXPONENTS.low)
        unusual = stretch > 0 ? less(g, x, low) : less(g, low, x);
    if (range.high > USUAL_EXPONENTS.high)
        unusual = either(g, unusual, stretch > 0 ? less(g, high, x) : less(g, x, high));
    return unusual;
}

/* drift * size * exprel(z) with a polynomial, which needs no special function. For other z both
 * factors are rescaled, or the reciprocal of a huge rate would vanish. */
static Node *times_exprel(Graph *g, Node *drift, double size, Scaled form, Range range) {
    static const double RESCALED = 0x1p-24;
    bool is_single = g->real == TYPE_FLOAT;
    Range fitted = {fmax(range.low, USUAL_EXPONENTS.low), fmin(range.high, USUAL_EXPONENTS.high)};
    Series series = exprel_series(fitted.low <= fitted.high ? fitted : USUAL_EXPONENTS,
                                  is_single ? 1e-6 : 4e-16);
    bool folds =
        !form.scale && fabs(log2(fabs(form.factor))) * series.degree <= (is_single ? 60 : 600);
    Node *x = folds ? form.core : unscaled(g, form);
    double stretch = folds ? form.factor : 1;
    Node *unusual = is_unusual(g, x, stretch, range);
    Node *far = times(g, apply1(g, OP_EXPREL, times(g, x, stretch)), size);
    if (is_single) {
        Node *grown = apply1(g, OP_EXP2, times(g, x, stretch * M_LOG2E));
        Node *rise =
            apply3(g, OP_FMA, grown, number(g, size / stretch), number(g, -size / stretch));
        far = multiply(g, rise, apply1(g, OP_RECIPROCAL, times(g, x, RESCALED)));
        drift = apply3(g, OP_LAZY_SELECT, unusual, times(g, drift, RESCALED), drift);
    }
    return multiply(g, drift,
                    apply3(g, OP_LAZY_SELECT, unusual, far, horner(g, &series, x, stretch, size)));
}

/* The product's other factor, if `factor` is one of its two. */
static Node *cofactor(const Node *product, const Node *factor) {
    if (!product || product->op != OP_MULTIPLY)
        return NULL;
    Node *const *x = product->operands;
    return x[0] == factor ? x[1] : x[1] == factor ? x[0] : NULL;
}

/* A gate's change is gap * rate * exprel(stretch * rate), which is gap * expm1(...) / stretch. So
 * where the gate may be fast, one exponential serves without a reciprocal or a branch. */
static Node *relaxed_share(Graph *g, Node *rate, double stretch) {
    static const Range SLOW = {-0.0625, 0.0625};
    Series series = exprel_series(SLOW, 3e-6);
    Node *slow = multiply(g, horner(g, &series, rate, stretch, stretch), rate);
    Node *fast = plus(g, apply1(g, OP_EXP2, times(g, rate, stretch * M_LOG2E)), -1);
    Node *is_slow = less(g, apply1(g, OP_ABS, rate), number(g, SLOW.high / fabs(stretch)));
    return choose(g, is_slow, slow, fast);
}

static bool is_always_usual(Range range) {
    return range.low >= USUAL_EXPONENTS.low && range.high <= USUAL_EXPONENTS.high;
}

Scaled relaxation(Graph *g, Scaled drift, Scaled z, Range range) {
    Node *gap = cofactor(drift.core, z.core);
    if (gap && g->real == TYPE_FLOAT && !z.scale && is_moderate(z.factor) &&
        !is_always_usual(range))
        return scaled_product(g, (Scaled){drift.factor / z.factor, drift.scale, gap},
                              scaled(relaxed_share(g, z.core, z.factor)));
    return (Scaled){1, drift.scale, times_exprel(g, drift.core, drift.factor, z, range)};
}
