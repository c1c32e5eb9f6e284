#include "core/expr/singular.h"

#include "core/expr/algebra.h"

#include <math.h>
#include <string.h>

/* Textbook rates are small; what is larger than this is taken as one atom. */
enum { MAX_ATOMS = 8, MAX_TERMS = 12, MAX_FACTORS = 24, MAX_DEPTH = 10 };
static const double ROUNDING = 1e-13;

/* A coefficient times powers of atoms, which are sorted by id. */
typedef struct Monomial {
    double coefficient;
    int count;
    Node *atoms[MAX_ATOMS];
    int powers[MAX_ATOMS];
} Monomial;

typedef struct Polynomial {
    int count;
    Monomial terms[MAX_TERMS];
} Polynomial;

typedef struct Product {
    int count;
    Node *factors[MAX_FACTORS];
    int powers[MAX_FACTORS]; /* 1 or -1 */
    bool negative;
} Product;

static bool nearly_equal(double a, double b) {
    return fabs(a - b) <= ROUNDING * fabs(a);
}

static bool same_atoms(const Monomial *a, const Monomial *b) {
    return a->count == b->count && !memcmp(a->atoms, b->atoms, a->count * sizeof(Node *)) &&
           !memcmp(a->powers, b->powers, a->count * sizeof(int));
}

/* *result = a * b^power, for a power of 1 or -1. */
static bool combine(Monomial *result, const Monomial *a, const Monomial *b, int power) {
    Monomial m = {.coefficient = a->coefficient * pow(b->coefficient, power)};
    for (int x = 0, y = 0; x < a->count || y < b->count;) {
        bool from_a = y == b->count || (x < a->count && a->atoms[x]->id <= b->atoms[y]->id);
        Node *atom = from_a ? a->atoms[x] : b->atoms[y];
        int total = from_a ? a->powers[x++] : 0;
        if (y < b->count && b->atoms[y] == atom)
            total += power * b->powers[y++];
        if (!total)
            continue;
        if (m.count == MAX_ATOMS)
            return false;
        m.atoms[m.count] = atom;
        m.powers[m.count++] = total;
    }
    *result = m;
    return isfinite(m.coefficient);
}

static bool add_term(Polynomial *sum, const Monomial *term, double scale) {
    double coefficient = scale * term->coefficient;
    for (int k = 0; k < sum->count; k++) {
        Monomial *like = &sum->terms[k];
        if (!same_atoms(like, term))
            continue;
        if (nearly_equal(like->coefficient, -coefficient))
            *like = sum->terms[--sum->count];
        else
            like->coefficient += coefficient;
        return true;
    }
    if (sum->count == MAX_TERMS)
        return false;
    sum->terms[sum->count] = *term;
    sum->terms[sum->count].coefficient = coefficient;
    sum->count += coefficient != 0;
    return true;
}

/* *sum += scale * p * m^power */
static bool add_product(Polynomial *sum, double scale, const Polynomial *p, const Monomial *m,
                        int power) {
    Monomial term;
    for (int k = 0; k < p->count; k++)
        if (!combine(&term, &p->terms[k], m, power) || !add_term(sum, &term, scale))
            return false;
    return true;
}

static const Monomial ONE = {.coefficient = 1};

static Polynomial atom(Node *node) {
    return (Polynomial){1, {{1, 1, {node}, {1}}}};
}

static Polynomial expand(Node *node, int depth) {
    Polynomial result = {0};
    if (node->op == OP_CONSTANT)
        return add_term(&result, &ONE, node->number) ? result : atom(node);
    if (!has_class(node, CLASS_ARITHMETIC) || depth == MAX_DEPTH)
        return atom(node);
    Polynomial a = expand(node->operands[0], depth + 1);
    if (node->op == OP_NEGATE)
        return add_product(&result, -1, &a, &ONE, 1) ? result : atom(node);
    Polynomial b = expand(node->operands[1], depth + 1);
    if (node->op == OP_ADD || node->op == OP_SUBTRACT)
        return add_product(&a, node->op == OP_ADD ? 1 : -1, &b, &ONE, 1) ? a : atom(node);
    if (node->op == OP_DIVIDE && b.count != 1)
        b = atom(node->operands[1]);
    for (int k = 0; k < b.count; k++)
        if (!add_product(&result, 1, &a, &b.terms[k], node->op == OP_DIVIDE ? -1 : 1))
            return atom(node);
    return result;
}

/* Finds the monomial for which p = ratio * q. */
static bool is_multiple(const Polynomial *p, const Polynomial *q, Monomial *ratio) {
    for (int k = 0; p->count == q->count && k < p->count; k++) {
        Polynomial rest = *p;
        if (combine(ratio, &p->terms[k], &q->terms[0], -1) && add_product(&rest, -1, q, ratio, 1) &&
            rest.count == 0)
            return true;
    }
    return false;
}

/* If the node is scale * (exp(u) - 1), gives u. */
static Node *vanishing_exponent(Node *node, Monomial *scale) {
    *scale = ONE;
    if (node->op == OP_EXPM1)
        return node->operands[0];
    if (node->op != OP_ADD && node->op != OP_SUBTRACT)
        return NULL;
    Polynomial p = expand(node, MAX_DEPTH - 4);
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

static bool push_factor(Product *product, Node *factor, int power) {
    if (product->count == MAX_FACTORS)
        return false;
    product->factors[product->count] = factor;
    product->powers[product->count++] = power;
    return true;
}

static bool flatten(Product *product, Node *node, int power, int depth) {
    Node *const *x = node->operands;
    if (depth == MAX_FACTORS)
        return false;
    if (node->op == OP_NEGATE) {
        product->negative = !product->negative;
        return flatten(product, x[0], power, depth + 1);
    }
    if (node->op != OP_MULTIPLY && node->op != OP_DIVIDE)
        return push_factor(product, node, power);
    return flatten(product, x[0], power, depth + 1) &&
           flatten(product, x[1], node->op == OP_DIVIDE ? -power : power, depth + 1);
}

static bool push_monomial(Product *product, Graph *g, const Monomial *m, int power) {
    bool fits = push_factor(product, number(g, m->coefficient), power);
    for (int k = 0; k < m->count; k++)
        for (int n = 0; n < (m->powers[k] > 0 ? m->powers[k] : -m->powers[k]); n++)
            fits &= push_factor(product, m->atoms[k], m->powers[k] > 0 ? power : -power);
    return fits;
}

/* Equal factors above and below the bar cancel; the repair adds such pairs where u vanishes. */
static Node *multiplied_out(Graph *g, Product *product) {
    Node *above = number(g, product->negative ? -1 : 1), *below = number(g, 1);
    for (int k = 0; k < product->count; k++) {
        for (int m = k + 1; m < product->count && product->powers[k]; m++)
            if (product->factors[m] == product->factors[k] &&
                product->powers[m] == -product->powers[k])
                product->powers[m] = product->powers[k] = 0;
        if (product->powers[k] > 0)
            above = multiply(g, above, product->factors[k]);
        else if (product->powers[k] < 0)
            below = multiply(g, below, product->factors[k]);
    }
    return divide(g, above, below);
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
    Polynomial exponent = expand(u, 0);
    int partner = -1, best = 0;
    for (int k = 0; k < product->count; k++) {
        if (product->powers[k] == product->powers[gap])
            continue;
        Polynomial p = expand(product->factors[k], 0);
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
    if ((node->op != OP_MULTIPLY && node->op != OP_DIVIDE) || !flatten(&product, node, 1, 0))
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
