/* A checked network: the configuration with its models merged and its expressions parsed.
 * Everything is sorted by name, because the order of keys never matters. */
#ifndef NB_CORE_MODEL_NETWORK_H
#define NB_CORE_MODEL_NETWORK_H

#include "core/base/hash.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/config/data.h"
#include "core/model/variable.h"

#include <jansson.h>

#define MAX_TICKS ((int64_t)1 << 58)
/* The kernels count ticks in float64. No run gets this far: it takes months at a tick in 1 ns. */
#define LAST_EXACT_TICK ((int64_t)1 << 53)

enum {
    MAX_SYNAPSES = 1 << 26, /* of a projection, that exist */
    FEW_PAIRS = 1 << 12,    /* so many take little room, however few of them are connected */
};

/* A part of the configuration, and where it stands. `json` is NULL if it is absent. */
typedef struct Entry {
    json_t *json;
    const char *place;
} Entry;

typedef LIST(Entry) Entries;

typedef struct Axis {
    const char *name;
    int64_t count, stride;
    Entry entry;
    Data table;
    LIST(struct Sweep) sweeps;
    Variable *lists; /* a column for each target that has a list */
} Axis;

/* A target that an axis sets. */
typedef struct Sweep {
    const char *target;
    Entry entry;
    const Axis *axis;
    int column;      /* in the axis's `lists`, or -1 */
    int64_t element; /* -1 for all alike */
    Variable *values;
} Sweep;

typedef enum Role { ROLE_PARAMETER, ROLE_STATE, ROLE_HELPER, ROLE_SUM } Role;

/* A name in a group, or a top-level parameter. */
typedef struct Symbol {
    const char *name;
    Role role;
    Group *group;
    Entry definition, equation; /* `equation` is a state's d/dt */
    int layer, equation_layer;  /* which of the group's models gave them */
    bool added_to_model, is_resolving, is_held, is_precise, is_leading;
    bool is_read, has_effect; /* the second: by more than values that an axis overrides */
    LIST(Sweep) sweeps;
    LIST(struct Contribution) contributions; /* to a sum */
    Variable *variable;                      /* of a parameter or a state */
    Node *node;                              /* what reading it gives */
    const Group *set_by;                     /* the projection that has `post.x = ...` */
    Node *rate;
} Symbol;

typedef LIST(Symbol) Symbols;

/* What a statement does with its value. An own target may be a temporary. */
typedef enum Write { SET_OWN, SET_POST, ADD_TO_POST, ADD_TO_PRE } Write;

typedef struct Statement {
    const Symbol *target;
    Node *value;
    Write write;
} Statement;

typedef LIST(Statement) Statements;

typedef enum Trigger { EACH_TICK, AT_SPIKE, AT_PRE, AT_POST } Trigger;

/* Statements that `order` gives a place in the tick. */
typedef struct Action {
    const char *name;
    Trigger on;
    Statements statements;
    Node *when;        /* or NULL */
    Node *delay;       /* a time, for AT_PRE */
    int64_t max_delay; /* in ticks */
    bool is_in_turn;   /* each synapse sees what the earlier ones have done to its target */
} Action;

typedef enum Distribution { DRAW_UNIFORM, DRAW_NORMAL, DRAW_BITS } Distribution;
typedef enum Redraw { DRAWN_ONCE, DRAWN_EACH_RUN, DRAWN_EACH_TICK } Redraw;

typedef struct Draw {
    uint64_t key; /* from its place in the configuration */
    Distribution distribution;
    Redraw redraw;
} Draw;

typedef enum Connect { CONNECT_ALL, CONNECT_ONE_TO_ONE, CONNECT_WHEN, CONNECT_PAIRS } Connect;

/* An `in_degree` or an `out_degree`. `place` is NULL without one. */
typedef struct Degree {
    const char *place;
    int64_t count;
    bool is_outgoing;
} Degree;

/* A `post.name += ...` among a projection's equations. */
typedef struct Contribution {
    const char *name;
    Entry entry;
    Group *projection;
    int ordinal; /* among the projection's to the same name */
} Contribution;

/* A population's given spikes. The tables have a row for each, sorted by key and then by tick,
 * and a last one whose key is -1. */
typedef struct Trains {
    Variable *keys, *ticks; /* a key is train * size + neuron */
    Node *chosen;           /* the train that a simulation plays */
    int64_t period;         /* in ticks; 0 if none */
    int64_t closest;        /* the fewest ticks between two spikes of one key */
} Trains;

/* A population whose neurons are the compartments of one or more trees. */
typedef struct Cable {
    Symbol *state;
    const int32_t *parents; /* -1 at a root */
    Node *conductance;      /* to the parent; 0 at a root */
    Node *capacitance;
    double theta; /* the weight of the new voltages in the currents */
} Cable;

