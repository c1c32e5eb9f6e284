/* The processor that we run on, and its floating-point mode. */
#ifndef NB_CPU_PROCESSOR_H
#define NB_CPU_PROCESSOR_H

#include "core/base/arena.h"

typedef struct Processor {
    const char *name;
    const char *features; /* whatever -march=native depends on */
    int vector_bytes;
} Processor;

Processor find_processor(Arena *arena);

/* A thread's rounding, traps, flushing and flags. */
typedef struct FloatMode {
    uint64_t control, status;
} FloatMode;

/* Sets the default mode, with or without denormals, and returns the one to restore. */
FloatMode float_mode_enter(bool flush_denormals);
void float_mode_restore(FloatMode mode);

#endif
