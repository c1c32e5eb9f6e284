/* Runs the system's C compiler. */
#ifndef NB_CPU_COMPILER_H
#define NB_CPU_COMPILER_H

#include "core/backend.h"
#include "core/base/io.h"

#define COMPILER_ADVICE                                                                            \
    "install gcc 9 or clang 8, or a later one (Debian and Ubuntu: apt install gcc libc6-dev; "     \
    "conda: "                                                                                      \
    "install c-compiler), or set NEUROBATCH_CC to one"

/* The paths of the compilers to try, in order. Fails with NB_COMPILER if there is none. */
Strings find_compilers(Arena *arena);

Strings compiler_flags(Arena *arena, const KernelSource *source, int vector_bytes);

/* Returns a shared object. Fails with NB_COMPILER, and sets *is_unfit if another compiler might
 * succeed. */
Bytes run_compiler(Arena *arena, const char *compiler, Strings flags, const KernelSource *source,
                   bool *is_unfit);

/* Writes a file into a private temporary folder, which the arena removes, and returns its path. */
const char *temporary_file(Arena *arena, const char *name, const void *data, size_t size);

#endif
