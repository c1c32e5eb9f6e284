/* Solutions are checked against the equations that define them, summed in long double. */
#include "plugin/ridge.h"
#include "tests/support/backend.h"

#include <math.h>
#include <stdlib.h>

#define AT(array, row, column) (((double *)(array).data)[(row) * (array).shape[1] + (column)])

typedef struct Fit {
    Device *device;
    nb_array x, y, weights, dual; /* a result without data is not asked for */
    double lambda;
    int64_t limit;
} Fit;

static void solve(void *context) {
    const Fit *fit = context;
    ridge_solve(fit->device, fit->limit, &fit->x, &fit->y, fit->lambda,
                fit->weights.data ? &fit->weights : NULL, fit->dual.data ? &fit->dual : NULL);
}

static Fit random_fit(Device *device, int64_t samples, int64_t features, int64_t targets) {
    return (Fit){device,
                 random_array(NB_FLOAT64, SHAPE(samples, features), 9),
                 random_array(NB_FLOAT64, SHAPE(samples, targets), 9),
                 host_array(NB_FLOAT64, SHAPE(features, targets)),
                 host_array(NB_FLOAT64, SHAPE(samples, targets)),
                 0.7,
                 64 << 20};
}

static void assert_balanced(const char *equation, long double sum, long double size) {
    if (!(fabsl(sum) <= 1e-11 * size))
        ck_abort_msg("%s is off by %Lg in %Lg", equation, sum, size);
}

/* y - x w = lambda dual and w = x^T dual, which together have one solution. */
static void assert_solves(nb_array x, nb_array y, double lambda, nb_array weights, nb_array dual) {
    for (int64_t target = 0; target < y.shape[1]; target++) {
        for (int64_t row = 0; row < x.shape[0]; row++) {
            long double sum = lambda * AT(dual, row, target) - AT(y, row, target), size = 9;
            for (int64_t k = 0; k < x.shape[1]; k++)
                sum += (long double)AT(x, row, k) * AT(weights, k, target);
            assert_balanced("y - x w = lambda dual", sum, size);
        }
        for (int64_t k = 0; k < x.shape[1]; k++) {
            long double sum = -AT(weights, k, target), size = 0;
            for (int64_t row = 0; row < x.shape[0]; row++) {
                long double term = (long double)AT(x, row, k) * AT(dual, row, target);
                sum += term;
                size += fabsl(term) + 1;
            }
            assert_balanced("w = x^T dual", sum, size);
        }
    }
}

static void solve_and_check(Fit fit) {
    solve(&fit);
    Device *device = fit.device;
    assert_solves(as_dtype(NB_FLOAT64, to_host(device, to_device(device, fit.x))),
                  as_dtype(NB_FLOAT64, to_host(device, to_device(device, fit.y))), fit.lambda,
                  to_host(device, to_device(device, fit.weights)),
                  to_host(device, to_device(device, fit.dual)));
}

/* For one feature, w = x . y / (x . x + lambda). */
BACKEND_TEST(one_feature_has_a_closed_form) {
    float weight = 0;
    double dual[3];
    Fit fit = {device,
               {(int32_t[]){1, 2, 3}, NB_INT32, NB_HOST, 2, {3, 1}},
               {(float[]){2, 3, 8}, NB_FLOAT32, NB_HOST, 1, {3}},
               {&weight, NB_FLOAT32, NB_HOST, 1, {1}},
               {dual, NB_FLOAT64, NB_HOST, 1, {3}},
               2,
               1 << 20};
    solve(&fit);
    ck_assert(weight == 2 && dual[0] == 0 && dual[1] == -0.5 && dual[2] == 1);
    fit.lambda = 0;
    fit.dual.data = NULL;
    solve(&fit);
    ck_assert(weight == 32.0F / 14);
}

BACKEND_TEST(both_forms_solve_any_shape) {
    const int64_t shapes[][3] = {{1, 1, 1},    {1, 5, 2},    {5, 1, 3},
                                 {7, 7, 1},    {200, 90, 4}, {90, 200, 1},
                                 {6000, 4, 1}, {4, 6000, 2}, {600000, 4, 1}};
    for (int k = 0; k < COUNT_OF(shapes); k++)
        solve_and_check(random_fit(device, shapes[k][0], shapes[k][1], shapes[k][2]));
}

/* From an order of 1,024 the GPU forms only one triangle. */
BACKEND_TEST(large_systems_solve_in_place) {
    for (int wide = 0; wide < 2; wide++) {
        Fit fit = random_fit(device, 1030 - 6 * wide, 1024 + 6 * wide, 2);
        fit.x = to_device(device, fit.x);
        fit.lambda = 100;
        fit.limit = 9 << 20; /* no room for a copy of x */
        solve_and_check(fit);
    }
}

