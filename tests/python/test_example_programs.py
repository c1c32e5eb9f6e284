"""The programs in examples/ reach what made their data."""

import re

import numpy as np
import pytest
from paths import SOURCE
from python_host import python


def test_cma_recovers_the_conductances():
    pytest.importorskip("cma")
    pairs = re.findall(r"found (\S+), hidden (\S+)", python(SOURCE / "examples/fit_with_cma.py"))
    found, hidden = np.array(pairs, float).T
    assert len(found) == 3
    np.testing.assert_allclose(found, hidden, rtol=0.01)


def test_the_network_learns_its_table():
    printed = python(SOURCE / "examples/train_on_table.py")
    loss, variance = map(float, re.search(r"unseen rows: loss (\S+), variance (\S+)", printed).groups())
    assert loss < 0.05 * variance


@pytest.mark.parametrize(("program", "tolerance"), [("fit_many_starts", 0.002), ("fit_spikes", 0.1)])
def test_a_fit_finds_the_true_values(program, tolerance):
    pytest.importorskip("cma")
    printed = python(SOURCE / f"examples/{program}.py")
    fitted, true = np.array(re.findall(r"fitted (\S+), true (\S+)", printed), float).T
    assert len(true) == 5
    np.testing.assert_allclose(fitted, true, rtol=tolerance)


def test_the_densities_along_a_dendrite_are_found():
    errors = re.findall(r"largest error is (\S+)%", python(SOURCE / "examples/fit_dendrite.py"))
    assert len(errors) == 2 and max(map(float, errors)) < 2


def test_the_spiking_classifier_learns_as_it_does_in_plain_jax():
    pytest.importorskip("jax")
    printed = python(SOURCE / "examples/train_spiking.py", "--plain-jax")
    ours, theirs = map(float, re.findall(r"(\S+)% of the held-out", printed))
    first, other = map(float, re.findall(r"epoch  0: loss (\S+)", printed))
    assert first == pytest.approx(other, rel=0.01) and ours > max(80, theirs - 5)
