"""Gradients through spikes, against the contract's rules written out in NumPy and differentiated by a complex step."""

import numpy as np
import pytest
from abi import Refused
from simulate import ALL_DEVICES, open_batch

N, TICKS, DT = 4, 90, 0.5
rng = np.random.default_rng(3)
VALUES = {"syn.w": rng.uniform(-0.3, 0.8, (N, N)), "cell.drive": rng.uniform(1.2, 2.5, N), "cell.theta": np.array(1.0)}
DELAYS = rng.integers(0, 5, (N, N))
SPIKE = {"onset": "v >= theta", "rearm": "v < 0.7", "refractory": 1.5, "hold": ["g"], "reset": ["v *= 0.3"]}
CONFIG = {
    "version": 1,
    "dt": DT,
    "duration": TICKS * DT,
    "method": "euler",
    "precision": "float64",
    "populations": {
        "cell": {
            "size": N,
            "parameters": {"drive": VALUES["cell.drive"].tolist(), "theta": 1, "width": 5},
            "state": {"v": 0, "g": 0},
            "equations": ["dv/dt = (drive + g - v) / 6", "dg/dt = -g / 3"],
            "spike": SPIKE | {"surrogate": "1 / (1 + width * abs(x))^2"},
        }
    },
    "projections": {
        "syn": {
            "from": "cell",
            "to": "cell",
            "delay": (DELAYS * DT).tolist(),
            "state": {"w": VALUES["syn.w"].tolist(), "a": 0},
            "equations": ["da/dt = -a / 8"],
            "on_pre": ["a += 0.1 * (1 - a)", "post.g += w * (1 + a) * (2 - post.v)", "pre.v -= 0.01 * w"],
            "on_post": ["w += 0.2 * a * (1 - w)"],
        }
    },
    "measure": {
        "level": {"of": "cell.v^2", "stat": "mean"},
        "rate": {"spikes": "cell", "stat": "rate", "from": 5, "neurons": [3, 1], "across": "mean"},
    },
    "gradient": {"of": {"level": 1, "rate": 3}, "wrt": list(VALUES)},
}


def reference_loss(values):
    w, drive, theta = (np.array(values[name], complex) for name in VALUES)
    v, g, a = np.zeros(N, complex), np.zeros(N, complex), np.zeros((N, N), complex)
    spikes = np.zeros((TICKS + DELAYS.max(), N), complex)  # negative ticks find the empty rows at the end
    ready, was_above, armed, loss = np.zeros(N), np.zeros(N, bool), np.ones(N, bool), 0
    for tick in range(TICKS):
        loss += (v**2).sum() / TICKS
        held = tick < ready
        v, g, a = v + DT * (drive + g - v) / 6, np.where(held, g, g - DT * g / 3), a - DT * a / 8
        x = v - theta
        armed |= v.real < 0.7
        could = armed & ~held & ~was_above
        was_above = x.real >= 0
        fired = could & was_above
        spikes[tick] = s = fired + 1j * could * x.imag / (1 + 5 * abs(x.real)) ** 2
        loss += 3 * (tick >= 10) * s[[3, 1]].mean() / ((TICKS - 10) * DT)

        arrived, raised = spikes[tick - DELAYS, np.arange(N)[:, None]], a + 0.1 * (1 - a)
        g = g + ~(held | fired) * (arrived * w * (1 + raised) * (2 - v)).sum(axis=0)
        v = v - (arrived * 0.01 * w).sum(axis=1)
        a = a + arrived * (raised - a)
        w = w + s * 0.2 * a * (1 - w)
        v, ready, armed = np.where(fired, 0.3 * v, v), np.where(fired, tick + 3, ready), armed & ~fired
    assert spikes.real.sum() > 5 * N
    return loss


def reference_gradient(name):
    units = np.eye(VALUES[name].size).reshape(-1, *VALUES[name].shape)
    return [reference_loss(VALUES | {name: VALUES[name] + 1e-30j * unit}).imag / 1e-30 for unit in units]


