/* Symbolic derivatives, and expressions that are linear in something. NULL is an exact zero. */
#ifndef NB_CORE_EXPR_DERIVATIVE_H
#define NB_CORE_EXPR_DERIVATIVE_H

#include "core/expr/rewrite.h"

/* A pass that gives d/d(leaf). Sums, the ends of a synapse and frozen() count as constant. */
Rewrite derivative_by(Graph *g, Node *leaf);

/* How often the leaves x, y, ... stand in a node of the form a + b x + c y + ..., where a, b and c
 * are free of them; -1 for a node of any other form. */
int linear_uses(Graph *g, Node *node, Nodes leaves);

/* For a node of that form, b, c, ... and then a; otherwise NULL. Fixed ones stay float64. */
Node **linear_coefficients(Graph *g, Node *node, Nodes leaves);

/* The node with the given leaves at exactly zero, and the terms dropped that then vanish. */
Node *at_zero(Graph *g, Node *node, Nodes leaves);

#endif
