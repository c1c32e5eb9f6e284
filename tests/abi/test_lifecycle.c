/* Opening, planning, configuring and ending a batch. */
#include "tests/support/tour.h"

static int64_t described(nb_batch *batch, const char *section, const char *key) {
    json_t *number = json_object_get(json_object_get(describe(batch), section), key);
    ck_assert_msg(json_is_integer(number), "the description lacks %s.%s", section, key);
    return json_integer_value(number);
}

TEST(the_constants_keep_their_values) {
    int64_t statuses[] = {NB_OK,     NB_INVALID,  NB_WRONG_STATE, NB_NO_MEMORY,
                          NB_DEVICE, NB_COMPILER, NB_IO,          NB_WRONG_VERSION};
    for (int k = 0; k < COUNT_OF(statuses); k++)
        ck_assert_int_eq(statuses[k], k);
    ck_assert(NB_FLOAT32 == 1 && NB_FLOAT64 == 2 && NB_INT32 == 3 && NB_INT64 == 4);
    ck_assert(NB_HOST == 0 && NB_CUDA == 1 && NB_ABI == 1 && NB_MAX_DIMS == 6);
}

TEST(schemas_and_the_version_need_no_batch) {
    const char *const names[] = {"config", "options", "description"};
    for (int k = 0; k < COUNT_OF(names); k++)
        ck_assert_str_eq(
            nb()->schema(names[k]),
            file_text(source_path(formatted(test_arena, "schemas/%s.json", names[k]))));
    ck_assert_ptr_null(nb()->schema("../config"));
    ck_assert_str_eq(nb()->version(), PACKAGE_VERSION);
}

TEST(a_failed_init_gives_a_handle_for_the_message) {
    const struct {
        int32_t abi;
        const char *options;
        nb_status status;
        const char *words;
    } cases[] = {{2, NULL, NB_WRONG_VERSION, "abi 2"},
                 {NB_ABI, "{\n  device", NB_INVALID, "line 2, column 3"},
                 {NB_ABI, "[]", NB_INVALID, "object"},
                 {NB_ABI, "{\"thread\": 1}", NB_INVALID, "did you mean 'threads'"},
                 {NB_ABI, "{\"threads\": 0}", NB_INVALID, "/threads"},
                 {NB_ABI, "{\"device\": \"gpu\"}", NB_INVALID, "auto, cpu, cuda"}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        nb_batch *batch = NULL;
        ASSERT_REFUSED(batch, nb()->init(cases[k].abi, cases[k].options, &batch), cases[k].status,
                       cases[k].words);
        ASSERT_REFUSED(batch, nb()->configure(batch, "{}"), NB_WRONG_STATE, "nb_init failed");
        nb()->finalize(batch);
    }
}

TEST(calls_before_configure_are_in_the_wrong_state) {
    nb_batch *batch = open_batch(NULL);
    nb_array one = as_array(values_of("[1]"));
    int64_t size = 0;
    ASSERT_REFUSED(batch, nb()->configure(batch, "{}"), NB_INVALID, "version");
#define ASSERT_TOO_EARLY(call) ASSERT_REFUSED(batch, nb()->call, NB_WRONG_STATE, "nb_configure")
    ASSERT_TOO_EARLY(step(batch, 1, NULL));
    ASSERT_TOO_EARLY(get(batch, "gain", &one));
    ASSERT_TOO_EARLY(set(batch, "gain", &one));
    ASSERT_TOO_EARLY(reset(batch, 0));
    ASSERT_TOO_EARLY(save(batch, NULL, 0, &size));
    ASSERT_TOO_EARLY(load(batch, &size, 8));
    ck_assert(json_is_false(json_object_get(describe(batch), "configured")));
    configure(batch, tour_config(""));
    assert_tour_state(batch, 1, 0);
}

static const char *lone_state(const char *value, int64_t simulations) {
    return json_text("{'version': 1, 'dt': 1, 'method': 'euler', 'populations': {'a': {'state':"
                     " {'v': %s}}}, 'batch': [{'axis': 'trial', 'count': %lld}]}",
                     value, (long long)simulations);
}

TEST(after_a_refused_configure_the_old_one_runs_on) {
    const struct {
        const char *config;
        nb_status status;
        const char *words;
    } cases[] = {{"{\"version\": 1,}", NB_INVALID, "line 1, column 15"},
                 {"{\"version\": 2}", NB_WRONG_VERSION, "version 2"},
                 {lone_state("'1 + p'", 1), NB_INVALID, "/populations/a/state/v, column 5"},
                 {lone_state("{'file': 'absent.npy'}", 1), NB_IO, "absent.npy"},
                 {lone_state("0", 1 << 30), NB_NO_MEMORY, "would fit"}};
    nb_batch *batch = open_batch("{\"memory_limit\": 100000000}");
    configure(batch, tour_config(""));
    for (int k = 0; k < COUNT_OF(cases); k++) {
        step(batch, TOUR_QUEUED_TICKS);
        ASSERT_REFUSED(batch, nb()->configure(batch, cases[k].config), cases[k].status,
                       cases[k].words);
        assert_tour_state(batch, 1, (k + 1) * TOUR_QUEUED_TICKS);
    }
}

TEST(plan_compiles_and_allocates_nothing_and_leaves_the_batch_alone) {
    nb_batch *batch = open_configured(tour_config(""));
    const char *text = NULL;
    step(batch, 2);
    json_t *before = json_object_get(describe(batch), "counters");
    ASSERT_OK(batch, nb()->plan(batch, lone_state("0", 1000), &text));
    nb()->error(batch); /* which leaves the text valid */
    ck_assert_int_eq(json_integer_value(json_object_get(parse_json(text), "simulations")), 1000);
    ck_assert(json_equal(before, json_object_get(describe(batch), "counters")));
    assert_tour_state(batch, 1, 2);
}

TEST(a_configuration_replaces_one_that_it_does_not_fit_beside) {
    nb_batch *sizer = open_configured(tour_config(""));
    int64_t limit = described(sizer, "memory", "device_bytes");
    nb_batch *batch = open_batch(json_text("{'memory_limit': %lld}", (long long)limit));
    for (int k = 0; k < 2; k++) {
        configure(batch, tour_config(""));
        step(batch, 3);
        assert_tour_state(batch, 1, 3);
    }
}

TEST(batches_are_independent) {
    nb_batch *first = open_configured(tour_config("")), *second = open_configured(tour_config(""));
    set_values(second, "gain", values_of("3"));
    step(first, TOUR_QUEUED_TICKS);
    step(second, 5);
    ASSERT_REFUSED(first, nb()->step(first, -1, NULL), NB_INVALID, "ticks");
    ck_assert_str_eq(nb()->error(second), "");
    assert_tour_state(first, 1, TOUR_QUEUED_TICKS);
    close_batch(first);
    step(second, 5);
    assert_tour_state(second, 3, 10);
}
