/* The nodes that tie an expression to the network: time, indices, synapses' ends, inputs. */
#ifndef NB_CORE_MODEL_TERMS_H
#define NB_CORE_MODEL_TERMS_H

#include "core/expr/algebra.h"
#include "core/model/network.h"

/* Names that the kernels' frames define. */
typedef enum Named {
    NAMED_TICK,             /* float64, like the next five */
    NAMED_FIRST_TICK,       /* of the launch */
    NAMED_FIRST_SIMULATION, /* of the slice */
    NAMED_HELD,
    NAMED_OWN,  /* the position among the held simulations; in a value's kernel, the row */
    NAMED_ITEM, /* in a value's kernel, the item in that row */
    NAMED_K,    /* ticks since the launch began */
    NAMED_RECORDING,
    NAMED_FRESH, /* the host may have changed arrays since the last launch */
    NAMED_DELAY, /* in a block that goes through ages: the ticks that the past at hand is old */
} Named;

Node *named(Graph *g, Named name);
Node *present_time(Graph *g);

/* A time as a whole number of ticks. */
double ticks_in(double time, double dt);
Node *ticks_of(Network *net, Node *time);

/* a modulo n, for whole numbers in float64. */
Node *whole_modulo(Graph *g, Node *a, int64_t n);

Node *element_index(Graph *g, const Group *group);
Node *at_source(Graph *g, const Group *projection, Node *value);
Node *at_target(Graph *g, const Group *projection, Node *value);
Node *sum_over(Graph *g, const Group *projection, Node *term);

Node *axis_index(Network *net, const Axis *axis);

/* A number from the configuration, read from a table so that changing it changes no kernel. */
Node *stored_number(Network *net, double value);

/* A random number for each stream and element. `site` is its place in the configuration. */
Node *random_draw(Network *net, Draw draw, const char *site, Node *stream, Node *element);

/* An input in float64; `sample` is NULL for the present. */
Node *read_input(Network *net, const Input *input, Node *sample, Node *column);

#endif
