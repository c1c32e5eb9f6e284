/* Text to graph. What a name means is the caller's business. */
#ifndef NB_CORE_EXPR_PARSER_H
#define NB_CORE_EXPR_PARSER_H

#include "core/expr/graph.h"
#include "core/expr/lexer.h"

/* A name as it is written: x, group.x, x[a, b] or x(a, b). */
typedef struct Mention {
    const Lexer *lexer;
    int column;
    const char *qualifier, *name;
    Node *operands[MAX_OPERANDS];
    int count; /* of indices or arguments */
} Mention;

typedef struct Vocabulary Vocabulary;
struct Vocabulary {
    Graph *g;
    int64_t *operations; /* counts towards the limit */
    Node *(*name)(Vocabulary *words, const Mention *mention);
    /* The functions that depend on the network: draws, pulse and every. */
    Node *(*call)(Vocabulary *words, const Mention *mention);
    Node *(*axis_index)(Vocabulary *words, const Mention *axis);
    void (*compared)(Vocabulary *words, Node *comparison, const char *place);
    /* sum, mean, min and max of one argument; NULL where there are none. */
    Node *(*reduce)(Vocabulary *words, const Mention *call);
};

/* Parses all that is left of the lexer's text. */
Node *parse_expression(Lexer *lexer, Vocabulary *words);

/* The left side of an equation or a statement, with its sign. */
typedef struct Head {
    Mention target;
    bool is_rate;            /* dx/dt */
    Op update;               /* OP_ADD for +=, and so on; OP_CONSTANT for = */
    const char *coefficient; /* the text before "* dx/dt", or NULL */
} Head;

Head parse_head(Lexer *lexer);

/* The right side, divided by the head's coefficient if it has one. */
Node *over_coefficient(Node *right_side, const Head *head, Vocabulary *words);

static inline const char *mention_place(const Mention *mention) {
    return lexer_place(mention->lexer, mention->column);
}

#endif
