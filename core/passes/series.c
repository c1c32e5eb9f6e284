#include "core/passes/series.h"

#include "core/expr/algebra.h"

#include <math.h>

enum { TAYLOR_TERMS = 30, CHECKED_POINTS = 64 };

/* (exprel(z) - 1) / z */
static long double excess(long double z) {
    long double sum = 0;
    for (int k = TAYLOR_TERMS; k >= 2; k--)
        sum = (sum * z + 1) / k;
    return sum;
}

/* Interpolates the excess at Chebyshev points, by Newton's divided differences. */
static Series interpolate(Range range, int degree) {
    long double at[MAX_DEGREE], differences[MAX_DEGREE], terms[MAX_DEGREE] = {0};
    for (int k = 0; k < degree; k++) {
        double place = cos(M_PI * (k + 0.5) / degree);
        at[k] = (range.low + range.high + place * (range.high - range.low)) / 2;
        differences[k] = excess(at[k]);
    }
    for (int order = 1; order < degree; order++)
        for (int k = degree - 1; k >= order; k--)
            differences[k] = (differences[k] - differences[k - 1]) / (at[k] - at[k - order]);
    for (int k = degree - 1; k >= 0; k--) {
        for (int power = degree - 1; power > 0; power--)
            terms[power] = terms[power - 1] - at[k] * terms[power];
        terms[0] = differences[k] - at[k] * terms[0];
    }
    Series series = {degree, {1}};
    for (int k = 0; k < degree; k++)
        series.terms[k + 1] = (double)terms[k];
    return series;
}

static bool is_close(const Series *series, Range range, double tolerance) {
    for (int k = 0; k <= CHECKED_POINTS; k++) {
        long double z = range.low + (range.high - range.low) * k / CHECKED_POINTS, value = 0;
        for (int power = series->degree; power >= 0; power--)
            value = value * z + series->terms[power];
        if (!(fabsl(value / (1 + z * excess(z)) - 1) <= tolerance))
            return false;
    }
    return true;
}

Series exprel_series(Range range, double tolerance) {
    range = (Range){fmin(range.low, -1e-9), fmax(range.high, 0)};
    Series series = interpolate(range, 1);
    while (series.degree < MAX_DEGREE && !is_close(&series, range, tolerance))
        series = interpolate(range, series.degree + 1);
    return series;
}

Node *horner(Graph *g, const Series *series, Node *x, double stretch, double size) {
    Node *value = NULL;
    for (int power = series->degree; power >= 0; power--) {
        Node *term = number(g, size * series->terms[power] * pow(stretch, power));
        value = value ? apply3(g, OP_FMA, value, x, term) : term;
    }
    return value;
}
