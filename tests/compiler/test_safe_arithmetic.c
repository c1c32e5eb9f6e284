/* Forms whose limit is finite where their text is not, against forms in long double that do not
 * cancel. One tick of Euler gives a form's value, and one of exp_euler tells its slope. */
#include "core/base/hash.h"
#include "tests/support/host.h"

#include <math.h>

typedef long double Wide;

static Wide exprel(Wide x) {
    return x == 0 ? 1 : expm1l(x) / x;
}

static Wide over_itself(Wide (*f)(Wide), Wide x) {
    return x == 0 ? 1 : f(x) / x;
}

static Wide logistic(Wide x) {
    return 1 / (1 + expl(-x));
}

static Wide second_exprel(Wide x) {
    Wide sum = 0;
    for (int k = 25; k >= 2; k--)
        sum = (sum * x + 1) / k;
    return fabsl(x) < 1 ? sum : (exprel(x) - 1) / x;
}

/* The form of X, its value, the point around which it is tried, and how far from there. */
// clang-format off
#define FORMS(F)                                                                                   \
    F("(a * X + b) / (1 - exp(-X / k - h))", 0.55L / exprel(-(x + 40) / 10), -40, 300)             \
    F("(b + a * X) / (minus + exp((X + 40) / k))", 0.55L / exprel((x + 40) / 10), -40, 300)        \
    F("(X - top) / (1 - exp(-(X - bottom) / k))", 10 / exprel(-(x + 35) / 10), -35, 300)           \
    F("(X + 1) * (X - top) / (exp((X - bottom) / k) - 1) / 30",                                    \
      (x + 1) / 3 / exprel((x + 35) / 10), -35, 30)                                                \
    F("(X - top)^2 / (1 - exp((X - bottom) / k))^2 / 100", powl(exprel((x + 35) / 10), -2), -35, 99) \
    F("(X + 20) / (1 - exp(-(X - bottom) / k))", (x + 20) / -expm1l(-(x + 35) / 10), -20, 5)       \
    F("(X * a * exp(X / k) - X * b) / (exp(X / k) - 1) / k",                                       \
      (0.055L * expl(x / 10) - 2.2L) / exprel(x / 10), 0, 100)                                     \
    F("(X * a - X * other * exp(-X / k)) / (1 - exp(-X / k)) / k",                                 \
      (0.055L - 2 * expl(-x / 10)) / exprel(-x / 10), 0, 100)                                      \
    F("X / sinh(X / k)", 10 / over_itself(sinhl, x / 10), 0, 2000)                                 \
    F("(X - top) / tanh((X - bottom) / k) / k", 1 / over_itself(tanhl, (x + 35) / 10), -35, 30)    \
    F("X / (exp(X) - exp(-X))", 0.5L / over_itself(sinhl, x), 0, 60)                               \
    F("X / (k * sinh(X) * other) * 20", 1 / over_itself(sinhl, x), 0, 200)                         \
    F("(X - top) * (1 + 1 / (X - bottom)) / (X + 35) / k", (1 + 1 / (x + 35)) / 10, -30, 2)        \
    F("X / (1 - b^(-X / k)) / k", 1 / logl(2.2L) / exprel(-x / 10 * logl(2.2L)), 0, 30)            \
    F("(X^b - 1) / (X - 1)", 2.2L * exprel(2.2L * logl(x)) / exprel(logl(x)), 1, 0.9)              \
    F("log(1 + b * exp(X)) / 1000", log1pl(2.2L * expl(x)) / 1000, 0, 2000)                        \
    F("log(k + minus * exp(X))", logl(10 - expl(x)), 0, 1)                                         \
    F("log(exp(X) + exp(other)) / 1000", logl(expl(x) + expl(2)) / 1000, 2, 2000)                  \
    F("exp(a * X) / (1 + exp(X))", expl(0.055L * x) * logistic(-x), 0, 2000)                       \
    F("sin(X) / X", over_itself(sinl, x), 0, 20)                                                   \
    F("(1 - cos(X)) / X^2", powl(over_itself(sinl, x / 2), 2) / 2, 0, 20)                          \
    F("(exp(X) - 1 - X) / X^2", second_exprel(x), 0, 2)                                            \
    F("log(1 + X) / X", over_itself(log1pl, x), 0, 0.5)                                            \
    F("(X - other) / log(X / other)", 2 / over_itself(log1pl, x / 2 - 1), 2, 1)                    \
    F("(X^2 - 1) / (X - 1)", x + 1, 1, 2)                                                          \
    F("(sqrt(X) - 1) / (X - 1)", 1 / (sqrtl(x) + 1), 1, 0.5)                                       \
    F("(exp(-X / k) - exp(-X / same)) / (k - same)", x / 100 * expl(-x / 10), 10, 10)              \
    F("(1 - exp(-zero * X)) / zero", x, 0, 2)                                                      \
    F("X / (X + zero)", 1, 0, 2)                                                                   \
    F("log(exp(X) + 1) / 1000", (fmaxl(x, 0) + log1pl(expl(-fabsl(x)))) / 1000, 0, 2000)           \
    F("log1p(2 * exp(X)) / 1000", log1pl(2 * expl(x)) / 1000, 0, 2000)                             \
    F("exp(X) / (1 + exp(X))", logistic(x), 0, 2000)                                               \
    F("b * exp(X) / (exp(X) + b)^2", logistic(x - logl(2.2L)) * logistic(logl(2.2L) - x), 0, 2000) \
    F("1 / (1 + exp(X))", logistic(-x), 0, 2000)                                                   \
    F("b / (1 + a * exp(-X))^3", 2.2L * powl(logistic(x - logl(0.055L)), 3), 0, 2000)              \
    F("1 / cosh(X)", 1 / coshl(x), 0, 2000)                                                        \
    F("X * exp(X) / (exp(X) - 1) / 1000", 0.001L / exprel(-x), 0, 2000)                            \
    F("(X > 5) * (X - 5)^3 / k * exp(5 - X)", x > 5 ? powl(x - 5, 3) / 10 * expl(5 - x) : 0, 0, 2000) \
    F("-(1 - (X < 9)) * 2 * sqrt(X - 9) + 1", 1, 0, 8)                                             \
    F("1 + log(zero) * (zero > 0) * X + pulse(5, 6) / zero", 1, 0, 8)
