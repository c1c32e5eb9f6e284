/* Frames, and work that is queued. No test here looks at a clock: one that waits for the endless
 * step would never end. */
#include "tests/support/process.h"
#include "tests/support/tour.h"

#include <glob.h>
#include <malloc.h>

/* Years of work. */
#define ENDLESS ((int64_t)1 << 52)

static nb_frame *unreleased_frame(nb_batch *batch, int64_t ticks) {
    nb_frame *frame = NULL;
    ASSERT_OK(batch, nb()->step(batch, ticks, &frame));
    return frame;
}

static void assert_samples(nb_frame *frame, int64_t first_tick, int64_t count) {
    Values x = read_record(NULL, frame, "x"), ticks = read_record(NULL, frame, "x.tick");
    ck_assert(x.shape[0] == count && ticks.count == count);
    for (int64_t k = 0; k < x.count; k++) {
        int64_t sample = k / (TOUR_SIMULATIONS * TOUR_NEURONS), tick = first_tick + sample;
        if (x.at[k] != tour_x(1, k / TOUR_NEURONS % TOUR_SIMULATIONS, tick) ||
            ticks.at[sample] != tick)
            ck_abort_msg("tick %lld has x = %g", (long long)tick, x.at[k]);
    }
}

static bool has_pending_work(nb_batch *batch) {
    return json_integer_value(json_object_get(describe(batch), "pending_ticks")) > 0;
}

TEST(a_null_frame_skips_only_its_own_records) {
    nb_batch *batch = open_configured(tour_config(""));
    nb_frame *first = step_frame(batch, 3);
    step(batch, 4);
    assert_samples(step_frame(batch, 5), 7, 5);
    assert_samples(first, 0, 3);
}

TEST(a_frame_and_its_views_outlive_everything) {
    nb_batch *batch = open_configured(tour_config(""));
    nb_frame *viewed = step_frame(batch, 4), *before_reset = step_frame(batch, TOUR_QUEUED_TICKS);
    nb_array view, again;
    ASSERT_OK(batch, nb()->read(batch, viewed, "x", &view));
    ASSERT_OK(batch, nb()->reset(batch, 0));
    nb_frame *before_configure = step_frame(batch, TOUR_QUEUED_TICKS);
    configure(batch, tour_config(", 'slice': [1, 3]"));
    nb()->release(unreleased_frame(batch, 6));
    configure(batch, tour_config(""));
    nb_frame *before_finalize = step_frame(batch, 4 * TOUR_QUEUED_TICKS);
    close_batch(batch);
    assert_samples(before_finalize, 0, 4096);
    assert_samples(before_configure, 0, 4096);
    assert_samples(before_reset, 4, 4092);
    ck_assert_float_eq(((float *)view.data)[23], tour_x(1, 2, 3));
    ASSERT_OK(NULL, nb()->read(NULL, viewed, "x", &again));
    ck_assert_ptr_eq(again.data, view.data);
}

/* Neuron n of simulation s fires in the ticks k where k + 3 s + 5 n is a multiple of `period`. */
static const char *regular_raster(const char *record) {
    return json_text("{'version': 1, 'dt': 1, 'method': 'euler', 'parameters': {'period': 7},"
                     "'populations': {'a': {'size': 37, 'spike': {'when': '(t + 3 * index(s) + 5 * "
                     "i) %% period == 0'}}},"
                     "'batch': [{'axis': 's', 'count': 40}], 'slice': [3, 40], 'record': "
                     "{'raster': {'spikes': 'a'%s}}}",
                     record);
}

