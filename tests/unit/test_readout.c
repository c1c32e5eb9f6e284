/* Readouts are checked against their definition, on the samples themselves. */
#include "tests/support/backend.h"

#include <math.h>

static const double lambdas[] = {0, 0.25, 40};
enum { LAMBDAS = COUNT_OF(lambdas), CAPACITY = 37 };

typedef struct Trial {
    Device *device;
    int64_t simulations, features, targets;
    nb_array train, test, status; /* the first two are [simulation, sample, feature or target] */
    const double *weights, *train_error, *test_error;
} Trial;

static double *sample_at(nb_array window, int64_t simulation, int64_t sample) {
    return (double *)window.data + (simulation * window.shape[1] + sample) * window.shape[2];
}

/* Far from 0, where sums without a shift would lose every digit. */
static nb_array random_window(const Trial *trial, int64_t samples, double offset) {
    nb_array window = random_array(
        NB_FLOAT64, SHAPE(trial->simulations, samples, trial->features + trial->targets), 1);
    for (int64_t k = 0, count = array_count(&window); k < count; k++)
        ((double *)window.data)[k] += offset;
    return window;
}

static Trial random_trial(Device *device, int64_t simulations, int64_t features, int64_t targets) {
    Trial trial = {
        .device = device, .simulations = simulations, .features = features, .targets = targets};
    trial.train = random_window(&trial, 2 * features + 5, 1e5);
    trial.test = random_window(&trial, 3, 1e5 + 2);
    trial.status = host_array(NB_INT32, SHAPE(simulations));
    return trial;
}

/* As a simulation does: a buffer at a time, shifted by the first sample. */
static Moments gather(Device *device, nb_array window) {
    int64_t simulations = window.shape[0], samples = window.shape[1], width = window.shape[2] + 1;
    nb_array shift = host_array(NB_FLOAT64, SHAPE(simulations, width - 1));
    nb_array buffer = host_array(NB_FLOAT64, SHAPE(simulations, CAPACITY, width));
    double *moments =
        to_device(device, host_array(NB_FLOAT64, SHAPE(simulations, width, width))).data;
    for (int64_t first = 0; first < samples; first += CAPACITY) {
        int64_t rows = min64(CAPACITY, samples - first);
        for (int64_t s = 0; s < simulations; s++) {
            const double *origin = memcpy((double *)shift.data + s * (width - 1),
                                          sample_at(window, s, 0), (width - 1) * sizeof(double));
            for (int64_t row = 0; row < rows; row++)
                for (int64_t z = 0; z < width; z++)
                    sample_at(buffer, s, row)[z] =
                        z < width - 1 ? sample_at(window, s, first + row)[z] - origin[z] : 1;
        }
        device->ops->add_moments(device, moments, to_device(device, buffer).data, simulations,
                                 width, rows, CAPACITY);
    }
    return (Moments){moments, to_device(device, shift).data};
}

static void solve(Trial *trial) {
    Device *device = trial->device;
    int64_t simulations = trial->simulations;
    int64_t bytes = readout_workspace_bytes(simulations, trial->features, trial->targets);
    nb_array weights = device_array(
        device, NB_FLOAT64, SHAPE(simulations, LAMBDAS, trial->features + 1, trial->targets));
    nb_array train_error = device_array(device, NB_FLOAT64, SHAPE(simulations, LAMBDAS));
    nb_array test_error = device_array(device, NB_FLOAT64, SHAPE(simulations, LAMBDAS));
    ReadoutProblem problem = {simulations,
                              trial->features,
                              trial->targets,
                              LAMBDAS,
                              lambdas,
                              gather(device, trial->train),
                              trial->test.data ? gather(device, trial->test) : (Moments){0},
                              to_device(device, trial->status).data,
                              device_array(device, NB_FLOAT64, SHAPE(bytes / 8)).data,
                              weights.data,
                              train_error.data,
                              test_error.data};
    device->ops->solve_readout(device, &problem);
    int64_t allocations = device->counters.allocations;
    device->ops->solve_readout(device, &problem);
    ck_assert_int_eq(device->counters.allocations, allocations);
    trial->weights = to_host(device, weights).data;
    trial->train_error = to_host(device, train_error).data;
    trial->test_error = to_host(device, test_error).data;
}

static long double residual(const Trial *trial, const double *sample, const double *weights,
                            int64_t target) {
    long double rest = (long double)sample[trial->features + target] -
                       weights[trial->features * trial->targets + target];
    for (int64_t k = 0; k < trial->features; k++)
        rest -= (long double)sample[k] * weights[k * trial->targets + target];
    return rest;
}

static void assert_near(const char *what, long double got, long double expected) {
    if (!(fabsl(got - expected) < 1e-7 * (1 + fabsl(expected))))
        ck_abort_msg("%s is %.12Lg, not %.12Lg", what, got, expected);
}

static long double mean_square(const Trial *trial, nb_array window, int64_t simulation,
                               const double *weights) {
    long double sum = 0;
    for (int64_t row = 0; row < window.shape[1]; row++)
        for (int64_t target = 0; target < trial->targets; target++)
            sum += powl(residual(trial, sample_at(window, simulation, row), weights, target), 2);
    return sum / (window.shape[1] * trial->targets);
}

static const double *weights_of(const Trial *trial, int64_t simulation, int lambda) {
    return trial->weights +
           (simulation * LAMBDAS + lambda) * (trial->features + 1) * trial->targets;
}

