#include "plugin/ridge.h"

#include "core/base/convert.h"

#include <inttypes.h>
#include <math.h>

static int64_t columns_of(const nb_array *array) {
    return array->ndim == 2 ? array->shape[1] : 1;
}

static void check_data(const nb_array *x, const nb_array *y) {
    check_array("nb_ridge, x", x);
    check_array("nb_ridge, y", y);
    if (x->ndim != 2)
        refuse("nb_ridge, x", "ndim is %" PRId64 ", but the shape must be [samples, features]",
               x->ndim);
    if (y->ndim != 1 && y->ndim != 2)
        refuse("nb_ridge, y",
               "ndim is %" PRId64 ", but the shape must be [samples, targets] or [samples]",
               y->ndim);
    if (y->shape[0] != x->shape[0])
        refuse("nb_ridge, y", "its shape has %" PRId64 " samples, but that of x has %" PRId64,
               y->shape[0], x->shape[0]);
    if (!array_count(x) || !array_count(y))
        refuse("nb_ridge",
               "x or y is empty; their shapes need at least one sample, feature and target");
    if (columns_of(y) > INT32_MAX)
        refuse("nb_ridge, y", "%" PRId64 " targets are past the limit of %d", columns_of(y),
               INT32_MAX);
}

static void check_result(const char *what, const nb_array *result, int64_t rows, int64_t targets) {
    check_array(what, result);
    bool fits = (result->ndim == 1 || result->ndim == 2) && result->shape[0] == rows &&
                columns_of(result) == targets;
    if (!fits)
        refuse(what, "the shape must be [%" PRId64 ", %" PRId64 "]%s", rows, targets,
               targets == 1 ? ", or that without its last axis" : "");
}

static bool overlap(const nb_array *a, const nb_array *b) {
    if (!a || !b || a->memory != b->memory)
        return false;
    uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
    return first < second ? second - first < (uint64_t)array_bytes(a)
                          : first - second < (uint64_t)array_bytes(b);
}

void ridge_solve(Device *device, int64_t memory_limit, const nb_array *x, const nb_array *y,
                 double lambda, const nb_array *weights, const nb_array *dual) {
    check_data(x, y);
    int64_t samples = x->shape[0], features = x->shape[1];
    if (!isfinite(lambda) || lambda < 0)
        refuse("nb_ridge", "lambda is %g, but must be finite and not negative", lambda);
    if (weights)
        check_result("nb_ridge, weights", weights, features, columns_of(y));
    if (dual)
        check_result("nb_ridge, dual", dual, samples, columns_of(y));
    if (overlap(weights, x) || overlap(weights, y) || overlap(dual, x) || overlap(dual, y) ||
        overlap(weights, dual))
        refuse("nb_ridge", "a result overlaps another of the arrays; give it memory of its own");
    if (dual && lambda == 0 && samples > features)
        refuse("nb_ridge, dual",
               "it does not exist: with lambda 0 and more samples (%" PRId64 ") than "
               "features (%" PRId64 "), x x^T is singular; raise lambda, or pass NULL",
               samples, features);
    device->ops->ridge(device, &(RidgeProblem){x, y, weights, dual, lambda, memory_limit});
}
