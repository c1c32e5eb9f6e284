/* The distributions of draws, and their independence. Each sample is taken through its own
 * distribution function, which must make it uniform. The bounds are passed once in 100,000 times.
 */
#include "core/base/hash.h"
#include "tests/support/host.h"

#include <math.h>
#include <stdlib.h>

enum { TRIALS = 32, NEURONS = 33, TICKS = 100, BINS = 8 };
static const double KOLMOGOROV_BOUND = 2.5, CHI_SQUARE_BOUND = 123, SIGMA_BOUND = 4.5;

static const char *const variants[][2] = {
    {"philox", "float32"}, {"philox", "float64"}, {"ranlux", "float32"}};

/* The second half of the batch shares the first half's noise. */
static nb_batch *open_variant(int variant, int seed) {
    return open_configured(json_text(
        "{'version': 1, 'dt': 0.25, 'method': 'euler', 'precision': '%s', 'seed': %d,"
        " 'noise': {'generator': '%s', 'per': 'trial'}, 'parameters': {'mean': 1},"
        " 'batch': [{'axis': 'copy', 'count': 2}, {'axis': 'trial', 'count': %d}],"
        " 'populations': {'c': {'size': %d,"
        "  'state': {'u': 0, 'twin': 0, 'log': 0, 'n': 0, 'k': 0, 'x': 0, 'y': 0, 'z': 0},"
        "  'equations': ['dx/dt = 2 * xi_a - x / dt', 'dy/dt = -2 * xi_a - y / dt',"
        "                'dz/dt = 2 * xi - z / dt'],"
        "  'on_tick': ['u = uniform(2, 5)', 'twin = uniform(2, 5)', 'log = loguniform(0.1, 1000)',"
        "              'n = normal(1, 2)', 'k = poisson(mean)']}},"
        " 'projections': {'p': {'from': 'c', 'to': 'c', 'connect': 'one_to_one',"
        "  'state': {'w': 0}, 'equations': ['dw/dt = 2 * xi - w / dt']}},"
        " 'record': {'u': {'of': 'c.u'}, 'twin': {'of': 'c.twin'}, 'log': {'of': 'c.log'},"
        "  'n': {'of': 'c.n'}, 'k': {'of': 'c.k'}, 'x': {'of': 'c.x'}, 'y': {'of': 'c.y'},"
        "  'z': {'of': 'c.z'}, 'w': {'of': 'p.w'}}}",
        variants[variant][1], seed, variants[variant][0], TRIALS, NEURONS));
}

static nb_frame *drawn(nb_batch *batch) {
    step(batch, 1);
    return step_frame(batch, TICKS);
}

/* [tick, trial, neuron] of the first copy, which the second must equal. */
static Values samples(nb_batch *batch, nb_frame *frame, const char *name) {
    Values all = read_record(batch, frame, name);
    size_t row = TRIALS * NEURONS, bytes = row * sizeof(double);
    for (size_t tick = 0; tick < TICKS; tick++) {
        ck_assert(memcmp(all.at + 2 * tick * row, all.at + (2 * tick + 1) * row, bytes) == 0);
        memmove(all.at + tick * row, all.at + 2 * tick * row, bytes);
    }
    all.count /= 2;
    return all;
}

static double of_uniform(double x) {
    return (x - 2) / 3;
}

static double of_loguniform(double x) {
    return log10(x / 0.1) / 4;
}

static double of_standard_normal(double x) {
    return erfc(-x / sqrt(2)) / 2;
}

static double of_normal(double x) {
    return of_standard_normal((x - 1) / 2);
}

static Values through(double (*distribution)(double), Values values) {
    for (int64_t k = 0; k < values.count; k++)
        values.at[k] = distribution(values.at[k]);
    return values;
}

/* A count is spread evenly over its own step of the distribution function. */
static Values through_poisson(double mean, Values counts) {
    double least = fmax(floor(mean - 9 * sqrt(mean)), 0);
    int64_t steps = (int64_t)(18 * sqrt(mean)) + 20;
    double *below = NEW_ARRAY(test_arena, double, steps + 1);
    for (int64_t s = 0; s < steps; s++) {
        long double k = least + (double)s;
        below[s + 1] = below[s] + (double)expl(k * logl(mean) - mean - lgammal(k + 1));
    }
    for (int64_t k = 0; k < counts.count; k++) {
        int64_t s = (int64_t)(counts.at[k] - least);
        if (counts.at[k] != least + (double)s || s < 0 || s >= steps)
            ck_abort_msg("%.17g from a mean of %g", counts.at[k], mean);
        counts.at[k] = below[s] + (below[s + 1] - below[s]) * (double)hash_mix(k) * 0x1p-64;
    }
    return counts;
}

static void assert_count(const char *what, double count, double expected) {
    ck_assert_msg(fabs(count - expected) <= SIGMA_BOUND * sqrt(expected), "%s: %g, expected %g",
                  what, count, expected);
}

/* Kolmogorov's test on a fine grid, and the tails, to which that is blind. */
static void assert_uniform(const char *what, Values u) {
    enum { GRID = 2000 };
    double *counts = NEW_ARRAY(test_arena, double, GRID), n = (double)u.count, sum = 0, gap = 0;
    for (int64_t k = 0; k < u.count; k++) {
        if (!(u.at[k] > -1e-6 && u.at[k] < 1 + 1e-6))
            ck_abort_msg("%s is out of its range", what);
        counts[min64((int64_t)(u.at[k] * GRID), GRID - 1)]++;
    }
    for (int k = 0; k < GRID; k++)
        gap = fmax(gap, fabs((sum += counts[k]) / n - (k + 1.0) / GRID));
    ck_assert_msg(gap * sqrt(n) < KOLMOGOROV_BOUND, "%s: %g", what, gap * sqrt(n));
    assert_count(what, counts[0], n / GRID);
    assert_count(what, counts[GRID - 1], n / GRID);
}

