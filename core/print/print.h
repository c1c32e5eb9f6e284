/* Text: a program as the source of its two kernels, and a tick for people to read. */
#ifndef NB_CORE_PRINT_PRINT_H
#define NB_CORE_PRINT_PRINT_H

#include "core/schedule/program.h"

KernelSource print_step_kernel(const Program *p);
KernelSource print_value_kernel(const Program *p);
const char *print_tick(const Tick *tick);

#endif
