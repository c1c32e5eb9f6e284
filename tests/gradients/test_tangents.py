"""Neurons that stand alone carry tangents. Those agree with central differences, and with the way back."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch
from smooth_networks import FUNCTIONS, METHODS, clock, pick, value
from wide_networks import seeds

TICKS = 300


def lone_neurons(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 6))
    noise = pick(rng, ["", " + 0.1 * c * xi"])
    cell = {
        "size": size,
        "parameters": {"tau": value(rng, [size], 2, 4), "c": value(rng, [size], 0.2, 1)},
        "state": {"v": {"value": "c * uniform(-1, 1)", "per": "simulation"}, "u": pick(rng, ["v / 2", 0.2])},
        "precise": pick(rng, [[], ["u"]]),
        "equations": [
            f"dv/dt = (drive[i % 2] - v - u) / tau{noise}",
            f"du/dt = c * ({pick(rng, FUNCTIONS).format('v + c')} - u * (1 + v^2))",
            "total = sin(v)",
        ],
        "spike": clock(rng, size),
    }
    window = pick(rng, [{}, {"from": 1, "to": 40}, {"every": 0.6}, {"when": "sin(3 * t) > 0"}])
    kept = pick(rng, [{}, {"across": "mean"}, {"neurons": [size - 1, 0]}])
    return {
        "version": 1,
        "dt": 0.2,
        "duration": 4000,
        "precision": "float64",
        "method": pick(rng, METHODS),
        "parameters": {"gain": 1},
        "inputs": {"drive": {"values": rng.normal(size=(7, 2)).tolist(), "dt": 1, "after": "repeat"}},
        "populations": {"cell": cell},
        "batch": [{"axis": "gain", "set": {"gain": [0.8, 1.1]}}, {"axis": "trial", "count": 3}],
        "measure": {"miss": {"of": "(cell.total - gain)^2", "stat": pick(rng, ["mean", "sum"])} | window | kept},
        "scores": {"loss": "log(1 + sum(miss))"},
        "gradient": {"of": "loss", "wrt": ["cell.tau", "cell.c", "cell.v", "gain"]},
    }


def gradients_of(batch, config, steps):
    batch.configure(config)
    for ticks in steps:
        batch.step(ticks)
        batch.load(batch.save())
    return {name: batch.get(f"grad.{name}") for name in config["gradient"]["wrt"]}


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("seed", seeds(2))
def test_tangents_agree_with_central_differences(device, seed):
    config, rng = lone_neurons(2 * seed + (device == "cpu")), np.random.default_rng(seed)
    with open_batch(device) as batch:
        gradients = gradients_of(batch, config, [TICKS])
        assert batch.describe()["memory"]["device_bytes"] < 200_000, "it has a tape"
        batch.reset()
        start = batch.save()

        def loss(name, values):
            batch.load(start)
            batch.set(name, values)
            batch.step(TICKS)
            return batch.get("loss").sum()

        for name, x in {name: batch.get(name) for name in gradients}.items():
            change = 1e-6 * rng.normal(size=x.shape)
            difference = (loss(name, x + change) - loss(name, x - change)) / 2
            assert (gradients[name] * change).sum() == pytest.approx(difference, rel=1e-6, abs=1e-13), name


def test_in_float32_they_agree_with_the_way_back_whatever_the_steps():
    config = lone_neurons(5) | {"precision": "float32"}
    with open_batch("cpu") as batch:
        whole, split = (gradients_of(batch, config, steps) for steps in ([TICKS], [1, 255, 1, TICKS - 257]))
        back = gradients_of(batch, config | {"compiler": {"optimize": False}}, [TICKS])
    for name, gradient in whole.items():
        np.testing.assert_array_equal(split[name], gradient)
        np.testing.assert_allclose(gradient, back[name], atol=1e-4 * np.abs(back[name]).max())
