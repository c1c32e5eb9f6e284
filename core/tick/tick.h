/* What one tick of a network means, with no word on where it runs.
 *
 * A tick is a list of stages, which run in order. All assignments of a stage read the values from
 * before the stage. Several may add to one item; only one may set it. An item that is addressed by
 * an index is, within one stage, either only read or used by one element alone. */
#ifndef NB_CORE_TICK_TICK_H
#define NB_CORE_TICK_TICK_H

#include "core/expr/rewrite.h"
#include "core/model/terms.h"
#include "core/model/values.h"
#include "core/tick/sinks.h"

/* The flags of `status`. */
enum { FLAG_NOT_FINITE = 1, FLAG_NO_INPUT = 2, FLAG_BAD_DELAY = 4 };

typedef enum Update {
    UPDATE_SET,
    UPDATE_ADD,
    UPDATE_OR,
    UPDATE_MAX,      /* of integers that are not negative */
    UPDATE_SET_BIT,  /* the index counts bits */
    UPDATE_CHECK,    /* marks the variable if the value is not finite */
    UPDATE_WIDE_ADD, /* only in a Program: as OP_WIDE_ADD */
} Update;

/* A synapse may add to a variable of its target, which then means the target's item. With the
 * source's index, it adds to a variable of its source. */
typedef struct Assign {
    const Variable *to;
    Node *value;
    Update update;
    Node *index;         /* NULL for the element's own item */
    Node *when;          /* NULL for always */
    bool is_approximate; /* part of a numerical method, so that its rounding may be changed */
} Assign;

/* Of a synapse's assignment in an event. */
static inline bool adds_to_source(const Assign *assign) {
    return assign->index && assign->index->op == OP_PRE;
}

typedef LIST(Assign) Assigns;

/* Assignments for each element of a group that passes the guard. */
typedef struct Clause {
    const Group *group;       /* NULL: once for the simulation */
    Node *guard;              /* NULL for all */
    const Selection *neurons; /* if the guard passes none but these */
    const Variable *synapses; /* the same for a projection: see Output */
    bool is_in_turn;          /* as an Action: the one exception to reading from before the stage */
    bool takes_turns;         /* its elements may add to one item, which they do in a fixed order */
    Assigns assigns;
} Clause;

/* As the delay of an OP_ARRIVES: all synapses are visited, as if every source had fired. */
enum { EVERY_SOURCE = -1 };

static inline bool visits_every_source(const Node *arrival) {
    return is_constant(arrival->operands[0], EVERY_SOURCE);
}

typedef struct Stage {
    const char *title;
    Node *guard;    /* the same in all simulations; NULL for every tick */
    bool is_output; /* nothing that it writes has an effect on a state */
    LIST(Clause) clauses;
} Stage;

typedef LIST(Stage) Stages;

/* A rate whose slope by its own state a method has worked out, for use in `step`. */
typedef struct Linearization {
    Assign *step;
    Node *state, *rate, *slope;
} Linearization;

/* Synapses whose states are stored as their last event left them; see core/passes/lazy.c. */
typedef struct LazySynapses {
    const Group *projection;
    const Variable *stamp;
    Assigns catch_up; /* between two ticks, these bring a synapse up to date */
    Assigns totals;   /* and these work out the sums that its target keeps */
    Node *may_grow;   /* whether a state can overflow between events */
} LazySynapses;

/* What a gradient must know of a measure that has one. */
typedef struct Measured {
    const Output *output;
    Node *sample, *counts; /* at a tick's start, after `across`; NULL for spikes */
    Node *position;        /* of an element of its group among those kept, or -1 */

    /* Formulas for an ITEM of the result, or under `corr` for a neuron, if the statistic has them.
     */
    Node *count, *mean;
    Node *squares; /* of the deviations, summed */
    Node *tick;    /* of the one sample that is the result */
} Measured;

/* A spike changes by `slope` times the change of `excess`, where the neuron could fire. */
typedef struct Surrogate {
    const Group *population;
    Node *excess, *slope, *could_fire;
} Surrogate;

/* Adds a b^T to `sums` for each tick of each simulation. The two factors have a padded row for each
 * of so many ticks, and `sums` has a row for each part of the simulations. */
typedef struct OuterProduct {
    const Variable *of_sources, *of_targets, *sums;
    int sources, targets;
    int64_t ticks, part_simulations;
} OuterProduct;

typedef LIST(OuterProduct) OuterProducts;

typedef struct Tick {
    Network *net;
    Stages checks;  /* of parameters: before the first tick after the host has changed anything */
    Stages initial; /* before tick 0 */
    Stages opening; /* before the first tick of each launch */
    Stages stages;
    Variable **fired; /* by the population's id; NULL if it has no spikes */
    LIST(Linearization) linearizations;
    LIST(LazySynapses) lazy;
    Per matrix_axes;   /* along which the weights of products differ */
    Assigns stop_test; /* runs between ticks, as often as `stop` says */
    Sinks sinks;

    /* Only beside `gradient`. */
    LIST(Measured) measured;
    LIST(Surrogate) surrogates;
    OuterProducts outer_products; /* of the way back */
} Tick;

/* Adds the tick's hidden arrays and its results to the network's table. */
Tick *build_tick(Network *net);

/* Converts the value to the variable's type. Gives NULL, and adds nothing, if `when` is false. */
Assign *push_assign(Graph *g, Assigns *assigns, Assign assign);

/* Applies a pass to every expression. */
void rewrite_assigns(Rewrite *pass, Assigns assigns);
void rewrite_stage(Rewrite *pass, Stage *stage);

/* As collect(), for every expression. */
void collect_assigns(Map *seen, Nodes *found, Assigns assigns);

/* All four lists of stages in one. */
Stages all_stages(const Tick *tick);

/* How many of a window's samples fall before a tick, as a formula. */
Node *count_samples(Graph *g, Window window, Node *tick);

/* The expression at tick 0, when the past is the present. */
Node *without_delays(Graph *g, Node *node);

#endif
