/* What each Step does to one item. This is both C and CUDA, and follows step.h. */
#ifndef NB_CORE_LINEAR_STEPS_H
#define NB_CORE_LINEAR_STEPS_H

#ifdef __CUDACC_RTC__
#define RAISE(flag) (*(flag) = 1)
#else
#include "core/linear/step.h"

#include <math.h>
#include <stdbool.h>
#define RAISE(flag) __atomic_store_n(flag, 1, __ATOMIC_RELAXED)
#endif

#define ROUNDING 0x1p-52

static inline long long offset_in(const Matrix *matrix, long long batch, long long row,
                                  long long column) {
    return batch * matrix->batch_step + row * matrix->row_step + column * matrix->column_step;
}

static inline double *item_of(const Matrix *matrix, long long batch, long long row,
                              long long column) {
    return matrix->data + offset_in(matrix, batch, row, column);
}

static inline void copy_item(const Step *step, long long row, long long column) {
    enum { FLOAT32 = 1, FLOAT64 = 2, INT32 = 3 };
    const void *from = step->source.data;
    long long at = offset_in(&step->source, 0, row, column);
    double value = step->source_dtype == FLOAT64   ? ((const double *)from)[at]
                   : step->source_dtype == FLOAT32 ? (double)((const float *)from)[at]
                   : step->source_dtype == INT32   ? (double)((const int *)from)[at]
                                                   : (double)((const long long *)from)[at];
    *item_of(&step->matrix, 0, row, column) = value / step->divisor;
}

static inline void find_fault(const Step *step, long long row, long long column) {
    if (!isfinite(*item_of(&step->matrix, 0, row, column)))
        RAISE(step->flag);
}

static inline double *diagonal_of(const Systems *systems, long long item) {
    return systems->matrices + item * systems->order + item % systems->order;
}

/* Adds lambda to the diagonal, and fills the probe: a pseudo-random right-hand side, scaled like
 * the rows. Its solution is huge if the matrix is nearly singular. */
