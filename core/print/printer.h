/* The one printer, which writes both kernels for every device. User text never reaches the
 * source: names are reduced to letters and digits before a number, and literals printed anew. */
#ifndef NB_CORE_PRINT_PRINTER_H
#define NB_CORE_PRINT_PRINTER_H

#include "core/print/print.h"

typedef struct Region Region;

typedef struct Printer {
    const Program *p;
    Arena *arena;
    bool is_step;           /* otherwise every variable is in memory */
    bool is_vector;         /* what differs between simulations is a vector */
    Map used_arrays;        /* since the last declare_arrays(), */
    Variables undeclared;   /* and the same in order */
    const Variable *result; /* of the job that is being printed */
    int next_name;
    int inline_operations;
    Text subroutines; /* which stand in front of the kernel */
} Printer;

/* A stretch of source between braces, and the element that it is about. It is added to its parent
 * when it closes, so a value can still be worked out in the parent, in front of it. */
struct Region {
    Printer *printer;
    Region *parent;
    Text *out;
    int depth;

    const Group *group;
    const char *element;
    const char *place;  /* a synapse's, in packed arrays */
    const char *slot;   /* in the lane's arrays; NULL if the element is not the lane's own */
    const char *i, *j;  /* of a synapse */
    const char *active; /* the mask of a vector's simulations that take part; NULL for all */
    bool is_spread;     /* although about no element, it gives each lane other items */

    Region *outer; /* the enclosing region about the same element */
    Region *team, *source, *target;
    Region *spike; /* about a synapse's source, outside the loop over that neuron's synapses */
    Map names;     /* of the nodes worked out here */
    const Block *block;
};

/* An index or a value as text. */
typedef struct Operand {
    const char *text;
    bool is_vector;
} Operand;

/* regions.c */
Region *root_region(Printer *printer, int depth);
Region *open_region(Region *parent, const char *header, ...) PRINTF_LIKE(2, 3);
Region *open_guard(Region *parent, Operand condition);
Region *as_team(Region *region);
Region *as_neuron(Region *region, const Group *population, const char *neuron, const char *slot);
/* A region about a synapse's source, which writes into the text of `region`. */
Region *about_source(Region *region, const Group *projection, const char *i);
Region *end_of(Region *synapse, Op end);
/* Closes `region` and its parents, up to but not including `until`. */
void close_regions(Region *region, const Region *until);
void line(Region *region, const char *format, ...) PRINTF_LIKE(2, 3);
const char *fresh_name(Printer *printer, const char *stem);
/* "cell_v__x3": the user's name, made an identifier that nothing else can be. */
const char *identifier(Arena *arena, const char *name, const char *tag, int number);
/* Declares a constant int, and gives its name. */
const char *let_int(Region *region, const char *stem, const char *format, ...) PRINTF_LIKE(3, 4);

/* access.c */
const char *lane_name(const Printer *printer, const Variable *variable);
const char *array_name(Printer *printer, const Variable *variable);
bool is_vector_variable(const Printer *printer, const Variable *variable);
Home kernel_home(const Printer *printer, const Variable *variable);
Operand own_item(Region *region, const Variable *variable, Home home);
Operand print_load(Region *region, const Variable *variable, Home home, Operand index, Node *row);
void print_store(Region *region, const Assign *assign, Home home, Operand index, Operand value);
/* The address of a variable's first item, as the team has it. */
const char *start_of(Region *region, const Variable *variable);
const char *start_of_row(Region *region, const Variable *variable, Node *row);
void declare_arrays(Region *region);

/* loops.c: each opens regions and gives the innermost. */
Region *open_count(Region *parent, const char *counter, int64_t first, int64_t stop, bool unrolled);
Region *open_bits(Region *parent, Operand word, const char *bit, int64_t count, bool unrolled);
Region *open_slots(Region *team, const Group *population, int first, int stop);
Region *open_neurons(Region *team, const Group *population);
Region *open_neurons_in_memory(Region *team, const Group *population);
Region *at_slot(Region *region, const Group *population, const char *slot);
bool is_unrolled(const Region *region, const Group *group);