// clang-format on

typedef struct Form {
    const char *text;
    double centre, reach;
} Form;

#define ROW(text, value, centre, reach) {text, centre, reach},
static const Form forms[] = {FORMS(ROW)};

static Wide value_at(int form, Wide x) {
#define RETURN_IF_CHOSEN(text, value, centre, reach)                                               \
    if (form-- == 0)                                                                               \
        return (value);
    FORMS(RETURN_IF_CHOSEN)
    return NAN;
}

static Wide slope_at(int form, Wide x) {
    const Wide h = 1e-6L;
    return (value_at(form, x + h) - value_at(form, x - h)) / (2 * h);
}

enum { POINTS = 400 };

static const char *with_name(const char *text, int k) {
    Text result = {.arena = test_arena};
    for (; *text; text++)
        if (*text == 'X')
            text_add(&result, "x%d", k);
        else
            text_append(&result, text, 1);
    return result.data;
}

/* The step goes from x to x + f exprel(slope), and y takes the value f by itself. */
static nb_batch *open_forms(bool is_double, bool optimize) {
    Text states = {.arena = test_arena}, equations = states;
    for (int k = 0; k < COUNT_OF(forms); k++) {
        const char *form = with_name(forms[k].text, k);
        text_add(&states, ", 'x%d': 0, 'y%d': 0", k, k);
        text_add(&equations, ", 'dx%d/dt = %s', 'dy%d/dt = %s'", k, form, k, form);
    }
    return open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'exp_euler', 'precision': 'float%d',"
        " 'compiler': {'optimize': %s}, 'batch': [{'axis': 'point', 'count': %d}],"
        " 'populations': {'c': {'parameters': {'a': 0.055, 'b': 2.2, 'k': 10, 'same': 10, 'h': 4,"
        "  'minus': -1, 'top': -35, 'bottom': -35, 'zero': 0},"
        "  'state': {'other': 2%s}, 'equations': [%s]}}}",
        is_double ? 64 : 32, optimize ? "true" : "false", POINTS, states.data, equations.data + 1));
}

