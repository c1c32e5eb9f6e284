/* Rewrites a network's equations so that they are finite wherever their limit is: a false
 * comparison makes a product 0, no exponential overflows in a result of modest size, and 0/0 is
 * taken out of quotients. The rules look at the text alone, never at a parameter's value. */
#include "core/expr/polynomial.h"
#include "core/expr/product.h"
#include "core/passes/limits.h"
#include "core/passes/passes.h"

#include <math.h>

/* `value` where `test` holds, and otherwise 0. The test is NULL if there is none. */
typedef struct Gated {
    Node *test, *value;
} Gated;

static Node *as_test(Node *node) {
    node = node->op == OP_CONVERT ? node->operands[0] : node;
    return node->type == TYPE_BOOL ? node : NULL;
}

static Gated gate_of(Graph *g, const Map *gates, Node *node) {
    Node *const *x = node->operands;
    if (as_test(node))
        return (Gated){as_test(node), number(g, 1)};
    if (node->op == OP_SUBTRACT && is_constant(x[0], 1) && as_test(x[1]))
        return (Gated){opposite(g, as_test(x[1])), number(g, 1)};
    if (node->op == OP_NEGATE) {
        Gated inner = gate_of(g, gates, x[0]);
        return (Gated){inner.test, negate(g, inner.value)};
    }
    const Gated *known = map_get(gates, node);
    return known ? *known : (Gated){NULL, node};
}

/* The context has the products that were made choices. */
static Node *gate_products(Rewrite *pass, Node *node) {
    Graph *g = pass->g;
    if (node->op != OP_MULTIPLY && node->op != OP_DIVIDE)
        return rewrite_operands(pass, node);
    Gated a = gate_of(g, pass->context, rewrite(pass, node->operands[0]));
    Gated b = {NULL, rewrite(pass, node->operands[1])};
    b = node->op == OP_MULTIPLY ? gate_of(g, pass->context, b.value) : b;
    if (!a.test && !b.test)
        return rewrite_operands(pass, node);
    Gated *gated = NEW(g->arena, Gated);
    gated->test = a.test && b.test ? both(g, a.test, b.test) : a.test ? a.test : b.test;
    gated->value = apply2(g, node->op, a.value, b.value);
    Node *result = choose(g, gated->test, convert(g, gated->value, node->type),
                          typed_constant(g, node->type, 0));
    if (result->op == OP_SELECT)
        map_put(pass->context, result, gated);
    return labelled(result, node->label);
}

/* The logarithm of a fixed b, of exp(u), or of their product; otherwise NULL. It is one only where
 * *is_valid holds. */
static Node *logarithm_of(Graph *g, Node *term, Node **is_valid) {
    Node *const *x = term->operands;
    if (term->op == OP_EXP)
        return x[0];
    if (!is_dynamic(term)) {
        *is_valid = both(g, *is_valid, less(g, number(g, 0), term));
        return apply1(g, OP_LOG, term);
    }
    for (int k = 0; k < 2 && term->op == OP_MULTIPLY; k++)
        if (!is_dynamic(x[k]) && x[1 - k]->op == OP_EXP)
            return add(g, x[1 - k]->operands[0], logarithm_of(g, x[k], is_valid));
    return NULL;
}

/* log(exp(a) + exp(b)) is a + softplus(b - a), for the a that is fixed, or else the larger. */
static Node *with_softplus(Graph *g, Node *node) {
    Op op = node->op;
    if (op != OP_LOG && op != OP_LOG1P && op != OP_LOG2 && op != OP_LOG10)
        return node;
    Node *sum = op == OP_LOG1P ? plus(g, node->operands[0], 1) : node->operands[0];
    if (sum->op != OP_ADD)
        return node;
    Node *const *x = sum->operands, *is_valid = truth(g, true);
    Node *first = logarithm_of(g, x[0], &is_valid), *second = logarithm_of(g, x[1], &is_valid);
    if (!first || !second || (!is_dynamic(sum) && x[0]->op != OP_EXP && x[1]->op != OP_EXP))
        return node;
    Node *swaps = is_dynamic(first) == is_dynamic(second) ? less(g, first, second)
                                                          : truth(g, is_dynamic(first));
    Node *a = choose(g, swaps, second, first), *b = choose(g, swaps, first, second);
    Node *natural = add(g, a, apply1(g, OP_SOFTPLUS, subtract(g, b, a)));
    Node *safe = times(g, natural, op == OP_LOG2 ? M_LOG2E : op == OP_LOG10 ? M_LOG10E : 1);
    return apply3(g, OP_LAZY_SELECT, opposite(g, is_valid), node, convert(g, safe, node->type));
}

