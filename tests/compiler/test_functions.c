/* The language's functions over their whole range, and textbook rates around their 0/0, against
 * the C library in long double. Each is the d/dt of a state, so that it passes the optimizer. */
#include "core/base/hash.h"
#include "tests/support/host.h"

#include <float.h>
#include <math.h>

typedef long double Wide;

static Wide exprel(Wide x) {
    return x == 0 ? 1 : expm1l(x) / x;
}

static Wide modulo(Wide x, Wide y) {
    Wide rest = fmodl(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

#define WITH_NAN(value) (isnan(x) || isnan(y) ? NAN : (value))
#define RATE (1 / exprel(-(v + 40) / 10))

/* The expression, its value, where it is tried, and the size below which errors are absolute. */
// clang-format off
#define FUNCTIONS(X)                                                                               \
    X("exp(x)", expl(x), true, 0)                                                                  \
    X("expm1(x)", expm1l(x), true, 0)                                                              \
    X("exprel(x)", exprel(x), !(x > 80), 0)                                                        \
    X("log(x)", logl(x), true, 0.1)                                                                \
    X("log1p(x)", log1pl(x), true, 0)                                                              \
    X("log10(x)", log10l(x), true, 0.1)                                                            \
    X("sqrt(x)", sqrtl(x), true, 0)                                                                \
    X("sin(x)", sinl(x), !(fabsl(x) > 1e4) || isinf(x), 0.1)                                       \
    X("cos(x)", cosl(x), !(fabsl(x) > 1e4) || isinf(x), 0.1)                                       \
    X("tan(x)", tanl(x), !(fabsl(x) > 100) || isinf(x), 0.1)                                       \
    X("sinh(x)", sinhl(x), true, 0)                                                                \
    X("cosh(x)", coshl(x), true, 0)                                                                \
    X("tanh(x)", tanhl(x), true, 0)                                                                \
    X("asin(x)", asinl(x), true, 0)                                                                \
    X("acos(x)", acosl(x), true, 0)                                                                \
    X("atan(x)", atanl(x), true, 0)                                                                \
    X("asinh(x)", asinhl(x), true, 0)                                                              \
    X("acosh(x)", acoshl(x), true, 0)                                                              \
    X("atanh(x)", atanhl(x), true, 0)                                                              \
    X("log2(x)", log2l(x), true, 0.1)                                                              \
    X("erf(x)", erfl(x), true, 0)                                                                  \
    X("softplus(x)", x > 50 ? x : log1pl(expl(x)), true, 0)                                        \
    X("round(x)", fabsl(x) < 0.5 ? 0 : fabsl(x) < 1e18 ? floorl(x + 0.5L) : x, true, 0)            \
    X("x // y", roundl((x - modulo(x, y)) / y), !isinf(y) && !(fabsl(x / y) > 1e6), 0)             \
    X("sigmoid(x)", 1 / (1 + expl(-x)), true, 0)                                                   \
    X("abs(x)", fabsl(x), true, 0)                                                                 \
    X("sign(x)", x > 0 ? 1 : x < 0 ? -1 : x, true, 0)                                              \
    X("floor(x)", floorl(x), true, 0)                                                              \
    X("ceil(x)", ceill(x), true, 0)                                                                \
    X("atan2(x, y)", atan2l(x, y), true, 0)                                                        \
    X("min(x, y)", WITH_NAN(fminl(x, y)), true, 0)                                                 \
    X("max(x, y)", WITH_NAN(fmaxl(x, y)), true, 0)                                                 \
    X("clip(x, -1, y)", WITH_NAN(fminl(fmaxl(x, -1), y)), true, 0)                                 \
    X("where(x > 0, sqrt(x), y)", x > 0 ? sqrtl(x) : y, true, 0)                                   \
    X("x % y", modulo(x, y), true, 0)                                                              \
    X("x / y", x / y, true, 0)                                                                     \
    X("x^y", powl(x, y), !isinf(x) && !isinf(y), 0)                                                \
    X("x^-3", powl(x, -3), true, 0)                                                                \
    X("(v + 40) / (1 - exp(-(v + 40) / 10))", 10 * RATE, true, 1)                                  \
    X("(0.1 * v + 4) / (exp(-0.1 * v - 4) - 1)", -RATE, true, 1)                                   \
    X("-size * (half - v) / (10 - 10 * exp((half - v) / slope))", 3 * RATE, true, 1)               \
    X("above * inverse * v", v * RATE, true, 100)                                                  \
    X("above * (1 - exp(-above))^-1", RATE, true, 1)                                               \
    X("above / expm1(-above)", -RATE, true, 1)                                                     \
    X("above / (1 - 1 / exp(above))", RATE, true, 1)                                               \
    X("above * exp(above) / (exp(above) - 1)", RATE, true, 1)                                      \
    X("(1 - exp(-above)) / (v - half)", 0.1 / RATE, true, 0)
// clang-format on

#define TEXT_OF(text, value, is_tried, least) text,
static const char *const expressions[] = {FUNCTIONS(TEXT_OF)};

typedef struct Expected {
    Wide value;
    bool is_tried;
    double least;
} Expected;

static Expected expected_at(int function, Wide x, Wide y, Wide v) {
#define RETURN_IF_CHOSEN(text, value, is_tried, least)                                             \
    if (function-- == 0)                                                                           \
        return (Expected){value, is_tried, least};
    FUNCTIONS(RETURN_IF_CHOSEN)
    return (Expected){0};
}

enum { POINTS = 3000 };

static nb_batch *open_functions(bool is_double) {
    Text states = {.arena = test_arena}, equations = states;
    for (int k = 0; k < COUNT_OF(expressions); k++) {
        text_add(&states, ", \"f%d\": 0", k);
        text_add(&equations, ", \"df%d/dt = %s\"", k, expressions[k]);
    }
    return open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'precision': 'float%d',"
        " 'batch': [{'axis': 'point', 'count': %d}], 'populations': {'c': {"
        "  'parameters': {'size': 3, 'half': -40, 'slope': 10}, 'state': {'x': 0, 'y': 0, 'v': "
        "0%s},"
        "  'equations': ['above = (v - half) / slope', 'inverse = 1 / (1 - exp(-above))'%s]}}}",
        is_double ? 64 : 32, POINTS, states.data, equations.data));
}

