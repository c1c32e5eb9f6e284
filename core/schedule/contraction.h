/* The order in which several lanes eliminate the nodes of a forest from its linear system. */
#ifndef NB_CORE_SCHEDULE_CONTRACTION_H
#define NB_CORE_SCHEDULE_CONTRACTION_H

#include "core/base/arena.h"

enum { LONGEST_RUN = 8, MOST_RANKS = 2 };

/* An unbranched run of nodes with consecutive numbers, and the neighbours that it has left when its
 * turn comes. Its own end stands in for one that it lacks. */
typedef struct Elimination {
    int32_t first, parent, child;
    int32_t rank; /* among the step's runs that have this parent */
} Elimination;

#define IDLE_LANE ((Elimination){.first = -1, .rank = -1})

/* No node that a step eliminates is a neighbour in it. */
typedef struct ContractionStep {
    int length; /* of each run */
    bool has_children;
    int ranks;
} ContractionStep;

/* The steps of longer runs come first. */
typedef struct Contraction {
    int lanes;
    LIST(ContractionStep) steps;
    LIST(Elimination) order; /* `lanes` for each step */
} Contraction;

/* A root's parent is -1. The lengths of the longer runs add up to at most `room`. */
Contraction contract_forest(Arena *arena, const int32_t *parents, int32_t size, int most_lanes,
                            int room);

/* About a lane's instructions for that. */
double contraction_work(int64_t size, int lanes);

#endif
