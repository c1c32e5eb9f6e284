/* A tick laid out for one device: loops and barriers, and a home for every variable. The printer
 * writes it down as it stands. doc/architecture.md has a glossary. */
#ifndef NB_CORE_SCHEDULE_PROGRAM_H
#define NB_CORE_SCHEDULE_PROGRAM_H

#include "core/backend.h"
#include "core/schedule/jobs.h"
#include "core/tick/tick.h"

enum { REGISTERS_IN_A_PROCESSOR = 64 << 10, WARP = 32 };

typedef enum BlockKind {
    BLOCK_STAGE,     /* its inner blocks in order; the guard is the same in all simulations */
    BLOCK_TEAM,      /* once for a simulation */
    BLOCK_NEURONS,   /* for each neuron */
    BLOCK_FIRED,     /* for at least those neurons that have fired */
    BLOCK_INCOMING,  /* inside those two, for each synapse that ends on the neuron */
    BLOCK_DELIVER,   /* for each synapse whose source's spike is in the ring at `position` */
    BLOCK_SPIKES,    /* writes the population's spikes to its ring at `position` */
    BLOCK_NO_SPIKES, /* clears that row */
    BLOCK_DRAWS,     /* its assignments make the population's draws for this tick */
    BLOCK_TOTAL,     /* sums `variable` over the team's lanes */
    BLOCK_BARRIER,
} BlockKind;

typedef LIST(struct Block) Blocks;

/* For each element, a block works out the operands of all its assignments, runs its inner blocks,
 * and then stores. */
typedef struct Block {
    BlockKind kind;
    const Group *group;
    const char *title;
    Node *guard, *position;
    int64_t ages; /* if not 0, it runs for each AGE below this */
    const Variable *variable;
    const Selection *neurons;  /* if the guard passes only these */
    int first_slot, stop_slot; /* that a loop over neurons visits */
    bool is_cold;              /* seldom runs, and reads nothing of the lanes: never unrolled */
    Assigns assigns;
    Blocks inner;
    Map batches; /* from a sum or a lazy select to the Nodes that share its loop or its branch */
} Block;

/* Where the step kernel keeps a variable while it runs. */
typedef enum Home {
    HOME_MEMORY,
    HOME_LANE,   /* registers, or the CPU's stack */
    HOME_TEAM,   /* shared memory */
    HOME_SOURCE, /* a constant array in the kernel's text */
} Home;

typedef struct Placement {
    Home home;
    int64_t team_offset; /* in its team's memory */
    int depth;           /* a lane's items for each element */
} Placement;

/* How a lane knows which of its neurons have fired. The last two cost a quiet lane one test. */
typedef enum Firing {
    FIRING_FLAGS,
    FIRING_BITS, /* of one word */
    FIRING_LIST, /* for the CPU: of the slots, beside a bit for each simulation */
} Firing;

/* How the synapses that exist are found. */
typedef enum Format {
    FORMAT_DENSE,    /* all pairs */
    FORMAT_DIAGONAL, /* one to one */
    FORMAT_BITMAP,   /* a bit for each pair */
    FORMAT_LIST,     /* tables of the two ends */
} Format;

typedef struct Storage {
    Format format;
    /* A bitmap's. */
    Variable *bits_in, *bits_out; /* by target and by source */
    Variable *bits_anywhere;      /* as bits_in, for the synapses that any simulation has */
    int field_bits;               /* a lane's share of a source's row of bits_out */
    Node *row;      /* of the bits; NULL if each simulation has one, or all the same */
    Node *step_row; /* the same, as the step kernel has it */
    /* A list's. */
    Variable *sources, *targets;
    Variable *in_starts, *in_order, *out_starts, *out_order;
} Storage;

/* How a spike finds its synapses. */
typedef enum Delivery {
    DELIVERY_NONE,
    DELIVERY_POLL,     /* in every tick, each synapse looks for its spike */
    DELIVERY_PUSH,     /* a loop over the spikes that are due visits their synapses */
    DELIVERY_CALENDAR, /* a new spike visits them, and books their amounts for later */
} Delivery;

/* How a group is spread over a team, and its hidden variables. Neuron n sits in lane n % team,
 * slot n / team, and the lane of a neuron owns the synapses that end on it. */
typedef struct Plan {
    bool is_unrolled; /* its loops are, so that its lane variables are registers */
    /* A population's. */
    int slots;
    Firing firing;
    Variable *fired, *generator;
    Variable *spike_ring; /* `ring_ticks` rows of a bit for each neuron */
    int64_t ring_ticks;
    Node *ring_head;
    bool writes_whole_words;  /* otherwise a row is cleared, and the neurons that fire set bits */
    bool is_scanned_by_warps; /* each lane of a warp reads another word of a row */
    /* A projection's. */
    bool in_lanes; /* its variables are copied from memory for the launch */
    Storage storage;
    Delivery delivery;
    const Clause *on_pre;
} Plan;

typedef struct Layout {
    int team;                       /* lanes that run one simulation */
    int threads;                    /* in a block */
    int value_threads;              /* in a block of the value kernel */
    int registers, spare_registers; /* that a GPU's thread may use; and that may hold constants */
    bool avoids_branches; /* so few warps are resident that a branch costs more than it skips */
    int width;            /* simulations in a vector */
    int64_t team_bytes;
    double work; /* about the operations in one tick of one simulation */
} Layout;

typedef struct JobBody {
    Assign assign;
    /* If the job fills a bitmap, the value is worked out for each bit's synapse. */
    const Group *bitmap_of;
    bool is_by_source;
} JobBody;

typedef struct Program {
    Network *net;
    Target target;
    Layout layout;
    Plan *plans; /* by the group's id */
    Map placements;
    /* A launch works out its invariants, loads the lanes, runs these three, and stores the lanes.
     */
    Block *invariants, *opening, *loop, *closing;
    Block *ahead; /* runs every 32 ticks, in each lane of a warp for another of them */
    Jobs jobs;
    const Sinks *sinks;
} Program;

/* Adds the hidden arrays that the program needs to the network's table. */
Program *schedule_tick(const Tick *tick, const Target *target);

Placement placement_of(const Program *p, const Variable *variable);

/* The length of a lane's array with an item for each of its elements. */
int64_t lane_items(const Program *p, const Group *group);

static inline Home home_of(const Program *p, const Variable *variable) {
    return placement_of(p, variable).home;
}

static inline Plan *plan_of(const Program *p, const Group *group) {
    return &p->plans[group->id];
}

static inline int64_t spike_words(const Group *population) {
    return divide_up(population->size, WARP);
}

#endif
