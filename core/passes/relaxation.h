/* The optimizer's forms of exp_euler's change. */
#ifndef NB_CORE_PASSES_RELAXATION_H
#define NB_CORE_PASSES_RELAXATION_H

#include "core/passes/range.h"
#include "core/passes/scaled.h"

/* drift * exprel(z), expm1(z), exprel(z) and its slope, for a z within the range. */
Scaled times_exprel(Graph *g, Scaled drift, Scaled z, Range range);
Node *relaxed_share(Graph *g, Scaled z, Range range);
Node *relaxation(Graph *g, Scaled z, Range range);
Node *exprel_slope(Graph *g, Scaled z, Range range);

#endif
