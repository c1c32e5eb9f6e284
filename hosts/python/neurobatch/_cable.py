"""Cuts a tree of unbranched sections into compartments, as NEURON does. Lengths are in um."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(eq=False)
class Section:
    arc: np.ndarray  # of each point from the start
    diameter: np.ndarray
    parent: "Section | None" = None
    joint: float = 1  # where along the parent it starts, from 0 to 1
    count: int = 1  # of compartments
    resistivity: float = 100  # in ohm cm
    compartments: list[int] = field(default_factory=list)

    @property
    def length(self) -> float:
        return float(self.arc[-1])

    def at(self, fraction: float) -> int:
        """The compartment with membrane at this place."""
        return self.compartments[min(int(fraction * self.count), self.count - 1)]

    def halves(self, rings: bool) -> tuple[np.ndarray, np.ndarray]:
        """The area and the resistance in Mohm of each half of a compartment, summed over its truncated cones.

        With `rings`, a sudden change of diameter has the area of its ring.
        """
        edges = np.linspace(0, self.length, 2 * self.count + 1)[:, None]
        lengths, change = np.diff(self.arc), np.diff(self.diameter)
        passed = (edges > self.arc[:-1]) * 1.0
        passed[-1] = 1
        share = np.divide(edges - self.arc[:-1], lengths, out=passed, where=lengths > 0).clip(0, 1)
        near, far = self.diameter[:-1], self.diameter[:-1] + share * change
        area = np.pi * (near + far) / 2 * share * np.hypot(lengths, change / 2) * (rings | (lengths > 0))
        resistance = 0.04 / np.pi * self.resistivity * share * lengths / (near * far)
        return np.diff(area.sum(axis=1)), np.diff(resistance.sum(axis=1))


@dataclass
class Compartment:
    parent: int
    area: float  # 0 at a branch point
    resistance: float  # to the parent, in Mohm
    path: float  # the length of the way to the parent, or for the root to its section's start
    section: Section


def compartments(sections: list[Section], rings: bool) -> list[Compartment]:
    """Takes the root first and parents before their children, and fills in each section's `compartments`."""
    children: dict[tuple[Section, float], int] = {}
    joints = {}
    for section in sections[1:]:
        parent, joint = section.parent, section.joint
        while parent and joint == 0 and parent.parent:
            parent, joint = parent.parent, parent.joint
        assert parent
        joints[section] = parent, joint
        children[parent, joint] = children.get((parent, joint), 0) + 1

    tree: list[Compartment] = []
    ends: dict[tuple[Section, float], tuple[int, float, float]] = {}  # a compartment, and the resistance and way to it
    for section in sections:
        areas, resistances = section.halves(rings)
        half = section.length / section.count / 2
        above, resistance, path = -1, 0.0, 0.0
        if section in joints:
            parent, joint = joints[section]
            above, resistance, path = ends.get((parent, joint), (parent.at(joint), 0.0, 0.0))
        section.compartments = list(range(len(tree), len(tree) + section.count))
        for k, index in enumerate(section.compartments):
            area = areas[2 * k] + areas[2 * k + 1]
            tree.append(Compartment(above, area, resistance + resistances[2 * k], path + half, section))
            above, resistance, path = index, resistances[2 * k + 1], half
        for joint, resistance in (0, resistances[0]), (1, resistances[-1]):
            ends[section, joint] = section.at(joint), resistance, half
            # An end with one child is only two resistances in series, and needs no compartment.
            if children.get((section, joint), 0) > 1:
                ends[section, joint] = len(tree), 0.0, 0.0
                tree.append(Compartment(section.at(joint), 0.0, resistance, half, section))
    return tree


def distances(tree: list[Compartment], origin: int) -> np.ndarray:
    """Of path from a compartment."""
    found, travelled = np.full(len(tree), np.nan), 0.0
    while origin >= 0:
        found[origin], travelled, origin = travelled, travelled + tree[origin].path, tree[origin].parent
    for k in np.flatnonzero(np.isnan(found)):
        found[k] = found[tree[k].parent] + tree[k].path
    return found


def conductances(tree: list[Compartment]) -> np.ndarray:
    """To the parent, in uS."""
    return np.array([1 / part.resistance if part.parent >= 0 else 0 for part in tree])
