"""Given spikes against a table of them in NumPy, on random trains."""

import numpy as np
import pytest
from abi import Refused
from simulate import ALL_DEVICES, open_batch

DT, SAMPLES = 0.25, 5


def source(size, **spike):
    return {
        "version": 1,
        "dt": DT,
        "method": "euler",
        "parameters": {"first": 0},
        "batch": [{"axis": "sample", "count": SAMPLES}],
        "populations": {"source": {"size": size, "spike": spike}},
        "record": {"raster": {"spikes": "source"}},
    }


def played(table, period, trains, start, stop):
    ticks = [tick for tick in range(start, stop) if period or tick < len(table)]
    rows = [(tick, *row) for tick in ticks for row in np.argwhere(table[tick % len(table), trains])]
    return np.reshape(rows, (-1, 3))


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("seed", range(6))
def test_any_steps_trains_and_checkpoints(seed, device):
    rng = np.random.default_rng(seed)
    size, length, team = [(1, 1, 1), (3, 17, 1), (33, 30, 4), (70, 64, 32), (300, 9, 96), (7, 40, 8)][seed]
    table = rng.random((length, 9, size)) < rng.choice([0, 0.03, 0.3, 1], (9, size))
    tick, train, neuron = rng.permutation(np.argwhere(table)).T
    times = np.maximum(tick + rng.uniform(-0.49, 0.49, len(tick)), 0) * DT
    period, step = {"period": length * DT} if seed % 2 == 0 else {}, int(seed not in (1, 4))
    spike = {
        "times": np.c_[times, neuron, train].tolist(),
        "train": f"first + {step} * index(sample)" if step else "first",
    }
    config = source(size, **spike, **period) | {"compiler": {"team": team}}
    with open_batch(device) as batch, open_batch(device) as other:
        batch.configure(config)
        other.configure(config)
        start = 0
        for ticks in [1, 1, *rng.integers(1, 25, 6).tolist()]:
            first = rng.integers(5)
            batch.set("first", first)
            other.load(batch.save())
            batch, other = other, batch
            expected = played(table, period, first + step * np.arange(SAMPLES), start, start + ticks)
            np.testing.assert_array_equal(batch.step(ticks, ("raster",))["raster"], expected)
            start += ticks


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_far_times_far_trains_and_bad_trains(device):
    rows = [[0, 0, 0], [2.0**40, 0, 0], [1, 1, 4e9], [2.0**32 * DT, 1, 0]]
    config = source(2, times=rows, train="first") | {"parameters": {"first": {"value": 0, "per": "simulation"}}}
    with open_batch(device) as batch:
        batch.configure(config)
        batch.set("first", [-0.4, 4e9, -1, np.nan, np.inf])
        assert batch.step(9, ("raster",))["raster"].tolist() == [[0, 0, 0], [4, 1, 1]]
        assert batch.get("status").tolist() == [0, 0, 2, 2, 0]


def test_times_replace_a_models_test_and_keep_its_reset():
    cell = {"model": "lif", "parameters": {"v_reset": -80}, "spike": {"times": [[1, 0], [2, 0], [3, 0]]}}
    with open_batch("cpu") as batch:
        batch.configure(source(1) | {"populations": {"source": cell}, "batch": []})
        assert batch.step(14, ("raster",))["raster"][:, 0].tolist() == [4, 12]  # t_ref is 2
        assert batch.get("source.v") == -80
        batch.configure(source(1, times=[]))
        assert batch.step(14, ("raster",))["raster"].size == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("neuron,time\n0,0.5\n1,1.5\n", "spikes.csv, entry 0: 'source' has no neuron 0.5"),
        ("0.5,0\n-1,1\n", "entry 1: the time -1 is outside"),
        ("0.5\n1.5\n", "has the shape [2, 1]"),
        ("0.5,0,1.5\n", "1.5 is no train"),
    ],
)
def test_a_bad_file_is_named_with_its_row(tmp_path, text, words):
    (tmp_path / "spikes.csv").write_text(text)
    with open_batch("cpu", base_dir=str(tmp_path)) as batch, pytest.raises(Refused) as refusal:
        batch.plan(source(2, times={"file": "spikes.csv"}))
    assert words in str(refusal.value)
