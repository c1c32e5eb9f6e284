"""Warnings about configurations that run, but probably not as meant; and silence about those that are sound."""

import json

import numpy as np
import pytest
from abi import Batch
from paths import LIBRARY, SOURCE
from simulate import open_batch


def warnings_of(config, folder=SOURCE):
    batch = Batch(LIBRARY, device="cpu", base_dir=str(folder))
    try:
        return batch.plan({"version": 1, "dt": 0.1, "method": "euler"} | config)["warnings"]
    finally:
        batch.close()


def cell(*equations, top=None, **keys):
    states = {text[1:].split("/")[0]: 0 for text in equations if "/dt" in text}
    return {"populations": {"c": {"state": states, "equations": list(equations)} | keys}} | (top or {})


def swept(target, values):
    return {"batch": [{"axis": "x", "set": {target: values}}]}


def synapse(**keys):
    projection = {"from": "c", "to": "c", "equations": ["post.s += w"]} | keys
    return cell("dv/dt = s - v", size=3, receives=["s"], top={"projections": {"p": projection}})


def measure(of, duration=4, after=None, **keys):
    goal = {"values": [1, 2, 3], "dt": 1} | ({"after": after} if after else {})
    top = {"duration": duration, "inputs": {"goal": goal}, "measure": {"m": {"of": of, "stat": "mean"} | keys}}
    return cell("dv/dt = 1 - v", top=top)


EXP_EULER = {"method": "exp_euler"}
CHAIN = {"a": 1, "b": "sqrt(a)", "z": "2 * b"}
SCHEME = ("dc/dt = 0.2 * o - k * c", "do/dt = k * c - 0.3 * o + z / 7", "dz/dt = 0.1 * o - z / 7", "k = exp(v)")
NOISY = "dv/dt = -v + xi"

