"""nb.verify and `neurobatch verify`."""

import json
import subprocess
import warnings

import neurobatch as nb
import numpy as np
import pytest
from paths import BUILD, CACHE, SOURCE
from python_host import DECAY, DEVICE, OPTIONS, changed

pytestmark = pytest.mark.filterwarnings("error")


def model(equations, state, measure, **keys):
    config = {"version": 1, "dt": 1, "duration": 100, "method": "euler"}
    return config | {"populations": {"cell": {"state": state, "equations": equations}}, "measure": measure, **keys}


def verified(config, **keys):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return nb.verify(config, **keys, **OPTIONS), "\n".join(str(warning.message) for warning in caught)


def test_a_sound_model_passes_whatever_the_size_of_the_batch():
    trials = {"/batch/-": {"axis": "trial", "count": 10**8}, "record": None}
    changes = nb.verify(SOURCE / "examples/hh_sweep.json", set=trials, **OPTIONS)
    assert list(changes.index) == ["rate"] and list(changes.columns) == ["half_dt", "float64"]
    assert changes.to_numpy().max() < 0.02
    taken = np.array(changes.attrs["simulations"]) // 10**8
    assert (taken[0], taken[-1]) == (0, 1158) and len(set(taken // 19)) == 16 and len(set(taken % 19)) > 8


def test_a_coarse_tick_shows_with_eulers_error():
    changes, said = verified(DECAY, duration=2)
    coarse, fine = 1 - 0.75**3, 1 - 0.875**6  # at t = 1.5, for tau = 2
    assert changes.loc["top"].tolist() == pytest.approx([1 - fine / coarse, 0])
    assert "'top' changes by 4.66% under half the tick" in said
    words = [BUILD / "neurobatch", "verify", "-", "--duration", "2", "--device", DEVICE, "--cache-dir", CACHE]
    done = subprocess.run(words, input=json.dumps(DECAY), capture_output=True, text=True, check=True)
    assert done.stdout.split()[-6:] == ["measure", "half_dt", "float64", "top", "0.0466", "0"] and said in done.stderr


def test_inputs_and_sums_keep_their_times():
    measures = {"sum": {"of": "cell.x + wave", "stat": "sum"}, "never": {"of": "wave", "stat": "max", "from": 200}}
    changes = nb.verify(model(["dx/dt = wave"], {"x": 0}, measures, inputs={"wave": np.arange(100)}), **OPTIONS)
    assert changes.loc["sum"].tolist() == [0, 0] and changes.loc["never"].isna().all()


def test_a_stalled_state_shows_even_if_no_measure_reads_it():
    measures = {"gain": {"of": "cell.x - 1", "stat": "last"}}
    changes, said = verified(model(["dx/dt = 2e-8 * x", "dy/dt = 2e-8 * x"], {"x": 1, "y": 2}, measures, duration=1e4))
    assert changes.loc["gain"].tolist() == [0, 1]
    assert "'cell.y' stalls in float32" in said and "'gain' changes by 100% under float64" in said


def test_a_state_at_rest_has_not_stalled_unless_it_rests_in_the_wrong_place():
    config = model(["dx/dt = (1.001 - x) / tau"], {"x": 1}, {"x": {"of": "cell.x", "stat": "last"}}, duration=2e4)
    assert not verified(config | {"parameters": {"tau": 1e3}})[1]
    slow = {"/parameters/tau": 2e5, "cell.x": 0.9, "duration": 4e6}
    assert "'cell.x' stalls" in verified(config, set=slow)[1]


def test_a_drifting_kinetic_scheme_shows():
    scheme = ["dc/dt = 0.1 * o - 2 * c", "do/dt = 2 * c - 0.1 * o"]
    config = model(scheme, {"c": 1, "o": 0}, {"total": {"of": "cell.c + cell.o", "stat": "last"}}, dt=0.25)
    assert verified(config, set={"method": "exp_euler"})[0].loc["total", "half_dt"] > 0.05
    assert nb.verify(config, set={"method": "rosenbrock"}, **OPTIONS).to_numpy().max() < 1e-4


@pytest.mark.parametrize("trials", [1, 1000])
def test_noise_is_compared_by_statistics(trials):
    """Under Euler's method the variance is 1 / (2 - dt)."""
    measures = {stat: {"of": "cell.x", "stat": stat} for stat in ("mean", "std")}
    config = model(["dx/dt = -x + xi"], {"x": 0}, measures, duration=4000, batch=[{"axis": "trial", "count": trials}])
    changes, said = verified(config)
    assert "compares statistics" in said and "'std' changes" in said and "'mean' changes" not in said
    assert changes.loc["std", "half_dt"] == pytest.approx(1 - 1.5**-0.5, abs=0.01)
    assert not changes["float64"].any() and 0 < changes.loc["std", "noise"] < 0.02
    assert not verified(config, set={"method": "exp_euler"})[0]["half_dt"].any()


def test_failures_records_and_nothing_to_compare():
    changes, said = verified(changed(DECAY, measure={}, record={"x": {"of": "cell.x"}}, dt=6, duration=12000))
    assert list(changes.index) == ["x_mean", "x_std"] and changes["half_dt"].tolist() == [1, 1]
    assert "1 of 4 simulations failed as configured" in said
    with pytest.raises(nb.InvalidError, match="nothing to compare"):
        nb.verify(changed(DECAY, measure={}, record={}), **OPTIONS)