/* Whether two exponentials overflow on the same side, if their parameters are positive. */
static bool grow_together(Node *a, Node *b) {
    Polynomial p = expand(a->operands[0], USUAL_DEPTH), q = expand(b->operands[0], USUAL_DEPTH);
    Monomial ratio = {.coefficient = 1};
    bool is_alike = a == b || (is_multiple(&p, &q, &ratio) && ratio.coefficient > 0);
    for (int k = 0; is_alike && k < ratio.count; k++)
        is_alike = !is_dynamic(ratio.atoms[k]);
    return is_alike;
}

/* The sum over the exponential; *cancels is set if one of its terms grows with that. */
static Node *over_exponential(Graph *g, Node *sum, Node *exponential, bool *cancels, int depth) {
    Node *const *x = sum->operands, *u = exponential->operands[0];
    if (depth && (sum->op == OP_ADD || sum->op == OP_SUBTRACT)) {
        Node *first = over_exponential(g, x[0], exponential, cancels, depth - 1);
        return apply2(g, sum->op, first,
                      over_exponential(g, x[1], exponential, cancels, depth - 1));
    }
    Product term = {0};
    bool is_flat = flatten(&term, sum, 1);
    for (int k = 0; is_flat && k < term.count; k++) {
        Node *factor = term.factors[k];
        if (factor->op != OP_EXP || term.powers[k] < 0)
            continue;
        *cancels |= grow_together(factor, exponential);
        term.factors[k] = factor == exponential
                              ? number(g, 1)
                              : apply1(g, OP_EXP, subtract(g, factor->operands[0], u));
        return multiplied_out(g, &term);
    }
    return multiply(g, sum, apply1(g, OP_EXP, negate(g, u)));
}

/* What a factor times exp(u) is without that, as 1 / (1 + exp(-u)) for 1 / (1 + exp(u)); or NULL.
 */
static Node *absorbing(Graph *g, Node *factor, int power, Node *exponential) {
    enum { SUM_DEPTH = 3 };
    Node *u = exponential->operands[0];
    if (power > 0)
        return factor->op == OP_BERNOULLI && factor->operands[0] == u
                   ? apply1(g, OP_BERNOULLI, negate(g, u))
                   : NULL;
    if (factor->op != OP_ADD && factor->op != OP_SUBTRACT)
        return NULL;
    bool cancels = false;
    Node *rest = over_exponential(g, factor, exponential, &cancels, SUM_DEPTH);
    return cancels ? rest : NULL;
}

static bool cancel_exponentials(Graph *g, Product *product) {
    bool is_changed = false;
    Node **factors = product->factors;
    for (int k = 0; k < product->count; k++)
        for (int m = 0; m < product->count && factors[k]->op == OP_EXP && product->powers[k] > 0;
             m++) {
            Node *rest = absorbing(g, factors[m], product->powers[m], factors[k]);
            if (rest) {
                factors[m] = rest;
                factors[k] = number(g, 1);
                is_changed = true;
            }
        }
    return is_changed;
}

static Node *repair(Rewrite *pass, Node *written) {
    Graph *g = pass->g;
    Node *node = rewrite_operands(pass, written);
    Product product = {0};
    if ((node->op != OP_MULTIPLY && node->op != OP_DIVIDE) || !is_floating(node->type) ||
        !flatten(&product, node, 1))
        return labelled(with_softplus(g, node), node->label);
    bool is_changed = cancel_exponentials(g, &product);
    if (!take_limits(pass->context, &product) && !is_changed)
        return node;
    return labelled(convert(g, with_factors(g, node, &product), node->type), node->label);
}

static void rewrite_expression(void *pass, Node **expression) {
    *expression = rewrite(pass, *expression);
}

void make_arithmetic_safe(Network *net) {
    Map gates = {.arena = net->arena};
    Rewrite gating = rewrite_pass(net->g, gate_products, &gates);
    visit_expressions(net, rewrite_expression, &gating);
    Rewrite repairs = rewrite_pass(net->g, repair, new_limits(net->g, &net->meetings));
    visit_expressions(net, rewrite_expression, &repairs);
}