/* Of either sign, with the exponent of ten spread evenly. */
static double spread(uint64_t random, double least, double most) {
    return (random & 1 ? -1 : 1) * pow(10, least + (most - least) * (double)random * 0x1p-64);
}

static double any_number(uint64_t random, double decades) {
    static const double special[] = {0, 1, -1, 2, -2, 3, 0.5, INFINITY, -INFINITY, NAN};
    switch (hash_mix(random) % 8) {
    case 0: return special[random % COUNT_OF(special)];
    case 1: return 1 + spread(random, -7, -1);
    case 2:
    case 3: return spread(random, -decades, decades);
    default: return spread(random, -3, 3);
    }
}

static double near_the_pole(uint64_t random, double decades) {
    (void)decades;
    return -40 + spread(random, -16, 2.5);
}

/* Gives the numbers as the state's precision has rounded them. */
static Values set_points(nb_batch *batch, const char *name, double (*point)(uint64_t, double),
                         double decades) {
    Values values = get_values(batch, name);
    for (int k = 0; k < POINTS; k++)
        values.at[k] = point(hash_mix(hash_text(name) + k), decades);
    set_values(batch, name, values);
    return get_values(batch, name);
}

/* What comes within a factor of 1,000 of overflow or underflow may get there. */
static bool is_accurate(double got, Expected want, bool is_double) {
    Wide largest = is_double ? DBL_MAX : FLT_MAX, size = fabsl(want.value);
    if (isnan(want.value))
        return isnan(got);
    if (size > largest / 1000 && isinf(got))
        return (got > 0) == (want.value > 0);
    return fabsl(got - want.value) <=
               (is_double ? 1e-14 : 2e-5) * fmaxl(size, want.least) + 4000 / largest &&
           isfinite(size);
}

