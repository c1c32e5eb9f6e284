/* The parts of lower_network(). */
#ifndef NB_CORE_CODEGEN_LOWER_H
#define NB_CORE_CODEGEN_LOWER_H

#include "core/codegen/program.h"

/* blocks.c: building blocks. */
Block *new_block(Program *p, BlockKind kind, const Group *group, Node *guard);
Block *add_block(Program *p, Block *parent, BlockKind kind, const Group *group, Node *guard);
Block *add_stage(Program *p, Block *parent, const char *title, Node *guard);
void add_assign(Program *p, Block *block, Assign assign);
void assign(Program *p, Block *block, const Variable *to, Node *value);
Node *current(Program *p, const Variable *variable);

/* A variable for each simulation: one that lasts, with its value at tick 0; or a lane's own. */
Variable *add_carried(Program *p, const char *name, Type type, const Group *group, double initial);
Variable *add_local(Program *p, const char *name, Type type, const Group *group);

/* A counter that is the same in all simulations. */
Variable *add_counter(Program *p, const char *name);

/* Ticks from the launch's first to the given one, within 0 to BEYOND_LAUNCH. */
Node *ticks_until(Program *p, Node *tick);

/* faults.c: reading an input where it has no value flags the model, and makes an output NaN. */
enum { FLAG_NOT_FINITE = 1, FLAG_NO_INPUT = 2, FLAG_BAD_DELAY = 4 };
void raise_flag(Program *p, Block *block, int flag, Node *when);
Node *with_faults_of(Program *p, Node *value, Node *other);
Node *or_nan_at_fault(Program *p, Node *node);
void flag_input_faults(Program *p, Block *block, Node *node);
void check_states(Program *p);

/* delays.c */
Node *delay_ticks(Program *p, const Group *projection);
Node *ring_head(Program *p, const char *name, int64_t ticks);
Node *next_row(Program *p, Node *row, int64_t ticks);
Node *ring_row(Program *p, Node *head, int64_t ticks, Node *age);
Node *delayed_value(Program *p, const Group *projection, Node *value);
Node *without_delays(Program *p, Node *node);
void check_delays(Program *p);

/* program.c: an expression of the model, with its delays made loads and its sums optimized. */
Node *lowered(Program *p, Node *node);
Node *optimized(Program *p, Node *node);

/* layout.c */
void choose_layout(Program *p);
void choose_homes(Program *p);

/* wiring.c */
void lower_wiring(Program *p, const Group *projection);
Node *synapse_exists(Program *p, const Group *projection);
Node *exists_in_any_simulation(Program *p, const Group *projection);

/* methods.c: a pass that takes every state with a d/dt to its value a tick later. */
Rewrite advanced_states(Program *p);

/* schedule.c: appends blocks that all read the same old state, after whatever their lanes must
 * publish for each other. `await` asks for a barrier before them in any case. */
void schedule(Program *p, Block *stage, Blocks blocks, bool await);

/* synapses.c: for expressions whose meaning is settled, as it changes what a sum holds. */
void start_lightening(Program *p);
Node *lightened(Program *p, Node *node);

/* tick.c */
void lower_tick(Program *p);
Node *is_held(Program *p, const Symbol *state);

/* events.c: `keep_sums` rewrites expressions that are worked out after the states have moved. */
void plan_spike_rings(Program *p);
void lower_events(Program *p, Block *stage, Rewrite *keep_sums);
Node *has_spiked(Program *p, const Group *population, Node *neuron, Node *age);
/* Where the spikes of that many ticks ago start in the population's ring. */
Node *word_of_age(Program *p, const Group *population, Node *age);

/* calendar.c: on_pre with a delay for each synapse, where it only adds fixed amounts. */
bool keeps_calendar(const Group *projection);
void deliver_by_calendar(Program *p, const Group *projection, Blocks *blocks);

/* statements.c: runs them in order on top of `states`, a pass from old values to present ones. */
typedef struct Sequence {
    Block *block;
    Rewrite *prepare; /* applied to each expression first; or NULL */
    Rewrite states;
    bool holds; /* changes to held states are lost */
} Sequence;
Sequence start_sequence(Program *p, Block *block, Rewrite *prepare, Rewrite *advanced);
Node *evaluate(Program *p, Sequence *sequence, Node *node);
void run_statements(Program *p, Sequence *sequence, Statements statements);
void store_states(Program *p, Sequence *sequence);
Node *accepts_additions(Program *p, const Symbol *state);

/* samples.c, moments.c and spike_outputs.c: outputs. */
typedef struct Sampling {
    Window window;
    bool is_record;
    Block *stage;       /* runs at each sample */
    Node *number;       /* of the sample in this launch */
    Blocks early, late; /* before and after the sums across a team */
    Variables totals;
    Block *moving_on; /* to the next sample; NULL if every tick has one */
} Sampling;
void lower_samples(Program *p);
Sampling *sampling_for(Program *p, Window window, bool is_record);
Block *sampled_block(Program *p, Sampling *sampling, const Output *output, Node **value);
Node *result_position(Program *p, const Output *output);
Node *is_first_sample(Program *p, Window window);
void lower_correlation(Program *p, const Output *output);
void lower_readout(Program *p, const Output *output);
void lower_spike_outputs(Program *p, const Group *population, Block *stage, Block *on_spike);

/* results.c: what outputs share. */
Node *neuron_position(Program *p, const Output *output, Selection neurons);
Node *simulation_row(Program *p, const Output *output, Selection simulations);
Node *simulation_count(Program *p, const Output *output);
Node *is_kept(Program *p, Node *position);
Variable *add_accumulator(Program *p, const Output *output, const char *what, double initial);
Variable *add_result(Program *p, const char *name, Kind kind, Shape elements);
void add_measure(Program *p, const Output *output, Shape elements, Node *value);
Node *result_item(Program *p, const Variable *accumulator);
Record *add_record(Program *p, const Output *output, Type type, int64_t sample_items);

/* jobs.c */
void add_job(Program *p, Purpose purpose, const Variable *space, Assign assign);
void lower_jobs(Program *p);

#endif
