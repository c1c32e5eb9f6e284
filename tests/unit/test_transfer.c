/* convert_array against values worked out by hand, and each back end against convert_array. */
#include "tests/support/backend.h"

#include <math.h>

#define EACH_DTYPE(dtype) for (int32_t dtype = NB_FLOAT32; dtype <= NB_INT64; dtype++)

static const double reals[] = {2.9,  -2.9,   NAN,  INFINITY, -INFINITY, 3e9,
                               -3e9, 0x1p63, -0.0, 1e-40,    1e300,     16777217};
static const int64_t integers[] = {INT64_MIN, INT64_MAX, -1, 1LL << 31,
                                   (1LL << 60) + (1LL << 36) + 1};
static const nb_array edges[] = {{(void *)reals, NB_FLOAT64, NB_HOST, 1, {COUNT_OF(reals)}},
                                 {(void *)integers, NB_INT64, NB_HOST, 1, {COUNT_OF(integers)}}};

TEST(reals_truncate_and_saturate) {
    const int32_t narrow[] = {2,         -2,        INT32_MIN, INT32_MAX, INT32_MIN, INT32_MAX,
                              INT32_MIN, INT32_MAX, 0,         0,         INT32_MAX, 16777217};
    const int64_t wide[] = {2,           -2,        INT64_MIN, INT64_MAX, INT64_MIN, 3000000000,
                            -3000000000, INT64_MAX, 0,         0,         INT64_MAX, 16777217};
    ck_assert_mem_eq(as_dtype(NB_INT32, edges[0]).data, narrow, sizeof narrow);
    ck_assert_mem_eq(as_dtype(NB_INT64, edges[0]).data, wide, sizeof wide);
}

TEST(integers_saturate_and_round_once) {
    const int32_t narrow[] = {INT32_MIN, INT32_MAX, -1, INT32_MAX, INT32_MAX};
    const float rounded[] = {-0x1p63F, 0x1p63F, -1, 0x1p31F, 0x1.000002p60F};
    ck_assert_mem_eq(as_dtype(NB_INT32, edges[1]).data, narrow, sizeof narrow);
    ck_assert_mem_eq(as_dtype(NB_FLOAT32, edges[1]).data, rounded, sizeof rounded);
}

TEST(axes_of_length_1_repeat) {
    const float expected[] = {1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3};
    nb_array into = host_array(NB_FLOAT32, SHAPE(2, 3, 2));
    convert_array(&into, &(nb_array){(int32_t[]){1, 2, 3}, NB_INT32, NB_HOST, 3, {1, 3, 1}});
    ck_assert_mem_eq(into.data, expected, sizeof expected);
}

static void check(void *array) {
    check_array("gain", array);
}

TEST(bad_arrays_are_refused) {
    double room[2];
    ASSERT_FAILURE(outcome_of(check, NULL), NB_INVALID, "gain: the array is NULL");
    struct {
        nb_array array;
        const char *word;
    } cases[] = {{{room, 5, NB_HOST, 0, {0}}, "dtype 5"},
                 {{room, NB_INT32, 2, 0, {0}}, "memory 2"},
                 {{room, NB_INT32, NB_HOST, 7, {0}}, "ndim is 7"},
                 {{room, NB_INT32, NB_HOST, 2, {1, -1}}, "shape[1] is -1"},
                 {{room, NB_INT32, NB_HOST, 2, {1LL << 31, 1LL << 31}}, "too large"},
                 {{NULL, NB_INT32, NB_HOST, 0, {0}}, "data is NULL"},
                 {{(char *)room + 4, NB_INT64, NB_HOST, 0, {0}}, "misaligned"}};
    for (int k = 0; k < COUNT_OF(cases); k++)
        ASSERT_FAILURE(outcome_of(check, &cases[k].array), NB_INVALID, cases[k].word);
    ASSERT_FAILURE(outcome_of(check, &(nb_array){NULL, NB_INT32, NB_HOST, 1, {0}}), NB_OK, "");
}

/* The same bits, but for those of a NaN. */
static void assert_same(const char *route, nb_array got, nb_array expected, nb_array from) {
    int64_t size = dtype_size(got.dtype), count = array_count(&got);
    if (memcmp(got.data, expected.data, count * size) == 0)
        return;
    const double *a = as_dtype(NB_FLOAT64, got).data, *b = as_dtype(NB_FLOAT64, expected).data;
    for (int64_t k = 0; k < count; k++)
        if (memcmp((char *)got.data + k * size, (char *)expected.data + k * size, size) != 0)
            ck_assert_msg(isnan(a[k]) && isnan(b[k]), "%s, %s %s to %s %s: item %ld is %g, not %g",
                          route, dtype_name(from.dtype),
                          shape_text(test_arena, from.ndim, from.shape), dtype_name(got.dtype),
                          shape_text(test_arena, got.ndim, got.shape), k, a[k], b[k]);
}

