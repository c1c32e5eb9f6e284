#include "core/expr/foreign.h"

typedef struct Advice {
    const char *names; /* parted by spaces */
    const char *text;
} Advice;

static const Advice functions[] = {
    {"pow power powf", "write a power as x^y"},
    {"sqr square", "write a square as x^2; the square root is 'sqrt'"},
    {"cbrt", "write sign(x) * abs(x)^(1/3)"},
    {"exp2", "write 2^x"},
    {"exp10", "write 10^x"},
    {"hypot", "write sqrt(x^2 + y^2)"},
    {"ln logf", "the natural logarithm is 'log'"},
    {"sec", "write 1 / cos(x)"},
    {"csc cosec", "write 1 / sin(x)"},
    {"cot cotan", "write 1 / tan(x)"},
    {"sech", "write 1 / cosh(x)"},
    {"csch cosech", "write 1 / sinh(x)"},
    {"coth", "write 1 / tanh(x)"},
    {"sinc", "write sin(x) / x, or for NumPy's, sin(pi * x) / (pi * x)"},
    {"arcsin", "write asin(x)"},
    {"arccos", "write acos(x)"},
    {"arctan", "write atan(x)"},
    {"arctan2", "write atan2(y, x)"},
    {"arcsinh arsinh", "write asinh(x)"},
    {"arccosh arcosh", "write acosh(x)"},
    {"arctanh artanh", "write atanh(x)"},
    {"erfc", "write 1 - erf(x)"},
    {"expit logistic", "write sigmoid(x)"},
    {"logit", "write log(x / (1 - x))"},
    {"exprelr", "write 1 / exprel(x)"},
    {"vtrap", "for x / (exp(x / y) - 1), write just that; it is accurate at 0 too"},
    {"heav Heav heaviside Heaviside H step", "write (x >= 0), or (x > 0) to have 0 at 0"},
    {"relu ReLU", "write max(x, 0)"},
    {"fabs", "write abs(x)"},
    {"sgn signum", "write sign(x)"},
    {"fmin minimum", "write min(x, y)"},
    {"fmax maximum", "write max(x, y)"},
    {"clamp", "write clip(x, low, high)"},
    {"flr", "write floor(x)"},
    {"ceiling", "write ceil(x)"},
    {"int trunc fix", "true is 1 already; to round towards 0, write sign(x) * floor(abs(x))"},
    {"mod", "write x % y, which has the sign of y"},
    {"fmod rem", "write sign(x) * (abs(x) % abs(y))"},
    {"if ifelse piecewise", "write where(condition, a, b)"},
    {"rand random", "write uniform(0, 1)"},
    {"randn", "write normal(0, 1)"},
    {"gauss normrand", "write normal(mean, sd)"},
    {"timestep", "write floor(t / dt + 0.001)"},
};

static const Advice names[] = {
    {"time", "the time is 't'"},
    {"PI Pi M_PI", "write 'pi'"},
    {"True true", "true is 1"},
    {"False false", "false is 0"},
    {"lastspike", "declare it as a state, and set it to t in the spike's 'reset'"},
    {"not_refractory", "list what must not change under the spike's 'hold'"},
};

static bool is_listed(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *at = list; length && (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static const char *look_up(const Advice *table, int count, const char *name) {
    for (int k = 0; k < count; k++)
        if (is_listed(table[k].names, name))
            return table[k].text;
    return NULL;
}

/* One letter alone is more often a name that was forgotten. */
bool is_unit(const char *name) {
    static const char *const long_forms =
        "second sec volt amp ampere siemens farad ohm Ohm hertz Hz metre meter molar mole mol "
        "litre liter coulomb kelvin";
    if (is_listed(long_forms, name))
        return true;
    return *name && strchr("fpnumckMG", *name) &&
           (is_listed(long_forms, name + 1) || is_listed("s V A S F M m", name + 1));
}

const char *advice_on_function(const char *name) {
    return look_up(functions, COUNT_OF(functions), name);
}

const char *advice_on_name(Arena *arena, const char *name) {
    if (is_unit(name))
        return formatted(arena,
                         "if that is a unit, note that numbers carry no units: write all of them "
                         "in one system, or define '%s' under 'parameters'",
                         name);
    return look_up(names, COUNT_OF(names), name);
}
