#include "core/linear/matrix.h"

enum { ALIGNMENT = 256 };

Matrix by_rows(const double *data, int64_t rows, int64_t columns) {
    return (Matrix){(double *)data, rows, columns, columns, 1, rows * columns};
}

Matrix by_columns(const double *data, int64_t rows, int64_t columns) {
    return (Matrix){(double *)data, rows, columns, 1, rows, rows * columns};
}

Matrix transposed(Matrix m) {
    return (Matrix){m.data, m.columns, m.rows, m.column_step, m.row_step, m.batch_step};
}

static bool is_by_columns(Matrix m) {
    return m.row_step == 1 && (m.column_step >= m.rows || m.columns == 1);
}

static Operand operand(Matrix m) {
    bool plain = is_by_columns(m);
    return (Operand){m.data, (int)(plain ? max64(m.column_step, m.rows) : m.row_step), !plain,
                     m.batch_step};
}

void multiply(Linear linear, Matrix c, Matrix a, Matrix b, Product how) {
    if (!is_by_columns(c)) {
        multiply(linear, transposed(c), transposed(b), transposed(a), how);
        return;
    }
    how.a = operand(a);
    how.b = operand(b);
    how.c = operand(c);
    how.rows = (int)c.rows;
    how.columns = (int)c.columns;
    how.depth = (int)a.columns;
    linear.ops->multiply(linear.device, &how);
}

void run_step(Linear linear, StepKind kind, int64_t count, Step step) {
    step.kind = (int)kind;
    step.count = count;
    linear.ops->step(linear.device, &step);
}

double *reserve(Allocator *allocator, int64_t rows, int64_t columns) {
    char *start = allocator->base ? allocator->base + allocator->bytes : NULL;
    int64_t bytes = size_mul(size_mul(rows, columns), sizeof(double));
    allocator->bytes = size_add(allocator->bytes, size_mul(divide_up(bytes, ALIGNMENT), ALIGNMENT));
    return (double *)start;
}

Systems reserve_systems(Allocator *allocator, int64_t count, int64_t order, int64_t columns) {
    Systems systems = {.count = count, .order = order, .columns = columns};
    int64_t rows = size_mul(count, order);
    systems.matrices = reserve(allocator, rows, order);
    systems.sides = reserve(allocator, rows, columns);
    systems.scales = reserve(allocator, rows, 1);
    systems.probes = reserve(allocator, rows, 1);
    systems.singular = (int *)reserve(allocator, count, 1);
    return systems;
}

void solve_systems(Linear linear, const Systems *systems) {
    Step step = {.systems = *systems};
    run_step(linear, STEP_REGULARISE, systems->count * systems->order, step);
    linear.ops->factor(linear.device, systems);
    linear.ops->substitute(linear.device, systems);
    if (systems->lambda == 0) {
        Systems probed = *systems;
        probed.sides = systems->probes;
        probed.columns = 1;
        linear.ops->substitute(linear.device, &probed);
    }
    run_step(linear, STEP_JUDGE, systems->count * systems->order, step);
}
