/* Checks a caller's array against one of ours. `call` and `name` are for the message. */
#ifndef NB_PLUGIN_SHAPES_H
#define NB_PLUGIN_SHAPES_H

#include "core/base/text.h"

void check_same_shape(Arena *scratch, const char *call, const char *name, const nb_array *ours,
                      const nb_array *given);

/* Whether `given` is a scalar, or has our shape but for axes of length 1. */
bool repeats_to(const nb_array *given, const nb_array *ours);

#endif
