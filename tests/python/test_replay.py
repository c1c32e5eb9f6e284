"""`set`, and results that run again from themselves, in Python and on the command line."""

import copy
import json
import shutil
import subprocess

import neurobatch as nb
import numpy as np
import pytest
import xarray as xr
from paths import BUILD, CACHE, SOURCE
from python_host import DECAY, DEVICE, OPTIONS, changed, decayed

pytestmark = pytest.mark.filterwarnings("error")

REPLAY = {"only": [5, 17, 299], "/record/x": {"of": "cell.x"}}
MODELLED = {
    **{"version": 1, "dt": 0.5, "duration": 2, "method": "euler", "parameters": {"gain": 1, "seed": 1}},
    "populations": {"cell": {"model": "hodgkin_huxley", "size": 2, "parameters": {"i_ext": "gain * seed"}}},
    "projections": {"syn": {"from": "cell", "to": "cell", "delay": 1, "on_pre": ["post.v += 1"]}},
    "batch": [{"axis": "k", "set": {"cell.g_k": [30, 36]}}],
    "record": {"v": {"of": "cell.v"}},
}


def command(*words, settings=None, status=0):
    words = [BUILD / "neurobatch", *words, "--device", DEVICE, *["--cache-dir", CACHE] * (words[0] == "run")]
    words += [f"--set={name}={json.dumps(value)}" for name, value in (settings or {}).items()]
    done = subprocess.run(words, input=json.dumps(MODELLED), capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def config(tmp_path):
    """It reads arrays and a table. The parameter "file" has the text of a path."""
    random = np.random.default_rng(0)
    (tmp_path / "gain").write_text("cell.tau\n" + "\n".join(map(str, range(2, 302))))
    cell = {"size": 3, "parameters": {"tau": 1, "file": "gain"}, "state": {"x": {"file": np.arange(3.0)}}}
    cell["equations"] = ["dx/dt = (file * wave - x) / tau + xi"]
    batch = [{"axis": "set", "file": "gain", "set": {"gain": random.random(300)}}]
    arrays = {"inputs": {"wave": random.random(400)}, "parameters": {"gain": 1}}
    return changed(DECAY, populations={"cell": cell}, batch=batch, record={}, **arrays)


@pytest.mark.parametrize(
    "settings",
    [
        {"gain": 2, "cell.g_na": 100, "cell.v": -70, "cell.e_k": "e_na - 127", "/seed": 3},
        {"cell.g_na[ 1 ]": 10, "cell.v[0]": "-60 - gain", "syn.delay": 2, "cell.spike.refractory": 1},
        {"record": None, "/batch/-": {"axis": "trial", "count": 5}, "/batch/0": None, "noise.generator": "ranlux"},
        {"v.every": 1, "cell.size": 3, "/measure/n/spikes": "cell", "n.stat": "count", "/batch/0/set/cell.g_k/1": 1},
    ],
)
def test_set_is_the_command_lines(settings):
    before = copy.deepcopy([MODELLED, settings])
    digest = nb.plan(MODELLED, set=settings, **OPTIONS)["digest"]
    assert digest == json.loads(command("check", "-", "--json", settings=settings).stdout)["digest"]
    assert digest == nb.plan(json.dumps(MODELLED), set=settings, **OPTIONS)["digest"]
    assert digest != nb.plan(MODELLED, **OPTIONS)["digest"] and [MODELLED, settings] == before


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("g_na", 1, "did you mean 'cell.g_na'"),
        ("cell.g_nq", 1, "did you mean 'cell.g_na'"),
        ("cell.g_k", 1, "the axis 'k' sweeps cell.g_k"),
        ("seed", 1, "may mean /parameters/seed or /seed"),
        ("/batch/1", 1, "a list of 1 has no item '1'"),
        ("/dt/a", 1, "cannot hold 'a'"),
        ("measure", None, "no 'measure' there to remove"),
        ("cell.v[0]", [1], "one element takes a number"),
    ],
)
def test_a_bad_setting_is_explained_alike(name, value, words):
    with pytest.raises(nb.InvalidError, match=words):
        nb.run(MODELLED, set={name: value}, **OPTIONS)
    assert words in command("check", "-", settings={name: value}, status=2).stderr


