"""Kills, signals and full disks: --resume finishes with the data of an unbroken run."""

import contextlib
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from cli_support import (
    ENVIRONMENT,
    FIXTURES,
    FULL_DISK,
    NETWORK,
    PROGRAM,
    assert_same_data,
    attributes,
    call,
    contents,
    neurobatch,
    open_result,
    result_of,
    room_for,
    run,
    run_words,
    stepwise,
    stop_when,
    write_config,
)
from paths import CACHE


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, faulty):
    folder = tmp_path_factory.mktemp("unbroken")
    run(NETWORK, folder / "out.zarr", *stepwise(), "--csv", folder / "out.csv", env=faulty())
    return folder


@pytest.fixture(scope="module")
def stopped_once(tmp_path_factory, faulty):
    """A store whose checkpoint is in the middle of its second slice."""
    store = tmp_path_factory.mktemp("stopped") / "out.zarr"
    stop_when(store, faulty, lambda at: at["first"] == 8 and 1 < at["tick"] < 6)
    return store


@pytest.fixture
def stopped(tmp_path, stopped_once):
    return shutil.copytree(stopped_once, tmp_path / "out.zarr")


@pytest.mark.parametrize(("fault", "stride"), [(signal.SIGKILL, 11), (FULL_DISK, 23), (signal.SIGINT, 59)])
def test_a_fault_at_any_call(tmp_path, faulty, unbroken, fault, stride):
    """With NEUROBATCH_TEST_THOROUGH set, at every call."""
    expected, folder, resumed = contents(unbroken), tmp_path / "run", 0
    store, words = folder / "out.zarr", [*stepwise(), "--csv", folder / "out.csv"]
    for at in range(1, 10000, 1 if os.environ.get("NEUROBATCH_TEST_THOROUGH") else stride):
        folder.mkdir()
        done = run(NETWORK, store, *words, env=faulty(at, fault), status=None)
        if "fault\n" not in done.stderr:
            break
        is_complete = (store / "zarr.json").exists() and attributes(store)["complete"]
        if fault == signal.SIGKILL:
            assert done.returncode == -signal.SIGKILL
        elif not is_complete:
            assert done.returncode == 1 and "--resume" in done.stderr
            assert ("No space left" if fault == FULL_DISK else "with a checkpoint") in done.stderr
        if is_complete:
            assert contents(unbroken / "out.zarr").items() <= contents(store).items()
        resumed += "resuming" in run(NETWORK, store, *words, "--resume", env=faulty()).stderr
        assert contents(folder) == expected, f"after a fault at call {at}"
        shutil.rmtree(folder)
    assert resumed > 100 / stride


def test_a_kill_while_overwriting(tmp_path, faulty, unbroken):
    old, store = tmp_path / "old.zarr", tmp_path / "out.zarr"
    run(NETWORK, old, "--set", "seed=1", env=faulty())
    for at in range(3, 200, 29):
        shutil.copytree(old, store)
        run(NETWORK, store, *stepwise(), "--overwrite", env=faulty(at, signal.SIGKILL), status=-signal.SIGKILL)
        if attributes(store)["complete"]:
            assert contents(old).items() <= contents(store).items()
        else:
            run(NETWORK, store, *stepwise(), "--resume", env=faulty())
            assert contents(store) == contents(unbroken / "out.zarr")
        shutil.rmtree(store)


def test_sigkill_at_random_moments(tmp_path):
    words = ["--duration", "1000", "--checkpoint-every", "0.002", *room_for(8)]
    run(NETWORK, tmp_path / "warm.zarr", *room_for(8))
    start = time.monotonic()
    run(NETWORK, tmp_path / "unbroken.zarr", *words)
    patience, chance = (time.monotonic() - start) / 8, random.Random(4)
    expected, kills = open_result(tmp_path / "unbroken.zarr"), 0
    for attempt in range(2):
        store, status, wait = tmp_path / f"{attempt}.zarr", None, patience
        while status != 0:
            process = subprocess.Popen(run_words(NETWORK, store, *words, "--resume", "-q"), env=ENVIRONMENT)
            time.sleep(chance.uniform(0, wait))
            process.kill()
            status = process.wait()
            assert status in (0, -signal.SIGKILL)
            kills, wait = kills + (status != 0), wait * 1.1
        result = open_result(store)
        assert_same_data(result, expected)
        assert result.attrs == expected.attrs
    assert kills > 0


def test_an_unfinished_store_opens_and_says_so(stopped, unbroken):
    result, expected = open_result(stopped), open_result(unbroken / "out.zarr")
    assert result.attrs["complete"] is False
    assert (result.status[0], result.status[-1]) == (0, -1)
    assert result.v[-1, -1].isnull().all() and result["count"][-1].isnull().all()
    np.testing.assert_array_equal(result.v[:, 0], expected.v[:, 0])
    assert "finish it with --resume" in run(NETWORK, stopped, *stepwise(), status=2).stderr


