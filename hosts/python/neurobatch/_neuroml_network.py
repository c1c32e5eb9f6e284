"""A LEMS simulation of a NeuroML network as a configuration."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from lems.model.component import Property

from ._errors import InvalidError
from ._importing import free_name
from ._lems_document import Component, Document
from ._lems_dynamics import Dynamics
from ._lems_instance import Group, Instance
from ._neuroml_cell import Cell, is_cell, read_fraction

_CONNECTIONS = {
    "projection": ("connection", "connectionWD"),
    "electricalProjection": ("electricalConnection", "electricalConnectionInstance", "electricalConnectionInstanceW"),
    "continuousProjection": ("continuousConnection", "continuousConnectionInstance", "continuousConnectionInstanceW"),
    "inputList": ("input", "inputW"),
}
_POPULATIONS = ("population", "populationList")
_CELL_PATH = re.compile(
    r"(?:\.\.?/)?(?P<population>[^/[]+)(?:\[(?P<index>\d+)\]|/(?P<id>\d+)(?:/[^/]+)?)/?(?P<rest>.*)"
)


@dataclass(eq=False)
class _Population:
    name: str
    places: dict[int, int]  # by the instances' ids
    root: Instance
    cell: Cell | None
    keys: dict[str, Any]
    attached: dict[int, list[tuple["_Projection", int]]] = field(default_factory=dict)  # synapses and inputs, by id

    @property
    def method(self) -> str:
        """That of NEURON for a cell with a morphology, and that of jLEMS for the rest."""
        return "staggered" if self.cell else "euler"


@dataclass
class _Site:
    population: _Population
    cell: int  # its id
    neuron: int


@dataclass(eq=False)
class _Projection:
    """Synapses of one kind, or inputs, which go from a neuron to itself."""

    name: str
    component: Component
    source: _Population
    target: _Population
    role: str  # "spikes", "peer" or "input"
    destination: str
    port: str
    pairs: list[list[int]] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    delays: list[float] = field(default_factory=list)
    keys: dict[str, Any] = field(default_factory=dict)
    root: Instance = field(init=False)


def _body(group: Group, keys: dict[str, Any]) -> dict[str, Any]:
    parts = {"parameters": group.parameters, "state": group.state, "receives": list(group.sums.values())}
    first = {key: keys[key] for key in ("size", "from", "to") if key in keys}
    return {key: value for key, value in (first | parts | {"equations": group.equations} | keys).items() if value}


class Network:
    def __init__(self, document: Document, simulation: Component, same_tick: bool = False) -> None:
        self.document, self.simulation, self.same_tick = document, simulation, same_tick
        self.dt = document.quantity(simulation, "step", "time")
        if self.dt <= 0:
            raise InvalidError(f"{simulation} needs a step above 0")
        self.network = document.find(simulation["target"], simulation)
        self.parameters: dict[str, float] = {}
        self.taken = {"temperature"} & self.network.attributes.keys()
        self.outputs = self._name_outputs()
        self.populations: dict[str, _Population] = {}
        self.projections: dict[tuple[Any, ...], _Projection] = {}
        self.is_lone = "network" not in document.type(self.network.type).lineage
        if self.is_lone:
            self._add_population(self.network.id, self.network, [0])
        elif self.network.type in ("network", "networkWithTemperature"):
            self._read_network()
        else:
            raise InvalidError(f"a network of the type {self.network.type} is not supported")

    def _name(self, wanted: str, prefix: str = "x") -> str:
        self.taken.add(name := free_name(wanted, self.taken, prefix))
        return name

    def _name_outputs(self) -> dict[str, Component]:
        """An id that is taken, or begins with a digit, gets its file's id in front."""
        outputs = {}
        for file in [*self.simulation.tagged("OutputFile"), *self.simulation.tagged("EventOutputFile")]:
            for column in file.parts():
                is_plain = column.id not in self.taken and column.id[:1].isalpha()
                outputs[self._name(column.id if is_plain else f"{file.id}_{column.id}")] = column
        return outputs

    def _global(self, name: str) -> str | None:
        if name == "temperature" and name in self.network.attributes:
            self.parameters[name] = self.document.quantity(self.network, name, "temperature")
            return name
        if constant := self.document.model.constants.get(name):
            return f"({self.document.number(constant.value, None, name)!r})"
        return None

    def _read_network(self) -> None:
        parts = self.network.parts()
        for part in (part for part in parts if part.type in _POPULATIONS):
            ids = [instance.whole("id") for instance in part.tagged("instance")] or list(range(part.whole("size")))
            if len(set(ids)) != part.whole("size", len(ids)) or part.id in self.populations:
                raise InvalidError(f"{part} repeats an id, or does not have as many instances as its size")
            if ids:
                self._add_population(part.id, self.document.find(part["component"], part), ids)
        for part in parts:
            if part.type in _CONNECTIONS:
                for connection in part.parts():
                    if connection.type not in _CONNECTIONS[part.type]:
                        raise InvalidError(f"{connection} is not supported, in {part}")
                    self._connect(part, connection)
            elif part.type == "explicitInput":
                site = self._site(part, "target")
                self._attach(part["input"], part["input"], part, site, site, "input")
            elif part.type in ("synapticConnection", "synapticConnectionWD"):
                ends = self._site(part, "from"), self._site(part, "to")
                self._attach(part["synapse"], part["synapse"], part, *ends, "spikes")
            elif part.type not in (*_POPULATIONS, "region", "space"):
                raise InvalidError(f"{part} is not supported in a network")
        for projection in self.projections.values():
            self._build(projection)

    def _given_spikes(self, component: Component, size: int) -> tuple[Component, list[list[float]]]:
        """Takes the spikes out of a list of them. Each gets the tick at whose end LEMS sends it."""
        spikes = component.tagged("spike") if component.type in ("spikeArray", "timedSynapticInput") else []
        times = [self.document.quantity(spike, "time", "time") for spike in spikes]
        starts = [float(f"{max(math.ceil(time / self.dt - 1e-6) - 1, 0) * self.dt:.15g}") for time in times]
        rest = replace(
            component, children=[child for child in component.children if child.tag != "spike" or not spikes]
        )
        return rest, [[start, neuron] for start in starts for neuron in range(size)]

    def _add_population(self, name: str, component: Component, ids: list[int]) -> None:
        group = Group(self.document, {"temperature"} & self.taken, self._global)
        cell = Cell(self.document, component, len(ids)) if is_cell(self.document, component) else None
        group.same_tick = self.same_tick or bool(cell)
        component, times = self._given_spikes(component, len(ids))
        root = cell.instance(group) if cell else Instance(group, component)
        dynamics = Dynamics(root, fires=True, starts_settled=bool(cell))
        keys: dict[str, Any] = {"size": len(ids) * (len(cell.tree) if cell else 1), "on_tick": dynamics.on_tick}
        if times:
            keys["spike"] = {"times": times, "reset": [f"{root.own('tsince')} = 0"]}
        elif dynamics.fired:
            keys["spike"] = {"when": f"{dynamics.fired} > 0"}
        if cell and len(cell.tree) > 1:
            keys["cable"] = cell.cable(root)
        self.populations[name] = _Population(self._name(name), {id: k for k, id in enumerate(ids)}, root, cell, keys)

    def _find(self, name: str, cell: int, user: Component, segment: int | None = None, fraction: float = 0.5) -> _Site:
        population = self.populations.get(name)
        if not population or cell not in population.places:
            raise InvalidError(f"{user} names the cell {cell} of '{name}', which does not exist")
        neuron = population.places[cell]
        if population.cell:
            neuron = neuron * len(population.cell.tree) + population.cell.locate(segment, fraction)
        return _Site(population, cell, neuron)

    def _site(self, part: Component, key: str, side: str = "", population: str = "") -> _Site:
        """`side` is "pre" or "post" in a connection, and empty in an input."""
        path = _CELL_PATH.fullmatch(f"{population}[{part[key]}]" if part[key].isdigit() else part[key])
        if not path or path["rest"]:
            raise InvalidError(f"{part}: '{part[key]}' is not the path of a cell")
        keys = [f"{side}SegmentId", f"{side}Segment"] if side else ["segmentId"]
        segment = next((part.whole(key) for key in keys if key in part.attributes), None)
        fraction = read_fraction(self.document, part, f"{side}FractionAlong" if side else "fractionAlong", 0.5)
        return self._find(path["population"], int(path["index"] or path["id"]), part, segment, fraction)

    def _connect(self, whole: Component, part: Component) -> None:
        if whole.type == "inputList":
            site = self._site(part, "target", population=whole.attributes.get("population", ""))
            return self._attach(whole["component"], whole["component"], part, site, site, "input")
        key = "CellId" if whole.type == "projection" else "Cell"
        pre, post = (self._site(part, side + key, side, whole[f"{side}synapticPopulation"]) for side in ("pre", "post"))
        if whole.type == "projection":
            return self._attach(whole.id, whole["synapse"], part, pre, post, "spikes")
        is_gap = whole.type == "electricalProjection"
        self._attach(whole.id, part["synapse" if is_gap else "postComponent"], part, pre, post, "peer")
        back = part["synapse" if is_gap else "preComponent"]
        if self.document.find(back, part).type != "silentSynapse":
            self._attach(f"{whole.id}_back", back, part, post, pre, "peer")

    def _attach(self, name: str, kind: str, part: Component, pre: _Site, post: _Site, role: str) -> None:
        destination, port = part.attributes.get("destination", ""), part.attributes.get("targetPort", "")
        slots = post.population.root.type.attachments
        if (destination := destination or "".join(slots[:1])) not in slots:
            raise InvalidError(f"{post.population.root} has no Attachments {destination} to take '{kind}'")
        key = name, kind, pre.population, post.population, role, destination, port
        if key not in self.projections:
            self.projections[key] = _Projection(self._name(name), self.document.find(kind, part), *key[2:])
        projection = self.projections[key]
        post.population.attached.setdefault(post.cell, []).append((projection, len(projection.pairs)))
        projection.pairs.append([pre.neuron, post.neuron])
        projection.weights.append(self.document.quantity(part, "weight", default=1))
        projection.delays.append(self.document.quantity(part, "delay", "time", default=0))

    def _build(self, projection: _Projection) -> None:
        def outer(name: str, side: str = "post") -> str | None:
            cell = (projection.target if side == "post" else projection.source).root
            found = cell.visible(name, cell)
            return f"{side}.{found}" if found and found[0].isalpha() else found or self._global(name)

        def peer(name: str) -> str:
            if name in projection.root.variables or not (found := outer(name, "pre")):
                raise InvalidError(f"{projection.root} reads peer/{name}; only the peer's cell is supported")
            return found

        group = Group(
            self.document, {"temperature"} & self.taken, outer, peer=peer if projection.role == "peer" else None
        )
        component, times = self._given_spikes(projection.component, 1)
        root = projection.root = Instance(group, replace(component, given={"weight": projection.weights}))
        if not isinstance(root.variables.get("weight"), Property):
            if set(projection.weights) != {1}:
                raise InvalidError(f"{root} is given a weight, but has no Property 'weight'")
            root.component.given.clear()
        dynamics = Dynamics(root, fires=False)
        if times:
            source = Group(self.document, set(), self._global)
            keys = {"size": 1, "spike": {"times": times}}
            name = self._name(f"{projection.name}_spikes")
            bare = Instance(source, Component("baseSpikeSource", {}, []))
            projection.source = self.populations[f"/{name}"] = _Population(name, {}, bare, None, keys)
            projection.pairs = [[0, post] for _, post in projection.pairs]
        projection.keys = {"from": projection.source.name, "to": projection.target.name, "on_tick": dynamics.on_tick}
        if projection.role == "spikes" or times:
            if "spike" not in projection.source.keys:
                raise InvalidError(f"{projection.source.root} sends no spikes for '{projection.component.id}'")
            projection.keys["on_pre"] = dynamics.on_event(projection.port)
            projection.keys["delay"] = projection.delays if len(set(projection.delays)) > 1 else projection.delays[0]
        projection.keys["connect"] = {"pairs": projection.pairs}

    def _feed_sums(self) -> None:
        """Feeding one sum may make a cell read another."""
        fed: set[tuple[_Projection, str]] = set()
        while waiting := [
            (projection, path, name)
            for projection in self.projections.values()
            for (destination, path), name in projection.target.root.group.sums.items()
            if destination == projection.destination and (projection, name) not in fed
        ]:
            for projection, path, name in waiting:
                value = projection.root.select(path)
                projection.root.group.equations.append(f"post.{name} += {value}")
                fed.add((projection, name))

    def _record(self, column: Component) -> dict[str, Any]:
        written = column["select" if column.tag == "EventSelection" else "quantity"]
        path = _CELL_PATH.fullmatch(f"{self.network.id}[0]/{written}" if self.is_lone else written)
        if not path:
            raise InvalidError(f"{column}: '{written}' is not the path of something in a cell")
        steps = path["rest"].split("/")
        segment = int(steps.pop(0)) if steps[0].isdigit() else None
        steps = steps or [""]
        site = self._find(path["population"], int(path["index"] or path["id"]), column, segment)
        root, name, chosen = site.population.root, site.population.name, {"neurons": list[Any]([site.neuron])}
        if column.tag == "EventSelection":
            if any(steps) or "spike" not in site.population.keys:
                raise InvalidError(f"{column}: only the spikes of a cell can be recorded, and '{written}' has none")
            return {"spikes": name} | chosen
        # An attachment is SLOT:ID:COUNT, or its id alone.
        kind, count = steps[0].split(":")[1:] if steps[0].count(":") == 2 else (steps[0], "0")
        attached = [pair for pair in site.population.attached.get(site.cell, []) if pair[0].component.id == kind]
        if len(steps) > 1 and count.isdigit() and int(count) < len(attached):
            projection, place = attached[int(count)]
            if projection.pairs.count(pair := projection.pairs[place]) > 1:
                raise InvalidError(f"{column}: one of several '{kind}' between the same cells cannot be recorded")
            root, name, chosen, steps = projection.root, projection.name, {"synapses": [pair]}, steps[1:]
        owner = root.single(steps[:-1])
        value = owner.exposed(steps[-1])
        if value not in root.group.taken or value in self.parameters:
            value = root.group.helper(owner.prefix + steps[-1], value)
        unit = self.document.si_unit(owner.exposing(steps[-1]).dimension)
        return {"of": f"{name}.{value}"} | chosen | ({"unit": unit} if unit else {})

    def configuration(self) -> dict[str, Any]:
        records = {name: self._record(column) for name, column in self.outputs.items()}
        self._feed_sums()
        method = "staggered" if any(population.cell for population in self.populations.values()) else "euler"

        def own(population: _Population) -> dict[str, str]:
            return {} if population.method == method else {"method": population.method}

        parts = {
            "parameters": self.parameters,
            "populations": {p.name: _body(p.root.group, own(p) | p.keys) for p in self.populations.values()},
            "projections": {p.name: _body(p.root.group, own(p.target) | p.keys) for p in self.projections.values()},
            "record": records,
        }
        return {
            "version": 1,
            "dt": self.dt,
            "duration": self.document.quantity(self.simulation, "length", "time"),
            "time_unit": "s",
            "method": method,
            "precision": "float64",
            "seed": self.simulation.whole("seed", 0),
        } | {key: part for key, part in parts.items() if part}
