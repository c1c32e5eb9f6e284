/* What a run tells when it is done. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "dataset.h"

/* Of this process, without what earlier ones did before --resume. */
typedef struct Effort {
    double ticks; /* summed over simulations */
    double seconds, running_seconds;
    int64_t slices;
} Effort;

/* Counts the failed simulations on standard error and, unless quiet, prints the rest. */
void summarize(const Request *request, const Dataset *dataset, Effort effort);

/* "cpu (NAME, 8 threads)", and "64 simulations of 2 neurons, 4,000 ticks of 0.025". */
void print_device(FILE *stream, const json_t *description);
void print_extent(FILE *stream, const Request *request);

#endif
