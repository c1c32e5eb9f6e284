"""SWC files as compartments."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._cable import Section, compartments, conductances, distances
from ._errors import InvalidError
from ._importing import read_bytes
from ._units import refuse_units

_SOMA = 1


@dataclass(eq=False)
class _Point:
    number: int
    index: int
    kind: int
    place: tuple[float, ...]
    diameter: float
    parent: "_Point | None" = None
    children: list["_Point"] = field(default_factory=list, repr=False)

    @property
    def forks_soma(self) -> bool:
        return sum(child.kind == _SOMA for child in self.children) > 1


def _read_points(path: str | os.PathLike[str]) -> list[_Point]:
    """In the order of their numbers."""
    rows = []
    for line, text in enumerate(read_bytes(path).decode("utf-8-sig", "replace").splitlines(), 1):
        if not (words := text.partition("#")[0].split()):
            continue
        try:
            number, kind, x, y, z, radius, parent = row = [float(word) for word in words[:7]]
        except ValueError:
            row = [math.nan]
        if not all(map(math.isfinite, row)) or number % 1 or kind % 1 or parent % 1:
            raise InvalidError(
                f"line {line}: expected 7 numbers between spaces (id, type, x, y, z, radius, parent), "
                f"or a comment after #, but found {text[:60]!r}"
            )
        if radius <= 0:
            raise InvalidError(f"line {line}: the radius is {radius:g}, but must be above 0")
        rows.append((int(number), line, int(kind), (x, y, z), 2 * radius, int(parent)))
    points: dict[int, _Point] = {}
    for number, line, kind, place, diameter, parent in sorted(rows):
        if number in points:
            raise InvalidError(f"line {line}: the id {number} is repeated")
        if parent < 0 and points:
            raise InvalidError(f"line {line}: point {number} is a second root; join it to the tree")
        if parent >= 0 and parent not in points:
            raise InvalidError(f"line {line}: the parent {parent} is not a point with a lower id than {number}")
        points[number] = _Point(number, len(points), kind, place, diameter, points.get(parent))
        if parent >= 0:
            points[parent].children.append(points[number])
    if not points:
        raise InvalidError("there are no points")
    return list(points.values())


def _is_three_point_soma(points: list[_Point]) -> bool:
    """NeuroMorpho.Org's way to write a sphere: its centre, and a point at each of two poles."""
    centre, *poles = points[:3]
    return (
        [point for point in points if point.kind == _SOMA] == [centre, *poles]
        and len(poles) == 2
        and all(pole.parent is centre and not pole.children and pole.diameter == centre.diameter for pole in poles)
        and abs(sum(math.dist(pole.place, centre.place) for pole in poles) / centre.diameter - 1) < 0.01
    )


def _is_stem(point: _Point) -> bool:
    """Whether a neurite begins here. Import3d, which overlooks the second point, puts its branches at its start."""
    return point.kind != _SOMA and point.index != 1 and (point.parent is None or point.parent.kind == _SOMA)


def _runs(points: list[_Point]) -> list[list[_Point]]:
    """The points of each section."""
    runs = [[points[0]]]
    for before, point in zip(points, points[1:], strict=False):
        if point.parent is not before or point.kind != before.kind:
            unbranched = False
        elif point.kind == _SOMA:
            unbranched = before.parent is None or not before.forks_soma
        else:
            unbranched = len(before.children) == 1 or (_is_stem(before) and before.children[-1].kind == before.kind)
        if unbranched:
            runs[-1].append(point)
        else:
            runs.append([point])
    return runs


def _joint(run: list[_Point], above: list[_Point], root: list[_Point]) -> tuple[float, bool]:
    """Where a section starts along its parent, and whether the way from the parent's point has no membrane."""
    point = run[0].parent
    assert point
    is_neurite, is_long = run[0].kind != _SOMA, len(run) > 1
    if above == root == [point] and point.kind == _SOMA and is_neurite:
        return 0.5, is_long
    if point is root[0]:
        return 0, is_neurite and point.forks_soma
    if _is_stem(point) and run[0].index != point.index + 1:
        return 0, False
    if point is not above[-1]:
        return 0.5, is_neurite and is_long
    return 1, is_neurite and is_long and point.kind == _SOMA and point.forks_soma


