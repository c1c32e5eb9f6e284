/* What each call promises of its arguments, and that a refused one changes nothing. */
#include "tests/support/tour.h"

static double numbers[64];
#define ARRAY(ndim, ...) (&(nb_array){numbers, NB_FLOAT64, NB_HOST, ndim, {__VA_ARGS__}})

static nb_batch *open_at_tick(int64_t tick) {
    nb_batch *batch = open_configured(tour_config(""));
    step(batch, tick);
    return batch;
}

static void assert_values(nb_batch *batch, const char *name, const char *expected) {
    assert_close(name, get_values(batch, name), values_of(expected), 0, 0);
}

TEST(a_null_batch_is_refused) {
    const char *text = "";
    nb_frame *frame = (nb_frame *)numbers;
    int64_t size = 1;
    nb_status statuses[] = {nb()->init(NB_ABI, NULL, NULL),
                            nb()->configure(NULL, "{}"),
                            nb()->step(NULL, 1, &frame),
                            nb()->get(NULL, "gain", ARRAY(1, 1)),
                            nb()->set(NULL, "gain", ARRAY(1, 1)),
                            nb()->reset(NULL, 0),
                            nb()->save(NULL, NULL, 0, &size),
                            nb()->load(NULL, numbers, 8),
                            nb()->ridge(NULL, ARRAY(2, 1, 1), ARRAY(2, 1, 1), 1, NULL, NULL),
                            nb()->plan(NULL, "{}", &text),
                            nb()->describe(NULL, &text),
                            nb()->read(NULL, NULL, "x", ARRAY(0, 0)),
                            nb()->copy(NULL, NULL, "x", ARRAY(0, 0))};
    for (int k = 0; k < COUNT_OF(statuses); k++)
        ck_assert_msg(statuses[k] == NB_INVALID, "call %d gave %d", k, statuses[k]);
    ck_assert(!text && !frame && !size && nb()->error(NULL) && !nb()->schema(NULL));
    nb()->release(NULL);
    nb()->finalize(NULL);
}

TEST(other_nulls_are_named) {
    nb_batch *batch = open_at_tick(2);
    nb_frame *frame = step_frame(batch, 1);
    const char *text = "";
    nb_array view;
#define ASSERT_NAMED(call, word) ASSERT_REFUSED(batch, nb()->call, NB_INVALID, word " is NULL")
    ASSERT_NAMED(configure(batch, NULL), "config");
    ASSERT_NAMED(plan(batch, NULL, &text), "config");
    ASSERT_NAMED(plan(batch, tour_config(""), NULL), "description");
    ASSERT_NAMED(describe(batch, NULL), "description");
    ASSERT_NAMED(get(batch, NULL, ARRAY(1, 1)), "name");
    ASSERT_NAMED(get(batch, "gain", NULL), "array");
    ASSERT_NAMED(set(batch, NULL, ARRAY(1, 1)), "name");
    ASSERT_NAMED(set(batch, "gain", NULL), "array");
    ASSERT_NAMED(read(batch, NULL, "x", &view), "frame");
    ASSERT_NAMED(read(batch, frame, NULL, &view), "name");
    ASSERT_NAMED(read(batch, frame, "x", NULL), "view");
    ASSERT_NAMED(copy(batch, NULL, "x", ARRAY(3, 1, 3, 2)), "frame");
    ASSERT_NAMED(copy(batch, frame, NULL, ARRAY(3, 1, 3, 2)), "name");
    ASSERT_NAMED(copy(batch, frame, "x", NULL), "array");
    ASSERT_NAMED(save(batch, NULL, 0, NULL), "size");
    ASSERT_NAMED(load(batch, NULL, 100), "buffer");
    ASSERT_NAMED(ridge(batch, NULL, ARRAY(2, 1, 1), 1, NULL, NULL), "array");
    ASSERT_NAMED(ridge(batch, ARRAY(2, 1, 1), NULL, 1, NULL, NULL), "array");
    ck_assert_ptr_null(text);
    assert_tour_state(batch, 1, 3);
}