/* At the minimum the residuals sum to 0, and x^T residuals = lambda w. */
static void assert_minimum(const Trial *trial, int64_t simulation, int lambda) {
    const double *weights = weights_of(trial, simulation, lambda);
    for (int64_t target = 0; target < trial->targets; target++) {
        long double total = 0, *slopes = NEW_ARRAY(test_arena, long double, trial->features);
        for (int64_t row = 0; row < trial->train.shape[1]; row++) {
            const double *sample = sample_at(trial->train, simulation, row);
            long double rest = residual(trial, sample, weights, target);
            total += rest;
            for (int64_t k = 0; k < trial->features; k++)
                slopes[k] += rest * (sample[k] - 1e5);
        }
        assert_near("the mean residual", total / trial->train.shape[1], 0);
        for (int64_t k = 0; k < trial->features; k++)
            assert_near("a slope", slopes[k],
                        lambdas[lambda] * weights[k * trial->targets + target]);
    }
    int64_t at = simulation * LAMBDAS + lambda;
    assert_near("train_error", trial->train_error[at],
                mean_square(trial, trial->train, simulation, weights));
    if (trial->test.data)
        assert_near("test_error", trial->test_error[at],
                    mean_square(trial, trial->test, simulation, weights));
    else
        ck_assert(isnan(trial->test_error[at]));
}

static void assert_unsolved(const Trial *trial, int64_t simulation, int lambda) {
    for (int64_t k = 0; k < (trial->features + 1) * trial->targets; k++)
        ck_assert(isnan(weights_of(trial, simulation, lambda)[k]));
    ck_assert(isnan(trial->train_error[simulation * LAMBDAS + lambda]));
    ck_assert(isnan(trial->test_error[simulation * LAMBDAS + lambda]));
}

/* One system, tiles with ragged edges, and more simulations than go into one batch. */
BACKEND_TEST(readouts_minimise_their_loss) {
    const int64_t sizes[][3] = {
        {1, 1, 1}, {1, 70, 2}, {5, 10, 3}, {3, 150, 1}, {(1 << 15) + 1, 1, 1}};
    for (int k = 0; k < COUNT_OF(sizes); k++) {
        Trial trial = random_trial(device, sizes[k][0], sizes[k][1], sizes[k][2]);
        if (k == 1)
            trial.test.data = NULL;
        solve(&trial);
        for (int64_t result = 0; result < trial.simulations * LAMBDAS; result++)
            assert_minimum(&trial, result / LAMBDAS, (int)(result % LAMBDAS));
    }
}

BACKEND_TEST(only_unsound_systems_give_nan) {
    enum { FAULTED, TWINS, CONSTANT, SPOILT, EXACT, SIMULATIONS };
    Trial trial = random_trial(device, SIMULATIONS, 6, 1);
    ((int32_t *)trial.status.data)[FAULTED] = 2;
    sample_at(trial.train, SPOILT, 3)[1] = NAN;
    for (int64_t row = 0; row < trial.train.shape[1]; row++) {
        sample_at(trial.train, TWINS, row)[4] = sample_at(trial.train, TWINS, row)[1];
        sample_at(trial.train, CONSTANT, row)[2] = 1e5;
        sample_at(trial.train, EXACT, row)[6] = sample_at(trial.train, EXACT, row)[0];
    }
    solve(&trial);
    for (int simulation = 0; simulation < SIMULATIONS; simulation++)
        for (int lambda = 0; lambda < LAMBDAS; lambda++) {
            bool solvable =
                simulation == EXACT || (lambda && (simulation == TWINS || simulation == CONSTANT));
            (solvable ? assert_minimum : assert_unsolved)(&trial, simulation, lambda);
        }
    ck_assert(trial.train_error[EXACT * LAMBDAS] >= 0);
}

BACKEND_TEST(short_and_empty_windows) {
    Trial trial = random_trial(device, 2, 6, 2);
    trial.train = random_window(&trial, 6, 1e5);
    solve(&trial);
    assert_unsolved(&trial, 1, 0);
    assert_minimum(&trial, 1, 1);
    trial.test.shape[1] = 0;
    solve(&trial);
    ck_assert(isnan(trial.test_error[1]) && trial.train_error[1] > 0);
    trial.train.shape[1] = 0;
    solve(&trial);
    assert_unsolved(&trial, 1, 1);
}

BACKEND_TEST(moments_are_whole_and_symmetric) {
    for (int simulations = 1; simulations <= 2; simulations++) {
        enum { WIDTH = 67, ROWS = 70 };
        nb_array z =
            as_dtype(NB_FLOAT64, random_array(NB_INT32, SHAPE(simulations, ROWS + 1, WIDTH), 99));
        nb_array sums = to_device(device, host_array(NB_FLOAT64, SHAPE(simulations, WIDTH, WIDTH)));
        for (int rows = 0; rows <= ROWS; rows += ROWS)
            device->ops->add_moments(device, sums.data, to_device(device, z).data, simulations,
                                     WIDTH, rows, ROWS + 1);
        const double *got = to_host(device, sums).data;
        for (int k = 0; k < simulations * WIDTH * WIDTH; k++) {
            double sum = 0;
            for (int row = 0; row < ROWS; row++) {
                const double *sample = sample_at(z, k / (WIDTH * WIDTH), row);
                sum += sample[k / WIDTH % WIDTH] * sample[k % WIDTH];
            }
            assert_near("a moment", got[k], sum);
        }
    }
}
