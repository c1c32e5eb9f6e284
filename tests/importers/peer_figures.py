"""Prints the figures of NEURON and jLEMS that these tests hold. It needs Java, and: pip install neuron pyneuroml"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from neuron import h
from shapes import SHAPES

HERE = Path(__file__).parent
TIMES = np.array([4, 12.5, 22, 30, 39.5]) / 1000

h.load_file("stdrun.hoc")
h.load_file("import3d.hoc")


class Cell:
    def __init__(self, path, resistivity=100):
        reader = h.Import3d_SWC_read()
        reader.quiet = 1
        reader.input(str(path))
        h.Import3d_GUI(reader, False).instantiate(self)
        for section in self.all:
            section.Ra = resistivity
            section.nseg = int((section.L / (0.1 * h.lambda_f(100, sec=section)) + 0.9) / 2) * 2 + 1
        self.segments = [segment for section in self.all for segment in section]

    def input_resistance(self, segment):
        """In Mohm, with a leak of 0.1 mS/cm^2."""
        for section in self.all:
            section.insert("pas")
            section.g_pas = 1e-4
        h.finitialize(-70)
        impedance = h.Impedance()
        impedance.loc(segment)
        impedance.compute(0)
        resistance = impedance.input(segment)
        for section in self.all:
            section.uninsert("pas")
        return resistance


def crossings(trace):
    trace = np.array(trace)
    return (np.flatnonzero((trace[1:] > 0) & (trace[:-1] <= 0)) + 1).tolist()


def branched_cell(path):
    cell = Cell(path, resistivity=150)
    soma = cell.soma[0](0.5)
    tip = max(cell.segments, key=lambda segment: h.distance(soma, segment))
    print("compartments", len(cell.segments), "area", sum(segment.area() for segment in cell.segments))
    print("farthest", h.distance(soma, tip), "resistances", cell.input_resistance(soma), cell.input_resistance(tip))
    for section in cell.all:
        section.insert("hh")
    h.usetable_hh, h.dt = 0, 0.025
    clamp = h.IClamp(soma)
    clamp.delay, clamp.dur, clamp.amp = 5, 1e9, 0.8
    traces = [h.Vector().record(segment._ref_v) for segment in (soma, tip)]
    h.finitialize(-65)
    for _ in range(3200):
        h.fadvance()
    print("ticks of spikes", [crossings(trace) for trace in traces])


def small_shapes(folder):
    for name, (text, *_) in SHAPES.items():
        (folder / "shape.swc").write_text(text.replace(";", "\n") + "\n")
        cell = Cell(folder / "shape.swc")
        area = sum(segment.area() for segment in cell.segments)
        print(name, len(cell.segments), f"{area:.7g} {cell.input_resistance(cell.all[0](0.5)):.7g}")
        for section in cell.all:
            h.delete_section(sec=section)


def neuroml(folder):
    def run(*command):
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=600)

    jar = max(Path(importlib.util.find_spec("pyneuroml").origin).parent.glob("lib/jNeuroML*.jar"))
    for name in "points.xml", "cells.xml", "cells.nml":
        shutil.copy(HERE / name, folder)
    run("java", "-jar", jar, "points.xml", "-nogui")
    run("java", "-jar", jar, "cells.xml", "-neuron", "-nogui")
    run(Path(sys.executable).parent / "nrnivmodl")
    run(sys.executable, "cells_nrn.py")
    for name in "points", "cells":
        samples = np.loadtxt(folder / f"{name}.dat")
        ticks = np.rint(TIMES / samples[1, 0]).astype(int)
        print(name, *([float(f"{x:.5g}") for x in column] for column in samples[ticks, 1:].T), sep="\n")
    print("points' spikes", np.loadtxt(folder / "points.spikes")[:, 1].tolist())
    print("cells' ticks of spikes", crossings(samples[:, 1]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small_shapes(Path(scratch))
        branched_cell(HERE / "branched.swc")
        neuroml(Path(scratch))
