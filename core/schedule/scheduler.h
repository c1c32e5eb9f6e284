/* The parts of schedule_tick(). Each file calls only those that are listed before it. */
#ifndef NB_CORE_SCHEDULE_SCHEDULER_H
#define NB_CORE_SCHEDULE_SCHEDULER_H

#include "core/schedule/program.h"

/* Counters in the step kernel are 32 bits wide and start anew in each launch. */
enum { BEYOND_LAUNCH = 1 << 29 };

extern const Builtin FIRST_TICK; /* of the launch, in float64 */
extern const Builtin K;          /* ticks since then */
extern const Builtin FRESH;      /* the host may have changed arrays since the last launch */
extern const Builtin STAGED;     /* in a job: the item's place in the staging array */
extern const Builtin LANE;       /* within its team */
extern const Builtin AGE;        /* what a block that runs several times counts with */

typedef LIST(Job) JobList;

typedef struct Scheduler {
    Program *p;
    const Tick *tick;
    Network *net;
    Graph *g;
    Arena *arena;

    int tick_variables;             /* those with higher ids are the scheduler's own */
    Block *launch_start, *tick_end; /* where counters are set, and moved on */
    Block *setup;                   /* works out the products that are fixed */
    Block *drains;                  /* what ends the present stage's deliveries */
    Rewrite lowering, tabulating;
    Rewrite heads; /* from the rings' counters to their formulas, for the value kernel */
    Map histories, counters, shadows, draws; /* what stands for the Tick's abstractions */
    Map checked;                             /* the states that must stay finite */
    Variable *probe, *flags;                 /* a lane's findings for `status` */
    bool needs_barrier;                      /* before the next stage */
    bool publishes;
    JobList wiring_jobs, matrix_jobs;
    Map matrices;                          /* by projection, then by weight */
    Variable *matrix_rows, *matrix_owners; /* if matrices differ: see products.c */
} Scheduler;

/* blocks.c */
Block *new_block(Scheduler *s, BlockKind kind, const Group *group, Node *guard);
Block *append_block(Scheduler *s, Block *parent, BlockKind kind, const Group *group, Node *guard);
Block *append_stage(Scheduler *s, Block *parent, const char *title, Node *guard);
/* Appends loops over all of a group's elements, or a team's block for NULL. Gives the innermost. */
Block *append_elements(Scheduler *s, Block *parent, const Group *group);
void emit(Scheduler *s, Block *block, Assign assign);
void emit_set(Scheduler *s, Block *block, const Variable *to, Node *value);
void rewrite_block(Rewrite *pass, Block *block);
void collect_block(Map *seen, Nodes *found, const Block *block);
Node *value_of(Scheduler *s, const Variable *variable);
/* A variable "OWNER:WHAT" that each simulation's lanes hold; and one that is the same in all. */
Variable *add_lane_variable(Scheduler *s, const char *owner, const char *what, Type type,
                            const Group *group);
Variable *add_counter(Scheduler *s, const char *name);
Placement *place(Scheduler *s, const Variable *variable, Home home);
/* Ticks from the launch's first to the given one, within 0 to BEYOND_LAUNCH. */
Node *ticks_until(Scheduler *s, Node *tick);

/* A job with one assignment. */
Job *add_job(Scheduler *s, JobList *list, const Variable *space, Assign assign);
Node *is_set_by_host(Scheduler *s, const Variable *array);

/* rings.c: buffers with a row for each of the last ticks. */
Node *ring_head(Scheduler *s, const char *name, int64_t ticks);
Node *next_row(Graph *g, Node *row, int64_t ticks);
Node *ring_row(Graph *g, Node *head, int64_t ticks, Node *age);

/* histories.c: delay lines, as rings. */
Assign write_history(Scheduler *s, Assign assign);
void finish_history(Scheduler *s, Block *stage, const Variable *line);
Node *read_history(Scheduler *s, const Node *past, Node *age);