@pytest.mark.parametrize(("held", "warning"), [(24, ""), (3, "no longer fit")])
def test_resume_with_other_memory(stopped, unbroken, held, warning):
    done = run(NETWORK, stopped, "--duration", "3", "--resume", *room_for(held), "-q")
    assert warning in done.stderr and bool(warning) == bool(done.stderr)
    assert_same_data(open_result(stopped), open_result(unbroken / "out.zarr"))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("checkpoint", lambda data: b""),
        ("checkpoint", lambda data: data[:30]),
        ("checkpoint", lambda data: data[:-1]),
        ("checkpoint", lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:]),
        ("checkpoint", lambda data: data.replace(b'"tick": ', b'"tick": -', 1)),
        ("spikes.1", lambda data: data[:-24]),
        ("spikes.1", lambda data: b""),
    ],
)
def test_damage_costs_time_but_no_data(stopped, unbroken, faulty, name, damage):
    path = stopped / ".neurobatch" / name
    path.write_bytes(damage(path.read_bytes()))
    assert "warning" in run(NETWORK, stopped, *stepwise(), "--resume", env=faulty()).stderr
    assert contents(stopped) == contents(unbroken / "out.zarr")


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--set", "seed=8"], "configuration"), (["--duration", "5"], "duration"), (["--shard", "0/2"], "--shard")],
)
def test_resume_refuses_another_run(stopped, words, cause):
    before = contents(stopped)
    assert cause in run(NETWORK, stopped, *stepwise(), *words, "--resume", status=2).stderr
    assert contents(stopped) == before


def test_resume_on_another_device_is_noted(stopped):
    root = json.loads((stopped / "zarr.json").read_text())
    root["attributes"]["device_name"] = "Abacus"
    (stopped / "zarr.json").write_text(json.dumps(root))
    assert "another device" in run(NETWORK, stopped, *stepwise(), "--resume").stderr
    assert [earlier["device_name"] for earlier in attributes(stopped)["earlier_runs"]] == ["Abacus"]


def test_a_limit_on_file_size_is_an_error_not_a_crash(tmp_path):
    expected = result_of(NETWORK, tmp_path / "unbroken.zarr", "--duration", "400")
    store = tmp_path / "out.zarr"

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "File too large" in run(NETWORK, store, "--duration", "400", status=1, preexec_fn=limit).stderr
    assert attributes(store)["complete"] is False
    assert_same_data(result_of(NETWORK, store, "--duration", "400", "--resume"), expected)


def test_two_runs_never_write_one_store(tmp_path):
    store = tmp_path / "out.zarr"
    words = ["--duration", "1e12", "--set", "record=null", "--resume"]
    with subprocess.Popen(run_words(NETWORK, store, *words), env=ENVIRONMENT, stderr=subprocess.PIPE) as first:
        try:
            deadline = time.monotonic() + 300
            while first.poll() is None and not (store / "zarr.json").exists():
                assert time.monotonic() < deadline
                time.sleep(0.02)
            assert "another run is writing" in run(NETWORK, store, *words, status=2).stderr
            assert "another run is writing" in run(NETWORK, store, "--overwrite", status=2).stderr
        finally:
            first.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                first.wait(300)
            first.kill()
        assert b"with a checkpoint" in first.stderr.read()
    assert first.returncode == 1


def test_slices_and_a_kill_on_a_gpu():
    if "cuda:0" not in neurobatch("devices").stdout:
        pytest.skip("there is no GPU")
    environment = ENVIRONMENT | {"XDG_CACHE_HOME": str(CACHE)}
    assert "the same bits" in call([FIXTURES / "on_device.sh", PROGRAM, "cuda", "24M"], env=environment).stdout


def test_a_kill_while_files_are_copied_or_removed_loses_nothing(tmp_path, faulty):
    config = json.loads(NETWORK.read_text())
    config["inputs"]["goal"] = {"file": "goal.csv", "after": "repeat"}
    path, words = write_config(tmp_path / "config.json", config), ["--duration", "1", "--threads", "1"]
    for name, series in ("older", "1\n2\n"), ("whole", "0\n1\n0.5\n"):
        (tmp_path / "goal.csv").write_text(series)
        run(path, tmp_path / name, *words, env=faulty())
    # The older result has about 110 files to remove.
    for at in [*range(3, 12), *range(100, 150, 2)]:
        store = shutil.copytree(tmp_path / "older", tmp_path / f"{at}.zarr")
        run(path, store, *words, "--overwrite", env=faulty(at, 9), status=-9)
        run(path, store, *words, "--resume", env=faulty())
        assert contents(store) == contents(tmp_path / "whole"), f"after a kill at call {at}"
