/* The optimizer's forms of exp_euler's change. */
#ifndef NB_CORE_PASSES_RELAXATION_H
#define NB_CORE_PASSES_RELAXATION_H

#include "core/passes/range.h"
#include "core/passes/scaled.h"

/* drift * exprel(z), where both have a core and z lies in the range. */
Scaled relaxation(Graph *g, Scaled drift, Scaled z, Range range);

#endif
