/* JSON text and configurations that are refused, and what each message says. */
#include "core/config/document.h"
#include "tests/support/test.h"

typedef struct Reading {
    json_t *(*read)(Arena *, const char *);
    const char *text;
    json_t *document;
    Failure failure;
} Reading;

static void run(void *context) {
    Reading *reading = context;
    reading->document = reading->read(test_arena, reading->text);
}

static Reading *read_with(json_t *(*read)(Arena *, const char *), const char *text) {
    Reading *reading = NEW(test_arena, Reading);
    *reading = (Reading){.read = read, .text = text};
    attempt(&reading->failure, run, reading);
    return reading;
}

static void assert_refused(const Reading *reading, const char *start, const char *mend) {
    const char *message = reading->failure.message;
    ck_assert_int_eq(reading->failure.status, NB_INVALID);
    ck_assert_msg(strstr(message, start) == message, "'%s' does not start: %s", start, message);
    ASSERT_CONTAINS(message, mend);
}

static const char *const slips[][3] = {
    {"", "line 1, column 1:", "empty"},
    {"{\"a\": 1,\r\n \"b\": [1, ]}", "line 2, column 11:", "remove the comma"},
    {"{\"a\": 1\n \"b\": 2}", "line 2, column 2:", "comma or a bracket missing"},
    {"{\"\xC3\xA9\": 1 // note\n}", "line 1, column 9:", "no comments"},
    {"{'a': 1}", "line 1, column 2:", "double quotes"},
    {"{\xE2\x80\x9Cz\xE2\x80\x9D: 1}", "line 1, column 2:", "curly quotes"},
    {"{\"a\": NaN}", "line 1, column 7:", "finite"},
    {"{\"a\": -Infinity}", "line 1, column 7:", "finite"},
    {"{\"a\": True}", "line 1, column 7:", "write true"},
    {"{\"a\": .5}", "line 1, column 7:", "0.5"},
    {"{\"a\": 1e999}", "line 1, column 7:", "below"},
    {"{\"a\": \"C:\\data\"}", "line 1, column 7:", "backslash"},
    {"{\"a\": \"\xB5V\"}", "line 1, column 7:", "UTF-8"},
    {"{\"a\": \"\\u0000\"}", "line 1, column 7:", "\\u0000"},
    {"{\"a\": [1", "line 1, column 8:", "cut short"},
    {"\xFF\xFE{", "line 1, column 1:", "UTF-16"},
    {"{\"a_rather_long_name_of_a_key\": 1,\n\"a_rather_long_name_of_a_key\": 2}",
     "line 2, column 1:", "'a_rather_long_name_of_a_key' is given twice"},
};

TEST_EACH(bad_json_is_placed_and_explained, COUNT_OF(slips)) {
    assert_refused(read_with(parse_document, slips[_i][0]), slips[_i][1], slips[_i][2]);
}

TEST(byte_order_mark_and_huge_integers_are_read) {
    json_t *list = read_with(parse_document, "\xEF\xBB\xBF[100000000000000000000]")->document;
    ck_assert(json_number_value(json_array_get(list, 0)) == 1e20);
}

static const char *nested(size_t depth) {
    char *text = NEW_ARRAY(test_arena, char, 2 * depth + 1);
    memset(text, '[', depth);
    memset(text + depth, ']', depth);
    return text;
}

TEST(nesting_has_a_limit) {
    ck_assert_ptr_nonnull(read_with(parse_document, nested(256))->document);
    assert_refused(read_with(parse_document, nested(257)), "line 1, column 257:", "256");
    ck_assert_ptr_nonnull(read_with(parse_document, json_text("'\\'%s'", nested(300)))->document);
}

TEST(size_has_a_limit) {
    size_t limit = 64 << 20;
    char *text = memset(NEW_ARRAY(test_arena, char, limit + 2), ' ', limit + 1);
    text[limit] = '0';
    assert_refused(read_with(parse_document, text), "the JSON text has 67108865", "64 MiB");
    ck_assert_ptr_nonnull(read_with(parse_document, text + 1)->document);
}

static Reading *config_with(const char *more) {
    const char *cell = strstr(more, "'populations'") ? "" : "'populations': {'a': {}},";
    return read_with(read_config,
                     json_text("{'version': 1.0, 'dt': 1, 'method': 'euler', %s %s}", cell, more));
}

#define CELL(body) "'populations': {'a': {" body "}}"
#define LINK(body) "'projections': {'p': {'from': 'a', 'to': 'a', " body "}}"
#define AXIS(body) "'batch': [{'axis': 'x'" body "}]"
#define SPIKES(body) "'measure': {'m': {'spikes': 'a', " body "}}"

