/* The lists of a projection's synapses: their ends, and which of them each neuron has. */
#ifndef NB_CORE_SCHEDULE_LISTS_H
#define NB_CORE_SCHEDULE_LISTS_H

#include "core/model/network.h"

/* In which synapses are stored. A synapse's index in that order is its place. */
typedef enum Order {
    ORDER_LISTED,    /* as hosts see them */
    ORDER_BY_SOURCE, /* and then by target */
    ORDER_BY_TARGET, /* and then by source */
} Order;

typedef enum List {
    LIST_SOURCES, /* by place, as is the next */
    LIST_TARGETS,
    LIST_IN_STARTS,  /* where each target's synapses start in the next, and then their count */
    LIST_IN_ORDER,   /* the places, by target */
    LIST_OUT_STARTS, /* the same for each part of each source's synapses */
    LIST_OUT_ORDER,
    LIST_NUMBERS, /* of sorted pairs: from a place to the number that hosts know, and back */
    LIST_PLACES,
    LIST_COUNT
} List;

typedef struct Lists {
    const Group *projection;
    Order order;
    const Variable *bits; /* of a `when`: a word for each 32 sources and each target */
    int parts;
    bool parts_are_lanes; /* part p has the targets p modulo `parts`; otherwise a range of them */
    Variable *tables[LIST_COUNT]; /* NULL for one that is not needed, or would be 0, 1, 2, ... */
} Lists;

/* Gives the tables of a projection with `pairs` their data. */
void list_pairs(Arena *arena, const Lists *lists);

/* For one row of a `when`'s bits. The second fills in each table's row, which must be zeroed and
 * have room for them. */
int64_t count_bits(const Lists *lists, const uint32_t *bits);
void list_bits(Arena *scratch, const Lists *lists, const uint32_t *bits, int32_t *const *rows);

#endif
