/* Conda keeps its libraries off the loader's path, and a notebook's kernel often runs in an
 * environment that nobody has activated. */
#ifndef NB_CORE_BASE_CONDA_H
#define NB_CORE_BASE_CONDA_H

#include "core/base/arena.h"

/* The folders of the environments that hold this library and the program, and the active one. */
Strings conda_environments(Arena *arena);

#endif