TEST_EACH(functions_are_accurate_over_their_range, 2) {
    nb_batch *batch = open_functions(_i);
    Values x = set_points(batch, "c.x", any_number, _i ? 300 : 37);
    Values y = set_points(batch, "c.y", any_number, _i ? 300 : 37);
    Values v = set_points(batch, "c.v", near_the_pole, 0);
    Text faults = {.arena = test_arena};
    step(batch, 1);
    for (int f = 0; f < COUNT_OF(expressions); f++) {
        Values got = get_values(batch, formatted(test_arena, "c.f%d", f));
        for (int k = 0; k < POINTS; k++) {
            Expected want = expected_at(f, x.at[k], y.at[k], v.at[k]);
            if (!want.is_tried || is_accurate(got.at[k], want, _i))
                continue;
            text_add(&faults, "\n%s is %.17g, not %.17Lg, at x %.17g, y %.17g, v %.17g",
                     expressions[f], got.at[k], want.value, x.at[k], y.at[k], v.at[k]);
            break;
        }
    }
    ck_assert_msg(!faults.length, "%.3000s", faults.data);
}

/* The C library gives these exactly, and models count on it. */
TEST(whole_results_are_exact_in_float64) {
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'precision': 'float64', 'populations': {'c': {"
        " 'size': 16, 'state': {'n': 'i', 'ten': '10^i', 'two': '2^(i - 60)', 'three': '3^i',"
        " 'wrong': 0}, 'on_tick': ['wrong = (log10(ten) != n) + (log2(two) != n - 60) +"
        " (10^n != ten) + (2^(n - 60) != two) + ((3 + 0 * n)^n != three) + (cos(0 * n) != 1) +"
        " (log(1 + 0 * n) != 0) + ((n + 1) // (n + 1) != 1) + ((1 + 0 * n) // 0.1 != 9)']}}}"));
    step(batch, 1);
    Values wrong = get_values(batch, "c.wrong");
    for (int k = 0; k < wrong.count; k++)
        ck_assert_msg(wrong.at[k] == 0, "%g results are inexact for %d", wrong.at[k], k);
}

/* Against central differences of the functions themselves, through exp_euler's step. */
TEST(slopes_match_the_functions) {
    static const char *const names[] = {"asin",  "acos", "atan", "asinh",   "acosh",
                                        "atanh", "log2", "erf",  "softplus"};
    Text states = {.arena = test_arena}, equations = states;
    for (int k = 0; k < COUNT_OF(names); k++) {
        double x = same_text(names[k], "acosh") ? 1.7 : 0.7;
        text_add(
            &states,
            ", 'x%d': %g, 'y%d': '%g + %s(%g) * exprel((%s(%g + 1e-6) - %s(%g - 1e-6)) / 2e-6)'", k,
            x, k, x, names[k], x, names[k], x, names[k], x);
        text_add(&equations, ", 'dx%d/dt = %s(x%d)'", k, names[k], k);
    }
    nb_batch *batch = open_configured(
        json_text("{'version': 1, 'dt': 1, 'method': 'exp_euler', 'precision': 'float64',"
                  " 'populations': {'c': {'state': {%s}, 'equations': [%s]}}}",
                  states.data + 1, equations.data + 1));
    step(batch, 1);
    for (int k = 0; k < COUNT_OF(names); k++)
        assert_close(names[k], get_values(batch, formatted(test_arena, "c.x%d", k)),
                     get_values(batch, formatted(test_arena, "c.y%d", k)), 1e-8, 0);
}
