#include "core/expr/singular.h"

#include "core/expr/algebra.h"
#include "core/expr/polynomial.h"
#include "core/expr/product.h"

/* If the node is scale * (exp(u) - 1), gives u. */
static Node *vanishing_exponent(Node *node, Monomial *scale) {
    *scale = (Monomial){.coefficient = 1};
    if (node->op == OP_EXPM1)
        return node->operands[0];
    if (node->op != OP_ADD && node->op != OP_SUBTRACT)
        return NULL;
    Polynomial p = expand(node, 4);
    for (int k = 0; p.count == 2 && k < 2; k++) {
        Monomial ratio;
        if (combine(&ratio, &p.terms[k], &p.terms[1 - k], -1) && ratio.count == 1 &&
            ratio.powers[0] == 1 && ratio.atoms[0]->op == OP_EXP &&
            nearly_equal(ratio.coefficient, -1)) {
            *scale = p.terms[1 - k];
            scale->coefficient *= -1;
            return ratio.atoms[0]->operands[0];
        }
    }
    return NULL;
}

static bool push_monomial(Product *product, Graph *g, const Monomial *m, int power) {
    bool fits = push_factor(product, number(g, m->coefficient), power);
    for (int k = 0; k < m->count; k++)
        for (int n = 0; n < (m->powers[k] > 0 ? m->powers[k] : -m->powers[k]); n++)
            fits &= push_factor(product, m->atoms[k], m->powers[k] > 0 ? power : -power);
    return fits;
}

/* How surely a factor is the one that makes u vanish: a sum, then a state, then a parameter. */
static int zero_likelihood(const Node *factor, const Polynomial *p) {
    return p->count > 1 ? 3 : factor->op == OP_CONSTANT ? 0 : is_dynamic(factor) ? 2 : 1;
}

static bool divides_by_dynamic(const Monomial *m, int power) {
    for (int k = 0; k < m->count; k++)
        if (m->powers[k] * power < 0 && is_dynamic(m->atoms[k]))
            return true;
    return false;
}

/* The factor across the bar from `gap` that is a multiple of u, or -1. */
static int find_partner(const Product *product, int gap, Node *u, Monomial *ratio) {
    Polynomial exponent = expand(u, USUAL_DEPTH);
    int partner = -1, best = 0;
    for (int k = 0; k < product->count; k++) {
        if (product->powers[k] == product->powers[gap])
            continue;
        Polynomial p = expand(product->factors[k], USUAL_DEPTH);
        Monomial m, others;
        if (!is_multiple(&p, &exponent, &m) || zero_likelihood(product->factors[k], &p) <= best)
            continue;
        /* A lone factor must itself stand in u, or the ratio would only move the 0/0. */
        bool stands_in_u = p.count > 1 || (combine(&others, &m, &p.terms[0], -1) &&
                                           others.count > m.count && !divides_by_dynamic(&m, 1));
        if (stands_in_u) {
            best = zero_likelihood(product->factors[k], &p);
            partner = k;
            *ratio = m;
        }
    }
    return partner;
}

Node *without_singularity(Graph *g, Node *node) {
    Product product = {0};
    if ((node->op != OP_MULTIPLY && node->op != OP_DIVIDE) || !flatten(&product, node, 1))
        return node;
    for (int gap = 0; gap < product.count; gap++) {
        Monomial scale, ratio;
        Node *u = vanishing_exponent(product.factors[gap], &scale);
        int partner = u ? find_partner(&product, gap, u, &ratio) : -1, power = product.powers[gap];
        if (partner < 0)
            continue;
        product.factors[partner] = number(g, 1);
        product.factors[gap] = apply1(g, power > 0 ? OP_EXPREL : OP_BERNOULLI, u);
        product.powers[gap] = 1;
        if (!push_monomial(&product, g, &scale, power) ||
            !push_monomial(&product, g, &ratio, -power))
            return node;
        return without_singularity(g, multiplied_out(g, &product));
    }
    return node;
}
