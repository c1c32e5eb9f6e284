/* The table of operations, after the values and the derivatives that its rows name. */
#include "core/expr/algebra.h"

#include <math.h>

#define FOLD(name, formula)                                                                        \
    static double fold_##name(double x, double y __attribute__((unused))) {                        \
        return (formula);                                                                          \
    }

/* The formula may use the result f, its operands x and y, and their changes dx and dy. */
#define PARTIALS(name, formula)                                                                    \
    static Node *d_##name(Graph *g, Node *f, Node *const *changes) {                               \
        Node *x = f->operands[0], *y = f->operands[1], *dx = changes[0], *dy = changes[1];         \
        (void)g, (void)x, (void)y, (void)dx, (void)dy;                                             \
        return (formula);                                                                          \
    }

/* A function of one operand, with its value and its slope. */
#define SMOOTH(name, value, slope) FOLD(name, value) PARTIALS(name, multiply(g, slope, dx))

static Node *square(Graph *g, Node *x) {
    return multiply(g, x, x);
}

static Node *one_minus(Graph *g, Node *x) {
    return subtract(g, number(g, 1), x);
}

static Node *one_minus_square(Graph *g, Node *x) {
    return multiply(g, one_minus(g, x), plus(g, x, 1));
}

/* Of B = x / (exp(x) - 1). The closed form cancels near 0, where the series takes over. */
static Node *bernoulli_slope(Graph *g, Node *x) {
    static const double odd_terms[] = {-1.0 / 151200, 1.0 / 5040, -1.0 / 180, 1.0 / 6};
    Node *series = number(g, 1.0 / 4790016);
    for (int k = 0; k < COUNT_OF(odd_terms); k++)
        series = plus(g, multiply(g, series, square(g, x)), odd_terms[k]);
    series = plus(g, multiply(g, series, x), -0.5);
    Node *b = apply1(g, OP_BERNOULLI, x);
    Node *closed = multiply(g, b, plus(g, divide(g, one_minus(g, b), x), -1));
    return choose(g, less(g, apply1(g, OP_ABS, x), number(g, 0.25)), series, closed);
}

/* A choice that depends on a state has the states' type, even between float64 constants. */
static Node *chosen(Graph *g, Node *condition, Node *a, Node *b) {
    if (!(condition->traits & ON_STATE))
        return sparse_choose(g, condition, a, b);
    return sparse_choose(g, condition, a ? as_real(g, a) : NULL, b ? as_real(g, b) : NULL);
}

/* A root is infinitely steep at 0. No method can use that, so it counts as flat there. */
static Node *flat_at_zero(Graph *g, Node *x, Node *change) {
    return chosen(g, equal(g, x, number(g, 0)), NULL, change);
}

static Node *over_root(Graph *g, Node *change, Node *x) {
    return flat_at_zero(g, x, divide(g, change, apply1(g, OP_SQRT, x)));
}

static Node *of_product(Graph *g, Node *x, Node *y, Node *dx, Node *dy) {
    return sparse_add(g, sparse_multiply(g, dx, y), sparse_multiply(g, x, dy));
}

static bool may_overflow(const Node *node, int depth) {
    if (!(node->traits & ON_STATE) || has_class(node, CLASS_ATOM) || !depth)
        return false;
    Op op = node->op;
    if (op == OP_EXP || op == OP_EXPM1 || op == OP_EXPREL || op == OP_SINH || op == OP_COSH ||
        op == OP_POWER || (op == OP_DIVIDE && node->operands[1]->traits & ON_STATE))
        return true;
    for (int k = 0; k < node->arity; k++)
        if (may_overflow(node->operands[k], depth - 1))
            return true;
    return false;
}

double near_overflow(Type type) {
    return type == TYPE_FLOAT ? 1e28 : 1e280;
}

/* Far out on the tail of 1 / (1 + exp(u)), the divisor's share is 0, but comes out as 0 * inf. */
static Node *of_quotient(Graph *g, Node *f, Node *dx, Node *dy) {
    enum { DEPTH = 8 };
    Node *x = f->operands[0], *y = f->operands[1];
    Node *slope = divide(g, sparse_subtract(g, dx, sparse_multiply(g, f, dy)), y);
    if (!dy || !may_overflow(y, DEPTH))
        return slope;
    double huge = near_overflow(y->type);
    Node *is_on_tail = both(g, less(g, number(g, huge), apply1(g, OP_ABS, y)),
                            less(g, apply1(g, OP_ABS, x), number(g, sqrt(huge))));
    return choose(g, is_on_tail, convert(g, or_zero(g, sparse_divide(g, dx, y)), slope->type),
                  slope);
}

