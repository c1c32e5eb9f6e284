"""Trains a network of 2, 12 and 1 units on a table that stays on the device, by gradients and SciPy's L-BFGS.

Usage: python examples/train_on_table.py

Each tick passes one row of the table through all layers. Each cycle resets, sets the weights, steps through the rows
and gets the loss and its gradient, so that only those travel.
"""

import itertools

import neurobatch as nb
import numpy as np
from scipy.optimize import minimize

ROWS, HIDDEN, CYCLES = 200, 12, 300
WEIGHTS = ["first.w", "hidden.b", "second.w"]
random = np.random.default_rng(0)


def make_table() -> np.ndarray:
    """Two features and a target, which no linear model fits."""
    a, b = random.uniform(-1, 1, (2, ROWS))
    return np.column_stack([a, b, np.sin(2 * a) * b])


own = {"value": 0, "per": "simulation"}
config = {
    "version": 1,
    "dt": 1,
    "method": "euler",
    "inputs": {"table": {"values": make_table()}},
    "populations": {
        "features": {"size": 2, "equations": ["x = table[i]"]},
        "hidden": {"size": HIDDEN, "parameters": {"b": own}, "receives": ["net"], "equations": ["x = tanh(net + b)"]},
        "out": {"receives": ["net"]},
    },
    "models": {"dense": {"parameters": {"w": own}, "equations": ["post.net += w * pre.x"]}},
    "projections": {
        "first": {"from": "features", "to": "hidden", "model": "dense"},
        "second": {"from": "hidden", "to": "out", "model": "dense"},
    },
    "measure": {"loss": {"of": "(out.net - table[2])^2", "stat": "mean"}},
    "gradient": {"of": "loss", "wrt": WEIGHTS},
}

cycles = itertools.count()

with nb.Batch(config) as batch:
    shapes = {name: batch[name].shape for name in WEIGHTS}
    ends = np.cumsum([np.prod(shape) for shape in shapes.values()])

    def loss_of(weights: np.ndarray) -> float:
        batch.reset()
        for name, values in zip(WEIGHTS, np.split(weights, ends[:-1]), strict=True):
            batch[name] = values.reshape(shapes[name])
        batch.step(ROWS)
        return float(batch["loss"][0, 0])

    def loss_and_slope(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss = loss_of(weights)
        if (cycle := next(cycles)) % 50 == 0:
            print(f"cycle {cycle:3}: loss {loss:.6f}")
        return loss, np.concatenate([batch[f"grad.{name}"].ravel() for name in WEIGHTS])

    best = minimize(
        loss_and_slope, random.normal(0, 0.5, ends[-1]), jac=True, method="L-BFGS-B", options={"maxfun": CYCLES}
    )

    batch["table"] = unseen = make_table()
    print(f"on unseen rows: loss {loss_of(best.x):.6f}, variance {unseen[:, 2].var():.4f}")
