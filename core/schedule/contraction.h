/* The order in which several lanes eliminate the nodes of a forest from its linear system. */
#ifndef NB_CORE_SCHEDULE_CONTRACTION_H
#define NB_CORE_SCHEDULE_CONTRACTION_H

#include "core/base/arena.h"

/* A node, and the neighbours that it has left when its turn comes. It stands in for one that it
 * lacks. A lane with nothing to do has the node -1. */
typedef struct Elimination {
    int32_t node, parent, child;
} Elimination;

/* No node takes part in two eliminations of one step. */
typedef struct Contraction {
    int lanes, steps;
    int leaf_steps;          /* so many of the first eliminate only leaves */
    LIST(Elimination) order; /* `lanes` for each step */
} Contraction;

/* A root's parent is -1. */
Contraction contract_forest(Arena *arena, const int32_t *parents, int32_t size, int most_lanes);

/* About as many steps as that takes. */
double contraction_steps(int64_t size, int lanes);

#endif
