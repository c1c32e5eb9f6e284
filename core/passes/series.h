/* Polynomials that stand in for exprel on a short range. */
#ifndef NB_CORE_PASSES_SERIES_H
#define NB_CORE_PASSES_SERIES_H

#include "core/passes/range.h"

enum { MAX_DEGREE = 16 };

typedef struct Series {
    int degree;
    double terms[MAX_DEGREE + 1]; /* from the constant one up */
} Series;

/* The lowest degree whose relative error is within the tolerance, on a range inside [-2, 2]. */
Series exprel_series(Range range, double tolerance);

/* size * series(stretch * x) */
Node *horner(Graph *g, const Series *series, Node *x, double stretch, double size);

#endif
