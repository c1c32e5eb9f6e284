/* Small expressions multiplied out, to see what cancels in them. */
#ifndef NB_CORE_EXPR_POLYNOMIAL_H
#define NB_CORE_EXPR_POLYNOMIAL_H

#include "core/expr/graph.h"

/* Textbook rates are small; what is larger than this is taken as one atom. */
enum { MAX_ATOMS = 8, MAX_TERMS = 12, USUAL_DEPTH = 10 };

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

/* Looks `depth` operations deep. Terms whose coefficients cancel but for rounding are dropped. */
Polynomial expand(Node *node, int depth);

/* *result = a * b^power, for a power of 1 or -1. */
bool combine(Monomial *result, const Monomial *a, const Monomial *b, int power);

/* Finds the monomial for which p = ratio * q. */
bool is_multiple(const Polynomial *p, const Polynomial *q, Monomial *ratio);

bool same_atoms(const Monomial *a, const Monomial *b);
bool nearly_equal(double a, double b);

#endif
