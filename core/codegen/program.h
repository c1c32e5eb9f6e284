/* A network lowered for one device: the tick as a list of blocks, the jobs that compute values,
 * and the hidden arrays that both need. */
#ifndef NB_CORE_CODEGEN_PROGRAM_H
#define NB_CORE_CODEGEN_PROGRAM_H

#include "core/backend.h"
#include "core/expr/optimize.h"
#include "core/expr/rewrite.h"
#include "core/model/terms.h"

enum { REGISTERS_IN_A_PROCESSOR = 64 << 10 };

/* Counters in the step kernel are 32 bits wide and start anew in each launch. */
enum { MAX_LAUNCH_TICKS = 1 << 20, BEYOND_LAUNCH = 1 << 29, WARP = 32 };

typedef enum Mode {
    MODE_SET,
    MODE_ADD,
    MODE_OR,      /* atomic, because a team's lanes share the word */
    MODE_SET_BIT, /* the same; the index counts bits */
    MODE_PROBE,   /* turns the variable to NaN if the value is not finite */
} Mode;

typedef struct Assign {
    const Variable *to;
    Node *value;
    Mode mode;
    Node *index; /* NULL for the element's own item */
    Node *when;  /* NULL for always */
} Assign;

typedef enum BlockKind {
    BLOCK_STAGE,     /* its inner blocks in order; the guard is the same in all simulations */
    BLOCK_TEAM,      /* once for a simulation */
    BLOCK_NEURONS,   /* for each neuron; its inner blocks run before its own assignments */
    BLOCK_INCOMING,  /* inside that, for each synapse that ends on the neuron */
    BLOCK_DELIVER,   /* for each synapse whose source's spike is in the ring at `position` */
    BLOCK_SPIKES,    /* writes the population's spikes to its ring at `position` */
    BLOCK_NO_SPIKES, /* clears that row */
    BLOCK_DRAWS,     /* makes the population's draws for this tick */
    BLOCK_TOTAL,     /* sums `variable` over the team's lanes */
    BLOCK_BARRIER,
} BlockKind;

/* The assignments of a block all read the values from before any of them. */
typedef struct Block {
    BlockKind kind;
    const Group *group;
    const char *title;
    Node *guard, *position;
    int64_t ages; /* if not 0, it runs for each NAMED_DELAY below this */
    const Variable *variable;
    const Selection *neurons; /* if the guard passes only these */
    bool is_cold;             /* seldom runs, and reads nothing of the lanes: never unrolled */
    LIST(Assign) assigns;
    LIST(struct Block) inner;
} Block;

typedef LIST(Block) Blocks;

/* How a lane knows which of its neurons have fired. The last two cost a quiet lane one test. */
typedef enum Firing {
    FIRING_FLAGS,
    FIRING_BITS, /* of one word */
    FIRING_LIST, /* for the CPU: of the slots, beside a bit for each simulation */
} Firing;

/* How a group is spread over a team, and its hidden variables. Neuron n sits in lane n % team,
 * slot n / team, and the lane of a neuron owns the synapses that end on it. */
typedef struct Plan {
    bool is_unrolled; /* its loops are, so that its lane variables are registers */
    /* A population's. */
    int slots;
    Firing firing;
    Variable *fired, *ready, *ready_at, *generator;
    Variable *spike_ring; /* `ring_ticks` rows of a bit for each neuron */
    int64_t ring_ticks;
    Node *ring_head;
    /* A projection's. */
    int degree;                   /* the most synapses that end on one neuron */
    bool in_lanes;                /* its variables are copied from memory for the launch */
    Variable *bits_in, *bits_out; /* its wiring by target and by source */
    Variable *bits_anywhere;      /* as bits_in, for the synapses that any simulation has */
    int field_bits;               /* a lane's share of a source's row of bits_out */
    Node *wiring_row;             /* NULL if each simulation has its own row, or all have one */
    int histories;                /* rings of delayed values */
    Variable *sources, *targets;  /* of its pairs */
    Variable *in_starts, *in_order, *out_starts, *out_order;
} Plan;

typedef struct Layout {
    int team;                       /* lanes that run one simulation */
    int threads;                    /* in a block */
    int registers, spare_registers; /* that a GPU's thread may use; and that may hold constants */
    bool is_lonely; /* so few warps are resident that a branch costs more than what it skips */
    int width;      /* simulations in a vector */
    int64_t team_bytes;
    double work; /* about the operations in one tick of one simulation */
} Layout;

typedef enum Purpose { JOB_WIRING, JOB_PARAMETER, JOB_INITIAL, JOB_VIEW } Purpose;

/* One assignment for each item of `space`. */
typedef struct Job {
    Purpose purpose;
    const Variable *space;
    Assign assign;
    Variables reads; /* the parameters that a parameter follows */
    int order;
} Job;

typedef struct Record {
    const Output *output;
    Variable *samples;
    int64_t sample_bytes;
    bool needs_zeros;               /* the kernel writes only some of it */
    Selection neurons, simulations; /* of a spike record's bits, both rising */
} Record;

/* Samples of a window, which are multiplied into moments after each launch. */
typedef struct Gather {
    Window window;
    int64_t width, capacity;
    Variable *samples, *moments, *shift;
} Gather;

typedef struct Readout {
    const Output *output;
    Gather *train, *test;
    Variable *weights, *train_error, *test_error, *workspace;
} Readout;

typedef struct Program {
    Network *net;
    Graph *g;
    Arena *arena;
    Target target;
    Layout layout;
    Plan *plans; /* by the group's id */

    Block *opening, *tick, *closing; /* before, in and after the loop of a launch */
    Variable *probe, *flags;         /* a lane's findings for `status` */
    Variable *pinned;                /* by slot: whether the host has set it */
    LIST(Job) jobs;                  /* by purpose; parameters after those they follow */
    LIST(Record) records;
    LIST(Gather) gathers;
    LIST(Readout) readouts;

    Optimizer *optimizer;
    Rewrite lowering, lightening, tabulating;
    Rewrite pasts; /* from a delayed value to its ring alone, which serves a delay of 0 too */
    Block *history, *sampling;        /* the tick's stages for delayed values and outputs */
    Block *counters_start, *tick_end; /* where counters are set, and moved on */
    LIST(struct Sampling) samplings;
    Map staged;    /* states at a method's later stages, whose faults their own equations report */
    Map positions; /* of neurons in the outputs' lists */
    bool publishes;
} Program;

Program *lower_network(Network *net, const Target *target);

/* The length of a lane's array with an item for each of its elements. */
int64_t lane_items(const Program *p, const Group *group);

/* The kernels' sources, which live in the network's arena. */
KernelSource print_step_kernel(Program *p);
KernelSource print_value_kernel(Program *p);

static inline Plan *plan_of(const Program *p, const Group *group) {
    return &p->plans[group->id];
}

/* That a launch's arguments have room for. */
static inline int record_slots(const Program *p) {
    return p->records.count ? p->records.count : 1;
}

/* In a block of the value kernel. */
static inline int value_threads(const Program *p) {
    return p->target.vector_bytes ? 1 : 4 * WARP;
}

/* Into its spike ring. Otherwise a row is cleared, and only the neurons that fire set their bits.
 */
static inline bool writes_whole_words(const Program *p, const Group *population) {
    return p->layout.team == 1 && plan_of(p, population)->firing == FIRING_FLAGS;
}

static inline int64_t spike_words(const Group *population) {
    return divide_up(population->size, WARP);
}

#endif
