/* The nodes that tie an expression to the network: time, indices, synapses' ends, inputs. */
#ifndef NB_CORE_MODEL_TERMS_H
#define NB_CORE_MODEL_TERMS_H

#include "core/expr/algebra.h"
#include "core/model/network.h"

/* A value that the kernel provides under this name: see core/kernel/builtins.h. */
typedef struct Builtin {
    const char *name;
    Type type;
    unsigned traits;
} Builtin;

extern const Builtin TICK;             /* the present one; float64, as are the next four */
extern const Builtin FIRST_SIMULATION; /* of the slice */
extern const Builtin HELD;             /* how many simulations are */
extern const Builtin ROW;              /* the simulation's place among them, or a table's row */
extern const Builtin ITEM;             /* in an array's formula, the place in its row */
extern const Builtin RECORDING;        /* whether the host wants this step's records */

/* Lazy synapses count ticks within epochs of this length, which checkpoints depend on. */
enum { EPOCH_TICKS = 1 << 14 };
extern const Builtin EPOCH_TICK;

extern const Builtin NTH;    /* what an OP_REDUCE counts with, from 0; float64 */
extern const Builtin EXCESS; /* `x` in a surrogate */

Node *builtin(Graph *g, const Builtin *which);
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
Node *population_sum(Graph *g, Node *value);

/* The value at one element of its group; 0 at a synapse that does not exist. */
Node *at_element(Graph *g, const Group *group, Node *value, Node *index);

/* The sum, least or greatest of the term, by OP_ADD, OP_MIN or OP_MAX, for each NTH below count. */
Node *reduce_over(Graph *g, Op op, int64_t count, Node *term);

/* The time of a tick at which `stop` is tested. */
Node *time_of_stop(Network *net, Node *tick);

Node *axis_index(Network *net, const Axis *axis);

/* A number from the configuration, read from a table so that changing it changes no kernel. */
Node *stored_number(Network *net, double value);

/* A random number for each stream and element. `site` is its place in the configuration. */
Node *random_draw(Network *net, Draw draw, const char *site, Node *stream, Node *element);

/* An input in float64; `sample` is NULL for the present. */
Node *read_input(Network *net, const Input *input, Node *sample, Node *column);

#endif
