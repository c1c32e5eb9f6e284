"""What `neurobatch run` writes: the store and the table, whole, in slices and in shards."""

import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from abi import Batch
from cli_support import (
    DEMO,
    DEVICE,
    ENVIRONMENT,
    FIXTURES,
    NETWORK,
    assert_same_data,
    attributes,
    contents,
    open_result,
    result_of,
    room_for,
    run,
    run_words,
    write_config,
)
from paths import CACHE, LIBRARY, SOURCE

RAMP = {
    "version": 1,
    "dt": 1,
    "duration": 10,
    "method": "euler",
    "populations": {"cell": {"parameters": {"slope": 0}, "state": {"x": 0}, "equations": ["dx/dt = slope"]}},
    "batch": [{"axis": "steepness", "set": {"cell.slope": {"linspace": [0, 999, 1000]}}}],
    "record": {"x": {"of": "cell.x"}},
    "measure": {"end": {"of": "cell.x", "stat": "last"}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("whole")


@pytest.fixture(scope="module")
def whole(folder):
    return result_of(NETWORK, folder / "out.zarr", "--csv", folder / "out.csv")


def test_demo_opens_without_a_warning_and_has_the_known_rates(tmp_path):
    done = run(DEMO, tmp_path / "out.zarr")
    result = open_result(tmp_path / "out.zarr")
    assert done.stderr == ""
    assert result.attrs["complete"] is True
    rate = result.rate.squeeze().set_index(simulation=["cell.i_ext", "cell.g_k"]).unstack()
    # The classical f-I curve: silent up to 6.2 uA/cm2, then periods of 14.64 ms at 10 and 11.57 ms at 20.
    np.testing.assert_allclose(rate.sel({"cell.g_k": 36, "cell.i_ext": [0, 5, 10, 20]}), [0, 0, 68.3, 86.4], atol=1)
    summary = next(line.split() for line in done.stdout.splitlines() if line.startswith("rate"))
    np.testing.assert_allclose([float(word) for word in summary[1:]], [0, rate.mean(), rate.max()], rtol=1e-3)
    rates = result.rate.values.ravel()
    assert f"rate is lowest in simulation {rates.argmin()}, and highest in {rates.argmax()}\n" in done.stdout
    assert result.attrs["device_name"] in done.stdout and "neuron ticks/s" in done.stdout


def test_store_holds_what_the_abi_gives(whole):
    batch = Batch(str(LIBRARY), device=DEVICE, cache_dir=str(CACHE))
    batch.configure(NETWORK.read_text())
    description = batch.describe()
    kinds = {name: array["kind"] for name, array in description["arrays"].items()}
    expected = batch.step(80, tuple(name for name in kinds if kinds[name] in ("record", "ticks", "spikes")))
    expected |= {name: batch.get(name) for name in kinds if kinds[name] in ("measure", "readout", "status")}
    batch.close()
    assert set(whole.data_vars) == {name for name in expected if kinds[name] != "ticks"}
    assert len(expected["raster"]) > 500 and len(expected["few"]) > 5
    for name, values in expected.items():
        array = description["arrays"][name]
        assert (whole[name].shape, whole[name].dtype) == (values.shape, array["dtype"])
        assert (list(whole[name].dims), whole[name].attrs["kind"]) == (array["dims"], array["kind"])
        np.testing.assert_allclose(whole[name], values, rtol=1e-7 if values.dtype == float else 0, atol=1e-12)
    assert whole.attrs["digest"] == description["digest"]
    assert whole.attrs["version"] == description["version"]
    assert whole.attrs["device"] == description["device"]
    assert whole.attrs["configuration"] == NETWORK.read_text()


def test_coordinates(whole):
    gain, weight, trial = np.indices((4, 3, 2)).reshape(3, -1)
    expected = {
        "simulation": np.arange(24),
        "gain_index": gain,
        "weight": weight,
        "trial": trial,
        "gain": np.array([1, 1.5, 2, 4])[gain],
        "syn.w[0,2]": np.array([0, 0.1, 0.3])[weight],
        "v.tick": np.arange(80),
        "v_time": np.arange(80) / 2,
        "some.tick": np.arange(4, 60, 3),
        "some_time": np.arange(2, 30, 1.5),
        "some_simulation": np.array([21, 3, 4, 12]),
        "some_neuron": np.array([2, 0]),
        "late.tick": np.arange(0),
        "late_time": np.zeros(0),
        "raster_time": whole.raster.values[:, 0] / 2,
        "few_time": whole.few.values[:, 0] / 2,
        "silence_time": np.zeros(0),
        "first_neuron": np.array([2, 1]),
        "together_neuron": np.array([0, 2]),
        "together_other": np.array([0, 2]),
        "fit_lambda": np.array([0.5, 2]),
    }
    assert set(whole.coords) == set(expected)
    for name, values in expected.items():
        np.testing.assert_array_equal(whole[name].values, values, strict=True)
    assert whole.attrs["axes"][0] == {
        "name": "gain",
        "count": 4,
        "stride": 6,
        "index": "gain_index",
        "targets": ["gain"],
    }


def test_each_array_has_the_metadata_that_the_root_repeats(whole, folder):
    root = json.loads((folder / "out.zarr/zarr.json").read_text())["consolidated_metadata"]["metadata"]
    assert set(os.listdir(folder / "out.zarr")) == {*root, "zarr.json"} == {*whole.variables, "zarr.json"}
    for name, metadata in root.items():
        assert json.loads((folder / "out.zarr" / name / "zarr.json").read_text()) == metadata


def test_table_has_a_row_for_each_simulation_with_every_digit(whole, folder):
    with open(folder / "out.csv", newline="") as file:
        header, *rows = csv.reader(file)
    columns = dict(zip(header, np.array(rows, float).T, strict=True))
    assert header[:6] == ["simulation", "gain_index", "weight", "trial", "gain", "syn.w[0,2]"]
    assert len(header) == 6 + 3 + 2 + 1 + 4 + 2 + 2 + 1 and np.isnan(columns["first[1]"]).any()
    for name, values in {
        "syn.w[0,2]": whole["syn.w[0,2]"],
        "count[1]": whole["count"][:, 1],
        "first[1]": whole["first"].sel(first_neuron=1),
        "level": whole.level[:, 0],
        "together[0,2]": whole.together[:, 0, 1],
        "fit.test_error[0.5]": whole["fit.test_error"].sel(fit_lambda=0.5),
        "status": whole.status,
    }.items():
        np.testing.assert_array_equal(columns[name], values)


def test_table_on_standard_output_stands_alone(whole, folder, tmp_path):
    done = run(NETWORK, tmp_path / "out.zarr", "--csv", "-")
    assert done.stdout.splitlines()[0] == (folder / "out.csv").read_text().splitlines()[0]
    assert len(done.stdout.splitlines()) == 25 and "speed" in done.stderr


@pytest.mark.parametrize("held", [8, 1])
def test_slices_give_the_same_bits(whole, tmp_path, held):
    done = run(NETWORK, tmp_path / "out.zarr", *room_for(held))
    assert f"in {24 // held} slices" in done.stdout and done.stderr == ""
    result = open_result(tmp_path / "out.zarr")
    assert_same_data(result, whole)
    assert result.attrs == whole.attrs


def part_of(whole, simulations):
    listed = [number for number in whole.some_simulation.values if number in simulations]
    spikes = {f"{name}_spike": np.isin(whole[name][:, 1], simulations) for name in ("raster", "few")}
    return whole.sel(simulation=simulations, some_simulation=listed).isel(spikes)


@pytest.mark.parametrize(
    ("setting", "parts"),
    [
        ("seed=7", [range(4), range(4, 9), range(9, 14), range(14, 19), range(19, 24)]),
        ("slice=[3, 22]", [range(3, 12), range(12, 22)]),
        ("only=[0, 1, 3, 4, 5, 7, 8, 9, 10, 12, 15, 16, 21]", [[0, 1, 3, 4, 5, 7], [8, 9, 10, 12, 15, 16, 21]]),
    ],
)
def test_shards_are_equal_parts_of_the_whole(whole, tmp_path, setting, parts):
    digests = set()
    for k, part in enumerate(parts):
        words = ["--set", setting, "--shard", f"{k}/{len(parts)}", *room_for(3)]
        shard = result_of(NETWORK, tmp_path / f"{k}.zarr", *words)
        assert_same_data(shard, part_of(whole, list(part)))
        assert (shard.attrs["shard"], shard.attrs["batch_simulations"]) == ([k, len(parts)], 24)
        digests.add(shard.attrs["digest"])
    assert len(digests) == 1


def test_no_ticks_at_all(tmp_path):
    result = result_of(NETWORK, tmp_path / "out.zarr", "--duration", "0", *room_for(8))
    assert result.v.shape == (0, 24, 3) and result.raster.shape == (0, 3)
    assert (result["count"] == 0).all() and result.level.isnull().all()


@pytest.mark.parametrize("words", [[], ["--memory-limit", "9K"]])
def test_records_across_many_chunks(tmp_path, words):
    config = write_config(tmp_path / "ramp.json", RAMP)
    result = result_of(config, tmp_path / "out.zarr", "--duration", "2503", *words)
    assert len(os.listdir(tmp_path / "out.zarr/x")) > 3
    np.testing.assert_array_equal(result.x[:, :, 0], np.outer(np.arange(2503), np.arange(1000)))


def test_more_spikes_than_one_chunk_are_merged_in_order(tmp_path):
    cell = {"size": 7, "state": {"x": 0}, "spike": {"when": "1"}}
    config = RAMP | {"populations": {"cell": cell}, "batch": [{"axis": "trial", "count": 101}], "duration": 401}
    config["record"] = {"raster": {"spikes": "cell"}}
    done = run(write_config(tmp_path / "busy.json", config), tmp_path / "out.zarr", "--memory-limit", "6K")
    assert " slices" in done.stdout
    np.testing.assert_array_equal(open_result(tmp_path / "out.zarr").raster, np.indices((401, 101, 7)).reshape(3, -1).T)


def peak_memory(words):
    """In KiB. A child's peak starts at its parent's size, so the parent is a small process."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1)[2])"
    return int(subprocess.check_output([sys.executable, "-S", "-c", script, *words], env=ENVIRONMENT))


def test_memory_does_not_grow_with_duration(tmp_path):
    config, output = write_config(tmp_path / "ramp.json", RAMP), tmp_path / "out.zarr"
    run(config, output)  # so that no compiler is measured
    short, long = (
        peak_memory(run_words(config, output, "--overwrite", "-q", "--duration", ticks, "--memory-limit", "4M"))
        for ticks in (3000, 30000)
    )
    shutil.rmtree(output)
    assert long - short < 16 * 1024, "the longer record is 103 MiB larger"


def test_names_that_collide_or_mean_something_to_zarr(tmp_path):
    config = RAMP | {
        "parameters": {"x_time": 0},
        "populations": {"zarr": {"parameters": {"json": 0}, "state": {"x": 0}, "equations": ["dx/dt = json + x_time"]}},
        "batch": [
            {"axis": "status", "set": {"\tzarr .\njson": [1, 2]}, "description": '"../x",\n=1+1 \\ \u00b5'},
            {"axis": "x", "set": {"x_time": [10]}},
        ],
        "record": {"x": {"of": "zarr.x"}},
        "measure": {"x_index": {"of": "zarr.x", "stat": "last"}},
    }
    path = write_config(tmp_path / "odd.json", config)
    result = result_of(path, tmp_path / "out.zarr", "--csv", tmp_path / "out.csv")
    assert sorted(os.listdir(tmp_path)) == ["odd.json", "out.csv", "out.zarr"]
    assert json.loads(result.attrs["configuration"]) == config
    assert result.x.dims[0] == "x_time_"
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "simulation,status_index,x_index_,zarr.json_,x_time,x_index,status",
        "0,0,0,1,10,99,0",
        "1,1,0,2,10,108,0",
    ]


@pytest.mark.parametrize("name", ["../up", "a/b", "=1+1", 'a"b', "", "x" * 300])
def test_names_that_are_no_names_reach_no_path(tmp_path, name):
    for change in [
        {"measure": {name: RAMP["measure"]["end"]}},
        {"batch": [{"axis": name, "count": 2}]},
        {"batch": [{"axis": "a", "set": {f"cell.slope{name}x": [1]}}]},
    ]:
        run(write_config(tmp_path / "bad.json", RAMP | change), tmp_path / "out.zarr", status=2)
        assert os.listdir(tmp_path) == ["bad.json"]


def test_failed_simulations_are_counted_on_standard_error(tmp_path):
    config = json.loads((SOURCE / "tests/cases/cells/one_simulation_diverges.json").read_text())
    ticks = sum(action.get("ticks", 0) for action in config["run"])
    path = write_config(tmp_path / "diverges.json", config["config"])
    done = run(path, tmp_path / "out.zarr", "--quiet", "--duration", ticks * config["config"]["dt"])
    status = open_result(tmp_path / "out.zarr").status.values
    assert done.stdout == "" and np.count_nonzero(status) == 1
    assert f"1 of {len(status)} simulations failed, number {status.argmax()} first" in done.stderr


def test_a_result_of_format_1_is_still_read(whole, tmp_path):
    """The fixture is never made again: every release must read it, and write what it holds."""
    store = shutil.copytree(FIXTURES / "format_1.zarr", tmp_path / "old.zarr")
    old = open_result(store)
    config = tmp_path / "old.json"
    config.write_text(old.attrs["configuration"])
    before = contents(store)
    run(config, store, "--resume", "--csv", tmp_path / "old.csv")
    assert contents(store) == before
    assert (tmp_path / "old.csv").read_text() == (FIXTURES / "format_1.csv").read_text()
    new = result_of(config, tmp_path / "new.zarr")
    xr.testing.assert_allclose(new[list(old.variables)], old, rtol=1e-3, atol=1e-4)
    for key in set(attributes(store)) - {"neurobatch_format", "version", "device", "device_name", "coordinates"}:
        assert new.attrs[key] == old.attrs[key]
