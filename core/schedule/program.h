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
    BLOCK_LANES,     /* once in each lane, on items of that lane's choice */
    BLOCK_NEURONS,   /* for each neuron */
    BLOCK_FIRED,     /* for at least those neurons that have fired */
    BLOCK_INCOMING,  /* inside those two, for each synapse that ends on the neuron */
    BLOCK_SYNAPSES,  /* for each synapse of a projection that is spread */
    BLOCK_DELIVER,   /* for each synapse whose source's spike is in the ring at `position` */
    BLOCK_BACKWARD,  /* the same for its target's spike, if the projection is spread */
    BLOCK_GATHER,    /* for each synapse, by groups of lanes that share a target */
    BLOCK_PRODUCT,   /* multiplies by row `position` of the matrices in `variable` */
    BLOCK_SPIKES,    /* writes the population's spikes to its ring at `position` */
    BLOCK_NO_SPIKES, /* clears that row */
    BLOCK_DRAWS,     /* its assignments make the population's draws for this tick */
    BLOCK_TOTAL,     /* sums `variable` over the team's lanes */
    BLOCK_BARRIER,
    BLOCK_TILE_BARRIER, /* for all teams of a GPU's block */
} BlockKind;

/* An addition that several lanes may make to one item, which they do in a fixed order. A block's
 * assignments leave its operands in the lane's variables; a gather's item is its target's. */
typedef struct Addition {
    const Variable *to, *item, *amount;
    bool is_to_source; /* which any of a warp's lanes may share */
} Addition;

/* Where a product finds its vectors, one after the other, in the Program's two buffers. */
typedef struct Vectors {
    int count;
    int64_t inputs, outputs;
} Vectors;

/* A matrix is stored in panels of targets, each with a row for every source. */
enum { PANEL_TARGETS = 32, SOURCE_MULTIPLE = 16 };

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
    const Variable *synapses;  /* a BLOCK_SYNAPSES visits only the numbers in this table */
    int first_slot, stop_slot; /* that a loop over neurons visits */
    bool is_cold;              /* seldom runs, and reads nothing of the lanes: never unrolled */
    bool is_in_turn;           /* as a Clause; its ages then run from the oldest */
    const Variable *sources;   /* the bits that a BLOCK_DELIVER scans, if not the spike ring */
    Assigns assigns;
    LIST(Addition) additions;
    Vectors vectors;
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
    bool is_reloaded;    /* from memory at each use, though it is fixed, which spares registers */
} Placement;

/* How a lane knows which of its neurons have fired. All but the first cost a quiet lane little. */
typedef enum Firing {
    FIRING_FLAGS,
    FIRING_BITS,  /* of one word */
    FIRING_LIST,  /* for the CPU: of the slots, beside a bit for each simulation */
    FIRING_BYTES, /* for the CPU: flags that are searched many at a time */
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
    Variable *bits_in, *bits_out; /* by target, which a `when`'s lists have too, and by source */
    Variable *bits_anywhere;      /* as bits_in, for the synapses that any simulation has */
    int field_bits;               /* a lane's share of a source's row of bits_out */
    Node *row;      /* of the bits; NULL if each simulation has one, or all the same */
    Node *step_row; /* the same, as the step kernel has it */
    Lists lists;
} Storage;

/* How a spike finds its synapses. */
typedef enum Delivery {
    DELIVERY_NONE,
    DELIVERY_POLL,     /* in every tick, each synapse looks for its spike */
    DELIVERY_PUSH,     /* a loop over the spikes that are due visits their synapses */
    DELIVERY_CALENDAR, /* a new spike visits them, and books their amounts for later */
} Delivery;

/* How lanes share the synapses of one neuron. They are cut into parts, and a part is taken by so
 * many lanes of a warp. At a spike, part p goes to warp first_warp + p; and where their order does
 * not matter, several crews of such warps share the spikes out. */
typedef struct Partition {
    int parts, lanes, first_warp, crews;
    int steps; /* of a lane whose loads are made together */
} Partition;

/* How a group is laid over a team, and its hidden variables. Neuron n sits in lane n % team, slot
 * n / team. A neuron's lane owns the synapses that end on it, unless the projection is spread. */
