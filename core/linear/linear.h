/* Ridge regression and readouts, written once over the few primitives that a back end supplies. */
#ifndef NB_CORE_LINEAR_LINEAR_H
#define NB_CORE_LINEAR_LINEAR_H

#include "core/backend.h"
#include "core/linear/step.h"

/* No primitive is given a larger batch. */
enum { LARGEST_BATCH = 1 << 15 };

/* As BLAS takes a matrix: by columns, `lead` items apart. */
typedef struct Operand {
    double *data;
    int lead;
    bool transposed;
    int64_t batch_step;
} Operand;

typedef enum Wanted {
    WANT_ALL,
    WANT_SYMMETRIC, /* b is a transposed, so one triangle follows from the other */
    WANT_LOWER      /* the same, but only the lower triangle need be right */
} Wanted;

/* c = alpha a b + beta c, for each of a batch; a is [rows, depth] and b is [depth, columns]. */
typedef struct Product {
    Operand a, b, c;
    int rows, columns, depth, count;
    double alpha, beta;
    Wanted wanted;
} Product;

/* The first five queue work, as DeviceOps do. */
typedef struct LinearOps {
    void (*step)(Device *device, const Step *step);
    void (*multiply)(Device *device, const Product *product);
    /* Cholesky. Sets each of `singular`: to 0, or to something else if a pivot was not positive. */
    void (*factor)(Device *device, const Systems *systems);
    /* Overwrites the right-hand sides with the solutions, given the factors. */
    void (*substitute)(Device *device, const Systems *systems);
    /* Refuses a caller's array that the device cannot take; returns whether steps can read it. */
    bool (*reaches)(Device *device, const nb_array *array);
    /* Device memory for one call: at least `bytes` and at most `limit`. */
    void *(*borrow)(Device *device, int64_t bytes, int64_t limit);
    void (*give_back)(Device *device, void *memory);
} LinearOps;

typedef struct Linear {
    Device *device;
    const LinearOps *ops;
} Linear;

/* The operations of DeviceOps. */
void linear_add_moments(Linear linear, double *moments, const double *samples, int64_t simulations,
                        int64_t width, int64_t rows, int64_t capacity);
void linear_solve_readout(Linear linear, const ReadoutProblem *problem);
void linear_ridge(Linear linear, const RidgeProblem *problem);

#endif
