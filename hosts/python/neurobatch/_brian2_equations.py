"""A group's differential equations under one of our methods, where that is the same as Brian2's."""

import re
from typing import Any

from brian2.stateupdaters.base import StateUpdateMethod, UnsupportedEquationsException

from ._brian2_scope import Scope, is_noise, is_of_clock

_METHODS = {"euler": "euler", "rk2": "rk2", "rk4": "rk4", "exponential_euler": "exp_euler"}
_METHODS |= {"exact": "exact", "linear": "exact"}
_HELD = re.compile(r"int\(not_refractory\)\s*\*\s*\((.*)\)", re.DOTALL)


def _chosen_method(scope: Scope, updater: Any) -> str | None:
    """Of several, Brian2 takes the first that can solve the equations."""
    choice, equations = updater.method_choice, scope.names.source.equations
    if not isinstance(choice, list | tuple):
        return _METHODS.get(choice.lower()) if isinstance(choice, str) else None
    names = equations.names | equations.identifiers | {"dt"}
    variables = {name: scope.names[name] for name in names if not is_noise(name)}
    for method in choice:
        if method not in _METHODS:
            return None
        try:
            StateUpdateMethod.stateupdaters[method](equations, variables)
            return _METHODS[method]
        except UnsupportedEquationsException:
            continue
    return None


def _changes_within_a_step(scope: Scope, name: str) -> bool:
    """Brian2 rounds a stage's time in its own way, and does not follow a link into the stages."""
    variable = scope.names[name]
    if variable in scope.draft.written:
        return scope.place(name) is None
    return hasattr(variable, "owner") and is_of_clock(variable) and variable.name != "dt"


def _exact_with_held(scope: Scope, rates: dict[str, str], held: list[str]) -> tuple[list[str], list[str]]:
    """`exact` takes no state as a coefficient, so held variables advance and are then put back."""
    before, after = [], []
    for name in held:
        state, kept = scope.read(name), scope.draft.add_own(scope.group, "state", f"{name}_held", 0)
        before.append(f"{kept} = {state}")
        after.append(f"{state} = where({scope.read('not_refractory')}, {state}, {kept})")
        rates[name] = _HELD.sub(r"\1", rates[name])
    return [scope.group.add_action("hold", before)], [scope.group.add_action("put_back", after)]


def add_equations(scope: Scope, updater: Any) -> list[str] | None:
    """Gives the entries for `order`, or None if only Brian2's own statements will do."""
    equations, method = scope.names.source.equations, _chosen_method(scope, updater)
    if not method or scope.draft.clocks.ratio(updater.clock) > 1:
        return None
    rates = {name: " ".join(expression.code.split()) for name, expression in equations.diff_eq_expressions}
    reads = {name: set(scope.names.leaves(rate)) for name, rate in rates.items()}
    held = [name for name in rates if "unless refractory" in equations[name].flags]
    if method.startswith("rk") and any(_changes_within_a_step(scope, name) for name in set().union(*reads.values())):
        return None
    before: list[str] = []
    after: list[str] = []
    if method == "exact" and held:
        if any(reads[name].intersection(held) for name in rates if name not in held):
            return None
        before, after = _exact_with_held(scope, rates, held)
    for name, rate in rates.items():
        rate = scope.text(_HELD.sub(r"not_refractory * (\1)", rate) if name in held else rate)
        scope.group.append("equations", f"d{scope.read(name)}/dt = {rate}")
    scope.group.body["method"] = method
    return [*before, f"{scope.group.name}.equations", *after]