static Values set_points(nb_batch *batch, int form) {
    const char *name = formatted(test_arena, "c.x%d", form);
    Values x = get_values(batch, name);
    for (int k = 0; k < POINTS; k++) {
        double share = (double)hash_mix((uint64_t)k) * 0x1p-64;
        double distance = forms[form].reach * pow(10, -share * (k % 4 < 2 ? 3 : 16));
        x.at[k] = forms[form].centre + (!k ? 0 : k % 2 ? distance : -distance);
    }
    set_values(batch, name, x);
    return get_values(batch, name);
}

static void check_form(nb_batch *batch, int form, Values x, bool is_double, Text *faults) {
    Values value = get_values(batch, formatted(test_arena, "c.y%d", form));
    Values next = get_values(batch, formatted(test_arena, "c.x%d", form));
    for (int k = 0; k < POINTS; k++) {
        Wide f = value_at(form, x.at[k]), change = f * exprel(slope_at(form, x.at[k]));
        Wide size = fabsl(f) + 0.05;
        if (fabsl(value.at[k] - f) <= (is_double ? 1e-12 : 5e-5) * size &&
            fabsl(next.at[k] - (x.at[k] + change)) <=
                (is_double ? 1e-9 : 2e-4) * (size + fabsl(change)) +
                    (is_double ? 0 : 1e-7) * fabs(x.at[k]))
            continue;
        text_add(faults, "\n%s at %.17g is %.12g, not %.12Lg, and moves by %.12g, not %.12Lg",
                 forms[form].text, x.at[k], value.at[k], f, next.at[k] - x.at[k], change);
        return;
    }
}

TEST_EACH(values_and_slopes_are_accurate_at_and_around_their_limits, 4) {
    nb_batch *batch = open_forms(_i & 1, _i & 2);
    Values x[COUNT_OF(forms)];
    for (int form = 0; form < COUNT_OF(forms); form++)
        x[form] = set_points(batch, form);
    step(batch, 1);
    Text faults = {.arena = test_arena};
    for (int form = 0; form < COUNT_OF(forms); form++)
        check_form(batch, form, x[form], _i & 1, &faults);
    ck_assert_msg(!faults.length, "%.3000s", faults.data);
}

TEST_EACH(a_time_constant_of_zero_gives_the_goal_at_once, 4) {
    static const char *const rates[] = {
        "(0.6 - X) / zero",
        "-(X - 0.6) / none",
        "(1.2 - 2 * X) * 3 / (2 * none)",
        "(0.6 - X) / (2 / (1 + exp(2000 * one)))",
        "0.6 / zero - X / zero + 5",
        "0.6 / none - X / none",
        "(1 - X - one * (X - 0.2)) / zero",
        "(one > 0) * (0.6 - X) / none",
        "(0.6 - X) / zero + 0.01 * xi_a",
    };
    Text states = {.arena = test_arena}, equations = states;
    for (int k = 0; k < COUNT_OF(rates); k++) {
        text_add(&states, ", 'x%d': [0.25, 0.6]", k);
        text_add(&equations, ", 'dx%d/dt = %s'", k, with_name(rates[k], k));
    }
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 0.1, 'method': 'exp_euler', 'precision': 'float%d',"
        " 'compiler': {'optimize': %s}, 'populations': {'c': {'size': 2, 'parameters': {'zero': 0},"
        "  'state': {'none': 0, 'one': 1%s}, 'equations': [%s]}}}",
        _i & 1 ? 64 : 32, _i & 2 ? "true" : "false", states.data, equations.data + 1));
    step(batch, 2);
    for (int k = 0; k < COUNT_OF(rates); k++)
        assert_close(rates[k], get_values(batch, formatted(test_arena, "c.x%d", k)),
                     values_of("[[0.6, 0.6]]"), _i & 1 ? 1e-9 : 1e-5, 0);
}

