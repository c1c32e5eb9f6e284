/* Ridge regression in whichever form is smaller. Let T be x, or its transpose if that is taller.
 *
 *     primal, T = x:     (T^T T + lambda I) weights = T^T y,   dual = (y - T weights) / lambda
 *     dual,   T = x^T:   (T^T T + lambda I) dual = y,          weights = T dual
 *
 * T is visited in blocks of its rows: once for the system, and again for the long result. */
#include "core/base/convert.h"
#include "core/base/text.h"
#include "core/linear/matrix.h"

#include <inttypes.h>

enum {
    HOST_BLOCK_BYTES = 32 << 20,
    GPU_BLOCK_BYTES = 1 << 30, /* a single block need not be uploaded twice */
    EFFICIENT_BLOCK_ROWS = 512,
    BOUNCE_BYTES = 1 << 20
};

enum { FAULT_IN_X, FAULT_IN_Y, FAULT_IN_SOLUTION, FAULT_KINDS };

typedef struct Ridge {
    Linear linear;
    const RidgeProblem *problem;
    Arena arena;
    bool primal, x_reachable, x_in_place;
    int64_t length, order, targets; /* T is [length, order] */
    int64_t block_rows;
    char *bounce; /* on the host */
    void *workspace;
    Systems system;
    int *faults;
    double *short_side;        /* [order, targets] */
    double *block, *long_side; /* a block of T, and [block_rows, targets] */
} Ridge;

static int64_t reserve_workspace(Ridge *ridge, int64_t block_rows) {
    Allocator allocator = {.base = ridge->workspace};
    ridge->system = reserve_systems(&allocator, 1, ridge->order, ridge->targets);
    ridge->system.lambda = ridge->problem->lambda;
    ridge->faults = (int *)reserve(&allocator, FAULT_KINDS, 1);
    ridge->short_side = reserve(&allocator, ridge->order, ridge->targets);
    ridge->block = reserve(&allocator, block_rows, ridge->x_in_place ? 0 : ridge->order);
    ridge->long_side = reserve(&allocator, block_rows, ridge->targets);
    return allocator.bytes;
}

static void take_workspace(Ridge *ridge) {
    Device *device = ridge->linear.device;
    int64_t limit = ridge->problem->memory_limit, least = reserve_workspace(ridge, 1);
    if (least > limit || least == INT64_MAX)
        fail(NB_NO_MEMORY,
             "nb_ridge: a system of %" PRId64 " x %" PRId64 " with %" PRId64 " targets needs %s, "
             "but only %s is left under 'memory_limit'; raise it, or use fewer %s",
             ridge->order, ridge->order, ridge->targets, bytes_text(&ridge->arena, least),
             bytes_text(&ridge->arena, max64(limit, 0)), ridge->primal ? "features" : "samples");
    int64_t row_bytes =
        (int64_t)sizeof(double) * (ridge->targets + (ridge->x_in_place ? 0 : ridge->order));
    int64_t rows = (device->is_host ? HOST_BLOCK_BYTES : GPU_BLOCK_BYTES) / row_bytes;
    rows = min64(max64(rows, EFFICIENT_BLOCK_ROWS),
                 min64(ridge->length, 1 + (limit - least) / row_bytes));
    while (reserve_workspace(ridge, rows) > limit) /* alignment may take it over */
        rows--;
    ridge->block_rows = rows;
    ridge->workspace = ridge->linear.ops->borrow(device, reserve_workspace(ridge, rows), limit);
    reserve_workspace(ridge, rows);
}

static nb_array flat_part(const nb_array *array, int64_t first, int64_t count) {
    return (nb_array){(char *)array->data + first * dtype_size(array->dtype),
                      array->dtype,
                      array->memory,
                      1,
                      {count}};
}

static nb_array on_device(const Ridge *ridge, void *data, int32_t dtype, int64_t count) {
    return (nb_array){data, dtype, ridge->linear.device->is_host ? NB_HOST : NB_CUDA, 1, {count}};
}

/* These two move items [first, first + count) of a caller's array. */
static void fetch(const Ridge *ridge, double *into, const nb_array *array, int64_t first,
                  int64_t count) {
    nb_array ours = on_device(ridge, into, NB_FLOAT64, count),
             theirs = flat_part(array, first, count);
    ridge->linear.device->ops->write(ridge->linear.device, &ours, &theirs);
}

static void hand_over(const Ridge *ridge, const nb_array *array, int64_t first, Matrix from) {
    int64_t count = from.rows * from.columns;
    nb_array ours = on_device(ridge, from.data, NB_FLOAT64, count),
             theirs = flat_part(array, first, count);
    ridge->linear.device->ops->read(ridge->linear.device, &theirs, &ours);
}

