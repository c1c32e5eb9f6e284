/* The parts of build_tick(). Each file calls only those that are listed before it. */
#ifndef NB_CORE_TICK_BUILDER_H
#define NB_CORE_TICK_BUILDER_H

#include "core/tick/tick.h"

typedef struct Builder {
    Tick *tick;
    Network *net;
    Graph *g;
    Arena *arena;
    Variable **ready_at; /* by the population's id: the tick at which a neuron may fire again */

    Stages histories; /* which fill the delay lines */
    Rewrite delays, sum_delays;
    Stage *update;     /* which stores the advanced states, and so still reads the old ones */
    Rewrite keep_sums; /* for expressions of later stages */

    LIST(struct Sampling) samplings;
    Map positions; /* of neurons in the outputs' lists */
    Map results;   /* of the measures and the scores */
    Map extremes;  /* of the samples since a spike, by the measure */
    Map tested;    /* under `order`, the populations whose spike test has run by now */
    Map pasts;     /* the OP_PAST of each OP_DELAYED */
} Builder;

/* builder.c */
Stage *new_stage(Builder *b, const char *title);
Stage *add_stage(Builder *b, Stages *stages, const char *title);
Clause *add_clause(Builder *b, Stage *stage, const Group *group, Node *guard);
/* The stage's clause for all of a group's elements, which is added if there is none. */
Clause *clause_of(Builder *b, Stage *stage, const Group *group);
void add_assign(Builder *b, Clause *clause, Assign assign);
void assign(Builder *b, Clause *clause, const Variable *to, Node *value);
Node *current(Builder *b, const Variable *variable);
/* A new value for the state: in the states' type, or for a precise one, worked out in float64. */
Node *in_precision_of(Builder *b, const Symbol *state, Node *value);
Node *has_fired(Builder *b, const Group *population);
/* A variable "OWNER:WHAT" for each simulation: one that lasts, or one for a single tick. */
Variable *add_carried(Builder *b, const char *owner, const char *what, Type type,
                      const Group *group, double initial);
Variable *add_local(Builder *b, const char *owner, const char *what, Type type, const Group *group);

/* faults.c: reading an input where it has no value flags the model, and makes an output NaN. */
void raise_flag(Builder *b, Clause *clause, int flag, Node *when);
void flag_input_faults(Builder *b, Clause *clause, Node *node);
Node *or_nan_at_fault(Graph *g, Node *node);
void check_states(Builder *b);

/* delays.c */
void start_delays(Builder *b);
void check_delays(Builder *b);
Node *delay_ticks(Builder *b, const Group *projection);
/* The same for an action, whose check this adds. */
Node *checked_delay(Builder *b, const Group *projection, const Action *action);
/* An expression of the model, with its delayed values read from delay lines. */
Node *with_delay_lines(Builder *b, Node *node);
/* The same for a result's formula, which finds no row for the present tick in them. */
Node *between_ticks(Builder *b, Node *node);

/* refractory.c */
void declare_refractory(Builder *b, const Group *population);
Node *is_refractory(Builder *b, const Group *population);
/* `old` while the state is held, and otherwise `next`. */
Node *unless_held(Builder *b, const Symbol *state, Node *old, Node *next);
Node *accepts_additions(Builder *b, const Symbol *state);
void start_refractory(Builder *b, Clause *on_spike);

/* statements.c: statements that run in order, as assignments that all read the old state. */
typedef struct Sequence {
    Clause *clause;
    Rewrite *prepare; /* applied to each expression first; or NULL */
    Rewrite present;  /* from an expression of the old states to one of the present states */
    bool holds;       /* changes to held states are lost */
    Map settings;     /* from the last `post.x = e` of each state to the test that it lands */
} Sequence;
Sequence start_sequence(Builder *b, Clause *clause, Rewrite *prepare);
void set_state(Builder *b, Sequence *sequence, const Symbol *state, Node *value);
/* `target` is the state that the value is for, or NULL for a test. */
Node *evaluate(Builder *b, Sequence *sequence, Node *node, const Symbol *target);
void run_statements(Builder *b, Sequence *sequence, Statements statements);
/* With no effect where the test is false. It may be NULL. */
void run_statements_if(Builder *b, Sequence *sequence, Statements statements, Node *test);
void store_states(Builder *b, Sequence *sequence);
void start_keeping_sums(Builder *b);

