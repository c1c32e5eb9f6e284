"""Gradients of weights that a mini-batch shares, against a complex step through the same network in NumPy."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch

N, TICKS, DT = 18, 70, 0.25
rng = np.random.default_rng(7)
WEIGHTS = rng.normal(0, 0.3, (N, N))
EXISTS = (np.arange(N)[:, None] + 2 * np.arange(N)) % 5 != 0
TERMS = {
    "gain * w * tanh(pre.x)": lambda w, pre, post, gain: gain * w * np.tanh(pre),
    "w * sin(pre.x - post.x)": lambda w, pre, post, gain: w * np.sin(pre - post),
    "w^2 * (pre.x - post.x)": lambda w, pre, post, gain: w**2 * (pre - post),
    "where(pre.x > 0 and post.x < 0.5, w * pre.x, 0)": lambda w, pre, post, gain: (
        w * pre * ((pre.real > 0) & (post.real < 0.5))
    ),
}


def network(term, samples, **more):
    unit = {"size": N, "state": {"x": "sin(i + index(sample))"}, "receives": ["total"]}
    syn = {"from": "unit", "to": "unit", "connect": {"when": "(i + 2 * j) % 5 != 0"}, "delay": 2 * DT}
    return {
        "version": 1,
        "dt": DT,
        "duration": TICKS * DT,
        "method": "euler",
        "precision": "float64",
        "parameters": {"gain": "1 + 0.01 * index(sample)", "scale": 1},
        "populations": {"unit": unit | {"equations": ["dx/dt = (total - x) / 4"]}},
        "projections": {
            "syn": syn
            | {"parameters": {"raw": WEIGHTS.tolist(), "w": "scale * raw"}, "equations": [f"post.total += {term}"]}
        },
        "batch": [{"axis": "sample", "count": samples}],
        "measure": {
            "end": {"of": "unit.x^2", "stat": "final"},
            "input": {"of": "unit.total", "stat": "sum", "from": 10 * DT, "every": 3 * DT},
        },
        "gradient": {"of": {"end": 1, "input": 0.1}, "wrt": ["syn.raw", "scale"]},
    } | more


def reference_loss(term, w, samples):
    sample = np.asarray(samples)[:, None]
    past, loss = [np.sin(np.arange(N) + sample).astype(complex)] * 3, 0
    for tick in range(TICKS):
        gain = 1 + 0.01 * sample[:, None]
        total = (EXISTS * TERMS[term](w, past[-3][:, :, None], past[-1][:, None], gain)).sum(1)
        loss += 0.1 * total.sum() * (tick >= 10 and (tick - 10) % 3 == 0)
        past.append(past[-1] + DT * (total - past[-1]) / 4)
    return loss + (past[-1] ** 2).sum()


def slope_along(term, direction, samples):
    return reference_loss(term, WEIGHTS + 1e-30j * direction, samples).imag / 1e-30


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize(
    ("term", "samples", "precision"),
    list(zip(TERMS, [70, 3, 5, 9], ["float32", "float64", "float64", "float64"], strict=True)),
)
def test_the_gradient_is_summed_over_ticks_and_samples(term, samples, precision, device):
    with open_batch(device) as batch:
        batch.configure(network(term, samples, precision=precision))
        batch.step(TICKS)
        gradient, by_scale = batch.get("grad.syn.raw")[0], batch.get("grad.scale").item()
    tolerance = 1e-9 if precision == "float64" else 1e-4
    assert not gradient[~EXISTS].any()
    assert by_scale == pytest.approx(slope_along(term, WEIGHTS, range(samples)), rel=tolerance)
    for direction in np.random.default_rng(0).normal(size=(2, N, N)):
        assert (gradient * direction).sum() == pytest.approx(
            slope_along(term, direction, range(samples)), rel=tolerance
        )


def test_neither_steps_nor_the_memory_limit_change_a_bit():
    config, gradients = network(next(iter(TERMS)), 16, precision="float32", duration=1000), []
    for limit, steps in [(1 << 30, [1000]), (700_000, [1, 333, 666])]:
        with open_batch("cpu", memory_limit=limit) as batch:
            batch.configure(config)
            for ticks in steps:
                batch.step(ticks)
                gradient = batch.get("grad.syn.raw")
            gradients.append(gradient)
    assert gradients[0].any()
    np.testing.assert_array_equal(*gradients)


def test_a_failed_sample_spoils_the_gradient_unless_its_weights_are_zero():
    term = "w * sin(pre.x - post.x)"
    with open_batch("cpu") as batch:
        batch.configure(network(term, 3))
        batch.set("unit.x", batch.get("unit.x") + [[np.inf], [0], [0]])
        batch.step(TICKS)
        assert (np.isnan(batch.get("grad.syn.raw")[0]) == EXISTS).all()
        for name in ("grad.end", "grad.input"):
            batch.set(name, batch.get(name) * [[0], [1], [1]])
        assert batch.get("grad.scale").item() == pytest.approx(slope_along(term, WEIGHTS, [1, 2]), rel=1e-9)
