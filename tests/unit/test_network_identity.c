/* What of a configuration reaches the kernels' source, and what reaches its digest. */
#include "core/compiler.h"
#include "tests/support/test.h"

static Network *network_of(const char *keys) {
    FileAccess files = {.allowed = true, .base_dir = scratch_path(""), .memory_limit = 1 << 20};
    return read_network(test_arena,
                        json_text("{'version': 1, 'dt': 1, 'method': 'euler', %s}", keys), files);
}

static const char *source_of(const char *keys) {
    static const Target cpu = {.step_lanes = "cpu/kernel/vector.h",
                               .scalar_lanes = "cpu/kernel/scalar.h",
                               .products = "cpu/kernel/products.h",
                               .vector_bytes = 32,
                               .max_team = 1};
    Compiled *compiled = compile_network(network_of(keys), &cpu, false);
    const char *step = step_source(compiled).text;
    return formatted(test_arena, "%s%s", step, value_source(compiled).text);
}

static void write_text(const char *name, const char *text) {
    scratch_file(name, text, strlen(text));
}

/* Names are mangled, and all else stays out. */
TEST(no_text_reaches_the_source_as_code) {
    write_text("x\n#error ;.csv", "#error title\nKERNEL . while [ 0 ];KERNEL.while[1]\n1;2\n");
    const char *source = source_of(
        "'description': '*/\\n#error', '$schema': '#error', 'parameters': {'tick': '1\\n+\\n2'},"
        " 'batch': [{'axis': 'goto', 'file': 'x\\n#error ;.csv'}], 'populations': {'KERNEL': {"
        "  'size': 2, 'state': {'while': 'tick'}, 'equations': ['dwhile/dt = \\n\\t tick']}},"
        " 'measure': {'goto': {'of': 'KERNEL.while', 'stat': 'max', 'description': '#error'}}");
    static const char *const traces[] = {"#error", ".csv", "KERNEL.", ". while", "goto ", "\t"};
    for (int k = 0; k < COUNT_OF(traces); k++)
        ck_assert_msg(!strstr(source, traces[k]), "'%s' is in the source", traces[k]);
    ASSERT_CONTAINS(source, " KERNEL_while__");
    ASSERT_CONTAINS(source, " goto_max__");
}

static const char *source_for(double gain, int first, int stop) {
    return source_of(formatted(
        test_arena,
        "'batch': [{'axis': 'x', 'count': 9}], 'slice': [%d, %d], 'populations': {'c': {"
        " 'parameters': {'gain': %g}, 'state': {'v': 0}, 'spike': {'when': 'v > gain'}}}, 'record':"
        " {'v': {'of': 'c.v', 'simulations': [2, 0, 5]}, 's': {'spikes': 'c', 'simulations': [1]}}",
        first, stop, gain));
}

TEST(neither_a_value_nor_the_slice_reaches_the_source) {
    ck_assert(same_text(source_for(1, 0, 3), source_for(0, 3, 7)));
    ck_assert(same_text(source_for(1, 0, 3), source_for(-2.5, 8, 9)));
}

/* Two configurations, and whether a checkpoint of one fits the other. */
static const struct {
    const char *first, *second;
    bool is_same;
} pairs[] = {
    {"'populations': {'c': {'size': 2}}, 'seed': 1",
     "'seed': 1.0, 'duration': 5, 'populations': {'c': {'description': [1], 'size': 2e0}}", true},
    {"'populations': {'state': {}}", "'populations': {'state': {'description': 'x'}}", true},
    {"'populations': {'c': {}}, 'inputs': {'set': {'file': 'one'}}",
     "'populations': {'c': {}}, 'inputs': {'set': {'file': 'moved'}}", true},
    {"'populations': {'c': {}}, 'inputs': {'set': {'file': 'one'}}",
     "'populations': {'c': {}}, 'inputs': {'set': {'file': 'two'}}", false},
    {"'populations': {'c': {'state': {'file': '1'}}}",
     "'populations': {'c': {'state': {'file': '2'}}}", false},
    {"'populations': {'description': {}}", "'populations': {'description': {'size': 2}}", false},
    {"'populations': {'c': {}}, 'parameters': {'duration': 1}",
     "'populations': {'c': {}}, 'parameters': {'duration': 2}", false},
};

TEST_EACH(the_digest_ignores_only_what_changes_no_result, COUNT_OF(pairs)) {
    write_text("one", "1\n");
    write_text("moved", "1.0\n");
    write_text("two", "2\n");
    const Network *first = network_of(pairs[_i].first), *second = network_of(pairs[_i].second);
    ck_assert((memcmp(first->digest, second->digest, DIGEST_BYTES) == 0) == pairs[_i].is_same);
}
