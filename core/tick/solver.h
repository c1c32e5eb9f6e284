/* Gaussian elimination written out as a graph, for a small matrix whose zeros are known. */
#ifndef NB_CORE_TICK_SOLVER_H
#define NB_CORE_TICK_SOLVER_H

#include "core/expr/graph.h"

typedef struct Solver Solver;

/* `matrix` is n by n in C order, with NULL for zeros but none on the diagonal. */
Solver *factor_matrix(Graph *g, Node *const *matrix, int n);

/* Replaces the right side by the solution. */
void solve_in_place(const Solver *solver, Node **column);

#endif