DOUBTS = [
    (
        cell("dv/dt = z - v", parameters=CHAIN, top=swept("c.a", [1, -1, 0, -2])),
        "/parameters/b: 'c.b' is NaN in 2 of 4",
    ),
    (
        cell("dv/dt = z - v", parameters=CHAIN, top=swept("c.a", [1, 2, -1]) | {"only": [0, 2]}),
        "1 of 2 simulations, such as number 2",
    ),
    (
        cell("dv/dt = b - v", parameters={"a": 1, "b": "a / a"}, top=swept("c.a", {"linspace": [0, 1, 10**7]})),
        "NaN in about 1 of",
    ),
    (synapse(parameters={"w": "(i - j) / abs(i - j)"}), "'p.w' is NaN in 1 of 1"),
    (cell("dv/dt = -v", parameters={"a": "log(-1)"}, spike={"onset": "v > 1", "refractory": "a"}), "'c.a' is NaN"),
    (cell(parameters={"a": 1}, spike={"onset": "a > 0"}), "/spike/onset: this test depends on no state"),
    (cell("dv/dt = -v", parameters={"a": 1}, spike={"when": "v > 1", "rearm": "a"}), "/spike/rearm: this test"),
    (cell("dv/dt = -v", "u = 2 * v", spike={"when": "u > 1", "refractory": 1}), "nothing resets 'v'"),
    (cell(NOISY, spike={"onset": "v > 1"}), "'v' is noisy"),
    (cell(NOISY, parameters={"r": 0}, spike={"onset": "v > 1", "refractory": "r"}), "'v' is noisy"),
    (cell(parameters={"a": 1}, spike={"when": "a * dt > uniform(0, 1)"}, top=swept("c.a", [1, 12])), "'c.a' is 1.2"),
    (cell("p = t / 2", spike={"when": "uniform(0, 1) < p"}, top={"duration": 3}), "chance of 'p'"),
    (synapse(parameters={"w": 1, "k": 4}, connect={"when": "uniform(0, 1) < k / N_pre"}), "'p.k' is 1.33"),
    (cell("dv/dt = (t % 5 == 0) - v"), "every(period)"),
    (cell("dv/dt = (0 == late) - v", "late = t - 3"), "pulse(start, stop)"),
    (measure("c.v - goal"), "'goal' where it has no value"),
    (measure("where(t > 2, goal[t, 0], 0)"), "'after'"),
    (cell("dv/dt = (1 - v) / tau", parameters={"tau": 1}, top=swept("c.tau", [1, 2e4])), "2e+05 ticks"),
    (cell("dv/dt = sin(u) - 1e-5 * v", "du/dt = -u"), "'v' has a time constant of 1e+06 ticks"),
    (cell("dv/dt = a", size=2, parameters={"a": [0, 1]}), "'v' grows without bound"),
    (cell(*SCHEME, "dv/dt = o - v", "da/dt = 2 * (k * c - 0.2 * o)", top=EXP_EULER), "keep c + o + z constant"),
    (cell("ds/dt = -s * y", "dy/dt = s * y - y / 9", "dr/dt = y / 9", top=EXP_EULER), "s + y + r"),
]
SOUND = [
    cell("dv/dt = y - v", parameters={"a": -1, "b": "sqrt(a)", "y": "where(a < 0, 0, b)"}),
    synapse(parameters={"w": "(i - j) / abs(i - j)"}, connect={"when": "i != j"}),
    cell("dv/dt = z - v", parameters=CHAIN, top=swept("c.a", [1, -1]) | {"slice": [0, 1]}),
    cell(spike={"when": "every(5)"}),
    cell("dv/dt = -v", spike={"when": "v > 1", "rearm": "0"}),
    cell("dv/dt = -v", spike={"when": "uniform(0, 1) < exp(v) * dt"}),
    cell(NOISY, spike={"onset": "v > 1", "refractory": 1}),
    cell(NOISY, "du/dt = v - u", spike={"onset": "u > 1"}),
    cell(parameters={"a": 10}, spike={"when": "uniform(0, 1) < a * dt"}),
    cell("dv/dt = (round(t / dt) == 5) + (t // 2 == 1) + (t % 5 < 1) - v"),
    measure("c.v - goal", duration=3),
    measure("c.v - goal", to=3),
    measure("c.v - goal", after="hold"),
    measure("where(t < 3, goal, 0) + pulse(0, 3) * goal"),
    cell("dv/dt = (1 - v) / 1e4"),
    cell("dv/dt = -a * v", "du/dt = a", parameters={"a": 0}),
    cell("dv/dt = -v / 1e9", "du/dt = 1", precise=["u", "v"]),
    cell("dv/dt = -v / 1e9", "du/dt = 1", top={"precision": "float64"}),
    cell("dv/dt = 1", on_tick=["v = v % 1"]),
    cell(*SCHEME, "dv/dt = o - v", top={"method": "rosenbrock"}),
    cell("dv/dt = -v", "da/dt = sin(v)", "db/dt = -sin(v)", top=EXP_EULER),
    cell("da/dt = b - a", "db/dt = a - 1.001 * b", top=EXP_EULER),
]


@pytest.mark.parametrize(("config", "words"), DOUBTS, ids=[words for _, words in DOUBTS])
def test_a_doubt_gets_one_warning(config, words):
    (warning,) = warnings_of(config)
    assert warning.startswith("/") and words in warning


@pytest.mark.parametrize("config", SOUND)
def test_what_is_sound_gets_none(config):
    assert warnings_of(config) == []


@pytest.mark.parametrize("path", [*SOURCE.glob("examples/*.json"), *SOURCE.glob("bench/*.json")], ids=lambda p: p.name)
def test_examples_and_workloads_get_none(path):
    warnings = warnings_of(json.loads(path.read_text()), path.parent)
    assert [text for text in warnings if "memory_limit" not in text] == []  # which depends on the machine


def test_the_count_of_nan_is_the_devices_own():
    drawn = {"value": "sqrt(normal(2, 1) + poisson(0.1) + uniform(0, 0.1))", "per": "simulation"}
    config = cell("dv/dt = a - v", size=3, parameters={"a": drawn}, top={"batch": [{"axis": "x", "count": 2000}]})
    with open_batch("cpu") as batch:
        batch.configure({"version": 1, "dt": 0.1, "method": "euler", "seed": 7, "slice": [100, 2000]} | config)
        failed = np.flatnonzero(np.isnan(batch.get("c.a")).any(axis=1))
        (warning,) = batch.describe()["warnings"]
    assert f"NaN in {failed.size} of 1900 simulations, such as number {100 + failed[0]};" in warning
