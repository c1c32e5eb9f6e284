"""NumPy arrays where a configuration takes a list or a file."""

import json
import tempfile

import neurobatch as nb
import numpy as np
import pandas as pd
import pytest
from neurobatch._config import Config
from python_host import DECAY, OPTIONS, changed, decayed

RANDOM = np.random.default_rng(1)
WEIGHTS, SERIES = RANDOM.random((20, 20), np.float32).T, RANDOM.random((300, 2))
GAINS, PAIRS = RANDOM.random(400), RANDOM.integers(0, 20, (200, 2))
OWN, ONLY, DELAYS = RANDOM.random((400, 20)), np.arange(50, 350), RANDOM.integers(0, 3, (20, 20))

# The parameters "file" and "values" look like keys, and must not be taken for them.
EVERYWHERE = {
    "version": np.int64(1),
    "dt": np.float32(1),
    "duration": 3,
    "method": "euler",
    "parameters": {"gain": 1, "file": "2 * gain"},
    "inputs": {"a": {"values": SERIES}, "b": {"file": SERIES[:5, 0]}, "c": SERIES[:, 1]},
    "populations": {
        "cell": {
            "size": 20,
            "parameters": {"values": {"value": OWN, "per": "sample"}},
            "state": {"x": {"file": np.arange(20) > 9}},
            "receives": ["net"],
            "equations": ["dx/dt = file * values + net + a[1] + b + c"],
        }
    },
    "models": {"dense": {"parameters": {"w": WEIGHTS}, "equations": ["post.net += w * pre.x"]}},
    "projections": {
        "all": {"from": "cell", "to": "cell", "model": "dense", "delay": DELAYS},
        "few": {"from": "cell", "to": "cell", "connect": {"pairs": PAIRS}, "equations": ["post.net += pre.x"]},
    },
    "batch": [{"axis": "sample", "set": {"gain": GAINS}}],
    "only": ONLY,
    "measure": {"last": {"of": "cell.x", "stat": "last", "neurons": np.array([3, 1])}},
}


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    yield
    assert not list((tmp_path / "temporary").iterdir())


def test_large_arrays_bypass_the_json_text_and_arrive_whole(temporary):
    assert len(Config.read(EVERYWHERE, {}).text) < 1500
    with nb.Batch(EVERYWHERE, **OPTIONS) as batch:
        arrived = {name: batch[name] for name in batch}
        batch.step(1)
        after_a_tick = batch["cell.x"]
    for name, expected in {"a": SERIES, "b": SERIES[:5, 0], "c": SERIES[:, 1], "gain": GAINS[ONLY]}.items():
        np.testing.assert_array_equal(arrived[name], expected)
    np.testing.assert_array_equal(arrived["all.w"][0], WEIGHTS)
    np.testing.assert_array_equal(arrived["all.delay"][0], DELAYS)
    x = (np.arange(20) > 9) * 1.0
    net = x @ WEIGHTS + np.bincount(PAIRS[:, 1], x[PAIRS[:, 0]], 20)
    inputs = 2 * SERIES[0, 1] + SERIES[0, 0]
    np.testing.assert_allclose(after_a_tick, x + 2 * GAINS[ONLY, None] * OWN[ONLY] + net + inputs, rtol=1e-5)


def test_they_reach_a_store_and_slices_too(temporary, tmp_path):
    pytest.importorskip("zarr")
    whole = nb.run(EVERYWHERE, **OPTIONS)
    limit = nb.plan(EVERYWHERE, **OPTIONS)["memory"]["device_bytes"] * 3 // 4
    assert whole.equals(nb.run(EVERYWHERE, memory_limit=limit, **OPTIONS))
    assert whole.equals(nb.run(EVERYWHERE, output=tmp_path / "out.zarr", **OPTIONS))


def test_the_files_go_after_a_refusal_too(temporary):
    with pytest.raises(nb.InvalidError, match="method"):
        nb.Batch(EVERYWHERE | {"method": "guess"}, **OPTIONS)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, lambda table: pd.DataFrame(table).to_records(index=False)])
def test_a_table_in_memory_makes_an_axis(kind):
    taus = np.array([3.0, 5, 7, 9])
    result = nb.run(changed(DECAY, batch=[{"axis": "slowness", "file": kind({"cell.tau": taus})}]), **OPTIONS)
    np.testing.assert_allclose(result["top"], decayed(19, tau=taus[:, None]))


def test_without_files_large_arrays_go_as_lists():
    config = changed(DECAY, batch=[{"axis": "slowness", "set": {"cell.tau": GAINS}}])
    assert nb.plan(config, allow_files=False, **OPTIONS)["simulations"] == len(GAINS)


def test_paths_are_relative_to_the_configuration_or_to_base_dir(tmp_path):
    pytest.importorskip("zarr")
    (tmp_path / "taus.csv").write_text("cell.tau\n3\n5\n7\n9\n")
    config = changed(DECAY, batch=[{"axis": "slowness", "file": "taus.csv"}])
    (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8-sig")
    for result in (
        nb.run(tmp_path / "config.json", duration=2, **OPTIONS),
        nb.run(json.dumps(config), base_dir=tmp_path, **OPTIONS),
        nb.run(config, base_dir=tmp_path, output=tmp_path / "out.zarr", **OPTIONS),
    ):
        assert list(result["cell.tau"]) == [3, 5, 7, 9]


@pytest.mark.parametrize(
    "value, words",
    [
        (np.where(np.arange(500) == 7, np.nan, 1), r"has nan at \[7\]"),
        (np.array([1, np.inf]), r"has inf at \[1\]"),
        ([1, float("nan")], "/1: nan"),
        (np.ones(3, complex), "complex"),
        (np.ma.masked_equal([1, 2], 2), "masked"),
        ({1, 2}, "a set"),
    ],
)
def test_what_is_no_number_is_refused_with_its_place(value, words):
    with pytest.raises(nb.InvalidError, match=f"^/batch/0/set/cell.tau.*{words}"):
        nb.plan(changed(DECAY, batch=[{"axis": "slowness", "set": {"cell.tau": value}}]), **OPTIONS)
