#include "core/expr/parser.h"

#include "core/expr/algebra.h"
#include "core/expr/foreign.h"
#include "core/expr/singular.h"

enum { MAX_NESTING = 256, MAX_OPERATIONS = 100000 };

typedef struct Parser {
    Lexer *lexer;
    Vocabulary *words;
    Graph *g;
    int depth;
} Parser;

typedef struct Operator {
    const char *text;
    Op op;
    bool swapped;
} Operator;

/* The functions that are not single nodes. */
static const struct {
    const char *name;
    int arity;
} compound[] = {{"clip", 3},     {"where", 3},      {"pulse", 2},  {"every", 1},
                {"uniform", 2},  {"loguniform", 2}, {"normal", 2}, {"poisson", 1},
                {"binomial", 2}, {"round", 1},      {"trunc", 1}};

static Node *disjunction(Parser *p);
static Node *unary(Parser *p);

static void count_operation(const Parser *p) {
    if (++*p->words->operations > MAX_OPERATIONS)
        refuse(p->lexer->place,
               "the network's expressions reach 100,001 operations here; the limit is 100,000 "
               "(100000). Use helper terms for what repeats, and populations for like neurons");
}

static Node *nested(Parser *p, Node *(*rule)(Parser *)) {
    if (++p->depth > MAX_NESTING)
        refuse(lexer_place(p->lexer, p->lexer->token.column),
               "the expression is nested %d deep here; the limit is %d. Split it into helper terms",
               p->depth, MAX_NESTING);
    Node *node = rule(p);
    p->depth--;
    return node;
}

static const Operator *accept_operator(Lexer *lexer, const Operator *operators) {
    for (; operators->text; operators++)
        if (lexer_accept(lexer, operators->text))
            return operators;
    return NULL;
}

static Node *binary(Parser *p, const Operator *sign, Node *a, Node *b) {
    count_operation(p);
    if (sign->op == OP_FLOOR) /* as in Python, so that it goes with %: 1 // 0.1 is 9 */
        return rounded(p->g, divide(p->g, subtract(p->g, a, modulo(p->g, a, b)), b));
    Node *node = apply2(p->g, sign->op, sign->swapped ? b : a, sign->swapped ? a : b);
    return without_singularity(p->g, node);
}

static Node *left_to_right(Parser *p, Node *(*operand)(Parser *), const Operator *operators) {
    Node *node = operand(p);
    for (const Operator *sign = NULL; (sign = accept_operator(p->lexer, operators));)
        node = binary(p, sign, node, operand(p));
    return node;
}

/* arguments = disjunction ("," disjunction)* */
static void arguments(Parser *p, Mention *mention, const char *closing) {
    count_operation(p);
    do {
        Node *argument = nested(p, disjunction);
        if (mention->count < MAX_OPERANDS)
            mention->operands[mention->count] = argument;
        mention->count++;
    } while (lexer_accept(p->lexer, ","));
    lexer_expect(p->lexer, closing);
}

static const OpInfo *single_node_function(const char *name) {
    for (int k = 0; k < COUNT_OF(op_info); k++)
        if (op_info[k].is_callable && same_text(op_info[k].name, name))
            return &op_info[k];
    return NULL;
}

static int arity_of(const Parser *p, const Mention *call) {
    const OpInfo *function = single_node_function(call->name);
    if (function)
        return function->arity;
    for (int k = 0; k < COUNT_OF(compound); k++)
        if (same_text(compound[k].name, call->name))
            return compound[k].arity;
    Strings known = {0};
    for (int k = 0; k < COUNT_OF(op_info); k++)
        if (op_info[k].is_callable)
            PUSH(p->g->arena, known, op_info[k].name);
    for (int k = 0; k < COUNT_OF(compound); k++)
        PUSH(p->g->arena, known, compound[k].name);
    const char *advice = advice_on_function(call->name);
    if (advice)
        refuse(mention_place(call), "unknown function '%s'; %s", call->name, advice);
    refuse(mention_place(call), "unknown function '%s' (a product needs its '*')%s", call->name,
           word_choices(p->g->arena, misspelt_word(call->name, known), known));
}

static Node *where(Graph *g, Node *condition, Node *a, Node *b) {
    if (condition->traits & ON_STATE)
        return choose(g, condition, as_real(g, a), as_real(g, b));
    return choose(g, condition, a, b);
}

static Node *reduction_or_extreme(Parser *p, Mention *m) {
    bool is_min = same_text(m->name, "min"), is_extreme = is_min || same_text(m->name, "max");
    arguments(p, m, ")");
    if (m->count == 1)
        return p->words->reduce(p->words, m);
    if (m->count > 2 || !is_extreme)
        refuse(mention_place(m), "'%s' takes %s, not %d", m->name,
               is_extreme ? "1 or 2 arguments" : "1 argument", m->count);
    return apply2(p->g, is_min ? OP_MIN : OP_MAX, m->operands[0], m->operands[1]);
}

