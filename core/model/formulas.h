/* What a fixed value comes to when parameters stand for their formulas. */
#ifndef NB_CORE_MODEL_FORMULAS_H
#define NB_CORE_MODEL_FORMULAS_H

#include "core/model/values.h"

/* With every parameter's formula in its place: the value as nb_configure leaves it. */
Node *as_configured(Graph *g, Node *node);

/* The same for those parameters only that each simulation has its own of, which are added to
 * `replaced`. This is the value for as long as the host sets none of them. */
Node *without_own_parameters(Graph *g, Node *node, Variables *replaced);

/* Adds the axes whose indices a formula names. Gives whether simulations differ in nothing else. */
bool find_axes(Network *net, Node *formula, Per *per);

/* The product of the axes' lengths. */
int64_t places_on(const Per *per);

/* Adds the variables that a node reads, and those that such parameters follow, unless `seen`. */
void find_dependencies(Map *seen, Variables *found, Node *node);

#endif
