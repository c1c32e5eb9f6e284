/* The optimizer against the plain form, on random gates from -500 to 500 mV, and on terms whose
 * parameters and states have any size from 1e-15 to 1e15. */
#include "tests/support/host.h"
#include "tests/support/networks.h"

#include <math.h>

enum { GATES = 24 };

#define TEXT(...) formatted(test_arena, __VA_ARGS__)

static const char *exponent(uint64_t *stream) {
    int half = pick(stream, 240) - 120;
    double width = (20 + pick(stream, 300)) / (pick(stream, 2) ? 10.0 : -10.0);
    switch (pick(stream, 4)) {
    case 0: return TEXT("(v - half) / %g", width);
    case 1: return TEXT("%g * v + %g", 1 / width, half / 20.0);
    case 2: return TEXT("-(v + %d) / (%g * scale)", half, width);
    default: return TEXT("(v + %d) / %g", half, width);
    }
}

static const char *share(uint64_t *stream) {
    return TEXT(pick(stream, 2) ? "sigmoid(%s)" : "(1 / (1 + exp(%s)))", exponent(stream));
}

/* Not negative, in the forms that rates and time constants have in the literature. */
static const char *positive(uint64_t *stream, int depth) {
    double a = pow(10, pick(stream, 40) / 10.0 - 2), b = a * (1 + pick(stream, 99)) / 100;
    const char *u = exponent(stream), *w = exponent(stream);
    const char *left = depth ? positive(stream, depth - 1) : "scale";
    switch (pick(stream, 11)) {
    case 0: return TEXT("%g * exp(%s)", a, u);
    case 1: return TEXT("%g * (%s) / (1 - exp(-(%s)))", a, u, u);
    case 2: return TEXT("(%g - %g * %s)", a, b, share(stream));
    case 3: return TEXT("(%g + %g * %s)", b, a * (1 + pick(stream, 30)), share(stream));
    case 4: return TEXT("(%g + %g / (exp(%s) + exp(%s)))", b, a, u, w);
    case 5: return TEXT("%s * %s", left, share(stream));
    case 6: return TEXT("(%s + %g) / cosh(%s)", left, a, u);
    case 7: return TEXT("(%s + %g * log(1 / %s))", left, a, "(0.001 + 0.5 * sigmoid(v / 9))");
    case 8: return TEXT("where(%s < 0, %s, %g)", u, left, a);
    case 9: return TEXT("%g / (%s + %g)", a, left, b);
    default: return TEXT("(scale * %g + %s^2)", a, share(stream));
    }
}

static const char *gate(uint64_t *stream, int k) {
    const char *first = positive(stream, 2), *second = positive(stream, 1);
    switch (pick(stream, 4)) {
    case 0: return TEXT("%s * (1 - x%d) - %s * x%d", first, k, second, k);
    case 1: return TEXT("(%s - x%d) * %s", share(stream), k, first);
    case 2: return TEXT("(%s - x%d) / (%g - %g * %s)", share(stream), k, 20.0, 19.0, share(stream));
    default: return TEXT("(%s - x%d) / (%s)", share(stream), k, second);
    }
}

static nb_batch *after_one_tick(int seed, int bits, bool optimize) {
    Text states = {.arena = test_arena}, equations = states;
    uint64_t stream = (uint64_t)seed;
    for (int k = 0; k < GATES; k++) {
        text_add(&states, ", 'x%d': 0.25", k);
        text_add(&equations, ", 'dx%d/dt = %s'", k, gate(&stream, k));
    }
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 0.125, 'method': '%s', 'precision': 'float%d',"
        "'compiler': {'optimize': %s}, 'parameters': {'half': -41.5, 'scale': 1.5},"
        "'populations': {'cell': {'state': {'v': 0%s}, 'equations': ['dv/dt = 0'%s]}},"
        "'batch': [{'axis': 'voltage', 'set': {'cell.v': {'linspace': [-500, 500, 2001]}}}]}",
        seed % 3 == 2 ? "euler" : "exp_euler", bits, optimize ? "true" : "false", states.data,
        equations.data));
    step(batch, 1);
    return batch;
}

/* A factor that is applied last lets the rest overflow a little sooner. */
static const double NEARLY_OVERFLOWING = 1e31;

