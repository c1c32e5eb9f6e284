/* The CPU back end: kernels are compiled by cc and run on a pool of threads. */
#ifndef NB_CPU_CPU_H
#define NB_CPU_CPU_H

#include "core/backend.h"

/* No operation calls another through Device.ops or reads Device.target, so a caller may replace
 * either with its own. */
Device *cpu_open(const DeviceOptions *options);

#endif
