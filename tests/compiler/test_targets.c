/* Indexed targets of axes, which are data and not code. */
#include "tests/support/host.h"

#include <glob.h>
#include <math.h>
#include <sys/stat.h>

enum { SIDE = 70, SYNAPSES = SIDE * SIDE, STEPS_OF_A = 3, STEPS_OF_B = 2 };

/* Target k sets a scattered element, in one of several forms, on one of two axes. */
static int element_of(int k) {
    return (k * 1013 + 7) % SYNAPSES;
}

static bool is_on_a(int k) {
    return k % 7 < 4;
}

static const char *target_name(int k) {
    return formatted(test_arena, "syn.w[%d,%d]", element_of(k) / SIDE, element_of(k) % SIDE);
}

static const char *form_of(int k) {
    int count = is_on_a(k) ? STEPS_OF_A : STEPS_OF_B;
    switch (k % 5) {
    case 0: return formatted(test_arena, "[%d, %d.5%s]", k, k, count > 2 ? ", -1" : "");
    case 1: return formatted(test_arena, "{\"linspace\": [%d, %d, %d]}", k, 3 * k, count);
    case 2: return formatted(test_arena, "{\"logspace\": [0, %d, %d]}", k % 11, count);
    case 3: return formatted(test_arena, "\"gain * %d + index(b) / 4 + (index(a) + 2)^1.5\"", k);
    default: return formatted(test_arena, "\"%d\"", -k);
    }
}

static double expected_value(int k, int simulation, double gain) {
    int a = simulation / STEPS_OF_B, b = simulation % STEPS_OF_B, place = is_on_a(k) ? a : b;
    double share = place / (is_on_a(k) ? STEPS_OF_A - 1.0 : STEPS_OF_B - 1.0);
    switch (k % 5) {
    case 0: return place == 2 ? -1 : k + 0.5 * place;
    case 1: return k + 2 * k * share;
    case 2: return pow(10, k % 11 * share);
    case 3: return gain * k + b / 4.0 + pow(a + 2, 1.5);
    default: return -k;
    }
}

/* `section` makes w a parameter or a state. The whole target gives the other synapses 8 + b. */
static const char *swept_network(int targets, const char *section, const char *more) {
    Text on_a = {.arena = test_arena}, on_b = on_a;
    for (int k = 0; k < targets; k++)
        text_add(is_on_a(k) ? &on_a : &on_b, "\"%s\": %s, ", target_name(k), form_of(k));
    return json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'precision': 'float64', %s"
        " 'parameters': {'gain': 2, 'tau': 1}, 'populations': {'c': {'size': %d, 'state': {'v': 0},"
        "  'receives': ['sum'], 'equations': ['dv/dt = sum / tau']}},"
        " 'projections': {'syn': {'from': 'c', 'to': 'c', '%s': {'w': 0},"
        "  'equations': ['post.sum += w']}},"
        " 'batch': [{'axis': 'a', 'set': {%s 'tau': [1, 2, 3]}},"
        "           {'axis': 'b', 'set': {%s 'syn.w': [8, 9]}}]}",
        more, SIDE, section, on_a.data, on_b.data);
}

static void check_targets(nb_batch *batch, int targets, Values held, double gain) {
    Values got = get_values(batch, "syn.w"), expected = get_values(batch, "syn.w");
    ck_assert_int_eq(got.count, held.count * SYNAPSES);
    for (int64_t at = 0; at < got.count; at++)
        expected.at[at] = 8 + (int)held.at[at / SYNAPSES] % STEPS_OF_B;
    for (int k = 0; k < targets; k++) {
        const char *name = formatted(test_arena, "%s:%s", is_on_a(k) ? "a" : "b", target_name(k));
        Values swept = get_values(batch, name);
        for (int row = 0; row < held.count; row++) {
            int at = row * SYNAPSES + element_of(k);
            expected.at[at] = expected_value(k, (int)held.at[row], gain);
            ck_assert_double_eq(swept.at[row], got.at[at]);
        }
    }
    assert_close("syn.w", got, expected, 1e-14, 0);
}

TEST_EACH(each_target_sets_its_element_and_its_swept_array_and_follows_a_parameter, 2) {
    enum { TARGETS = 131 };
    nb_batch *batch = open_configured(
        swept_network(TARGETS, _i ? "state" : "parameters", _i ? "\"only\": [1, 2, 5]," : ""));
    Values held = values_of(_i ? "[1, 2, 5]" : "[0, 1, 2, 3, 4, 5]");
    check_targets(batch, TARGETS, held, 2);
    set_values(batch, "gain", values_of("-0.25"));
    check_targets(batch, TARGETS, held, -0.25);
}

static int64_t source_bytes(int targets) {
    const char *folder = scratch_path("dump");
    configure(open_batch(json_text("{'dump_dir': '%s'}", folder)),
              swept_network(targets, "parameters", ""));
    glob_t found;
    int64_t bytes = 0;
    ck_assert_int_eq(glob(formatted(test_arena, "%s/*.c*", folder), 0, NULL, &found), 0);
    for (size_t k = 0; k < found.gl_pathc; k++) {
        struct stat status;
        ck_assert_int_eq(stat(found.gl_pathv[k], &status), 0);
        bytes += status.st_size;
    }
    globfree(&found);
    return bytes;
}

/* Only the depth of a binary search grows. A line of code for each would be 40 bytes or more. */
TEST(ten_times_the_targets_add_next_to_no_source) {
    ck_assert_int_lt(source_bytes(4000) - source_bytes(400), 3 * (4000 - 400));
}

TEST(simulations_share_a_wiring_that_indexed_targets_decide) {
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'populations': {'c': {'size': 3,"
        "  'parameters': {'reach': 0}, 'state': {'v': 0}, 'receives': ['sum'],"
        "  'equations': ['dv/dt = sum']}},"
        " 'projections': {'syn': {'from': 'c', 'to': 'c', 'connect': {'when': 'j < pre.reach'},"
        "  'equations': ['post.sum += 10^i']}},"
        " 'batch': [{'axis': 'a', 'set': {'c.reach[0]': [1, 3], 'c.reach[1]': [2, 0]}},"
        "           {'axis': 'b', 'set': {'c.reach[2]': [0, 2]}}, {'axis': 'trial', 'count': "
        "2}]}"));
    step(batch, 1);
    assert_close("c.v", get_values(batch, "c.v"),
                 values_of("[[11, 10, 0], [11, 10, 0], [111, 110, 0], [111, 110, 0],"
                           " [1, 1, 1], [1, 1, 1], [101, 101, 1], [101, 101, 1]]"),
                 1e-5, 0);
}
