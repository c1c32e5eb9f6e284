/* What people bring along from other simulators and languages. Advice gives an exact equivalent. */
#ifndef NB_CORE_EXPR_FOREIGN_H
#define NB_CORE_EXPR_FOREIGN_H

#include "core/base/text.h"

/* For a name that means nothing here; NULL if there is none. */
const char *advice_on_function(const char *name);
const char *advice_on_name(Arena *arena, const char *name);

bool is_unit(const char *name);

#endif
