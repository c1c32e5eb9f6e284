#include "plugin/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void put_quoted(Text *json, const char *text) {
    text_append(json, "\"", 1);
    size_t start = json->length;
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        text_append(json, text, plain);
        text += plain;
        if (*text)
            text_add(json, "\\u%04x", (unsigned)*text++);
    }
    text_append(json, "\"", 1);
    mend_encoding(json->data + start);
}

static void put_key(Text *json, const char *key) {
    if (json->length && !strchr("{[", json->data[json->length - 1]))
        text_append(json, ", ", 2);
    if (key) {
        put_quoted(json, key);
        text_append(json, ": ", 2);
    }
}

void put_open(Text *json, const char *key, char bracket) {
    put_key(json, key);
    text_append(json, &bracket, 1);
}

void put_close(Text *json, char bracket) {
    text_append(json, &bracket, 1);
}

void put_text(Text *json, const char *key, const char *text) {
    put_key(json, key);
    put_quoted(json, text);
}

void put_whole(Text *json, const char *key, int64_t number) {
    put_key(json, key);
    text_add(json, "%" PRId64, number);
}

/* With the fewest digits that read back exactly, and always as a real. */
void put_real(Text *json, const char *key, double number) {
    char digits[32] = "";
    for (int precision = 15; precision <= 17 && (!*digits || strtod(digits, NULL) != number);
         precision++)
        snprintf(digits, sizeof digits, "%.*g", precision, number);
    put_key(json, key);
    text_add(json, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

void put_truth(Text *json, const char *key, bool truth) {
    put_key(json, key);
    text_add(json, "%s", truth ? "true" : "false");
}

void put_wholes(Text *json, const char *key, const int64_t *numbers, int64_t count) {
    put_open(json, key, '[');
    for (int64_t k = 0; k < count; k++)
        put_whole(json, NULL, numbers[k]);
    put_close(json, ']');
}

void put_texts(Text *json, const char *key, const char *const *texts, int count) {
    put_open(json, key, '[');
    for (int k = 0; k < count; k++)
        put_text(json, NULL, texts[k]);
    put_close(json, ']');
}
