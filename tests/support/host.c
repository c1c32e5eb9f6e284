#include "tests/support/host.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_BATCHES = 256 };

static nb_batch *open_batches[MOST_BATCHES];

const char *library_path(void) {
    return setting("NEUROBATCH_LIBRARY", build_path(".libs/libneurobatch.so"));
}

const char *test_device(void) {
    return setting("NEUROBATCH_TEST_DEVICE", "cpu");
}

bool on_gpu(void) {
    return strncmp(test_device(), "cuda", 4) == 0;
}

static void *find_function(void *handle, const char *name) {
    void *function = dlsym(handle, name);
    ck_assert_msg(function, "%s", dlerror());
    return function;
}

const Library *nb(void) {
    static Library library;
    if (!library.version) {
        void *handle = dlopen(library_path(), RTLD_NOW | RTLD_LOCAL);
        ck_assert_msg(handle, "%s", dlerror());
#define FIND(name) library.name = find_function(handle, "nb_" #name);
        NB_FUNCTIONS(FIND)
    }
    return &library;
}

static void drop_json(void *json) {
    json_decref(json);
}

json_t *parse_json(const char *text) {
    json_error_t error;
    json_t *json = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    ck_assert_msg(json, "line %d: %s in: %.1000s", error.line, error.text, text);
    arena_defer(test_arena, drop_json, json);
    return json;
}

const char *test_options(const char *extra) {
    json_t *options = parse_json("{}");
    json_object_set_new(options, "device", json_string(test_device()));
    json_object_set_new(options, "cache_dir", json_string(build_path("test-cache")));
    json_object_update(options, parse_json(extra ? extra : "{}"));
    char *text = json_dumps(options, 0);
    arena_defer(test_arena, free, text);
    return text;
}

static nb_batch **slot_of(const nb_batch *batch) {
    int k = 0;
    while (k < MOST_BATCHES && open_batches[k] != batch)
        k++;
    ck_assert_msg(k < MOST_BATCHES, "too many open batches, or not one of open_batch()");
    return &open_batches[k];
}

static void close_slot(void *context) {
    nb_batch **slot = context;
    nb()->finalize(*slot);
    *slot = NULL;
}

nb_batch *open_batch(const char *extra_options) {
    nb_batch **slot = slot_of(NULL);
    nb_status status = nb()->init(NB_ABI, test_options(extra_options), slot);
    arena_defer(test_arena, close_slot, (void *)slot);
    ASSERT_OK(*slot, status);
    return *slot;
}

void close_batch(nb_batch *batch) {
    close_slot((void *)slot_of(batch));
}

void configure(nb_batch *batch, const char *config) {
    ASSERT_OK(batch, nb()->configure(batch, config));
}

nb_batch *open_configured(const char *config) {
    nb_batch *batch = open_batch(NULL);
    configure(batch, config);
    return batch;
}

void step(nb_batch *batch, int64_t ticks) {
    ASSERT_OK(batch, nb()->step(batch, ticks, NULL));
}

static void release_frame(void *frame) {
    nb()->release(frame);
}

nb_frame *step_frame(nb_batch *batch, int64_t ticks) {
    nb_frame *frame = NULL;
    ASSERT_OK(batch, nb()->step(batch, ticks, &frame));
    arena_defer(test_arena, release_frame, frame);
    return frame;
}

json_t *describe(nb_batch *batch) {
    const char *text = NULL;
    ASSERT_OK(batch, nb()->describe(batch, &text));
    return parse_json(text);
}

static Values new_values(int64_t ndim, const int64_t *shape) {
    Values values = {.count = 1, .ndim = ndim};
    for (int64_t d = 0; d < ndim; d++)
        values.count *= values.shape[d] = shape[d];
    values.at = NEW_ARRAY(test_arena, double, values.count);
    return values;
}

