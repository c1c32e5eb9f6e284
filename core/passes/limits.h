/* Takes 0/0 out of a quotient whose two sides vanish together.
 *
 * If both are 0 at x = x0, the quotient is that of their divided differences, which are smooth
 * there. Where only the parameters' values can tell whether the zeros meet, the result has both
 * forms and a test of the parameters, which the scheduler takes out of the loop over ticks. */
#ifndef NB_CORE_PASSES_LIMITS_H
#define NB_CORE_PASSES_LIMITS_H

#include "core/expr/product.h"

typedef struct Limits Limits;

/* Each such test is added to `tests`. */
Limits *new_limits(Graph *g, Nodes *tests);

/* Gives whether the product has changed. */
bool take_limits(Limits *limits, Product *product);

#endif
