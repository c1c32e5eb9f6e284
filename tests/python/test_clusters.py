"""Dask, on a real cluster of two worker processes, the Snakemake workflow, and the manual's page on both."""

import concurrent.futures
import contextlib
import json
import os
import signal

import neurobatch as nb
import pytest
from neurobatch import _cuda, _dask
from pages import blocks, follow
from paths import SOURCE
from python_host import DECAY, NETWORK, OPTIONS, PATIENCE, assert_same_result, changed, python, wait_until

PAGE = (SOURCE / "doc/clusters.md").read_text().replace("cuda", "cpu")


@contextlib.contextmanager
def two_workers(folder):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=str(folder),
            env={"TMPDIR": str(folder)},
        ) as cluster,
        distributed.Client(cluster, timeout=PATIENCE) as client,
    ):
        client.wait_for_workers(2, timeout=PATIENCE)
        yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A test that harms a worker must not use this one, since the worker may never come back."""
    with two_workers(tmp_path_factory.mktemp("dask")) as client:
        yield client


@pytest.fixture(scope="module")
def whole():
    return nb.run(NETWORK, **OPTIONS)


def stall_in_a_slice(mark):
    """Has this worker write its process id and stand still, when its first slice is under way."""
    import time

    from neurobatch import _dask

    def stall(fraction):
        mark.with_suffix(".draft").write_text(str(os.getpid()))
        mark.with_suffix(".draft").rename(mark)
        time.sleep(600)

    listener = _dask.Listener
    _dask.Listener = lambda progress, warnings: listener(stall, warnings)


@pytest.mark.parametrize("to_stores", [False, True])
def test_a_worker_killed_midway_changes_no_bit(whole, tmp_path, tmp_path_factory, to_stores):
    mark, output = tmp_path / "stalled", tmp_path / "shards" if to_stores else None
    # The cluster closes first, which ends a run that the pool would wait for.
    with concurrent.futures.ThreadPoolExecutor() as pool, two_workers(tmp_path_factory.mktemp("dask")) as client:
        victim = min(client.nthreads())
        client.run(stall_in_a_slice, mark, workers=[victim])
        running = pool.submit(nb.run, NETWORK, client=client, slices=7, output=output, **OPTIONS)
        wait_until(lambda: mark.exists() or running.done())
        assert not running.done(), running.result()
        os.kill(int(mark.read_text()), signal.SIGKILL)
        assert_same_result(running.result(PATIENCE), whole)
        assert victim not in client.nthreads()
    if to_stores:
        assert len(list(output.iterdir())) == 7
        assert_same_result(nb.open(output), whole)


def test_a_folder_of_shards_is_resumed_or_overwritten_only_when_asked(client, tmp_path):
    arguments = {"client": client, "output": tmp_path, **OPTIONS}
    expected = nb.run(DECAY, **OPTIONS)
    assert_same_result(nb.run(DECAY, slices=99, **arguments), expected)
    for wrong, words in [({}, "resume=True"), ({"resume": True, "slices": 3}, "4 slices")]:
        with pytest.raises(nb.InvalidError, match=words):
            nb.run(DECAY, **wrong, **arguments)
    with pytest.raises(nb.InvalidError, match="another configuration"):
        nb.run(changed(DECAY, dt=0.25), resume=True, **arguments)
    (tmp_path / "shard-1-of-4.zarr").rename(tmp_path / "kept")
    assert_same_result(nb.run(DECAY, resume=True, **arguments), expected)
    assert_same_result(nb.run(DECAY, overwrite=True, slices=1, **arguments), expected.assign_attrs(shard=[0, 1]))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "shard-0-of-1.zarr"]


def test_errors_and_warnings_come_back_from_the_workers(client):
    with pytest.raises(nb.DeviceError):
        nb.run(DECAY, client=client, **OPTIONS | {"device": "cuda:9999"})
    with pytest.warns(nb.NeurobatchWarning, match="idle") as caught:
        nb.run(changed(DECAY, parameters={"idle": 1}), client=client, slices=4, **OPTIONS)
    assert sum(warning.category is nb.NeurobatchWarning for warning in caught) == 1
    with pytest.warns(nb.NeurobatchWarning, match="in number 1, cell.x.0. went first"):
        nb.run(changed(DECAY, batch=[{"axis": "a", "set": {"cell.tau": [1, 0, 0]}}]), client=client, **OPTIONS)


def test_each_worker_takes_a_slice_and_ctrl_c_frees_them(client):
    def busy():
        return list(client.run(lambda dask_worker: dask_worker.state.executing_count).values())

    def interrupt():
        try:
            wait_until(lambda: busy() == [1, 1])
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with concurrent.futures.ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):
        interrupting = pool.submit(interrupt)
        nb.run(DECAY, duration=1e15, client=client, **OPTIONS)
    signal.signal(signal.SIGINT, before)
    interrupting.result()
    assert wait_until(lambda: busy() == [0, 0])


def test_pending_workers_are_waited_for_and_late_ones_join_in(whole, tmp_path):
    """Each slice stands still until both workers have had one."""
    distributed = pytest.importorskip("distributed")
    (tmp_path / "preload.py").write_text(f"""if True:
        import pathlib, time
        from neurobatch import _dask
        def choose(options, rank, threads, real=_dask.worker_options, marks=pathlib.Path({str(tmp_path)!r})):
            (marks / f"rank-{{rank}}").touch()
            while len(list(marks.glob("rank-*"))) < 2:
                time.sleep(0.05)
            return real(options, rank, threads)
        _dask.worker_options = choose""")
    settings = {"threads_per_worker": 4, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    settings |= {"local_directory": str(tmp_path), "preload": [str(tmp_path / "preload.py")]}
    with (
        concurrent.futures.ThreadPoolExecutor() as pool,
        distributed.LocalCluster(n_workers=0, **settings) as cluster,
        distributed.Client(cluster, timeout=PATIENCE) as client,
    ):
        running = pool.submit(nb.run, NETWORK, client=client, output=tmp_path / "shards", **OPTIONS)
        wait_until(lambda: cluster.scheduler.tasks)
        cluster.scale(1)
        wait_until(lambda: any(tmp_path.glob("rank-*")) or running.done())
        assert len(cluster.scheduler.workers) == 1 and (tmp_path / "rank-0").exists()
        cluster.scale(2)
        assert_same_result(running.result(PATIENCE), whole)
    assert sorted(path.name for path in tmp_path.glob("rank-*")) == ["rank-0", "rank-1"]
    assert len(list((tmp_path / "shards").iterdir())) == 16


def test_a_late_worker_takes_a_free_gpu():
    ranks = _dask.rank_workers([(name, "node") for name in "abcd"], {"d": 0, "gone": 1, "b": 2})
    assert ranks == {"a": 1, "b": 2, "c": 3, "d": 0}


def test_workers_that_see_the_same_gpus_take_one_each(monkeypatch):
    monkeypatch.setattr(_cuda, "card_count", lambda: 2)
    places = {0: ("a", None), 1: ("a", None), 2: ("a", None), "x": ("b", "0,1"), "y": ("b", "1,0")}
    ranks = _dask.rank_workers(places.items())
    devices = [_dask.worker_options({}, ranks[name], threads=1)["device"] for name in places]
    assert devices == ["cuda:0", "cuda:1", "cuda:0", "cuda:0", "cuda:0"]
    assert _dask.worker_options({"device": "cpu"}, 1, threads=3) == {"device": "cpu", "threads": 3}


def test_snakemake_runs_the_example_workflow(whole, tmp_path):
    pytest.importorskip("snakemake")
    sweep, work = tmp_path / "a sweep.json", tmp_path / "work"
    sweep.write_text(json.dumps(NETWORK))
    snakemake = ["-m", "snakemake", "-s", SOURCE / "examples/snakemake/Snakefile", "-d", work, "--cores", "2"]
    python(*snakemake, "--force-use-threads", "--config", f"sweep={sweep}", "shards=2", f"device={OPTIONS['device']}")
    assert sorted(path.name for path in (work / "shards").iterdir()) == ["0-of-2.zarr", "1-of-2.zarr"]
    assert_same_result(nb.open(work / "sweep.zarr"), whole)
    assert (work / "sweep.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """The manual's sweep.json, and its result."""
    monkeypatch.chdir(tmp_path)
    config = changed(DECAY, batch=[{"axis": "a", "set": {"cell.tau": list(range(1, 17))}}])
    (tmp_path / "sweep.json").write_text(json.dumps(config))
    return nb.run("sweep.json", device="cpu")


def test_the_manuals_slurm_array(sweep, tmp_path, monkeypatch):
    pytest.importorskip("dask")
    for task in range(16):
        monkeypatch.setenv("SLURM_ARRAY_TASK_ID", str(task))
        follow(f"```sh\n{blocks(PAGE, 'sh')[0]}```", tmp_path)
    exec(blocks(PAGE, "py")[0], {"nb": nb})
    assert_same_result(nb.open("sweep.zarr"), sweep)


def test_the_manuals_dask_client(sweep, client, tmp_path):
    snippet = blocks(PAGE, "py")[1].replace("scheduler:8786", client.scheduler.address)
    exec(snippet.replace("/shared", str(tmp_path)), names := {})
    assert_same_result(names["result"], sweep)
    assert_same_result(names["stored"], sweep)


def test_the_manuals_local_cluster(sweep):
    pytest.importorskip("distributed")
    snippet = blocks(PAGE, "py")[2].replace("n_workers=4", "n_workers=2, dashboard_address='127.0.0.1:0'")
    exec(snippet, names := {"__name__": "__main__", "nb": nb})
    assert_same_result(names["result"], sweep)
