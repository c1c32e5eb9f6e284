/* Readouts: gathers each simulation's moments, and solves them for every lambda. */
#include "core/linear/matrix.h"

/* Simulations are solved in groups that need about this much. */
enum { GROUP_BYTES = 128 << 20 };

void linear_add_moments(Linear linear, double *moments, const double *samples, int64_t simulations,
                        int64_t width, int64_t rows, int64_t capacity) {
    for (int64_t first = 0; first < simulations && rows > 0; first += LARGEST_BATCH) {
        Matrix z = by_rows(samples + first * capacity * width, capacity, width);
        z.rows = rows;
        multiply(linear, by_columns(moments + first * width * width, width, width), transposed(z),
                 z,
                 (Product){.alpha = 1,
                           .beta = 1,
                           .wanted = WANT_SYMMETRIC,
                           .count = (int)min64(LARGEST_BATCH, simulations - first)});
    }
}

typedef struct Workspace {
    Systems systems;
    double *residuals, *products; /* [simulation, target, width]: v, and M v */
    int64_t bytes;
} Workspace;

static Workspace reserve_group(void *base, int64_t count, int64_t features, int64_t targets) {
    Allocator allocator = {.base = base};
    Workspace space = {.systems = reserve_systems(&allocator, count, features, targets)};
    int64_t width = size_add(features, size_add(targets, 1));
    space.residuals = reserve(&allocator, size_mul(count, targets), width);
    space.products = reserve(&allocator, size_mul(count, targets), width);
    space.bytes = allocator.bytes;
    return space;
}

static int64_t group_size(int64_t simulations, int64_t features, int64_t targets) {
    int64_t fitting = GROUP_BYTES / reserve_group(NULL, 1, features, targets).bytes;
    return max64(1, min64(simulations, min64(fitting, LARGEST_BATCH)));
}

int64_t readout_workspace_bytes(int64_t simulations, int64_t features, int64_t targets) {
    return reserve_group(NULL, group_size(simulations, features, targets), features, targets).bytes;
}

static Window window_from(Moments all, int64_t first, int64_t width) {
    if (!all.moments)
        return (Window){0};
    return (Window){all.moments + first * width * width, all.shift + first * (width - 1)};
}

/* A sample's error is v . z, so the sum of their squares is v . M v. */
static void score(Linear linear, const Workspace *space, Step step, Window scored, double *errors) {
    int64_t count = step.systems.count, targets = step.systems.columns;
    int64_t width = step.systems.order + targets + 1;
    step.scored = scored;
    step.errors = errors;
    step.matrix = by_columns(space->residuals, width, targets);
    step.source = by_columns(space->products, width, targets);
    if (scored.moments) {
        run_step(linear, STEP_RESIDUAL, count * targets, step);
        multiply(linear, step.source, by_columns(scored.moments, width, width), step.matrix,
                 (Product){.alpha = 1, .count = (int)count});
    }
    run_step(linear, STEP_SCORE, count, step);
}

static void solve_group(Linear linear, const ReadoutProblem *problem, int64_t first, int64_t count,
                        int64_t lambda) {
    int64_t features = problem->features, targets = problem->targets,
            width = features + targets + 1;
    int64_t result = first * problem->lambda_count + lambda;
    Workspace space = reserve_group(problem->workspace, count, features, targets);
    space.systems.lambda = problem->lambdas[lambda];
    Step step = {.systems = space.systems,
                 .train = window_from(problem->train, first, width),
                 .status = problem->status + first,
                 .error_step = problem->lambda_count};
    run_step(linear, STEP_CENTRE, count * (features + targets), step);
    solve_systems(linear, &space.systems);

    step.matrix =
        by_rows(problem->weights + result * (features + 1) * targets, features + 1, targets);
    step.matrix.batch_step *= problem->lambda_count;
    run_step(linear, STEP_WEIGH, count * targets, step);
    score(linear, &space, step, step.train, problem->train_error + result);
    if (problem->test_error)
        score(linear, &space, step, window_from(problem->test, first, width),
              problem->test_error + result);
}

void linear_solve_readout(Linear linear, const ReadoutProblem *problem) {
    int64_t group = group_size(problem->simulations, problem->features, problem->targets);
    for (int64_t first = 0; first < problem->simulations; first += group)
        for (int64_t lambda = 0; lambda < problem->lambda_count; lambda++)
            solve_group(linear, problem, first, min64(group, problem->simulations - first), lambda);
}
