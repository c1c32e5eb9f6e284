/* Models so long that their arithmetic is printed as subroutines. */
#include "tests/support/host.h"

#include <glob.h>
#include <math.h>

enum { STATES = 64, NEURONS = 3, SIMULATIONS = 2, TICKS = 4 };

static const double DT = 0.125;

/* The terms have every type and width: time, an index, a swept gain, a test and a fixed sum. */
static const char *ring_of_states(const char *precision) {
    Text states = {.arena = test_arena}, equations = states;
    for (int k = 0; k < STATES; k++) {
        text_add(&states, "%s'x%d': '%d / 64'", k ? ", " : "", k, k);
        text_add(&equations,
                 "%s'dx%d/dt = gain * (x%d + i * t + %d) / (9 + x%d^2) - where(x%d > %d.1, 2 * x%d,"
                 " x%d / s)'",
                 k ? ", " : "", k, (k + 1) % STATES, k, (k + 7) % STATES, k, k / 8, k, k);
    }
    return json_text(
        "{'version': 1, 'dt': %g, 'method': 'rk4', 'precision': '%s', 'parameters': {'gain': 1},"
        " 'populations': {'c': {'size': %d, 'receives': ['s'], 'state': {%s}, 'equations': [%s]}},"
        " 'projections': {'p': {'from': 'c', 'to': 'c', 'equations': ['post.s += 1']}},"
        " 'batch': [{'axis': 'a', 'set': {'gain': [1, 2]}}]}",
        DT, precision, NEURONS, states.data, equations.data);
}

static double rate(const double *x, int k, double gain, double drive) {
    return gain * (x[(k + 1) % STATES] + drive + k) / (9 + pow(x[(k + 7) % STATES], 2)) -
           (x[k] > floor(k / 8.0) + 0.1 ? 2 * x[k] : x[k] / NEURONS);
}

static void runge_kutta(double *x, double gain, int neuron, int tick) {
    static const double advances[] = {0, 0.5, 0.5, 1}, weights[] = {1, 2, 2, 1};
    double trial[STATES], slopes[STATES] = {0}, sums[STATES] = {0};
    for (int n = 0; n < COUNT_OF(advances); n++) {
        for (int k = 0; k < STATES; k++)
            trial[k] = x[k] + advances[n] * DT * slopes[k];
        for (int k = 0; k < STATES; k++) {
            slopes[k] = rate(trial, k, gain, neuron * (tick + advances[n]) * DT);
            sums[k] += weights[n] * slopes[k];
        }
    }
    for (int k = 0; k < STATES; k++)
        x[k] += DT * sums[k] / 6;
}

TEST_EACH(subroutines_take_the_same_steps, 2) {
    const char *folder = scratch_path("dump");
    nb_batch *batch = open_batch(json_text("{'dump_dir': '%s'}", folder));
    configure(batch, ring_of_states(_i ? "float64" : "float32"));
    glob_t sources;
    ck_assert_int_eq(glob(formatted(test_arena, "%s/step.c*", folder), 0, NULL, &sources), 0);
    ASSERT_CONTAINS(file_text(sources.gl_pathv[0]), "SUBROUTINE void piece");
    globfree(&sources);
    step(batch, TICKS);
    for (int item = 0; item < SIMULATIONS * NEURONS; item++) {
        double x[STATES];
        for (int k = 0; k < STATES; k++)
            x[k] = k / 64.0;
        for (int tick = 0; tick < TICKS; tick++)
            runge_kutta(x, item < NEURONS ? 1 : 2, item % NEURONS, tick);
        for (int k = 0; k < STATES; k++)
            ck_assert_double_eq_tol(get_values(batch, formatted(test_arena, "c.x%d", k)).at[item],
                                    x[k], _i ? 1e-13 : 1e-5);
    }
}
