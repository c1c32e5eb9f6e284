"""on_tick, writes to both neurons, N_in and N_out against the plain simulator, under every schedule."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch, simulate
from simulation import Simulation
from wide_networks import pick, seeds

TICKS = 30
BODIES = [
    {"on_pre": ["post.g = 0.01 * i + 0.1 * post.v + pre.g / 9", "post.g += 0.1 / N_in", "post.v = 0.5 - w"]},
    {"on_pre": ["post.g = 0.3", "post.g = 0"]},
    {"on_pre": ["pre.g += w / N_out", "post.g += 0.2 / N_in", "pre.v -= 0.1 * post.v / N_out"]},
    {"on_pre": ["pre.g += 0.1 / N_post"]},
    {"on_post": ["pre.v += w * post.g / N_out", "post.g -= pre.g / N_in", "w += 0.01"]},
    {
        "equations": ["dw/dt = -w / 3", "post.drive += w / N_in"],
        "on_pre": ["w += 0.1", "post.g = w", "pre.g -= 0.1 * pre.g / N_out"],
        "on_post": ["post.v += 0.1 * w", "pre.g += (post.g + pre.drive) / N_out / 5"],
    },
    {"equations": ["post.drive += w * pre.v / N_in"], "on_tick": ["w += 0.1 * post.v * (pre.v - post.drive * w)"]},
    {"equations": ["dw/dt = 1 - w", "post.drive += w / N_in"], "on_tick": ["w *= 0.9"], "on_pre": ["w += 1 / N_out"]},
    {"equations": ["post.drive += pre.v * N_out / N_in / N_post"]},
]


def wiring(rng, sources, targets):
    pairs = rng.integers([sources, targets], size=(pick(rng, [1, 3]) * sources, 2)).tolist()
    rules = [{"when": f"(7 * i + j * j) % 29 < {share}"} for share in (2, 17)]
    return pick(rng, ["one_to_one" if sources == targets else "all", "all", *rules, {"pairs": pairs + pairs[:5]}])


def network(seed):
    rng = np.random.default_rng(seed)
    sizes = {"a": pick(rng, [3, 40, 75]), "b": pick(rng, [2, 3, 40, 70])}
    cell = {
        "state": {"v": "(i * 0.618) % 1", "g": 0},
        "receives": ["drive"],
        "equations": ["dv/dt = 1.03 + gain + i % 3 - v + g + drive", "dg/dt = -g"],
        "spike": {"when": "v > 1", "reset": ["v *= 0.1"], "refractory": 0.3, "hold": ["v"]},
    }
    projections = {}
    for name, body in (("p", BODIES[seed % len(BODIES)]), ("q", pick(rng, BODIES[2:5] + BODIES[6:]))):
        source, target = pick(rng, ["aa", "ab", "ba"])
        delays = [{}, {"delay": 0.2}, {"delay": "0.1 * ((i + 2 * j) % 6)", "max_delay": 0.5}]
        projections[name] = body | (pick(rng, delays) if "on_pre" in body else {})
        projections[name] |= {"from": source, "to": target, "connect": wiring(rng, sizes[source], sizes[target])}
        projections[name]["state"] = {"w": "0.1 + 0.01 * ((i + 3 * j) % 7)"}
    return {
        "version": 1,
        "dt": 0.1,
        "method": pick(rng, ["euler", "rk2"]),
        "parameters": {"gain": 0.4},
        "populations": {name: cell | {"size": size} for name, size in sizes.items()},
        "projections": projections,
        "batch": [{"axis": "strength", "set": {"gain": np.linspace(0, 0.4, pick(rng, [2, 19])).tolist()}}],
        "compiler": pick(rng, [{}, {"team": 1}, {"team": 8}, {"team": 32}, {"team": 160}]),
    }


def states_of(batch):
    return {name: batch.get(name) for name, array in batch.describe()["arrays"].items() if array["kind"] == "state"}


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("seed", seeds(len(BODIES)))
def test_agrees_with_the_reference(seed, device):
    config = network(seed) | {"precision": "float64"}
    with open_batch(device) as batch:
        batch.configure(config)
        batch.step(TICKS)
        got = states_of(batch)
    reference = Simulation(config)  # of the last simulation
    for _ in range(TICKS):
        reference.step()
    assert all(np.sum(spikes) for spikes in reference.spikes.values())
    for (group, name), values in reference.states.items():
        expected = np.where(group.exists, values, 0).astype(float)
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(got[f"{group.name}.{name}"][-1].ravel(), expected, atol=1e-10, err_msg=name)


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("seed", seeds(3))
def test_same_bits_in_a_slice_and_through_a_checkpoint(seed, device):
    config = network(seed + 20)
    with open_batch(device) as batch, open_batch(device) as other:
        batch.configure(config)
        batch.step(TICKS)
        whole = states_of(batch)
        for each in (batch, other):
            each.configure(config | {"only": [1]})
        batch.step(seed % 20 + 7)
        other.load(batch.save())
        other.step(TICKS - seed % 20 - 7)
        for name, values in states_of(other).items():
            np.testing.assert_array_equal(values, whole[name][1:2], err_msg=name)


@pytest.mark.parametrize("method", ["staggered", "exact", "rk4"])
def test_on_tick_reads_the_neurons_from_the_ticks_start(method):
    cell = {"size": 2, "state": {"v": [1, 2]}, "equations": ["dv/dt = -v"], "on_tick": ["v += 3"]}
    synapse = {"from": "c", "to": "c", "state": {"w": 0}, "on_tick": ["w = pre.v - 10 * post.v"]}
    config = {"dt": 0.5, "method": method, "populations": {"c": cell}, "projections": {"p": synapse}}
    results = simulate(config | {"measure": {"start": {"of": "c.v", "stat": "last"}}})
    v = results["start"][0]
    np.testing.assert_allclose(results["p.w"][0], v[:, None] - 10 * v, rtol=1e-6)
