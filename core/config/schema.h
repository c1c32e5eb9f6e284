/* The subset of JSON Schema 2020-12 that our schemas use.
 *
 * One annotation is added, which editors know too: `errorMessage` words the refusal for its
 * schema's `not`, `anyOf` and `oneOf`, and follows the refusal for the schema's other rules. */
#ifndef NB_CORE_CONFIG_SCHEMA_H
#define NB_CORE_CONFIG_SCHEMA_H

#include "core/base/arena.h"

#include <jansson.h>
#include <regex.h>

typedef enum SchemaType {
    SCHEMA_NUMBER,
    SCHEMA_INTEGER,
    SCHEMA_STRING,
    SCHEMA_ARRAY,
    SCHEMA_OBJECT,
    SCHEMA_BOOLEAN,
    SCHEMA_NULL,
    SCHEMA_TYPES
} SchemaType;

typedef struct Schema Schema;
typedef LIST(const Schema) Schemas;

typedef struct NamedSchemas {
    Strings names;
    Schemas schemas;
} NamedSchemas;

/* A keyword that is absent is NULL, 0 or empty. */
struct Schema {
    json_t *source;
    unsigned types; /* a bit for each SchemaType that is allowed */
    json_t *description, *error_message, *choices, *constant;
    json_t *minimum, *maximum, *exclusive_minimum, *min_length;
    json_t *min_items, *max_items, *unique_items, *min_properties, *required;
    regex_t *pattern;
    const Schema *reference, *items, *additional_properties, *property_names;
    const Schema *negation, *condition, *then, *otherwise;
    Schemas prefix_items, all_of, any_of, one_of;
    NamedSchemas properties, definitions;
};

/* Refuses a keyword outside the subset, a `$ref` that is no plain pointer into the document, and
 * a `pattern` that POSIX would read differently. The result borrows from `document`. */
const Schema *compile_schema(Arena *arena, json_t *document);

/* Refuses a value that breaks the schema, with the JSON Pointer of the first fault and a remedy. */
void validate(Arena *arena, const Schema *schema, json_t *value);

#endif
