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
    """The paper finds a fifth of its circuits pyloric-like and 2.2% pyloric. The sample's standard error is 0.3%."""
    result = run("pyloric_database")["result"]
    assert result["triphasic"].values.mean() == pytest.approx(0.2, abs=0.03)
    assert result["pyloric"].values.mean() == pytest.approx(0.022, abs=0.007)
    assert np.isfinite(result["stopped"].values).mean() > 0.5 and not result["status"].values.any()

    config = json.loads((EXAMPLES / "pyloric_database.json").read_text())
    del config["stop"]
    unstopped = simulate(config | {"only": result["simulation"].values.tolist()})
    stopped = np.isfinite(result["stopped"].values)
    np.testing.assert_array_equal(unstopped["pyloric"][~stopped], result["pyloric"].values[~stopped])
    assert unstopped["pyloric"][stopped].sum() < 0.05 * unstopped["pyloric"].sum()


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


def siegert_rate(g, drive):
    """The stationary rate of Brunel's mean-field theory, in Hz."""
    integrate, optimize, special = (
        pytest.importorskip(f"scipy.{name}") for name in ("integrate", "optimize", "special")
    )

    def excess(rate):
        mean = 20 * drive + 2000 * rate * (1 - g / 4)
        spread = np.sqrt(2 * drive + 200 * rate * (1 + g**2 / 4))
        area, _ = integrate.quad(lambda u: special.erfcx(-u), (10 - mean) / spread, (20 - mean) / spread)
        return 1 / (2 + 20 * np.sqrt(np.pi) * area) - rate

    return 1000 * optimize.brentq(excess, 0.002, 0.1)


def test_brunel(run):
    """The theory holds for asynchronous firing, and only roughly where the network oscillates."""
    names = run("brunel")
    theory = [siegert_rate(6, 4), siegert_rate(5, 2), siegert_rate(4.5, 0.9)]
    assert (abs(names["hertz"] / theory - 1) < [0.1, 0.02, 0.3]).all()
    assert 1000 / (4 * 1.5) < names["rhythm"][0] < 1000 / (2 * 1.5)  # between four and two delays
    assert 10 < names["rhythm"][2] < 40


def test_vogels(run):
    """The refractory time allows 200 Hz."""
    names = run("vogels")
    assert (names["early"] > 140).all() and (names["early"] < 200).all()
    assert 5 < names["late"][0] < names["late"][1] < 20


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


def test_whole_brain(run):
    """The target comes from NumPy, with the Balloon model in its published form."""
    names = run("whole_brain")
    assert names["best"] == pytest.approx(0.3) and names["misfit"].min() < 0.6 * names["misfit"][0]