def _sections(points: list[_Point]) -> tuple[dict[Section, int], dict[int, tuple[Section, float]]]:
    """The sections that NEURON's Import3d makes with their types, and the place of each point in them."""
    poles = points[1:3] if _is_three_point_soma(points) else []
    runs = [run for run in ([point for point in run if point not in poles] for run in _runs(points)) if run]
    run_of = {point: run for run in runs for point in run}
    kinds: dict[Section, int] = {}
    made: dict[_Point, Section] = {}  # by a run's first point
    places: dict[int, tuple[Section, float]] = {}
    for run in runs:
        first, parent, joint = run[0], None, 1.0
        track = [(point.place, point.diameter) for point in run]
        if first.parent:
            above = run_of[first.parent]
            joint, is_wired = _joint(run, above, runs[0])
            parent = made.get(above[0])
            if parent is None:
                parent, joint = places[above[0].number]
            leaves_soma = first.parent.kind == _SOMA and first.kind != _SOMA
            if not is_wired:
                track.insert(0, (first.parent.place, (first if leaves_soma else first.parent).diameter))
        positions, diameters = (np.array(column) for column in zip(*track, strict=True))
        arc = np.append(0, np.linalg.norm(np.diff(positions, axis=0), axis=1).cumsum())
        if parent and arc[-1] == 0:
            places |= {point.number: (parent, joint) for point in run}
            continue
        if len(track) == 1:  # a sphere, as the cylinder with its area
            arc, diameters, fractions = np.array([0, first.diameter]), diameters.repeat(2), [0.5]
        elif arc[-1] == 0:
            raise InvalidError(f"the section that starts at point {first.number} has no length")
        else:
            fractions = list(arc[-len(run) :] / arc[-1])
        section = made[first] = Section(arc, diameters, parent, joint)
        kinds[section] = first.kind
        places |= {point.number: (section, fraction) for point, fraction in zip(run, fractions, strict=True)}
    return kinds, places | {pole.number: places[points[0].number] for pole in poles}


def _count(section: Section, d_lambda: float, capacitance: float) -> int:
    """The odd number of compartments that are each about `d_lambda` of the length constant at 100 Hz, or less."""
    diameters = (section.diameter[1:] + section.diameter[:-1]) / 2
    constants = 1e5 * np.sqrt(diameters / (4 * np.pi * 100 * section.resistivity * capacitance))
    return int((np.sum(np.diff(section.arc) / constants) / d_lambda + 0.9) / 2) * 2 + 1


@dataclass(frozen=True, eq=False)
class Morphology:
    """Each array has an entry for each compartment. A branch point is a compartment without area."""

    parent: np.ndarray
    area: np.ndarray  # um^2
    conductance: np.ndarray  # uS, to the parent
    distance: np.ndarray  # um of path from the soma
    region: np.ndarray  # the SWC type
    _capacitance: float = field(repr=False)
    _located: dict[int, int] = field(repr=False)

    def locate(self, point: int) -> int:
        """The compartment of the SWC point with this id. It is never a branch point, so it takes a current."""
        if point not in self._located:
            raise InvalidError(f"the morphology has no point {point}")
        return self._located[point]

    def population(self, body: dict[str, Any]) -> dict[str, Any]:
        """A copy of a population's body, with the size and a cable of `v`, for times in ms."""
        added = {"cable_conductance": self.conductance, "cable_capacitance": self.area * self._capacitance * 1e-5}
        cable = {"of": "v", "parent": self.parent.tolist()} | {name.removeprefix("cable_"): name for name in added}
        return body | {
            "size": len(self.parent),
            "parameters": {name: values.tolist() for name, values in added.items()} | body.get("parameters", {}),
            "cable": cable | body.get("cable", {}),
        }


def morphology(
    path: str | os.PathLike[str], axial_resistivity: float = 100, *, capacitance: float = 1, d_lambda: float = 0.1
) -> Morphology:
    """Reads an SWC file as NEURON's Import3d does, and cuts it into compartments by the d_lambda rule.

    `axial_resistivity` is in ohm cm, and `capacitance` in uF/cm^2.
    """
    for name, value in {
        "axial_resistivity": axial_resistivity,
        "capacitance": capacitance,
        "d_lambda": d_lambda,
    }.items():
        refuse_units(value, name)
        if not 0 < value < math.inf:
            raise InvalidError(f"{name} must be a number above 0, not {value}")
    try:
        kinds, places = _sections(_read_points(path))
    except InvalidError as cause:
        raise InvalidError(f"{path}: {cause}") from None
    for section in kinds:
        section.resistivity = axial_resistivity
        section.count = _count(section, d_lambda, capacitance)
    tree = compartments(list(kinds), rings=True)
    soma = next((section for section, kind in kinds.items() if kind == _SOMA), tree[0].section)
    return Morphology(
        np.array([part.parent for part in tree]),
        np.array([part.area for part in tree]),
        conductances(tree),
        distances(tree, soma.at(0.5)),
        np.array([kinds[part.section] for part in tree]),
        capacitance,
        {number: section.at(fraction) for number, (section, fraction) in places.items()},
    )