/* Where the plain form itself loses digits, the optimized one may lose a few times as many. */
static double allowance(Values plain, Values exact, int64_t at, double tolerance) {
    double lost = 0;
    for (int64_t k = max64(at - 2, 0); k < min64(at + 3, exact.count); k++)
        lost += fabs(plain.at[k] - exact.at[k]);
    double size = fabs(exact.at[at]);
    return size < NEARLY_OVERFLOWING ? tolerance * fmax(size, 0.25) + 3 * lost : INFINITY;
}

static int compare_gate(const char *name, Values got, Values plain, Values exact,
                        double tolerance) {
    int compared = 0;
    for (int64_t k = 0; k < exact.count; k++) {
        double allowed = allowance(plain, exact, k, tolerance);
        if (!isfinite(allowed))
            continue;
        if (!(fabs(got.at[k] - exact.at[k]) <= allowed))
            ck_abort_msg("%s at %g mV is %.17g, but plainly %.17g, and in float64 %.17g", name,
                         (double)k / 2 - 500, got.at[k], plain.at[k], exact.at[k]);
        compared++;
    }
    return compared;
}

static void agrees_with_the_plain_form_and_is_finite_where_that_is(int seed) {
    nb_batch *exact = after_one_tick(seed, 64, false), *wide = after_one_tick(seed, 64, true);
    nb_batch *plain = after_one_tick(seed, 32, false), *quick = after_one_tick(seed, 32, true);
    uint64_t stream = (uint64_t)seed;
    int compared = 0;
    for (int k = 0; k < GATES; k++) {
        const char *name = TEXT("cell.x%d", k), *rate = gate(&stream, k);
        Values truth = get_values(exact, name);
        compare_gate(rate, get_values(wide, name), truth, truth, 1e-12);
        compared +=
            compare_gate(rate, get_values(quick, name), get_values(plain, name), truth, 3e-5);
    }
    ck_assert_int_gt(compared, GATES * 1500);
}

/* The rate's reciprocal is a denormal, yet the gate must reach alpha / (alpha + beta). */
TEST(a_rate_near_the_largest_float_still_relaxes_its_gate) {
    nb_batch *batch = open_configured(
        json_text("{'version': 1, 'dt': 0.125, 'method': 'exp_euler', 'populations': {'cell': {"
                  "'state': {'v': 88, 'x': 0.25},"
                  "'equations': ['dv/dt = 0', 'dx/dt = exp(v) * (1 - x) - exp(-v) * x']}}}"));
    step(batch, 1);
    assert_close("x", get_values(batch, "cell.x"), values_of("[[1]]"), 1e-5, 0);
}

enum { TERMS = 40, SIZES = 3, POINTS = 2000 };

/* The parameter k0 and the state c0 have one size, and so on. This is a pure number, near 1. */
static const char *ratio(uint64_t *stream, int depth) {
    int n = pick(stream, SIZES), m = pick(stream, SIZES), power = 2 + pick(stream, 7);
    const char *a = depth ? ratio(stream, depth - 1) : "u";
    const char *b = depth ? ratio(stream, depth - 1) : "w";
    switch (pick(stream, depth ? 12 : 5)) {
    case 0: return TEXT("(c%d / k%d)", n, n);
    case 1: return TEXT("(k%d / c%d)", n, n);
    case 2: return TEXT("(c%d * inverse%d)", n, n);
    case 3: return TEXT("(c%d / (k%d + c%d))", n, n, n);
    case 4: return TEXT("(k%d * c%d / c%d / k%d)", n, m, n, m);
    case 5: return TEXT("(1 / (1 + %s^%d))", a, power);
    case 6: return TEXT("(%s^%d * (u - 1.1) / (1 - exp(1.1 - u)))", a, 2 + power % 2);
    case 7: return TEXT("(k%d / (c%d + k%d / (1 + exp(-%s))))", n, n, n, a);
    case 8: return TEXT("(k%d / (k%d + k%d / exp(%s / (1 + %s))))", n, n, n, a, a);
    case 9: return TEXT("(%s * k%d * k%d * inverse%d / k%d)", a, n, m, n, m);
    case 10: return TEXT("exp((far - big) / 4)");
    default: return TEXT("(%s * %s)", a, b);
    }
}