/* The zeros part and meet again without a new kernel. Apart, the pole is real. */
TEST(the_limit_follows_the_parameters_into_initial_values_statements_and_synapses) {
    nb_batch *batch = open_configured(json_text(
        "{'version': 1, 'dt': 1, 'method': 'rk4', 'parameters': {'top': -35, 'bottom': -35},"
        " 'populations': {'c': {'state': {'v': -35, 'first': 'rate', 'ticked': 0, 'summed': 0},"
        "  'receives': ['s'], 'on_tick': ['ticked = rate'],"
        "  'equations': ['rate = (v - top) / (1 - exp((bottom - v) / 9))', 'dsummed/dt = s']}},"
        " 'projections': {'p': {'from': 'c', 'to': 'c', 'state': {'w': 2},"
        "  'equations': ['post.s += w * (pre.v - top) / (1 - exp((bottom - pre.v) / 9)) / 2']}}}"));
    static const char *const bottoms[] = {"-35", "-44", "-35"}, *const names[] = {"c.first",
                                                                                  "c.ticked",
                                                                                  "c.summed"};
    for (int k = 0; k < COUNT_OF(bottoms); k++) {
        ASSERT_OK(batch, nb()->reset(batch, 0));
        set_values(batch, "bottom", values_of(bottoms[k]));
        step(batch, 1);
        for (int n = 0; n < COUNT_OF(names); n++)
            assert_close(names[n], get_values(batch, names[n]),
                         values_of(k == 1 ? "[[0]]" : "[[9]]"), 1e-5, 0);
    }
}

/* With the float32 state standing still, both precisions work out the same numbers. */
TEST_EACH(a_precise_state_matches_float64_under_each_method, 5) {
    static const char *const methods[] = {"euler", "exp_euler", "rk2", "rk4", "rosenbrock"};
    static const char *const names[] = {"c.slow", "c.phase", "c.huge", "p.w"};
    nb_batch *batches[2];
    for (int k = 0; k < COUNT_OF(batches); k++) {
        batches[k] = open_configured(json_text(
            "{'version': 1, 'dt': 0.1, 'method': '%s', 'precision': 'float%d',"
            " 'inputs': {'drive': {'values': [0.3], 'after': 'hold'}}, 'populations': {'c': {"
            "  'size': 2, 'state': {'v': 0.5, 'slow': 140.1, 'phase': 1e6, 'huge': 1e100},"
            "  'precise': ['slow', 'phase', 'huge'], 'on_tick': ['huge *= 1 + (v > 0) + 0.1 * v'],"
            "  'equations': ['7e3 * dslow/dt = where(v > 0, 135.1, 0) + v / 3 - slow + sin(phase)',"
            "   'dphase/dt = drive + (v > 0) + 0.1 * v'], 'spike': {'when': 'every(0.3)'}}},"
            " 'projections': {'p': {'from': 'c', 'to': 'c', 'delay': 0.2, 'state': {'w': 1},"
            "  'precise': ['w'], 'equations': ['dw/dt = pre.slow / 1e5'],"
            "  'on_pre': ['post.slow += 1e-7 * w * post.v']}}}",
            methods[_i], k ? 64 : 32));
        step(batches[k], 50);
    }
    assert_close("status", get_values(batches[0], "status"), values_of("[0]"), 0, 0);
    for (int k = 0; k < COUNT_OF(names); k++)
        assert_close(names[k], get_values(batches[0], names[k]), get_values(batches[1], names[k]),
                     1e-13, 0);
}

TEST(temporaries_keep_limits_tests_and_the_digits_of_precise_states) {
    nb_batch *batch = open_configured(
        json_text("{'version': 1, 'dt': 1, 'method': 'euler', 'populations': {'c': {"
                  " 'state': {'v': -40, 'rate': 0, 'slow': 1000, 'gated': 1}, 'precise': ['slow'],"
                  " 'on_tick': ['gap = v + 40', 'below = 1 - exp(-gap / 10)', 'is_high = v > 0',"
                  "  'more = slow + 1e-6 * (v + 41)', 'rate = gap / below', 'v = 5', 'slow = more',"
                  "  'gated = is_high * log(-v) + gap']}}}"));
    step(batch, 1);
    assert_close("rate", get_values(batch, "c.rate"), values_of("[[10]]"), 1e-6, 0);
    assert_close("slow", get_values(batch, "c.slow"), values_of("[[1000.000001]]"), 1e-14, 0);
    assert_close("gated", get_values(batch, "c.gated"), values_of("[[0]]"), 0, 0);
}