/* spikes.c: which neurons have fired, now and some ticks ago. */
void plan_spikes(Scheduler *s);
void write_spikes(Scheduler *s, Block *stage, const Group *population);
Node *has_spiked(Scheduler *s, const Group *population, Node *neuron, Node *age);
/* Where the spikes of that many ticks ago start in the population's ring. */
Node *word_of_age(Scheduler *s, const Group *population, Node *age);

/* windows.c: when outputs sample. */
Node *is_sample_due(Scheduler *s, const Window *window);
Node *sample_number(Scheduler *s, const Window *window);
void move_to_next_sample(Scheduler *s, Block *stage, const Window *window);

/* trains.c: given spikes. */
void plan_trains(Scheduler *s);
Node *is_spike_given(Scheduler *s, const Group *population);
void move_to_next_spikes(Scheduler *s, Block *stage);

/* shadows.c: cheaper forms of carried variables, for the length of a launch. */
void plan_shadows(Scheduler *s);
/* The node in terms of a shadow, or NULL. */
Node *read_shadow(Scheduler *s, const Node *node);
void write_shadowed(Scheduler *s, Block *block, Assign assign);

/* draws.c: the populations' random numbers. */
/* The one test through which a draw is used, if that has fixed operands otherwise; or NULL. */
Node *only_test_of(const Tick *tick, Node *draw);
bool has_bit_for_each_slot(const Network *net, int team, int slots);
void plan_draws(Scheduler *s);
void append_draws(Scheduler *s, Block *stage);

/* status.c */
void start_status(Scheduler *s);
void gather_flag(Scheduler *s, Block *block, Assign assign);
void probe_if_synapse(Scheduler *s, Block *block, Assign assign);
void finish_status(Scheduler *s);

/* tables.c */
void start_tables(Scheduler *s);

/* spreading.c: projections whose synapses any lane may visit. */
bool changes_sources(const Plan *plan);
void split_synapses(Program *p, const Group *projection, int team, int *next_warp);
/* Makes a block's indexed additions take turns, if lanes could collide. */
void order_additions(Scheduler *s, Block *block);
/* Replaces reads of the targets and sums over synapses by their forms for spread projections. */
void spread_reads(Scheduler *s, Block *stage);

/* calendar.c */
/* Whether it only adds to its target, and only the target decides whether an amount counts. */
bool adds_fixed_amounts(const Clause *on_pre);
bool can_use_calendar(const Clause *on_pre);
/* `booked` is on_pre, lowered. */
void deliver_by_calendar(Scheduler *s, Block *stage, const Block *booked, Node *delay);

/* buffers.c: how a spread synapse adds to its target. */
bool can_count_spikes(Graph *g, const Clause *on_pre);
void add_through_buffers(Scheduler *s, Block *block);

/* cables.c */
/* Has the loop over the compartments write an OP_CABLE's system down, and appends the blocks that
 * solve it to the stage. Gives what a compartment then reads. */
Node *solve_cable(Scheduler *s, Block *compartments, Block *stage, const Node *system);
/* A lane's instructions for that in each tick; 0 without a cable. */
double cable_work(const Group *population, int team);

/* loads.c: what the dynamics cost, whatever the layout. */
typedef struct Load {
    double operations;                  /* of one element in every tick */
    double values;                      /* 32-bit words that it holds */
    double drawn_values, tested_values; /* of those; and of these, what a bit could stand for */
    double on_pre, on_post;             /* operations of one event */
    bool is_irregular; /* it has loops, lookups or branches, which a C compiler leaves scalar */
} Load;

typedef struct Loads {
    Load *groups; /* by their ids */
    /* The most that products need at one time. */
    int64_t product_items, product_panels;
    double product_operations; /* in a tick */
} Loads;

/* A guess at the share of neurons that fire in a tick. */
extern const double FIRING_SHARE;
Loads measure_loads(const Scheduler *s);
/* How often on_pre goes through a spike's synapses. */
double ages_visited(const Plan *plan);

