/* Repairs the removable 0/0 of rates such as (v + 40) / (1 - exp(-(v + 40) / 10)) as they are
 * parsed, in values too. core/passes/limits.c has the general rule, for equations. */
#ifndef NB_CORE_EXPR_SINGULAR_H
#define NB_CORE_EXPR_SINGULAR_H

#include "core/expr/graph.h"

/* If a product or quotient holds both exp(u) - 1 and, on the other side of the bar, a multiple of
 * u, the same value by way of exprel or its reciprocal. Otherwise the node itself. */
Node *without_singularity(Graph *g, Node *node);

#endif
