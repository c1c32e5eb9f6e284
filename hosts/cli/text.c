#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LONGEST_SUGGESTION = 100 };

double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void *allocate(int64_t count, int64_t size) {
    void *memory = calloc((size_t)max64(count, 1), (size_t)max64(size, 1));
    if (!memory)
        fail("out of memory for %s; try a lower --memory-limit",
             bytes_label((double)count * (double)size).text);
    return memory;
}

char *formatted(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail("out of memory");
    return text;
}

FILE *open_text(char **text, size_t *length) {
    FILE *stream = open_memstream(text, length);
    if (!stream)
        fail("out of memory");
    return stream;
}

bool same_text(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool parse_number(const char *text, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !*end && isfinite(*number) && !strpbrk(text, "xX");
}

PRINTF_LIKE(1) static Label label(const char *format, ...) {
    Label result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static Label grouped_digits(int64_t count) {
    if (count < 1000)
        return label("%" PRId64, count);
    return label("%s,%03d", grouped_digits(count / 1000).text, (int)(count % 1000));
}

Label count_label(int64_t count, const char *noun) {
    return label("%s %s%s", grouped_digits(count).text, noun, count == 1 ? "" : "s");
}

Label bytes_label(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return label("%.*f %s", unit && bytes < 100, bytes, units[unit]);
}

Label time_label(double seconds) {
    if (seconds < 100)
        return label("%.*f s", seconds < 1 ? 2 : seconds < 10, seconds);
    if (seconds < 6000)
        return label("%.0f min", seconds / 60);
    return seconds < 360000 ? label("%.1f h", seconds / 3600) : label("%.3g days", seconds / 86400);
}

Label exact_label(double number) {
    if (!isfinite(number))
        return label("%s", isnan(number) ? "NaN" : number > 0 ? "Inf" : "-Inf");
    if (number == trunc(number) && fabs(number) < 1e15) /* most of a table, and much quicker */
        return label("%" PRId64, (int64_t)number);
    Label result = label("%.15g", number);
    for (int digits = 16; digits <= 17 && strtod(result.text, NULL) != number; digits++)
        result = label("%.*g", digits, number);
    return result;
}

/* Levenshtein's, whatever the case; `b` is at most LONGEST_SUGGESTION long. */
static int64_t edit_distance(const char *a, const char *b) {
    int64_t row[LONGEST_SUGGESTION + 1], length = (int64_t)strlen(b);
    for (int64_t k = 0; k <= length; k++)
        row[k] = k;
    for (; *a; a++) {
        int64_t diagonal = row[0]++;
        for (int64_t k = 1; k <= length; k++) {
            bool differs = tolower((unsigned char)*a) != tolower((unsigned char)b[k - 1]);
            int64_t best = min64(diagonal + differs, min64(row[k], row[k - 1]) + 1);
            diagonal = row[k];
            row[k] = best;
        }
    }
    return row[length];
}

Label suggestion(const char *word, json_t *known) {
    const char *nearest = NULL, *key = NULL;
    json_t *value = NULL;
    int64_t least = strlen(word) < 3 ? 2 : 3;
    json_object_foreach (known, key, value) {
        if (strlen(key) > LONGEST_SUGGESTION)
            continue;
        const char *dot = strchr(key, '.');
        int64_t distance = dot && same_text(dot + 1, word) ? 0 : edit_distance(word, key);
        if (distance < least) {
            least = distance;
            nearest = key;
        }
    }
    return nearest ? label("; did you mean '%s'?", nearest) : (Label){""};
}

int64_t whole_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

int64_t whole_item(const json_t *list, int64_t position) {
    const json_t *item = json_array_get(list, (size_t)position);
    return json_is_real(item) ? (int64_t)json_real_value(item) : json_integer_value(item);
}

char *exact_json(const json_t *json, size_t flags) {
    for (int digits = 15;; digits++) {
        char *text = json_dumps(json, flags | JSON_REAL_PRECISION(digits));
        json_t *again = json_loads(text, 0, NULL);
        bool is_exact = digits == 17 || json_equal(json, again);
        json_decref(again);
        if (is_exact)
            return text;
        free(text);
    }
}
