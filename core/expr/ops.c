/* The table of operations, with their values on float64 constants. */
#include "core/expr/graph.h"

#include <math.h>

#define FOLD1(name, formula)                                                                       \
    static double fold_##name(double x) {                                                          \
        return (formula);                                                                          \
    }
#define FOLD2(name, formula)                                                                       \
    static double fold_##name(double x, double y) {                                                \
        return (formula);                                                                          \
    }

FOLD1(not, x == 0)
FOLD1(frozen, x)
FOLD1(negate, -x)
FOLD1(reciprocal, 1 / x)
FOLD1(exprel, x == 0 ? 1 : expm1(x) / x)
FOLD1(bernoulli, x == 0 ? 1 : x / expm1(x))
FOLD1(sigmoid, 1 / (1 + exp(-x)))
FOLD1(sign, x > 0 ? 1 : x < 0 ? -1 : x)
FOLD2(and, x != 0 && y != 0)
FOLD2(or, x != 0 || y != 0)
FOLD2(less, x < y)
FOLD2(less_equal, x <= y)
FOLD2(equal, x == y)
FOLD2(not_equal, x != y)
FOLD2(add, x + y)
FOLD2(subtract, x - y)
FOLD2(multiply, (x) * (y))
FOLD2(divide, x / y)
FOLD2(min, x < y || isnan(x) ? x : y)
FOLD2(max, x > y || isnan(x) ? x : y)

static double fold_modulo(double x, double y) {
    double rest = fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

const OpInfo op_info[OP_COUNT] = {
    [OP_NOT] = {"not", NULL, 1, .fold1 = fold_not},
    [OP_AND] = {"and", "&", 2, .fold2 = fold_and},
    [OP_OR] = {"or", "|", 2, .fold2 = fold_or},
    [OP_BIT] = {"bit", NULL, 2, NULL, NULL},
    [OP_LESS] = {"less", "<", 2, .fold2 = fold_less},
    [OP_LESS_EQUAL] = {"less_equal", "<=", 2, .fold2 = fold_less_equal},
    [OP_EQUAL] = {"equal", "==", 2, .fold2 = fold_equal},
    [OP_NOT_EQUAL] = {"not_equal", "!=", 2, .fold2 = fold_not_equal},
    [OP_NEGATE] = {"negate", "-", 1, .fold1 = fold_negate},
    [OP_ADD] = {"add", "+", 2, .fold2 = fold_add},
    [OP_SUBTRACT] = {"subtract", "-", 2, .fold2 = fold_subtract},
    [OP_MULTIPLY] = {"multiply", "*", 2, .fold2 = fold_multiply},
    [OP_DIVIDE] = {"divide", "/", 2, .fold2 = fold_divide},
    [OP_MODULO] = {"modulo", NULL, 2, .fold2 = fold_modulo},
    [OP_POWER] = {"pow", NULL, 2, .fold2 = pow},
    [OP_FMA] = {"fma", NULL, 3, NULL, NULL},
    [OP_RECIPROCAL] = {"reciprocal", NULL, 1, .fold1 = fold_reciprocal},
    [OP_EXP2] = {"exp2", NULL, 1, .fold1 = exp2},
    [OP_SATURATE] = {"saturate", NULL, 1, NULL, NULL},
    [OP_BERNOULLI] = {"bernoulli", NULL, 1, .fold1 = fold_bernoulli},
    [OP_POISSON] = {"poisson", NULL, 2, NULL, NULL},
    [OP_EXP] = {"exp", NULL, 1, .fold1 = exp},
    [OP_EXPM1] = {"expm1", NULL, 1, .fold1 = expm1},
    [OP_EXPREL] = {"exprel", NULL, 1, .fold1 = fold_exprel},
    [OP_LOG] = {"log", NULL, 1, .fold1 = log},
    [OP_LOG1P] = {"log1p", NULL, 1, .fold1 = log1p},
    [OP_LOG10] = {"log10", NULL, 1, .fold1 = log10},
    [OP_SQRT] = {"sqrt", NULL, 1, .fold1 = sqrt},
    [OP_SIN] = {"sin", NULL, 1, .fold1 = sin},
    [OP_COS] = {"cos", NULL, 1, .fold1 = cos},
    [OP_TAN] = {"tan", NULL, 1, .fold1 = tan},
    [OP_SINH] = {"sinh", NULL, 1, .fold1 = sinh},
    [OP_COSH] = {"cosh", NULL, 1, .fold1 = cosh},
    [OP_TANH] = {"tanh", NULL, 1, .fold1 = tanh},
    [OP_SIGMOID] = {"sigmoid", NULL, 1, .fold1 = fold_sigmoid},
    [OP_ABS] = {"abs", NULL, 1, .fold1 = fabs},
    [OP_SIGN] = {"sign", NULL, 1, .fold1 = fold_sign},
    [OP_FLOOR] = {"floor", NULL, 1, .fold1 = floor},
    [OP_CEIL] = {"ceil", NULL, 1, .fold1 = ceil},
    [OP_FROZEN] = {"frozen", NULL, 1, .fold1 = fold_frozen},
    [OP_ATAN2] = {"atan2", NULL, 2, .fold2 = atan2},
    [OP_MIN] = {"min", NULL, 2, .fold2 = fold_min},
    [OP_MAX] = {"max", NULL, 2, .fold2 = fold_max},
};
