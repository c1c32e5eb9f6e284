/* The algebraic rewrites, which "compiler": {"optimize": false} switches off.
 *
 * They change rounding, so they stop at whatever is not continuous (comparisons, floor, %) and
 * at terms of t and parameters alone. Each depends only on the expression that it is given. */
#ifndef NB_CORE_PASSES_OPTIMIZE_H
#define NB_CORE_PASSES_OPTIMIZE_H

#include "core/expr/graph.h"

typedef struct Optimizer Optimizer;

Optimizer *new_optimizer(Graph *g);

/* Sums over synapses are left as they are; optimize their terms first. */
Node *optimize(Optimizer *optimizer, Node *node);

#endif
