/* nb_ridge on an open device. */
#ifndef NB_PLUGIN_RIDGE_H
#define NB_PLUGIN_RIDGE_H

#include "core/backend.h"

/* Checks every argument and solves, within `memory_limit` bytes of the device's memory. Either
 * result may be NULL; a refusal leaves both as they were. */
void ridge_solve(Device *device, int64_t memory_limit, const nb_array *x, const nb_array *y,
                 double lambda, const nb_array *weights, const nb_array *dual);

#endif
