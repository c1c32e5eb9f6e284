/* Arithmetic that keeps what is fixed during a launch apart from what changes, so that constants
 * and parameters gather into one coefficient, which is worked out once. */
#ifndef NB_CORE_PASSES_SCALED_H
#define NB_CORE_PASSES_SCALED_H

#include "core/expr/graph.h"

/* factor * scale * core. A NULL is 1. */
typedef struct Scaled {
    double factor;
    Node *scale; /* of parameters */
    Node *core;  /* changes while running */
} Scaled;

/* A factor that waits to be applied must not push its core out of float32's range. */
bool is_moderate(double factor);

Scaled scaled(Node *node);
Node *unscaled(Graph *g, Scaled a);

Scaled scaled_by(Graph *g, Scaled a, double factor);
Scaled scaled_product(Graph *g, Scaled a, Scaled b);
Scaled scaled_sum(Graph *g, Scaled a, Scaled b);

#endif
