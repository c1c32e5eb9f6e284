/* Small helpers for memory, numbers, text and JSON. Running out of memory ends the program. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "messages.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(items) ((int)(sizeof(items) / sizeof *(items)))

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp64(int64_t value, int64_t least, int64_t most) {
    return max64(min64(value, most), least);
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

/* The length of the fewest parts of at most `most` that cover `total` evenly. */
static inline int64_t even_part(int64_t total, int64_t most) {
    return total ? divide_up(total, divide_up(total, max64(most, 1))) : 1;
}

double seconds_now(void);

/* Zeroed memory, and a new string; both are the caller's to free. */
void *allocate(int64_t count, int64_t size);
char *formatted(const char *format, ...) PRINTF_LIKE(1);

/* A stream that prints into a new string, which is whole once the stream is closed. */
FILE *open_text(char **text, size_t *length);

/* NULL is the same as nothing. */
bool same_text(const char *a, const char *b);

/* Whether all of the text is one finite decimal number. */
bool parse_number(const char *text, double *number);

/* Short text, returned by value. */
typedef struct Label {
    char text[128];
} Label;

Label count_label(int64_t count, const char *noun); /* "1,024 ticks" */
Label bytes_label(double bytes);
Label time_label(double seconds);
Label exact_label(double number); /* reads back as the same number */

/* "; did you mean 'KEY'?" for the object's key that is nearest to the word, or "". */
Label suggestion(const char *word, json_t *known);

/* An object's members; 0 or NULL where they are absent. */
int64_t whole_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);
int64_t whole_item(const json_t *list, int64_t position);

/* As json_dumps, but with 0.1 for 0.10000000000000001 where that loses nothing. */
char *exact_json(const json_t *json, size_t flags);

#endif
