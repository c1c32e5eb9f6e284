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

const char *word_choices(Arena *arena, const char *nearest, Strings known) {
    Text text = {.arena = arena};
    if (nearest)
        text_add(&text, "; did you mean '%s'?", nearest);
    for (int k = 0; k < known.count && known.count > (nearest != NULL); k++)
        text_add(&text, "%s%s",
                 k         ? ", "
                 : nearest ? " Or choose from: "
                           : "; choose from: ",
                 known.items[k]);
    return text_string(&text);
}

static const char *nearest_name(const char *unknown, Strings known) {
    const char *nearest = NULL;
    int64_t length = (int64_t)strlen(unknown), least = length < 2 ? 1 : length < 7 ? 2 : 3;
    FOR_EACH (name, known) {
        int64_t distance = edit_distance(unknown, name);
        if (distance < least || (nearest && distance == least && strcmp(name, nearest) < 0)) {
            least = distance;
            nearest = name;
        }
    }
    return nearest;
}

const char *suggestion(Arena *arena, const char *unknown, Strings known) {
    const char *nearest = nearest_name(unknown, known);
    return word_choices(arena, nearest,
                        !nearest && known.count <= MOST_LISTED ? known : (Strings){0});
}

/* The word in lower case, without punctuation, and with doubled letters single. */
static void skeleton(char *letters, const char *word) {
    int length = 0;
    for (; *word && length < LONGEST_COMPARED; word++) {
        char c = (char)tolower((unsigned char)*word);
        if (isdigit((unsigned char)c) ||
            (isalpha((unsigned char)c) && (!length || letters[length - 1] != c)))
            letters[length++] = c;
    }
    letters[length] = '\0';
}

/* One changed letter makes another word of a short one (cosh, coth), and so does a changed first
 * letter (asinh) or digit (rk3) of any. Two letters that are swapped do not. */
static bool is_slip(const char *typed, const char *word) {
    enum { SHORTEST_FORGIVING = 6 };
    char a[LONGEST_COMPARED + 1] = "", b[LONGEST_COMPARED + 1] = "";
    skeleton(a, typed);
    skeleton(b, word);
    int64_t distance = edit_distance(a, b), at = 0;
    if (distance != 1)
        return distance == 0;
    while (a[at] == b[at])
        at++;
    if (isdigit((unsigned char)a[at]) || isdigit((unsigned char)b[at]))
        return false;
    bool is_swap = a[at] && b[at] && a[at] == b[at + 1] && b[at] == a[at + 1];
    return is_swap || (at > 0 && strlen(b) >= SHORTEST_FORGIVING);
}

const char *misspelt_word(const char *unknown, Strings known) {
    const char *found = NULL;
    FOR_EACH (word, known)
        if (is_slip(unknown, word) &&
            (!found || edit_distance(unknown, word) < edit_distance(unknown, found)))
            found = word;
    return found;
}