/* Converts `from` by every route that there is. */
static void try_routes(Device *device, int32_t dtype, const int64_t *shape, nb_array from) {
    const DeviceOps *ops = device->ops;
    nb_array expected = host_array(dtype, shape), host = host_array(dtype, shape);
    nb_array into = device_array(device, dtype, shape), resident = to_device(device, from);
    nb_array pinned = pinned_array(device, dtype, shape),
             lent = pinned_array(device, from.dtype, from.shape);
    convert_array(&expected, &from);
    ops->read(device, &host, &resident);
    assert_same("read", host, expected, from);
    ops->read(device, &pinned, &resident);
    assert_same("read to pinned memory", pinned, expected, from);

    const char *const routes[] = {"write", "write from pinned memory", "write from the device",
                                  "read to the device", "deliver"};
    for (int k = 0; k < COUNT_OF(routes); k++) {
        ops->zero(device, into.data, array_bytes(&into));
        ops->read(device, &host, &into);
        convert_array(&lent, &from);
        if (k < 3)
            ops->write(device, &into, k == 0 ? &from : k == 1 ? &lent : &resident);
        else if (k == 3)
            ops->read(device, &into, &resident);
        else
            ops->deliver(device, &into, &lent);
        memset(lent.data, 0x55, array_bytes(&lent)); /* it is ours again */
        ops->read(device, &host, &into);
        assert_same(routes[k], host, expected, from);
    }
}

BACKEND_TEST(edge_values_convert_between_all_dtypes) {
    EACH_DTYPE(into)
    EACH_DTYPE(from)
    for (int k = 0; k < COUNT_OF(edges); k++) {
        nb_array values = as_dtype(from, edges[k]);
        try_routes(device, into, values.shape, values);
        for (int item = 0; item < 3; item++)
            try_routes(
                device, into, SHAPE(2),
                (nb_array){(char *)values.data + item * dtype_size(from), from, NB_HOST, 0, {0}});
    }
}

BACKEND_TEST(every_choice_of_axes_repeats) {
    const int64_t whole[NB_MAX_DIMS] = {3, 2, 1, 5, 2, 7};
    for (int kept = 0; kept < 1 << NB_MAX_DIMS; kept++) {
        int64_t shape[NB_MAX_DIMS];
        for (int d = 0; d < NB_MAX_DIMS; d++)
            shape[d] = kept >> d & 1 ? whole[d] : 1;
        try_routes(device, NB_FLOAT32 + kept % 4, whole,
                   random_array(NB_FLOAT32 + kept / 3 % 4, shape, 1e6));
    }
}

/* The GPU changes its route at 1 and 4 MiB, and stages through 8 segments of 2 MiB. */
BACKEND_TEST(sizes_around_the_staging_boundaries) {
    enum { MIB = (1 << 20) / 8 };
    const int64_t counts[] = {MIB - 1, MIB, 2 * MIB, 2 * MIB + 1, 4 * MIB};
    for (int k = 0; k < COUNT_OF(counts); k++) {
        nb_array from = random_array(NB_FLOAT64, SHAPE(counts[k]), 1e6);
        try_routes(device, NB_FLOAT64, from.shape, from);
        try_routes(device, NB_INT32, from.shape, from);
    }
    try_routes(device, NB_FLOAT32, SHAPE(3, 2, MIB + 1),
               random_array(NB_INT64, SHAPE(3, 1, MIB + 1), 1e6));
}

BACKEND_TEST(arrays_larger_than_the_staging_ring) {
    nb_array from = random_array(NB_FLOAT64, SHAPE((19 << 20) / 8 + 3), 1e6);
    try_routes(device, NB_FLOAT64, from.shape, from);
    try_routes(device, NB_INT64, from.shape, from);
}

BACKEND_TEST(many_writes_without_a_read_all_arrive) {
    enum { WRITES = 100, ITEMS = 50001 };
    nb_array from = random_array(NB_FLOAT64, SHAPE(WRITES, ITEMS), 1);
    nb_array into = device_array(device, NB_FLOAT64, from.shape),
             row = host_array(NB_FLOAT64, SHAPE(ITEMS));
    for (int64_t k = 0; k < WRITES; k++) {
        memcpy(row.data, (double *)from.data + k * ITEMS, array_bytes(&row));
        device->ops->write(
            device,
            &(nb_array){(double *)into.data + k * ITEMS, NB_FLOAT64, into.memory, 1, {ITEMS}},
            &row);
    }
    assert_same("writes", to_host(device, into), from, from);
}

typedef struct Move {
    Device *device;
    void (*operation)(Device *, const nb_array *, const nb_array *);
    nb_array into, from;
} Move;

static void move(void *context) {
    const Move *call = context;
    call->operation(call->device, &call->into, &call->from);
}

static void assert_refused(Device *device, nb_array callers, const char *word) {
    const DeviceOps *ops = device->ops;
    nb_array own = device_array(device, callers.dtype, callers.shape);
    ASSERT_FAILURE(outcome_of(move, &(Move){device, ops->write, own, callers}), NB_INVALID, word);
    ASSERT_FAILURE(outcome_of(move, &(Move){device, ops->read, callers, own}), NB_INVALID, word);
    own = host_array(callers.dtype, callers.shape);
    ASSERT_FAILURE(outcome_of(move, &(Move){device, ops->deliver, callers, own}), NB_INVALID, word);
}

BACKEND_TEST(arrays_in_the_wrong_memory_are_refused) {
    nb_array array = host_array(NB_FLOAT64, SHAPE(64));
    array.memory = NB_CUDA;
    assert_refused(device, array, "NB_HOST");
    if (device->is_host)
        return;
    array = device_array(device, NB_FLOAT64, SHAPE(64));
    array.shape[0] = 1 << 20;
    assert_refused(device, array, "past the end");
    array.shape[0] = 64;
    array.memory = NB_HOST;
    assert_refused(device, array, "mark it NB_CUDA");
    try_routes(device, NB_FLOAT64, edges[0].shape, edges[0]);
}
