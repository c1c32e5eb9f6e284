/* From a network to kernels for one device. This is all that the plugin sees of the compiler. */
#ifndef NB_CORE_COMPILER_H
#define NB_CORE_COMPILER_H

#include "core/backend.h"
#include "core/passes/gradient/gradient.h"
#include "core/schedule/jobs.h"
#include "core/tick/sinks.h"

enum { MAX_LAUNCH_TICKS = 1 << 20 };

/* A text file that shows a step of the compiler's work. */
typedef struct Dump {
    const char *name, *text;
} Dump;

typedef struct Compiled {
    Network *net; /* with the hidden arrays in its table */
    Jobs jobs;
    Sinks sinks;
    const Variable **spike_rings; /* by the population's id; NULL if it has none */

    int team;              /* lanes that run one simulation */
    int threads;           /* in a block of the step kernel */
    int64_t blocks;        /* that run the held simulations */
    int block_simulations; /* that each runs */
    int value_threads;     /* in a block of the value kernel */
    double work;           /* about the operations in one tick of one simulation */

    const Variable *order, *matrix_rows; /* as in the Program; either may be NULL */

    LIST(Dump) dumps;
    Tape *tape;            /* NULL without `gradient`, as is */
    struct Compiled *back; /* the way back, which has a network of its own */
    const struct Program *program;
} Compiled;

/* Everything lives in the network's arena. All three recurse as deeply as expressions do. */
Compiled *compile_network(Network *net, const Target *target, bool keeps_dumps);
KernelSource step_source(const Compiled *compiled);
KernelSource value_source(const Compiled *compiled);

#endif