/* A group's keys after merging its models. */
typedef struct Body {
    Entry method, size, from, to, connect, delay, max_delay;
    Entry when, onset, rearm, reset, refractory, hold, surrogate;
    Entry times, period, train, cable;
    Entries on_tick, on_pre, on_post, precise, lead;
    bool gives_lead;
    LIST(Contribution) contributions;
} Body;

struct Group {
    const char *name;
    Entry entry;
    Body body;
    const char *method;
    int id;
    int64_t size; /* elements */
    Shape shape;  /* of the elements */
    Map names;
    Symbols symbols, states;
    Nodes draws;  /* made while running */
    Nodes noises; /* OP_NOISE */
    const char *bare_noise_place;
    LIST(Action) actions;
    /* A population's. */
    Statements on_tick, reset;
    Node *threshold;  /* NULL without `spike` */
    Node *rearm;      /* or NULL */
    Node *surrogate;  /* a spike's slope, in terms of EXCESS; or NULL */
    Node *undecided;  /* whether either test compares a NaN; or NULL */
    Node *refractory; /* in ticks; NULL if none */
    Trains *trains;   /* NULL unless spikes are given */
    Cable *cable;     /* or NULL */
    /* A projection's. */
    Group *from, *to;
    Connect connect;
    Node *wiring; /* `when`, inside an OP_SAMPLED if the degree is fixed */
    Degree degree;
    Node *synapses_at[2]; /* a target, and a source; NULL until they are named */
    int32_t *sources, *targets;
    Statements on_pre, on_post;
    Symbol *delay;
    bool is_walked_by_source, takes_turns; /* in on_pre or an action; and in an action */
    int64_t longest_wait;                  /* for a spike: max_delay, or an action's */
    int64_t max_delay;                     /* in ticks */
    int in_degree;                         /* the most synapses that can end on one neuron */
    int64_t synapses; /* that exist in a simulation; for a `when`, about as many */
    int64_t capacity; /* that no simulation is likely to pass */
    bool repeats_pairs;

    /* A projection of the way back; see core/passes/gradient/gradient.h. */
    const Group *mirrors; /* whose synapses it has, with source and target exchanged */
    bool keeps_owners;    /* only its target's lane may visit a synapse */
};

typedef LIST(Group) Groups;

typedef enum After { AFTER_FAULT, AFTER_ZERO, AFTER_HOLD, AFTER_REPEAT } After;

typedef struct Input {
    Variable *variable;
    int64_t samples, columns;
    double dt;
    bool is_linear, is_read;
    After after;
} Input;

typedef enum Section { SECTION_RECORD, SECTION_MEASURE, SECTION_READOUT, SECTION_SCORE } Section;
typedef enum Across { ACROSS_NONE, ACROSS_MEAN, ACROSS_SUM } Across;

/* The ticks from, from + every, ... before `to`. */
typedef struct Window {
    int64_t from, to, every;
} Window;

/* `items` is NULL where all are kept. */
typedef struct Selection {
    int64_t *items;
    int64_t count;
} Selection;

typedef struct Output {
    const char *name;
    Entry entry;
    Section section;
    const char *stat;   /* of a measure; otherwise "" */
    const Group *group; /* NULL if `of` names none */
    bool is_of_spikes;
    Node *of;      /* NULL for spikes, unless their shape is measured */
    Node *when;    /* which samples count; NULL for all */
    Window window; /* a readout's `train`; for bins, their last ticks */
    int64_t span;  /* the ticks that a sample covers: 1, or a bin's */
    Selection neurons;
    /* `synapses`: each pair as pre * targets + post, and a table of their numbers in the
     * projection. One that it cannot have is -1 there. `neurons.count` is then their count too. */
    Selection pairs;
    const Variable *synapses;
    Selection simulations;      /* those held, by their numbers in the whole batch */
    int64_t listed_simulations; /* held or not */
    Across across;
    Shape elements; /* of the result */
    double gap, level, tau;
    int64_t reference;
    const Group *against;
    const Input *target;
    double *lambdas;
    int lambda_count;
    Window test; /* every is 0 without one */
} Output;

typedef enum PartKind {
    PART_EQUATIONS,
    PART_SPIKE,
    PART_RESET,
    PART_ON_PRE,
    PART_ACTION, /* on_tick and on_post too */
    PART_OUTPUT,
} PartKind;

/* An entry of `order`. */
typedef struct TickPart {
    PartKind kind;
    const Group *group;
    const Action *action; /* of any part with statements */
    const Output *output;
    const char *name;
} TickPart;

/* A test "uniform(0, 1) < p". */
typedef struct Chance {
    Node *p;
    const char *place;
} Chance;

/* `when` is NULL if simulations never stop early. */
typedef struct Stop {
    Node *when;
    int64_t every; /* in ticks */
    double period; /* the same as the user wrote it, so that its multiples are round numbers */
} Stop;

/* A measure or a score in the loss. */
typedef struct LossTerm {
    const Output *output;
    double weight;
    const char *place;
} LossTerm;

