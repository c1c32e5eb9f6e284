"""Wiring with a fixed in-degree or out-degree."""

import numpy as np
import pytest
from abi import Refused
from simulate import ALL_DEVICES, open_batch, simulate

pytestmark = pytest.mark.parametrize("device", ALL_DEVICES)
AXES = [{"axis": "reach", "set": {"gap": [0, 2]}}, {"axis": "animal", "count": 3}]


def network(sources, targets, connect, **keys):
    body = {"from": "a", "to": "b", "connect": connect, "state": {"w": 1, "into": "N_in", "out": "N_out"}}
    return {
        "version": 1,
        "dt": 1,
        "duration": 1,
        "method": "euler",
        "populations": {
            "a": {"size": sources, "state": {"x": "i"}, "spike": {"when": "every(2)"}},
            "b": {"size": targets, "state": {"v": 0, "y": 0}, "receives": ["s"], "equations": ["dy/dt = s"]},
        },
        "projections": {"syn": body | {"on_pre": ["post.v += w"], "equations": ["post.s += pre.x / N_in"]}},
    } | keys


@pytest.mark.parametrize(
    ("key", "count", "sources", "targets", "per"),
    [
        ("in_degree", 5, 130, 70, "animal"),
        ("out_degree", 3, 97, 65, "simulation"),
        ("out_degree", 60, 70, 65, []),
        ("in_degree", 28, 33, 5, "simulation"),
        ("in_degree", 0, 100, 100, []),
    ],
)
def test_counts_sums_slices_and_devices(key, count, sources, targets, per, device):
    connect = {key: count, "when": "abs(i - j) > gap", "per": per}
    config = network(sources, targets, connect, parameters={"gap": 0}, batch=AXES)
    results = simulate(config, device)
    w = results["syn.w"]
    distance = abs(np.arange(sources)[:, None] - np.arange(targets))
    assert (w.sum(1 if key == "in_degree" else 2) == count).all()
    assert not w[:3, distance == 0].any() and not w[3:, distance <= 2].any()
    assert (w[0] == w[1]).all() == (per == [])
    np.testing.assert_array_equal(results["syn.into"], w * w.sum(1, keepdims=True))
    np.testing.assert_array_equal(results["syn.out"], w * w.sum(2, keepdims=True))
    np.testing.assert_array_equal(results["b.v"], w.sum(1))
    np.testing.assert_allclose(results["b.y"], np.arange(sources) @ w / np.maximum(w.sum(1), 1), rtol=1e-5)
    np.testing.assert_array_equal(simulate(config | {"only": [4]}, "cpu")["syn.w"], w[4:5])


@pytest.mark.parametrize("key", ["in_degree", "out_degree"])
def test_every_subset_is_as_likely(key, device):
    stats = pytest.importorskip("scipy.stats")
    config = network(6, 6, {key: 3, "per": "simulation"}, batch=[{"axis": "animal", "count": 4000}])
    w = simulate(config, device)["syn.w"]
    subsets = np.moveaxis(w, 1 if key == "in_degree" else 2, -1) @ 2 ** np.arange(6)
    _, counts = np.unique(64 * subsets[:, ::2] + subsets[:, 1::2], return_counts=True)  # of two neurons together
    assert len(counts) == 20 * 20 and stats.chisquare(counts).pvalue > 1e-4


def test_too_few_partners_are_refused_and_nothing_is_lost(device):
    config = network(5, 4, {"in_degree": 2, "when": "i != j", "per": "simulation"}, batch=AXES[1:])
    with open_batch(device) as batch:
        batch.configure(config)
        config["projections"]["syn"]["connect"]["when"] = "i >= j * index(animal)"
        with pytest.raises(Refused, match="in_degree: in simulation 2, neuron 2 of 'b' has only 1 sources"):
            batch.configure(config)
        batch.step(1)
        assert (batch.get("b.v") == 2).all()
