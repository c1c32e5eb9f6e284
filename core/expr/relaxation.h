/* The optimizer's forms of exp_euler's change. */
#ifndef NB_CORE_EXPR_RELAXATION_H
#define NB_CORE_EXPR_RELAXATION_H

#include "core/expr/range.h"
#include "core/expr/scaled.h"

/* drift * exprel(z), where both have a core and z lies in the range. */
Scaled relaxation(Graph *g, Scaled drift, Scaled z, Range range);

#endif
