#include "core/expr/graph.h"

#include "core/base/hash.h"
#include "core/expr/algebra.h"

#include <math.h>
#include <string.h>

enum { LARGEST_EXPANDED_POWER = 16 };

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static Node **bucket_of(const Graph *g, const Node *node) {
    uint64_t hash = hash_mix(bits_of(node->number) + (uint64_t)node->op * 4 + node->type);
    hash = hash_mix(hash ^ (uintptr_t)node->subject) + (uintptr_t)node->group;
    for (int k = 0; k < MAX_OPERANDS; k++)
        hash = hash_mix(hash ^ (uintptr_t)node->operands[k]);
    return &g->buckets[hash & (uint64_t)(g->bucket_count - 1)];
}

static bool same_node(const Node *a, const Node *b) {
    return a->op == b->op && a->type == b->type && a->group == b->group &&
           a->subject == b->subject && bits_of(a->number) == bits_of(b->number) &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static void insert(Graph *g, Node *node) {
    Node **bucket = bucket_of(g, node);
    node->next_in_bucket = *bucket;
    *bucket = node;
}

static void grow(Graph *g) {
    Graph old = *g;
    g->bucket_count = old.bucket_count ? 4 * old.bucket_count : 1024;
    g->buckets = NEW_ARRAY(g->arena, Node *, g->bucket_count);
    for (int k = 0; k < old.bucket_count; k++)
        for (Node *node = old.buckets[k], *next = NULL; node; node = next) {
            next = node->next_in_bucket;
            insert(g, node);
        }
}

static void derive(Node *node) {
    node->traits = node->own_traits;
    node->nesting = node->lazy_nesting = node->exchanges = node->arity = 0;
    for (; node->arity < MAX_OPERANDS && node->operands[node->arity]; node->arity++) {
        const Node *operand = node->operands[node->arity];
        node->traits |= operand->traits;
        node->nesting = (int)max64(node->nesting, operand->nesting);
        node->lazy_nesting = (int)max64(node->lazy_nesting, operand->lazy_nesting);
        node->exchanges = (int)max64(node->exchanges, operand->exchanges);
        /* The CPU has float32 arithmetic for vectors only. */
        if (operand->type == TYPE_FLOAT && !has_class(node, CLASS_ATOM | CLASS_CAST))
            node->traits |= ON_LANES;
    }
    node->nesting += node->op == OP_SUM || node->op == OP_LAZY_SELECT;
    node->lazy_nesting += node->op == OP_LAZY_SELECT;
    node->exchanges += ((node->op == OP_PRE || node->op == OP_PUBLISHED) && is_dynamic(node)) ||
                       node->op == OP_PRODUCT || node->op == OP_POPULATION_SUM ||
                       node->op == OP_CABLE || (node->op == OP_TEAM_SUM && !node->exchanges);
    if (node->traits & ON_SIMULATION)
        node->traits |= ON_LANES;
}

Node *intern(Graph *g, Node node) {
    if (g->node_count >= g->bucket_count)
        grow(g);
    for (Node *known = *bucket_of(g, &node); known; known = known->next_in_bucket)
        if (same_node(known, &node))
            return known;
    Node *made = NEW(g->arena, Node);
    *made = node;
    made->id = g->node_count++;
    made->label = NULL;
    derive(made);
    insert(g, made);
    return made;
}

Node *typed_constant(Graph *g, Type type, double value) {
    if (type == TYPE_BOOL)
        value = value != 0;
    else if (type == TYPE_INT)
        value = trunc(value) + 0.0;
    return intern(g, (Node){.op = OP_CONSTANT, .type = type, .number = value});
}

Node *convert(Graph *g, Node *node, Type type) {
    if (node->type == type)
        return node;
    if (node->op == OP_CONSTANT)
        return typed_constant(g, type, node->number);
    if (type == TYPE_BOOL)
        return unequal(g, node, typed_constant(g, node->type, 0));
    if (node->op == OP_CONVERT && node->type == TYPE_DOUBLE)
        return convert(g, node->operands[0], type); /* widening lost nothing */
    return intern(g, (Node){OP_CONVERT, type, node->group, .operands = {node}});
}

Type numeric_type(const Graph *g, const Node *node) {
    if (node->type != TYPE_BOOL)
        return node->type;
    return node->traits & ON_STATE ? g->real : TYPE_DOUBLE;
}

static Type common_type(const Graph *g, Node *const *operands, int count) {
    bool all_int = true;
    for (int k = 0; k < count && operands[k]; k++) {
        Type type = numeric_type(g, operands[k]);
        if (type == TYPE_FLOAT)
            return type;
        all_int &= type == TYPE_INT;
    }
    return all_int ? TYPE_INT : TYPE_DOUBLE;
}

/* Its last operand is a draw's random bits. */
static bool is_count(Op op) {
    return op == OP_POISSON || op == OP_BINOMIAL;
}

static Type result_type(const Graph *g, Op op, Node *const *operands) {
    if (op == OP_CHECKED)
        return operands[0]->type;
    if (op_info[op].class == CLASS_SELECT) {
        bool logical = operands[1]->type == TYPE_BOOL && operands[2]->type == TYPE_BOOL;
        return logical ? TYPE_BOOL : common_type(g, operands + 1, 2);
    }
    if (is_count(op))
        return operands[op_info[op].arity - 1]->traits & ON_STATE ? g->real : TYPE_DOUBLE;
    bool is_test = op_info[op].class & (CLASS_LOGIC | CLASS_COMPARISON);
    return is_test ? TYPE_BOOL : common_type(g, operands, MAX_OPERANDS);
}

Type operand_type(const Graph *g, const Node *node, int operand) {
    if (node->op == OP_SUM)
        return node->type;
    if (has_class(node, CLASS_ATOM | CLASS_CAST))
        return node->operands[operand]->type;
    if (has_class(node, CLASS_SELECT))
        return operand ? node->type : TYPE_BOOL;
    if (node->op == OP_BIT || (is_count(node->op) && operand == node->arity - 1))
        return TYPE_INT;
    if (has_class(node, CLASS_COMPARISON))
        return common_type(g, node->operands, 2);
    return node->type;
}

static Node *folded(Graph *g, const Node *node) {
    Node *const *x = node->operands;
    for (int k = 0; k < MAX_OPERANDS && x[k]; k++)
        if (x[k]->op != OP_CONSTANT || x[k]->type == TYPE_FLOAT)
            return NULL;
    const OpInfo *info = &op_info[node->op];
    if (!info->fold)
        return NULL;
    return typed_constant(g, node->type, info->fold(x[0]->number, x[1] ? x[1]->number : 0));
}

static Node *whole_power(Graph *g, Node *base, int exponent) {
    if (exponent <= 1)
        return exponent == 1   ? base
               : exponent == 0 ? number(g, 1)
                               : divide(g, number(g, 1), whole_power(g, base, -exponent));
    Node *half = whole_power(g, base, exponent / 2), *square = multiply(g, half, half);
    return exponent % 2 ? multiply(g, square, base) : square;
}

static Node *simpler_power(Graph *g, Node *base, const Node *exponent) {
    if (exponent->op != OP_CONSTANT)
        return NULL;
    double n = exponent->number;
    if (n == 0.5)
        return apply1(g, OP_SQRT, base);
    return n == floor(n) && fabs(n) <= LARGEST_EXPANDED_POWER ? whole_power(g, base, (int)n) : NULL;
}

/* `absorbing` is the constant that decides the result: false for `and`, true for `or`. */
static Node *simpler_logic(Node *a, Node *b, bool absorbing) {
    if (a->op != OP_CONSTANT)
        return b->op == OP_CONSTANT ? simpler_logic(b, a, absorbing) : a == b ? a : NULL;
    return (a->number != 0) == absorbing ? a : b;
}

static bool is_converted_truth(const Node *node) {
    return node->op == OP_CONVERT && node->operands[0]->type == TYPE_BOOL;
}

/* Only identities that hold for every value, infinities and NaN included. */
static Node *simpler(Graph *g, Op op, Node *a, Node *b, Node *c) {
    switch (op) {
    case OP_CHECKED: return is_constant(b, 0) ? a : NULL;
    case OP_LAZY_SELECT:
    case OP_SELECT: return a->op == OP_CONSTANT ? (a->number != 0 ? b : c) : b == c ? b : NULL;
    case OP_AND: return simpler_logic(a, b, false);
    case OP_OR: return simpler_logic(a, b, true);
    case OP_NOT_EQUAL: return is_converted_truth(a) && is_constant(b, 0) ? a->operands[0] : NULL;
    case OP_NOT:
    case OP_NEGATE: return a->op == op ? a->operands[0] : NULL;
    case OP_ADD: return is_constant(a, 0) ? b : is_constant(b, 0) ? a : NULL;
    case OP_SUBTRACT: return is_constant(b, 0) ? a : NULL;
    case OP_MULTIPLY: return is_constant(a, 1) ? b : is_constant(b, 1) ? a : NULL;
    case OP_DIVIDE: return is_constant(b, 1) ? a : NULL;
    case OP_POWER: return simpler_power(g, a, b);
    default: return NULL;
    }
}

static const Group *group_among(Node *const *operands) {
    for (int k = 0; k < MAX_OPERANDS && operands[k]; k++)
        if (operands[k]->group)
            return operands[k]->group;
    return NULL;
}

Node *apply3(Graph *g, Op op, Node *a, Node *b, Node *c) {
    Node node = {.op = op, .operands = {a, b, c}};
    node.type = result_type(g, op, node.operands);
    node.group = group_among(node.operands);
    node.own_traits = op == OP_CHECKED ? ON_INPUT : 0;
    Node *shorter = folded(g, &node);
    if (!shorter)
        shorter = simpler(g, op, a, b, c);
    return shorter ? convert(g, shorter, node.type) : intern(g, node);
}

Node *apply2(Graph *g, Op op, Node *a, Node *b) {
    return apply3(g, op, a, b, NULL);
}

Node *apply1(Graph *g, Op op, Node *a) {
    return apply3(g, op, a, NULL, NULL);
}

Node *remake(Graph *g, const Node *node, Node *const *operands) {
    if (node->op == OP_CONVERT)
        return convert(g, operands[0], node->type);
    if (!has_class(node, CLASS_ATOM))
        return apply3(g, node->op, operands[0], operands[1], operands[2]);
    if ((node->op == OP_PRE || node->op == OP_POST) && !operands[0]->group)
        return operands[0];
    Node copy = *node;
    if (node->op == OP_LOAD)
        copy.group = group_among(operands);
    else if (node->op == OP_SUM)
        copy.type = numeric_type(g, operands[0]);
    else if (node->op == OP_NOISE || has_class(node, CLASS_CROSSING))
        copy.type = operands[0]->type;
    return with_operands(g, &copy, operands);
}

Node *with_operands(Graph *g, const Node *node, Node *const *operands) {
    Node copy = *node;
    memcpy(copy.operands, operands, sizeof copy.operands);
    return labelled(intern(g, copy), node->label);
}

Node *labelled(Node *node, const char *label) {
    if (!node->label && !has_class(node, CLASS_LEAF))
        node->label = label;
    return node;
}
