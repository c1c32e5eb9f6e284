/* The types of FMI 3.0, written from its specification. A test compiles the adapter against the
 * standard's own headers in place of this one, which checks every function's signature. */
#ifndef NB_HOSTS_FMI_FMI3_H
#define NB_HOSTS_FMI_FMI3_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void *fmi3Instance, *fmi3InstanceEnvironment, *fmi3FMUState;
typedef uint32_t fmi3ValueReference;

typedef enum { fmi3OK, fmi3Warning, fmi3Discard, fmi3Error, fmi3Fatal } fmi3Status;

/* Enumerations that only unsupported functions name. */
typedef unsigned fmi3DependencyKind, fmi3IntervalQualifier;

typedef void (*fmi3LogMessageCallback)(fmi3InstanceEnvironment environment, fmi3Status status,
                                       const char *category, const char *message);

/* Callbacks that are never called. */
typedef void (*fmi3IntermediateUpdateCallback)(void), (*fmi3ClockUpdateCallback)(void),
    (*fmi3LockPreemptionCallback)(void), (*fmi3UnlockPreemptionCallback)(void);

#endif
