"""Chunks that are lost or damaged: --resume names them, and never calls such a store complete."""

import json
import shutil
import tarfile

import numpy as np
import pytest
import xarray as xr
from cli_support import FIXTURES, NETWORK, attributes, contents, open_result, run, stepwise, stop_when, write_config

DAMAGES = {
    "missing": lambda path: path.unlink(),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-8]),
    "flipped": lambda path: path.write_bytes(bytes([path.read_bytes()[0] ^ 1]) + path.read_bytes()[1:]),
}


def damage(path, how):
    """Gives the words with which it must be named."""
    DAMAGES[how](path)
    return f"{path}, a chunk of '{path.parent.name}', is {'missing' if how == 'missing' else 'damaged'}"


@pytest.fixture(scope="module")
def originals(tmp_path_factory, faulty):
    """Slices have 8 simulations, and so have the chunks of the record `v`."""
    folder = tmp_path_factory.mktemp("originals")
    run(NETWORK, folder / "whole.zarr", *stepwise(), env=faulty())
    stop_when(folder / "stopped.zarr", faulty, lambda at: at["first"] == 16 and 1 < at["tick"] < 6)
    return folder


@pytest.fixture
def whole(originals, tmp_path):
    return shutil.copytree(originals / "whole.zarr", tmp_path / "whole.zarr")


@pytest.fixture
def stopped(originals, tmp_path):
    return shutil.copytree(originals / "stopped.zarr", tmp_path / "stopped.zarr")