/* spikes.c: a `fired` that is not kept as flags, and the spike rings. */
bool has_compact_form(const Printer *printer, const Variable *variable);
void declare_fired(Region *tick, const Group *population);
Operand load_fired(const Printer *printer, const Variable *fired, const char *slot);
void store_fired(Region *region, const Variable *fired, const char *slot, Operand value);
/* Opens a loop over at least those of the lane's neurons that have fired. */
Region *open_fired(Region *team, const Group *population);
/* Opens a loop over the spikes in a row of the ring, and names the neuron in `i`. */
Region *open_due_spikes(Region *team, const Block *block, const char **i);
void print_spikes(Region *team, const Block *block);
void print_no_spikes(Region *team, const Block *block);

/* formats.c: finding synapses in each format of storage. */
typedef enum Direction { BY_TARGET, BY_SOURCE } Direction;
typedef struct Range {
    const char *first, *stop;
} Range;

/* Without `number`, the projection is a matrix. The region has no slot yet. */
Region *as_synapse(Region *region, const Group *projection, const char *i, const char *j,
                   const char *number);
/* By the number that hosts know, which must not be of a packed matrix; and by its place. */
Region *as_numbered_synapse(Region *region, const Group *projection, const char *number);
Region *as_stored_synapse(Region *region, const Group *projection, const char *place);
/* Each also finds the synapse's place, and gives a test of whether it exists. */
const char *find_pair(Region *region, const Group *projection, const char *i, const char *j);
const char *find_numbered(Region *region, const Group *projection, const char *number);
/* How many places there are; and whether a bitmap has the region's synapse, or NULL for others. */
const char *place_count(Region *region, const Group *projection);
const char *wiring_bit(Region *synapse);
Operand wiring_word(Region *region, const Group *projection, const char *index);
const char *list_item(Region *region, const Group *projection, List list, const char *index);
/* One of several parts of a neuron's synapses, and the synapse at a position in such a range. */
Range synapses_of(Region *region, const Group *projection, Direction direction, const char *neuron,
                  const char *part, int parts);
Region *at_position(Region *region, const Group *projection, Direction direction,
                    const char *neuron, const char *position);

/* synapses.c: a lane's loops over its own neurons' synapses. */
Region *open_incoming(Region *neuron, const Group *projection);
Region *open_delivery(Region *team, const Block *block);

/* spread.c: the loops over a spread projection. Two go on after their body. */
typedef void PrintBody(Region *synapse, const Block *block);
Region *open_all_synapses(Region *team, const Group *projection);
Region *open_chosen_synapses(Region *team, const Block *block);
void print_walk(Region *team, const Block *block, PrintBody *body);
void print_gather(Region *team, const Block *block, PrintBody *body);

/* nodes.c */
Operand print_node(Region *region, Node *node);
bool is_vector_node(const Printer *printer, const Node *node);
/* Declares the node as this value, and gives its name; known_name is NULL until then. */
const char *define(Region *region, const Node *node, const char *value, bool is_const);
const char *known_name(const Region *region, const Node *node);
const char *widen_to(const Printer *printer, Operand operand, Type type, bool is_vector);
const char *type_name(Type type, bool is_vector);
const char *draw_arguments(Region *region, const Node *node);
const char *draw_kind(const Node *draw);

/* reductions.c: OP_AT and OP_REDUCE, in the value kernel. Each gives the result's name. */
const char *print_at_element(Region *team, const Node *node);
const char *print_reduction(Region *team, const Node *node);

/* blocks.c */
void print_block(Region *parent, const Block *block);
void print_assigns(Region *region, const Block *block);

/* pieces.c: if the assignments' values take very long text, works them out in subroutines. */
void print_in_pieces(Region *region, Assigns assigns);

/* prelude.c: the settings, the device's lane primitives and the shared functions. */
void print_prelude(Text *source, const Printer *printer);

static inline Operand scalar(const char *text) {
    return (Operand){text, false};
}

#endif
