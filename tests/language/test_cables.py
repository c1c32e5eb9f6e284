"""Cables, against dense solves in NumPy and the cable equation's closed forms."""

import numpy as np
import pytest
from abi import Refused
from simulate import ALL_DEVICES, open_batch

DT = 0.1


def cable(parents, c, g, leak, theta=1, precision="float64", team=None, **keys):
    cell = {
        "size": len(parents),
        "parameters": {"c": list(c), "g": list(g), "leak": list(leak), "injected": 0},
        "state": {"v": "-65 + 20 * sin(i)"},
        "equations": ["dv/dt = injected / c - leak * (v + 65)"],
        "cable": {"of": "v", "parent": list(parents), "conductance": "scale * g", "capacitance": "c", "theta": theta},
    }
    config = {"version": 1, "dt": DT, "method": "staggered", "precision": precision, "parameters": {"scale": 1}}
    config |= {"batch": [{"axis": "k", "set": {"scale": [0.5, 1, 30]}}], "populations": {"cell": cell | keys}}
    return config | ({"compiler": {"team": team}} if team else {})


def dense_steps(parents, c, g, leak, theta, ticks):
    axial = np.zeros((len(c), len(c)))
    for i, j in enumerate(parents):
        if j >= 0:
            axial[[i, j, i, j], [i, j, j, i]] += [g[i], g[i], -g[i], -g[i]]
    inverse = np.linalg.inv(np.diag(c * (1 + theta * DT * leak)) + theta * DT * axial)
    v = -65 + 20 * np.sin(np.arange(len(c)))
    for _ in range(ticks):
        v = v + inverse @ (DT * (-c * leak * (v + 65) - axial @ v))
    return v


def random_forest(rng, size, shape):
    earlier = [int(rng.integers(-1, i)) for i in range(size)]
    if shape == "branched":
        return [i - 1 if rng.random() < 0.8 else j for i, j in enumerate(earlier)]
    return {"bushes": earlier, "axon": list(range(-1, size - 1)), "star": [-1] + [0] * (size - 1)}[shape]


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize(
    ("shape", "size", "team"),
    [
        ("branched", 5, 1),
        ("branched", 90, 1),
        ("bushes", 41, 4),
        ("branched", 139, 16),
        ("axon", 200, 32),
        ("star", 70, 64),
        ("branched", 700, 96),
        ("bushes", 300, 2),  # too large for the team's memory
    ],
)
def test_any_forest_on_any_team(shape, size, team, device):
    rng = np.random.default_rng(size)
    parents = random_forest(rng, size, shape)
    has_membrane = (rng.random(size) < 0.85) | (np.array(parents) < 0)
    c, g, leak = rng.uniform(0.1, 2, size) * has_membrane, 10 ** rng.uniform(-1, 2, size), rng.uniform(0, 1, size)
    theta = 0.5 if size % 2 else 1
    with open_batch(device) as batch:
        batch.configure(cable(parents, c, g, leak, theta, team=team))
        batch.step(5)
        batch.step(2)
        got = batch.get("cell.v")
        assert not batch.get("status").any()
    for row, scale in zip(got, [0.5, 1, 30], strict=True):
        np.testing.assert_allclose(row, dense_steps(parents, c, scale * g, leak, theta, 7), atol=1e-7)


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize(("precise", "tolerance"), [([], 2e-4), (["v"], 2e-6)])
def test_a_fine_cable_has_ralls_input_resistance_in_float32(precise, tolerance, device):
    """One length constant in 400 parts, sealed: the axial conductances are 160,000 times the membrane's."""
    size = 400
    config = cable(range(-1, size - 1), [1 / size] * size, [size] * size, [1] * size, 1, "float32", precise=precise)
    config["populations"]["cell"]["parameters"]["injected"] = "10 * (i == 0)"
    with open_batch(device) as batch:
        batch.configure(config)
        batch.step(300)
        got = batch.get("cell.v")[1] + 65
    places = (np.arange(size) + 0.5) / size
    np.testing.assert_allclose(got, 10 * np.cosh(1 - places) / np.sinh(1), rtol=tolerance)


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_synapses_and_gates_see_the_new_voltage(device):
    """A second cable follows the first by a sum, which is explicit; `copy` relaxes at once to the solved voltage."""
    parents, ones = [-1, 0, 1, 1], np.ones(4)
    config = cable(parents, ones, ones, ones / 2)
    config["populations"]["other"] = {
        "size": 4,
        "state": {"v": 0, "copy": 0},
        "receives": ["seen"],
        "equations": ["dv/dt = seen", "dcopy/dt = (seen - copy) / 1e-9"],
        "cable": {"of": "v", "parent": parents, "conductance": 3, "capacitance": 2},
    }
    link = {"from": "cell", "to": "other", "connect": "one_to_one", "equations": ["post.seen += pre.v"]}
    with open_batch(device) as batch:
        batch.configure(config | {"projections": {"link": link}})
        batch.step(1)
        copy, follower = batch.get("other.copy")[1], batch.get("other.v")[1]
    np.testing.assert_allclose(copy, dense_steps(parents, ones, ones, ones / 2, 1, 1), rtol=1e-12)
    assert follower.sum() == pytest.approx(DT * dense_steps(parents, ones, ones, ones, 1, 0).sum(), rel=1e-12)


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_a_tree_without_membrane_is_flagged(device):
    with open_batch(device) as batch:
        batch.configure(cable([-1, 0, 1], [1, 1, 1], [1, 1, 1], [1, 1, 1]))
        batch.set("cell.c", np.zeros((1, 3)))
        batch.step(1)
        assert batch.get("status").all()


@pytest.mark.parametrize(
    ("keys", "of_cable", "words"),
    [
        ({"method": "exp_euler"}, {}, ["/populations/cell/cable", "staggered"]),
        ({}, {"of": "c"}, ["/cable/of", "'c'"]),
        ({}, {"parent": [-1, 0]}, ["/cable/parent", "2 parents", "3 compartments"]),
        ({}, {"parent": [0, 1, 2]}, ["/cable/parent/0", "-1"]),
        ({}, {"conductance": "g * v"}, ["/cable/conductance", "'v'"]),
        ({}, {"theta": 0.7}, ["/cable/theta"]),
        ({"equations": ["dv/dt = -leak * v + injected * xi"]}, {}, ["/equations/0", "noise"]),
        ({"spike": {"when": "v > 0", "reset": ["v = -65"], "refractory": 1, "hold": ["v"]}}, {}, ["/hold/0", "cable"]),
    ],
)
def test_refusals_name_the_place(keys, of_cable, words):
    config = cable([-1, 0, 1], [1, 1, 1], [1, 1, 1], [1, 1, 1], **keys)
    config["populations"]["cell"]["cable"] |= of_cable
    with open_batch("cpu") as batch, pytest.raises(Refused) as refusal:
        batch.configure(config)
    assert all(word in str(refusal.value) for word in words), refusal.value