/* call = "index" "(" NAME ")" | NAME "(" arguments ")" */
static Node *call(Parser *p, Mention *m) {
    if (same_text(m->name, "index")) {
        Token name = lexer_name(p->lexer);
        Mention axis = {p->lexer, name.column, .name = name.text};
        lexer_expect(p->lexer, ")");
        return p->words->axis_index(p->words, &axis);
    }
    static const char *const reductions[] = {"sum", "mean", "min", "max"};
    for (int k = 0; p->words->reduce && k < COUNT_OF(reductions); k++)
        if (same_text(m->name, reductions[k]))
            return reduction_or_extreme(p, m);
    int arity = arity_of(p, m);
    arguments(p, m, ")");
    if (m->count != arity)
        refuse(mention_place(m), "'%s' takes %d argument%s, not %d", m->name, arity,
               arity > 1 ? "s" : "", m->count);
    Node *const *x = m->operands;
    const OpInfo *function = single_node_function(m->name);
    if (function)
        return apply2(p->g, (Op)(function - op_info), x[0], x[1]);
    if (same_text(m->name, "clip"))
        return clipped(p->g, x[0], x[1], x[2]);
    if (same_text(m->name, "round"))
        return rounded(p->g, x[0]);
    if (same_text(m->name, "trunc"))
        return choose(p->g, less(p->g, x[0], number(p->g, 0)), apply1(p->g, OP_CEIL, x[0]),
                      floored(p->g, x[0]));
    return same_text(m->name, "where") ? where(p->g, x[0], x[1], x[2])
                                       : p->words->call(p->words, m);
}

/* qualified = NAME ("." NAME)? */
static Mention qualified(Lexer *lexer) {
    Token first = lexer_name(lexer);
    Mention mention = {lexer, first.column, .name = first.text};
    if (lexer_accept(lexer, ".")) {
        mention.qualifier = mention.name;
        mention.name = lexer_name(lexer).text;
    }
    return mention;
}

/* primary = NUMBER | "(" disjunction ")" | call | qualified ("[" arguments "]")? */
static Node *primary(Parser *p) {
    Lexer *lexer = p->lexer;
    if (lexer->token.kind == TOKEN_NUMBER)
        return number(p->g, lexer_take(lexer).number);
    int column = lexer->token.column;
    if (lexer_accept(lexer, "(")) {
        Node *node = nested(p, disjunction);
        if (!lexer_accept(lexer, ")"))
            lexer_expected(lexer, formatted(p->g->arena, "')' for the '(' in column %d", column));
        return node;
    }
    if (lexer->token.kind != TOKEN_NAME || lexer_sees(lexer, "and") || lexer_sees(lexer, "or") ||
        lexer_sees(lexer, "not"))
        lexer_expected(lexer, "a number, a name or '('");
    Mention mention = qualified(lexer);
    if (!mention.qualifier && lexer_accept(lexer, "("))
        return call(p, &mention);
    if (lexer_accept(lexer, "["))
        arguments(p, &mention, "]");
    return p->words->name(p->words, &mention);
}

/* power = primary (("^" | "**") unary)? */
static Node *power(Parser *p) {
    static const Operator signs[] = {{"^", OP_POWER, false}, {"**", OP_POWER, false}, {0}};
    Node *base = primary(p);
    const Operator *sign = accept_operator(p->lexer, signs);
    return sign ? binary(p, sign, base, nested(p, unary)) : base;
}

/* unary = ("-" | "+") unary | power */
static Node *unary(Parser *p) {
    if (lexer_accept(p->lexer, "+"))
        return nested(p, unary);
    if (!lexer_accept(p->lexer, "-"))
        return power(p);
    count_operation(p);
    return negate(p->g, nested(p, unary));
}

/* product = unary (("*" | "/" | "//" | "%") unary)* */
static Node *product(Parser *p) {
    static const Operator signs[] = {{"*", OP_MULTIPLY, false},
                                     {"/", OP_DIVIDE, false},
                                     {"//", OP_FLOOR, false},
                                     {"%", OP_MODULO, false},
                                     {0}};
    return left_to_right(p, unary, signs);
}

/* sum = product (("+" | "-") product)* */
static Node *sum(Parser *p) {
    static const Operator signs[] = {{"+", OP_ADD, false}, {"-", OP_SUBTRACT, false}, {0}};
    return left_to_right(p, product, signs);
}

