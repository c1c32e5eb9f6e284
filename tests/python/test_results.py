"""nb.run, nb.open and nb.unstack."""

import json
import re
import shutil
import signal
import subprocess
import sys
import types

import neurobatch as nb
import numpy as np
import pytest
import xarray as xr
from neurobatch import _in_memory, _progress, _run
from neurobatch._library import command_path
from python_host import (
    DECAY,
    ENVIRONMENT,
    NETWORK,
    OPTIONS,
    TAUS,
    assert_same_result,
    changed,
    decayed,
    python,
    wait_until,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def whole():
    return nb.run(NETWORK, **OPTIONS)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """The command line's: whole.zarr, and shards/0.zarr to 2.zarr."""
    pytest.importorskip("zarr")
    folder = tmp_path_factory.mktemp("stores")
    (folder / "shards").mkdir()
    (folder / "network.json").write_text(json.dumps(NETWORK))
    command = [command_path(), "run", "-q", "network.json", "--device", OPTIONS["device"]]
    for words in (["-o", "whole.zarr"], *(["-o", f"shards/{k}.zarr", "--shard", f"{k}/3"] for k in range(3))):
        subprocess.run([*command, "--cache-dir", OPTIONS["cache_dir"], *words], cwd=folder, check=True)
    return folder


def test_a_result_has_the_values_and_coordinates_of_the_closed_form():
    result = nb.run(DECAY, duration=4, **OPTIONS)
    assert result["x"].dims == ("x_time", "simulation", "cell_neuron")
    np.testing.assert_allclose(result["x"], [decayed(k) for k in range(8)])
    np.testing.assert_array_equal(result["x_time"], np.arange(8) / 2)
    np.testing.assert_array_equal(result["top"].coords["cell.tau"], TAUS)
    assert nb.run(DECAY, duration=0, **OPTIONS)["x"].shape == (0, 4, 3)


def test_run_gives_what_the_command_line_stores(whole, stores):
    assert whole["count"].min() > 0 and len(whole["raster"]) == whole["count"].sum()
    assert_same_result(whole, xr.open_zarr(stores / "whole.zarr", chunks=None))
    assert_same_result(whole, nb.open(stores / "whole.zarr"))


@pytest.mark.parametrize("held", [{}, {"slice": [2, 22]}, {"only": [0, 1, 5, 6, 7, 8, 10, 13, 17, 20, 22, 23]}])
def test_a_batch_too_large_for_memory_runs_in_slices_with_the_same_bits(whole, held, monkeypatch):
    config, slices = NETWORK | held, []
    at_once = nb.run(config, **OPTIONS)
    assert at_once["v"].equals(whole["v"].sel(simulation=at_once["simulation"]))
    limit = nb.plan(config, **OPTIONS)["memory"]["device_bytes"] - 1
    with pytest.raises(nb.NoMemoryError):
        nb.Batch(config, memory_limit=limit, **OPTIONS)
    join = _in_memory.join
    monkeypatch.setattr(_in_memory, "join", lambda parts: slices.extend(parts) or join(parts))
    assert_same_result(nb.run(config, memory_limit=limit, **OPTIONS), at_once)
    assert len(slices) > 1


def test_short_steps_give_the_same_bits(whole, monkeypatch):
    monkeypatch.setattr(_in_memory, "_FRAME_BYTES", 1000)
    assert_same_result(nb.run(NETWORK, **OPTIONS), whole)


def test_records_of_one_tick_that_do_not_fit_make_shorter_slices():
    records = {f"x{k}": {"of": "cell.x"} for k in range(12)}
    config = changed(DECAY, batch=[{"axis": "trial", "count": 1000}], record=records, duration=1.5)
    plan = nb.plan(config, **OPTIONS)["memory"]
    assert plan["frame_bytes_per_tick"] > plan["device_bytes"]
    result = nb.run(config, memory_limit=plan["device_bytes"], **OPTIONS)
    np.testing.assert_allclose(result["x11"][2], np.tile(decayed(2, tau=4), (1000, 1)))


def test_a_result_too_large_for_memory_is_refused_at_once():
    with pytest.raises(nb.NoMemoryError, match="give `output`"):
        nb.run(NETWORK, duration=1e13, **OPTIONS)


@pytest.mark.parametrize(
    "arguments", [{"resume": True}, {"slices": 2}, {"duration": -1}, {"output": "x", "resume": True, "overwrite": True}]
)
def test_arguments_that_make_no_sense_are_refused(arguments):
    with pytest.raises(nb.InvalidError):
        nb.run(DECAY, **arguments, **OPTIONS)


def test_output_is_a_store_of_the_command_line(whole, stores, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "DELAY", 0)
    output = tmp_path / "-a b.zarr"
    assert_same_result(nb.run(NETWORK, output=output, progress=True, memory_limit=1e9, **OPTIONS), whole)
    assert "%" in capsys.readouterr().err
    with pytest.raises(nb.InvalidError, match="overwrite=True"):
        nb.run(NETWORK, output=output, **OPTIONS)
    with pytest.raises(nb.InvalidError, match="another duration"):
        nb.run(NETWORK, output=output, duration=3, resume=True, **OPTIONS)
    assert_same_result(nb.run(NETWORK, output=output, resume=True, **OPTIONS), whole)
    assert nb.run(NETWORK, output=output, duration=3, overwrite=True, **OPTIONS).attrs["ticks"] == 30


@pytest.mark.parametrize("to_store", [False, True])
def test_doubts_and_failed_simulations_are_warned_of_once(to_store, tmp_path):
    output = pytest.importorskip("zarr") and tmp_path / "out.zarr" if to_store else None
    config = changed(DECAY, parameters={"idle": 1}, batch=[{"axis": "slowness", "set": {"cell.tau": [2, 0, 8, 0]}}])
    with pytest.warns(nb.NeurobatchWarning) as caught:
        result = nb.run(config, output=output, **OPTIONS)
    doubt, failure = (str(warning.message) for warning in caught)
    assert "idle" in doubt and failure.startswith("2 of 4 simulations failed, number 1 first")
    assert list(result["status"]) == [0, 1, 0, 1]


def test_the_time_left_does_not_count_the_start_up(monkeypatch, capsys):
    """After 3 s of start-up, the work takes 30 s."""
    clock = [0]
    monkeypatch.setattr(_progress, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))
    bar = _progress.Progress(True)
    for clock[0] in 3.1, 3.6, 5:
        bar.update((clock[0] - 3) / 30)
    assert re.findall(r"(\S+) left", capsys.readouterr().err) == ["0:00:28"]


