/* Reverse-mode differentiation of a Tick.
 *
 * The way back is a Tick of its own, in a network of its own, whose states are the adjoints. It is
 * optimized, scheduled and printed as any other, and runs from the last tick to the first. What it
 * needs of the way there, the forward Tick writes to a tape, with a row for each tick.
 *
 * Going back, a neuron needs a sum over the synapses that leave it. So a projection gets a mirror,
 * which has the same synapses with their ends exchanged, and that is an ordinary sum there.
 *
 * The network's tables are worked out before the ticks, and hold the seeds of the measures. Its
 * workspaces with formulas are worked out afterwards, and lead to the gradients. */
#ifndef NB_CORE_PASSES_GRADIENT_GRADIENT_H
#define NB_CORE_PASSES_GRADIENT_GRADIENT_H

#include "core/tick/tick.h"

/* A state, and its value at tick 0, which the host copies. */
typedef struct Start {
    const Variable *state, *copy;
} Start;

/* The forward network's arrays that serve the gradient.
 *
 * A launch gives the tape's row of its first tick in `first_item`. Forwards, `items` says whether
 * to write the tape; backwards, it is the number of ticks that have been run. */
typedef struct Tape {
    bool is_needed; /* not where the forward Tick carries tangents */
    Variables columns;
    int64_t rows; /* 1, until the plugin chooses them and the snapshots to fit its memory */
    int snapshot_count;
    int64_t margin;   /* the rows before its own that a tick reads */
    bool samples_end; /* the way back starts a tick later, as a `final` needs the state there */
    int64_t product_ticks; /* outer products are added at each multiple of this; 0 without any */
    LIST(Start) starts;
    Variable *snapshots;    /* room for saved states */
    Variable *is_disturbed; /* 1 once the host has set an array past tick 0 */
} Tape;

typedef struct Differentiation Differentiation;

/* For a Tick as it is built. Adds the tape to it, and the `grad.` arrays to its network. */
Differentiation *differentiate(Tick *tick, Tape *tape, bool is_for_gpu);

/* Only once the forward Tick is scheduled, as that settles how its arrays are stored. */
Tick *way_back(const Differentiation *d);

#endif