@pytest.fixture
def released(tmp_path):
    """Format 1, stopped in its second slice. Like format_1.zarr, which is its end, it is never made again."""
    with tarfile.open(FIXTURES / "format_1_unfinished.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = tmp_path / "format_1_unfinished.zarr"
    return write_config(tmp_path / "old.json", json.loads(attributes(store)["configuration"])), store


def test_plain_xarray_notices_a_changed_chunk(whole):
    damage(whole / "count/c.0.0", "zeroed")
    with pytest.raises(ValueError, match="checksum"):
        open_result(whole)


def test_long_chunks_that_are_written_in_parts_have_zarrs_checksum(tmp_path):
    config = {"version": 1, "dt": 1, "duration": 1301, "method": "euler", "batch": [{"axis": "k", "count": 1001}]}
    config["populations"] = {"cell": {"state": {"x": "index(k)"}, "equations": ["dx/dt = 1"]}}
    run(write_config(tmp_path / "ramp.json", config | {"record": {"x": {"of": "cell.x"}}}), tmp_path / "out.zarr")
    x = open_result(tmp_path / "out.zarr")["x"]
    assert [codec.to_dict()["name"] for codec in x.encoding["compressors"]] == ["crc32c"]
    np.testing.assert_array_equal(x[..., 0], np.add.outer(np.arange(1301), np.arange(1001)))


@pytest.mark.parametrize(
    ("chunk", "how"),
    [("v/c.0.1.0", "missing"), ("raster/c.0.0", "zeroed"), ("status/c.0", "zeroed"), ("raster_time/c.0", "cut")],
)
def test_a_complete_store_that_is_not_whole_is_refused(whole, tmp_path, chunk, how):
    words = damage(whole / chunk, how)
    before = contents(tmp_path)
    said = run(NETWORK, whole, *stepwise(), "--resume", "--csv", tmp_path / "out.csv", status=2).stderr
    assert words in said and "--overwrite" in said and contents(tmp_path) == before


@pytest.mark.parametrize(
    ("chunk", "how", "first"),
    [
        ("v/c.0.0.0", "missing", 0),
        ("v/c.0.1.0", "zeroed", 8),
        ("v/c.0.2.0", "flipped", 16),
        ("some/c.0.0.0", "missing", 3),
        ("count/c.0.0", "missing", 0),
        ("gain/c.0", "cut", 0),
        ("simulation/c.0", "zeroed", None),
        ("v_time/c.0", "missing", None),
    ],
)
def test_an_unfinished_store_is_mended(stopped, whole, faulty, chunk, how, first):
    words = damage(stopped / chunk, how)
    said = run(NETWORK, stopped, *stepwise(), "--resume", env=faulty()).stderr
    assert words in said and ("run again" not in said if first is None else f"from number {first} on" in said)
    assert contents(stopped) == contents(whole)


def test_an_array_that_has_lost_its_folder_is_mended(stopped, whole, faulty):
    shutil.rmtree(stopped / "level")
    assert "'level', is missing" in run(NETWORK, stopped, *stepwise(), "--resume", env=faulty()).stderr
    assert contents(stopped) == contents(whole)


def test_a_kill_while_mending_loses_nothing(stopped, whole, faulty, tmp_path):
    damage(stopped / "v/c.0.1.0", "zeroed")
    for at in range(1, 40, 3):
        store = shutil.copytree(stopped, tmp_path / f"{at}.zarr")
        run(NETWORK, store, *stepwise(), "--resume", env=faulty(at, 9), status=-9)
        run(NETWORK, store, *stepwise(), "--resume", env=faulty())
        assert contents(store) == contents(whole), f"after a kill at call {at}"


def test_spikes_that_wait_for_the_end_are_checked_too(stopped, whole, faulty):
    spool = max((stopped / ".neurobatch").glob("spikes.*"), key=lambda path: path.stat().st_size)
    damage(spool, "zeroed")
    assert "'raster', is damaged" in run(NETWORK, stopped, *stepwise(), "--resume", env=faulty()).stderr
    assert contents(stopped) == contents(whole)


@pytest.mark.parametrize("lost", [None, "v/c.0.0.0"])
def test_an_unfinished_store_of_format_1_is_resumed(released, lost):
    config, store = released
    assert open_result(store)["status"].values.tolist() == [0, 0, -1]
    words = damage(store / lost, "missing") if lost else "at 85%"
    said = run(config, store, "--resume").stderr
    assert words in said and "start" not in said
    assert (attributes(store)["neurobatch_format"], attributes(store)["complete"]) == (1, True)
    xr.testing.assert_allclose(open_result(store), open_result(FIXTURES / "format_1.zarr"), rtol=1e-3, atol=1e-4)


def test_a_hole_in_a_complete_store_of_format_1_is_named(released, tmp_path):
    store = shutil.copytree(FIXTURES / "format_1.zarr", tmp_path / "old.zarr")
    words = damage(store / "raster/c.0.0", "missing")
    assert words in run(released[0], store, "--resume", status=2).stderr


def test_axis_values_take_little_room(tmp_path):
    """The sweep spans several chunks, which the slices fill in parts, and has one measure that does not shrink."""
    random, names = np.random.default_rng(0), [f"p{k}" for k in range(6)]
    cell = {"parameters": dict.fromkeys(names, 0), "state": {"x": {"value": "uniform(0, 1)", "per": "simulation"}}}
    config = {"version": 1, "dt": 1, "duration": 1, "method": "euler", "precision": "float64"}
    config |= {
        "populations": {"cell": cell},
        "measure": {"y": {"of": " + ".join(f"cell.{name}" for name in [*names, "x"]), "stat": "max"}},
    }
    swept = [
        {f"cell.{name}": random.random(count).tolist() for name in part}
        for part, count in [(names[:3], 30), (names[3:], 20)]
    ]
    config["batch"] = [{"axis": "a", "set": swept[0]}, {"axis": "b", "set": swept[1]}, {"axis": "trial", "count": 1001}]
    store = tmp_path / "out.zarr"
    said = run(write_config(tmp_path / "sweep.json", config), store, "--memory-limit", "30M").stdout
    sizes = {path.name: sum(chunk.stat().st_size for chunk in path.glob("c.*")) for path in store.iterdir()}
    assert sum(sizes.values()) < 1.05 * sizes["y"] and "slices" in said
    result = open_result(store)
    np.testing.assert_array_equal(result["cell.p4"], np.tile(np.repeat(swept[1]["cell.p4"], 1001), 30))
    np.testing.assert_array_equal(result["trial"], np.arange(600600) % 1001)
    assert f"{float(result['y'].mean()):.4g}" in said
