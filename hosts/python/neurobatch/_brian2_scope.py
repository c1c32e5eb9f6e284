"""Brian2's names and expressions, as one of our groups sees them."""

import ast
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from brian2 import NeuronGroup, PoissonGroup, SpikeGeneratorGroup, Synapses
from brian2.core.functions import DEFAULT_CONSTANTS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, AuxiliaryVariable, Constant, Subexpression
from brian2.utils.stringtools import get_identifiers

from ._brian2_functions import form_of
from ._brian2_groups import Draft, Group, span, whole

GROUPS = (NeuronGroup, PoissonGroup, SpikeGeneratorGroup, Synapses)
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift, ast.Invert)


def is_noise(name: str) -> bool:
    return bool(re.fullmatch(r"xi(_\w*)?", name))


def is_of_clock(variable: Any) -> bool:
    return hasattr(variable.owner, "set_interval")


def _literal(value: float) -> str:
    if not np.isfinite(value):
        return "(0 / 0)" if np.isnan(value) else "(1 / 0)" if value > 0 else "(-1 / 0)"
    text = repr(int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value))
    return f"({text})" if value < 0 else text


class Names:
    """What the names in the code of a group, or of one of its runners, stand for."""

    def __init__(self, source: Any, namespace: dict[str, Any], runner: Any = None) -> None:
        self.source, self._namespace = source, namespace
        self._more: Any = getattr(runner, "variables", None) or {}

    def is_temporary(self, name: str) -> bool:
        """Of a name that is assigned."""
        is_known = name in self._more or name in self.source.variables
        return not is_known or isinstance(self[name], AuxiliaryVariable)

    def __getitem__(self, name: str) -> Any:
        found = self.source.resolve_all([name], self._namespace, user_identifiers=(), additional_variables=self._more)
        return found[name]

    def index_of(self, name: str) -> str:
        return str((self._more if name in self._more else self.source.variables).indices[name])

    def leaves(self, expression: str) -> Iterator[str]:
        """Its names, through all subexpressions."""
        for name in sorted(get_identifiers(expression)):
            is_nested = name in self.source.variables and isinstance(self[name], Subexpression)
            yield from self.leaves(self[name].expr) if is_nested else [name]


