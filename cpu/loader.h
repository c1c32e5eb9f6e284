/* Loads a shared object from memory, so that the code that runs is the code that was checked,
 * and no folder has to allow execution. */
#ifndef NB_CPU_LOADER_H
#define NB_CPU_LOADER_H

#include "core/base/io.h"

/* Returns the address of `symbol`, valid until `owner` is freed. Fails with NB_COMPILER. */
void *load_code(Arena *owner, Arena *scratch, Bytes code, const char *symbol);

#endif