static const char *scaled_rate(uint64_t *stream, int k) {
    int n = k % SIZES, m = pick(stream, SIZES);
    const char *a = ratio(stream, 2), *b = ratio(stream, 1);
    switch (pick(stream, 3)) {
    case 0: return TEXT("k%d * %s", n, a);
    case 1: return TEXT("(k%d * %s - x%d) / %s", n, a, k, b);
    default: return TEXT("k%d * %s * (c%d * %s - x%d) / k%d", m, b, n, a, k, m);
    }
}

/* The states are whole multiples of powers of two, so that both precisions start alike. */
static nb_batch *after_a_scaled_tick(int seed, int bits, bool optimize) {
    Text parameters = {.arena = test_arena}, states = parameters, equations = parameters;
    for (int n = 0; n < SIZES; n++) {
        text_add(
            &parameters,
            ", 'k%d': {'value': '2^floor(uniform(-50, 51))', 'per': 'a'}, 'inverse%d': '1 / k%d'",
            n, n, n);
        text_add(&states, ", 'c%d': {'value': 'k%d * floor(uniform(40, 90)) / 64', 'per': 'a'}", n,
                 n);
    }
    uint64_t stream = (uint64_t)seed;
    for (int k = 0; k < TERMS; k++) {
        text_add(&states, ", 'x%d': 0", k);
        text_add(&equations, ", 'dx%d/dt = %s'", k, scaled_rate(&stream, k));
    }
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 0.125, 'method': '%s', 'precision': 'float%d',"
        "'compiler': {'optimize': %s}, 'batch': [{'axis': 'a', 'count': %d}], 'populations': "
        "{'cell': {"
        "'parameters': {'big': 1e7%s}, 'state': {'u': 0.75, 'w': 1.25, 'far': 10000001%s},"
        "'equations': [%s]}}}",
        seed % 2 ? "euler" : "exp_euler", bits, optimize ? "true" : "false", POINTS,
        parameters.data, states.data, equations.data + 1));
    step(batch, 1);
    return batch;
}

static void is_safe_at_any_size(int seed) {
    nb_batch *exact = after_a_scaled_tick(seed, 64, false);
    nb_batch *quick = after_a_scaled_tick(seed, 32, true);
    uint64_t stream = (uint64_t)seed;
    int compared = 0;
    for (int k = 0; k < TERMS; k++) {
        const char *name = TEXT("cell.x%d", k), *rate = scaled_rate(&stream, k);
        Values truth = get_values(exact, name), got = get_values(quick, name);
        Values size = get_values(exact, TEXT("cell.k%d", k % SIZES));
        for (int at = 0; at < POINTS; at++) {
            double pure = fabs(truth.at[at]) / size.at[at];
            if (pure < 1e-3 || pure > 1e3) /* then a term as written may be out of range */
                continue;
            if (!(fabs(got.at[at] / truth.at[at] - 1) < 2e-4))
                ck_abort_msg("%s in simulation %d is %g, not %g", rate, at, got.at[at],
                             truth.at[at]);
            compared++;
        }
    }
    ck_assert_int_gt(compared, TERMS * POINTS / 2);
}

/* Factors of the target leave a sum, but a power of its state alone would underflow. */
TEST(a_hill_term_in_molar_stays_whole_in_a_sum) {
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'populations': {"
        " 'a': {'size': 16, 'state': {'x': 1}},"
        " 'b': {'state': {'ca': 4e-9, 'y': 0}, 'receives': ['s'], 'equations': ['dy/dt = s']}},"
        " 'projections': {'p': {'from': 'a', 'to': 'b', 'parameters': {'kd': '2e-9 + 0 * i'},"
        "  'equations': ['post.s += pre.x * (post.ca / kd)^6']}}}"));
    step(batch, 1);
    assert_close("y", get_values(batch, "b.y"), values_of("[[1024]]"), 1e-5, 0);
}

__attribute__((constructor)) static void add_seeds(void) {
    add_seeded_test("is_safe_at_any_size", is_safe_at_any_size, 0, 2);
    add_seeded_test("agrees_with_the_plain_form",
                    agrees_with_the_plain_form_and_is_finite_where_that_is, 0, 1);
}
