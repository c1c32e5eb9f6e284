/* The validator, alone and against the official suite in $JSON_SCHEMA_SUITE: a copy of the folder
 * tests/draft2020-12 of github.com/json-schema-org/JSON-Schema-Test-Suite. */
#include "core/config/schema.h"
#include "tests/support/host.h"

#include <unistd.h>

typedef struct Trial {
    json_t *document, *value;
    const Schema *schema;
    Failure failure;
} Trial;

static void compile(void *context) {
    Trial *trial = context;
    trial->schema = compile_schema(test_arena, trial->document);
}

static void run(void *context) {
    Trial *trial = context;
    validate(test_arena, trial->schema, trial->value);
}

static const char *const unsupported[][2] = {
    {"{'multipleOf': 2}", "keyword 'multipleOf'"},
    {"{'$defs': {'unused': {'format': 'date'}}}", "keyword 'format'"},
    {"{'$ref': 'other.json'}", "reference 'other.json'"},
    {"{'$ref': '#/$defs/absent'}", "reference '#/$defs/absent'"},
    {"{'pattern': '\\\\d'}", "pattern"},
};

TEST_EACH(refuses_what_it_does_not_support, COUNT_OF(unsupported)) {
    Trial trial = {.document = parse_json(json_text("%s", unsupported[_i][0]))};
    ck_assert(!attempt(&trial.failure, compile, &trial));
    ASSERT_CONTAINS(trial.failure.message, unsupported[_i][1]);
}

/* With the least number of cases that must be within the subset. */
static const struct {
    const char *name;
    int cases;
} suite_files[] = {
    {"additionalProperties", 8},
    {"allOf", 22},
    {"anyOf", 15},
    {"boolean_schema", 18},
    {"const", 54},
    {"default", 7},
    {"enum", 51},
    {"exclusiveMinimum", 4},
    {"if-then-else", 14},
    {"items", 29},
    {"maxItems", 6},
    {"maximum", 8},
    {"minItems", 6},
    {"minLength", 7},
    {"minProperties", 10},
    {"minimum", 11},
    {"not", 38},
    {"oneOf", 24},
    {"pattern", 9},
    {"prefixItems", 11},
    {"properties", 20},
    {"propertyNames", 14},
    {"ref", 24},
    {"required", 18},
    {"type", 80},
    {"uniqueItems", 69},
};

static int run_group(const json_t *group) {
    Trial trial = {.document = json_object_get(group, "schema")};
    if (!attempt(&trial.failure, compile, &trial))
        return 0;
    json_t *test = NULL;
    size_t k = 0;
    json_array_foreach (json_object_get(group, "tests"), k, test) {
        trial.value = json_object_get(test, "data");
        bool valid = attempt(&trial.failure, run, &trial);
        ck_assert_msg(valid == json_is_true(json_object_get(test, "valid")), "%s: %s",
                      json_string_value(json_object_get(group, "description")),
                      json_string_value(json_object_get(test, "description")));
    }
    return (int)k;
}

TEST_EACH(passes_the_official_suite, COUNT_OF(suite_files)) {
    const char *folder = setting("JSON_SCHEMA_SUITE", source_path("../shared/json-schema-suite"));
    if (access(folder, R_OK) != 0)
        SKIP("JSON_SCHEMA_SUITE names no folder");
    const char *path = formatted(test_arena, "%s/%s.json", folder, suite_files[_i].name);
    json_t *groups = parse_json(file_text(path)), *group = NULL;
    size_t k = 0;
    int cases = 0;
    json_array_foreach (groups, k, group)
        cases += run_group(group);
    ck_assert_int_ge(cases, suite_files[_i].cases);
}