nb_array as_array(Values values) {
    nb_array array = {values.at, NB_FLOAT64, NB_HOST, values.ndim, {0}};
    memcpy(array.shape, values.shape, sizeof array.shape);
    return array;
}

Values get_values(nb_batch *batch, const char *name) {
    json_t *entry = json_object_get(json_object_get(describe(batch), "arrays"), name);
    ck_assert_msg(entry, "the description has no array '%s'", name);
    Values lengths = json_values(json_object_get(entry, "shape"));
    int64_t shape[NB_MAX_DIMS] = {0};
    for (int64_t d = 0; d < lengths.count; d++)
        shape[d] = max64(0, (int64_t)lengths.at[d]);
    Values values = new_values(lengths.count, shape);
    nb_array array = as_array(values);
    ASSERT_OK(batch, nb()->get(batch, name, &array));
    return values;
}

static double item_of(const nb_array *view, int64_t k) {
    switch (view->dtype) {
    case NB_FLOAT32: return ((const float *)view->data)[k];
    case NB_INT32: return ((const int32_t *)view->data)[k];
    case NB_INT64: return (double)((const int64_t *)view->data)[k];
    default: return ((const double *)view->data)[k];
    }
}

Values read_record(nb_batch *batch, nb_frame *frame, const char *name) {
    nb_array view;
    ASSERT_OK(batch, nb()->read(batch, frame, name, &view));
    Values values = new_values(view.ndim, view.shape);
    for (int64_t k = 0; k < values.count; k++)
        values.at[k] = item_of(&view, k);
    return values;
}

void set_values(nb_batch *batch, const char *name, Values values) {
    nb_array array = as_array(values);
    ASSERT_OK(batch, nb()->set(batch, name, &array));
}

static double *flatten(double *into, const json_t *json, const Values *values, int64_t depth) {
    if (depth == values->ndim) {
        *into = json_is_null(json) ? NAN : json_number_value(json);
        return into + 1;
    }
    if ((int64_t)json_array_size(json) != values->shape[depth])
        ck_abort_msg("a list of numbers is ragged");
    for (size_t k = 0; k < json_array_size(json); k++)
        into = flatten(into, json_array_get(json, k), values, depth + 1);
    return into;
}

Values json_values(const json_t *json) {
    int64_t ndim = 0, shape[NB_MAX_DIMS] = {0};
    for (const json_t *list = json; json_is_array(list) && ndim < NB_MAX_DIMS;
         list = json_array_get(list, 0))
        shape[ndim++] = (int64_t)json_array_size(list);
    Values values = new_values(ndim, shape);
    flatten(values.at, json, &values, 0);
    return values;
}

Values values_of(const char *json) {
    return json_values(parse_json(json));
}

static bool is_close(double got, double expected, double rtol, double atol) {
    return got == expected || (isnan(got) && isnan(expected)) ||
           (isfinite(expected) && fabs(got - expected) <= atol + rtol * fabs(expected));
}

void assert_close(const char *what, Values got, Values expected, double rtol, double atol) {
    const char *shape = shape_text(test_arena, got.ndim, got.shape);
    const char *expected_shape = shape_text(test_arena, expected.ndim, expected.shape);
    ck_assert_msg(same_text(shape, expected_shape), "%s: shape %s, expected %s", what, shape,
                  expected_shape);
    int64_t first = 0, wrong = 0, index[NB_MAX_DIMS] = {0};
    for (int64_t k = 0; k < got.count; k++)
        if (!is_close(got.at[k], expected.at[k], rtol, atol) && !wrong++)
            first = k;
    if (!wrong)
        return;
    for (int64_t d = got.ndim - 1, rest = first; d >= 0; rest /= got.shape[d--])
        index[d] = rest % got.shape[d];
    ck_abort_msg("%s%s is %.17g, expected %.17g (%" PRId64 " of %" PRId64 " differ)", what,
                 shape_text(test_arena, got.ndim, index), got.at[first], expected.at[first], wrong,
                 got.count);
}
