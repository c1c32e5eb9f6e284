#include "core/config/document.h"

#include "core/base/embedded.h"
#include "core/base/text.h"
#include "core/config/schema.h"

#include <ctype.h>
#include <errno.h>

enum { MOST_BYTES = 64 << 20, MOST_DEPTH = 256, FORMAT = 1 };

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* "line 3, column 14" for the character at `at`. */
static const char *position_text(Arena *arena, const char *text, const char *at) {
    int line = 1, column = 1;
    for (; text < at; text++) {
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + ((*text & 0xC0) != 0x80);
    }
    return formatted(arena, "line %d, column %d", line, column);
}

/* The quote that closes the string that opens at `at`, or the text's last character. */
static const char *string_end(const char *at) {
    while (at[1] && *++at != '"')
        at += *at == '\\' && at[1];
    return at;
}

/* Limits the nesting before parsing, because the parser recurses and could overflow the stack. */
static void check_depth(Arena *arena, const char *text) {
    int depth = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            at = string_end(at);
        else if (*at == ']' || *at == '}')
            depth--;
        else if ((*at == '[' || *at == '{') && ++depth > MOST_DEPTH)
            refuse(position_text(arena, text, at), "JSON is nested %d deep; the limit is %d", depth,
                   MOST_DEPTH);
    }
}

/* The start of the token that holds the last byte before `stop`. */
static const char *last_token(const char *text, const char *stop) {
    const char *token = text;
    for (const char *at = text; at < stop; at++) {
        if (isspace((unsigned char)*at))
            continue;
        token = at;
        if (*at == '"')
            at = string_end(at);
        else if (!strchr("[]{}:,", *at))
            at += strcspn(at + 1, "[]{}:,\" \t\r\n");
    }
    return token;
}

static char character_before(const char *text, const char *at) {
    while (at > text)
        if (!isspace((unsigned char)*--at))
            return *at;
    return ' ';
}

/* Advice for a syntax error that comes from another language or from a word processor. */
static const char *syntax_advice(const char *text, const char *token, const json_error_t *error) {
    static const char *const slips[][2] = {
        {"/", "; JSON has no comments, but \"description\" keys are ignored"},
        {"#", "; JSON has no comments, but \"description\" keys are ignored"},
        {"`", "; remove the fence that Markdown puts around code"},
        {"'", "; strings take double quotes"},
        {"\xE2\x80\x9C", "; replace the curly quotes by straight ones"},
        {"\xC2\xA0", "; replace the no-break space by a plain one"},
        {"\xE2\x88\x92", "; replace the typographic minus by -"},
        {"True", "; write true"},
        {"False", "; write false"},
        {"NaN", "; numbers must be finite"},
        {"Infinity", "; numbers must be finite"},
        {"-Infinity", "; numbers must be finite"},
        {".", "; a number starts with a digit, as in 0.5"},
        {"-.", "; a number starts with a digit, as in -0.5"},
    };
    if (json_error_code(error) == json_error_invalid_utf8)
        return "; save the text as UTF-8";
    if (json_error_code(error) == json_error_premature_end_of_input)
        return "; a closing quote or bracket is missing, or the text was cut short";
    if (json_error_code(error) == json_error_numeric_overflow)
        return "; numbers must be below 1.8e308";
    if (strstr(error->text, "invalid escape"))
        return "; write a backslash as \\\\, or use / in a path";
    if ((*token == '}' || *token == ']') && character_before(text, token) == ',')
        return "; remove the comma before it";
    for (int k = 0; k < COUNT_OF(slips); k++)
        if (starts_with(token, slips[k][0]))
            return slips[k][1];
    if (starts_with(error->text, "'}' expected") || starts_with(error->text, "']' expected"))
        return "; is a comma or a bracket missing before it?";
    return "";
}

