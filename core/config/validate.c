/* Walks a value beside its schema, and words the first fault. */
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/config/schema.h"

#include <math.h>
#include <stdlib.h>

/* The position in the document. Its JSON Pointer is built only for a refusal. */
typedef struct Walk {
    Arena *arena;
    bool quiet; /* under `if`, `not`, `anyOf` or `oneOf`, where a mismatch is no error */
    const struct Walk *parent;
    const char *key; /* or NULL, in a list */
    size_t index;
} Walk;

static bool check(const Walk *walk, const Schema *schema, json_t *value);

static Walk step_into(const Walk *walk, const char *key, size_t index) {
    return (Walk){walk->arena, walk->quiet, walk, key, index};
}

static const char *place_text(const Walk *walk) {
    if (!walk->parent)
        return "";
    const char *parent = place_text(walk->parent);
    const char *key = walk->key ? formatted(walk->arena, "%.200s", walk->key)
                                : formatted(walk->arena, "%zu", walk->index);
    return place_of(walk->arena, parent, key);
}

PRINTF_LIKE(3, 4)
static _Noreturn void complain(const Walk *walk, const Schema *schema, const char *format, ...) {
    Text text = {.arena = walk->arena};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    if (schema->error_message)
        text_add(&text, "%s%s", text.length ? "; " : "", json_string_value(schema->error_message));
    refuse(place_text(walk), "%s", text.length ? text.data : "this is not allowed here");
}

/* False in a quiet walk, without working out the message; otherwise a refusal. */
#define REJECT(walk, ...) ((walk)->quiet ? false : (complain(walk, __VA_ARGS__), false))

/* Exact for every integer and real that a document can hold. */
static long double number_of(const json_t *value) {
    if (json_is_integer(value))
        return (long double)json_integer_value(value);
    return json_real_value(value);
}

static const char *shown(const Walk *walk, const json_t *value) {
    switch (json_typeof(value)) {
    case JSON_OBJECT: return "an object";
    case JSON_ARRAY: return "a list";
    case JSON_STRING: return formatted(walk->arena, "\"%.80s\"", json_string_value(value));
    case JSON_INTEGER: return formatted(walk->arena, "%lld", (long long)json_integer_value(value));
    case JSON_REAL: return formatted(walk->arena, "%.15g", json_real_value(value));
    case JSON_TRUE: return "true";
    case JSON_FALSE: return "false";
    default: return "null";
    }
}

/* json_equal, but 1 equals 1.0. */
static bool same_value(json_t *a, json_t *b) {
    if (json_is_number(a) && json_is_number(b))
        return number_of(a) == number_of(b);
    if (!b || json_typeof(a) != json_typeof(b) || json_array_size(a) != json_array_size(b) ||
        json_object_size(a) != json_object_size(b))
        return false;
    for (size_t k = 0; k < json_array_size(a); k++)
        if (!same_value(json_array_get(a, k), json_array_get(b, k)))
            return false;
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (a, key, member)
        if (!same_value(member, json_object_get(b, key)))
            return false;
    return json_is_array(a) || json_is_object(a) || json_equal(a, b);
}

/* Types and choices */

static bool has_type(unsigned types, const json_t *value) {
    switch (json_typeof(value)) {
    case JSON_OBJECT: return types >> SCHEMA_OBJECT & 1;
    case JSON_ARRAY: return types >> SCHEMA_ARRAY & 1;
    case JSON_STRING: return types >> SCHEMA_STRING & 1;
    case JSON_NULL: return types >> SCHEMA_NULL & 1;
    case JSON_TRUE:
    case JSON_FALSE: return types >> SCHEMA_BOOLEAN & 1;
    default: break;
    }
    double number = json_number_value(value);
    return (types >> SCHEMA_NUMBER & 1) ||
           ((types >> SCHEMA_INTEGER & 1) && number == floor(number));
}

static const char *types_text(Arena *arena, unsigned types) {
    static const char *const names[SCHEMA_TYPES] = {
        "a number", "a whole number", "a string", "a list", "an object", "true or false", "null"};
    Text text = {.arena = arena};
    for (int type = 0; type < SCHEMA_TYPES; type++) {
        const char *joint = types >> (type + 1) ? ", " : " or ";
        if (types >> type & 1)
            text_add(&text, "%s%s", text.length ? joint : "", names[type]);
    }
    return text_string(&text);
}

static const char *type_advice(const Schema *schema, const json_t *value) {
    const char *text = json_string_value(value);
    char *end = NULL;
    if (text && *text && has_type(schema->types, json_true()))
        return "; write it without quotes";
    if (text && schema->types & (1U << SCHEMA_NUMBER | 1U << SCHEMA_INTEGER) &&
        isfinite(strtod(text, &end)) && end != text)
        return *end ? "; numbers have no quotes and no units" : "; write it without quotes";
    if (schema->types == 1U << SCHEMA_ARRAY && !json_is_null(value))
        return "; a list stands in [ ], even with one item";
    return "";
}

