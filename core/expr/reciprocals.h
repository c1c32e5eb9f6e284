/* Lets two logistic functions share one reciprocal: 1/a = b / (a b). A GPU has eight multipliers
 * for each special-function unit, and models with many gates are bound by the latter. */
#ifndef NB_CORE_EXPR_RECIPROCALS_H
#define NB_CORE_EXPR_RECIPROCALS_H

#include "core/expr/graph.h"

/* Rewrites optimized float32 expressions in place. */
void share_reciprocals(Graph *g, Nodes roots);

#endif