static _Noreturn void refuse_syntax(Arena *arena, const char *text, const json_error_t *error) {
    if (!*error->text || json_error_code(error) == json_error_out_of_memory)
        fail(NB_NO_MEMORY, "out of host memory while reading JSON");
    const char *token = last_token(text, text + strnlen(text, (size_t)error->position));
    const char *place = position_text(arena, text, token);
    if (json_error_code(error) == json_error_duplicate_key)
        refuse(place, "the key '%.*s' is given twice; remove one",
               (int)min64(string_end(token) - token - 1, 200), token + 1);
    if (json_error_code(error) == json_error_null_character)
        refuse(place, "a string holds \\u0000; remove it");
    refuse(place, "bad JSON: %s%s", error->text, syntax_advice(text, token, error));
}

static void drop_document(void *document) {
    json_decref(document);
}

typedef struct Feed {
    const char *at;
    bool ran_short;
} Feed;

/* Feeds Jansson a byte at a time, to see an ENOMEM before Jansson clears errno at the next
 * number. */
static size_t feed_byte(void *buffer, size_t room, void *context) {
    Feed *feed = context;
    (void)room;
    feed->ran_short |= errno == ENOMEM;
    *(char *)buffer = *feed->at;
    return *feed->at ? (feed->at++, 1) : 0;
}

/* When Jansson has no memory for a long token, it drops a character without an error. So after any
 * ENOMEM the text is parsed again, and the two results are compared. */
static json_t *load_whole(const char *text, size_t flags, json_error_t *error) {
    Feed feed = {text, false};
    errno = 0;
    json_t *document = json_load_callback(feed_byte, &feed, flags, error);
    bool ran_short = feed.ran_short || errno == ENOMEM;
    if (document && ran_short) { /* a malloc that succeeds may also set ENOMEM */
        json_t *again = json_loads(text, flags, error);
        ran_short = !json_equal(document, again);
        json_decref(again);
    }
    if (!ran_short)
        return document;
    json_decref(document);
    fail(NB_NO_MEMORY, "out of host memory while reading JSON");
}

json_t *parse_document(Arena *arena, const char *text) {
    size_t bytes = strlen(text);
    if (bytes > MOST_BYTES)
        fail(NB_INVALID,
             "the JSON text has %zu bytes; the limit is 64 MiB (%d bytes). Move long lists into "
             "files",
             bytes, MOST_BYTES);
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))
        refuse("line 1, column 1", "the JSON text is UTF-16; save it as UTF-8");
    if (starts_with(text, "\xEF\xBB\xBF"))
        text += 3;
    if (!text[strspn(text, " \t\r\n")])
        refuse("line 1, column 1", "the JSON text is empty; expected an object in { }");
    check_depth(arena, text);

    json_error_t error;
    size_t flags = JSON_REJECT_DUPLICATES | JSON_DECODE_ANY;
    json_t *document = load_whole(text, flags, &error);
    if (!document && *error.text && json_error_code(&error) == json_error_numeric_overflow)
        document = load_whole(text, flags | JSON_DECODE_INT_AS_REAL, &error);
    if (!document)
        refuse_syntax(arena, text, &error);
    arena_defer(arena, drop_document, document);
    return document;
}

static json_t *validated(Arena *arena, json_t *document, const char *schema_path) {
    json_t *schema = parse_document(arena, embedded_file(schema_path));
    validate(arena, compile_schema(arena, schema), document);
    return document;
}

json_t *read_config(Arena *arena, const char *text) {
    json_t *config = parse_document(arena, text);
    json_t *version = json_object_get(config, "version");
    if (json_is_number(version) && json_number_value(version) != FORMAT)
        fail(NB_WRONG_VERSION, "/version: unknown version %.15g; this library reads version %d",
             json_number_value(version), FORMAT);
    return validated(arena, config, "schemas/config.json");
}

json_t *read_options(Arena *arena, const char *text) {
    return validated(arena, parse_document(arena, text ? text : "{}"), "schemas/options.json");
}