class Scope(ast.NodeTransformer):
    """`elements` are those of `group` that Brian2's group, which may be a part of it, has."""

    def __init__(self, draft: Draft, names: Names, is_shared: bool = False) -> None:
        self.draft, self.names, source = draft, names, names.source
        self.group = draft.shared_group(source) if is_shared else draft.group(source)
        self.elements = np.arange(1) if is_shared else span(source)
        self.temporaries: dict[str, str] = {}
        self._has_helpers = not is_shared and whole(source) is source and not self.group.ends

    def text(self, expression: str) -> str:
        return ast.unparse(self.visit(ast.parse(expression.strip(), mode="eval").body))

    def limits(self) -> str | None:
        """The test for its elements. None for all."""
        is_whole = len(self.elements) == self.group.size
        return None if is_whole else f"i >= {self.elements[0]} and i <= {self.elements[-1]}"

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, _BITWISE):
            raise NotImplementedError(f"the operator {type(node).__name__}")
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:  # noqa: N802
        return ast.Name(_literal(node.value))  # type: ignore[arg-type]

    def visit_Name(self, node: ast.Name) -> ast.AST:  # noqa: N802
        return ast.Name(self.temporaries.get(node.id) or self.read(node.id))

    def visit_Call(self, node: ast.Call) -> ast.AST:  # noqa: N802
        name = ast.unparse(node.func)
        form = form_of(self.draft, name, self.names[name], float(self.names.source.clock.dt_))
        return ast.Name(form.format(*(ast.unparse(self.visit(argument)) for argument in node.args)))

    def read(self, name: str) -> str:
        if is_noise(name):
            self.draft.has_draws = True
            return name
        variable = self.names[name]
        if isinstance(variable, Constant):
            return self._constant(name, variable)
        if isinstance(variable, Subexpression):
            return self._subexpression(name, variable)
        if not isinstance(variable, ArrayVariable):
            raise NotImplementedError(f"'{name}' as a value")
        if is_of_clock(variable):
            return self.draft.clocks.variable(variable.owner, variable.name)
        return self._array(name, variable)

    def _constant(self, name: str, constant: Any) -> str:
        value, usual = float(constant.value), DEFAULT_UNITS.get(name, DEFAULT_CONSTANTS.get(name))
        is_usual = usual is not None and float(getattr(usual, "value", usual)) == value
        if is_usual or name in self.names.source.variables or not np.isfinite(value):
            return _literal(value)
        return self.draft.constant(name, value)

    def _subexpression(self, name: str, variable: Any) -> str:
        if variable not in self.group.names or not self._has_helpers:
            outer, self.temporaries = self.temporaries, {}
            text = self.text(variable.expr)
            self.temporaries = outer
            text = f"trunc({text})" if variable.is_integer else text
            if not self._has_helpers:
                return f"({text})"
            self.group.names[variable] = self.draft.own_name(name)
            self.group.append("equations", f"{self.group.names[variable]} = {text}")
        return self.group.names[variable]

    def positions(self, name: str) -> np.ndarray:
        """The item of the variable that each element means."""
        index = self.names.index_of(name)
        if index == "0" or self.names[name].scalar:
            return np.zeros(len(self.elements), int)
        if index == "_idx":
            return np.arange(len(self.elements))
        if self.names[index] in self.draft.written:
            raise NotImplementedError(f"the linked variable '{name}', whose index '{index}' changes while running")
        return np.asarray(self.names[index].get_value()[self.positions(index)], int)

    def place(self, name: str) -> str | None:
        """How the group reaches a variable directly: "", "pre." or "post."."""
        variable = self.names[name]
        if not isinstance(variable.owner, GROUPS):
            return None
        home, positions = self.draft.home(variable), self.positions(name)
        if home is self.group and (variable.scalar or np.array_equal(positions, self.elements)):
            return ""
        for end in ("pre", "post") if name.endswith("_pre") else ("post", "pre"):
            if self.group.ends.get(end) is home and (variable.scalar or (positions == self.group.neurons[end]).all()):
                return f"{end}."
        return None

    def _array(self, name: str, variable: Any) -> str:
        if variable.read_only and variable.constant:
            return self._fixed(name, variable)
        place = self.place(name)
        if place is not None:
            return place + self.draft.variable(variable)
        if isinstance(variable.owner, GROUPS) and not self.draft.home(variable).ends:
            return self._linked(name, self.draft.home(variable), self.draft.variable(variable))
        if variable in self.draft.written or not (variable.constant or isinstance(variable.owner, GROUPS)):
            raise NotImplementedError(f"the link '{name}' to a variable of '{variable.owner.name}'")
        return self._fixed(name, variable)

    def _fixed(self, name: str, variable: Any) -> str:
        """Such as an index, or a number of synapses."""
        values = np.asarray(variable.get_value(), float)[self.positions(name)]
        ends = self.group.neurons
        for index, numbers in {"0": 0, "i": ends.get("pre", self.elements), "j": ends.get("post", 0)}.items():
            offsets = values - numbers
            if (offsets == offsets[0]).all():
                offset = _literal(offsets[0])
                return offset if index == "0" else index if offset == "0" else f"({index} + {offset})"
        key = variable, values.tobytes(), self.elements[0]
        if key not in self.group.names:
            self.group.names[key] = self.draft.add_own(self.group, "parameters", name, self._for_all(values))
        return self.group.names[key]

    def _for_all(self, values: np.ndarray) -> np.ndarray:
        spread = np.zeros(self.group.size, values.dtype)
        spread[self.elements] = values
        return spread

    def _linked(self, name: str, home: Group, ours: str) -> str:
        """A synapse reads it through one of its neurons."""
        positions = self.positions(name)
        if not self.group.ends:
            return self.draft.link(home, ours, self.group, self._for_all(positions))
        for end in ("post", "pre"):
            neurons, indices = self.group.neurons[end], np.zeros(self.group.ends[end].size, int)
            indices[neurons] = positions
            if (indices[neurons] == positions).all():
                return f"{end}.{self.draft.link(home, ours, self.group.ends[end], indices)}"
        raise NotImplementedError(f"the link '{name}' from each synapse to a neuron other than its own two")
