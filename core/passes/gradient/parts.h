/* The parts of differentiate(). Each file calls only those that are listed before it.
 *
 * They draft the way back in terms of the forward network's groups and variables. Even what belongs
 * to a mirror is written as of the projection that it mirrors, until transplant.c turns it round.
 */
#ifndef NB_CORE_PASSES_GRADIENT_PARTS_H
#define NB_CORE_PASSES_GRADIENT_PARTS_H

#include "core/expr/algebra.h"
#include "core/passes/gradient/gradient.h"

/* An assignment of the dynamics, without temporaries. */
typedef struct Step {
    int stage; /* its place in the forward Tick */
    const Group *group;
    Node *guard; /* the clause's, or NULL */
    Assign assign;
    Clause *clause;
} Step;

/* Which variables depend on `wrt`, and which of those the loss depends on. */
typedef struct Activity {
    struct Differentiation *d;
    bool through_tests; /* count comparisons and spikes too, although they have no slope */
    Map varied, needed;
    Rewrite varies;
} Activity;

/* Where an expression is worked out: for each element of a group, for each NTH below a count, or
 * with neither just once. */
typedef struct Context {
    const Group *group;
    int64_t count;
} Context;

/* The loss's slope by a node. It is 0 unless `when` holds, and may then be NaN; NULL is always. */
typedef struct Flow {
    Context context;
    Node *value, *when;
} Flow;

/* A measure's share of the loss, which starts at each of its samples, or spikes. */
typedef struct Seed {
    const Output *output;
    Node *of; /* NULL for spikes */
    Flow flow;
    Flow weight;  /* the same without the test */
    Node *counts; /* of whether a sample counts; or NULL */
} Seed;

/* A term that is fixed while running, and its slope summed over the ticks. */
typedef struct Accumulator {
    Node *term;
    Context context;
    Variable *sum;
    Variable *total; /* in float64, to which `sum` is moved now and then; or NULL */
    Node *formula;   /* in place of both, from tangents */
} Accumulator;

/* The same for a term of synapses that all simulations share: a formula for the sum over those too.
 */
typedef struct SharedSlope {
    Node *term;
    const Group *projection;
    Node *sum;
} SharedSlope;

/* A neuron's value that a stage writes down for outer products. */
typedef struct Factor {
    const Stage *stage;
    const Group *population;
    Node *value;
    const Variable *rows;
} Factor;

/* An item of the tape that is loaded a tick before it is used. */
typedef struct Fetch {
    const Variable *column;
    const Group *population; /* or NULL */
    Node *age;
    const Variable *now;
} Fetch;

struct Differentiation {
    Tick *tick;
    Network *net;
    Graph *g;
    Arena *arena;
    Tape *tape;
    bool is_for_gpu;

    LIST(Step) steps;
    Rewrite inlined; /* takes the temporaries out of a forward expression */
    Activity activity;
    LIST(Seed) seeds;

    Network *draft; /* with the way back's own variables, and all its projections */
    Stages opening, stages;
    Map adjoints, rings; /* by the forward variable */
    Map mirrors;         /* by the projection */
    Map owned;           /* the projections that must keep their owners */
    Map weights;         /* by the output */
    Map slopes; /* by a parameter, a state, an input or a result: the formula of its adjoint so far
                 */
    bool follows_shared; /* `slopes` are for all simulations together, and not for each */
    LIST(Accumulator) accumulators;
    LIST(SharedSlope) shared_slopes;
    LIST(Factor) factors;
    OuterProducts outer_products;
    const Variable *is_sound; /* whether a simulation's status is 0 */
    LIST(Fetch) fetches;
    int tangent_count;
    Stage **taping; /* the stage to put before each forward one, or NULL */
    Map *taped;     /* the columns that it writes, by their nodes */
};

/* draft.c */
Variable *add_own(Differentiation *d, Variable variable);
bool is_own(const Differentiation *d, const Variable *variable);
/* A variable "OWNER:WHAT" that starts as 0, for each simulation and element. */
Variable *add_own_state(Differentiation *d, const char *owner, const char *what, Type type,
                        const Group *group);