/* teams.c and vectors.c: the layouts of a GPU and of the CPU. */
void lay_out_teams(Scheduler *s, const Loads *loads);
void lay_out_vectors(Scheduler *s, const Loads *loads);

/* layout.c */
void choose_layout(Scheduler *s);
bool runs_on_post(const Scheduler *s, const Clause *clause);
Delivery delivery_of(const Plan *plan, const Clause *arrival);

/* storage.c */
/* A projection may get lists where whole blocks run a simulation, which walk those faster. */
Format format_of(Network *net, const Group *projection, bool in_blocks);
bool has_values(const Group *projection);
void plan_storage(Scheduler *s, const Group *projection);
Node *synapse_exists(Scheduler *s, const Group *projection);
Node *exists_in_any_simulation(Scheduler *s, const Group *projection);

/* packing.c: how the arrays of synapses are laid out in memory. */
void pack_synapses(Scheduler *s);

/* products.c */
void plan_tiles(Scheduler *s);
Node *lower_product(Scheduler *s, const Node *product, Node *source);
const Group *sources_of(const Node *product);
/* Appends the products of one phase. Gives each one's place in the two buffers. */
Vectors *append_products(Scheduler *s, Block *stage, Nodes products);

/* wide.c: a GPU's float32 program takes its measures without float64 instructions. */
void widen_measures(Scheduler *s, Block *block);
/* Adds a float64 term to a lane's part of a sum across lanes; and gives that sum as a float64. */
void add_to_total(Scheduler *s, Block *block, const Variable *total, Node *term);
Node *total_as_double(Scheduler *s, Node *total);

/* narrow.c: a form of a node that needs no float64 in each tick, or NULL. */
Node *narrowed(Scheduler *s, Node *node);

/* lowering.c: from the Tick's expressions and assignments to the Program's. */
void start_lowering(Scheduler *s);
Node *lowered(Scheduler *s, Node *node);
void lower_assigns(Scheduler *s, Block *block, const Clause *clause);

/* delivery.c */
void append_delivery(Scheduler *s, Block *stage, const Clause *on_pre);
void append_backward_delivery(Scheduler *s, Block *stage, const Clause *on_post);
void finish_deliveries(Scheduler *s, Block *stage);

/* hazards.c: puts blocks in front that read what the stage's blocks would read too late. */
void read_before_writes(Scheduler *s, Block *stage);

/* phases.c: puts blocks and barriers in front, in which lanes publish what others read. */
void publish_sources(Scheduler *s, Block *stage);
/* Whether the team works sums out for `guest`, and all of them for `host` too, in its one exchange.
 */
bool shares_exchanges(Scheduler *s, const Block *guest, const Block *host);

/* stages.c */
void schedule_stages(Scheduler *s);

/* barriers.c: between lanes that use one synapse. */
void separate_visits(Scheduler *s);

/* homes.c */
void choose_homes(Scheduler *s);

/* legalize.c: leaves only operations that a kernel has, with operands of the right types. */
void legalize_step(Scheduler *s);
Rewrite value_legalizer(Scheduler *s);

/* staging.c: the jobs that convert between the ABI's layout and packed or lazy synapses. */
typedef struct StagedJobs {
    JobList getters, setters, savers, loaders;
} StagedJobs;
StagedJobs plan_staging(Scheduler *s);

/* results.c */
/* For a lowered formula: rings are read without the step kernel's counters, and lazy synapses as
 * they are now. */
Rewrite result_lowering(Scheduler *s);
void note_measures_read(Scheduler *s, Job *job);
/* Lets time stand still in these jobs for a simulation that has stopped. */
void use_own_clocks(Scheduler *s, JobList jobs);

/* jobs.c */
void plan_jobs(Scheduler *s);

/* hoist.c */
void look_ahead(Scheduler *s);
void hoist_invariants(Scheduler *s);

/* branches.c */
void settle_branches(Scheduler *s);

#endif
