"""The language's expressions, evaluated by Python and NumPy. Nothing here draws."""

import ast
import functools
import operator

import numpy as np

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
AS_IN_NUMPY = "exp expm1 log log1p log10 sqrt sin cos tan sinh cosh tanh abs sign floor ceil where"
FUNCTIONS = {name: getattr(np, name) for name in AS_IN_NUMPY.split()} | {
    "atan2": np.arctan2,
    "min": np.minimum,
    "max": np.maximum,
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "exprel": lambda x: np.where(x == 0, 1, np.expm1(x) / x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def real(value):
    """Wider than float64 where the platform allows, so that differences make good derivatives."""
    return np.asarray(value, np.longdouble)


@functools.cache
def parsed(text):
    return ast.parse(text.strip().replace("^", "**"), mode="eval").body


def evaluate(text, look_up):
    """look_up(name, *arguments) gives what is not the language's own: names, inputs, pulse and every."""

    def walk(node):
        return real(value_of(node))

    def value_of(node):
        match node:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute():
                return look_up(ast.unparse(node))
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](walk(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return OPERATORS[type(op)](walk(left), walk(right))
            case ast.BoolOp(op, values):
                return functools.reduce(OPERATORS[type(op)], map(walk, values))
            case ast.Call(ast.Name(name), arguments) if name in FUNCTIONS:
                return FUNCTIONS[name](*map(walk, arguments))
            case ast.Call(ast.Name(name), arguments) | ast.Subscript(ast.Name(name), ast.Tuple(arguments)):
                return look_up(name, *map(walk, arguments))
            case ast.Subscript(ast.Name(name), index):
                return look_up(name, walk(index))
        raise SyntaxError(text)

    with np.errstate(all="ignore"):
        return walk(parsed(text))
