"""nb.Batch and its frames."""

import concurrent.futures
import contextlib
import gc
import json
import os
import pickle
import signal
import threading

import neurobatch as nb
import numpy as np
import pytest
from neurobatch import _progress
from neurobatch._handle import Handle
from python_host import DECAY, DRIVES, OPTIONS, TAUS, changed, decayed, python

FOR_YEARS = 2**52


@pytest.fixture
def batch():
    with nb.Batch(DECAY, **OPTIONS) as batch:
        yield batch


@contextlib.contextmanager
def ctrl_c():
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt) as caught:
        timer.start()
        try:
            yield caught
        finally:
            timer.cancel()
            signal.signal(signal.SIGINT, before)


def test_steps_by_ticks_by_time_and_for_the_duration(batch):
    first, second = batch.step(ticks=3), batch.step(time=2.4)
    assert (batch.tick, batch.time) == (8, 4.0)
    assert list(second["x.tick"]) == [3, 4, 5, 6, 7]
    np.testing.assert_allclose(np.concatenate([first["x"], second["x"]]), [decayed(k) for k in range(8)])
    assert len(batch.step(record=False)) == 0
    np.testing.assert_allclose(batch["cell.x"], decayed(28))
    np.testing.assert_allclose(batch["top"], decayed(27))
    batch.reset(run=1)
    assert (batch.tick, batch.describe()["run"], batch["cell.x"].any()) == (0, 1, False)
    assert batch.step(0)["x"].shape == (0, 4, 3)


@pytest.mark.parametrize(
    "values",
    [
        2.5,
        [5, 6, 7],
        np.arange(4.0)[:, None],
        np.arange(12, dtype=np.float32).reshape(3, 4).T,
        np.arange(24, dtype=">f8").reshape(4, 6)[::-1, ::2],
        np.arange(12, dtype=np.uint8).reshape(4, 3),
        np.eye(4, 3, dtype=bool),
        np.float16(3),
        np.frombuffer(b"-" + np.arange(3.0).tobytes(), offset=1),
    ],
)
def test_set_takes_any_layout_and_broadcasts_as_numpy_does(batch, values):
    batch["cell.drive"] = values
    np.testing.assert_array_equal(batch["cell.drive"], np.broadcast_to(values, (4, 3)))


def test_a_vector_sets_one_value_for_each_simulation(batch):
    batch["cell.tau"] = TAUS[::-1]
    batch.step(5)
    np.testing.assert_allclose(batch["cell.x"], decayed(5, tau=TAUS[::-1, None]))


@pytest.mark.parametrize("values", [np.ones(4), "1", 1j, None, np.ones([1] * 7), np.ma.masked_equal([1, 2, 3], 2)])
def test_a_bad_array_changes_nothing(batch, values):
    with pytest.raises(nb.InvalidError):
        batch["cell.drive"] = values
    np.testing.assert_array_equal(batch["cell.drive"], [DRIVES] * 4)


def test_get_and_copy_fill_the_callers_array(batch):
    frame, out, samples = batch.step(2), np.empty((4, 3), np.float32), np.empty((2, 4, 3), np.float32)
    assert batch.get("cell.x", out=out) is out and frame.copy("x", out=samples) is samples
    np.testing.assert_allclose([samples[1], out], [decayed(1), decayed(2)], rtol=1e-6)
    for unfit in (np.empty((3, 4)).T, np.empty((4, 3), np.float16), np.broadcast_to(out, out.shape), np.empty(12), []):
        with pytest.raises(nb.InvalidError):
            batch.get("cell.x", out=unfit)


def test_errors_have_the_plugins_message_and_a_fitting_class(batch, tmp_path):
    with pytest.raises(KeyError, match=r"did you mean 'cell.tau'\?$"):
        batch["cell.tua"]
    with pytest.raises(KeyError, match="did you mean 'x'"):
        batch.step(1)["xx"]
    for name in ("x", "top\0", 3):
        with pytest.raises(nb.UnknownNameError):
            batch[name]
    with pytest.raises(ValueError, match="read-only"):
        batch["top"] = 0
    for arguments in ({"ticks": -1}, {"ticks": 2**64 + 1}, {"time": -0.1}, {"time": np.nan}):
        with pytest.raises(nb.InvalidError):
            batch.step(**arguments)
    for call in (lambda: batch.step(1.5), lambda: batch.step(1, time=1), lambda: pickle.dumps(batch)):
        with pytest.raises(TypeError):
            call()
    assert batch.tick == 1

    (tmp_path / "comma.json").write_text('{"version": 1,\n}')
    (tmp_path / "wide.json").write_text(json.dumps(DECAY), encoding="utf-16")
    for config, options, kind, words in [
        (tmp_path / "comma.json", {}, nb.InvalidError, "line 2"),
        (tmp_path / "wide.json", {}, nb.InvalidError, "UTF-16"),
        (tmp_path / "none.json", {}, OSError, "none.json"),
        (changed(DECAY, version=2), {}, nb.WrongVersionError, "version"),
        (DECAY, {"memory_limit": 8}, MemoryError, "limit"),
        (DECAY, {"device": "cuda:9999"}, nb.DeviceError, "."),
        (DECAY, {"thread": 1}, nb.InvalidError, "threads"),
    ]:
        with pytest.raises(kind, match=words) as caught:
            nb.Batch(config, **OPTIONS | options)
        assert isinstance(caught.value, nb.Error)


def test_warnings_are_pythons_and_point_at_the_caller():
    with pytest.warns(nb.NeurobatchWarning, match="idle") as caught:
        assert nb.plan(changed(DECAY, parameters={"idle": 1}), **OPTIONS)["simulations"] == 4
    assert caught[0].filename == __file__