static void copy(const Ridge *ridge, Matrix into, Matrix from, int32_t dtype, double divisor) {
    run_step(ridge->linear, STEP_COPY, into.rows * into.columns,
             (Step){.matrix = into, .source = from, .source_dtype = dtype, .divisor = divisor});
}

static void find_fault(const Ridge *ridge, Matrix matrix, int kind) {
    run_step(ridge->linear, STEP_FIND_FAULT, matrix.rows * matrix.columns,
             (Step){.matrix = matrix, .flag = ridge->faults + kind});
}

/* Short pieces of x's rows are packed on the host, so that each upload is worth its cost. */
static void upload_columns(Ridge *ridge, int64_t first, int64_t count) {
    const nb_array *x = ridge->problem->x;
    int64_t piece = count * dtype_size(x->dtype), together = BOUNCE_BYTES / piece;
    if (together < 2) {
        for (int64_t row = 0; row < ridge->order; row++)
            fetch(ridge, ridge->block + row * count, x, row * ridge->length + first, count);
        return;
    }
    if (!ridge->bounce)
        ridge->bounce = arena_alloc(&ridge->arena, BOUNCE_BYTES, 1);
    nb_array packed = {.data = ridge->bounce, .dtype = x->dtype};
    for (int64_t row = 0; row < ridge->order; row += together) {
        int64_t rows = min64(together, ridge->order - row);
        for (int64_t k = 0; k < rows; k++)
            memcpy(ridge->bounce + k * piece,
                   flat_part(x, (row + k) * ridge->length + first, count).data, (size_t)piece);
        fetch(ridge, ridge->block + row * count, &packed, 0, rows * count);
    }
}

/* Rows of T where the caller has them. Only a step can read them, unless they are float64. */
static Matrix block_in_x(const Ridge *ridge, int64_t first, int64_t rows) {
    const nb_array *x = ridge->problem->x;
    const double *start = flat_part(x, ridge->primal ? first * ridge->order : first, 0).data;
    Matrix block = ridge->primal ? by_rows(start, ridge->length, ridge->order)
                                 : by_columns(start, ridge->length, ridge->order);
    block.rows = rows;
    return block;
}

static Matrix block_of(Ridge *ridge, int64_t first, int64_t rows, bool is_loaded) {
    if (ridge->x_in_place)
        return block_in_x(ridge, first, rows);
    const nb_array *x = ridge->problem->x;
    Matrix block = (ridge->primal ? by_rows : by_columns)(ridge->block, rows, ridge->order);
    if (is_loaded)
        return block;
    if (ridge->primal || rows == ridge->length)
        fetch(ridge, ridge->block, x, first * ridge->order, rows * ridge->order);
    else if (ridge->x_reachable)
        copy(ridge, transposed(block), transposed(block_in_x(ridge, first, rows)), x->dtype, 1);
    else
        upload_columns(ridge, first, rows);
    return block;
}

static Matrix fetch_y(const Ridge *ridge, double *into, int64_t first, int64_t rows) {
    Matrix y = by_rows(into, rows, ridge->targets);
    fetch(ridge, into, ridge->problem->y, first * ridge->targets, rows * ridge->targets);
    find_fault(ridge, y, FAULT_IN_Y);
    return y;
}

static Matrix sides_of(const Ridge *ridge) {
    return by_columns(ridge->system.sides, ridge->order, ridge->targets);
}

static void form_system(Ridge *ridge) {
    Matrix gram = by_columns(ridge->system.matrices, ridge->order, ridge->order);
    if (!ridge->primal)
        copy(ridge, sides_of(ridge), fetch_y(ridge, ridge->short_side, 0, ridge->order), NB_FLOAT64,
             1);
    for (int64_t first = 0; first < ridge->length; first += ridge->block_rows) {
        int64_t rows = min64(ridge->block_rows, ridge->length - first);
        Matrix block = block_of(ridge, first, rows, false);
        Product sum = {.alpha = 1, .beta = first > 0, .count = 1};
        if (ridge->primal)
            multiply(ridge->linear, sides_of(ridge), transposed(block),
                     fetch_y(ridge, ridge->long_side, first, rows), sum);
        sum.wanted = WANT_LOWER;
        multiply(ridge->linear, gram, transposed(block), block, sum);
    }
    /* The diagonal holds the square of every item of x, so it is finite only if x is. */
    Matrix diagonal = {
        .data = gram.data, .rows = ridge->order, .columns = 1, .row_step = ridge->order + 1};
    find_fault(ridge, diagonal, FAULT_IN_X);
    copy(ridge, by_rows(ridge->system.scales, ridge->order, 1), diagonal, NB_FLOAT64, 1);
}

