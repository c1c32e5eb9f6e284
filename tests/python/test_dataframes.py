"""nb.table and nb.spikes."""

import subprocess

import neurobatch as nb
import numpy as np
import pandas as pd
import pytest
from neurobatch import _table
from paths import BUILD
from python_host import NETWORK, OPTIONS, changed

CONFIG = changed(NETWORK)
CONFIG["measure"] |= {"Z": {"of": "cell.v", "stat": "corr", "neurons": [2, 0]}, "a": {"of": "wave", "stat": "max"}}
CONFIG["readouts"]["fit"]["lambda"] = [1e-5, 0.1, 10]
CONFIG["readouts"]["fit2"] = CONFIG["readouts"]["fit"] | {"lambda": [1]}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "out.zarr"
    nb.run(CONFIG, output=path, **OPTIONS)
    return path


@pytest.fixture(scope="module")
def csv(store):
    path = store.with_suffix(".csv")
    words = [BUILD / "neurobatch", "run", store, "-o", store, "--resume", "--csv", path, "--device", OPTIONS["device"]]
    subprocess.run(words, check=True, capture_output=True)
    return pd.read_csv(path, dtype=str).astype(float)


def test_a_table_is_the_csv(store, csv):
    for source in store, [store], nb.open(store):
        pd.testing.assert_frame_equal(nb.table(source), csv, check_dtype=False, check_exact=True)
    pd.testing.assert_frame_equal(nb.table(nb.run(CONFIG, **OPTIONS)), csv, check_dtype=False)


def test_columns_and_rows_are_picked_a_part_at_a_time(store, csv, monkeypatch):
    monkeypatch.setattr(_table, "_VALUES_AT_A_TIME", 5 * csv.shape[1])
    passes = (csv["cell.bias[1]"] > 1) & (csv["count[1]"] >= 2 * csv["gain"] + 9)
    expected = csv.loc[passes, ["simulation", "count[0]", "count[1]", "count[2]", "Z[2,0]"]].reset_index(drop=True)
    assert 0 < len(expected) < 16
    sizes = []

    def function(part):
        sizes.append(len(part))
        return passes[part["simulation"]]

    for where in "cell.bias[ 1 ] > 1e0 and not (`count[1]` < 2 * abs(gain) + 9)", function:
        pd.testing.assert_frame_equal(nb.table(store, ["count", "Z[2, 0]"], where), expected, check_dtype=False)
    assert sizes == [5, 5, 5, 5, 4]
    assert nb.table(store, "gain", "status != 0").shape == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"columns": ["v"]}, "no column 'v'; choose from: simulation, gain_index"),
        ({"where": "count > 1"}, r"no column 'count'.*count\[0\], \.\.\."),
        ({"where": "gain + 1"}, "true or false"),
        ({"where": "gain >"}, "cannot work out 'gain >'"),
    ],
)
def test_a_bad_choice_is_explained(store, arguments, words):
    with pytest.raises(nb.InvalidError, match=words):
        nb.table(store, **arguments)


def test_spikes():
    """A ramp of slope k passes 0.9 in the tick that starts at 1 / k - dt, and starts again."""
    cell = {"size": 2, "state": {"v": 0}, "equations": ["dv/dt = i * (1 + index(k))"]}
    cell["spike"] = {"when": "v > 0.9", "reset": ["v = 0"]}
    config = {"version": 1, "dt": 0.25, "duration": 1.25, "method": "euler", "populations": {"cell": cell}}
    result = nb.run(config | {"batch": [{"axis": "k", "count": 2}], "record": {"r": {"spikes": "cell"}}}, **OPTIONS)
    expected = pd.DataFrame({"time": [0.25, 0.75, 0.75], "simulation": [1, 0, 1], "neuron": 1})
    pd.testing.assert_frame_equal(nb.spikes(result, "r"), expected)
    pd.testing.assert_frame_equal(nb.spikes(nb.unstack(result)), expected)
    np.testing.assert_array_equal(nb.spikes(result.sel(simulation=[1]))["time"], [0.25, 0.75])
    with pytest.raises(nb.UnknownNameError, match="no spike record 'status'; choose from: r"):
        nb.spikes(result, "status")


def test_drawn_parameters_stand_in_the_result(tmp_path):
    def drawn(per="simulation"):
        return {"value": "uniform(1, 2)", "per": per}

    parameters = {"g": drawn(), "fixed": drawn([]), "plain": {"value": 1, "per": "simulation"}, "swept": drawn()}
    cell = {
        "size": 3,
        "parameters": parameters,
        "state": {"x": 0},
        "precise": ["x"],
        "equations": ["dx/dt = g * fixed * plain * swept"],
    }
    many = {"size": 33, "parameters": {"g": drawn()}, "state": {"x": "g + gain"}}
    config = {"version": 1, "dt": 1, "duration": 1, "method": "euler", "parameters": {"gain": drawn("trial")}}
    config |= {"populations": {"cell": cell, "many": many}, "measure": {"x": {"of": "cell.x", "stat": "max"}}}
    config["batch"] = [{"axis": "a", "set": {"cell.swept": [1, 2]}}, {"axis": "trial", "count": 3}]
    with nb.Batch(config, **OPTIONS) as batch:
        expected = {name: batch[name] for name in ("gain", "cell.g")}
    for output in None, tmp_path / "out.zarr":
        result = nb.run(config, output=output, **OPTIONS)
        assert {name for name, array in result.coords.items() if array.attrs["kind"] == "drawn"} == set(expected)
        for name, values in expected.items():
            np.testing.assert_array_equal(result[name], values)
        assert nb.unstack(result)["cell.g"].dims == ("a", "trial", "cell_neuron")
    words = [BUILD / "neurobatch", "run", output, "-o", output, "--resume", "--csv", "-"]
    heading = subprocess.run(words, check=True, capture_output=True, text=True).stdout.split()[0].split(",")
    assert heading == list(nb.table(result)) and heading[-5:] == ["status", "gain", *(f"cell.g[{k}]" for k in range(3))]