static void assert_regular_rows(nb_frame *frame, int64_t first, int64_t ticks, int period,
                                int stride) {
    nb_array view;
    ASSERT_OK(NULL, nb()->read(NULL, frame, "raster", &view));
    const int64_t *row = view.data, *end = row + 3 * view.shape[0];
    for (int64_t k = first; k < first + ticks; k++)
        for (int64_t s = 3; s < 40; s += stride)
            for (int64_t n = 0; n < 37; n += stride) {
                if ((k + 3 * s + 5 * n) % period)
                    continue;
                if (row == end || row[0] != k || row[1] != s || row[2] != n)
                    ck_abort_msg("the spike (%d, %d, %d) is not in its place", (int)k, (int)s,
                                 (int)n);
                row += 3;
            }
    ck_assert_ptr_eq(row, end);
}

/* Several chunks of bits and megabytes of rows; later frames write over the first one's. */
TEST_EACH(rows_are_the_same_on_any_number_of_threads, 2) {
    enum { TICKS = 601 };
    static const int periods[] = {7, 9, 5, 1000};
    nb_batch *batch = open_batch(json_text("{'threads': %d}", _i ? 5 : 1));
    configure(batch, regular_raster(""));
    for (int k = 0; k < COUNT_OF(periods); k++) {
        set_values(batch, "period", values_of(formatted(test_arena, "%d", periods[k])));
        nb_frame *frame = unreleased_frame(batch, TICKS);
        assert_regular_rows(frame, k * TICKS, TICKS, periods[k], 1);
        nb()->release(frame);
    }
}

TEST(rows_keep_the_listed_numbers_across_chunks) {
    nb_batch *batch = open_configured(
        regular_raster(", 'simulations': [3, 15, 27, 39], 'neurons': [0, 12, 24, 36]"));
    assert_regular_rows(step_frame(batch, 2100), 0, 2100, 7, 12);
}

static int64_t heap_in_use(void) {
    return (int64_t)(mallinfo2().uordblks + mallinfo2().hblkhd);
}

TEST(rows_may_pass_the_limit_but_are_then_not_kept) {
    enum { LIMIT = 1 << 20 };
    nb_batch *batch = open_batch(json_text("{'memory_limit': %d}", LIMIT));
    configure(batch, regular_raster(""));
    nb_frame *frame = unreleased_frame(batch, 601);
    assert_regular_rows(frame, 0, 601, 7, 1);
    int64_t with_rows = heap_in_use();
    nb()->release(frame);
    ck_assert_int_gt(with_rows - heap_in_use(), 2 * LIMIT);
}

TEST(any_batch_may_receive_a_frames_message) {
    nb_batch *batch = open_configured(tour_config("")), *other = open_batch(NULL);
    nb_array view;
    ASSERT_REFUSED(other, nb()->read(other, step_frame(batch, 1), "rastr", &view), NB_INVALID,
                   "did you mean 'raster'");
    ck_assert_str_eq(nb()->error(batch), "");
}

TEST(frames_count_against_the_limit_until_released) {
    enum { LIMIT = 1 << 20, TICKS = 4096, LEAST_BYTES = TICKS * 6 * sizeof(float) };
    nb_batch *batch = open_batch(json_text("{'memory_limit': %d}", LIMIT));
    nb_frame *held[LIMIT / LEAST_BYTES + 1];
    int count = 0;
    configure(batch, tour_config(""));
    while (count < COUNT_OF(held) - 1 && nb()->step(batch, TICKS, &held[count]) == NB_OK) {
        ASSERT_OK(batch, nb()->reset(batch, 0));
        count++;
    }
    ck_assert_int_ge(count, LIMIT / LEAST_BYTES / 2);
    ASSERT_REFUSED(batch, nb()->step(batch, TICKS, &held[count]), NB_NO_MEMORY, "release frames");
    ck_assert_ptr_null(held[count]);
    assert_tour_state(batch, 1, 0);
    nb()->release(held[0]);
    held[0] = unreleased_frame(batch, TICKS);
    for (int k = 0; k < count; k++) {
        assert_samples(held[k], 0, TICKS);
        nb()->release(held[k]);
    }
}

