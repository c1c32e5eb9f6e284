/* Lets two logistic functions share one reciprocal: 1/a = b / (a b). A GPU has eight multipliers
 * for each special-function unit, and models with many gates are bound by the latter. */
#ifndef NB_CORE_PASSES_RECIPROCALS_H
#define NB_CORE_PASSES_RECIPROCALS_H

#include "core/expr/rewrite.h"

/* A pass for the optimized float32 expressions under these roots. */
Rewrite share_reciprocals(Graph *g, Nodes roots);

#endif
