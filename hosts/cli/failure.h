/* Which state of a failed simulation went first. */
#ifndef CLI_FAILURE_H
#define CLI_FAILURE_H

#include "request.h"

/* Runs the simulation at this position again, alone, and gives a text for free() such as
 * "cell.v[2] went first, at t = 3.5". NULL if it finds none within about that many seconds. */
char *first_bad_states(const Request *request, int64_t position, double seconds);

#endif
