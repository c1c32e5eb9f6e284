/* Writes a synapse's term as a sum of products of three factors: one of the synapse, one of its
 * source and one of its target. A sum over synapses then needs only the first two. */
#ifndef NB_CORE_PASSES_SEPARABLE_H
#define NB_CORE_PASSES_SEPARABLE_H

#include "core/tick/tick.h"

/* NULL stands for 1. `source` and `target` are nodes of those populations, or of no group. */
typedef struct Term {
    Node *weight, *source, *target;
} Term;

typedef LIST(Term) Terms;

typedef struct Separator Separator;

struct Separator {
    Graph *g;
    const Group *projection;
    /* Whether a node may stand in a weight. */
    bool (*is_weight)(Separator *separator, Node *node);
    /* Gives an equal node that may separate where this one does not, or NULL. It may be NULL. */
    Node *(*restate)(Separator *separator, Node *node);
    void *context;
    bool pulls_out_constants; /* of weights, so that their multiples count as one weight */
    bool masks_ends; /* a choice by a test of one end may become a 0 in that end's factor */

    bool has_angles, has_differences; /* that it has taken apart */
    Rewrite at_source, at_target;
    Map done;
};

/* Fills in what the caller has left out. */
void start_separating(Separator *separator);

/* Terms with distinct pairs of weight and source; none if the node is not of that form. */
Terms separate(Separator *separator, Node *node);

/* The node as one of the target's, or NULL if it differs between a neuron's synapses. */
Node *seen_from_target(Separator *separator, Node *node);

/* The same for either end, OP_PRE or OP_POST. */
Node *seen_from(Graph *g, Op end, Node *node);

/* A product in which NULL is 1. */
Node *product_of(Graph *g, Node *a, Node *b);

/* `factor` times a sum over a neuron's synapses. It may be infinite where there is none. */
Node *scaled_sum_over(Graph *g, const Group *projection, Node *factor, Node *sum);

#endif
