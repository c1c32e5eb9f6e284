/* The one printer, which writes both kernels for every device. User text never reaches the
 * source: names are reduced to letters and digits behind a number, and literals printed anew. */
#ifndef NB_CORE_CODEGEN_PRINTER_H
#define NB_CORE_CODEGEN_PRINTER_H

#include "core/codegen/program.h"

typedef struct Region Region;

typedef struct Printer {
    Program *p;
    Arena *arena;
    bool is_step;   /* otherwise every variable is in memory */
    bool is_vector; /* what differs between simulations is a vector */
    bool hoists;    /* what is fixed during a launch is worked out before its loop */
    Region *prologue;
    Region *ahead, *tick_start; /* see print_ahead.c */
    int terms_ahead;
    int spare_registers; /* for constants */
    Nodes hoisted;       /* those of groups, which wait in lane arrays */
    Map is_hoisted;
    Map used_arrays;
    int next_name;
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
    const char *slot;   /* in the lane's arrays; NULL if the element is not the lane's own */
    const char *i, *j;  /* of a synapse */
    const char *active; /* the mask of a vector's simulations that take part; NULL for all */
    bool is_rare;
    bool is_spread; /* although about no element, it gives each lane other items */

    Region *outer; /* the enclosing region about the same element */
    Region *team, *source, *target;
    Map names; /* of the nodes worked out here */
    const Block *block;
    Nodes batchable; /* the block's sums and rare values */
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
Region *end_of(Region *synapse, Op end);
/* Closes `region` and its parents, up to but not including `until`. */
void close_regions(Region *region, const Region *until);
void line(Region *region, const char *format, ...) PRINTF_LIKE(2, 3);
const char *fresh_name(Printer *printer, const char *stem);
/* Declares a constant int, and gives its name. */
const char *let_int(Region *region, const char *stem, const char *format, ...) PRINTF_LIKE(3, 4);

/* print_nodes.c */
Operand print_node(Region *region, Node *node);
const char *widen_to(const Printer *printer, Operand operand, Type type, bool is_vector);
const char *type_name(Type type, bool is_vector);
bool is_vector_node(const Printer *printer, const Node *node);
const char *draw_arguments(Region *region, const Node *node);
const char *draw_kind(const Node *draw);
void print_hoisted(Region *region, Node *node);

/* print_ahead.c */
void start_looking_ahead(Printer *printer, int depth);
/* The node's name if it is worked out ahead, or NULL. */
const char *looked_ahead(Region *region, Node *node);
void print_looking_ahead(Region *loop);

/* print_spikes.c: a `fired` that is not kept as flags, and the blocks that write the rings. */
bool is_packed(const Printer *printer, const Variable *variable);
void declare_fired(Region *tick, const Group *population);
Operand load_fired(const Printer *printer, const Variable *fired, const char *slot);
void store_fired(Region *region, const Variable *fired, const char *slot, Operand value);
/* Opens a loop over at least those of the lane's neurons that have fired. */
Region *open_fired(Region *team, const Group *population);
void print_spikes(Region *team, const Block *block);
void print_no_spikes(Region *team, const Block *block);

/* print_access.c */
const char *lane_name(const Printer *printer, const Variable *variable);
const char *array_name(Printer *printer, const Variable *variable);
bool is_vector_variable(const Printer *printer, const Variable *variable);
Operand own_item(Region *region, const Variable *variable, Home home);
Operand print_load(Region *region, const Variable *variable, Home home, Operand index, Node *row);
void print_store(Region *region, const Assign *assign, Home home, Operand index, Operand value);
Home home_of(const Printer *printer, const Variable *variable);
const char *table_item(Region *region, const Variable *table, const char *index);
void declare_arrays(Region *region);

/* print_loops.c: each opens regions and gives the innermost. */
Region *open_neurons(Region *team, const Group *population, const Selection *kept);
Region *at_slot(Region *region, const Group *population, const char *slot);
Region *open_neurons_in_memory(Region *team, const Group *population);
Region *open_incoming(Region *neuron, const Group *projection);
Region *open_delivery(Region *team, const Block *block);
Region *as_synapse(Region *region, const Group *projection, const char *i, const char *j,
                   const char *synapse);

/* print_blocks.c */
void print_block(Region *parent, const Block *block);
void print_assigns(Region *region, const Block *block);

/* prelude.c: the settings, the device's lane primitives and the shared functions. */
void print_prelude(Text *source, const Printer *printer);

static inline Operand scalar(const char *text) {
    return (Operand){text, false};
}

#endif
