/* libFuzzer's target for expressions. A first letter chooses where in config/everything.json the
 * expression stands, and a second the method and the precision. */
#include "tests/fuzz/fuzz.h"

enum { CHOICE_BYTES = 2 };

static const struct {
    const char *path, *head;
} places[] = {
    {"models/leaky/equations/1", "dv/dt = drive[0] * s / tau + "},
    {"models/leaky/equations/0", "rest = "},
    {"models/leaky/parameters/tau", ""},
    {"models/leaky/state/v", ""},
    {"populations/a/on_tick/0", "u += "},
    {"populations/a/spike/when", ""},
    {"populations/a/spike/reset/0", ""},
    {"populations/a/spike/refractory", ""},
    {"populations/b/spike/onset", ""},
    {"projections/p/connect/when", ""},
    {"projections/p/delay", ""},
    {"projections/p/state/w", ""},
    {"projections/p/equations/0", "dw/dt = "},
    {"projections/p/equations/1", "post.s += "},
    {"projections/p/on_pre/0", "post.v += "},
    {"projections/p/on_post/0", "w = "},
    {"batch/0/set/a.tau[1]", ""},
    {"record/r/of", "a.v + "},
    {"measure/m/of", "p.w * "},
    {"populations/b/spike/rearm", ""},
    {"measure/high/when", ""},
    {"measure/end/of", "a.s + "},
    {"measure/top/of", ""},
    {"scores/loss", ""},
    {"stop/when", ""},
};

static void set_at(json_t *json, char *path, json_t *value) {
    for (const char *key = strsep(&path, "/");; key = strsep(&path, "/")) {
        size_t index = (size_t)(*key - '0');
        if (!path) {
            REQUIRE(json_is_array(json) ? json_array_set_new(json, index, value) == 0
                                        : json_object_set_new(json, key, value) == 0);
            return;
        }
        json = json_is_array(json) ? json_array_get(json, index) : json_object_get(json, key);
    }
}

int fuzz_expression(const uint8_t *bytes, size_t count) {
    static const char *const methods[] = {"euler",      "exp_euler", "rk2",  "rk4",
                                          "rosenbrock", "staggered", "exact"};
    if (count < CHOICE_BYTES)
        return 0;
    Arena arena = {0};
    int place = (uint8_t)(bytes[0] - 'a') % COUNT_OF(places), choice = (uint8_t)(bytes[1] - 'a');
    char *expression = formatted(&arena, "%s%.*s", places[place].head, (int)count - CHOICE_BYTES,
                                 (const char *)bytes + CHOICE_BYTES);
    mend_encoding(expression);
    json_t *config = json_deep_copy(everything());
    set_at(config, formatted(&arena, "%s", places[place].path), json_string(expression));
    json_object_set_new(config, "method", json_string(methods[choice % COUNT_OF(methods)]));
    json_object_set_new(config, "precision", json_string(choice % 2 ? "float64" : "float32"));
    char *text = json_dumps(config, 0);
    try_configuration(text);
    free(text);
    json_decref(config);
    arena_free(&arena);
    return 0;
}

size_t mutate_expression(uint8_t *bytes, size_t count, size_t capacity, unsigned seed) {
    uint64_t random = seed;
    size_t how = below(&random, 8);
    if (how == 0 || count <= CHOICE_BYTES)
        return LLVMFuzzerMutate(bytes, count, capacity);
    if (how <= CHOICE_BYTES) {
        bytes[how - 1] = (uint8_t)('a' + below(&random, COUNT_OF(places)));
        return count;
    }
    Arena arena = {0};
    char *old = formatted(&arena, "%.*s", (int)count - CHOICE_BYTES, (char *)bytes + CHOICE_BYTES);
    const char *text = changed_expression(&arena, &random, old);
    if (CHOICE_BYTES + strlen(text) <= capacity) {
        count = CHOICE_BYTES + strlen(text);
        memcpy(bytes + CHOICE_BYTES, text, count - CHOICE_BYTES);
    }
    arena_free(&arena);
    return count;
}
