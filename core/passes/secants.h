/* Divided differences, (f(x) - f(x0)) / (x - x0), in forms that do not cancel near x0. x is
 * any node, and everything that is not made from it is held as it is. */
#ifndef NB_CORE_PASSES_SECANTS_H
#define NB_CORE_PASSES_SECANTS_H

#include "core/expr/rewrite.h"

typedef struct Secants {
    Graph *g;
    Node *x, *x0;
    Map varying; /* the nodes that count as made from x, itself included */
    Rewrite values, slopes;
    Nodes divisors;  /* at x0, of those that are made from x */
    bool has_failed; /* at a pole, or an operation that has no divided difference */
} Secants;

/* `nodes` are those to look into, operands first. start_at() comes before the rest. */
Secants *new_secants(Graph *g, Node *x, Node *const *nodes, int count);
void start_at(Secants *s, Node *x0);

/* f(x0), simplified. */
Node *value_at_start(Secants *s, Node *f);

/* NULL is an exact zero. */
Node *secant_slope(Secants *s, Node *f);

static inline bool varies(const Secants *s, const Node *node) {
    return map_get(&s->varying, node);
}

#endif
