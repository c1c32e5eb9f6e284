#include "core/expr/derivative.h"

#include "core/expr/algebra.h"

#include <math.h>

/* The slope of log(a / b) is taken as that of log a - log b, which needs no quotient rule. */
static Node *of_logarithm_of_ratio(Rewrite *d, const Node *f) {
    Graph *g = d->g;
    Node *const *ratio = f->operands[0]->operands;
    Node *change = sparse_subtract(g, rewrite(d, apply1(g, OP_LOG, ratio[0])),
                                   rewrite(d, apply1(g, OP_LOG, ratio[1])));
    return f->op == OP_LOG ? change : sparse_multiply(g, change, number(g, M_LOG10E));
}

static Node *differentiate(Rewrite *d, Node *f) {
    if (has_class(f, CLASS_ATOM) || f->op == OP_FROZEN || !(f->traits & ON_STATE) ||
        !is_floating(f->type))
        return NULL;
    if ((f->op == OP_LOG || f->op == OP_LOG10) && f->operands[0]->op == OP_DIVIDE)
        return of_logarithm_of_ratio(d, f);
    const OpInfo *info = &op_info[f->op];
    if (!info->partials)
        fail(NB_COMPILER, "the operation '%s' has no derivative", info->name);
    Node *changes[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < f->arity; k++)
        changes[k] = rewrite(d, f->operands[k]);
    return changes[0] || changes[1] || changes[2] ? info->partials(d->g, f, changes) : NULL;
}

Rewrite derivative_by(Graph *g, Node *leaf) {
    Rewrite pass = rewrite_pass(g, differentiate, NULL);
    replace(&pass, leaf, number(g, 1));
    return pass;
}

/* `varies` tells which operands depend on the leaves. */
static bool passes_linearly(const Node *node, const bool *varies) {
    switch (node->op) {
    case OP_CONVERT:
    case OP_NEGATE:
    case OP_ADD:
    case OP_SUBTRACT: return true;
    case OP_FMA:
    case OP_MULTIPLY: return !varies[0] || !varies[1];
    case OP_DIVIDE: return !varies[1];
    case OP_SELECT: return !varies[0];
    default: return false;
    }
}

/* As linear_uses(), and notes the parts that depend on the leaves. */
static int follow_leaves(Graph *g, Node *node, Nodes leaves, Map *varying) {
    FOR_EACH (leaf, leaves)
        map_put(varying, leaf, leaf);
    Nodes nodes = nodes_under(g, node);
    int uses = 0;
    FOR_EACH (part, nodes) {
        bool varies[MAX_OPERANDS] = {false};
        for (int k = 0; k < part->arity && !crosses_groups(part); k++) {
            varies[k] = map_get(varying, part->operands[k]);
            uses += varies[k] && has_class(part->operands[k], CLASS_ATOM);
        }
        if (!varies[0] && !varies[1] && !varies[2])
            continue;
        if (!passes_linearly(part, varies))
            return -1;
        map_put(varying, part, part);
    }
    return uses;
}

int linear_uses(Graph *g, Node *node, Nodes leaves) {
    return follow_leaves(g, node, leaves, &(Map){.arena = g->arena});
}

typedef struct LinearForm {
    Map varying;
    const Node *leaf; /* whose coefficient is wanted; NULL for the constant */
} LinearForm;

/* Of a product in which one factor varies at most. */
static Node *product_coefficient(Rewrite *pass, Node *const *x) {
    const LinearForm *form = pass->context;
    int varying = map_get(&form->varying, x[1]) != NULL;
    if (!map_get(&form->varying, x[varying]))
        return form->leaf ? NULL : multiply(pass->g, x[0], x[1]);
    return sparse_multiply(pass->g, rewrite(pass, x[varying]), x[!varying]);
}

static Node *coefficient(Rewrite *pass, Node *node) {
    const LinearForm *form = pass->context;
    Graph *g = pass->g;
    Node *const *x = node->operands;
    if (!map_get(&form->varying, node))
        return form->leaf || is_constant(node, 0) ? NULL : node;
    switch (node->op) {
    case OP_CONVERT: return rewrite(pass, x[0]);
    case OP_NEGATE: return sparse_subtract(g, NULL, rewrite(pass, x[0]));
    case OP_ADD: return sparse_add(g, rewrite(pass, x[0]), rewrite(pass, x[1]));
    case OP_SUBTRACT: return sparse_subtract(g, rewrite(pass, x[0]), rewrite(pass, x[1]));
    case OP_MULTIPLY: return product_coefficient(pass, x);
    case OP_FMA: return sparse_add(g, product_coefficient(pass, x), rewrite(pass, x[2]));
    case OP_DIVIDE: return sparse_divide(g, rewrite(pass, x[0]), x[1]);
    case OP_SELECT: return sparse_choose(g, x[0], rewrite(pass, x[1]), rewrite(pass, x[2]));
    default: return node == form->leaf ? number(g, 1) : NULL;
    }
}

Node **linear_coefficients(Graph *g, Node *node, Nodes leaves) {
    LinearForm form = {.varying = {.arena = g->arena}};
    if (follow_leaves(g, node, leaves, &form.varying) < 0)
        return NULL;
    Node **coefficients = NEW_ARRAY(g->arena, Node *, leaves.count + 1);
    for (int k = 0; k <= leaves.count; k++) {
        Rewrite pass = rewrite_pass(g, coefficient, &form);
        form.leaf = k < leaves.count ? leaves.items[k] : NULL;
        coefficients[k] = rewrite(&pass, node);
    }
    return coefficients;
}

static Node *vanish(Rewrite *pass, Node *node) {
    Graph *g = pass->g;
    if (has_class(node, CLASS_ATOM) || !(node->traits & ON_STATE))
        return node;
    Node *x[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        x[k] = rewrite(pass, node->operands[k]);
    switch (node->op) {
    case OP_CONVERT: return x[0] ? convert(g, x[0], node->type) : NULL;
    case OP_NEGATE: return sparse_subtract(g, NULL, x[0]);
    case OP_ADD: return sparse_add(g, x[0], x[1]);
    case OP_SUBTRACT: return sparse_subtract(g, x[0], x[1]);
    case OP_MULTIPLY: return sparse_multiply(g, x[0], x[1]);
    case OP_DIVIDE: return sparse_divide(g, x[0], or_zero(g, x[1]));
    case OP_SELECT: return sparse_choose(g, or_zero(g, x[0]), x[1], x[2]);
    default: break;
    }
    for (int k = 0; k < node->arity; k++)
        x[k] = or_zero(g, x[k]);
    return remake(g, node, x);
}

Node *at_zero(Graph *g, Node *node, Nodes leaves) {
    Rewrite pass = rewrite_pass(g, vanish, NULL);
    FOR_EACH (leaf, leaves)
        replace(&pass, leaf, NULL);
    return rewrite(&pass, node);
}
