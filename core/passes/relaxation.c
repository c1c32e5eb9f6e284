#include "core/passes/relaxation.h"

#include "core/expr/algebra.h"
#include "core/passes/series.h"

#include <math.h>

/* Where dt df/dx lies under exp_euler unless a state is faster than the tick. */
static const Range USUAL_EXPONENTS = {-1, 0.125};
static const double RESCALED = 0x1p-24;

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

/* z as stretch * x, with a series for exprel(z) that takes the stretch into its terms. */
typedef struct Exponent {
    Node *x;
    double stretch;
    Series series;
    Node *is_unusual;
} Exponent;

static Exponent exponent_of(Graph *g, Scaled z, Range range) {
    bool is_single = g->real == TYPE_FLOAT;
    Range fitted = {fmax(range.low, USUAL_EXPONENTS.low), fmin(range.high, USUAL_EXPONENTS.high)};
    Series series = exprel_series(fitted.low <= fitted.high ? fitted : USUAL_EXPONENTS,
                                  is_single ? 1e-6 : 4e-16);
    bool folds = !z.scale && fabs(log2(fabs(z.factor))) * series.degree <= (is_single ? 60 : 600);
    Node *x = folds ? z.core : unscaled(g, z);
    double stretch = folds ? z.factor : 1;
    return (Exponent){x, stretch, series, is_unusual(g, x, stretch, range)};
}

/* The polynomial needs no special function. For other z both factors are rescaled, or the
 * reciprocal of a huge rate would vanish. */
Scaled times_exprel(Graph *g, Scaled drift, Scaled z, Range range) {
    Exponent e = exponent_of(g, z, range);
    Node *rate = drift.scale ? unscaled(g, drift) : drift.core;
    double size = drift.scale ? 1 : drift.factor;
    Node *far = times(g, apply1(g, OP_EXPREL, times(g, e.x, e.stretch)), size);
    if (g->real == TYPE_FLOAT) {
        Node *grown = apply1(g, OP_EXP2, times(g, e.x, e.stretch * M_LOG2E));
        Node *rise =
            apply3(g, OP_FMA, grown, number(g, size / e.stretch), number(g, -size / e.stretch));
        far = multiply(g, rise, apply1(g, OP_RECIPROCAL, times(g, e.x, RESCALED)));
        rate = apply3(g, OP_LAZY_SELECT, e.is_unusual, times(g, rate, RESCALED), rate);
    }
    Node *near = horner(g, &e.series, e.x, e.stretch, size);
    return scaled(multiply(g, rate, apply3(g, OP_LAZY_SELECT, e.is_unusual, far, near)));
}

/* Where a float32 gate may be fast, one exponential serves without a branch. */
static Node *share_without_branch(Graph *g, Node *rate, double stretch) {
    static const Range SLOW = {-0.0625, 0.0625};
    Series series = exprel_series(SLOW, 3e-6);
    Node *slow = multiply(g, horner(g, &series, rate, stretch, stretch), rate);
    Node *fast = plus(g, apply1(g, OP_EXP2, times(g, rate, stretch * M_LOG2E)), -1);
    Node *is_slow = less(g, apply1(g, OP_ABS, rate), number(g, SLOW.high / fabs(stretch)));
    return choose(g, is_slow, slow, fast);
}

Node *relaxed_share(Graph *g, Scaled z, Range range) {
    Exponent e = exponent_of(g, z, range);
    if (g->real == TYPE_FLOAT && !is_constant(e.is_unusual, 0))
        return share_without_branch(g, e.x, e.stretch);
    return apply3(g, OP_LAZY_SELECT, e.is_unusual, apply1(g, OP_EXPM1, times(g, e.x, e.stretch)),
                  multiply(g, horner(g, &e.series, e.x, e.stretch, e.stretch), e.x));
}

/* exp(z) and 1 / z, from what times_exprel() has too. */
static Node *grown_by(Graph *g, const Exponent *e) {
    return g->real == TYPE_FLOAT ? apply1(g, OP_EXP2, times(g, e->x, e->stretch * M_LOG2E))
                                 : apply1(g, OP_EXP, times(g, e->x, e->stretch));
}

static Node *over_exponent(Graph *g, const Exponent *e, Node *x) {
    Node *inverse = apply1(g, OP_RECIPROCAL, times(g, e->x, RESCALED));
    return multiply(g, x, times(g, inverse, RESCALED / e->stretch));
}

static Node *far_exprel(Graph *g, const Exponent *e) {
    return over_exponent(g, e, plus(g, grown_by(g, e), -1));
}

Node *relaxation(Graph *g, Scaled z, Range range) {
    Exponent e = exponent_of(g, z, range);
    return apply3(g, OP_LAZY_SELECT, e.is_unusual, far_exprel(g, &e),
                  horner(g, &e.series, e.x, e.stretch, 1));
}

/* That of the polynomial, where it stands in. */
Node *exprel_slope(Graph *g, Scaled z, Range range) {
    Exponent e = exponent_of(g, z, range);
    Series slope = {.degree = e.series.degree - 1};
    for (int power = 0; power <= slope.degree; power++)
        slope.terms[power] = (power + 1) * e.series.terms[power + 1];
    Node *far = over_exponent(g, &e, subtract(g, grown_by(g, &e), far_exprel(g, &e)));
    return apply3(g, OP_LAZY_SELECT, e.is_unusual, far,
                  as_real(g, horner(g, &slope, e.x, e.stretch, 1)));
}
