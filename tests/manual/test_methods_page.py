"""The figures and the advice of doc/methods.md."""

import re

import numpy as np
import pytest
from pages import configurations
from paths import SOURCE
from simulate import simulate

PAGE = SOURCE / "doc/methods.md"
SPINE, NOISE = configurations(PAGE)


@pytest.mark.parametrize("method", ["euler", "exp_euler", "staggered", "rk2", "rk4", "rosenbrock"])
def test_a_column_of_the_table_of_errors(method):
    percent = re.search(rf"^\| `{method}` \| \S+% \| \S+% \| (\S+)% \|", PAGE.read_text(), re.MULTILINE)[1]
    cell = {"model": "hodgkin_huxley", "parameters": {"i_ext": 10}}
    config = {"dt": 0.05, "duration": 2100, "method": method, "populations": {"cell": cell}}
    interval = simulate(config | {"measure": {"isi": {"spikes": "cell", "stat": "isi_mean", "from": 100}}})["isi"]
    assert 100 * (interval.item() / 14.6383 - 1) == pytest.approx(float(percent), abs=0.015)


@pytest.mark.parametrize("method", ["rosenbrock", "exp_euler"])
def test_a_conductance_as_a_sum_is_implicit_and_a_current_is_not(method):
    assert simulate(SPINE | {"method": method})["settled"].item() == pytest.approx(-56, abs=0.01)
    neck = SPINE["projections"]["neck"] | {"equations": ["post.gv_in += 900 * (pre.v - post.v)"]}
    assert simulate(SPINE | {"method": method, "projections": {"neck": neck}})["status"] == 1


def test_the_variance_of_noise_is_exact_at_a_long_tick():
    assert simulate(NOISE)["spread"].item() == pytest.approx(2, rel=0.03)


def test_slow_states_stall_in_float32_unless_they_are_precise():
    cell = {
        "size": 2,
        "parameters": {"tau": [20, 2000], "goal": -65},
        "state": {"v": -70, "g": -70},
        "equations": ["dv/dt = (goal - v) / tau", "dg/dt = (goal - g) / tau"],
        "precise": ["g"],
    }
    config = {"dt": 0.01, "duration": 20000, "method": "exp_euler", "populations": {"cell": cell}}
    results = simulate(config, warns="'v' has a time constant of 2e+05 ticks")
    np.testing.assert_allclose(-65 - results["cell.v"][0], [0.008, 0.8], rtol=0.1)
    np.testing.assert_allclose(results["cell.g"], -65, atol=0.002)


def test_a_switched_leak():
    """exp_euler takes its slope from whichever branch holds."""
    cell = {"size": 2, "parameters": {"tau": 10}, "state": {"v": [-1, 1]}, "equations": ["dv/dt = -min(v, 0) / tau"]}
    results = simulate({"dt": 5, "duration": 10, "method": "exp_euler", "populations": {"cell": cell}})
    np.testing.assert_allclose(results["cell.v"][0], [-np.exp(-1), 1], rtol=1e-5)