TEST(malformed_arrays_are_refused) {
    const struct {
        nb_array array;
        const char *word;
    } cases[] = {{{numbers, 0, NB_HOST, 2, {3, 2}}, "dtype 0"},
                 {{numbers, 5, NB_HOST, 2, {3, 2}}, "dtype 5"},
                 {{numbers, NB_FLOAT64, 2, 2, {3, 2}}, "memory 2"},
                 {{numbers, NB_FLOAT64, NB_HOST, -1, {0}}, "ndim"},
                 {{numbers, NB_FLOAT64, NB_HOST, 7, {0}}, "ndim"},
                 {{numbers, NB_FLOAT64, NB_HOST, 2, {-3, -2}}, "negative"},
                 {{numbers, NB_FLOAT64, NB_HOST, 2, {INT64_MAX, INT64_MAX}}, "too large"},
                 {{NULL, NB_FLOAT64, NB_HOST, 2, {3, 2}}, "NULL"},
                 {{(char *)numbers + 1, NB_FLOAT64, NB_HOST, 2, {3, 2}}, "misaligned"},
                 {{numbers, NB_FLOAT64, NB_HOST, 2, {2, 3}}, "[2, 3]"},
                 {{numbers, NB_FLOAT64, NB_HOST, 1, {6}}, "[6]"},
                 {{numbers, NB_FLOAT64, NB_HOST, 2, {3, 0}}, "[3, 0]"},
                 {{numbers, NB_FLOAT64, NB_HOST, 3, {3, 2, 1}}, "[3, 2, 1]"}};
    nb_batch *batch = open_at_tick(2);
    nb_frame *frame = step_frame(batch, 1);
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const nb_array *array = &cases[k].array;
        ASSERT_REFUSED(batch, nb()->get(batch, "cell.x", array), NB_INVALID, cases[k].word);
        ASSERT_REFUSED(batch, nb()->set(batch, "cell.x", array), NB_INVALID, cases[k].word);
        ASSERT_REFUSED(batch, nb()->copy(batch, frame, "x", array), NB_INVALID, cases[k].word);
    }
    nb_array not_on_gpu = {numbers, NB_FLOAT64, NB_CUDA, 2, {3, 2}};
    ASSERT_REFUSED(batch, nb()->get(batch, "cell.x", &not_on_gpu), NB_INVALID, "NB_");
    ASSERT_REFUSED(batch, nb()->set(batch, "cell.x", &not_on_gpu), NB_INVALID, "NB_");
    ASSERT_REFUSED(batch, nb()->get(batch, "cell.x", ARRAY(2, 1, 2)), NB_INVALID, "[3, 2]");
    ASSERT_REFUSED(batch, nb()->set(batch, "gain", ARRAY(1, 3)), NB_INVALID, "\"per\"");
    assert_tour_state(batch, 1, 3);
}

TEST(wrong_names_come_with_a_mend) {
    nb_batch *batch = open_at_tick(0);
    nb_frame *frame = step_frame(batch, 1);
    nb_array view = *ARRAY(0, 0), *any = ARRAY(2, 3, 2);
    ASSERT_REFUSED(batch, nb()->get(batch, "cell.xx", any), NB_INVALID, "did you mean 'cell.x'");
    ASSERT_REFUSED(batch, nb()->set(batch, "hits", any), NB_INVALID, "did you mean 'cell.hits'");
    ASSERT_REFUSED(batch, nb()->get(batch, "raster", any), NB_INVALID, "nb_read");
    ASSERT_REFUSED(batch, nb()->read(batch, frame, "count", &view), NB_INVALID, "nb_get");
    ASSERT_REFUSED(batch, nb()->set(batch, "count", any), NB_INVALID, "read-only");
    ASSERT_REFUSED(batch, nb()->set(batch, "status", ARRAY(1, 3)), NB_INVALID, "read-only");
    ASSERT_REFUSED(batch, nb()->get(batch, "\xFF%n\xC3", any), NB_INVALID, "'?%n?'");
    ck_assert_ptr_null(view.data);
}

TEST(ticks_run_from_0_to_the_limit) {
    nb_batch *batch = open_at_tick(2);
    nb_frame *frame = (nb_frame *)numbers;
    ASSERT_REFUSED(batch, nb()->step(batch, -1, &frame), NB_INVALID, "negative");
    ck_assert_ptr_null(frame);
    ASSERT_REFUSED(batch, nb()->step(batch, INT64_MAX, NULL), NB_INVALID, "2^53");
    ASSERT_REFUSED(batch, nb()->step(batch, ((int64_t)1 << 53) + 1, NULL), NB_INVALID, "2^53");
    frame = step_frame(batch, 0);
    ck_assert_int_eq(read_record(batch, frame, "x").shape[0], 0);
    ck_assert_int_eq(read_record(batch, frame, "raster").shape[1], 3);
    assert_tour_state(batch, 1, 2);
}

TEST(shapes_are_as_wide_as_the_configuration) {
    nb_batch *batch = open_at_tick(0);
    assert_values(batch, "gain", "[1]");
    assert_values(batch, "cell.rate", "[[1], [2], [3]]");
    assert_values(batch, "syn.delay", "[[[1]]]");
    assert_values(batch, "status", "[0, 0, 0]");
    ck_assert_int_eq(get_values(batch, "syn.w").count, 3 * 2 * 2);
    ck_assert_int_eq(get_values(batch, "ramp").shape[0], 20);
}

TEST(set_repeats_axes_of_length_1) {
    nb_batch *batch = open_at_tick(1);
    set_values(batch, "cell.x", values_of("[[1, 2]]"));
    assert_values(batch, "cell.x", "[[1, 2], [1, 2], [1, 2]]");
    set_values(batch, "cell.x", values_of("[[1], [2], [3]]"));
    assert_values(batch, "cell.x", "[[1, 1], [2, 2], [3, 3]]");
    set_values(batch, "cell.x", values_of("7"));
    assert_values(batch, "cell.x", "[[7, 7], [7, 7], [7, 7]]");
}

