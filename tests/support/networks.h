/* Random networks for property tests. All are stable and spike often. */
#ifndef NB_TESTS_SUPPORT_NETWORKS_H
#define NB_TESTS_SUPPORT_NETWORKS_H

#include "tests/support/test.h"

enum { NETWORK_SIMULATIONS = 21 };

/* The seed alone decides the dynamics. */
typedef struct Variant {
    int seed;
    bool is_float64, is_plain; /* plain: without the optimizer */
    bool has_few_outputs;
    bool has_no_draws;
    bool is_renamed;       /* so that its groups sort the other way round */
    const char *selection; /* such as "'slice': [3, 9]", or NULL */
} Variant;

const char *random_network(Variant variant);

/* The text with the groups' names of a renamed network. */
const char *renamed(const char *text);

/* A number below `count`, from a stream that starts at any value. */
int pick(uint64_t *stream, int count);

/* For the seeds from `first` up to `stop`, or those of $NEUROBATCH_TEST_SEEDS, "FIRST STOP". */
void add_seeded_test(const char *name, void (*body)(int), int first, int stop);

/* For open_batch(): the plain CPU, to compare a GPU or its emulation with. */
const char *cpu_options(void);

#endif
