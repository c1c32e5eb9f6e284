/* Reads a schema's keywords once, so that validation never looks one up. */
#include "core/config/schema.h"

#include "core/base/text.h"

#include <stdlib.h>

typedef struct Reader {
    Arena *arena;
    json_t *document;
    Schemas known;
} Reader;

typedef enum Form { IGNORED, PLAIN, ONE, SEVERAL, NAMED, TYPES, PATTERN, REFERENCE } Form;

static const struct Keyword {
    const char *name;
    Form form;
    size_t offset;
} keywords[] = {
    {"$schema", IGNORED, 0},
    {"$comment", IGNORED, 0},
    {"title", IGNORED, 0},
    {"default", IGNORED, 0},
    {"description", PLAIN, offsetof(Schema, description)},
    {"errorMessage", PLAIN, offsetof(Schema, error_message)},
    {"$defs", NAMED, offsetof(Schema, definitions)},
    {"$ref", REFERENCE, 0},
    {"type", TYPES, 0},
    {"enum", PLAIN, offsetof(Schema, choices)},
    {"const", PLAIN, offsetof(Schema, constant)},
    {"minimum", PLAIN, offsetof(Schema, minimum)},
    {"maximum", PLAIN, offsetof(Schema, maximum)},
    {"exclusiveMinimum", PLAIN, offsetof(Schema, exclusive_minimum)},
    {"minLength", PLAIN, offsetof(Schema, min_length)},
    {"pattern", PATTERN, 0},
    {"minItems", PLAIN, offsetof(Schema, min_items)},
    {"maxItems", PLAIN, offsetof(Schema, max_items)},
    {"uniqueItems", PLAIN, offsetof(Schema, unique_items)},
    {"prefixItems", SEVERAL, offsetof(Schema, prefix_items)},
    {"items", ONE, offsetof(Schema, items)},
    {"minProperties", PLAIN, offsetof(Schema, min_properties)},
    {"required", PLAIN, offsetof(Schema, required)},
    {"properties", NAMED, offsetof(Schema, properties)},
    {"additionalProperties", ONE, offsetof(Schema, additional_properties)},
    {"propertyNames", ONE, offsetof(Schema, property_names)},
    {"allOf", SEVERAL, offsetof(Schema, all_of)},
    {"anyOf", SEVERAL, offsetof(Schema, any_of)},
    {"oneOf", SEVERAL, offsetof(Schema, one_of)},
    {"not", ONE, offsetof(Schema, negation)},
    {"if", ONE, offsetof(Schema, condition)},
    {"then", ONE, offsetof(Schema, then)},
    {"else", ONE, offsetof(Schema, otherwise)},
};

static const Schema *read_schema(Reader *reader, json_t *source);

static _Noreturn void unsupported(const char *what, const char *text) {
    fail(NB_INVALID, "a schema has the unsupported %s '%s'", what, text);
}

static unsigned read_types(json_t *types) {
    static const char *const names[SCHEMA_TYPES] = {"number", "integer", "string", "array",
                                                    "object", "boolean", "null"};
    unsigned bits = 0;
    for (size_t k = 0; k < json_array_size(types); k++)
        bits |= read_types(json_array_get(types, k));
    for (int type = 0; json_is_string(types) && type < SCHEMA_TYPES; type++)
        if (same_text(json_string_value(types), names[type]))
            bits |= 1U << type;
    return bits;
}

static void free_pattern(void *pattern) {
    regfree(pattern);
}

static regex_t *read_pattern(Arena *arena, const char *text) {
    if (strchr(text, '\\') || strstr(text, "(?"))
        unsupported("pattern", text);
    regex_t *pattern = NEW(arena, regex_t);
    int error = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (error == REG_ESPACE)
        fail(NB_NO_MEMORY, "out of host memory");
    if (error)
        unsupported("pattern", text);
    arena_defer(arena, free_pattern, pattern);
    return pattern;
}

static json_t *find_reference(json_t *document, const char *reference) {
    json_t *target = *reference == '#' && !strpbrk(reference, "~%") ? document : NULL;
    const char *rest = reference + 1;
    while (target && *rest == '/') {
        size_t length = strcspn(++rest, "/");
        target = json_is_array(target) ? json_array_get(target, strtoul(rest, NULL, 10))
                                       : json_object_getn(target, rest, length);
        rest += length;
    }
    if (!target || *rest)
        unsupported("reference", reference);
    return target;
}

static void read_several(Reader *reader, Schemas *schemas, json_t *list) {
    for (size_t k = 0; k < json_array_size(list); k++)
        PUSH(reader->arena, *schemas, read_schema(reader, json_array_get(list, k)));
}

static void read_named(Reader *reader, NamedSchemas *named, json_t *map) {
    const char *name = NULL;
    json_t *source = NULL;
    json_object_foreach (map, name, source) {
        PUSH(reader->arena, named->names, name);
        PUSH(reader->arena, named->schemas, read_schema(reader, source));
    }
}

static const struct Keyword *find_keyword(const char *name) {
    for (int k = 0; k < COUNT_OF(keywords); k++)
        if (same_text(keywords[k].name, name))
            return &keywords[k];
    unsupported("keyword", name);
}

static void read_keyword(Reader *reader, Schema *schema, const char *name, json_t *value) {
    const struct Keyword *keyword = find_keyword(name);
    void *field = (char *)schema + keyword->offset;
    const char *text = json_string_value(value);
    switch (keyword->form) {
    case IGNORED: break;
    case PLAIN: *(json_t **)field = value; break;
    case ONE: *(const Schema **)field = read_schema(reader, value); break;
    case SEVERAL: read_several(reader, field, value); break;
    case NAMED: read_named(reader, field, value); break;
    case TYPES: schema->types = read_types(value); break;
    case PATTERN: schema->pattern = read_pattern(reader->arena, text); break;
    case REFERENCE:
        schema->reference = read_schema(reader, find_reference(reader->document, text));
        break;
    }
}

static const Schema *read_schema(Reader *reader, json_t *source) {
    FOR_EACH (known, reader->known)
        if (known->source == source)
            return known;
    Schema *schema = NEW(reader->arena, Schema);
    schema->source = source;
    PUSH(reader->arena, reader->known, schema);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (source, name, value)
        read_keyword(reader, schema, name, value);
    return schema;
}

const Schema *compile_schema(Arena *arena, json_t *document) {
    Reader reader = {.arena = arena, .document = document};
    return read_schema(&reader, document);
}
