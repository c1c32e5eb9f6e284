/* The one table of arrays. Planning sums it, a checkpoint dumps it, and nb_get and nb_set copy
 * from it. It has the ABI's layout, except where synapses are packed. The step kernel's temporaries
 * are variables too. */
#ifndef NB_CORE_MODEL_VARIABLE_H
#define NB_CORE_MODEL_VARIABLE_H

#include "core/expr/graph.h"

typedef struct Network Network;

typedef enum Kind {
    /* What hosts can name. */
    KIND_PARAMETER,
    KIND_STATE,
    KIND_INPUT,
    KIND_STATUS,
    KIND_MEASURE, /* worked out when it is asked for, as are the next two */
    KIND_READOUT,
    KIND_SWEPT,
    KIND_WEIGHT,   /* of a measure in the loss */
    KIND_GRADIENT, /* the way back writes it */
    /* Hidden in device memory. */
    KIND_CARRIED,   /* lasts from tick to tick: accumulators, rings, generators */
    KIND_TABLE,     /* fixed by nb_configure */
    KIND_WORKSPACE, /* not saved: scratch, or made anew from what is */
    /* Not in the table. */
    KIND_RECORD,     /* a launch's samples, whose address is an argument */
    KIND_LOCAL,      /* an element's own, and not saved */
    KIND_TEMPORARY,  /* names a value within a Tick: assigned once, and inlined by a pass */
    KIND_DELAY_LINE, /* assigned in every tick of a Tick, and read with OP_PAST */
    KIND_SHARED,     /* a team's, for one launch */
    KIND_INVARIANT,  /* a lane's own, worked out before a launch's first tick */
} Kind;

typedef struct KindInfo {
    const char *name; /* in the description; NULL if hosts cannot name such an array */
    bool in_table;
    bool is_saved;     /* in a checkpoint */
    bool is_settable;  /* by hosts */
    bool is_read_only; /* for the ticks of a launch */
} KindInfo;

extern const KindInfo kind_info[];

/* What is known of a variable's values. The scheduler may then keep them in a cheaper form. */
typedef enum Domain {
    DOMAIN_ANY,
    DOMAIN_BOOLEAN,  /* 0 or 1 */
    DOMAIN_DEADLINE, /* a tick, which is compared with the present one, and set a fixed wait ahead
                      */
    DOMAIN_COUNT,    /* of spikes: a tick only ever adds 1 to it */
} Domain;

typedef struct Shape {
    int ndim;
    int64_t extents[NB_MAX_DIMS];
    const char *dims[NB_MAX_DIMS];
} Shape;

/* An array that has no memory or formula of its own: it is what `array` holds when that is worked
 * out with `row` in the table `selector`. */
typedef struct Turn {
    const struct Variable *array, *selector;
    double row;
} Turn;

typedef struct Variable {
    const char *name;
    Kind kind;
    Type type;
    int64_t size; /* items in a row */
    bool per_simulation;
    int64_t rows;                /* if it has several, but not one for each simulation */
    const Group *group;          /* if a row has an item for each of a group's elements */
    Node *position;              /* if only for some neurons: a neuron's item */
    Shape shape;                 /* as hosts see it */
    Turn turn;                   /* of some swept arrays */
    const struct Output *output; /* whose result it is */
    const void *data;            /* its contents, or */
    Node *value;                 /* the formula for an item */
    Domain domain;
    bool is_tangent;     /* it counts for the layout as a state does */
    bool steers;         /* an accumulator that a test or another stage reads while running */
    bool may_be_unsaved; /* a parameter's history: NaN if an earlier format's checkpoint lacks it */
    bool is_halved; /* each item of the table holds two of 16 bits, which are what kernels index */
    bool is_packed; /* a row has only the synapses that exist, in the order of the scheduler's lists
                     */
    int interleave; /* if not 0, a power of two: so many simulations keep each item side by side */
    int64_t tick_items;            /* of a tape, which is read backwards: so many make a row */
    const struct Variable *lender; /* in the other network's table, whose memory it uses */

    /* It may be a field of records in another array: then item n is its type's n * stride + offset.
     */
    const struct Variable *records;
    int stride, offset;
    int id;   /* unique */
    int slot; /* in the table of arrays, or among the records */
} Variable;

typedef LIST(Variable) Variables;

/* Adds a variable, and enters it in the table if its kind belongs there. A variable of a group
 * has its size from that. */
Variable *add_variable(Network *net, Variable variable);
void enter_in_table(Network *net, Variable *variable);
Variable *add_table(Network *net, const char *name, Type type, const void *data, int64_t size);

/* The element's own item, and any item of the simulation's own row. */
Node *read_variable(Network *net, const Variable *variable);
Node *load_item(Network *net, const Variable *variable, Node *index);
Node *load_from_row(Network *net, const Variable *variable, Node *index, Node *row);

int64_t variable_items(const Variable *variable, int64_t simulations);
int64_t variable_bytes(const Variable *variable, int64_t simulations);
int64_t own_bytes(const Variable *variable, int64_t simulations); /* none for a field */
int32_t dtype_of(Type type);

void add_dimension(Shape *shape, const char *name, int64_t extent);
int64_t shape_items(const Shape *shape);

static inline bool is_public(const Variable *variable) {
    return kind_info[variable->kind].name != NULL;
}

static inline bool is_saved(const Variable *variable) {
    return kind_info[variable->kind].is_saved;
}

static inline bool is_settable(const Variable *variable) {
    return kind_info[variable->kind].is_settable;
}

static inline bool is_read_only(const Variable *variable) {
    return kind_info[variable->kind].is_read_only;
}

#endif
