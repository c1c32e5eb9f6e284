#include "core/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_COMPARED = 63, MOST_LISTED = 12 };

static void reserve(Text *text, size_t extra) {
    if (text->length + extra < text->capacity)
        return;
    size_t capacity = text->capacity * 2 + extra + 1;
    char *data = arena_alloc(text->arena, (int64_t)capacity, 1);
    if (text->length)
        memcpy(data, text->data, text->length);
    text->data = data;
    text->capacity = capacity;
}

void text_append(Text *text, const char *data, size_t length) {
    reserve(text, length);
    if (length)
        memcpy(text->data + text->length, data, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add_list(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    reserve(text, length);
    vsnprintf(text->data + text->length, length + 1, format, arguments);
    text->length += length;
}

void text_add(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

char *formatted(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

const char *place_of(Arena *arena, const char *place, const char *key) {
    Text text = {.arena = arena};
    text_add(&text, "%s/", place);
    for (; *key; key++)
        if (*key == '~' || *key == '/')
            text_append(&text, *key == '~' ? "~0" : "~1", 2);
        else
            text_append(&text, key, 1);
    return text.data;
}

const char *shape_text(Arena *arena, int64_t ndim, const int64_t *shape) {
    Text text = {.arena = arena};
    text_add(&text, "[");
    for (int64_t d = 0; d < ndim; d++)
        text_add(&text, "%s%" PRId64, d ? ", " : "", shape[d]);
    text_add(&text, "]");
    return text.data;
}

const char *bytes_text(Arena *arena, int64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    return formatted(arena, "%.*f %s", unit > 0, amount, units[unit]);
}

/* Edits that turn a into b, ignoring case; swapping neighbours is one edit. */
static int64_t edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, LONGEST_COMPARED), columns = (int)strnlen(b, LONGEST_COMPARED);
    unsigned char cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (int r = 0; r <= rows; r++)
        for (int c = 0; c <= columns; c++) {
            int64_t best = r + c;
            if (r && c) {
                bool differ = tolower((unsigned char)a[r - 1]) != tolower((unsigned char)b[c - 1]);
                best =
                    min64(cost[r - 1][c - 1] + differ, min64(cost[r - 1][c], cost[r][c - 1]) + 1);
            }
            if (r > 1 && c > 1 && a[r - 1] == b[c - 2] && a[r - 2] == b[c - 1])
                best = min64(best, cost[r - 2][c - 2] + 1);
            cost[r][c] = (unsigned char)best;
        }
    return cost[rows][columns];
}

const char *suggestion(Arena *arena, const char *unknown, Strings known) {
    const char *nearest = NULL;
    int64_t least = ((int64_t)strnlen(unknown, LONGEST_COMPARED) + 5) / 3 + 1;
    least = min64(min64(least, (int64_t)strlen(unknown)), 4);
    FOR_EACH (name, known) {
        int64_t distance = edit_distance(unknown, name);
        if (distance < least || (nearest && distance == least && strcmp(name, nearest) < 0)) {
            least = distance;
            nearest = name;
        }
    }
    if (nearest)
        return formatted(arena, "; did you mean '%s'?", nearest);
    Text list = {.arena = arena};
    if (known.count <= MOST_LISTED)
        FOR_EACH (name, known)
            text_add(&list, "%s%s", list.length ? ", " : "; choose from: ", name);
    return text_string(&list);
}
