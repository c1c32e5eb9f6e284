/* The tokens of an expression. */
#ifndef NB_CORE_EXPR_LEXER_H
#define NB_CORE_EXPR_LEXER_H

#include "core/base/text.h"

typedef enum TokenKind { TOKEN_END, TOKEN_NUMBER, TOKEN_NAME, TOKEN_SYMBOL } TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text;
    double number;
    int column; /* from 1 */
} Token;

typedef struct Lexer {
    Arena *arena;
    const char *place, *source;
    int offset;
    Token token; /* the next one to be taken */
} Lexer;

Lexer lexer_start(Arena *arena, const char *place, const char *source);
Token lexer_take(Lexer *lexer);

/* Whether the next token is this symbol or word; lexer_accept also takes it. */
bool lexer_sees(const Lexer *lexer, const char *text);
bool lexer_accept(Lexer *lexer, const char *text);
void lexer_expect(Lexer *lexer, const char *symbol);
Token lexer_name(Lexer *lexer);

/* "/populations/cell/equations/1, column 14" */
const char *lexer_place(const Lexer *lexer, int column);

/* Refuses the next token, saying what should stand there. */
_Noreturn void lexer_expected(const Lexer *lexer, const char *what);

#endif