def test_progress_rises_through_the_slices(monkeypatch):
    fractions = []
    monkeypatch.setattr(_run.Progress, "update", lambda bar, fraction: bar._shown and fractions.append(fraction))
    limit = nb.plan(NETWORK, **OPTIONS)["memory"]["device_bytes"] - 1
    nb.run(NETWORK, memory_limit=limit, progress=True, **OPTIONS)
    assert len(fractions) > 1 and fractions == sorted(fractions) and fractions[-1] == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_store_run_ends_with_its_python_process_and_can_be_resumed(number, tmp_path):
    pytest.importorskip("zarr")
    output, config = tmp_path / "out.zarr", changed(DECAY, duration=1e15)
    script = f"""if True:
        import signal, neurobatch
        signal.signal(signal.SIGINT, signal.default_int_handler)
        neurobatch.run({config}, output={str(output)!r}, **{OPTIONS})"""
    environment = ENVIRONMENT | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-B", "-c", script], env=environment, stderr=subprocess.PIPE) as process:
        wait_until((output / "zarr.json").exists)
        process.send_signal(number)
        assert (b"KeyboardInterrupt" in process.stderr.read()) == (number == signal.SIGINT)
    wait_until(lambda: subprocess.run(["flock", "--nonblock", output, "true"]).returncode == 0)
    with pytest.raises(nb.InvalidError, match="unfinished"):
        nb.open(output)
    assert np.isnan(nb.open(output, unfinished=True)["top"]).all()


