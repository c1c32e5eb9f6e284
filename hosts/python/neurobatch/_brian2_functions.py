"""Brian2's functions in our expressions."""

import inspect
from typing import Any

import numpy as np
from brian2 import BinomialFunction, TimedArray
from brian2.core.functions import DEFAULT_FUNCTIONS

from ._brian2_groups import Draft

_ALIKE = "sin cos tan sinh cosh tanh exp expm1 exprel log log10 log1p sqrt ceil floor abs sign".split()
_FORMS = {name: f"{name}({{}})" for name in _ALIKE} | {
    "arcsin": "asin({})",
    "arccos": "acos({})",
    "arctan": "atan({})",
    "clip": "clip({}, {}, {})",
    "int": "trunc({})",
    "timestep": "trunc((({0}) + 0.001 * ({1})) / ({1}))",
}
_DRAWS = {"rand": "uniform(0, 1)", "randn": "normal(0, 1)", "poisson": "poisson({})"}


def _binomial(function: Any) -> str:
    """For a large mean, Brian2 draws from the normal distribution."""
    known = inspect.getclosurevars(inspect.getclosurevars(function.pyfunc).nonlocals["sample_function"]).nonlocals
    if "loc" in known:
        return f"normal({float(known['loc'])!r}, {float(known['scale'])!r})"
    return f"binomial({int(known['n'])}, {float(known['p'])!r})"


def _timed_array(draft: Draft, name: str, array: Any, step: float) -> str:
    """Brian2 rounds a time to a power-of-two part of the array's step, at most an eighth of the group's."""
    ours, values = draft.name_for(array, name), np.asarray(array.values, float)
    draft.top["inputs"][ours] = {"values": values}
    parts = max(int(2 ** np.ceil(np.log2(8 / step * array.dt))), 1)
    sample = f"clip(floor(round(({{0}}) / {array.dt / parts!r}) / {parts}), 0, {len(values) - 1})"
    return f"{ours}[{sample}, {'{1}' if values.ndim > 1 else 0}]"


def form_of(draft: Draft, name: str, function: Any, step: float) -> str:
    """With a place for each argument. `step` is that of the group that calls it."""
    if isinstance(function, TimedArray):
        return _timed_array(draft, name, function, step)
    known = next((key for key, default in DEFAULT_FUNCTIONS.items() if default is function), None)
    if known in _FORMS:
        return _FORMS[known]
    if known not in _DRAWS and not isinstance(function, BinomialFunction):
        raise NotImplementedError(f"the function '{name}'; write it out in the equations, or as a TimedArray")
    draft.has_draws = True
    return _DRAWS[known] if known else _binomial(function)
