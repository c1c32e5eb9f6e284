"""The labels of an axis's table, as coordinates: in memory, in a store, in shards and in the CSV."""

import csv
import json

import neurobatch as nb
import numpy as np
import pytest
import xarray as xr
from python_host import OPTIONS, assert_same_result, python

KINDS = ["slow", "größer 𝜏", '=SUM(A1), "so"']
TABLE = '''\
,kind,cell.slope,Drug / bath,../end_time,cell_neuron
first,slow,1,none,a,a
2nd,größer 𝜏,2,TTX,b,b
third,"=SUM(A1), ""so""",3,,c,c
'''


@pytest.fixture
def config(tmp_path):
    (tmp_path / "kinds.csv").write_text(TABLE, encoding="utf-8")
    cell = {"size": 2, "parameters": {"slope": 0}, "state": {"x": 0}, "precise": ["x"], "equations": ["dx/dt = slope"]}
    document = {
        "version": 1,
        "dt": 1,
        "duration": 4,
        "method": "euler",
        "populations": {"cell": cell},
        "batch": [{"axis": "trial", "count": 2}, {"axis": "kind", "file": "kinds.csv"}],
        "record": {"end": {"of": "cell.x", "from": 3}},
    }
    (tmp_path / "config.json").write_text(json.dumps(document))
    return tmp_path / "config.json"


def command(config, *words):
    python(
        "-m", "neurobatch", "run", config, "--device", OPTIONS["device"], "--cache-dir", OPTIONS["cache_dir"], *words
    )


def test_labels_are_coordinates_in_memory_in_a_store_and_in_shards(config, tmp_path):
    result = nb.run(config, **OPTIONS)
    assert result.attrs["axes"][1]["labels"] == ["kind_label", "kind", "Drug_bath", "end_time", "cell_neuron_"]
    assert list(result.coords["kind"].values) == 2 * KINDS
    assert list(result.coords["kind_label"].values) == 2 * ["first", "2nd", "third"]
    assert list(result.coords["Drug_bath"].values) == 2 * ["none", "TTX", ""]
    assert_same_result(nb.run(config, output=tmp_path / "all.zarr", **OPTIONS), result)
    assert list(xr.open_zarr(tmp_path / "all.zarr", chunks=None)["kind"].values) == 2 * KINDS
    (tmp_path / "shards").mkdir()
    for k in range(2):
        command(config, "-o", tmp_path / f"shards/{k}.zarr", "--shard", f"{k}/2")
    assert_same_result(nb.open(tmp_path / "shards"), result)
    result.to_netcdf(tmp_path / "all.nc")
    assert list(xr.load_dataset(tmp_path / "all.nc")["kind"].values) == 2 * KINDS


def test_labels_with_the_name_of_their_axis_label_its_dimension(config):
    result = nb.run(config, **OPTIONS)
    for part in result, result.isel(simulation=[1, 2, 3]):
        grid = nb.unstack(part)
        assert grid["Drug_bath"].dims == ("kind",) and list(grid["kind"].values) == KINDS
        np.testing.assert_array_equal(grid["end"].sel(kind=KINDS[1], trial=0), [[6, 6]])


def test_labels_stay_text_in_the_csv(config, tmp_path):
    command(config, "-o", tmp_path / "a.zarr", "--csv", tmp_path / "a.csv", "--set", "only=[1, 5]")
    with open(tmp_path / "a.csv", encoding="utf-8") as file:
        rows = [(row["kind"], row["kind_index"], row["cell.slope"]) for row in csv.DictReader(file)]
    assert rows == [(KINDS[1], "1", "2"), ("'" + KINDS[2], "2", "3")]


def test_a_store_is_not_resumed_under_other_labels(config, tmp_path):
    nb.run(config, output=tmp_path / "a.zarr", **OPTIONS)
    (tmp_path / "kinds.csv").write_text(TABLE.replace("TTX", "APV"), encoding="utf-8")
    with pytest.raises(nb.InvalidError, match="other files"):
        nb.run(config, output=tmp_path / "a.zarr", resume=True, **OPTIONS)


def test_words_under_the_name_of_a_target_draw_a_warning(config, tmp_path):
    (tmp_path / "kinds.csv").write_text("cell.x,cell.slope\n0,one\n1,two\n")
    with pytest.warns(nb.NeurobatchWarning, match="'cell.slope' holds text such as 'one'"):
        nb.run(config, **OPTIONS)
