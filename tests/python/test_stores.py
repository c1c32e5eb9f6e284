"""What nb.open gives is what the run wrote, or an error."""

import json
import pickle
import shutil
import tarfile

import neurobatch as nb
import numpy as np
import pytest
import xarray as xr
from paths import SOURCE
from python_host import DECAY, NETWORK, OPTIONS, assert_same_result, changed, decayed

pytest.importorskip("zarr")
pytestmark = pytest.mark.filterwarnings("error")


def with_tau(tau):
    return changed(DECAY, batch=[{"axis": "slowness", "set": {"cell.tau": [tau] * 4}}])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "out.zarr"
    nb.run(NETWORK, output=path, **OPTIONS)
    return path


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out.zarr")


@pytest.mark.parametrize("chunk", ["v/c.0.0.0", "status/c.0", "raster/c.0.0", "simulation/c.0"])
def test_a_missing_chunk_is_named_on_opening(store, chunk):
    (store / chunk).unlink()
    for source in store, [store], store.parent:
        with pytest.raises(nb.InvalidError, match=f"missing: {chunk};"):
            nb.open(source)


def test_the_rest_of_a_store_with_a_hole_can_be_asked_for(store, original):
    shutil.rmtree(store / "v")
    with pytest.warns(nb.NeurobatchWarning, match="v/c.0.0.0"):
        result = nb.open(store, unfinished=True)
    assert result["v"].isnull().all() and result["count"].equals(nb.open(original)["count"])


def test_a_chunk_that_goes_after_opening_is_named(store):
    result = nb.open(store)
    (store / "count/c.0.0").unlink()
    with pytest.raises(nb.InvalidError, match="count/c.0.0, a chunk of 'count', is missing"):
        result["count"].load()


@pytest.mark.parametrize("chunk", ["v/c.0.0.0", "simulation/c.0"])
@pytest.mark.parametrize(
    "damage", [lambda b: bytes(len(b)), lambda b: b[:-1], lambda b: b"", lambda b: bytes(4), lambda b: b"\1" + b[1:]]
)
def test_a_damaged_chunk_is_named_on_reading(store, chunk, damage):
    (store / chunk).write_bytes(damage((store / chunk).read_bytes()))
    with pytest.raises(nb.InvalidError, match=f"{chunk}, a chunk of .* is damaged"):
        nb.open(store).load()


def test_a_copy_by_xarray_may_leave_out_chunks(tmp_path):
    result = nb.run(DECAY, **OPTIONS)
    with pytest.warns(UserWarning, match="Consolidated"):
        result.to_zarr(tmp_path / "copy.zarr")
    assert not (tmp_path / "copy.zarr/status/c").exists()
    xr.testing.assert_equal(nb.open(tmp_path / "copy.zarr"), result)


def test_stores_of_format_1_open(tmp_path):
    old = shutil.copytree(SOURCE / "tests/cli/format_1.zarr", tmp_path / "old.zarr")
    xr.testing.assert_identical(nb.open(old), xr.open_zarr(old, chunks=None))
    with tarfile.open(SOURCE / "tests/cli/format_1_unfinished.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    begun = nb.open(tmp_path / "format_1_unfinished.zarr", unfinished=True)
    xr.testing.assert_allclose(begun["v"][:, :2], nb.open(old)["v"][:, :2])
    (old / "count/c.0.0").write_bytes(b"short")
    with pytest.raises(nb.InvalidError, match="'count', is damaged"):
        nb.open(old).load()


@pytest.mark.parametrize("name", ["run#2", "run?2", "run;2", "run::2", "ru%6e", "zip::run", "a#b/run", "link/../run"])
def test_a_path_is_no_url(tmp_path, name):
    for folder in "a#b", "a#b/deep":
        (tmp_path / folder).mkdir()
    (tmp_path / "link").symlink_to("a#b/deep")
    nb.run(with_tau(2), output=tmp_path / "run", **OPTIONS)
    for result in nb.run(with_tau(8), output=tmp_path / name, **OPTIONS), nb.open([str(tmp_path / name)]):
        np.testing.assert_allclose(result["x"][5, 0], decayed(5, tau=8))


@pytest.mark.parametrize("later", [with_tau(8), changed(with_tau(2), duration=3)])
def test_a_result_never_takes_on_a_later_runs_numbers(tmp_path, later):
    path = tmp_path / "out.zarr"
    first = nb.run(with_tau(2), output=path, **OPTIONS)
    views = [first, nb.open(path), nb.unstack(nb.open(path)), pickle.loads(pickle.dumps(nb.open(path)))]
    loaded = nb.open(path).load()
    nb.run(later, output=path, overwrite=True, **OPTIONS)
    for view in views:
        with pytest.raises(nb.WrongStateError, match="overwritten"):
            view["x"].load()
    np.testing.assert_allclose(loaded["x"][5, 0], decayed(5, tau=2))


def test_a_result_whose_store_is_gone_raises(store):
    result = nb.open(store)
    store.rename(store.with_name("moved.zarr"))
    with pytest.raises(nb.WrongStateError, match="moved"):
        result["v"].load()


def test_a_result_outlasts_changes_that_leave_its_numbers(store, original):
    result, root = nb.open(store), json.loads((store / "zarr.json").read_text())
    root["attributes"]["note"] = "for figure 2"
    (store / "zarr.json").write_text(json.dumps(root))
    assert_same_result(result, nb.open(original))


@pytest.mark.parametrize("count", [200, 2000])
def test_a_thin_selection_is_not_unstacked(count):
    axes = [{"axis": name, "count": 1000} for name in "abcd"]
    only = np.unique(np.random.default_rng(0).integers(0, 1000**4, count))
    result = nb.run(changed(DECAY, batch=axes, only=only, duration=1), **OPTIONS)
    cells = np.prod([len(np.unique(result[name])) for name in "abcd"])
    with pytest.raises(nb.NoMemoryError, match=f"{count} simulations .* = {cells} places, .* GiB"):
        nb.unstack(result)
    assert nb.unstack(result.isel(simulation=[0, -1]))["top"].shape == (2, 2, 2, 2, 3)


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
@pytest.mark.parametrize(("engine", "package"), [("scipy", "scipy"), ("netcdf4", "netCDF4")])
def test_results_go_to_netcdf_and_back(original, tmp_path, engine, package):
    pytest.importorskip(package)
    in_memory = nb.run(NETWORK, **OPTIONS)
    for k, result in enumerate([nb.unstack(in_memory), nb.open(original), in_memory]):
        result.to_netcdf(tmp_path / f"{k}.nc", engine=engine)
        back = xr.load_dataset(tmp_path / f"{k}.nc", engine=engine)
        xr.testing.assert_equal(back, result)
        assert result.attrs["complete"] is True and json.loads(back.attrs["axes"]) == result.attrs["axes"]
    xr.testing.assert_equal(nb.unstack(back), nb.unstack(in_memory))
    assert bytes(in_memory.to_netcdf(engine=engine)[:4]) in (b"CDF\2", b"\x89HDF")
    in_memory["raster"].to_netcdf(tmp_path / "raster.nc", engine=engine)
    assert xr.load_dataarray(tmp_path / "raster.nc", engine=engine).equals(in_memory["raster"])
    assert in_memory["raster"].attrs["columns"] == ["tick", "simulation", "neuron"]
