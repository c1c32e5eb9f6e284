#include "core/expr/rewrite.h"

#include "core/expr/algebra.h"

/* Stands in the table for a result of NULL. */
static const Node nothing;

Rewrite rewrite_pass(Graph *g, Rule *rule, void *context) {
    return (Rewrite){g, rule, context, {.arena = g->arena}};
}

Node *rewrite(Rewrite *pass, Node *node) {
    if (!node)
        return NULL;
    Node *result = map_get(&pass->done, node);
    if (result)
        return result == &nothing ? NULL : result;
    result = pass->rule(pass, node);
    replace(pass, node, result);
    return result;
}

Node *rewrite_operands(Rewrite *pass, Node *node) {
    Node *operands[MAX_OPERANDS] = {NULL};
    bool changed = false;
    for (int k = 0; k < node->arity; k++) {
        operands[k] = rewrite(pass, node->operands[k]);
        changed |= operands[k] != node->operands[k];
    }
    return changed ? labelled(remake(pass->g, node, operands), node->label) : node;
}

void replace(Rewrite *pass, Node *node, Node *replacement) {
    map_put(&pass->done, node, replacement ? replacement : &nothing);
}

Rewrite substitution(Graph *g) {
    return rewrite_pass(g, rewrite_operands, NULL);
}

static Node *within_element(Rewrite *pass, Node *node) {
    return crosses_groups(node) ? node : rewrite_operands(pass, node);
}

Rewrite local_substitution(Graph *g) {
    return rewrite_pass(g, within_element, NULL);
}

static Node *widen(Rewrite *pass, Node *node) {
    if (node->op == OP_CONVERT && node->type == TYPE_FLOAT)
        return as_double(pass->g, rewrite(pass, node->operands[0]));
    Node *result = within_element(pass, node), *operands[MAX_OPERANDS] = {NULL};
    if (!has_class(result, CLASS_ATOM | CLASS_CAST)) { /* a state's test counts as float32 */
        for (int k = 0; k < result->arity; k++)
            operands[k] = operand_type(pass->g, result, k) == TYPE_FLOAT
                              ? as_double(pass->g, result->operands[k])
                              : result->operands[k];
        result = labelled(remake(pass->g, result, operands), node->label);
    }
    return result->type == TYPE_FLOAT ? as_double(pass->g, result) : result;
}

Node *widened(Graph *g, Node *node) {
    Rewrite pass = rewrite_pass(g, widen, NULL);
    return as_double(g, rewrite(&pass, node));
}

void collect(Map *seen, Nodes *found, Node *root) {
    if (!root || map_get(seen, root))
        return;
    map_put(seen, root, root);
    for (int k = 0; k < root->arity; k++)
        collect(seen, found, root->operands[k]);
    PUSH(seen->arena, *found, root);
}

Nodes nodes_under(Graph *g, Node *root) {
    Map seen = {.arena = g->arena};
    Nodes found = {0};
    collect(&seen, &found, root);
    return found;
}

bool contains(Graph *g, Node *root, const Node *wanted) {
    Nodes nodes = nodes_under(g, root);
    FOR_EACH (node, nodes)
        if (node == wanted)
            return true;
    return false;
}
