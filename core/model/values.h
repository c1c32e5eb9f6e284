/* VALUEs: parameters and initial values as formulas over tables, draws, indices and each other. */
#ifndef NB_CORE_MODEL_VALUES_H
#define NB_CORE_MODEL_VALUES_H

#include "core/model/network.h"

typedef struct Per {
    bool is_given;
    bool is_simulation;
    LIST(const Axis) axes; /* as listed; all of them for "simulation" */
} Per;

Per read_per(Network *net, Entry entry);
bool names_axis(const Per *per, const Axis *axis);

/* A number that is equal in the simulations that stand at the same place on those axes. */
Node *per_stream(Network *net, const Per *per);

const Axis *axis_named(const Network *net, const char *name, const char *place);

/* The largest of a value's numbers, and whether it has an expression too. */
typedef struct Extent {
    double least, largest;
    bool has_expression;
} Extent;

/* Gives a parameter its variable, and a state's variable its initial value. */
void define_parameter(Network *net, Symbol *symbol);
void declare_state(Network *net, Symbol *symbol);
void define_initial_value(Network *net, Symbol *symbol);

/* sweeps.c: the value that a simulation gets from an axis. */
Node *sweep_value(Network *net, Sweep *sweep, Extent *extent);

/* indexed.c: `value`, except at the elements that axes set. */
Node *with_indexed_targets(Network *net, const Symbol *symbol, Node *value, Extent *extent);

static inline void extend(Extent *extent, double value) {
    extent->least = value < extent->least ? value : extent->least;
    extent->largest = value > extent->largest ? value : extent->largest;
}

/* Lets the projection's spikes wait so long, and gives that in ticks. */
int64_t allow_delay(const Network *net, Group *projection, double longest, const char *place);

#endif