static Node *of_power(Graph *g, Node *f, Node *dx, Node *dy) {
    Node *x = f->operands[0], *y = f->operands[1];
    Node *lower = apply2(g, OP_POWER, x, plus(g, y, -1));
    Node *by_base = sparse_multiply(g, multiply(g, y, lower), dx);
    by_base = chosen(g, less(g, y, number(g, 1)), flat_at_zero(g, x, by_base), by_base);
    Node *by_exponent = sparse_multiply(g, multiply(g, f, apply1(g, OP_LOG, x)), dy);
    return sparse_add(g, by_base, flat_at_zero(g, x, by_exponent));
}

static Node *of_angle(Graph *g, Node *x, Node *y, Node *dx, Node *dy) {
    Node *turn = sparse_subtract(g, sparse_multiply(g, y, dx), sparse_multiply(g, x, dy));
    Node *radius = add(g, square(g, x), square(g, y));
    return flat_at_zero(g, radius, divide(g, turn, radius));
}

static double python_modulo(double x, double y) {
    double rest = fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

FOLD(not, x == 0)
FOLD(and, x != 0 && y != 0)
FOLD(or, x != 0 || y != 0)
FOLD(less, x < y)
FOLD(less_equal, x <= y)
FOLD(equal, x == y)
FOLD(not_equal, x != y)
FOLD(same, x)
FOLD(negate, -x)
FOLD(add, x + y)
FOLD(subtract, x - y)
FOLD(multiply, (x) * (y))
FOLD(divide, x / y)
FOLD(log, log(x))
FOLD(log2, log2(x))
FOLD(asin, asin(x))
FOLD(acos, acos(x))
FOLD(acosh, acosh(x))
FOLD(log10, log10(x))
FOLD(sqrt, sqrt(x))
FOLD(sign, x > 0 ? 1 : x < 0 ? -1 : x)
FOLD(floor, floor(x))
FOLD(ceil, ceil(x))
FOLD(min, x < y || isnan(x) ? x : y)
FOLD(max, x > y || isnan(x) ? x : y)

PARTIALS(flat, NULL)
PARTIALS(same, dx)
PARTIALS(select, chosen(g, x, dy, changes[2]))
PARTIALS(negate, negate(g, dx))
PARTIALS(add, sparse_add(g, dx, dy))
PARTIALS(subtract, sparse_subtract(g, dx, dy))
PARTIALS(multiply, of_product(g, x, y, dx, dy))
PARTIALS(divide, of_quotient(g, f, dx, dy))
PARTIALS(modulo, sparse_subtract(g, dx, sparse_multiply(g, floored(g, divide(g, x, y)), dy)))
PARTIALS(power, of_power(g, f, dx, dy))
PARTIALS(fma, sparse_add(g, of_product(g, x, y, dx, dy), changes[2]))
PARTIALS(saturate, chosen(g, within(g, x, 0, 1), dx, NULL))
PARTIALS(log, divide(g, dx, x))
PARTIALS(log2, times(g, divide(g, dx, x), M_LOG2E))
PARTIALS(asin, over_root(g, dx, one_minus_square(g, x)))
PARTIALS(acos, over_root(g, negate(g, dx), one_minus_square(g, x)))
PARTIALS(acosh, over_root(g, dx, negate(g, one_minus_square(g, x))))
PARTIALS(log10, times(g, divide(g, dx, x), M_LOG10E))
PARTIALS(sqrt, flat_at_zero(g, x, multiply(g, divide(g, number(g, 0.5), f), dx)))
PARTIALS(atan2, of_angle(g, x, y, dx, dy))
PARTIALS(min, chosen(g, less(g, x, y), dx, dy))
PARTIALS(max, chosen(g, less(g, y, x), dx, dy))

SMOOTH(reciprocal, 1 / x, negate(g, square(g, f)))
SMOOTH(exp2, exp2(x), times(g, f, M_LN2))
SMOOTH(bernoulli, x == 0 ? 1 : x / expm1(x), bernoulli_slope(g, x))
SMOOTH(exp, exp(x), f)
SMOOTH(expm1, expm1(x), apply1(g, OP_EXP, x))
SMOOTH(exprel, x == 0 ? 1 : expm1(x) / x,
       negate(g, multiply(g, multiply(g, bernoulli_slope(g, x), f), f)))
SMOOTH(log1p, log1p(x), divide(g, number(g, 1), add(g, number(g, 1), x)))
SMOOTH(sin, sin(x), apply1(g, OP_COS, x))
SMOOTH(cos, cos(x), negate(g, apply1(g, OP_SIN, x)))
SMOOTH(tan, tan(x), add(g, number(g, 1), square(g, f)))
SMOOTH(sinh, sinh(x), apply1(g, OP_COSH, x))
SMOOTH(cosh, cosh(x), apply1(g, OP_SINH, x))
SMOOTH(tanh, tanh(x), one_minus(g, square(g, f)))
SMOOTH(sigmoid, 1 / (1 + exp(-x)), multiply(g, f, one_minus(g, f)))
SMOOTH(softplus, fmax(x, 0) + log1p(exp(-fabs(x))), apply1(g, OP_SIGMOID, x))
SMOOTH(atan, atan(x), divide(g, number(g, 1), plus(g, square(g, x), 1)))
SMOOTH(asinh, asinh(x), divide(g, number(g, 1), apply1(g, OP_SQRT, plus(g, square(g, x), 1))))
SMOOTH(atanh, atanh(x), divide(g, number(g, 1), one_minus_square(g, x)))
SMOOTH(erf, erf(x), times(g, apply1(g, OP_EXP, negate(g, square(g, x))), M_2_SQRTPI))
SMOOTH(abs, fabs(x), apply1(g, OP_SIGN, x))

#define ROW(...)                                                                                   \
    { .name = __VA_ARGS__ }
#define CALLABLE(...) ROW(__VA_ARGS__, .is_callable = true)

/* Name, arity, class, cost, partial derivatives, value, and C's operator. */
const OpInfo op_info[OP_COUNT] = {
    [OP_CONSTANT] = ROW("constant", 0, CLASS_LEAF, 0),
    [OP_BUILTIN] = ROW("builtin", 0, CLASS_LEAF, 0),
    [OP_TIME] = ROW("t", 0, CLASS_LEAF, 1),
    [OP_ELEMENT] = ROW("element", 0, CLASS_LEAF, 0),
    [OP_READ] = ROW("read", 0, CLASS_LEAF, 0),
    [OP_LOAD] = ROW("load", 2, CLASS_LOOKUP, 4),
    [OP_DRAW] = ROW("draw", 2, CLASS_LOOKUP, 24),
    [OP_NOISE] = ROW("noise", 1, CLASS_LOOKUP, 0),
    [OP_PRE] = ROW("pre", 1, CLASS_CROSSING, 0),
    [OP_POST] = ROW("post", 1, CLASS_CROSSING, 0),
    [OP_SUM] = ROW("sum", 2, CLASS_CROSSING, 1),
    [OP_DELAYED] = ROW("delayed", 1, CLASS_CROSSING, 5),
    [OP_MEASURE] = ROW("measure", 1, CLASS_LOOKUP, 4),
    [OP_AT] = ROW("at", 2, CLASS_CROSSING, 0),
    [OP_REDUCE] = ROW("reduce", 1, CLASS_CROSSING, 10),
    [OP_SAMPLED] = ROW("is_sampled", 2, CLASS_LOOKUP, 30),
    [OP_DEGREE] = ROW("degree", 0, CLASS_LEAF, 100),
    [OP_PAST] = ROW("past", 1, CLASS_LOOKUP, 5),
    [OP_ARRIVES] = ROW("spike_arrives", 1, CLASS_LOOKUP, 3),
    [OP_GIVEN] = ROW("spike_is_given", 0, CLASS_LEAF, 2),
    [OP_EXISTS] = ROW("exists", 0, CLASS_LEAF, 4),
    [OP_DUE] = ROW("due", 0, CLASS_LEAF, 1),
    [OP_SAMPLE] = ROW("sample", 0, CLASS_LEAF, 0),
    [OP_TOTAL] = ROW("total", 2, CLASS_CROSSING, 10),
    [OP_PRODUCT] = ROW("product", 2, CLASS_CROSSING, 4),
    [OP_POPULATION_SUM] = ROW("sum_of_all", 1, CLASS_CROSSING, 2),
    [OP_CABLE] = ROW("solve_cable", 3, CLASS_CROSSING, 3),
    [OP_IS_SET] = ROW("is_set", 0, CLASS_LEAF, 0),
    [OP_PUBLISHED] = ROW("published", 1, CLASS_CROSSING, 2),
    [OP_TEAM_SUM] = ROW("team_sum", 1, CLASS_CROSSING, 1),
    [OP_SLOT] = ROW("slot", 0, CLASS_LEAF, 0),
    [OP_PICK] = ROW("pick", 1, CLASS_LOOKUP, 3),
    [OP_BROADCAST] = ROW("broadcast", 1, CLASS_LOOKUP, 2),
    [OP_WIDEN] = ROW("widen", 1, CLASS_LOOKUP, 1),
    [OP_TO_WIDE] = ROW("to_wide", 1, CLASS_LOOKUP, 2),
    [OP_FROM_WIDE] = ROW("from_wide", 1, CLASS_LOOKUP, 2),
    [OP_WIDE_ADD] = ROW("wide_add", 2, CLASS_LOOKUP, 6),
    [OP_WIDE_SUBTRACT] = ROW("wide_subtract", 2, CLASS_LOOKUP, 6),
    [OP_WIDE_MULTIPLY] = ROW("wide_multiply", 2, CLASS_LOOKUP, 6),
    [OP_WIDE_DIVIDE] = ROW("wide_divide", 2, CLASS_LOOKUP, 10),
    [OP_WIDE_MIN] = ROW("wide_min", 2, CLASS_LOOKUP, 3),
    [OP_WIDE_MAX] = ROW("wide_max", 2, CLASS_LOOKUP, 3),
    [OP_IN_REGISTER] = ROW("in_register", 1, CLASS_LOOKUP, 0),

    [OP_CONVERT] = ROW("convert", 1, CLASS_CAST, 0, d_same),
    [OP_CHECKED] = ROW("checked", 2, CLASS_CAST, 0, d_same),
    [OP_SELECT] = ROW("where", 3, CLASS_SELECT, 1, d_select),
    [OP_LAZY_SELECT] = ROW("where_unlikely", 3, CLASS_SELECT, 0, d_select),
    [OP_NOT] = ROW("not", 1, CLASS_LOGIC, 0, d_flat, fold_not, "!"),
    [OP_AND] = ROW("and", 2, CLASS_LOGIC, 0.5, d_flat, fold_and, "&"),
    [OP_OR] = ROW("or", 2, CLASS_LOGIC, 0.5, d_flat, fold_or, "|"),
    [OP_BIT] = ROW("bit", 2, CLASS_LOGIC, 1, d_flat),
    [OP_LESS] = ROW("less", 2, CLASS_COMPARISON, 1, d_flat, fold_less, "<"),
    [OP_LESS_EQUAL] = ROW("less_equal", 2, CLASS_COMPARISON, 1, d_flat, fold_less_equal, "<="),
    [OP_EQUAL] = ROW("equal", 2, CLASS_COMPARISON, 1, d_flat, fold_equal, "=="),
    [OP_NOT_EQUAL] = ROW("not_equal", 2, CLASS_COMPARISON, 1, d_flat, fold_not_equal, "!="),
    [OP_NEGATE] = ROW("negate", 1, CLASS_ARITHMETIC, 0, d_negate, fold_negate, "-"),
    [OP_ADD] = ROW("add", 2, CLASS_ARITHMETIC, 1, d_add, fold_add, "+"),
    [OP_SUBTRACT] = ROW("subtract", 2, CLASS_ARITHMETIC, 1, d_subtract, fold_subtract, "-"),
    [OP_MULTIPLY] = ROW("multiply", 2, CLASS_ARITHMETIC, 1, d_multiply, fold_multiply, "*"),
    [OP_DIVIDE] = ROW("divide", 2, CLASS_ARITHMETIC, 4, d_divide, fold_divide, "/"),
    [OP_MODULO] = ROW("modulo", 2, CLASS_SENSITIVE, 10, d_modulo, python_modulo),
    [OP_POWER] = ROW("pow", 2, CLASS_SENSITIVE, 10, d_power, pow),
    [OP_FMA] = ROW("fma", 3, CLASS_INTRINSIC, 1, d_fma),
    [OP_RECIPROCAL] = ROW("reciprocal", 1, CLASS_INTRINSIC, 2, d_reciprocal, fold_reciprocal),
    [OP_EXP2] = ROW("exp2", 1, CLASS_INTRINSIC, 2, d_exp2, fold_exp2),
    [OP_SATURATE] = ROW("saturate", 1, CLASS_INTRINSIC, 0, d_saturate),
    [OP_BERNOULLI] = ROW("bernoulli", 1, CLASS_FUNCTION, 8, d_bernoulli, fold_bernoulli),
    [OP_BERNOULLI_SLOPE] = ROW("bernoulli_slope", 1, CLASS_FUNCTION, 16),
    [OP_EXPREL_SLOPE] = ROW("exprel_slope", 1, CLASS_FUNCTION, 24),
    [OP_RELAXATION] = ROW("relaxation", 1, CLASS_FUNCTION, 8),
    [OP_POISSON] = ROW("poisson", 2, CLASS_SENSITIVE, 5, d_flat),
    [OP_BINOMIAL] = ROW("binomial", 3, CLASS_SENSITIVE, 40, d_flat),

    [OP_EXP] = CALLABLE("exp", 1, CLASS_FUNCTION, 5, d_exp, fold_exp),
    [OP_EXPM1] = CALLABLE("expm1", 1, CLASS_FUNCTION, 5, d_expm1, fold_expm1),
    [OP_EXPREL] = CALLABLE("exprel", 1, CLASS_FUNCTION, 8, d_exprel, fold_exprel),
    [OP_LOG] = CALLABLE("log", 1, CLASS_FUNCTION, 5, d_log, fold_log),
    [OP_LOG1P] = CALLABLE("log1p", 1, CLASS_FUNCTION, 5, d_log1p, fold_log1p),
    [OP_LOG2] = CALLABLE("log2", 1, CLASS_FUNCTION, 2, d_log2, fold_log2),
    [OP_LOG10] = CALLABLE("log10", 1, CLASS_FUNCTION, 5, d_log10, fold_log10),
    [OP_SQRT] = CALLABLE("sqrt", 1, CLASS_FUNCTION, 5, d_sqrt, fold_sqrt),
    [OP_SIN] = CALLABLE("sin", 1, CLASS_FUNCTION, 5, d_sin, fold_sin),
    [OP_COS] = CALLABLE("cos", 1, CLASS_FUNCTION, 5, d_cos, fold_cos),
    [OP_TAN] = CALLABLE("tan", 1, CLASS_FUNCTION, 5, d_tan, fold_tan),
    [OP_SINH] = CALLABLE("sinh", 1, CLASS_FUNCTION, 5, d_sinh, fold_sinh),
    [OP_COSH] = CALLABLE("cosh", 1, CLASS_FUNCTION, 5, d_cosh, fold_cosh),
    [OP_TANH] = CALLABLE("tanh", 1, CLASS_FUNCTION, 5, d_tanh, fold_tanh),
    [OP_ASIN] = CALLABLE("asin", 1, CLASS_FUNCTION, 15, d_asin, fold_asin),
    [OP_ACOS] = CALLABLE("acos", 1, CLASS_FUNCTION, 15, d_acos, fold_acos),
    [OP_ATAN] = CALLABLE("atan", 1, CLASS_FUNCTION, 15, d_atan, fold_atan),
    [OP_ASINH] = CALLABLE("asinh", 1, CLASS_FUNCTION, 15, d_asinh, fold_asinh),
    [OP_ACOSH] = CALLABLE("acosh", 1, CLASS_FUNCTION, 15, d_acosh, fold_acosh),
    [OP_ATANH] = CALLABLE("atanh", 1, CLASS_FUNCTION, 15, d_atanh, fold_atanh),
    [OP_ERF] = CALLABLE("erf", 1, CLASS_FUNCTION, 15, d_erf, fold_erf),
    [OP_SIGMOID] = CALLABLE("sigmoid", 1, CLASS_FUNCTION, 5, d_sigmoid, fold_sigmoid),
    [OP_SOFTPLUS] = CALLABLE("softplus", 1, CLASS_FUNCTION, 12, d_softplus, fold_softplus),
    [OP_ABS] = CALLABLE("abs", 1, CLASS_FUNCTION, 0, d_abs, fold_abs),
    [OP_SIGN] = CALLABLE("sign", 1, CLASS_SENSITIVE, 2, d_flat, fold_sign),
    [OP_FLOOR] = CALLABLE("floor", 1, CLASS_SENSITIVE, 2, d_flat, fold_floor),
    [OP_CEIL] = CALLABLE("ceil", 1, CLASS_SENSITIVE, 2, d_flat, fold_ceil),
    [OP_FROZEN] = CALLABLE("frozen", 1, CLASS_FUNCTION, 0, d_same, fold_same),
    [OP_ATAN2] = CALLABLE("atan2", 2, CLASS_FUNCTION, 15, d_atan2, atan2),
    [OP_MIN] = CALLABLE("min", 2, CLASS_FUNCTION, 1, d_min, fold_min),
    [OP_MAX] = CALLABLE("max", 2, CLASS_FUNCTION, 1, d_max, fold_max),
};