TEST(a_frame_that_cannot_fit_is_refused_at_once) {
    nb_batch *batch = open_configured(
        json_text("{'version': 1, 'dt': 1, 'method': 'euler', 'populations': {'a': {'state':"
                  " {'v': 0}}}, 'record': {'v': {'of': 'a.v'}}}"));
    nb_frame *frame = NULL;
    ASSERT_REFUSED(batch, nb()->step(batch, ENDLESS, &frame), NB_NO_MEMORY, "shorter steps");
    ck_assert_double_eq(read_record(batch, step_frame(batch, 1), "v.tick").at[0], 0);
}

TEST(a_read_waits_for_its_frame_alone) {
    nb_batch *batch = open_configured(tour_config(""));
    nb_frame *frame = step_frame(batch, TOUR_QUEUED_TICKS);
    step(batch, ENDLESS);
    assert_samples(frame, 0, 4096);
    ck_assert(has_pending_work(batch));
}

/* The tests of faults and threads rely on it. */
TEST(a_long_step_goes_to_a_thread) {
    nb_batch *batch = open_configured(tour_config(""));
    glob_t before, after;
    bool has_new = false;
    glob("/proc/self/task/*", 0, NULL, &before);
    step(batch,
         json_object_get(describe(batch), "threads") ? TOUR_QUEUED_TICKS : TOUR_QUEUED_GPU_TICKS);
    glob("/proc/self/task/*", 0, NULL, &after);
    for (size_t k = 0; k < after.gl_pathc; k++) {
        size_t same = 0;
        while (same < before.gl_pathc && !same_text(before.gl_pathv[same], after.gl_pathv[k]))
            same++;
        has_new |= same == before.gl_pathc;
    }
    globfree(&before);
    globfree(&after);
    ck_assert(has_new);
}

TEST_EACH(finalize_drops_work_that_no_frame_needs, 4) {
    open_configured(tour_config("")); /* a GPU's context has threads too */
    int threads = running_threads();
    nb_batch *batch = open_configured(tour_config(""));
    nb_frame *earlier = _i == 1 ? unreleased_frame(batch, TOUR_QUEUED_TICKS) : NULL,
             *endless = NULL;
    ASSERT_OK(batch, nb()->step(batch, ENDLESS, _i >= 2 ? &endless : NULL));
    if (_i == 2)
        nb()->release(endless);
    close_batch(batch);
    if (_i == 3)
        nb()->release(endless);
    if (earlier)
        assert_samples(earlier, 0, 4096);
    nb()->release(earlier);
    ck_assert(threads_fall_to(threads));
}

TEST_EACH(reset_load_and_configure_drop_it_too, 3) {
    nb_batch *batch = open_configured(tour_config(""));
    char saved[8 << 10];
    int64_t size = 0;
    ASSERT_OK(batch, nb()->save(batch, saved, sizeof saved, &size));
    nb()->release(unreleased_frame(batch, ENDLESS));
    ASSERT_OK(batch, _i == 0   ? nb()->reset(batch, 0)
                     : _i == 1 ? nb()->load(batch, saved, size)
                               : nb()->configure(batch, tour_config("")));
    assert_samples(step_frame(batch, TOUR_QUEUED_TICKS), 0, 4096);
    assert_tour_state(batch, 1, TOUR_QUEUED_TICKS);
}

TEST(plan_and_ridge_do_not_wait_for_the_queue) {
    nb_batch *batch = open_configured(tour_config(""));
    Values weight = values_of("[[0]]");
    nb_array two = as_array(values_of("[[2]]")), into = as_array(weight);
    const char *plan = NULL;
    step(batch, ENDLESS);
    ASSERT_OK(batch, nb()->plan(batch, tour_config(""), &plan));
    ASSERT_OK(batch, nb()->ridge(batch, &two, &two, 4, &into, NULL));
    ck_assert_double_eq_tol(*weight.at, 0.5, 1e-12);
    ck_assert(has_pending_work(batch));
}
