"""A NeuroML cell's morphology as compartments, and where in them each of its mechanisms is."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._cable import Section, compartments, conductances
from ._errors import InvalidError
from ._lems_document import Component, Document, translate
from ._lems_instance import Group, Instance

_UNBRANCHED = "sao864921383"  # NeuroLex's id, which marks a segment group as a section


def is_cell(document: Document, component: Component) -> bool:
    dynamics = document.type(component.type).dynamics
    return any(dynamics is document.type(name).dynamics for name in ("cell", "cell2CaPools"))


@dataclass
class _Segment:
    parent: int | None
    fraction: float
    near: np.ndarray  # x, y, z and diameter, in um
    far: np.ndarray


def _one(document: Document, owner: Component, tag: str) -> Component:
    """The child whose tag begins so, or the component that such an attribute names."""
    found = [child for child in owner.children if child.tag.startswith(tag)]
    found += [document.find(name, owner) for key, name in owner.attributes.items() if key.startswith(tag)]
    if len(found) != 1:
        raise InvalidError(f"{owner} needs one {tag}, but has {len(found)}")
    return found[0]


def read_fraction(document: Document, component: Component, key: str, default: float) -> float:
    if not 0 <= (fraction := document.quantity(component, key, default=default)) <= 1:
        raise InvalidError(f"{component}: {key} is {fraction}, but must be from 0 to 1")
    return fraction


class Cell:
    """`count` copies of a cell, each with its compartments in a row."""

    def __init__(self, document: Document, component: Component, count: int) -> None:
        self.document, self.component, self.count = document, component, count
        self._morphology = _one(document, component, "morphology")
        self._biophysics = copy.deepcopy(_one(document, component, "biophysicalProperties"))
        self._groups = {group.id: group for group in self._morphology.tagged("segmentGroup")}
        self._segments = self._read_segments()
        self._places: dict[int, tuple[Section, float, float]] = {}  # each segment's start and end along its section
        self._sections = self._make_sections()
        self._set_resistivity()
        self.tree = compartments(list(self._sections), rings=False)

    def _read_segments(self) -> dict[int, _Segment]:
        """With parents before their children."""

        def point(segment: Component, end: str) -> np.ndarray:
            written = _one(self.document, segment, end)
            values = [self.document.quantity(written, key) for key in ("x", "y", "z", "diameter")]
            if values[3] <= 0:
                raise InvalidError(f"{segment} of {self.component} needs a diameter above 0")
            return np.array(values)

        written = self._morphology.tagged("segment")
        below: dict[int | None, list[Component]] = {}
        for segment in written:
            below.setdefault(next((link.whole("segment") for link in segment.tagged("parent")), None), []).append(
                segment
            )
        segments: dict[int, _Segment] = {}
        waiting: list[tuple[int | None, Component]] = [(None, root) for root in below.pop(None, [])[:1]]
        while waiting:
            parent, segment = waiting.pop()
            fraction = (
                1.0 if parent is None else read_fraction(self.document, segment.tagged("parent")[0], "fractionAlong", 1)
            )
            if parent is None or segment.tagged("proximal"):
                near = point(segment, "proximal")
            else:
                near = (1 - fraction) * segments[parent].near + fraction * segments[parent].far
            segments[number := segment.whole("id")] = _Segment(parent, fraction, near, point(segment, "distal"))
            waiting += [(number, child) for child in reversed(below.pop(number, []))]
        if not segments or len(segments) != len(written):
            raise InvalidError(f"the segments of {self.component} must be one tree, with an id for each")
        return segments

    def _members(self, name: str) -> set[int]:
        if name not in self._groups:
            if name != "all":
                raise InvalidError(f"{self.component} has no segmentGroup '{name}'")
            return set(self._segments)
        found = set()
        for part in self._groups[name].parts():
            if part.tag == "member":
                found.add(part.whole("segment"))
            elif part.tag == "include":
                found |= self._members(part["segmentGroup"])
            elif part.tag != "inhomogeneousParameter":
                raise InvalidError(f"{part.tag} is not supported, in {self._groups[name]}; list its members")
        if unknown := found - self._segments.keys():
            raise InvalidError(f"{self._groups[name]} names the segment {min(unknown)}, which does not exist")
        return found

    def _make_sections(self) -> dict[Section, list[int]]:
        owners = {
            number: group
            for group in self._groups.values()
            if group.attributes.get("neuroLexId") == _UNBRANCHED
            for number in self._members(group.id)
        }
        runs: dict[str | int, list[int]] = {}
        for number, segment in self._segments.items():
            run = runs.setdefault(owners[number].id if number in owners else number, [])
            if run and (segment.parent, segment.fraction) != (run[-1], 1):
                raise InvalidError(
                    f"{owners[number]} is marked as unbranched, but segment {number} does not continue it"
                )
            run.append(number)
        return {self._make_section(run, owners.get(run[0])): run for run in runs.values()}

    def _make_section(self, run: list[int], group: Component | None) -> Section:
        segments = [self._segments[number] for number in run]
        lengths = [math.dist(segment.near[:3], segment.far[:3]) for segment in segments]
        if not any(lengths):  # a sphere, as the cylinder with its area
            if len(run) > 1 or segments[0].near[3] != segments[0].far[3]:
                raise InvalidError(f"segment {run[0]} of {self.component} has no length, and is no sphere")
            lengths = [segments[0].far[3]]
        arc = np.append(0, np.cumsum(lengths))
        section = Section(arc.repeat(2)[1:-1], np.array([end[3] for s in segments for end in (s.near, s.far)]))
        if segments[0].parent is not None:
            section.parent, section.joint = self._along(segments[0].parent, segments[0].fraction)
        for setting in group.tagged("property") if group else ():
            if setting.attributes.get("tag") == "numberInternalDivisions":
                section.count = max(setting.whole("value"), 1)
        self._places |= {number: (section, arc[k] / arc[-1], arc[k + 1] / arc[-1]) for k, number in enumerate(run)}
        return section

    def _along(self, segment: int, fraction: float) -> tuple[Section, float]:
        if segment not in self._places:
            raise InvalidError(f"{self.component} has no segment {segment}")
        section, start, end = self._places[segment]
        return section, (1 - fraction) * start + fraction * end

    def locate(self, segment: int | None, fraction: float) -> int:
        """Without a segment, it is the one with the id 0, or else the root."""
        default = 0 if 0 in self._segments else next(iter(self._segments))
        section, along = self._along(default if segment is None else segment, fraction)
        return section.at(along)

    def _covered(self, part: Component) -> set[Section]:
        name = part.attributes.get("segmentGroup", "all")
        members = {part.whole("segment")} if "segment" in part.attributes else self._members(name)
        sections = {self._along(number, 0)[0] for number in members}
        if any(not members.issuperset(self._sections[section]) for section in sections):
            raise InvalidError(f"{part} covers only a part of an unbranched section, which is not supported")
        return sections

    def _last_wins(self, parts: list[Component], what: str) -> dict[Section, Component]:
        chosen = {section: part for part in parts for section in self._covered(part)}
        for section, run in self._sections.items():
            if section not in chosen:
                raise InvalidError(f"segment {run[0]} of {self.component} has no {what}")
        return chosen

    def _set_resistivity(self) -> None:
        if len(self._sections) > 1 or next(iter(self._sections)).count > 1:
            parts = _one(self.document, self._biophysics, "intracellularProperties").tagged("resistivity")
            for section, part in self._last_wins(parts, "resistivity").items():
                section.resistivity = 100 * self.document.quantity(part, "value", "resistivity")

    def _place(self, part: Component, sections: set[Section]) -> None:
        inside = [int(compartment.section in sections and compartment.area > 0) for compartment in self.tree]
        part.inside = None if all(inside) else inside * self.count

    def _path_lengths(self, name: str, sections: set[Section]) -> list[float]:
        """The values of an inhomogeneousParameter. Where it does not apply, they are one of those where it does."""
        found = [p for group in self._groups.values() for p in group.tagged("inhomogeneousParameter") if p.id == name]
        if len(found) != 1 or found[0]["metric"] != "Path Length from root":
            raise InvalidError(f"{self.component} needs one inhomogeneousParameter '{name}' by 'Path Length from root'")
        starts: dict[Section, float] = {}
        for section in self._sections:
            above, joint = section.parent, section.joint
            if above and 0 < joint < 1:
                joint = (int(joint * above.count) + 0.5) / above.count
            starts[section] = starts[above] + joint * above.length if above else 0
        low, scale = 0.0, 1.0
        for end in found[0].tagged("proximal"):
            low = min(starts[section] for section in sections) - self.document.quantity(end, "translationStart")
        for end in found[0].tagged("distal"):
            high = max(starts[section] + section.length for section in sections)
            scale = self.document.quantity(end, "normalizationEnd") / (high - low)
        values = {
            index: (starts[section] + section.length * (k + 0.5) / section.count - low) * scale
            for section in sections
            for k, index in enumerate(section.compartments)
        }
        return [float(values.get(index, values[min(values)])) for index in range(len(self.tree))]

    def _vary(self, part: Component, group: Group) -> Component:
        """A channelDensityNonUniform of any kind as the plain one, with a density for each compartment."""
        variable = _one(self.document, part, "variableParameter")
        value = _one(self.document, variable, "inhomogeneousValue")
        if variable["parameter"] not in ("condDensity", "permeability"):
            raise InvalidError(f"{part} varies {variable['parameter']}, which is not supported")
        plain = Component(
            part.type.replace("NonUniform", ""), part.attributes | {"segmentGroup": variable["segmentGroup"]}, []
        )
        name = value["inhomogeneousParameter"]
        symbols = {
            p["variable"] for g in self._groups.values() for p in g.tagged("inhomogeneousParameter") if p.id == name
        }
        made: dict[str, str] = {}

        def read(symbol: str) -> str:
            if symbol not in symbols:
                raise InvalidError(f"{part} reads '{symbol}', which is not the variable of '{name}'")
            if symbol not in made:
                lengths = self._path_lengths(name, self._covered(plain) or set(self._sections))
                made[symbol] = group.parameter(f"{part.id}_{symbol}", lengths * self.count)
            return made[symbol]

        plain.given[variable["parameter"]] = translate(value["value"], read)
        return plain

    def _place_mechanisms(self, parts: list[Component]) -> None:
        seen: dict[tuple[str, str, Section], Component] = {}
        for part in parts:
            if part.tag != "species" and "ionChannel" not in part.attributes:
                continue
            self._place(part, sections := self._covered(part))
            if len(self.tree) == 1:
                continue
            if "baseChannelPopulation" in self.document.type(part.type).lineage:
                raise InvalidError(f"{part} is not supported in a cell with several compartments")
            key = "ion" if part.tag == "species" else "ionChannel"
            for section in sections:  # NEURON would keep the last, and LEMS would add them
                if (other := seen.setdefault((key, part[key], section), part)) is not part:
                    raise InvalidError(f"{other} and {part} put '{part[key]}' on the same segment; part their groups")

    def instance(self, group: Group) -> Instance:
        """The cell as LEMS defines it, with each compartment's own area and mechanisms."""
        membrane = _one(self.document, self._biophysics, "membraneProperties")
        membrane.children = [self._vary(p, group) if "NonUniform" in p.type else p for p in membrane.children]
        for tag in "spikeThresh", "initMembPotential":
            if len({self.document.quantity(part, "value", "voltage") for part in membrane.tagged(tag)}) > 1:
                raise InvalidError(f"{self.component} has more than one value of {tag}, which is not supported")
            membrane.children = [p for p in membrane.children if p.tag != tag] + membrane.tagged(tag)[:1]
        chosen = self._last_wins(membrane.tagged("specificCapacitance"), "specificCapacitance")
        for part in membrane.tagged("specificCapacitance"):
            self._place(part, {section for section, winner in chosen.items() if winner is part})
        self._place_mechanisms([part for side in self._biophysics.parts() for part in side.parts()])
        # An empty one is common, and NeuroML has no type for it.
        self._biophysics.children = [
            p for p in self._biophysics.children if p.tag != "extracellularProperties" or p.parts()
        ]
        others = [p for p in self.component.children if not p.tag.startswith(("morphology", "biophysicalProperties"))]
        whole = Component(self.component.type, {"id": self.component.id}, [self._biophysics, *others])
        whole.given["surfaceArea"] = [float(part.area) * 1e-12 for part in self.tree] * self.count
        return Instance(group, whole)

    def cable(self, root: Instance) -> dict[str, Any]:
        size = len(self.tree)
        specific = [p.masked(p.own("value")) for p in root.walk() if p.component.tag == "specificCapacitance"]
        axial = (1e-6 * conductances(self.tree)).tolist() * self.count
        return {
            "of": root.own("v"),
            "parent": [
                -1 if part.parent < 0 else k * size + part.parent for k in range(self.count) for part in self.tree
            ],
            "conductance": root.group.parameter("axialConductance", axial),
            "capacitance": f"{root.own('surfaceArea')} * ({' + '.join(specific)})",
        }
