/* Views of matrices, and the operations that ridge regression and readouts share. */
#ifndef NB_CORE_LINEAR_MATRIX_H
#define NB_CORE_LINEAR_MATRIX_H

#include "core/linear/linear.h"

/* Contiguous matrices; those of a batch follow each other without gaps. */
Matrix by_rows(const double *data, int64_t rows, int64_t columns);
Matrix by_columns(const double *data, int64_t rows, int64_t columns);
Matrix transposed(Matrix matrix);

/* c = alpha a b + beta c. `how` gives alpha, beta, the count and what is wanted. */
void multiply(Linear linear, Matrix c, Matrix a, Matrix b, Product how);

void run_step(Linear linear, StepKind kind, int64_t count, Step step);

/* A bump allocator over a workspace. With a NULL `base` it only adds up the bytes. */
typedef struct Allocator {
    char *base;
    int64_t bytes;
} Allocator;

double *reserve(Allocator *allocator, int64_t rows, int64_t columns);
Systems reserve_systems(Allocator *allocator, int64_t count, int64_t order, int64_t columns);

/* Given the matrices, sides and scales, leaves the solutions and marks the singular systems. */
void solve_systems(Linear linear, const Systems *systems);

#endif