static const char *const mistakes[][3] = {
    {"'duration': '5 ms'", "/duration: expected a number", "no units"},
    {"'seed': 9007199254740993", "/seed:", "limit of 9007199254740992"},
    {"'seed': 99999999999999999999", "/seed:", "limit"},
    {"'zzz': 1", "/zzz: unknown key", "choose from: "},
    {"'precision': 'Float64'", "/precision:", "did you mean 'float64'?"},
    {"'slice': [0, 1], 'only': [0]", "/:", "not both"},
    {"'slice': [0]", "/slice:", "[first, stop]"},
    {"'parameters': {'a/b': 1}", "/parameters/a~1b:", "a name is a letter"},
    {"'compiler': {'optimize': 'false'}", "/compiler/optimize:", "without quotes"},
    {"'populations': {}", "/populations:", "empty"},
    {CELL("'size': 2.5"), "/populations/a/size:", "whole number"},
    {CELL("'size': 32769"), "/populations/a/size:", "32768"},
    {CELL("'equations': 'x = 1'"), "/populations/a/equations:", "[ ]"},
    {CELL("'state': {'v': [[1], ['2']]}"), "/populations/a/state/v/1/0:", "without quotes"},
    {CELL("'state': {'v': null}"), "/populations/a/state/v:", "a number, a string, a list or"},
    {CELL("'state': {'v': {'per': []}}"), "/populations/a/state/v:", "'value' and 'file'"},
    {CELL("'spike': {'when': '1', 'onset': '1'}"), "/populations/a/spike:", "not both"},
    {"'projections': {'p': {'from': 'a'}}", "/projections/p:", "'to' is missing"},
    {LINK("'connect': 'one-to-one'"), "/projections/p/connect:", "'one_to_one'?"},
    {LINK("'connect': {'pairs': [[0]]}"), "/projections/p/connect/pairs/0:", "[pre, post]"},
    {LINK("'connect': {'pairs': [], 'per': []}"), "/projections/p/connect:", "remove 'per'"},
    {AXIS(""), "/batch/0:", "'set', 'count' or 'file'"},
    {AXIS(", 'set': {'g': 3}"), "/batch/0/set/g:", "a list"},
    {AXIS(", 'set': {'g': {'linspace': [0, 1, 0.1]}}"), "/batch/0/set/g/linspace/2:", "whole"},
    {"'inputs': {'u': {'file': 'f', 'shape': [1]}}", "/inputs/u:", "give one of"},
    {"'record': {'r': {'of': 'a.v', 'neurons': [1, 2, 1.0]}}", "/record/r/neurons:", "0 and 2"},
    {SPIKES("'stat': 'mean'"), "/measure/m/stat:", "go with 'of'"},
    {SPIKES("'stat': 'burst_count'"), "/measure/m:", "'gap' is missing"},
    {SPIKES("'stat': 'count', 'gap': 1"), "/measure/m:", "only the burst"},
    {SPIKES("'stat': 'burst_phase', 'gap': 1"), "/measure/m:", "'reference' is missing"},
    {SPIKES("'stat': 'first', 'across': 'sum'"), "/measure/m:", "only 'count'"},
};

TEST_EACH(mistakes_are_placed_and_explained, COUNT_OF(mistakes)) {
    assert_refused(config_with(mistakes[_i][0]), mistakes[_i][1], mistakes[_i][2]);
}

static const char *const sound[] = {
    "'seed': 9007199254740992, '$schema': 'x', 'description': 'y', 'batch': []",
    CELL("'size': 4.096e3, 'state': {'v': {'file': 'f', 'per': ['x'], 'description': ''}}"),
    CELL("'state': {'v': {'value': {'file': 'f'}, 'per': 'simulation'}}"),
    CELL("'state': {'v': {'value': 1, 'description': ['two', 'lines']}}"),
    LINK("'connect': {'pairs': []}"),
    "'models': {'m': {'from': 'a', 'size': 2}}, 'projections': {'p': {'model': 'm'}}",
    AXIS(", 'count': 2, 'file': 'f', 'set': {'a.g[0]': 'uniform(0, 1)'}"),
    "'record': {'r': {'spikes': 'a', 'neurons': [1, 0], 'from': 0, 'to': 1}}",
};

TEST_EACH(sound_configurations_pass, COUNT_OF(sound)) {
    ck_assert_str_eq(config_with(sound[_i])->failure.message, "");
}

TEST(version_comes_first) {
    Reading *reading = read_with(read_config, json_text("{'new': 1, 'version': 2}"));
    ck_assert_int_eq(reading->failure.status, NB_WRONG_VERSION);
    assert_refused(read_with(read_config, "[]"), "/: expected an object", "a list");
}

TEST(options_are_checked) {
    ck_assert(json_is_object(read_with(read_options, NULL)->document));
    assert_refused(read_with(read_options, json_text("{'device': 'gpu'}")), "/device:", "cuda:N");
    assert_refused(read_with(read_options, json_text("{'thread': 1}")), "/thread:", "'threads'?");
}
