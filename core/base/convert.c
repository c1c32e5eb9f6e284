#include "core/base/convert.h"

#include <inttypes.h>
#include <string.h>

int64_t dtype_size(int32_t dtype) {
    return dtype == NB_FLOAT32 || dtype == NB_INT32 ? 4 : 8;
}

const char *dtype_name(int32_t dtype) {
    static const char *const names[] = {"unknown", "float32", "float64", "int32", "int64"};
    return names[dtype >= NB_FLOAT32 && dtype <= NB_INT64 ? dtype : 0];
}

int64_t array_count(const nb_array *array) {
    int64_t count = 1;
    for (int64_t d = 0; d < array->ndim; d++)
        count = size_mul(count, array->shape[d]);
    return count;
}

int64_t array_bytes(const nb_array *array) {
    return size_mul(array_count(array), dtype_size(array->dtype));
}

void check_array(const char *what, const nb_array *array) {
    if (!array)
        refuse(what, "the array is NULL");
    if (array->dtype < NB_FLOAT32 || array->dtype > NB_INT64)
        refuse(what,
               "unknown dtype %d; use NB_FLOAT32 (1), NB_FLOAT64 (2), NB_INT32 (3) or "
               "NB_INT64 (4)",
               array->dtype);
    if (array->memory != NB_HOST && array->memory != NB_CUDA)
        refuse(what, "unknown memory %d; use NB_HOST (0) or NB_CUDA (1)", array->memory);
    if (array->ndim < 0 || array->ndim > NB_MAX_DIMS)
        refuse(what, "ndim is %" PRId64 ", but must be from 0 to %d", array->ndim, NB_MAX_DIMS);
    for (int64_t d = 0; d < array->ndim; d++)
        if (array->shape[d] < 0)
            refuse(what, "shape[%" PRId64 "] is %" PRId64 ", but must not be negative", d,
                   array->shape[d]);
    if (array_bytes(array) == INT64_MAX)
        refuse(what, "the shape is too large: the array would have 2^63 bytes or more");
    if (!array->data && array_count(array))
        refuse(what, "the array's data is NULL");
    if ((uintptr_t)array->data % dtype_size(array->dtype))
        refuse(what,
               "the data is misaligned; the address of %s data must be a multiple of %" PRId64,
               dtype_name(array->dtype), dtype_size(array->dtype));
}

static int64_t real_to_int64(double x) {
    return x >= 0x1p63 ? INT64_MAX : x > -0x1p63 ? (int64_t)x : INT64_MIN;
}

static int32_t narrowed(int64_t x) {
    return (int32_t)min64(max64(x, INT32_MIN), INT32_MAX);
}

#define PAIR(into_dtype, from_dtype) ((into_dtype)*8 + (from_dtype))
#define CONVERT(Into, From, function)                                                              \
    for (int64_t k = 0; k < count; k++)                                                            \
        ((Into *)into)[k] = (Into)function(((const From *)from)[k]);                               \
    break
#define REAL_TO_INT32(x) narrowed(real_to_int64(x))

static void convert_items(void *into, int32_t into_dtype, const void *from, int32_t from_dtype,
                          int64_t count) {
    switch (PAIR(into_dtype, from_dtype)) {
    case PAIR(NB_FLOAT32, NB_FLOAT64): CONVERT(float, double, );
    case PAIR(NB_FLOAT32, NB_INT32): CONVERT(float, int32_t, );
    case PAIR(NB_FLOAT32, NB_INT64): CONVERT(float, int64_t, );
    case PAIR(NB_FLOAT64, NB_FLOAT32): CONVERT(double, float, );
    case PAIR(NB_FLOAT64, NB_INT32): CONVERT(double, int32_t, );
    case PAIR(NB_FLOAT64, NB_INT64): CONVERT(double, int64_t, );
    case PAIR(NB_INT32, NB_FLOAT32): CONVERT(int32_t, float, REAL_TO_INT32);
    case PAIR(NB_INT32, NB_FLOAT64): CONVERT(int32_t, double, REAL_TO_INT32);
    case PAIR(NB_INT32, NB_INT64): CONVERT(int32_t, int64_t, narrowed);
    case PAIR(NB_INT64, NB_FLOAT32): CONVERT(int64_t, float, real_to_int64);
    case PAIR(NB_INT64, NB_FLOAT64): CONVERT(int64_t, double, real_to_int64);
    case PAIR(NB_INT64, NB_INT32): CONVERT(int64_t, int32_t, );
    default: memmove(into, from, (size_t)(count * dtype_size(into_dtype)));
    }
}

/* Fills `bytes` with repeats of its first `filled`, doubling while the source stays in cache. */
static void repeat(char *data, int64_t filled, int64_t bytes) {
    for (int64_t run = filled; filled < bytes; run = run < (16 << 10) ? filled : run) {
        int64_t copied = min64(run, bytes - filled);
        memcpy(data + filled, data, (size_t)copied);
        filled += copied;
    }
}

/* The first item along the first axis, which is not empty. A scalar stands for all its items. */
static nb_array first_item(const nb_array *array) {
    nb_array item = *array;
    if (item.ndim) {
        item.ndim--;
        memcpy(item.shape, array->shape + 1, (size_t)item.ndim * sizeof *item.shape);
    }
    return item;
}

void convert_array(const nb_array *into, const nb_array *from) {
    int64_t count = array_count(into);
    if (!count)
        return;
    if (count == array_count(from)) {
        convert_items(into->data, into->dtype, from->data, from->dtype, count);
        return;
    }
    nb_array into_item = first_item(into), from_item = first_item(from);
    int64_t into_step = array_bytes(&into_item), from_step = array_bytes(&from_item);
    int64_t given = from->ndim ? from->shape[0] : 1;
    for (int64_t k = 0; k < given; k++) {
        into_item.data = (char *)into->data + k * into_step;
        from_item.data = (char *)from->data + k * from_step;
        convert_array(&into_item, &from_item);
    }
    repeat(into->data, given * into_step, array_bytes(into));
}