static inline void regularise(const Systems *systems, long long item) {
    unsigned long long bits = (unsigned long long)(item % systems->order + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9U;
    *diagonal_of(systems, item) += systems->lambda;
    systems->scales[item] += systems->lambda;
    systems->probes[item] = sqrt(systems->scales[item]) * ((double)(bits >> 11) * 0x1p-51 - 2);
}

/* Marks a system as singular if a pivot is within the rounding error of its row, unless lambda is
 * large enough to explain that pivot. With lambda 0 a singular matrix need not have a small pivot,
 * so the size of the probe's solution is tested too. */
static inline void judge(const Systems *systems, long long item) {
    double root = *diagonal_of(systems, item), pivot = root * root, lambda = systems->lambda;
    double noise = ROUNDING * systems->scales[item];
    bool sound = pivot > noise * (double)(4 * systems->order + 64) ||
                 (lambda > 8 * noise && pivot > lambda / 2);
    if (lambda == 0)
        sound = sound && fabs(systems->probes[item]) * sqrt(systems->scales[item]) < 1e13;
    if (!sound || !isfinite(root))
        RAISE(systems->singular + item / systems->order);
}

/* One simulation's window. Features come first in z, then targets, then the constant 1. */
typedef struct Sums {
    const double *moments, *totals, *shift;
    long long width;
    double samples;
} Sums;

static inline Sums sums_of(const Systems *systems, Window window, long long simulation) {
    Sums sums;
    sums.width = systems->order + systems->columns + 1;
    sums.moments = window.moments + simulation * sums.width * sums.width;
    sums.totals = sums.moments + (sums.width - 1) * sums.width;
    sums.shift = window.shift + simulation * (sums.width - 1);
    sums.samples = sums.totals[sums.width - 1];
    return sums;
}

/* Subtracts the means, which removes the bias from the system. The moments are symmetric, so a row
 * serves as a column. */
static inline void centre(const Step *step, long long simulation, long long column) {
    const Systems *systems = &step->systems;
    Sums sums = sums_of(systems, step->train, simulation);
    long long order = systems->order;
    const double *moments = sums.moments + column * sums.width;
    double mean = sums.totals[column] / sums.samples;
    double *into = column < order
                       ? systems->matrices + (simulation * order + column) * order
                       : systems->sides + (simulation * systems->columns + column - order) * order;
    for (long long row = column < order ? column : 0; row < order; row++)
        into[row] = moments[row] - sums.totals[row] * mean;
    if (column < order)
        systems->scales[simulation * order + column] = moments[column];
}

static inline bool is_solved(const Step *step, long long simulation) {
    const Systems *systems = &step->systems;
    double samples = sums_of(systems, step->train, simulation).samples;
    double needed = systems->lambda > 0 ? 1 : (double)systems->order + 1;
    return !step->status[simulation] && !systems->singular[simulation] && samples >= needed;
}

static inline const double *solution_of(const Systems *systems, long long simulation,
                                        long long target) {
    return systems->sides + (simulation * systems->columns + target) * systems->order;
}

/* The bias, where features and targets are measured from `origin`, or from 0 if that is null. */
static inline double bias_from(const Step *step, long long simulation, long long target,
                               const double *origin) {
    const Systems *systems = &step->systems;
    Sums sums = sums_of(systems, step->train, simulation);
    const double *weights = solution_of(systems, simulation, target);
    double bias = 0;
    for (long long k = 0; k <= systems->order; k++) {
        long long z = k < systems->order ? k : k + target;
        double mean = (sums.shift[z] - (origin ? origin[z] : 0)) + sums.totals[z] / sums.samples;
        bias += k < systems->order ? -weights[k] * mean : mean;
    }
    return bias;
}

static inline void weigh(const Step *step, long long simulation, long long target) {
    long long order = step->systems.order;
    const double *weights = solution_of(&step->systems, simulation, target);
    bool solved = is_solved(step, simulation);
    double bias = bias_from(step, simulation, target, 0);
    for (long long k = 0; k <= order; k++)
        *item_of(&step->matrix, simulation, k, target) = !solved     ? nan("")
                                                         : k < order ? weights[k]
                                                                     : bias;
}

static inline void set_residual(const Step *step, long long simulation, long long target) {
    const Systems *systems = &step->systems;
    Sums sums = sums_of(systems, step->scored, simulation);
    const double *weights = solution_of(systems, simulation, target);
    double *v = item_of(&step->matrix, simulation, 0, target);
    for (long long z = 0; z < sums.width - 1; z++)
        v[z] = z < systems->order ? -weights[z] : (double)(z == systems->order + target);
    v[sums.width - 1] = -bias_from(step, simulation, target, sums.shift);
}

static inline void score(const Step *step, long long simulation) {
    double error = nan("");
    if (step->scored.moments && is_solved(step, simulation)) {
        double samples = sums_of(&step->systems, step->scored, simulation).samples, squares = 0;
        const double *v = item_of(&step->matrix, simulation, 0, 0);
        const double *product = item_of(&step->source, simulation, 0, 0);
        for (long long k = 0; k < step->matrix.rows * step->matrix.columns; k++)
            squares += v[k] * product[k];
        if (samples > 0)
            error = (squares < 0 ? 0 : squares) / (samples * (double)step->systems.columns);
    }
    step->errors[simulation * step->error_step] = error;
}

static inline void do_step(const Step *step, long long item) {
    const Systems *systems = &step->systems;
    long long columns =
        step->kind == STEP_CENTRE ? systems->order + systems->columns : step->matrix.columns;
    switch (step->kind) {
    case STEP_COPY: copy_item(step, item / columns, item % columns); break;
    case STEP_FIND_FAULT: find_fault(step, item / columns, item % columns); break;
    case STEP_REGULARISE: regularise(systems, item); break;
    case STEP_JUDGE: judge(systems, item); break;
    case STEP_CENTRE: centre(step, item / columns, item % columns); break;
    case STEP_WEIGH: weigh(step, item / columns, item % columns); break;
    case STEP_RESIDUAL: set_residual(step, item / columns, item % columns); break;
    case STEP_SCORE: score(step, item); break;
    default: step->pointers[item] = item_of(&step->matrix, item, 0, 0);
    }
}

#endif
