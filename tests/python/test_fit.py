"""nb.fit, and a Simulator that is made from a configuration."""

import neurobatch as nb
import numpy as np
import pytest
from neurobatch import _fit
from python_host import OPTIONS
from scipy.integrate import solve_ivp
from scipy.special import exprel

pytest.importorskip("cma")
pytestmark = pytest.mark.filterwarnings("error")
CURRENTS = [-5, -2, 1, 10, 30]


def recording(current, g_na=135, g_k=31, g_l=0.42):
    """Hodgkin and Huxley's equations, solved by SciPy."""

    def rates(v):
        opening = [1 / exprel(-(v + 40) / 10), 0.07 * np.exp(-(v + 65) / 20), 0.1 / exprel(-(v + 55) / 10)]
        closing = [4 * np.exp(-(v + 65) / 18), 1 / (1 + np.exp(-(v + 35) / 10)), 0.125 * np.exp(-(v + 65) / 80)]
        return np.array(opening), np.array(closing)

    def slopes(_, state):
        (v, m, h, n), (a, b) = state, rates(state[0])
        ionic = g_na * m**3 * h * (v - 50) + g_k * n**4 * (v + 77) + g_l * (v + 54.4)
        return [current - ionic, *(a - (a + b) * state[1:])]

    a, b = rates(-65)
    return solve_ivp(slopes, (0, 10), [-65, *(a / (a + b))], t_eval=np.arange(100) / 10, rtol=1e-9).y[0]


@pytest.mark.parametrize("method", ["search", "gradient"])
def test_conductances_are_recovered_from_five_sweeps(method):
    config = {
        "version": 1,
        "dt": 0.01,
        "duration": 10,
        "method": "rk2",
        "inputs": {"recorded": {"values": np.transpose([recording(current) for current in CURRENTS]), "dt": 0.1}},
        "populations": {"cell": {"model": "hodgkin_huxley", "parameters": {"e_l": -54.4}}},
        "batch": [{"axis": "sweep", "set": {"cell.i_ext": CURRENTS}}],
        "measure": {"loss": {"of": "(cell.v - recorded[index(sweep)])^2", "stat": "mean", "every": 0.1}},
    }
    bounds = {"cell.g_na": (50, 200), "cell.g_k": (10, 60), "cell.g_l": (0.01, 2)}
    found = nb.fit(config, bounds, method=method, candidates=16, **OPTIONS)
    assert found.parameters == pytest.approx({"cell.g_na": 135, "cell.g_k": 31, "cell.g_l": 0.42}, rel=0.01)
    assert found.history["loss"].is_monotonic_decreasing and found.history["loss"].iloc[-1] == found.loss


def drifting(**keys):
    """x ends at a + b + noise, where b is drawn, and the simulation fails where a is below 1."""
    cell = {
        "size": 2,
        "parameters": {"a": 1, "b": {"value": "uniform(0, 1)", "per": "simulation"}},
        "state": {"x": 0},
        "equations": ["dx/dt = sqrt(a - 1)^2 + 1 + b + 0.1 * xi"],
    }
    return {
        "version": 1,
        "dt": 0.5,
        "duration": 1,
        "method": "euler",
        "precision": "float64",
        "populations": {"cell": cell},
        "batch": [{"axis": "candidate", "count": 2}, {"axis": "trial", "count": 3}],
        "measure": {"end": {"of": "cell.x", "stat": "final"}},
        "scores": {"loss": "mean((end - 4 - i)^2)"},
    } | keys


@pytest.mark.parametrize("method", ["search", "gradient"])
def test_every_candidate_has_the_configurations_own_draws_and_failures_are_worst(method):
    offsets = nb.run(drifting(), **OPTIONS)["end"].values.mean(axis=0) - 1
    found = nb.fit(drifting(), {"cell.a": (-2, 9), "cell.a[1]": (1.5, 9)}, method=method, **OPTIONS)
    assert list(found.parameters.values()) == pytest.approx([4, 5] - offsets, abs=1e-4)
    assert nb.run(drifting(), set=found.parameters, **OPTIONS)["loss"].mean() == pytest.approx(found.loss)


def test_ctrl_c_gives_the_best_so_far(monkeypatch):
    def interrupt(bar, fraction):
        if fraction >= 0.3:
            raise KeyboardInterrupt

    monkeypatch.setattr(_fit.Progress, "update", interrupt)
    with pytest.warns(nb.NeurobatchWarning, match="interrupted after 3 rounds"):
        found = nb.fit(drifting(), {"cell.a": (1, 9)}, rounds=10, **OPTIONS)
    assert len(found.history) == 3 and found.parameters["cell.a"] == pytest.approx(4, abs=0.5)


@pytest.mark.parametrize(
    ("keys", "bounds", "words"),
    [
        ({}, {"cell.a": (2, 1)}, "bounds of 'cell.a'"),
        ({}, {"cell.aa": (1, 2)}, "did you mean"),
        ({}, {"cell.a[:]": (1, 2)}, "one by one"),
        ({"scores": {}}, {"cell.a": (1, 2)}, "the loss 'loss'.*end"),
        ({"only": [1]}, {"cell.a": (1, 2)}, "'only'"),
        ({"scores": {"loss": "log(-1 - sum(end^2))"}}, {"cell.a": (1, 2)}, "no candidate had a finite loss"),
    ],
)
def test_refusals(keys, bounds, words):
    with pytest.raises(nb.Error, match=words):
        nb.fit(drifting(**keys), bounds, rounds=2, **OPTIONS)


def test_a_simulator_widens_a_configuration_and_names_its_features():
    config = drifting(batch=[], record={"x": {"of": "cell.x", "neurons": [1]}})
    simulate = nb.Simulator(config, ["cell.a[:]", "cell.b"], ["end", "loss", "x"], rows=100, **OPTIONS)
    assert simulate.parameters == ["cell.a[0]", "cell.a[1]", "cell.b"]
    assert simulate.features == ["end[0]", "end[1]", "loss", "x[0,0]", "x[1,0]"]
    features = simulate(np.tile([2, 3, 10], (400, 1)))
    np.testing.assert_allclose(features.mean(axis=0), [12, 13, 64, 0, 6.5], rtol=0.005)
    np.testing.assert_allclose(features[:100, :2].std(axis=0), 0.1, rtol=0.25)