static Strings strings_in(Arena *arena, const json_t *list) {
    Strings strings = {0};
    for (size_t k = 0; k < json_array_size(list); k++)
        if (json_is_string(json_array_get(list, k)))
            PUSH(arena, strings, json_string_value(json_array_get(list, k)));
    return strings;
}

/* The nearest of the known words or, without one, all of them, however many. */
static const char *word_advice(Arena *arena, const char *word, Strings known) {
    const char *nearest = suggestion(arena, word, known);
    return *nearest ? nearest : word_choices(arena, NULL, known);
}

static bool check_choices(const Walk *walk, const Schema *schema, json_t *value) {
    for (size_t k = 0; k < json_array_size(schema->choices); k++)
        if (same_value(value, json_array_get(schema->choices, k)))
            return true;
    Strings known = strings_in(walk->arena, schema->choices);
    const char *word = json_is_string(value) ? json_string_value(value) : "";
    return REJECT(walk, schema, "%s is not a choice here%s", shown(walk, value),
                  word_choices(walk->arena, misspelt_word(word, known), known));
}

static bool check_kind(const Walk *walk, const Schema *schema, json_t *value) {
    if (json_is_false(schema->source))
        return REJECT(walk, schema, "%s", "");
    if (schema->types && !has_type(schema->types, value))
        return REJECT(walk, schema, "expected %s, found %s%s",
                      types_text(walk->arena, schema->types), shown(walk, value),
                      type_advice(schema, value));
    if (schema->constant && !same_value(value, schema->constant))
        return REJECT(walk, schema, "expected %s, found %s", shown(walk, schema->constant),
                      shown(walk, value));
    return !schema->choices || check_choices(walk, schema, value);
}

/* Numbers and strings */

static bool check_number(const Walk *walk, const Schema *schema, json_t *value) {
    if (schema->minimum && number_of(value) < number_of(schema->minimum))
        return REJECT(walk, schema, "must be at least %s, but is %s", shown(walk, schema->minimum),
                      shown(walk, value));
    if (schema->exclusive_minimum && number_of(value) <= number_of(schema->exclusive_minimum))
        return REJECT(walk, schema, "must be greater than %s, but is %s",
                      shown(walk, schema->exclusive_minimum), shown(walk, value));
    if (schema->maximum && number_of(value) > number_of(schema->maximum))
        return REJECT(walk, schema, "%s is past the limit of %s", shown(walk, value),
                      shown(walk, schema->maximum));
    return true;
}

static bool check_count(const Walk *walk, const Schema *schema, size_t count, const json_t *least,
                        const json_t *most) {
    bool few = least && count < number_of(least), many = most && count > number_of(most);
    if (!few && !many)
        return true;
    if (!count)
        return REJECT(walk, schema, "must not be empty");
    return REJECT(walk, schema, "must have a length of at %s %s, but has %zu",
                  few ? "least" : "most", shown(walk, few ? least : most), count);
}

static size_t character_count(const json_t *string) {
    const char *text = json_string_value(string);
    size_t count = 0, bytes = json_string_length(string);
    for (size_t k = 0; k < bytes; k++)
        count += (text[k] & 0xC0) != 0x80;
    return count;
}

static bool check_string(const Walk *walk, const Schema *schema, json_t *value) {
    if (schema->pattern && regexec(schema->pattern, json_string_value(value), 0, NULL, 0) != 0)
        return REJECT(walk, schema, "%s is not valid here", shown(walk, value));
    return !schema->min_length ||
           check_count(walk, schema, character_count(value), schema->min_length, NULL);
}

/* Lists */

typedef struct Item {
    uint64_t hash;
    size_t index;
} Item;

