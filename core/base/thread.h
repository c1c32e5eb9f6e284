/* The library's own threads: they take no signals and compute in the default floating-point mode
 * and the "C" locale, whatever the host has chosen. */
#ifndef NB_CORE_BASE_THREAD_H
#define NB_CORE_BASE_THREAD_H

#include "core/base/error.h"

#include <pthread.h>

/* Starts body(context), which must catch its own failures. Fails with NB_NO_MEMORY. */
pthread_t thread_start(void (*body)(void *), void *context, size_t stack_bytes);

/* Runs body on each of one or two contexts at once, on stacks of the given size, and passes on
 * the first failure. Compilers recurse deeply, and a host's stack may be small. */
void run_on_deep_stacks(void (*body)(void *), void *first, void *second, size_t stack_bytes);

#endif
