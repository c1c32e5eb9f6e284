/* The CPU back end: kernels are compiled by cc and run on a pool of threads. */
#ifndef NB_CPU_CPU_H
#define NB_CPU_CPU_H

#include "core/backend.h"

/* No operation reads Device.target or calls compile or launch, so a caller may replace those. */
Device *cpu_open(const DeviceOptions *options);

#endif