/* methods.c: whether a method takes rates and sums at the tick's start only. */
bool evaluates_once(const char *method);
/* Adds the method's stages. Gives each state with a d/dt its value a tick later, by its Symbol. */
Map integrate(Builder *b);
Map integrate_group(Builder *b, const Group *group);

/* events.c */
Node *arrives_after(Builder *b, const Group *projection, Node *ticks);
void run_on_pre_of(Builder *b, const Group *projection);
void run_on_pre_and_on_post(Builder *b);

/* chosen.c: outputs with `synapses`. */
Node *has_chosen_target(Builder *b, const Output *output);
/* A synapse's place among those kept, or -1. */
Node *synapse_position(Builder *b, const Output *output);
/* For a result's formula: the value at the synapse in that place, or 0 if it is absent. */
Node *at_chosen_synapse(Builder *b, const Output *output, Node *value, Node *place);

/* results.c: what outputs share. */
void declare_measures(Builder *b);
void define_measure(Builder *b, const Output *output, Node *value);
/* Only beside `gradient`. */
Measured *note_measured(Builder *b, const Output *output, Node *sample, Node *counts);
Variable *add_result(Builder *b, const char *name, Kind kind, Shape elements);
Record *add_record(Builder *b, const Output *output, Type type, int64_t sample_items);
Variable *add_accumulator(Builder *b, const Output *output, const char *what, double initial);
Variable *add_memory(Builder *b, const Output *output, const char *what, Type type, double initial);
Node *result_item(Builder *b, const Variable *accumulator);
Node *neuron_position(Builder *b, const Output *output, Selection neurons);
Node *simulation_row(Builder *b, const Output *output, Selection simulations);
Node *simulation_count(Builder *b, const Output *output);
Node *is_kept(Builder *b, Node *position);
Node *is_due(Graph *g, const Window *window);
Node *sample_row(Graph *g, const Window *window);

/* sampling.c: the stages that sample, one for each window. */
typedef struct Sampling {
    Window window;
    bool is_record;
    Stage *stage;
} Sampling;
Sampling *sampling_for(Builder *b, Window window, bool is_record);
/* A stage of its own, at this point of the tick. */
Sampling *add_sampling(Builder *b, Window window, bool is_record);
typedef struct Sample {
    Node *value, *counts;
} Sample;
Sample sample_of(Graph *g, Node *of, Node *when);
Sample present_sample(Builder *b, const Output *output);
/* Applies `across`, if the output has it. */
Node *sample_across(Builder *b, const Output *output, Node *value);
/* Gives the clause that runs for each element of the result, and applies `across` to the value. */
Clause *sampled_clause(Builder *b, Sampling *sampling, const Output *output, Node **value);
Node *result_position(Builder *b, const Output *output);
Node *is_first_sample(Builder *b, Window window);

/* moments.c */
void add_correlation(Builder *b, const Output *output);
void add_readout(Builder *b, const Output *output);

/* final.c */
void measure_final(Builder *b, const Output *output);

/* spike_shapes.c */
void sample_spike_shape(Builder *b, const Output *output);

/* samples.c */
void record_samples(Builder *b, const Output *output, Sampling *sampling, Node *value);
void sample_output(Builder *b, const Output *output);
void sample_outputs(Builder *b);

/* bins.c */
void record_bins(Builder *b, const Output *output, Clause *on_spike);

/* scores.c */
void define_scores(Builder *b);

/* spike_outputs.c: adds to the clause for the neurons that have fired. `before` runs first. */
void note_spikes(Builder *b, Stage *before, Stage *stage, Clause *on_spike);

/* build.c */
void test_for_spikes(Builder *b, Sequence *sequence);

/* order.c: all parts and samples of a tick that has an `order`. */
void run_in_order(Builder *b);

#endif