typedef struct Gradient {
    LIST(LossTerm) of;
    Variables wrt;
} Gradient;

struct Network {
    Arena *arena;
    Graph *g;
    Entry root;
    FileAccess files;

    double dt;
    const char *method; /* of the groups that give none */
    int64_t duration;   /* in ticks; -1 if none */
    uint64_t seed;
    bool is_stratonovich, uses_ranlux, optimize;
    int team; /* 0: the layout's choice */

    LIST(Axis) axes;
    int64_t total;       /* simulations in the whole batch */
    int64_t first, held; /* those of `slice`, or */
    int64_t *only;
    Node *simulation;   /* its number in the whole batch */
    Node *noise_stream; /* equal in simulations that share their noise */

    Map top_level; /* name to place */
    Map parameter_names, input_names, group_names;
    Symbols parameters;
    LIST(Input) inputs;
    Groups populations, projections;
    LIST(Output) outputs;
    LIST(Output) scores; /* each after those that it names */
    Stop stop;
    LIST(TickPart) order;
    Gradient *gradient; /* or NULL */
    Nodes meetings;     /* the tests of parameters under which a quotient has a 0/0 */
    int64_t neurons, operations, definitions, targets;

    Variables variables, arrays;
    Variable *status;
    Variable *numbers; /* literal values, which stay out of the kernels' text */
    Symbols resolving;
    LIST(Chance) chances;
    Strings warnings, paths;
    Map read_files;
    json_t *catalogue;
    unsigned char file_digest[DIGEST_BYTES];
    unsigned char digest[DIGEST_BYTES]; /* tells configurations apart, for checkpoints */
};

/* Checks a configuration. Everything lives in the arena. Recurses as deeply as expressions do. */
Network *read_network(Arena *arena, const char *config, FileAccess files);

/* Shows the visitor each rate, initial value, test and statement, and then each output's
 * expression. Those that are absent are NULL. */
typedef void Visitor(void *context, Node **expression);
void visit_expressions(Network *net, Visitor *visit, void *context);

/* Refuses a network with so many names, lines and models that reading it would take long. */
void count_definition(Network *net, const char *place);

void warn(Network *net, const char *place, const char *format, ...) PRINTF_LIKE(3, 4);

/* "cell_neuron", made distinct from every name in the configuration. */
const char *dimension_name(const Network *net, const char *owner, const char *what);
const char *dimension_name_in(Arena *arena, const Network *net, const char *owner,
                              const char *what);

/* The position among the held simulations of one of the whole batch, or -1. */
int64_t held_position(const Network *net, int64_t simulation);

/* How many of a window's samples fall before a tick. */
int64_t samples_before(Window window, int64_t tick);

/* "PROJECTION:pre.NAME", under which a checkpoint holds the past of an OP_DELAYED. */
const char *history_name(Arena *arena, const Node *delayed);

/* A measure's, without the simulations. */
Shape measure_shape(const Network *net, const Output *measure);

/* Whether it is a record that lists each spike. */
static inline bool is_raster(const Output *output) {
    return output->section == SECTION_RECORD && output->is_of_spikes &&
           !json_object_get(output->entry.json, "every");
}

/* For qsort and bsearch. */
static inline int compare_int64(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* Whether some of the group's elements may be synapses that do not exist. */
static inline bool has_absent_elements(const Group *group) {
    return group && group->connect == CONNECT_WHEN;
}

/* Whether simulations may differ in which synapses exist. */
static inline bool is_wired_apart(const Group *projection) {
    return projection->wiring && (projection->wiring->traits & ON_SIMULATION);
}

/* A projection's `in_degree`, from its ends and its pairs. */
int most_incoming(const Network *net, const Group *projection);

/* For a count that is past MAX_SYNAPSES. `about` goes before it. */
_Noreturn void refuse_synapses(const Group *projection, int64_t count, const char *about);

/* The population whose neurons have an out-degree, or an in-degree. */
static inline const Group *end_of_degree(const Group *projection, bool is_outgoing) {
    return is_outgoing ? projection->from : projection->to;
}

/* For a neuron, `who`, that is allowed fewer partners than the fixed degree. */
_Noreturn void refuse_degree(const Group *projection, const char *who, int64_t allowed);

static inline bool is_projection(const Group *group) {
    return group->from != NULL;
}

static inline bool is_ordered(const Network *net) {
    return json_object_get(net->root.json, "order") != NULL;
}

/* Whose spikes set off a group's action; NULL if nobody's. */
static inline const Group *firing_group(const Group *group, Trigger on) {
    return on == AT_SPIKE ? group : on == AT_PRE ? group->from : on == AT_POST ? group->to : NULL;
}

static inline bool reaches_neurons_each_tick(const Action *action) {
    FOR_EACH (statement, action->statements)
        if (statement->write != SET_OWN)
            return action->on == EACH_TICK;
    return false;
}

#endif
