"""The whole catalogue in float32 under every method: it stays finite, and fires as it does at a much shorter tick."""

import json

import numpy as np
import pytest
from paths import SOURCE
from simulate import DEVICES, simulate

MODELS = {path.stem: json.loads(path.read_text()) for path in sorted(SOURCE.glob("schemas/models/*.json"))}
METHODS = ["euler", "exp_euler", "rk2", "rk4", "rosenbrock"]
# For each simulation: no input, a moderate one, a strong one.
CURRENTS = {
    "hodgkin_huxley": [0, 10, 50],
    "lif": [0, 20, 1000],
    "izhikevich": [0, 10, 100],
    "adex": [0, 1000, 4000],
    "wang_buzsaki": [0, 1, 20],
    "morris_lecar": [0, 100, 200],
    "stomatogastric": [0, 50, 300],
    "rate": [0, 1, 1e6],
    "wilson_cowan": [0, 1.25, 1e3],
    "jansen_rit": [0, 220, -1e5],
    "pospischil": [0, 3, 10],
    "hopf": [0, 1, 1e3],
    "wong_wang": [0, 0.1, 100],
    "balloon": [0, 1, 100],
}
# Projection: its source and target.
ENDS = {
    "graded": ("stomatogastric", "sink"),
    "gap_junction": ("wang_buzsaki", "sink"),
    "weighted_sum": ("rate", "sink"),
    "delta": ("poisson", "sink"),
    "alpha": ("pospischil", "sink"),
    "nmda": ("pospischil", "sink"),
    "stdp": ("adex", "sink"),
    "tsodyks_markram": ("izhikevich", "sink"),
}
SPIKING = [name for name in CURRENTS if "spike" in MODELS[name]]


def run(device, method, dt, names, projections=(), **extra):
    populations = {name: {"model": name} for name in names} | extra
    config = {
        "dt": dt,
        "duration": 1000,
        "method": method,
        "populations": populations,
        "projections": {name: {"model": name, "from": ENDS[name][0], "to": ENDS[name][1]} for name in projections},
        "batch": [{"axis": "drive", "set": {f"{name}.i_ext": CURRENTS[name] for name in names}}],
        "measure": {f"{name}_count": {"spikes": name, "stat": "count"} for name in SPIKING if name in populations},
    }
    if "balloon" in names:
        config["measure"]["bold"] = {"of": "balloon.bold", "stat": "max"}
    return simulate(config, device)


@pytest.fixture(scope="module")
def fine():
    return run("cpu", "rk4", 0.0025, SPIKING)


def assert_fires_alike(results, fine, names, tolerance):
    assert not results["status"].any()
    for name in names:
        slack = 3 if name == "stomatogastric" else 1  # the last spikes of a burst hang by a thread
        np.testing.assert_allclose(
            results[f"{name}_count"], fine[f"{name}_count"], rtol=tolerance, atol=slack, err_msg=name
        )


def test_every_model_is_tried_here_and_described():
    assert {*CURRENTS, *ENDS, "poisson"} == set(MODELS)
    page = (SOURCE / "doc/catalogue.md").read_text()
    for name, model in MODELS.items():
        assert "Units: " in model["description"]
        section = page.split(f"### `{name}`")[1].split("\n#")[0]
        for parameter, value in model["parameters"].items():
            assert parameter == "i_ext" or f"`{parameter}` {value}" in section.replace(" = ", " ").replace('"', "")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", METHODS)
def test_at_the_usual_tick(fine, method, device):
    results = run(device, method, 0.025, CURRENTS, ENDS, poisson={"model": "poisson"}, sink={"model": "lif"})
    assert_fires_alike(results, fine, SPIKING, 0.01 if "rk" in method else 0.08)
    assert (results["graded.s"] >= 0).all() and (results["graded.s"] <= 1).all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", METHODS[1:])
def test_runaway_upstrokes_at_a_long_tick(fine, method, device):
    """Unguarded, the sharp cell's exponential overflows, and rosenbrock damps the upstrokes."""
    sharp = {"model": "adex", "parameters": {"delta_t": 0.1, "i_ext": 1000, "v_peak": 20}}
    results = run(device, method, 0.25, ["adex", "izhikevich"], sharp=sharp)
    assert_fires_alike(results, fine, ["adex", "izhikevich"], 0.1)
    assert (abs(results["sharp.w"] - 400) < 200).all()
