"""nb.from_neuroml, against the figures of jLEMS and NEURON that peer_figures.py prints."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import neurobatch as nb
import numpy as np
import pytest
from python_host import ENVIRONMENT
from simulate import DEVICES, simulate

pytest.importorskip("lems")
HERE = Path(__file__).parent
TICKS = np.array([800, 2500, 4400, 6000, 7900])


@pytest.mark.parametrize("device", DEVICES)
def test_point_cells_synapses_and_inputs_follow_jlems(device):
    results = simulate(nb.from_neuroml(HERE / "points.xml"), device)
    for name, values, tolerance in [
        ("w", [0, 4.5751e-12, 6.2383e-11, 1.0845e-10, 1.4317e-10], 1e-13),
        ("out_0", [-0.065, -0.065, -0.057148, -0.051489, -0.050185], 5e-5),
        ("out_1", [-0.065, -0.051272, -0.041865, -0.045411, -0.05272], 5e-5),
        ("out_2", [-0.065, -0.06346, -0.064412, -0.063253, -0.064297], 5e-6),
        ("out_3", [-0.065, -0.064839, -0.064722, -0.064703, -0.064646], 5e-6),
        ("R", [1.0, 0.6176, 0.31981, 0.17563, 0.25034], 1e-4),
    ]:
        np.testing.assert_allclose(results[name][TICKS].ravel(), values, rtol=0, atol=tolerance, err_msg=name)
    np.testing.assert_allclose(results["events_0"][:, 0] * 5e-6, [0.016225, 0.025925, 0.03649], atol=3e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_branched_cells_with_a_kinetic_scheme_and_calcium_follow_neuron(device):
    """Both are of first order, so they differ in proportion to the step, which is a tenth of the points' here."""
    results = simulate(nb.from_neuroml(HERE / "cells.xml"), device)
    soma = results["soma"].ravel()
    spikes = np.flatnonzero((soma[1:] > 0) & (soma[:-1] <= 0)) + 1
    np.testing.assert_allclose(spikes, [12079, 35326, 57620, 79861], rtol=3e-4)
    for name, values, tolerance in [
        ("soma", [-0.065708, -0.06683, -0.070027, -0.0089334, -0.049072], 5e-4),
        ("calcium", [0.0001008, 0.0078942, 0.01072, 0.0090523, 0.0086011], 5e-5),
        ("twig", [-0.064869, -0.066025, -0.067547, -0.0061989, -0.053992], 5e-4),
        ("tuft", [-0.059348, -0.050026, -0.048444, -0.05618, -0.054859], 2e-5),
    ]:
        np.testing.assert_allclose(results[name][10 * TICKS].ravel(), values, rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<iafCell", "<oddCell", "the type 'oddCell' is not known"),
        ('C="100pF"', 'C="100mV"', "C is '100mV', but needs a unit of capacitance"),
        ('C="100pF"', 'C="100,5pF"', "not a number with a unit"),
        ('component="quiet"', 'component="quit"', "names 'quit', which no included file defines"),
        ("target[3]/v", "target[4]/v", "the cell 4 of 'target'"),
        ("Networks.xml", "https://example.org/Networks.xml", "is not fetched"),
        ('<Target component="run"/>', "", "there is no Target"),
        ("</Lems>", "", "this is not XML"),
    ],
)
def test_refusals_name_the_file_and_the_cause(old, new, words, tmp_path):
    (tmp_path / "bad.xml").write_text((HERE / "points.xml").read_text().replace(old, new))
    with pytest.raises(nb.InvalidError, match=f"bad.xml: .*{words}"):
        nb.from_neuroml(tmp_path / "bad.xml")


def test_the_command_writes_the_same_configuration_and_spares_the_model(tmp_path):
    shutil.copy(HERE / "points.xml", tmp_path)

    def convert(output):
        command = [sys.executable, "-B", "-m", "neurobatch", "import", "points.xml", "-o", output]
        return subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True).returncode

    assert convert("points.xml") == 2 and convert("points.json") == 0
    assert json.loads((tmp_path / "points.json").read_text()) == nb.from_neuroml(tmp_path / "points.xml")
