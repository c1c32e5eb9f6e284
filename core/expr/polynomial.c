#include "core/expr/polynomial.h"

#include <math.h>
#include <string.h>

static const double ROUNDING = 1e-13;

bool nearly_equal(double a, double b) {
    return fabs(a - b) <= ROUNDING * fabs(a);
}

bool same_atoms(const Monomial *a, const Monomial *b) {
    return a->count == b->count && !memcmp(a->atoms, b->atoms, a->count * sizeof(Node *)) &&
           !memcmp(a->powers, b->powers, a->count * sizeof(int));
}

bool combine(Monomial *result, const Monomial *a, const Monomial *b, int power) {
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

Polynomial expand(Node *node, int depth) {
    Polynomial result = {0};
    if (node->op == OP_CONSTANT)
        return add_term(&result, &ONE, node->number) ? result : atom(node);
    if (!has_class(node, CLASS_ARITHMETIC) || !depth)
        return atom(node);
    Polynomial a = expand(node->operands[0], depth - 1);
    if (node->op == OP_NEGATE)
        return add_product(&result, -1, &a, &ONE, 1) ? result : atom(node);
    Polynomial b = expand(node->operands[1], depth - 1);
    if (node->op == OP_ADD || node->op == OP_SUBTRACT)
        return add_product(&a, node->op == OP_ADD ? 1 : -1, &b, &ONE, 1) ? a : atom(node);
    if (node->op == OP_DIVIDE && b.count != 1)
        b = atom(node->operands[1]);
    for (int k = 0; k < b.count; k++)
        if (!add_product(&result, 1, &a, &b.terms[k], node->op == OP_DIVIDE ? -1 : 1))
            return atom(node);
    return result;
}

bool is_multiple(const Polynomial *p, const Polynomial *q, Monomial *ratio) {
    for (int k = 0; p->count == q->count && k < p->count; k++) {
        Polynomial rest = *p;
        if (combine(ratio, &p->terms[k], &q->terms[0], -1) && add_product(&rest, -1, q, ratio, 1) &&
            rest.count == 0)
            return true;
    }
    return false;
}