TEST(every_dtype_converts_to_every_other) {
    const void *given[] = {[NB_FLOAT32] = (float[]){-3, 0, 5},
                           [NB_FLOAT64] = (double[]){-3, 0, 5},
                           [NB_INT32] = (int32_t[]){-3, 0, 5},
                           [NB_INT64] = (int64_t[]){-3, 0, 5}};
    nb_batch *batch = open_at_tick(0);
    for (int32_t in = NB_FLOAT32; in <= NB_INT64; in++)
        for (int32_t out = NB_FLOAT32; out <= NB_INT64; out++) {
            nb_array from = {(void *)given[in], in, NB_HOST, 2, {3, 1}};
            nb_array into = {memset(numbers, 1, sizeof numbers), out, NB_HOST, 2, {3, 1}};
            size_t bytes = out == NB_FLOAT32 || out == NB_INT32 ? 12 : 24;
            set_values(batch, "cell.rate", values_of("9"));
            ASSERT_OK(batch, nb()->set(batch, "cell.rate", &from));
            ASSERT_OK(batch, nb()->get(batch, "cell.rate", &into));
            ck_assert(!memcmp(numbers, given[out], bytes) && ((char *)numbers)[bytes] == 1);
        }
}

TEST(set_is_in_order_with_steps_and_done_with_the_memory) {
    nb_batch *batch = open_at_tick(TOUR_QUEUED_TICKS);
    Values gain = values_of("0");
    set_values(batch, "gain", gain);
    *gain.at = 100;
    step(batch, TOUR_QUEUED_TICKS);
    ck_assert_double_eq(get_values(batch, "cell.x").at[5], tour_x(1, 2, TOUR_QUEUED_TICKS));
}

TEST(a_slice_keeps_the_whole_batchs_numbers) {
    nb_batch *batch = open_configured(tour_config(", 'slice': [1, 3]"));
    Values spikes = read_record(batch, step_frame(batch, 4), "raster");
    assert_close("raster", spikes, values_of("[[3, 1, 0], [3, 2, 0]]"), 0, 0);
    assert_values(batch, "cell.x", "[[6, 6], [8, 8]]");
}

TEST(reset_keeps_parameters_and_inputs_and_selects_the_noise) {
    nb_batch *batch = open_at_tick(8);
    Values first = get_values(batch, "cell.walk");
    set_values(batch, "gain", values_of("3"));
    set_values(batch, "ramp", values_of("7"));
    set_values(batch, "cell.x", values_of("-1"));
    for (int64_t run = 1; run >= 0; run--) {
        ASSERT_OK(batch, nb()->reset(batch, run));
        assert_tour_state(batch, 3, 0);
        assert_values(batch, "count", "[[0, 0], [0, 0], [0, 0]]");
        step(batch, 8);
        ck_assert_int_eq(get_values(batch, "cell.walk").at[0] == first.at[0], run == 0);
        ck_assert_double_eq(get_values(batch, "cell.seen").at[0], 7);
    }
}

TEST(a_bad_checkpoint_or_capacity_changes_nothing) {
    nb_batch *batch = open_at_tick(2);
    nb_batch *other = open_configured(tour_config(", 'seed': 1"));
    int64_t size = 0;
    ASSERT_OK(batch, nb()->save(batch, NULL, 0, &size));
    char *saved = NEW_ARRAY(test_arena, char, size);
    ASSERT_REFUSED(batch, nb()->save(batch, saved, size - 1, &(int64_t){0}), NB_INVALID,
                   "capacity");
    ASSERT_OK(batch, nb()->save(batch, saved, size, &size));
    step(batch, TOUR_QUEUED_TICKS);
    ASSERT_REFUSED(other, nb()->load(other, saved, size), NB_INVALID, "another configuration");
    ASSERT_REFUSED(batch, nb()->load(batch, saved, size - 1), NB_INVALID, "short");
    ASSERT_REFUSED(batch, nb()->load(batch, saved, -1), NB_INVALID, "short");
    saved[size / 2] ^= 1;
    ASSERT_REFUSED(batch, nb()->load(batch, saved, size), NB_INVALID, "altered");
    assert_tour_state(batch, 1, 2 + TOUR_QUEUED_TICKS);
    saved[size / 2] ^= 1;
    ASSERT_OK(batch, nb()->load(batch, saved, size));
    assert_tour_state(batch, 1, 2);
}

TEST(ridge_needs_no_configuration_and_refuses_what_it_cannot_solve) {
    nb_batch *batch = open_batch(NULL);
    nb_array x = as_array(values_of("[[1, 1], [2, 2], [3, 3]]"));
    nb_array y = as_array(values_of("[[1], [2], [3]]"));
    ASSERT_REFUSED(batch, nb()->ridge(batch, &x, &y, -1, ARRAY(2, 2, 1), NULL), NB_INVALID,
                   "lambda");
    ASSERT_REFUSED(batch, nb()->ridge(batch, &x, &y, 0, ARRAY(2, 2, 1), NULL), NB_INVALID,
                   "singular");
    ASSERT_OK(batch, nb()->ridge(batch, &x, &y, 2, NULL, ARRAY(2, 3, 1)));
    ck_assert_double_eq_tol(numbers[2], 3.0 / 30, 1e-12);
}