/* An array in float64 for each simulation: by a group's elements, or else of so many items. */
Variable *add_formula(Differentiation *d, const char *owner, const char *what, Kind kind,
                      const Group *group, int64_t size, Node *value);
/* A workspace that all simulations share. */
Variable *add_shared_formula(Differentiation *d, const char *owner, const char *what,
                             const Group *group, int64_t size, Node *value);
/* The formula for an ITEM's sum over an array's rows. */
Node *sum_of_rows(Differentiation *d, const Variable *array, int64_t rows);
/* A projection within a population, by which its neurons see each other. */
const Group *add_own_pairs(Differentiation *d, const char *owner, const Group *population,
                           int32_t *sources, int32_t *targets, int64_t count);
Group *mirror_of(Differentiation *d, const Group *projection);
/* The sum of a term over the synapses that leave a neuron. */
Node *sum_outgoing(Differentiation *d, const Group *projection, Node *term);
Stage *new_titled_stage(Network *net, const char *title, Node *guard);
Clause *clause_for(Network *net, Stage *stage, const Group *group, bool takes_turns);
/* The array of a measure or a score. */
const Variable *result_of(const Differentiation *d, const Output *output);

/* activity.c */
void find_varied(Differentiation *d, Activity *activity, bool through_tests);
void find_needed(Activity *activity);
bool is_varied(Differentiation *d, Node *node);
bool is_active(const Differentiation *d, const Variable *variable);
/* The population whose spikes run a synapse's step, or NULL. */
const Group *trigger_of(const Step *step);
const Surrogate *surrogate_of(const Differentiation *d, const Group *population);
void warn_of_fixed_spikes(Differentiation *d);

/* reverse.c: the chain rule, from expressions down to their leaves. */
typedef struct Reverse Reverse;
struct Reverse {
    Differentiation *d;
    void (*arrive)(Reverse *r, Node *leaf, Flow flow);
    /* In a tick, fixed terms count as leaves, unless this says otherwise. NULL for a formula. */
    bool (*opens)(Differentiation *d, Node *fixed);
    Map flows, seen;
    Nodes nodes;
};
Reverse start_reverse(Differentiation *d, void (*arrive)(Reverse *r, Node *leaf, Flow flow));
void seed(Reverse *r, Node *node, Flow flow);
void run_reverse(Reverse *r);
/* The flow's value, and 0 unless `when` holds. */
Node *settled(Graph *g, Flow flow);
/* Either test may be NULL, for always. */
Node *and_also(Graph *g, Node *a, Node *b);
/* A flow that passes nothing on where it is 0, whatever the slopes below it are. */
Flow unless_zero(Graph *g, Context context, Node *value);

/* formulas.c: going back through scores, initial values and parameters, in the value kernel. */
void follow_formula(Differentiation *d, Node *formula, Flow flow);
void define_gradients(Differentiation *d);

/* seeds.c */
extern const Builtin TICKS_RUN;
void seed_measures(Differentiation *d);

/* tape.c */
extern const Builtin ROW_BACK; /* the tape's row for the tick that is being gone back through */
/* So many ticks ago, but not before tick 0. */
Node *age_within_run(Graph *g, Node *age);
/* Lets a stage of the way back read what the forward stage in that place has read. */
void read_from_tape(Differentiation *d, Stage *stage, int place);
Node *with_tape(Differentiation *d, Node *node, int place);
void fetch_tape_ahead(Differentiation *d);
void write_tape(Differentiation *d);

/* outer.c */
/* Sums the flow to a fixed term of synapses by outer products, if it can. */
bool sum_by_products(Differentiation *d, Stage *stage, int place, Node *fixed, Flow flow);
/* Whether a term that differs between simulations is worth taking apart for that. */
bool hides_shared_weight(Differentiation *d, Node *term);

/* stages.c */
/* `has_run` is false in the extra tick that `final` needs, or NULL without one. */
Node *is_sampled(Graph *g, const Output *output, Node *has_run);
Node *is_time_to_move_sums(Graph *g);
void reverse_stages(Differentiation *d);

/* tangents.c: takes the place of stages.c and tape.c, where it can and is faster. */
bool carry_tangents(Differentiation *d);

#endif