def test_set_takes_numpy():
    taus = np.linspace(2, 9, 300)
    settings = {"/batch/0/set/cell.tau": taus, "cell.drive": np.arange(3), "cell.drive[0]": np.float32(7)}
    for output in None, "out.zarr":
        result = nb.run(DECAY, set=settings | {"record": None, "duration": np.int64(5)}, output=output, **OPTIONS)
        np.testing.assert_allclose(result["top"], decayed(9, taus[:, None], np.array([7, 1, 2])))
        assert "x" not in result


def test_a_moved_store_replays_with_the_same_bits(config, tmp_path):
    whole = nb.run(config, set={"/record/x": {"of": "cell.x"}}, **OPTIONS)
    in_memory = nb.run(config, **OPTIONS)
    nb.run(config, output="first.zarr", **OPTIONS)
    config["inputs"]["wave"][:] = 0
    replays = [nb.run(in_memory, set=REPLAY, **OPTIONS)]
    (tmp_path / "gain").unlink()
    shutil.move("first.zarr", "moved #2.zarr")
    replays += [nb.run(source, set=REPLAY, **OPTIONS) for source in ("moved #2.zarr", nb.open("moved #2.zarr"))]
    command("run", "moved #2.zarr/", "-o", "second.zarr", settings=REPLAY)
    assert set(xr.open_zarr("second.zarr", chunks=None, consolidated=False).variables) > {"x"}
    shutil.rmtree("moved #2.zarr")
    replays += [nb.open("second.zarr"), nb.run("second.zarr", output="third.zarr", **OPTIONS)]
    for replay in replays:
        xr.testing.assert_equal(replay, whole.sel(simulation=REPLAY["only"]))


def test_changed_copies_are_refused(config, tmp_path):
    nb.run(config, output="out.zarr", **OPTIONS)
    (table,) = (tmp_path / "out.zarr/_files").glob("*.txt")
    table.write_text(table.read_text().replace("301", "300"))
    with pytest.raises(nb.InvalidError, match="copies .* are damaged"):
        nb.run("out.zarr", **OPTIONS)
    assert "are damaged" in command("check", "out.zarr", status=2).stderr


def test_a_store_without_copies_looks_for_its_files(tmp_path):
    (tmp_path / "taus.csv").write_text("cell.tau\n2\n4\n")
    (tmp_path / "a.json").write_text(json.dumps(changed(DECAY, batch=[{"axis": "a", "file": "taus.csv"}])))
    in_memory = nb.run("a.json", **OPTIONS)
    nb.run("a.json", output="out.zarr", **OPTIONS)
    shutil.rmtree("out.zarr/_files")
    assert not command("check", "out.zarr").stderr
    (tmp_path / "taus.csv").write_text("cell.tau\n2\n5\n")
    for source in "out.zarr", in_memory:
        with pytest.warns(nb.NeurobatchWarning, match="they have changed"):
            nb.plan(source, **OPTIONS)
    assert "they have changed" in command("check", "out.zarr").stderr
    assert nb.plan(SOURCE / "tests/cli/format_1.zarr", **OPTIONS)["simulations"] == 3


def test_a_store_finishes_from_itself_but_is_not_replaced_by_itself(config, tmp_path):
    expected = nb.run(config, output="out.zarr", **OPTIONS).load()
    root = tmp_path / "out.zarr/zarr.json"
    root.write_text(root.read_text().replace('"complete": true', '"complete": false'))
    (tmp_path / "gain").unlink()
    for _ in range(2):
        xr.testing.assert_equal(nb.run("out.zarr", output="out.zarr", resume=True, **OPTIONS), expected)
    assert "cannot replace" in command("run", "out.zarr", "-o", "out.zarr", "--overwrite", status=2).stderr
    nb.run(DECAY, output="out.zarr", overwrite=True, **OPTIONS)
    assert not (tmp_path / "out.zarr/_files").exists()
    with pytest.raises(nb.InvalidError, match="overwritten"):
        nb.run(expected, **OPTIONS)


def test_a_folder_must_hold_the_shards_of_one_batch():
    command("run", "-", "-o", "a.zarr", "--shard", "1/2")
    assert nb.plan(".", **OPTIONS)["simulations"] == 2
    nb.run(DECAY, output="b.zarr", **OPTIONS)
    with pytest.raises(nb.InvalidError, match="several configurations"):
        nb.plan(".", **OPTIONS)
