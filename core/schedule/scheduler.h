/* The parts of schedule_tick(). Each file calls only those that are listed before it. */
#ifndef NB_CORE_SCHEDULE_SCHEDULER_H
#define NB_CORE_SCHEDULE_SCHEDULER_H

#include "core/schedule/program.h"

/* Counters in the step kernel are 32 bits wide and start anew in each launch. */
enum { BEYOND_LAUNCH = 1 << 29 };

extern const Builtin FIRST_TICK; /* of the launch, in float64 */
extern const Builtin K;          /* ticks since then */
extern const Builtin FRESH;      /* the host may have changed arrays since the last launch */
extern const Builtin AGE;        /* in a block that runs for several: how many ticks ago */

typedef LIST(Job) JobList;

typedef struct Scheduler {
    Program *p;
    const Tick *tick;
    Network *net;
    Graph *g;
    Arena *arena;

    Block *launch_start, *tick_end; /* where counters are set, and moved on */
    Rewrite lowering, tabulating;
    Map histories, counters, shadows, draws; /* what stands for the Tick's abstractions */
    Map checked;                             /* the states that must stay finite */
    Variable *probe, *flags;                 /* a lane's findings for `status` */
    bool needs_barrier;                      /* before the next stage */
    bool publishes;
    JobList wiring_jobs;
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
void plan_draws(Scheduler *s);
void append_draws(Scheduler *s, Block *stage);

/* status.c */
void start_status(Scheduler *s);
void gather_flag(Scheduler *s, Block *block, Assign assign);
void probe_if_synapse(Scheduler *s, Block *block, Assign assign);
void finish_status(Scheduler *s);

/* tables.c */
void start_tables(Scheduler *s);

/* calendar.c */
bool can_use_calendar(const Clause *on_pre);
/* `booked` is on_pre, lowered. */
void deliver_by_calendar(Scheduler *s, Block *stage, const Block *booked, Node *delay);

/* layout.c */
void choose_layout(Scheduler *s);

/* storage.c */
Format format_of(const Group *projection);
void plan_storage(Scheduler *s, const Group *projection);
Node *synapse_exists(Scheduler *s, const Group *projection);
Node *exists_in_any_simulation(Scheduler *s, const Group *projection);

/* lowering.c: from the Tick's expressions and assignments to the Program's. */
void start_lowering(Scheduler *s);
Node *lowered(Scheduler *s, Node *node);
void lower_assigns(Scheduler *s, Block *block, const Clause *clause);

/* delivery.c */
void append_delivery(Scheduler *s, Block *stage, const Clause *on_pre);

/* hazards.c: puts blocks in front that read what the stage's blocks would read too late. */
void read_before_writes(Scheduler *s, Block *stage);

/* phases.c: puts blocks and barriers in front, in which lanes publish what others read. */
void publish_sources(Scheduler *s, Block *stage);

/* stages.c */
void schedule_stages(Scheduler *s);

/* homes.c */
void choose_homes(Scheduler *s);

/* legalize.c: leaves only operations that a kernel has, with operands of the right types. */
void legalize_step(Scheduler *s);
Rewrite value_legalizer(Scheduler *s);

/* jobs.c */
void plan_jobs(Scheduler *s);

/* hoist.c */
void look_ahead(Scheduler *s);
void hoist_invariants(Scheduler *s);

/* branches.c */
void settle_branches(Scheduler *s);

#endif
