"""Bins, scores and `stopped` reach every host: memory, a store, its CSV, a picture and an FMU."""

import csv
import json

import neurobatch as nb
import numpy as np
import pytest
from python_host import OPTIONS, assert_same_result, python

# A neuron fires in the ticks that its period divides, and stops at the first test after its fourth spike.
CONFIG = {
    "version": 1,
    "dt": 0.5,
    "duration": 10.5,
    "method": "euler",
    "time_unit": "s",
    "parameters": {"period": 1},
    "populations": {"cell": {"spike": {"when": "every(period)"}}},
    "batch": [{"axis": "k", "set": {"period": [0.5, 2, 5]}}],
    "record": {"bins": {"spikes": "cell", "every": 2, "from": 1}},
    "measure": {"count": {"spikes": "cell", "stat": "count"}},
    "scores": {"loss": "(count - 3)^2"},
    "stop": {"when": "count >= 4", "every": 4},
}
STOPPED, LOSS = [4, 8, np.nan], [25, 1, 0]
BINS = [[4, 1, 0], [np.nan, 1, 0], [np.nan, 1, 1], [np.nan, np.nan, 0]]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    return tmp_path / "config.json"


def test_in_memory_in_a_store_and_in_the_csv(path, tmp_path):
    result = nb.run(path, **OPTIONS)
    np.testing.assert_array_equal(result["bins"].squeeze(), BINS)
    assert result["bins_time"].values.tolist() == [1, 3, 5, 7] and result["stopped"].attrs["unit"] == "s"
    np.testing.assert_array_equal(nb.table(result)[["loss", "stopped"]].T, [LOSS, STOPPED])
    words = ["--device", OPTIONS["device"], "--cache-dir", OPTIONS["cache_dir"], "--checkpoint-every", "1e-9"]
    python("-m", "neurobatch", "run", path, "-o", tmp_path / "a.zarr", "--csv", tmp_path / "a.csv", *words)
    assert_same_result(nb.open(tmp_path / "a.zarr"), result)
    with open(tmp_path / "a.csv", encoding="utf-8") as file:
        rows = [[float(row[name] or "nan") for name in ("loss", "stopped")] for row in csv.DictReader(file)]
    np.testing.assert_array_equal(np.transpose(rows), [LOSS, STOPPED])
    assert nb.run(path, set={"stop.every": 2}, **OPTIONS)["stopped"][0] == 2
    assert {"loss", "stopped"} <= set(nb.verify(CONFIG | {"duration": 9}, **OPTIONS).index)


def test_in_a_picture():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    figure = nb.plot(nb.run(CONFIG, **OPTIONS), scale="linear")
    drawn = [np.asarray(line.get_ydata(), float) for axes in figure.axes for line in axes.lines]
    pyplot.close(figure)
    for values in (LOSS, STOPPED, np.transpose(BINS)[1]):
        assert any(np.array_equal(line, values, equal_nan=True) for line in drawn)


def test_in_an_fmu(path, tmp_path, monkeypatch):
    fmpy = pytest.importorskip("fmpy")
    monkeypatch.setenv("NEUROBATCH_FMU_OPTIONS", json.dumps(OPTIONS))
    python("-m", "neurobatch", "fmu", path, "-o", tmp_path / "a.fmu")
    last = fmpy.simulate_fmu(str(tmp_path / "a.fmu"), stop_time=10.5, output_interval=1.5)[-1]
    np.testing.assert_array_equal([last["loss"], last["stopped"]], [LOSS, STOPPED])
