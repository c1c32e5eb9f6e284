"""Gradients through a cable, against central differences."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch

WRT = ["cell.g_na", "cell.g_l", "cell.area", "cell.radius", "cell.v", "amp"]


def forked_cell(theta):
    """It fires once. Compartment 2 is a branch point, and 6 is a tree of its own."""
    area = [1250, 300, 0, 150, 150, 100, 400]
    cell = {
        "model": "hodgkin_huxley",
        "size": len(area),
        "parameters": {
            "g_na": [120, 80, 0, 40, 30, 20, 90],
            "area": area,
            "radius": [1] * 7,
            "axial": "0.05 * radius^2",
        },
        "equations": ["i_ext = 40 * amp * (i == 0)"],
        "cable": {"of": "v", "parent": [-1, 0, 1, 2, 2, 4, -1], "conductance": "axial", "capacitance": "1e-5 * area"},
    }
    cell["cable"]["theta"] = theta
    return {
        "version": 1,
        "dt": 0.025,
        "duration": 5,
        "method": "staggered",
        "precision": "float64",
        "parameters": {"amp": 1},
        "populations": {"cell": cell},
        "batch": [{"axis": "current", "set": {"amp": [0.1, 1]}}],
        "measure": {"loss": {"of": "(cell.v + 60)^2", "stat": "mean", "neurons": [3, 5, 6]}},
        "gradient": {"of": "loss", "wrt": WRT},
    }


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize(("theta", "team"), [(1, 1), (0.5, 4)])
def test_a_forked_cell_agrees_with_central_differences(device, theta, team):
    rng = np.random.default_rng(1)
    with open_batch(device) as batch:
        batch.configure(forked_cell(theta) | {"compiler": {"team": team}})
        start = batch.save()

        def loss(changes):
            batch.load(start)
            for name, values in changes.items():
                batch.set(name, values)
            batch.step(200)
            return batch.get("loss").sum()

        values = {name: batch.get(name) for name in WRT}
        loss({})
        gradients = {name: batch.get(f"grad.{name}") for name in WRT}
        for name, x in values.items():
            change = 1e-6 * x * rng.normal(size=x.shape)
            difference = (loss({name: x + change}) - loss({name: x - change})) / 2
            assert (gradients[name] * change).sum() == pytest.approx(difference, rel=1e-5), name


def test_the_slope_by_the_conductance_alone():
    """Two equal compartments: each tick divides their difference by 1 + 2 g dt."""
    cell = {"size": 2, "parameters": {"g": 3}, "state": {"v": "i"}, "equations": ["dv/dt = 0"]}
    cell["cable"] = {"of": "v", "parent": [-1, 0], "conductance": "g", "capacitance": 1}
    config = forked_cell(1) | {"populations": {"cell": cell}, "batch": [], "parameters": {}}
    config["measure"] = {"loss": {"of": "cell.v", "stat": "final", "neurons": [1]}}
    with open_batch("cpu") as batch:
        batch.configure(config | {"gradient": {"of": "loss", "wrt": ["cell.g"]}})
        batch.step(10)
        assert batch.get("grad.cell.g").item() == pytest.approx(-10 * 0.025 * (1 + 6 * 0.025) ** -11, rel=1e-12)
