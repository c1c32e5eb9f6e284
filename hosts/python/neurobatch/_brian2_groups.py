"""The configuration that a Brian2 network becomes: its groups, their variables, and the links between them."""

from collections import defaultdict
from typing import Any

import numpy as np
from brian2 import Subgroup, Synapses

from ._brian2_clocks import Clocks
from ._importing import free_name

_PARTS = ["equations", "spike", "reset", "on_tick", "on_pre", "on_post"]
_TIMES = ("lastspike", "lastupdate")  # in float32 they would soon be off by a tick


def as_value(values: Any) -> Any:
    """One number where all are alike."""
    array = np.asarray(values, float).ravel()
    return float(array[0]) if np.isfinite(array[0]) and (array == array[0]).all() else array


def whole(source: Any) -> Any:
    """The group of which this may be a part."""
    return source.source if isinstance(source, Subgroup) else source


def span(source: Any) -> np.ndarray:
    """Its elements' numbers in the whole group."""
    return np.arange(len(source)) + (source.start if isinstance(source, Subgroup) else 0)


class Group:
    """A population, or with `ends` a projection. `neurons` has the number of each synapse's two."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size
        self.body: dict[str, Any] = defaultdict(dict)
        self.ends: dict[str, Group] = {}
        self.neurons: dict[str, np.ndarray] = {}
        self.names: dict[Any, str] = {}  # of what it has been given, by a key of the giver's choice
        self.states: dict[str, Any] = {}  # Brian2's variables, by their names here
        self._actions = set(_PARTS)

    def append(self, key: str, item: str) -> None:
        self.body.setdefault(key, []).append(item)

    def add_action(self, wanted: str, statements: list[str], *tests: str | None, **keys: Any) -> str:
        """Gives its entry for `order`."""
        name = free_name(wanted.removeprefix(f"{self.name}_"), self._actions)
        self._actions.add(name)
        when = " and ".join(f"({test})" for test in tests if test)
        self.body["actions"][name] = keys | ({"when": when} if when else {}) | {"do": statements}
        return f"{self.name}.{name}"


class Draft:
    """`written` has the variables that change while running."""

    def __init__(self, objects: list[Any], clocks: Clocks, written: set[Any]) -> None:
        self.clocks, self.written = clocks, written
        self.top: dict[str, Any] = defaultdict(dict)
        self.has_draws = False
        self.groups: list[Group] = []
        self._by_owner: dict[Any, Group] = {}
        self._names: dict[Any, str] = {}
        self._inner = {name for obj in objects for name in getattr(obj, "variables", None) or ()} | {"delay"}
        self._outer = {obj.name for obj in objects} | {"first_tick"}
        if clocks.has_offset:
            self.top["parameters"]["first_tick"] = clocks.first

    def new_name(self, wanted: str) -> str:
        """It is free at the top and in every group."""
        name = free_name(wanted.lstrip("_"), self._inner | self._outer)
        self._outer.add(name)
        return name

    def name_for(self, key: Any, wanted: str) -> str:
        if key not in self._names:
            self._names[key] = self.new_name(wanted)
        return self._names[key]

    def own_name(self, wanted: str) -> str:
        """Brian2's name of an object or a variable, where that is valid."""
        return wanted if free_name(wanted, ["delay"]) == wanted else self.name_for(("own", wanted), wanted)

    def constant(self, name: str, value: float) -> str:
        ours = self.name_for(("constant", name, value), name)
        self.top["parameters"][ours] = value
        return ours

    def _add_group(self, key: Any, name: str, size: int) -> Group:
        self._by_owner[key] = group = Group(name, size)
        self.groups.append(group)
        return group

    def _connect(self, group: Group, pre: Group, post: Group, sources: np.ndarray, targets: np.ndarray) -> None:
        group.ends, group.neurons = {"pre": pre, "post": post}, {"pre": sources, "post": targets}
        is_diagonal = pre.size == post.size == len(sources) and np.array_equal(
            [sources, targets], [range(pre.size)] * 2
        )
        connect = "one_to_one" if is_diagonal else {"pairs": np.column_stack([sources, targets])}
        group.body.update({"from": pre.name, "to": post.name, "connect": connect})

    def group(self, source: Any) -> Group:
        owner = whole(source)
        if owner.id in self._by_owner:
            return self._by_owner[owner.id]
        if not isinstance(owner, Synapses):
            group = self._add_group(owner.id, self.own_name(owner.name), len(owner))
            group.body["size"] = group.size
            return group
        if isinstance(owner.source, Synapses) or isinstance(owner.target, Synapses):
            raise NotImplementedError(f"synapses from or onto other synapses, as '{owner.name}'")
        ends = self.group(owner.source), self.group(owner.target)
        group = self._add_group(owner.id, self.own_name(owner.name), len(owner))
        self._connect(group, *ends, *(owner.variables[f"_synaptic_{end}"].get_value() for end in ("pre", "post")))
        return group

    def shared_group(self, source: Any) -> Group:
        """One neuron, which has the group's shared variables that change."""
        key = whole(source).id, "shared"
        return self._by_owner.get(key) or self._add_group(key, self.new_name(f"{whole(source).name}_shared"), 1)

    def home(self, variable: Any) -> Group:
        is_shared = variable.scalar and variable in self.written
        return self.shared_group(variable.owner) if is_shared else self.group(variable.owner)

    def variable(self, variable: Any) -> str:
        """Its name in its home, which gets it on first use."""
        group, name = self.home(variable), self.own_name(variable.name)
        if variable in self.written:
            group.states[name] = variable
        if group.names.setdefault(variable, name) not in group.body["parameters"] | group.body["state"]:
            group.body["state" if variable in self.written else "parameters"][name] = as_value(variable.get_value())
            if name in _TIMES and variable in self.written:
                group.append("precise", name)
        return name

    def add_own(self, group: Group, section: str, wanted: str, values: Any) -> str:
        """A parameter or a state that Brian2 does not have."""
        name = self.new_name(wanted)
        group.body[section][name] = as_value(values)
        return name

    def link(self, source: Group, name: str, target: Group, indices: np.ndarray) -> str:
        """A sum by which each of the target's neurons reads a variable of one of the source's."""
        key = source.name, name, indices.tobytes()
        if key not in target.names:
            target.names[key] = received = self.new_name(f"{source.name}_{name}")
            target.append("receives", received)
            links = self._add_group((target.name, key), self.new_name(f"{received}_link"), target.size)
            self._connect(links, source, target, indices, np.arange(target.size))
            links.append("equations", f"post.{received} += pre.{name}")
        return target.names[key]
