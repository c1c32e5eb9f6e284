#include "core/passes/reciprocals.h"

#include "core/expr/algebra.h"
#include "core/passes/range.h"

#include <math.h>

/* Each denominator is scaled by this and capped at 1, so that their product neither overflows nor
 * vanishes. A logistic then never falls below it, which only a sum may be trusted to hide. */
static const double FLOOR = 0x1p-56, LEAST_SHIFT = 0x1p-6, MOST_SHIFT = 0x1p6;

typedef struct Pairing {
    Graph *g;
    Map ranges, is_exposed, partners;
} Pairing;

/* 1 / (2^x + shift) */
static bool is_logistic(const Node *node) {
    if (node->op != OP_RECIPROCAL || node->type != TYPE_FLOAT || node->operands[0]->op != OP_ADD)
        return false;
    Node *const *x = node->operands[0]->operands;
    return x[0]->op == OP_EXP2 && x[1]->op == OP_CONSTANT && x[1]->number >= LEAST_SHIFT &&
           x[1]->number <= MOST_SHIFT;
}

/* A sum with a state, or one that cannot come near 0. */
static bool hides_the_floor(Pairing *pairing, const Node *user, int operand) {
    if (user->op != OP_ADD && user->op != OP_SUBTRACT)
        return false;
    const Node *other = user->operands[1 - operand];
    Range range = range_of(&pairing->ranges, user);
    return (other->op == OP_READ && is_dynamic(other)) || range.low * 64 > fabs(range.high) ||
           range.high * 64 < -fabs(range.low);
}

static void find_exposed(Pairing *pairing, Nodes nodes, Nodes roots) {
    FOR_EACH (root, roots)
        map_put(&pairing->is_exposed, root, root);
    FOR_EACH (node, nodes)
        for (int k = 0; k < node->arity; k++)
            if (is_logistic(node->operands[k]) && !hides_the_floor(pairing, node, k))
                map_put(&pairing->is_exposed, node->operands[k], node);
}

/* Nodes of one depth do not depend on each other, and are worked out in the same phase. */
static void find_partners(Pairing *pairing, Nodes nodes) {
    int *depths = NEW_ARRAY(pairing->g->arena, int, pairing->g->node_count);
    Node *waiting = NULL;
    FOR_EACH (node, nodes) {
        for (int k = 0; k < node->arity; k++)
            depths[node->id] = (int)max64(depths[node->id], depths[node->operands[k]->id]);
        depths[node->id] += is_logistic(node) || crosses_groups(node) || node->op == OP_LAZY_SELECT;
        if (!is_logistic(node) || map_get(&pairing->is_exposed, node))
            continue;
        if (!waiting || waiting->group != node->group || depths[waiting->id] != depths[node->id]) {
            waiting = node;
            continue;
        }
        map_put(&pairing->partners, node, waiting);
        map_put(&pairing->partners, waiting, node);
        waiting = NULL;
    }
}

static Node *capped_denominator(Rewrite *pass, const Node *logistic) {
    Graph *g = pass->g;
    Node *const *x = logistic->operands[0]->operands;
    return apply1(
        g, OP_SATURATE,
        apply3(g, OP_FMA, rewrite(pass, x[0]), number(g, FLOOR), number(g, x[1]->number * FLOOR)));
}

/* The logistic over FLOOR. */
static Node *shared_logistic(Rewrite *pass, const Node *logistic, const Node *partner) {
    Graph *g = pass->g;
    Node *own = capped_denominator(pass, logistic), *other = capped_denominator(pass, partner);
    Node *product = logistic->id < partner->id ? multiply(g, own, other) : multiply(g, other, own);
    return multiply(g, apply1(g, OP_RECIPROCAL, product), other);
}

static Node *share(Rewrite *pass, Node *node) {
    const Pairing *pairing = pass->context;
    Graph *g = pass->g;
    for (int k = 0; k < 2 && (node->op == OP_ADD || node->op == OP_SUBTRACT); k++) {
        const Node *partner = map_get(&pairing->partners, node->operands[k]);
        if (!partner)
            continue;
        bool subtracts = node->op == OP_SUBTRACT;
        Node *other = rewrite(pass, node->operands[1 - k]);
        return apply3(g, OP_FMA, shared_logistic(pass, node->operands[k], partner),
                      number(g, subtracts && k ? -FLOOR : FLOOR),
                      subtracts && !k ? negate(g, other) : other);
    }
    return rewrite_operands(pass, node);
}

Rewrite share_reciprocals(Graph *g, Nodes roots) {
    Map empty = {.arena = g->arena}, seen = empty;
    Pairing *pairing = NEW(g->arena, Pairing);
    *pairing = (Pairing){g, empty, empty, empty};
    Nodes nodes = {0};
    FOR_EACH (root, roots)
        collect(&seen, &nodes, root);
    find_exposed(pairing, nodes, roots);
    find_partners(pairing, nodes);
    return rewrite_pass(g, share, pairing);
}
