#include "core/expr/lexer.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Longer symbols first. */
static const char *const symbols[] = {
    "**", "//", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/=", "+", "-", "*",
    "/",  "%",  "^",  "<",  ">",  "=",  "(",  ")",  "[",  "]",  ",", "."};

/* What people bring along from C, MATLAB, Brian2 or a typeset paper. */
static const struct {
    const char *text, *mend;
} foreign[] = {
    {"?", "write where(condition, a, b)"},
    {"&", "write 'and'"},
    {"|", "write 'or', or abs(x)"},
    {"!", "write 'not'"},
    {"~", "write 'not' or '!='"},
    {";", "give each equation or statement a string of its own"},
    {":", "numbers carry no units, and a choice is where(condition, a, b)"},
    {"#", "put comments under the key 'description'"},
    {"'", "write a derivative as dx/dt"},
    {"\xE2\x88\x92", "write the ASCII minus, '-'"},
    {"\xE2\x80\x93", "write the ASCII minus, '-'"},
    {"\xC3\x97", "write '*'"},
    {"\xC2\xB7", "write '*'"},
    {"\xC2\xA0", "this is a no-break space; write a plain one"},
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_digit(char c) {
    return isdigit((unsigned char)c);
}

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static int digits_end(const char *text, int at) {
    while (is_digit(text[at]))
        at++;
    return at;
}

static int number_length(const char *text) {
    int length = digits_end(text, 0);
    if (text[length] == '.')
        length = digits_end(text, length + 1);
    if (text[length] != 'e' && text[length] != 'E')
        return length;
    int digits = length + 1 + (text[length + 1] == '+' || text[length + 1] == '-');
    return is_digit(text[digits]) ? digits_end(text, digits) : length;
}

static int symbol_length(const Lexer *lexer, const char *text) {
    if (text[0] == '.' && text[1] && strchr("*/^", text[1]))
        refuse(lexer_place(lexer, lexer->offset + 1),
               "unexpected '%.2s'; write '%c', which works on each element", text, text[1]);
    for (int k = 0; k < COUNT_OF(symbols); k++)
        if (starts_with(text, symbols[k]))
            return (int)strlen(symbols[k]);
    const char *mend = "expressions are written in ASCII letters, digits and operators";
    for (int k = 0; k < COUNT_OF(foreign); k++)
        if (starts_with(text, foreign[k].text))
            mend = foreign[k].mend;
    int length = 1;
    while ((text[length] & 0xC0) == 0x80)
        length++;
    refuse(lexer_place(lexer, lexer->offset + 1), "unexpected '%.*s'; %s", length, text, mend);
}

static void read_number(const Lexer *lexer, Token *token) {
    token->number = strtod(token->text, NULL);
    if (!isfinite(token->number))
        refuse(lexer_place(lexer, token->column), "the number %.40s is too large", token->text);
}

static Token scan(Lexer *lexer) {
    while (isspace((unsigned char)lexer->source[lexer->offset]))
        lexer->offset++;
    const char *text = lexer->source + lexer->offset;
    Token token = {.kind = TOKEN_END, .column = lexer->offset + 1};
    int length = 0;
    if (is_digit(*text) || (*text == '.' && is_digit(text[1]))) {
        token.kind = TOKEN_NUMBER;
        length = number_length(text);
    } else if (isalpha((unsigned char)*text)) {
        token.kind = TOKEN_NAME;
        while (is_name_character(text[length]))
            length++;
    } else if (*text) {
        token.kind = TOKEN_SYMBOL;
        length = symbol_length(lexer, text);
    }
    token.text = memcpy(arena_alloc(lexer->arena, length + 1, 1), text, length);
    if (token.kind == TOKEN_NUMBER)
        read_number(lexer, &token);
    lexer->offset += length;
    return token;
}

Lexer lexer_start(Arena *arena, const char *place, const char *source) {
    Lexer lexer = {.arena = arena, .place = place, .source = source};
    lexer.token = scan(&lexer);
    return lexer;
}

Token lexer_take(Lexer *lexer) {
    Token taken = lexer->token;
    lexer->token = scan(lexer);
    return taken;
}

bool lexer_sees(const Lexer *lexer, const char *text) {
    return same_text(lexer->token.text, text);
}

bool lexer_accept(Lexer *lexer, const char *text) {
    if (!lexer_sees(lexer, text))
        return false;
    lexer_take(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, const char *symbol) {
    if (!lexer_accept(lexer, symbol))
        lexer_expected(lexer, formatted(lexer->arena, "'%s'", symbol));
}

Token lexer_name(Lexer *lexer) {
    if (lexer->token.kind != TOKEN_NAME)
        lexer_expected(lexer, "a name");
    return lexer_take(lexer);
}

const char *lexer_place(const Lexer *lexer, int column) {
    return formatted(lexer->arena, "%s, column %d", lexer->place, column);
}

void lexer_expected(const Lexer *lexer, const char *what) {
    const char *place = lexer_place(lexer, lexer->token.column);
    if (lexer->token.kind == TOKEN_END)
        refuse(place, "expected %s, but the text ends", what);
    refuse(place, "expected %s, not '%.60s'", what, lexer->token.text);
}
