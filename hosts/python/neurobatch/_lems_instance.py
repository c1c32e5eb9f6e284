"""Flattens a tree of LEMS components into the names and equations of one group.

A name is made when it is first read, so a group holds nothing unread, and an unused requirement need not be met.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from lems.model.component import Constant, DerivedParameter, Property
from lems.model.dynamics import ConditionalDerivedVariable, DerivedVariable, StateVariable

from ._errors import InvalidError
from ._importing import free_name
from ._lems_document import Component, Document, translate

# Their children are named as if they were the cell's own.
_WRAPPERS = ("biophysicalProperties", "membraneProperties", "intracellularProperties")
_STEP = re.compile(r"(?P<name>[^[]*)(\[(\*|(?P<key>\w+) *= *['\"](?P<value>.*)['\"])\])?")


@dataclass(eq=False)
class Group:
    """A population or a projection in the making."""

    document: Document
    taken: set[str]
    outer: Callable[[str], str | None]  # finds what no component of the group has
    parameters: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    equations: list[str] = field(default_factory=list)
    sums: dict[tuple[str, str], str] = field(default_factory=dict)  # by the attachments' name and the path in each
    peer: Callable[[str], str] | None = None
    same_tick: bool = True  # whether children may read what a type of the user's derives, which jLEMS delays
    _varying: set[str] = field(default_factory=set)  # the helper terms that are more than parameters

    def name(self, wanted: str) -> str:
        self.taken.add(name := free_name(wanted + "_" * (wanted == "delay"), self.taken))
        return name

    def parameter(self, wanted: str, value: Any) -> str:
        is_uniform = isinstance(value, list) and len(set(value)) == 1
        self.parameters[name := self.name(wanted)] = value[0] if is_uniform else value
        return name

    def helper(self, wanted: str, text: str) -> str:
        self.equations.append(f"{(name := self.name(wanted))} = {text}")
        if any(self.varies(word) for word in re.findall(r"\w+", text)):
            self._varying.add(name)
        return name

    def varies(self, name: str) -> bool:
        return name in self.state or name in self._varying


def _literal(number: float) -> str:
    text = repr(number).removesuffix(".0")
    return f"({text})" if number < 0 else text


class Instance:
    def __init__(
        self, group: Group, component: Component, parent: "Instance | None" = None, slot: str = "", kind: str = ""
    ) -> None:
        self.group, self.component, self.parent, self.slot = group, component, parent, slot
        self.type = group.document.type(kind or component.type)
        dynamics, structure = self.type.dynamics, self.type.structure
        if structure.tunnels or structure.for_eachs or structure.multi_instantiates:
            raise InvalidError(f"{self}: Tunnel, ForEach and MultiInstantiate are not supported in a type of your own")
        if component.type.startswith("channelDensityNonUniform"):  # LEMS defines its current as 0
            raise InvalidError(f"{self} is supported only in a cell")
        self.prefix: str = parent.prefix if parent else ""
        if parent and not component.tag.startswith(_WRAPPERS) and [slot] != parent.references():
            self.prefix += f"{component.id}_"
        self.variables: dict[str, Any] = dict(self.type.values)
        for declared in dynamics.state_variables, dynamics.derived_variables, dynamics.conditional_derived_variables:
            self.variables.update(declared.items())
        self._names: dict[str, str | None] = {}
        self._mask: str | None = None
        self.children = list(self._make_children())

    def __str__(self) -> str:
        return f"{self.component} in {self.parent}" if self.parent else str(self.component)

    def references(self) -> list[str]:
        return [instance.component for instance in self.type.structure.child_instances]

    def _make_children(self) -> Iterator["Instance"]:
        document, slots, written = self.group.document, self.type.slots, self.component.attributes
        for name in [*self.references(), *(name for name in slots if name in written)]:
            yield Instance(self.group, document.find(self.component[name], self), self, name)
        for child in self.component.parts():
            if child.tag in slots and "type" not in child.attributes:
                yield Instance(self.group, child, self, child.tag, slots[child.tag].type)
                continue
            lineage = document.type(child.type).lineage
            fitting = [child.tag] * (child.tag in slots) + [
                s.name for t in lineage for s in slots.values() if s.type == t
            ]
            if not fitting:
                raise InvalidError(f"{self} has no place for {child}")
            yield Instance(self.group, child, self, fitting[0])

    def walk(self) -> Iterator["Instance"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def states(self) -> list[str]:
        return [name for name, variable in self.variables.items() if isinstance(variable, StateVariable)]

    def mask(self) -> str | None:
        """The parameter that is 1 in the compartments that have this component, unless all do."""
        if self.component.inside is not None and not self._mask:
            self._mask = self.group.parameter(f"{self.prefix}inside", self.component.inside)
        return self._mask or (self.parent.mask() if self.parent else None)

    def masked(self, text: str) -> str:
        return f"where({mask}, {text}, 0)" if (mask := self.mask()) else text

    def text(self, expression: str, time: str = "t") -> str:
        return translate(expression, lambda name: self.read(name, time))

    def read(self, name: str, time: str = "t") -> str:
        """What a name means in this component's expressions."""
        if name == "t" and name not in self.variables:
            return time
        if found := self.visible(name, self) or self.group.outer(name):
            return found
        remedy = '; give the network type="networkWithTemperature" and a temperature' * (name == "temperature")
        raise InvalidError(f"{self} needs '{name}', which nothing around it has{remedy}")

    def visible(self, name: str, reader: "Instance") -> str | None:
        if not (variable := self.variables.get(name) or self.exposing(name)):
            return self.parent.visible(name, reader) if self.parent else None
        found = self.own(variable.name)
        is_late = reader is not self and not isinstance(variable, StateVariable) and self.group.varies(found)
        if is_late and not self.group.same_tick and self.type.lineage[0] not in self.group.document.core_types:
            raise InvalidError(
                f"{reader.component} reads the derived variable '{name}' of {self.component}. jLEMS passes that down "
                "some ticks late, which is not reproduced; from_neuroml(..., same_tick=True) takes the equations "
                "as they are written"
            )
        return found

    def exposing(self, name: str) -> Any:
        exposed = (v for v in self.variables.values() if getattr(v, "exposure", None) == name)
        return next(exposed, self.variables.get(name))

    def exposed(self, name: str) -> str:
        if not (variable := self.exposing(name)):
            raise InvalidError(f"{self} has no '{name}'")
        return self.own(variable.name)

    def own(self, name: str) -> str:
        if name not in self._names:
            self._names[name] = None
            self._names[name] = self._define(self.variables[name])
        if not (found := self._names[name]):
            raise InvalidError(f"{self}: '{name}' depends on itself")
        return found

    def _define(self, variable: Any) -> str:
        group, name, wanted = self.group, variable.name, self.prefix + variable.name
        if name in self.component.given:
            return group.parameter(wanted, self.component.given[name])
        if isinstance(variable, StateVariable):
            group.state[state := group.name(wanted)] = 0
            return state
        if isinstance(variable, DerivedParameter):
            return group.parameter(wanted, self.text(variable.value))
        if isinstance(variable, DerivedVariable | ConditionalDerivedVariable):
            text = self._derive(variable)
            return text if self.parent and re.fullmatch(r"\w+", text) else group.helper(wanted, text)
        if isinstance(variable, Constant):
            written, is_fixed = variable.value, True
        elif isinstance(variable, Property) and variable.default_value is not None:
            written, is_fixed = variable.default_value, True
        elif getattr(variable, "fixed", False):
            written, is_fixed = variable.fixed_value, True
        else:  # A gate's power stays a number, which makes it a few products.
            written, is_fixed = self.component[name], name == "instances"
        dimension = None if isinstance(variable, Constant) or getattr(variable, "fixed", False) else variable.dimension
        value = group.document.number(written, dimension, f"{self}: {name}")
        return _literal(value) if is_fixed else group.parameter(wanted, value)

    def _derive(self, variable: Any) -> str:
        if isinstance(variable, ConditionalDerivedVariable):
            cases = [case for case in variable.cases if case.condition is not None]
            otherwise = [self.text(case.value) for case in variable.cases if case.condition is None]
            text = "".join(f"where({self.text(case.condition)}, {self.text(case.value)}, " for case in cases)
            return text + (otherwise[0] if otherwise else "0 / 0") + ")" * len(cases)
        if variable.select is None:
            return self.text(variable.value or "")
        first, _, rest = variable.select.partition("/")
        if first == "peer" and self.group.peer:
            return self.group.peer(rest)
        if first.partition("[")[0] in self.type.attachments and not self.parent:
            if not first.endswith("[*]") or variable.reduce != "add":
                raise InvalidError(f"{self}: only a sum over all attachments is supported, not '{variable.select}'")
            key = first.removesuffix("[*]"), rest
            return self.group.sums.get(key) or self.group.sums.setdefault(key, self.group.name("_".join(key)))
        return self.select(variable.select, variable.reduce)

    def follow(self, steps: list[str]) -> list["Instance"]:
        """A step is a slot with or without a filter, an id, or a way up."""
        found = [self]
        for step in steps:
            if step in ("..", "parent"):
                found = [instance.parent for instance in found if instance.parent]
            elif step not in (".", "this"):
                if not (parts := _STEP.fullmatch(step)):
                    raise InvalidError(f"{self}: the step '{step}' of a path is not supported")
                children = [child for instance in found for child in instance.children]
                found = [c for c in children if c.slot == parts["name"]] or [
                    c for c in children if c.component.id == parts["name"]
                ]
                found = [
                    c for c in found if not parts["key"] or c.component.attributes.get(parts["key"]) == parts["value"]
                ]
        return found

    def single(self, steps: list[str]) -> "Instance":
        if len(found := self.follow(steps)) != 1:
            raise InvalidError(f"{self} needs one {'/'.join(steps)}, but has {len(found)}")
        return found[0]

    def select(self, path: str, reduce: str | None = None) -> str:
        *steps, name = path.split("/")
        if reduce is None:
            return self.single(steps).exposed(name)
        if reduce not in ("add", "multiply"):
            raise InvalidError(f"{self}: the reduction '{reduce}' is not supported")
        terms = [
            part.masked(part.exposed(name)) if part.component.inside is not None else part.exposed(name)
            for part in self.follow(steps)
        ]
        return (" + ".join(terms) or "0") if reduce == "add" else (" * ".join(terms) or "1")
