"""Listed and lazy synapses: their memory, their sizes, and closed forms."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch

pytestmark = pytest.mark.parametrize("device", ALL_DEVICES)


def network(sources, targets, link, simulations=2, **more):
    """Source n fires once, in tick n % 5."""
    return {
        "version": 1,
        "dt": 1,
        "method": "exp_euler",
        "populations": {
            "a": {"size": sources, "spike": {"when": "t == i % 5"}},
            "b": {"size": targets, "state": {"v": 0}, "receives": ["total"]},
        },
        "projections": {"link": {"from": "a", "to": "b"} | link},
        "batch": [{"axis": "trial", "count": simulations}],
    } | more


def by_rule(rule):
    return {"connect": {"when": rule, "per": []}}


TRACE = {"state": {"x": 1}, "equations": ["dx/dt = -x / 9000"], "on_pre": ["x += 1", "post.v += x"]}


def test_memory_follows_the_synapses_that_exist(device):
    with open_batch(device) as batch:
        plan = batch.plan(network(2000, 2000, by_rule("uniform(0, 1) < 0.01") | TRACE, simulations=500))
    assert plan["memory"]["device_bytes"] < 500 * 40_000 * 12  # 8 bytes each, where all pairs would take 400


def test_the_largest_simulation(device):
    link = by_rule("j == 3 * i % 256") | {"on_pre": ["post.v += i"]}
    with open_batch(device) as batch:
        batch.configure(network(32768 - 256, 256, link))
        batch.step(5)
        sources = np.arange(32768 - 256)
        np.testing.assert_array_equal(batch.get("b.v"), [np.bincount(3 * sources % 256, sources)] * 2)


def test_more_synapses_than_were_estimated(device):
    """The estimate samples simulations, and misses the one that is wired densely."""
    config = network(90, 90, TRACE | {"connect": {"when": "(i + j) % step == 0", "per": []}})
    steps = np.where(np.arange(400) == 123, 2, 30)
    config |= {"parameters": {"step": 30}, "batch": [{"axis": "trial", "set": {"step": steps.tolist()}}]}
    with open_batch(device) as batch:
        batch.configure(config | {"only": [122, 123]})
        batch.step(5)
        i, j = np.ogrid[:90, :90]
        expected = [(((i + j) % step == 0) * (1 + np.exp(-(i % 5 + 1) / 9000))).sum(axis=0) for step in (30, 2)]
        np.testing.assert_allclose(batch.get("b.v"), expected, rtol=1e-6)


def test_hosts_see_every_pair_of_a_large_projection(device):
    """More items than the staging array holds at once."""
    with open_batch(device) as batch:
        batch.configure(network(700, 900, by_rule("(i * 7 + j) % 50 == 0") | TRACE))
        i, j = np.ogrid[:700, :900]
        exists = (i * 7 + j) % 50 == 0
        shape = batch.describe()["arrays"]["link.x"]["shape"]
        start = np.random.default_rng(0).uniform(1, 2, (2, 700, 900))
        batch.set("link.x", start.reshape(shape))
        batch.step(20)
        expected = exists * (start * np.exp(-20 / 9000) + np.exp(-(19 - i % 5) / 9000))
        np.testing.assert_allclose(batch.get("link.x").reshape(start.shape), expected, rtol=1e-6)


@pytest.mark.parametrize(("method", "decay"), [("exp_euler", np.exp(-1 / 9000)), ("euler", 1 - 1 / 9000)])
def test_lazy_states_and_their_sums_last_through_epochs(method, decay, device):
    link = TRACE | {"equations": ["dx/dt = -x / 9000", "post.total += 2 * x"]}
    config = network(20, 3, link, method=method, precision="float64", record={"sum": {"of": "b.total", "every": 5000}})
    with open_batch(device) as batch:
        batch.configure(config)
        sums = batch.step(35_001, ("sum",))["sum"]
        last = batch.get("link.x").reshape(2, 20, 3)

    def trace(ticks):
        return decay**ticks + decay ** (ticks - 1 - np.arange(20) % 5)

    np.testing.assert_allclose(last, np.broadcast_to(trace(35_001)[:, None], last.shape), rtol=1e-10)
    np.testing.assert_allclose(sums[1:, 1, 2], [2 * trace(5000 * k).sum() for k in range(1, 8)], rtol=1e-10)


def test_the_order_of_pairs_does_not_matter(device):
    rng = np.random.default_rng(0)
    pairs = np.c_[np.divmod(np.sort(rng.permutation(200 * 150)[:2000]), 150)]
    w = rng.uniform(size=len(pairs))
    link = {"on_pre": ["post.v += w", "w *= 2"]}
    for order in (np.arange(len(pairs)), rng.permutation(len(pairs))):
        given = {"connect": {"pairs": pairs[order].tolist()}, "state": {"w": w[order].tolist()}}
        with open_batch(device) as batch:
            batch.configure(network(200, 150, link | given))
            batch.step(5)
            np.testing.assert_allclose(batch.get("b.v")[1], np.bincount(pairs[:, 1], w, 150), rtol=1e-6)
            np.testing.assert_allclose(batch.get("link.w")[1], 2 * w[order], rtol=1e-7)