static int bin_of(double u) {
    return (int)min64((int64_t)(u * BINS), BINS - 1);
}

/* Pearson's test of a[k] against b[k + lag], on pairs that share no sample. */
static void assert_independent(const char *what, Values a, Values b, int64_t lag) {
    double counts[BINS * BINS] = {0}, pairs = 0, chi_square = 0;
    for (int64_t k = 0; k + lag < a.count; k++)
        if (!lag || k / lag % 2 == 0) {
            counts[bin_of(a.at[k]) * BINS + bin_of(b.at[k + lag])]++;
            pairs++;
        }
    for (int k = 0; k < COUNT_OF(counts); k++)
        chi_square += pow(counts[k] - pairs / (BINS * BINS), 2) / (pairs / (BINS * BINS));
    ck_assert_msg(chi_square < CHI_SQUARE_BOUND, "%s, lag %d: %g", what, (int)lag, chi_square);
}

/* Neighbouring neurons, simulations, and ticks within and beyond a block of Philox. */
static void assert_white(const char *what, Values u) {
    static const int64_t tick = TRIALS * NEURONS, lags[] = {1, NEURONS, tick, 2 * tick, 4 * tick};
    assert_uniform(what, u);
    for (int k = 0; k < COUNT_OF(lags); k++)
        assert_independent(what, u, u, lags[k]);
}

TEST_EACH(running_draws_are_distributed_and_independent, COUNT_OF(variants)) {
    static const struct {
        const char *name;
        double (*distribution)(double);
    } draws[] = {{"u", of_uniform},        {"twin", of_uniform},      {"log", of_loguniform},
                 {"n", of_normal},         {"x", of_standard_normal}, {"z", of_standard_normal},
                 {"w", of_standard_normal}};
    nb_batch *batch = open_variant(_i, 0);
    nb_frame *frame = drawn(batch);
    Values uniforms[COUNT_OF(draws)];
    for (int a = 0; a < COUNT_OF(draws); a++) {
        uniforms[a] = through(draws[a].distribution, samples(batch, frame, draws[a].name));
        assert_white(draws[a].name, uniforms[a]);
        for (int b = 0; b < a; b++)
            assert_independent(draws[a].name, uniforms[a], uniforms[b], 0);
    }
    Values x = samples(batch, frame, "x"), y = samples(batch, frame, "y");
    for (int64_t k = 0; k < x.count; k++)
        if (fabs(x.at[k] + y.at[k]) > 1e-5)
            ck_abort_msg("one name in two equations is not one noise");

    ASSERT_OK(batch, nb()->reset(batch, 1));
    assert_independent("runs", uniforms[0], through(of_uniform, samples(batch, drawn(batch), "u")),
                       0);
    batch = open_variant(_i, 1);
    assert_independent("seeds", uniforms[0], through(of_uniform, samples(batch, drawn(batch), "u")),
                       0);

    static const double means[] = {0, 1e-3, 0.05, 1, 9.99, 10, 37.5, 1e3, 1e6};
    for (int m = 0; m < COUNT_OF(means); m++) {
        double mean = means[m], sum = 0;
        set_values(batch, "mean", (Values){.at = &mean, .count = 1});
        Values counts = samples(batch, drawn(batch), "k");
        for (int64_t k = 0; k < counts.count; k++)
            sum += counts.at[k];
        const char *what = formatted(test_arena, "poisson(%g)", mean);
        assert_count(what, sum, mean * (double)counts.count);
        if (mean > 0)
            assert_white(what, through_poisson(mean, counts));
    }
}

TEST(values_are_distributed_and_independent) {
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'batch': [{'axis': 'entry', 'count': %d,"
        "  'set': {'c.sampled': 'uniform(2, 5)'}}],"
        " 'populations': {'c': {'size': %d, 'parameters': {"
        "  'u': {'value': 'uniform(2, 5)', 'per': 'entry'},"
        "  'log': {'value': 'loguniform(0.1, 1000)', 'per': 'simulation'},"
        "  'k': {'value': 'poisson(12)', 'per': ['entry']}},"
        "  'state': {'n': {'value': 'normal(1, 2)', 'per': 'simulation'}, 'sampled': 0}}}}",
        TICKS * TRIALS, NEURONS));
    Values u = through(of_uniform, get_values(batch, "c.u"));
    Values n = through(of_normal, get_values(batch, "c.n"));
    assert_white("uniform", u);
    assert_white("normal", n);
    assert_white("loguniform", through(of_loguniform, get_values(batch, "c.log")));
    assert_white("poisson", through_poisson(12, get_values(batch, "c.k")));
    assert_independent("places", u, n, 0);
    Values sampled = get_values(batch, "entry:c.sampled");
    ASSERT_OK(batch, nb()->reset(batch, 1));
    assert_independent("runs", n, through(of_normal, get_values(batch, "c.n")), 0);
    assert_close("a parameter", through(of_uniform, get_values(batch, "c.u")), u, 0, 0);
    assert_close("an axis", get_values(batch, "entry:c.sampled"), sampled, 0, 0);
    assert_uniform("an axis", through(of_uniform, sampled));
}
