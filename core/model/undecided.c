/* When a spike test compares a NaN. It would pass for false, and the neuron for a silent one. */
#include "core/expr/rewrite.h"
#include "core/model/parts.h"
#include "core/model/terms.h"

#include <math.h>

/* Here NULL stands for false. */
static Node *sparse_both(Graph *g, Node *a, Node *b) {
    return a && b ? both(g, a, b) : NULL;
}

static bool stands_bare_in(const Node *test, const Node *state) {
    return has_class(test, CLASS_COMPARISON) && test->op != OP_NOT_EQUAL &&
           (test->operands[0] == state || test->operands[1] == state);
}

/* A state that is NaN is flagged at the tick's end, unless a reset overwrites it first. */
static bool is_flagged_anyway(const Group *population, const Node *node) {
    if (node->op != OP_READ || ((const Variable *)node->subject)->kind != KIND_STATE)
        return false;
    if (json_object_get(population->entry.json, "actions"))
        return false;
    FOR_EACH (statement, population->reset)
        if (statement->target->node == node)
            return stands_bare_in(population->threshold, node);
    return true;
}

static bool may_be_nan(const Node *node, int depth) {
    if (node->op == OP_CONSTANT)
        return isnan(node->number);
    if (!is_floating(node->type) || node->op == OP_TIME || node->op == OP_BUILTIN ||
        node->op == OP_DRAW)
        return false;
    bool is_plain = has_class(node, CLASS_ARITHMETIC | CLASS_CAST) || node->op == OP_FLOOR;
    if (!depth || !is_plain || node->op == OP_DIVIDE)
        return true;
    return may_be_nan(node->operands[0], depth - 1) ||
           (node->arity > 1 && may_be_nan(node->operands[1], depth - 1));
}

/* Of a value that is compared, or taken as true or false. */
static Node *is_unknown(Rewrite *pass, Node *value) {
    enum { DEPTH = 6 };
    Node *inner = rewrite(pass, value);
    if (!may_be_nan(value, DEPTH) || is_flagged_anyway(pass->context, value))
        return inner;
    return sparse_either(pass->g, unequal(pass->g, value, value), inner);
}

static Node *leaves_open(Graph *g, Op logic, Node *operand) {
    operand = convert(g, operand, TYPE_BOOL);
    return logic == OP_AND ? operand : opposite(g, operand);
}

/* Whether the node's value rests on a comparison with a NaN. */
static Node *rests_on_nan(Rewrite *pass, Node *node) {
    Graph *g = pass->g;
    Node *const *x = node->operands, *found[MAX_OPERANDS] = {NULL};
    if (has_class(node, CLASS_ATOM))
        return NULL;
    for (int k = 0; k < node->arity; k++) {
        bool is_tested =
            has_class(node, CLASS_COMPARISON | CLASS_LOGIC) || (node->op == OP_SELECT && !k);
        found[k] = is_tested ? is_unknown(pass, x[k]) : rewrite(pass, x[k]);
    }
    if (node->op == OP_AND || node->op == OP_OR) {
        Node *second_is_open = sparse_either(g, found[1], leaves_open(g, node->op, x[1]));
        return sparse_either(g, sparse_both(g, found[0], second_is_open),
                             sparse_both(g, found[1], leaves_open(g, node->op, x[0])));
    }
    if (node->op == OP_SELECT) {
        found[1] = sparse_both(g, found[1], leaves_open(g, OP_AND, x[0]));
        found[2] = sparse_both(g, found[2], leaves_open(g, OP_OR, x[0]));
    }
    return sparse_either(g, found[0], sparse_either(g, found[1], found[2]));
}

Node *is_undecided(Graph *g, const Group *population) {
    Rewrite pass = rewrite_pass(g, rests_on_nan, (void *)population);
    Node *test = rewrite(&pass, population->threshold);
    return sparse_either(g, test, rewrite(&pass, population->rearm));
}
