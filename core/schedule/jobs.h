/* The jobs of the value kernel, which works out wiring, parameters, initial values and results. */
#ifndef NB_CORE_SCHEDULE_JOBS_H
#define NB_CORE_SCHEDULE_JOBS_H

#include "core/schedule/lists.h"

typedef struct Job {
    const Variable *to;
    const Variable *space; /* it runs once for each item of this */
    Variables writes;      /* `to`, and any others */
    Variables reads; /* the arrays whose setting calls for the job; or the measures it needs */
    struct JobBody *body;
    bool is_heavy; /* a single item is worth a thread of the CPU */
} Job;

typedef struct JobRange {
    int first, stop;
} JobRange;

/* For a fixed degree: how many partners each neuron was allowed, in a row for each wiring. */
typedef struct Candidates {
    const Group *projection;
    const Variable *counts;
} Candidates;

/* A launch runs a range of the list. Wiring comes first, and parameters after those they follow. */
typedef struct Jobs {
    LIST(Job) list;
    JobRange wiring, parameters, initials;
    LIST(Candidates) candidates;
    LIST(Lists) lists;  /* which the host makes from the wiring, before the parameters */
    JobRange stamps;    /* the last of the initials: they declare lazy synapses up to date */
    JobRange catch_ups; /* each runs before the host sets what it reads */
    JobRange totals;    /* and these afterwards, and after the initials */
    JobRange stop_test; /* empty without `stop` */
    JobRange outer_products;
    JobRange views; /* each runs before the host looks at its array */
    /* An array that is not stored as hosts see it passes through `staging`, a part at a time. */
    JobRange getters, setters;
    JobRange savers,
        loaders; /* the same for a field of records, whose items they leave as they are */
    Variable *staging;
    Variable
        *pinned; /* by slot: whether the host has set the array; a state then keeps its value */
} Jobs;

#endif