static void read_flags(const Ridge *ridge, int32_t *into, int *flags, int count) {
    nb_array ours = on_device(ridge, flags, NB_INT32, count),
             host = {into, NB_INT32, NB_HOST, 1, {count}};
    ridge->linear.device->ops->read(ridge->linear.device, &host, &ours);
}

static void check_solution(const Ridge *ridge) {
    int32_t faults[FAULT_KINDS], singular = 0;
    find_fault(ridge, sides_of(ridge), FAULT_IN_SOLUTION);
    read_flags(ridge, faults, ridge->faults, FAULT_KINDS);
    read_flags(ridge, &singular, ridge->system.singular, 1);
    if (faults[FAULT_IN_X])
        refuse("nb_ridge", "x holds a value that is not finite (NaN or infinite), or one so large "
                           "that its square is not");
    if (faults[FAULT_IN_Y])
        refuse("nb_ridge", "y holds a value that is not finite (NaN or infinite)");
    if (singular)
        refuse("nb_ridge",
               "the system is singular with lambda %g: some %s of x depend on the others, "
               "to within rounding; raise lambda, or remove them",
               ridge->problem->lambda, ridge->primal ? "columns" : "rows");
    if (faults[FAULT_IN_SOLUTION])
        refuse("nb_ridge", "the solution is not finite in float64; scale y down or raise lambda");
}

static void hand_over_long(Ridge *ridge, const nb_array *result) {
    for (int64_t first = 0; first < ridge->length; first += ridge->block_rows) {
        int64_t rows = min64(ridge->block_rows, ridge->length - first);
        Matrix block = block_of(ridge, first, rows, rows == ridge->length);
        Matrix side = by_rows(ridge->long_side, rows, ridge->targets);
        if (ridge->primal)
            fetch(ridge, side.data, ridge->problem->y, first * ridge->targets,
                  rows * ridge->targets);
        multiply(ridge->linear, side, block, sides_of(ridge),
                 (Product){.alpha = ridge->primal ? -1 : 1, .beta = ridge->primal, .count = 1});
        if (ridge->primal)
            copy(ridge, side, side, NB_FLOAT64, ridge->problem->lambda);
        hand_over(ridge, result, first * ridge->targets, side);
    }
}

static void hand_over_short(const Ridge *ridge, const nb_array *result) {
    Matrix side = by_rows(ridge->short_side, ridge->order, ridge->targets);
    copy(ridge, side, sides_of(ridge), NB_FLOAT64, 1);
    hand_over(ridge, result, 0, side);
}

static void solve(void *context) {
    Ridge *ridge = context;
    const RidgeProblem *problem = ridge->problem;
    Device *device = ridge->linear.device;
    take_workspace(ridge);
    device->ops->zero(device, ridge->faults, FAULT_KINDS * sizeof *ridge->faults);
    form_system(ridge);
    solve_systems(ridge->linear, &ridge->system);
    check_solution(ridge);
    const nb_array *short_result = ridge->primal ? problem->weights : problem->dual;
    const nb_array *long_result = ridge->primal ? problem->dual : problem->weights;
    if (long_result)
        hand_over_long(ridge, long_result);
    if (short_result)
        hand_over_short(ridge, short_result);
}

void linear_ridge(Linear linear, const RidgeProblem *problem) {
    const nb_array *x = problem->x, *const others[] = {problem->y, problem->weights, problem->dual};
    Ridge ridge = {.linear = linear,
                   .problem = problem,
                   .primal = x->shape[0] > x->shape[1],
                   .x_reachable = linear.ops->reaches(linear.device, x),
                   .length = max64(x->shape[0], x->shape[1]),
                   .order = min64(x->shape[0], x->shape[1]),
                   .targets = array_count(problem->y) / x->shape[0]};
    for (int k = 0; k < COUNT_OF(others); k++)
        if (others[k])
            linear.ops->reaches(linear.device, others[k]);
    /* BLAS counts in 32 bits. */
    ridge.x_in_place = ridge.x_reachable && x->dtype == NB_FLOAT64 && x->shape[1] <= INT32_MAX;

    Failure failure;
    bool solved = attempt(&failure, solve, &ridge);
    if (ridge.workspace)
        linear.ops->give_back(linear.device, ridge.workspace);
    arena_free(&ridge.arena);
    if (!solved)
        fail_again(&failure);
}
