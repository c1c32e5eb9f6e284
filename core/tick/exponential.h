/* The step of exponential Euler, in forms that stay finite where a time constant is 0. */
#ifndef NB_CORE_TICK_EXPONENTIAL_H
#define NB_CORE_TICK_EXPONENTIAL_H

#include "core/expr/rewrite.h"

/* A pass that makes those of x's time constants that are fixed and 0 far shorter than a tick. */
Rewrite floor_time_constants(Graph *g, Node *x, Node *drift, double dt);

/* dt f exprel(dt df/dx). *slope becomes df/dx, or NULL if that is 0. */
Node *exponential_change(Graph *g, Node *x, Node *drift, double dt, Node **slope);

/* The factor that gives noise its exact variance over a tick; NULL if the slope is. */
Node *exponential_spread(Graph *g, Node *slope, double dt);

#endif