def test_shards_join_into_the_whole(whole, stores):
    paths = [stores / f"shards/{k}.zarr" for k in (2, 0, 1)]
    for source in (paths, stores / "shards", f"{stores}/shards/*.zarr"):
        assert_same_result(nb.open(source), whole)
    picks = {"simulation": [23, 1, 1, 9], "v_time_": slice(None, None, -7), "cell_neuron": 1, "raster_spike": [5, 0]}
    assert_same_result(nb.open(paths).isel(picks), whole.isel(picks))
    assert nb.open(paths)["v"][3, 9, 2].item() == whole["v"][3, 9, 2].item()
    assert nb.open(paths)["v"][:, :0].values.shape == (97, 0, 3)


def test_joining_and_unstacking_read_only_what_is_asked_for(whole, stores, tmp_path):
    shutil.copytree(stores / "shards", tmp_path / "shards")
    for name in ("v", "raster"):
        for chunk in (tmp_path / "shards/0.zarr" / name).rglob("*"):
            if chunk.is_file() and chunk.name != "zarr.json":
                chunk.write_bytes(b"damaged")
    result = nb.open(tmp_path / "shards")
    assert result["v"][:, 8:].equals(whole["v"][:, 8:])
    assert nb.unstack(result)["v"].sel(gain=3).equals(nb.unstack(whole)["v"].sel(gain=3))
    with pytest.raises(ValueError):
        result["v"].load()


def test_what_does_not_belong_together_is_not_joined(stores, tmp_path):
    first, second = stores / "shards/0.zarr", stores / "shards/1.zarr"
    with pytest.warns(nb.NeurobatchWarning, match=r"1 of 3 shards are missing \(2\)"):
        assert nb.open([first, second]).sizes["simulation"] == 16

    def altered(**attributes):
        shutil.copytree(second, tmp_path / "other.zarr", dirs_exist_ok=True)
        metadata = json.loads((second / "zarr.json").read_text())
        metadata["attributes"] |= attributes
        (tmp_path / "other.zarr/zarr.json").write_text(json.dumps(metadata))
        return [first, tmp_path / "other.zarr"]

    for paths, words in [
        (lambda: [first, first], "same simulations"),
        (lambda: [second, stores / "whole.zarr"], "same simulations"),
        (lambda: altered(digest="0"), "different configurations"),
        (lambda: altered(ticks=1), "different durations"),
        (lambda: altered(complete=False), "unfinished"),
        (lambda: altered(neurobatch_format=3), "format 3"),
        (lambda: [], "empty"),
        (lambda: stores / "network.json", "not a result"),
        (lambda: tmp_path / "none.zarr", "no such result"),
    ]:
        with pytest.raises(nb.Error, match=words):
            nb.open(paths())


def test_unstack_gives_each_axis_a_dimension(whole):
    grid = nb.unstack(whole)
    assert grid["v"].dims == ("v_time_", "gain", "count_index", "trial", "cell_neuron")
    assert list(grid["gain"]) == [1, 1.5, 2, 3] and list(grid["trial"]) == [0, 1]
    assert grid["cell.bias[1]"].dims == ("count_index",) and list(grid["v_time"]) == [0, 0.1, 0.2]
    one = grid.sel(gain=2, count_index=1, trial=1)
    assert one["simulation"] == 15
    np.testing.assert_array_equal(one["v"], whole["v"][:, 15])
    np.testing.assert_array_equal(grid["few"], whole["few"])


def test_unstack_fills_what_a_slice_lacks(whole):
    grid = nb.unstack(whole.isel(simulation=slice(9, 14)))
    assert list(grid["gain"]) == [1.5, 2] and list(grid["cell.bias[1]"]) == [1, 2, 3]
    counts = grid["count"].values.reshape(12, 3)
    np.testing.assert_array_equal(counts[3:8], whole["count"][9:14])
    assert np.isnan(counts[:3]).all() and np.isnan(counts[8:]).all()


def test_the_module_is_the_command_line_too():
    assert nb.__version__ in python("-m", "neurobatch", "--version")
    assert {"run", "check", "plot", "fmu"} <= set(python("-m", "neurobatch", "--help").split())
    assert json.loads(python("-m", "neurobatch", "schema")) == nb.schema()
    assert all(hasattr(nb, name) for name in nb.__all__)