static uint64_t hash_value(const json_t *value) {
    if (json_is_string(value))
        return hash_text(json_string_value(value));
    double number = json_number_value(value) + 0.0; /* -0 becomes 0 */
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static int compare_items(const void *first, const void *second) {
    const Item *a = first, *b = second;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool check_unique(const Walk *walk, const Schema *schema, json_t *list) {
    size_t count = json_array_size(list);
    Item *items = NEW_ARRAY(walk->arena, Item, (int64_t)count);
    for (size_t k = 0; k < count; k++)
        items[k] = (Item){hash_value(json_array_get(list, k)), k};
    qsort(items, count, sizeof *items, compare_items);
    for (size_t a = 0; a < count; a++) {
        json_t *item = json_array_get(list, items[a].index);
        for (size_t b = a + 1; b < count && items[b].hash == items[a].hash; b++)
            if (same_value(item, json_array_get(list, items[b].index)))
                return REJECT(walk, schema, "%s is listed twice, as items %zu and %zu; remove one",
                              shown(walk, item), items[a].index, items[b].index);
    }
    return true;
}

static bool check_list(const Walk *walk, const Schema *schema, json_t *list) {
    size_t count = json_array_size(list);
    if (!check_count(walk, schema, count, schema->min_items, schema->max_items))
        return false;
    for (size_t k = 0; k < count; k++) {
        Walk inner = step_into(walk, NULL, k);
        bool in_prefix = k < (size_t)schema->prefix_items.count;
        const Schema *rule = in_prefix ? schema->prefix_items.items[k] : schema->items;
        if (!check(&inner, rule, json_array_get(list, k)))
            return false;
    }
    return !json_is_true(schema->unique_items) || check_unique(walk, schema, list);
}

/* Objects */

static const Schema *find_named(const NamedSchemas *named, const char *name) {
    for (int k = 0; k < named->names.count; k++)
        if (same_text(named->names.items[k], name))
            return named->schemas.items[k];
    return NULL;
}

static void drop_value(void *value) {
    json_decref(value);
}

static bool check_key(const Walk *walk, const Schema *schema, const char *key) {
    Walk inner = step_into(walk, key, 0);
    bool closed =
        schema->additional_properties && json_is_false(schema->additional_properties->source);
    if (closed && !find_named(&schema->properties, key))
        return REJECT(&inner, schema->additional_properties, "unknown key '%.80s'%s", key,
                      word_advice(walk->arena, key, schema->properties.names));
    if (!schema->property_names)
        return true;
    json_t *name = json_string(key);
    if (!name)
        fail(NB_NO_MEMORY, "out of host memory");
    arena_defer(walk->arena, drop_value, name);
    return check(&inner, schema->property_names, name);
}

/* The end of the message about a missing key: its choices or its description. */
static const char *key_advice(Arena *arena, const Schema *member) {
    if (member && member->choices)
        return word_advice(arena, "", strings_in(arena, member->choices));
    if (member && member->description)
        return formatted(arena, "; add it. %s", json_string_value(member->description));
    return "";
}

static bool check_required(const Walk *walk, const Schema *schema, json_t *object) {
    for (size_t k = 0; k < json_array_size(schema->required); k++) {
        const char *key = json_string_value(json_array_get(schema->required, k));
        if (!json_object_get(object, key))
            return REJECT(walk, schema, "'%s' is missing%s", key,
                          key_advice(walk->arena, find_named(&schema->properties, key)));
    }
    return check_count(walk, schema, json_object_size(object), schema->min_properties, NULL);
}

/* Unknown keys are reported before missing ones, since a misspelling causes both. */
static bool check_object(const Walk *walk, const Schema *schema, json_t *object) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value)
        if (!check_key(walk, schema, key))
            return false;
    if (!check_required(walk, schema, object))
        return false;
    json_object_foreach (object, key, value) {
        Walk inner = step_into(walk, key, 0);
        const Schema *member = find_named(&schema->properties, key);
        if (!check(&inner, member ? member : schema->additional_properties, value))
            return false;
    }
    return true;
}

/* Schemas in combination */

static bool matches(const Walk *walk, const Schema *schema, json_t *value) {
    Walk quiet = *walk;
    quiet.quiet = true;
    return check(&quiet, schema, value);
}

static int match_count(const Walk *walk, Schemas schemas, json_t *value) {
    int count = 0;
    FOR_EACH (schema, schemas)
        count += matches(walk, schema, value);
    return count;
}

static bool check_combinations(const Walk *walk, const Schema *schema, json_t *value) {
    if ((schema->negation && matches(walk, schema->negation, value)) ||
        (schema->any_of.count && match_count(walk, schema->any_of, value) == 0) ||
        (schema->one_of.count && match_count(walk, schema->one_of, value) != 1))
        return REJECT(walk, schema, "%s", "");
    FOR_EACH (part, schema->all_of)
        if (!check(walk, part, value))
            return false;
    if (!schema->condition)
        return true;
    bool holds = matches(walk, schema->condition, value);
    return check(walk, holds ? schema->then : schema->otherwise, value);
}

static bool check_contents(const Walk *walk, const Schema *schema, json_t *value) {
    switch (json_typeof(value)) {
    case JSON_OBJECT: return check_object(walk, schema, value);
    case JSON_ARRAY: return check_list(walk, schema, value);
    case JSON_STRING: return check_string(walk, schema, value);
    case JSON_INTEGER:
    case JSON_REAL: return check_number(walk, schema, value);
    default: return true;
    }
}

/* A NULL schema allows anything. */
static bool check(const Walk *walk, const Schema *schema, json_t *value) {
    return !schema ||
           (check_kind(walk, schema, value) && check(walk, schema->reference, value) &&
            check_contents(walk, schema, value) && check_combinations(walk, schema, value));
}

void validate(Arena *arena, const Schema *schema, json_t *value) {
    check(&(Walk){.arena = arena}, schema, value);
}
