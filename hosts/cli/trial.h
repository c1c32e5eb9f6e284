/* A few simulations from across a batch, run with one tick and one precision, for `verify`. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "request.h"

typedef enum Variant { AS_GIVEN, HALF_DT, IN_FLOAT64, VARIANT_COUNT } Variant;

typedef struct Values {
    const char *name;
    bool is_state;
    int64_t items;  /* of all simulations */
    double *values; /* a measure's [run][item]; a state's [moment][item], in the first run */
} Values;

/* When a state is looked at. */
enum { AT_START, NEAR_END, AT_END, MOMENT_COUNT };

typedef struct Trial {
    json_t *description;
    Values *arrays; /* the same in each variant */
    int count, runs;
    int64_t simulations, failed;
} Trial;

Trial run_trial(const Request *request, Variant variant);
void free_trial(Trial *trial);

#endif
