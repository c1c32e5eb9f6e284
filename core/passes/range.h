/* Bounds on an expression that hold for any states and parameters, rounding and NaN aside. */
#ifndef NB_CORE_PASSES_RANGE_H
#define NB_CORE_PASSES_RANGE_H

#include "core/base/map.h"
#include "core/expr/graph.h"

typedef struct Range {
    double low, high;
} Range;

/* `known` remembers the answers. */
Range range_of(Map *known, const Node *node);

#endif
