/* Delays for each synapse: booked in a calendar, and looked for in each tick, which a draw that is
 * multiplied by 0 enforces. Amounts are multiples of 1/64, so their sums are exact in any order. */
#include "tests/support/host.h"

static nb_batch *open_network(const char *more) {
    return open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'parameters': {'gain': 1},"
        "'populations': {'c': {'size': 70, 'state': {'v': 'i / 64', 'g': 0}, 'on_tick': ['v += "
        "0.125'],"
        "'spike': {'when': 'v > 1', 'reset': ['v = 0'], 'refractory': 2, 'hold': ['v']}}},"
        "'projections': {'p': {'from': 'c', 'to': 'c', 'max_delay': 12,"
        "'connect': {'when': 'uniform(0, 1) < 0.3', 'per': 'a'},"
        "'delay': '(3 * i + j + index(a)) %% 13', 'parameters': {'w': '((i + 5 * j) %% 7 - 3) / "
        "64'},"
        "'on_pre': ['post.v += gain * w%s', 'post.g -= w + i']}},"
        "'batch': [{'axis': 'a', 'count': 3}], 'measure': {'count': {'spikes': 'c', 'stat': "
        "'count'}}}",
        more));
}

static void reload(nb_batch *batch) {
    int64_t size = 0;
    ASSERT_OK(batch, nb()->save(batch, NULL, 0, &size));
    char *checkpoint = NEW_ARRAY(test_arena, char, size);
    ASSERT_OK(batch, nb()->save(batch, checkpoint, size, &size));
    step(batch, 5);
    get_values(batch, "status");
    ASSERT_OK(batch, nb()->load(batch, checkpoint, size));
}

TEST(a_calendar_gives_what_the_search_gives_whatever_the_host_changes_meanwhile) {
    nb_batch *both[] = {open_network(""), open_network(" + 0 * uniform(0, 1)")};
    for (int k = 0; k < COUNT_OF(both); k++) {
        step(both[k], 20);
        step(both[k], 3);
        set_values(both[k], "gain", values_of("2"));
        step(both[k], 7);
        reload(both[k]);
        step(both[k], 9);
        set_values(both[k], "p.delay", values_of("4"));
        step(both[k], 11);
    }
    ck_assert_double_gt(get_values(both[1], "count").at[0], 2);
    assert_close("v", get_values(both[0], "c.v"), get_values(both[1], "c.v"), 0, 0);
    assert_close("g", get_values(both[0], "c.g"), get_values(both[1], "c.g"), 0, 0);
}
