"""The method exact against SciPy's matrix exponential, and the rules by which methods share a network."""

import numpy as np
import pytest
from abi import Refused
from scipy.linalg import expm
from simulate import DEVICES, simulate

NAMES = "abcd"


def linear_group(matrices, offsets):
    """A neuron for each matrix."""
    parameters = {f"{x}{y}": matrices[:, k, n].tolist() for k, x in enumerate(NAMES) for n, y in enumerate(NAMES)}
    parameters |= {f"{x}0": offsets[:, k].tolist() for k, x in enumerate(NAMES)}
    equations = [f"d{x}/dt = {x}0 + " + " + ".join(f"{x}{y} * {y}" for y in NAMES) for x in NAMES]
    return {"size": len(matrices), "parameters": parameters, "state": dict.fromkeys(NAMES, 1), "equations": equations}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-6), ("float64", 1e-10)])
def test_exact_is_the_matrix_exponential(device, precision, tolerance):
    rng = np.random.default_rng(0)
    flows = rng.uniform(size=(6, 4, 4)) * np.logspace(-4, 4, 6)[:, None, None]
    schemes = flows - np.eye(4) * flows.sum(axis=1)[:, None, :]  # singular, and stiff at the end
    special = [np.zeros((4, 4)), np.eye(4, k=1), np.eye(4, k=1) - np.eye(4)]
    matrices = np.concatenate([rng.normal(size=(6, 4, 4)) - np.eye(4), schemes, special])
    offsets = rng.normal(size=(len(matrices), 4))
    config = {"dt": 0.5, "duration": 1.5, "method": "exact", "precision": precision}
    results = simulate(config | {"populations": {"p": linear_group(matrices, offsets)}}, device)
    for neuron, (matrix, offset) in enumerate(zip(matrices, offsets, strict=True)):
        expected = expm(1.5 * np.block([[matrix, offset[:, None]], [np.zeros((1, 5))]]))[:4].sum(axis=1)
        got = [results[f"p.{x}"][0, neuron] for x in NAMES]
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def test_exact_flags_a_rate_beyond_its_reach():
    cell = {"parameters": {"k": 1}, "state": {"x": 1, "y": 0}, "equations": ["dx/dt = k * y", "dy/dt = -k * x"]}
    config = {"dt": 1, "method": "exact", "batch": [{"axis": "a", "set": {"c.k": [1e6, 1e12]}}]}
    results = simulate(config | {"populations": {"c": cell}})
    assert results["status"].tolist() == [0, 1]
    assert results["c.x"][0, 0] == pytest.approx(np.cos(1e7), abs=1e-5)


@pytest.mark.parametrize(
    ("term", "name"), [("x * t", "'t'"), ("x * s", "'s'"), ("x * level", "'c.level'"), ("sin(x)", "'sin' of 'c.x'")]
)
def test_exact_refuses_other_coefficients(term, name):
    cell = {"state": {"x": 1, "level": 1}, "receives": ["s"], "equations": [f"dx/dt = s - {term}"]}
    link = {"from": "c", "to": "c", "equations": ["post.s += 1"]}
    with pytest.raises(Refused, match=f"^/populations/c/equations/0: .*'exact'.*{name}"):
        simulate({"dt": 1, "method": "exact", "populations": {"c": cell}, "projections": {"p": link}})


@pytest.mark.parametrize(("lead", "expected"), [(None, [1, 1]), (["u"], [2, 0]), ([], [1, 0]), (["u", "v"], [1, 1])])
def test_those_that_lead_are_seen_advanced(lead, expected):
    cell = {"state": {"v": 0, "u": 0, "w": 0}, "equations": ["dv/dt = 1 + u", "du/dt = 1 - w", "dw/dt = v"]}
    cell |= {} if lead is None else {"lead": lead}
    results = simulate({"dt": 1, "duration": 1, "method": "staggered", "populations": {"c": cell}})
    assert [results["c.v"].item(), results["c.w"].item()] == expected


def test_a_sum_moves_only_in_its_targets_stages():
    """To the synapse under rk2, its own state has moved by half a tick, but the sum of it has not."""
    link = {
        "from": "c",
        "to": "c",
        "method": "rk2",
        "state": {"w": 1},
        "equations": ["dw/dt = w + post.s", "post.s += w"],
    }
    config = {"dt": 1, "duration": 1, "populations": {"c": {"receives": ["s"]}}, "projections": {"p": link}}
    assert simulate(config | {"method": "euler"})["p.w"].item() == 1 + (2 + 1)
    assert simulate(config | {"method": "rk2"})["p.w"].item() == 1 + (2 + 2)