/* comparison = sum (("<" | "<=" | ">" | ">=" | "==" | "!=") sum)? */
static Node *comparison(Parser *p) {
    static const Operator signs[] = {{"<", OP_LESS, false},
                                     {"<=", OP_LESS_EQUAL, false},
                                     {">", OP_LESS, true},
                                     {">=", OP_LESS_EQUAL, true},
                                     {"==", OP_EQUAL, false},
                                     {"!=", OP_NOT_EQUAL, false},
                                     {0}};
    Node *node = sum(p);
    const Operator *sign = accept_operator(p->lexer, signs);
    if (!sign)
        return node;
    node = binary(p, sign, node, sum(p));
    p->words->compared(p->words, node, p->lexer->place);
    int column = p->lexer->token.column;
    if (accept_operator(p->lexer, signs))
        refuse(lexer_place(p->lexer, column),
               "comparisons cannot be chained; write 'a < b and b < c'");
    return node;
}

/* negation = "not" negation | comparison */
static Node *negation(Parser *p) {
    if (!lexer_accept(p->lexer, "not"))
        return comparison(p);
    count_operation(p);
    return opposite(p->g, nested(p, negation));
}

/* conjunction = negation ("and" negation)* */
static Node *conjunction(Parser *p) {
    static const Operator signs[] = {{"and", OP_AND, false}, {0}};
    return left_to_right(p, negation, signs);
}

/* disjunction = conjunction ("or" conjunction)* */
static Node *disjunction(Parser *p) {
    static const Operator signs[] = {{"or", OP_OR, false}, {0}};
    return left_to_right(p, conjunction, signs);
}

Node *parse_expression(Lexer *lexer, Vocabulary *words) {
    Parser parser = {lexer, words, words->g, 0};
    int64_t before = *words->operations;
    Node *node = disjunction(&parser);
    if (lexer_sees(lexer, "="))
        lexer_expected(lexer, "'==' for a comparison");
    if (is_unit(lexer->token.text))
        lexer_expected(lexer, "an operator or the end (numbers carry no units)");
    if (lexer->token.kind != TOKEN_END)
        lexer_expected(lexer, "an operator such as '*', or the end");
    if (*words->operations == before)
        count_operation(&parser); /* so that a chain of bare names has a bounded depth too */
    return node;
}

/* The column of the '*' in "... * dx/dt =", or 0 if the text does not start so. */
static int coefficient_end(Lexer lexer) {
    Token last[4] = {0};
    while (lexer.token.kind != TOKEN_END && !lexer_sees(&lexer, "=")) {
        memmove(last, last + 1, 3 * sizeof *last);
        last[3] = lexer_take(&lexer);
    }
    bool is_rate = last[0].text && same_text(last[0].text, "*") && last[1].text[0] == 'd' &&
                   same_text(last[2].text, "/") && same_text(last[3].text, "dt");
    return is_rate ? last[0].column : 0;
}

/* head = ((product "*")? "d" NAME "/" "dt" | qualified) ("=" | "+=" | "-=" | "*=" | "/=") */
Head parse_head(Lexer *lexer) {
    static const Operator signs[] = {{"=", OP_CONSTANT, false},  {"+=", OP_ADD, false},
                                     {"-=", OP_SUBTRACT, false}, {"*=", OP_MULTIPLY, false},
                                     {"/=", OP_DIVIDE, false},   {0}};
    Head head = {0};
    int end = coefficient_end(*lexer);
    if (end) {
        head.coefficient = formatted(lexer->arena, "%.*s", end - 1, lexer->source);
        while (lexer_take(lexer).column != end)
            continue;
    }
    head.target = qualified(lexer);
    const char *name = head.target.name;
    if (!head.target.qualifier && name[0] == 'd' && name[1] && lexer_accept(lexer, "/")) {
        lexer_expect(lexer, "dt");
        head.target.name++;
        head.is_rate = true;
    }
    const Operator *sign = accept_operator(lexer, signs);
    if (!sign || (end && !head.is_rate))
        lexer_expected(lexer,
                       "'=' after one name, as in 'dx/dt = ...', 'tau * dx/dt = ...' or 'x = ...'");
    head.update = sign->op;
    return head;
}

Node *over_coefficient(Node *right_side, const Head *head, Vocabulary *words) {
    if (!head->coefficient)
        return right_side;
    const Lexer *whole = head->target.lexer;
    Lexer *lexer = NEW(whole->arena, Lexer);
    *lexer = lexer_start(whole->arena, whole->place, head->coefficient);
    Parser parser = {lexer, words, words->g, 0};
    Node *coefficient = product(&parser);
    if (lexer->token.kind != TOKEN_END)
        lexer_expected(lexer, "only a product or a bracket before the d/dt, with all other terms "
                              "on the right");
    return binary(&parser, &(Operator){.op = OP_DIVIDE}, right_side, coefficient);
}
