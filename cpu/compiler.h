/* Runs the system's C compiler. */
#ifndef NB_CPU_COMPILER_H
#define NB_CPU_COMPILER_H

#include "core/backend.h"
#include "core/base/io.h"

/* The path of $NEUROBATCH_CC, or else of cc. Fails with NB_COMPILER. */
const char *find_compiler(Arena *arena);

Strings compiler_flags(Arena *arena, const KernelSource *source, int vector_bytes);

/* Returns a shared object. Fails with NB_COMPILER. */
Bytes run_compiler(Arena *arena, const char *compiler, Strings flags, const KernelSource *source);

/* Writes a file into a private temporary folder, which the arena removes, and returns its path. */
const char *temporary_file(Arena *arena, const char *name, const void *data, size_t size);

#endif