def gradients(batch):
    return np.concatenate([batch.get(f"grad.{name}").ravel() for name in VALUES])


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_plastic_synapses_with_their_own_delays(device):
    with open_batch(device) as batch:
        batch.configure(CONFIG)
        assert not batch.describe()["warnings"]
        batch.step(TICKS)
        expected = np.concatenate([reference_gradient(name) for name in VALUES])
        np.testing.assert_allclose(gradients(batch), expected, rtol=1e-9, atol=1e-12)


def test_the_bits_depend_on_no_split_limit_or_checkpoint():
    """In float32 and with noise, over more ticks than one partial sum has."""
    cell = CONFIG["populations"]["cell"] | {"on_tick": ["v += normal(0, 0.05)"]}
    config = CONFIG | {"precision": "float32", "duration": 400, "populations": {"cell": cell}}
    with open_batch("cpu") as whole, open_batch("cpu", memory_limit=12_000) as cut:
        for batch in whole, cut:
            batch.configure(config)
            batch.set("cell.v", 0.5)
        assert whole.describe()["memory"]["device_bytes"] > 10 * 12_000
        whole.step(700)
        for ticks in 1, 0, 298, 401:
            cut.step(ticks)
            gradients(cut)
        assert cut.save() == whole.save()
        expected = gradients(whole)
        assert expected.all() and gradients(cut).tolist() == expected.tolist()
        whole.reset(1)
        whole.step(5)
        whole.load(cut.save())
        assert gradients(whole).tolist() == expected.tolist()


def with_spike(**keys):
    return {"populations": {"cell": CONFIG["populations"]["cell"] | {"spike": SPIKE | keys}}}


def test_spikes_without_a_surrogate_are_warned_of_if_they_matter():
    with open_batch("cpu") as batch:
        config = CONFIG | with_spike(refractory="width / 2")
        (warning,) = batch.plan(config)["warnings"]
        assert warning.startswith("/populations/cell/spike") and "'surrogate'" in warning
        config |= {"parameters": {"scale": 1}, "scores": {"loss": "scale * sum(level)"}}
        assert not batch.plan(config | {"gradient": {"of": "loss", "wrt": ["scale"]}})["warnings"]


def loss_of(body, section="measure"):
    return {section: {"odd": body}, "gradient": {"of": "odd", "wrt": ["syn.w"]}}


FIRST = {"spikes": "cell", "stat": "first"}
REFUSALS = [
    (loss_of(FIRST), "'odd'.*'first'"),
    (loss_of("2 * early[0]", "scores") | {"measure": {"early": FIRST}}, "'early'.*'first'"),
    (loss_of({"of": "cell.v"}, "record"), "'odd' is a record"),
    ({"gradient": {"of": "levle", "wrt": ["syn.w"]}}, "/gradient/of.*did you mean 'level'"),
    ({"gradient": {"of": "level", "wrt": ["cell.drvie"]}}, "/gradient/wrt/0.*did you mean 'cell.drive'"),
    ({"gradient": {"of": "level", "wrt": ["syn.w", "syn.w"]}}, "/gradient/wrt/1.*twice"),
    ({"gradient": {"of": "level", "wrt": ["syn.delay"]}}, "'syn.delay' is a delay"),
    ({"stop": {"when": "t > 5", "every": 1}}, "'stop'"),
    ({"noise": {"generator": "ranlux"}}, "ranlux"),
    ({"parameters": {"grad": 1}}, "/parameters/grad"),
    (with_spike(onset="v > 1 and g > 0", surrogate="1"), "surrogate.*one comparison"),
    (with_spike(surrogate="v * x"), "surrogate.*'v'"),
    ({"projections": {"syn": CONFIG["projections"]["syn"] | {"on_pre": ["post.v = w"]}}}, "'post.v = ...'"),
]


@pytest.mark.parametrize(("changes", "message"), REFUSALS)
def test_what_has_no_gradient_is_refused_by_name(changes, message):
    with open_batch("cpu") as batch, pytest.raises(Refused, match=message):
        batch.plan(CONFIG | changes)