typedef struct Plan {
    bool is_unrolled; /* its loops are, so that its lane variables are registers */
    /* A population's. */
    int slots;
    Firing firing;
    bool indexes_draws; /* which puts them in a GPU's local memory, and spares registers */
    Variable *fired, *generator;
    Variable *spike_ring; /* `ring_ticks` rows of a bit for each neuron */
    int64_t ring_ticks;
    Node *ring_head;
    bool writes_whole_words;  /* otherwise a row is cleared, and the neurons that fire set bits */
    bool is_scanned_by_warps; /* each lane of a warp reads another word of a row */
    /* A projection's. */
    bool in_lanes;                 /* its variables are copied from memory for the launch */
    bool counts_spikes;            /* at each target, in place of adding their amounts in order */
    bool is_spread;                /* any lane may visit any synapse */
    Partition rows, columns, sums; /* if so: for on_pre, on_post and sums */
    Storage storage;
    Delivery delivery;
    const Clause *on_pre, *on_post; /* where there are several, one with all their assignments */
    bool has_several_arrivals;
} Plan;

typedef struct Layout {
    int team;                       /* lanes that run one simulation */
    int threads;                    /* in a block */
    int value_threads;              /* in a block of the value kernel */
    int registers, spare_registers; /* that a GPU's thread may use; and that may hold constants */
    bool avoids_branches;  /* few warps are resident, or a branch would keep a loop scalar */
    int width;             /* simulations in a vector */
    bool waits_for_memory; /* so that more resident warps gain more than a few spills cost */
    bool has_tiles;        /* the teams of a GPU's block multiply matrices together */
    bool is_roomy;         /* each such block has a multiprocessor to itself */
    int64_t blocks;
    int64_t team_bytes;
    double work; /* about the operations in one tick of one simulation */
} Layout;

/* What an item of a job stands for. */
typedef enum Items {
    ITEMS_OWN,            /* an element if the job's space has a group, in that space's order */
    ITEMS_BITS_BY_TARGET, /* a word of a bitmap: the value is worked out for each bit's synapse */
    ITEMS_BITS_BY_SOURCE,
    ITEMS_PARTNERS, /* a neuron, whose bits are thinned to the fixed degree; the value is the draw
                     */
    ITEMS_WEIGHTS,  /* a place in a matrix's panels */
    ITEMS_STAGED,   /* an item of the job's array, in the ABI's layout, from the launch's first_item
                       on */
    ITEMS_STORED,   /* the same, in the array's own layout */
    ITEMS_TILES,    /* a task of an outer product */
} Items;

/* A weight or a staged item is left out where there is no such synapse. */
typedef struct JobBody {
    Assigns assigns;
    Items items;
    const Group *projection;
    Assigns if_absent;
    const OuterProduct *product;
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
    /* Where simulations are sorted by their matrices, or may stop: the row of each of the blocks'
     * teams. One that has none has the complement of a row to repeat. */
    Variable *order;
    const Variable *matrix_rows; /* if so sorted: those in a block have the same */
    Variable *product_inputs, *product_outputs;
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

static inline bool is_spread(const Program *p, const Group *group) {
    return group && plan_of(p, group)->is_spread;
}

static inline bool has_outer_products(const Program *p) {
    return p->jobs.outer_products.stop > p->jobs.outer_products.first;
}

static inline bool is_on_cpu(const Program *p) {
    return p->target.vector_bytes;
}

/* The sides of the tile that a task of an outer product keeps in registers. */
static inline int tile_sources(const Program *p) {
    return is_on_cpu(p) ? 8 : 4;
}

static inline int tile_targets(const Program *p) {
    return is_on_cpu(p) ? 16 : 4;
}

/* Most GPUs run float64 at 1/64 of the speed of float32. */
static inline bool shuns_float64(const Program *p) {
    return !is_on_cpu(p) && p->net->g->real == TYPE_FLOAT;
}

static inline int64_t padded_sources(const Group *projection) {
    return divide_up(projection->from->size, SOURCE_MULTIPLE) * SOURCE_MULTIPLE;
}

static inline int64_t padded_targets(const Group *projection) {
    return divide_up(projection->to->size, PANEL_TARGETS) * PANEL_TARGETS;
}

static inline int64_t spike_words(const Group *population) {
    return divide_up(population->size, WARP);
}

#endif
