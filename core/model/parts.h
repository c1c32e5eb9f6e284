/* The steps of read_network(), in order. */
#ifndef NB_CORE_MODEL_PARTS_H
#define NB_CORE_MODEL_PARTS_H

#include "core/model/network.h"

/* axes.c: the axes' lengths and the held simulations. */
void read_axes(Network *net);

/* inputs.c */
void read_inputs(Network *net);

/* groups.c: sizes, ends and names; merge_models, in models.c, gives a group its Body and names. */
void declare_groups(Network *net);
void merge_models(Network *net, Group *group, bool is_population);

/* sweeps.c: ties the axes' targets to their symbols. */
void read_sweeps(Network *net);

/* wiring.c */
void read_wiring(Network *net, Group *projection);

/* dynamics.c: every expression of the groups. */
void read_dynamics(Network *net);

/* statements.c: `key` names the list. */
Statements read_statements(Network *net, Group *group, Entries entries, const char *key);
Statements read_action_statements(Network *net, Group *group, Entries entries, const char *key,
                                  bool is_in_turn);
Symbol *state_named(Network *net, const Group *group, const char *name, const char *place);

/* order.c: the actions, once all spike tests are read; and `order`, once the outputs are. */
void read_actions(Network *net, Group *group);
void read_order(Network *net);

/* trains.c: reads `times`, `period` and `train`, and gives the spike test. */
Node *read_given_spikes(Network *net, Group *population);

/* cables.c: once the population's equations are parsed. */
void read_cable(Network *net, Group *population);

/* undecided.c: whether a spike test compares a NaN that matters to it; NULL if it never can. */
Node *is_undecided(Graph *g, const Group *population);

/* density.c: once the wiring is parsed. */
void count_synapses(Network *net, Group *projection);

/* outputs.c */
void read_outputs(Network *net);
/* A time that must be a whole number of ticks; 1 if it is absent. */
int64_t read_every(const Network *net, Entry every);

/* scores.c */
void read_scores(Network *net);

/* gradient.c: `gradient`, and the populations' surrogates. */
void read_gradient(Network *net);

/* digest.c */
void digest_network(Network *net);

#endif
