/* The parts of make_synapses_lazy(). */
#ifndef NB_CORE_PASSES_LAZY_H
#define NB_CORE_PASSES_LAZY_H

#include "core/tick/tick.h"

/* One tick: state k becomes the sum of rows[k][l] times state l, plus rows[k][count]. The
 * coefficients are float64, and NULL is an exact zero. */
typedef struct AffineMap {
    Nodes states;
    Node ***rows;
} AffineMap;

/* What is known of one projection. */
typedef struct Lazy {
    Tick *tick;
    const Group *projection;
    Stage *update; /* in which the method would have advanced its states */
    Rewrite inlined;
    Nodes next; /* each state's value a tick later */
    AffineMap map;
    Variable *stamp; /* the tick of the epoch up to which a synapse's states are advanced */

    LIST(struct SeparatedSum) sums;
    LIST(struct Total) totals;
    Rewrite from_totals;
} Lazy;

/* lazy.c */
bool changes_only_at_events(Graph *g, const Group *projection, Node *node);

/* powers.c: the map applied many times over. */
bool has_cheap_powers(const AffineMap *map);
/* The states after an integer number of ticks, from 0 to EPOCH_TICKS. */
Node **after_ticks(Graph *g, const AffineMap *map, Node *ticks);
/* Whether states may leave the finite numbers between events. */
Node *may_grow(Graph *g, const AffineMap *map);

/* totals.c: sums over lazy states, which their targets keep up. */
bool can_keep_totals(Lazy *lazy);
void keep_totals(Lazy *lazy);
void pass_changes_to_totals(const Lazy *lazy, Clause *event);
void sum_totals_anew(const Lazy *lazy, Assigns *assigns, Rewrite *present);

#endif
