/* The jobs of the value kernel, which works out wiring, parameters, initial values and results. */
#ifndef NB_CORE_SCHEDULE_JOBS_H
#define NB_CORE_SCHEDULE_JOBS_H

#include "core/model/variable.h"

typedef struct Job {
    const Variable *to;
    const Variable *space; /* it runs once for each item of this */
    Variables reads;       /* the parameters that a parameter follows */
    struct JobBody *body;
} Job;

typedef struct JobRange {
    int first, stop;
} JobRange;

/* A launch runs a range of the list. Wiring comes first, and parameters after those they follow. */
typedef struct Jobs {
    LIST(Job) list;
    JobRange wiring, parameters, initials;
    JobRange views;   /* each runs before the host looks at its array */
    Variable *pinned; /* by slot: whether the host has set a state, which then keeps its value */
} Jobs;

#endif
