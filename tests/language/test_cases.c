/* One test for each file in tests/cases/, whose README gives the format. */
#include "tests/support/host.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>

static glob_t cases;
static Arena names;

static Values mean_over_simulations(Values all) {
    Values mean = {.count = all.count / all.shape[0], .ndim = all.ndim - 1};
    memcpy(mean.shape, all.shape + 1, (size_t)mean.ndim * sizeof *mean.shape);
    mean.at = NEW_ARRAY(test_arena, double, mean.count);
    for (int64_t k = 0; k < all.count; k++)
        mean.at[k % mean.count] += all.at[k];
    for (int64_t k = 0; k < mean.count; k++)
        mean.at[k] /= (double)all.shape[0];
    return mean;
}

static Values mean_of(Values all) {
    return mean_over_simulations((Values){all.at, all.count, 1, {all.count}});
}

/* Overwrites the values. */
static Values deviation_of(Values all) {
    double mean = *mean_of(all).at;
    for (int64_t k = 0; k < all.count; k++)
        all.at[k] = (all.at[k] - mean) * (all.at[k] - mean);
    Values deviation = mean_of(all);
    *deviation.at = sqrt(*deviation.at);
    return deviation;
}

static Values reduced(Values values, const char *how) {
    if (!how)
        return values;
    ck_assert_int_gt(values.count, 0);
    if (same_text(how, "mean"))
        return mean_of(values);
    if (same_text(how, "std"))
        return deviation_of(values);
    ck_assert_str_eq(how, "mean_over_simulations");
    return mean_over_simulations(values);
}

static bool is_record(const json_t *wanted) {
    return json_is_true(json_object_get(wanted, "record"));
}

static void expect(nb_batch *batch, nb_frame *frame, const json_t *wanted) {
    const char *name = json_string_value(json_object_get(wanted, "name"));
    Values got = is_record(wanted) ? read_record(batch, frame, name) : get_values(batch, name);
    assert_close(name, reduced(got, json_string_value(json_object_get(wanted, "reduce"))),
                 json_values(json_object_get(wanted, "value")),
                 json_number_value(json_object_get(wanted, "rtol")),
                 json_number_value(json_object_get(wanted, "atol")));
}

static void act(nb_batch *batch, const json_t *action) {
    json_t *run = json_object_get(action, "reset"), *ticks = json_object_get(action, "ticks");
    json_t *expected = json_object_get(action, "expect"), *item = NULL;
    const char *name = NULL;
    size_t k = 0;
    if (run)
        ASSERT_OK(batch, nb()->reset(batch, json_integer_value(run)));
    json_object_foreach (json_object_get(action, "set"), name, item)
        set_values(batch, name, json_values(item));
    bool streams = false;
    json_array_foreach (expected, k, item)
        streams |= is_record(item);
    nb_frame *frame = streams ? step_frame(batch, json_integer_value(ticks)) : NULL;
    if (ticks && !streams)
        step(batch, json_integer_value(ticks));
    json_array_foreach (expected, k, item)
        expect(batch, frame, item);
}

static bool holds_all(const json_t *text, const json_t *words) {
    const json_t *word = NULL;
    size_t k = 0;
    json_array_foreach (words, k, word)
        if (!strstr(json_string_value(text), json_string_value(word)))
            return false;
    return true;
}

/* One warning holds every word; without words, there is no warning. */
static void expect_warning(nb_batch *batch, const json_t *words) {
    json_t *warnings = json_object_get(describe(batch), "warnings"), *warning = NULL;
    bool found = false;
    size_t k = 0;
    json_array_foreach (warnings, k, warning)
        found |= holds_all(warning, words);
    char *text = json_dumps(warnings, 0);
    arena_defer(test_arena, free, text);
    ck_assert_msg(found == (json_array_size(words) > 0), "the warnings are %s", text);
}

static const char *config_of(const json_t *test) {
    if (json_object_get(test, "text"))
        return json_string_value(json_object_get(test, "text"));
    char *text = json_dumps(json_object_get(test, "config"), 0);
    arena_defer(test_arena, free, text);
    return text;
}

static void run_case(int index) {
    const char *path = cases.gl_pathv[index];
    json_t *test = parse_json(file_text(path)), *item = NULL;
    json_t *words = json_object_get(test, "refused"), *status = json_object_get(test, "status");
    nb_batch *batch = open_batch(
        formatted(test_arena, "{\"base_dir\": \"%.*s\"}", (int)(strrchr(path, '/') - path), path));
    size_t k = 0;
    if (words) {
        nb_status expected = status ? (nb_status)json_integer_value(status) : NB_INVALID;
        ASSERT_REFUSED(batch, nb()->configure(batch, config_of(test)), expected, "");
        json_array_foreach (words, k, item)
            ASSERT_CONTAINS(nb()->error(batch), json_string_value(item));
        return;
    }
    configure(batch, config_of(test));
    json_t *warns = json_object_get(test, "warns");
    ck_assert(warns || json_array_size(json_object_get(test, "run")) > 0);
    if (warns)
        expect_warning(batch, warns);
    json_array_foreach (json_object_get(test, "run"), k, item)
        act(batch, item);
}

__attribute__((constructor)) static void add_cases(void) {
    const char *folder = source_path("tests/cases/");
    glob(formatted(&names, "%s*/*.json", folder), 0, NULL, &cases);
    for (int k = 0; k < (int)cases.gl_pathc; k++)
        add_test(cases.gl_pathv[k] + strlen(folder), run_case, k, k + 1);
}

TEST(cases_are_found) {
    ck_assert_uint_ge(cases.gl_pathc, 100);
}
