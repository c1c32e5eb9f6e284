/* What the kernel keeps of a parameter is renewed whenever the parameter changes. */
#include "tests/support/host.h"

/* So many synapses stay in memory, where their fixed terms have a table. */
static const char CONFIG[] =
    "{'version': 1, 'dt': 1, 'method': 'euler', 'parameters': {'gain': 1},"
    " 'populations': {'c': {'size': 100, 'state': {'v': 0}, 'spike': {'when': 'i == 3'}}},"
    " 'projections': {'p': {'from': 'c', 'to': 'c', 'parameters': {'w': 'i'},"
    "                       'on_pre': ['post.v += gain * w^2']}},"
    " 'measure': {'v': {'of': 'c.v', 'stat': 'last', 'across': 'mean'}}}";

TEST(terms_follow_nb_set_and_nb_load) {
    nb_batch *batch = open_configured(json_text("%s", CONFIG));
    int64_t size = 0;
    set_values(batch, "gain", values_of("2"));
    step(batch, 2);
    assert_close("set", get_values(batch, "v"), values_of("[[18]]"), 0, 0);
    ASSERT_OK(batch, nb()->save(batch, NULL, 0, &size));
    char *saved = NEW_ARRAY(test_arena, char, size);
    ASSERT_OK(batch, nb()->save(batch, saved, size, &size));

    batch = open_configured(json_text("%s", CONFIG));
    ASSERT_OK(batch, nb()->load(batch, saved, size));
    step(batch, 2);
    assert_close("loaded", get_values(batch, "v"), values_of("[[54]]"), 0, 0);
}
