"""A stopped simulation is what it was at its time, and the others are what they are without `stop`."""

import itertools

import numpy as np
import pytest
from output_networks import DT, LAYOUTS, TICKS, arrays_of, assert_same_bits, names_of, network, run
from simulate import ALL_DEVICES, DEVICES, open_batch
from wide_networks import seeds, wide_network


def cut_off(config, device, ticks, every, passes):
    """What `stop` must give, from a run without it."""
    with open_batch(device) as batch:
        batch.configure(config)
        records, frames, expected = names_of(batch, "record", "spikes"), [], {}
        stops = np.full(batch.describe()["simulations"], np.nan)
        for tick in range(every, ticks + 1, every):
            frames.append(batch.step(every, records))
            arrays, running = arrays_of(batch), np.isnan(stops)
            for name, values in arrays.items():
                expected.setdefault(name, values)[running] = values[running]
            stops[running & passes(arrays, tick)] = tick
        for name in records:
            values, array = np.concatenate([frame[name] for frame in frames]), batch.describe()["arrays"][name]
            if array["kind"] == "spikes":
                values = values[~(values[:, 0] >= stops[values[:, 1]])]
            else:
                last = array["from"] + array.get("bin", 1) - 1 + array["every"] * np.arange(len(values))
                values[last[:, None] >= stops[config["record"][name].get("simulations", slice(None))]] = np.nan
            expected[name] = values
    return expected, stops


def check(config, device, steps, stop, passes):
    expected, stops = cut_off(config, device, sum(steps), round(stop["every"] / DT), passes)
    assert len(np.unique(stops)) > 2 and np.isnan(stops).any()
    for split in ([sum(steps)], steps):
        got = run(config | {"stop": stop}, device, split)
        np.testing.assert_allclose(got["stopped"], stops * DT, rtol=1e-15)
        assert_same_bits({name: got[name] for name in expected}, expected)
    return expected


@pytest.mark.parametrize(("device", "team", "precision"), LAYOUTS)
def test_every_output(device, team, precision):
    config = network(precision, team)
    config["measure"]["end"] = {"of": "b.drive + t", "stat": "final"}
    stop = {"when": "t >= 9 and index(k) % 3 == 0 and min(count) == 0 or loss > 28", "every": 3}

    def passes(arrays, tick):
        silent = (np.arange(len(arrays["loss"])) % 3 == 0) & (arrays["count"].min(1) == 0)
        return (tick >= 90) & silent | (arrays["loss"] > 28)

    check(config, device, (7, 83, 1, 150, TICKS - 241), stop, passes)


@pytest.mark.parametrize(("seed", "device"), [(1, "teams"), *itertools.product(seeds(3), DEVICES)])
def test_wide_networks(seed, device):
    """Lazy synapses stand still, and simulations that share a matrix stay side by side."""
    config = wide_network([4, 25, 21][seed] if seed < 3 else seed, method="euler", compiler={})
    if seed == 1:
        config["projections"]["p"]["parameters"] = {"w": {"value": "normal(0, 1) / N_pre", "per": "trial"}}
    config["measure"]["end"] = {"of": "a.drive", "stat": "final"}
    stop = {"when": "(index(strength) + 2 * index(trial)) % 4 == t", "every": 1}
    strength, trial = np.divmod(np.arange(15), 3)
    check(config, device, (13, 7, 20), stop, lambda _, tick: (strength + 2 * trial) % 4 == tick // 10)


LEAK = {
    "version": 1,
    "dt": 0.3,
    "method": "euler",
    "parameters": {"limit": 0},
    "populations": {"cell": {"state": {"x": 0}, "equations": ["dx/dt = 1 / limit"], "spike": {"when": "t >= 0"}}},
    "batch": [{"axis": "k", "set": {"limit": [0.9, 2.7]}}],
    "record": {"x": {"of": "cell.x"}, "raster": {"spikes": "cell"}},
    "stop": {"when": "t >= limit", "every": 0.9},
}


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_once_all_have_stopped_nothing_is_launched(device):
    """3 * 0.3 is below 0.9, but the test's t is a multiple of `every`."""
    with open_batch(device) as batch:
        batch.configure(LEAK)
        batch.step(9)
        assert batch.get("stopped").tolist() == [0.9, 2.7]
        launches = batch.describe()["counters"]["launches"]
        batch.step(1 << 50)
        frame = batch.step(4, ("x", "raster"))
        assert batch.describe()["counters"]["launches"] == launches
        assert frame["x"].shape == (4, 2, 1) and np.isnan(frame["x"]).all() and not len(frame["raster"])
        np.testing.assert_allclose(batch.get("cell.x"), 1, rtol=1e-6)


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_setting_revives_none_and_a_failed_one_runs_on(device):
    with open_batch(device) as batch:
        batch.configure(LEAK)
        batch.step(3)
        batch.set("limit", [9, 0])
        assert batch.step(9, ("raster",))["raster"][:, 1].tolist() == [1] * 9
        np.testing.assert_array_equal(batch.get("stopped"), [0.9, np.nan])
        assert batch.get("status").tolist() == [0, 1]


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_given_spikes_and_a_readout(device):
    """With few simulations of many neurons, the CPU runs each by itself."""
    source = {"size": 200, "spike": {"times": [[1, 0], [2, 199]], "period": 3}}
    cell = {"size": 200, "state": {"v": "i / 200"}, "equations": ["dv/dt = sin(t * limit) - v"]}
    config = LEAK | {"dt": 0.1, "precision": "float64", "populations": {"source": source, "cell": cell}}
    config |= {"inputs": {"goal": {"values": [0, 1, 3], "after": "repeat"}}, "stop": {"when": "limit < 1", "every": 5}}
    config |= {"record": {"raster": {"spikes": "source"}}, "measure": {"rate": {"spikes": "source", "stat": "rate"}}}
    config["readouts"] = {"fit": {"of": "cell.v", "neurons": [0], "target": "goal", "lambda": [1], "train": [0, 99]}}
    with open_batch(device) as batch:
        batch.configure(config)
        batch.step(50)
        early = batch.get("fit.weights")
        assert batch.step(50, ("raster",))["raster"].tolist() == [[50, 1, 199], [70, 1, 0], [80, 1, 199]]
        np.testing.assert_allclose(batch.get("rate")[:, [0, 199]], [[2 / 5, 1 / 5], [3 / 10, 3 / 10]])
        assert (batch.get("fit.weights") == early).all((1, 2, 3)).tolist() == [True, False]
