"""Follows examples/README.md: each example runs whole, and shows what it claims."""

import json
import re

import numpy as np
import pytest
from pages import follow
from paths import SOURCE
from simulate import simulate

xr = pytest.importorskip("xarray")
pytest.importorskip("zarr")
EXAMPLES = SOURCE / "examples"
PAGE = (EXAMPLES / "README.md").read_text()
INDEX, *SECTIONS = PAGE.split("\n## ")


@pytest.fixture
def run(tmp_path):
    def run_section(name):
        (tmp_path / "examples").symlink_to(EXAMPLES)
        (section,) = (text for text in SECTIONS if f"run examples/{name}.json" in text)
        return follow(INDEX + "\n" + section, tmp_path)

    return run_section


def test_the_index_has_every_example():
    for path in EXAMPLES.iterdir():
        assert path.name in ("README.md", "__pycache__") or f"`{path.name}" in INDEX


def test_every_configuration_has_a_test_here():
    for path in EXAMPLES.glob("*.json"):
        assert f"test_{path.stem}" in globals()


def test_hh_sweep():
    """At 36 mS/cm2, repetitive firing sets in abruptly at 6.26 uA/cm2, and 10 uA/cm2 give 68 Hz."""
    config = json.loads((EXAMPLES / "hh_sweep.json").read_text())
    results = simulate(config | {"only": [19 * current + 12 for current in (12, 13, 20)]})
    assert results["cell.g_k"].ravel().tolist() == [36] * 3
    np.testing.assert_allclose(results["rate"].ravel(), [0, 55, 68], atol=1)


def test_pyloric_database(run):
    """The paper finds a fifth of its circuits pyloric-like, and periods of 1 to 2 s in the lobster."""
    names = run("pyloric_database")
    chosen = names["pyloric"]
    assert 0.1 < len(chosen) / 300 < 0.3
    assert 1000 < names["period"][chosen].mean() < 2100
    assert 0.25 < names["duty"][chosen, 0].mean() < 0.45


def test_gamma_synchrony(run):
    names = run("gamma_synchrony")
    hertz, synchrony = names["hertz"], names["synchrony"]
    assert (np.diff(hertz) > 0).all() and 20 < hertz[synchrony.argmax()] < 80
    assert synchrony.max() > 4 * max(synchrony[0], synchrony[-1])


def test_stdp(run):
    names = run("stdp")
    weak, *middle, strong = names["histograms"].T
    assert (np.minimum(weak, strong) > middle[1]).all() and strong[0] > 3 * strong[-1]
    assert names["result"]["early_spikes"].min() > 100
    np.testing.assert_allclose(names["output_hertz"], 35, atol=12)


def test_stiff_network(run, tmp_path):
    """Against rk4 at a tick that is short enough for it."""
    printed = run("stiff_network")["printed"]
    result = xr.open_zarr(tmp_path / "stiff.zarr")
    assert not result["count"].values[0, 1:].any() and result["count"].values[-1].all()
    streamed = np.array([line.split() for line in re.findall(r"^ *\d+(?: +\S+){8}$", printed, re.MULTILINE)], float)
    np.testing.assert_allclose(streamed[:, 1:], result["v"].values[:, -1].reshape(12, -1, 8).max(axis=1), atol=0.06)
    assert streamed[streamed[:, 1] > 0, 0].tolist()[:8] == [*range(100, 500, 50)] and streamed[-1, 1:].max() < -60

    config = json.loads((EXAMPLES / "stiff_network.json").read_text()) | {"method": "rk4", "record": {}}
    assert simulate(config | {"duration": 130})["status"].all()
    fine = simulate(config | {"dt": 0.001, "duration": 130})
    np.testing.assert_allclose(result["first"].values[-1], fine["first"][-1], atol=0.3)


def test_fit_sweeps(run):
    names = run("fit_sweeps")
    assert names["fitted"] == pytest.approx({"c_m": 150, "g_l": 8, "g_h": 12, "tau_h": 60}, rel=0.1)
    assert 0.08 < names["result"]["loss"].min() < 0.16


def test_echo_state(run):
    names = run("echo_state")
    errors = names["errors"]
    assert 0.8 < names["radii"][errors.argmin()] < 1.2
    assert 50 * errors.min() < min(errors[0], errors[-1])


def test_neural_mass(run):
    names = run("neural_mass")
    assert (float(names["closest"]["coupling"]), float(names["closest"]["speed"])) == (0.5, 6)
    assert names["distance"].min() < 0.07**2
