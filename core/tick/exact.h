/* The exact step of states whose rates are linear in them, with fixed coefficients. */
#ifndef NB_CORE_TICK_EXACT_H
#define NB_CORE_TICK_EXACT_H

#include "core/model/network.h"

/* Refuses a rate that is not of that form, naming the term. */
void check_is_linear(Graph *g, const Symbol *state, Node *drift, Nodes states);

/* Each state's change in a tick. All else keeps its value from the tick's start. */
Node **exact_changes(Graph *g, const Group *group, Nodes states, Nodes drifts, double dt);

#endif
