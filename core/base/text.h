/* Strings in an arena. Numbers follow the thread's locale, which the entry points set to "C". */
#ifndef NB_CORE_BASE_TEXT_H
#define NB_CORE_BASE_TEXT_H

#include "core/base/arena.h"

#include <stdarg.h>
#include <string.h>

/* A growing string: start with {.arena = arena}. */
typedef struct Text {
    Arena *arena;
    char *data;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *data, size_t length);
void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_add_list(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *text_string(const Text *text);

char *formatted(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* The JSON Pointer to a member of `place`. */
const char *place_of(Arena *arena, const char *place, const char *key);

/* "[2, 3]" */
const char *shape_text(Arena *arena, int64_t ndim, const int64_t *shape);

/* "1.5 GiB" */
const char *bytes_text(Arena *arena, int64_t bytes);

/* The end of a message about an unknown word: "; did you mean 'x'?" unless `nearest` is NULL, and
 * the known ones. */
const char *word_choices(Arena *arena, const char *nearest, Strings known);

/* The same for a name, with the known ones only if none is near and they are few. It may be "". */
const char *suggestion(Arena *arena, const char *unknown, Strings known);

/* Among words that each mean other mathematics, the one that was plainly meant; or NULL. */
const char *misspelt_word(const char *unknown, Strings known);

static inline bool same_text(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

#endif