def test_a_view_is_no_copy_and_keeps_its_frame_alive(batch):
    frame = batch.step(5)
    view = frame["x"][4]
    assert np.shares_memory(view, frame["x"]) and not view.flags.writeable
    assert dict(frame).keys() == {"x", "x.tick"} and frame.get("y") is None
    frame.release()
    with pytest.raises(nb.WrongStateError):
        frame["x"]
    batch["cell.drive"] = -1
    for _ in range(3):  # these would take over the memory of a released frame
        batch.reset()
        batch.step(5)["x"]
    batch.close()
    gc.collect()
    np.testing.assert_allclose(view, decayed(4))
    with pytest.raises(nb.WrongStateError, match="closed"):
        batch.step(1)


def test_a_frame_is_released_with_its_last_view():
    with nb.Batch(DECAY, memory_limit=100_000, **OPTIONS) as batch:
        views = []
        with pytest.raises(nb.NoMemoryError, match="release frames"):
            for _ in range(100):
                batch.reset()
                views.append(batch.step(20)["x"])
        views.clear()
        assert batch.step(20)["x"].shape == (20, 4, 3)


def test_a_frame_is_read_from_another_thread_and_after_the_batch_is_closed(batch):
    early, late = batch.step(1_000_000), batch.step(1_000_000)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        reading = pool.submit(early.__getitem__, "x")
        batch.step(FOR_YEARS)
        batch.close()
    np.testing.assert_allclose(reading.result()[19], decayed(19))
    assert late["x"].shape == (0, 4, 3)


def test_load_returns_to_a_saved_state(batch):
    batch.step(7)
    saved = batch.save()
    batch.step(FOR_YEARS)
    batch.load(saved)
    assert batch.tick == 7
    np.testing.assert_allclose(batch.step(2)["x"], [decayed(7), decayed(8)])
    with pytest.raises(nb.InvalidError):
        batch.load(saved[:-1])


WAITS = {
    "get": lambda batch, frame: batch["top"],
    "set": lambda batch, frame: batch.__setitem__("cell.tau", 1),
    "save": lambda batch, frame: batch.save(),
    "read": lambda batch, frame: frame["x"],
    "step after reset": lambda batch, frame: (batch.reset(), batch.step(1)),
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_and_the_batch_stays_usable(batch, wait):
    batch.step(100_000)["x"]  # so that it knows how fast it is
    frame = batch.step(FOR_YEARS)
    with ctrl_c() as caught:
        WAITS[wait](batch, frame)
    assert caught.tb  # it lives on, as in a notebook
    frame.release()
    batch.reset()
    batch.step(3)
    np.testing.assert_allclose(batch["cell.x"], decayed(3))


def test_dropped_steps_are_not_mistaken_for_speed(batch):
    batch.step(FOR_YEARS)
    batch.reset()
    batch["top"]
    batch.step(FOR_YEARS // 1024)
    with ctrl_c():
        batch["top"]


def test_ctrl_c_in_a_block_gives_up_the_unfinished_frames():
    with ctrl_c(), nb.Batch(DECAY, **OPTIONS) as batch:
        finished, unfinished = batch.step(3), batch.step(FOR_YEARS)
        unfinished["x"]
    np.testing.assert_allclose(finished["x"][2], decayed(2))
    with pytest.raises(nb.WrongStateError):
        unfinished["x"]


@pytest.mark.parametrize("ending", ["", "batch.close(); frame['x']"])
def test_a_process_ends_although_a_frame_is_years_away(ending):
    script = f"""if True:
        import contextlib, signal, neurobatch
        batch = neurobatch.Batch({DECAY}, **{OPTIONS})
        frame = batch.step({FOR_YEARS})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with contextlib.suppress(KeyboardInterrupt):
            {ending or "pass"}
        signal.setitimer(signal.ITIMER_REAL, 0)
        print("done")"""
    assert python("-c", script) == "done\n"


@pytest.mark.parametrize("progress", [True, None])
def test_a_long_wait_shows_a_bar_where_it_is_wanted(monkeypatch, capsys, progress):
    monkeypatch.setattr(_progress, "DELAY", 0)
    with nb.Batch(DECAY, progress=progress, **OPTIONS) as batch, ctrl_c():
        batch.step(FOR_YEARS)
        batch["top"]
    assert ("  0%" in capsys.readouterr().err) == bool(progress)


def test_a_warm_cycle_reads_no_description(batch, monkeypatch):
    def cycle():
        batch.reset()
        batch["cell.drive"] = DRIVES
        batch.step(10)
        return batch["top"]

    batch.step(200_000)["x"]
    monkeypatch.setattr(Handle, "describe", None)
    for _ in range(20):
        np.testing.assert_allclose(cycle(), decayed(9))


def test_ridge_matches_the_normal_equations():
    random = np.random.default_rng(0)
    x, y = random.standard_normal((5, 40)).T, random.standard_normal((40, 2))
    weights, dual = nb.ridge(x, y, 0.5, dual=True, **OPTIONS)
    np.testing.assert_allclose(weights, np.linalg.solve(x.T @ x + 0.5 * np.eye(5), x.T @ y))
    np.testing.assert_allclose(dual, np.linalg.solve(x @ x.T + 0.5 * np.eye(40), y))
    np.testing.assert_allclose(nb.ridge(x.tolist(), y[:, 1], 0.5, **OPTIONS), weights[:, 1])
    for arguments in ((x, y, -1), (x[:, 0], y, 1), (x, y[1:], 1), (np.ones((3, 2)), np.ones(3), 0)):
        with pytest.raises(nb.InvalidError):
            nb.ridge(*arguments, **OPTIONS)
