"""Sums over shared weights, against NumPy in float64."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch

pytestmark = pytest.mark.parametrize("device", ALL_DEVICES)
SIMULATIONS = 21  # leaves a tile part empty
EPSILON = 2.0**-24


def network(term, sources, targets, weights=0, connect="all"):
    link = {"from": "a", "to": "b", "connect": connect, "parameters": {"w": weights}}
    return {
        "version": 1,
        "dt": 1,
        "method": "euler",
        "populations": {
            "a": {"size": sources, "state": {"x": 0}, "equations": ["dx/dt = 0"]},
            "b": {"size": targets, "state": {"x": 0, "y": 0}, "receives": ["total"], "on_tick": ["y = total"]},
        },
        "projections": {"link": link | {"equations": [f"post.total += {term}"]}},
        "batch": [{"axis": "trial", "count": SIMULATIONS}],
    }


def random_values(rng, *shape):
    return rng.normal(size=shape).astype(np.float32).astype(float)


def one_tick(batch, pre, post):
    batch.set("a.x", pre)
    batch.set("b.x", post)
    batch.step(1)
    return batch.get("b.y")


def assert_float32_accuracy(got, terms, sizes):
    """TF32 alone would be 8,000 times EPSILON off."""
    np.testing.assert_array_less(abs(got - terms.sum(axis=1)), 8 * EPSILON * sizes.sum(axis=1) + 1e-30)


@pytest.mark.parametrize(
    ("term", "formula", "size"),
    [
        ("w * pre.x", lambda x, y: x + 0 * y, lambda x, y: abs(x) + 0 * y),
        ("w * (pre.x - post.x)", lambda x, y: x - y, lambda x, y: abs(x) + abs(y)),
        ("w * sin(pre.x - post.x)", lambda x, y: np.sin(x - y), lambda x, y: 4 + 0 * x * y),
    ],
)
@pytest.mark.parametrize(("sources", "targets"), [(64, 64), (131, 37)])
def test_has_float32s_accuracy(term, formula, size, sources, targets, device):
    rng = np.random.default_rng(sources)
    w = random_values(rng, sources, targets)
    pre, post = random_values(rng, SIMULATIONS, sources), random_values(rng, SIMULATIONS, targets)
    with open_batch(device) as batch:
        batch.configure(network(term, sources, targets, w.tolist()))
        got = one_tick(batch, pre, post)
    ends = pre[:, :, None], post[:, None, :]
    assert_float32_accuracy(got, w * formula(*ends), abs(w) * size(*ends))


def test_a_sparse_matrix(device):
    rng = np.random.default_rng(1)
    pairs = np.c_[rng.integers(300, size=1500), rng.integers(300, size=1500)]
    w, pre = random_values(rng, len(pairs)), random_values(rng, SIMULATIONS, 300)
    with open_batch(device) as batch:
        batch.configure(network("w * pre.x", 300, 300, w.tolist(), {"pairs": pairs.tolist()}))
        got = one_tick(batch, pre, 0)
    terms = (w * pre[:, pairs[:, 0]])[:, :, None] * (pairs[:, 1:] == np.arange(300))
    assert_float32_accuracy(got, terms, abs(terms))


@pytest.mark.parametrize("only", [None, [0, 7, 8, 50, 62]])
def test_a_matrix_for_each_entry_of_an_axis(only, device):
    """The last axis varies fastest, so neighbouring simulations have different matrices."""
    config = network("w * pre.x", 48, 40, {"value": "normal(0, 1)", "per": "subject"})
    config["batch"].append({"axis": "subject", "count": 3})
    with open_batch(device) as batch:
        batch.configure(config | ({"only": only} if only else {}))
        w = batch.get("link.w").reshape(-1, 48, 40)
        assert len(np.unique(w[:, 0, 0])) == 3
        pre = random_values(np.random.default_rng(2), len(w), 48)
        terms = w * pre[:, :, None]
        assert_float32_accuracy(one_tick(batch, pre, 0), terms, abs(terms))

        w = random_values(np.random.default_rng(3), *w.shape)  # now no two are alike
        batch.set("link.w", w.reshape(batch.get("link.w").shape))
        terms = w * pre[:, :, None]
        assert_float32_accuracy(one_tick(batch, pre, 0), terms, abs(terms))


@pytest.mark.parametrize("wild", [np.nan, np.inf, 3e38])
def test_a_diverged_simulation_harms_none_in_its_tile(wild, device):
    rng = np.random.default_rng(4)
    pre = random_values(rng, SIMULATIONS, 70)
    with open_batch(device) as batch:
        batch.configure(network("w * pre.x * pre.x", 70, 50, random_values(rng, 70, 50).tolist()))
        sound = one_tick(batch, pre, 0)
        batch.reset()
        batch.set("a.x", pre)
        pre[5, [0, 69]] = wild
        got = one_tick(batch, pre, 0)
        assert np.flatnonzero(batch.get("status")).tolist() == [5]
    np.testing.assert_array_equal(np.delete(got, 5, 0), np.delete(sound, 5, 0))
