/* Arrays in host memory: sizes, checks on a caller's array, and conversion between dtypes. */
#ifndef NB_CORE_BASE_CONVERT_H
#define NB_CORE_BASE_CONVERT_H

#include "core/base/error.h"

int64_t dtype_size(int32_t dtype);
const char *dtype_name(int32_t dtype); /* "float32" */

/* The number of items, and their size in bytes; both saturate at INT64_MAX. */
int64_t array_count(const nb_array *array);
int64_t array_bytes(const nb_array *array);

/* Refuses a NULL array, an unknown dtype or memory, a bad ndim or shape, and data that is
 * misaligned, or NULL although there are items. `what` starts the message. */
void check_array(const char *what, const nb_array *array);

/* Converts `from` into `into`, broadcasting a scalar or axes of length 1. Reals become integers by
 * truncation and saturate; NaN becomes the least integer. */
void convert_array(const nb_array *into, const nb_array *from);

#endif
