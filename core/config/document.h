/* JSON text to a checked document. */
#ifndef NB_CORE_CONFIG_DOCUMENT_H
#define NB_CORE_CONFIG_DOCUMENT_H

#include "core/base/arena.h"

#include <jansson.h>

/* Parses text that may start with a byte-order mark; the arena owns the result. Refuses bad
 * syntax and repeated keys by line and column, and text past the limits of size and nesting. */
json_t *parse_document(Arena *arena, const char *text);

/* Parses a configuration and validates it against its schema. An unknown `version` fails with
 * NB_WRONG_VERSION before anything else is looked at. */
json_t *read_config(Arena *arena, const char *text);

/* The same for nb_init's options; NULL gives an empty object. */
json_t *read_options(Arena *arena, const char *text);

#endif