BACKEND_TEST(any_dtype_and_memory_streams_within_a_small_limit) {
    for (int choice = 0; choice < 32; choice++) {
        bool wide = choice & 1, resident = choice & 2, tight = choice & 4;
        Fit fit = random_fit(device, wide ? 13 : 501, wide ? 501 : 13, 3);
        fit.x = as_dtype(NB_FLOAT32 + choice / 8, fit.x);
        fit.y = as_dtype(NB_FLOAT32 + choice % 3, fit.y);
        fit.limit = tight ? 8 << 10 : fit.limit;
        nb_array *arrays[] = {&fit.x, &fit.y, &fit.weights, &fit.dual};
        for (int k = 0; k < COUNT_OF(arrays) && resident; k++)
            *arrays[k] = to_device(device, *arrays[k]);
        solve_and_check(fit);
    }
    Fit long_rows = random_fit(device, 2, 200000, 1);
    long_rows.limit = 2 << 20;
    solve_and_check(long_rows);
}

static void assert_refused(Fit fit, nb_status status, const char *word) {
    const double *weights = fit.weights.data, *dual = fit.dual.data;
    ASSERT_FAILURE(outcome_of(solve, &fit), status, word);
    ck_assert_msg(weights[0] == 0 && (!dual || dual[0] == 0), "a refusal changed the results");
}

BACKEND_TEST(singular_systems_are_refused) {
    for (int turn = 0; turn < 90; turn++) {
        Fit fit = random_fit(device, 40 + turn % 2, 40, 1);
        fit.lambda = 0;
        fit.dual.data = NULL;
        nb_array mix = random_array(NB_FLOAT64, SHAPE(1, 39), turn % 3 ? 1 : 0);
        if (turn % 3 == 1)
            AT(mix, 0, turn % 39) = 1000;
        for (int row = 0; row < fit.x.shape[0]; row++) {
            AT(fit.x, row, 39) = 0;
            for (int k = 0; k < 39; k++)
                AT(fit.x, row, 39) += AT(mix, 0, k) * AT(fit.x, row, k);
        }
        assert_refused(fit, NB_INVALID, "singular");
    }
}

BACKEND_TEST(a_small_lambda_or_a_wide_range_is_not_singular) {
    Fit fit = random_fit(device, 50, 3, 1);
    fit.dual.data = NULL;
    for (int row = 0; row < 50; row++) {
        AT(fit.y, row, 0) = AT(fit.x, row, 0) + AT(fit.x, row, 1);
        AT(fit.x, row, 1) *= 1e-20;
    }
    fit.lambda = 0;
    solve(&fit);
    ck_assert_double_eq_tol(AT(fit.weights, 1, 0), 1e20, 1e8);
    for (int row = 0; row < 50; row++)
        AT(fit.y, row, 0) = AT(fit.x, row, 1) = AT(fit.x, row, 0);
    fit.lambda = 1e-8;
    solve(&fit);
    ck_assert_double_eq_tol(AT(fit.weights, 1, 0), 0.5, 1e-3);
}

BACKEND_TEST(values_that_are_not_finite_are_refused) {
    for (int turn = 0; turn < 8; turn++) {
        Fit fit = random_fit(device, turn & 1 ? 300 : 5, turn & 1 ? 5 : 300, 2);
        nb_array *spoilt = turn & 2 ? &fit.x : &fit.y;
        fit.limit = 4 << 10;
        ((double *)spoilt->data)[array_count(spoilt) - 1] = turn & 4 ? NAN : -INFINITY;
        assert_refused(fit, NB_INVALID, turn & 2 ? "x holds" : "y holds");
    }
}

#define REFUSES(change, status, word)                                                              \
    do {                                                                                           \
        Fit fit = good;                                                                            \
        change;                                                                                    \
        assert_refused(fit, status, word);                                                         \
    } while (0)

BACKEND_TEST(bad_arguments_are_refused) {
    Fit good = random_fit(device, 300, 200, 2);
    REFUSES(fit.lambda = -1, NB_INVALID, "lambda");
    REFUSES(fit.lambda = NAN, NB_INVALID, "lambda");
    REFUSES(fit.lambda = 0, NB_INVALID, "singular");
    REFUSES(fit.limit = 1000, NB_NO_MEMORY, "200 x 200 with 2 targets needs 3");
    REFUSES(fit.x.ndim = 1, NB_INVALID, "[samples, features]");
    REFUSES(fit.x.shape[1] = 0, NB_INVALID, "empty");
    REFUSES(fit.y.shape[0] = 299, NB_INVALID, "299 samples");
    REFUSES(fit.y.data = NULL, NB_INVALID, "NULL");
    REFUSES(fit.weights.ndim = 1, NB_INVALID, "[200, 2]");
    REFUSES(fit.dual.shape[0] = 200, NB_INVALID, "[300, 2]");
    REFUSES(fit.weights.data = (double *)fit.dual.data + 200, NB_INVALID, "overlaps");
    REFUSES(fit.weights.memory = NB_CUDA, NB_INVALID, "NB_HOST");
}
