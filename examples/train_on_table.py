"""Trains a network of 2, 12 and 1 units on a table that stays on the device, by an evolution strategy.

Usage: python examples/train_on_table.py

Each tick passes one row of the table through all layers. Each cycle resets, sets the weights of 256 candidates, steps
through the rows and gets the losses, so that only weights and losses travel.
"""

import neurobatch as nb
import numpy as np

ROWS, HIDDEN, CANDIDATES, CYCLES = 200, 12, 256, 300
SPREAD, RATE, MOMENTUM = 0.02, 0.1, 0.9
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
    "batch": [{"axis": "candidate", "count": CANDIDATES}],
    "measure": {"loss": {"of": "(out.net - table[2])^2", "stat": "mean"}},
}

with nb.Batch(config) as batch:
    weights = {name: random.normal(0, 0.5, batch[name].shape[1:]) for name in ("first.w", "hidden.b", "second.w")}
    speeds = {name: np.zeros_like(values) for name, values in weights.items()}
    for cycle in range(CYCLES):
        batch.reset()
        noise = {name: random.standard_normal((CANDIDATES // 2, *values.shape)) for name, values in weights.items()}
        for name in weights:
            batch[name] = weights[name] + SPREAD * np.concatenate([noise[name], -noise[name]])
        batch.step(ROWS)
        plus, minus = batch["loss"].reshape(2, -1)

        for name in weights:
            gradient = np.tensordot(plus - minus, noise[name], 1) / (SPREAD * CANDIDATES)
            speeds[name] = MOMENTUM * speeds[name] - RATE * gradient
            weights[name] += speeds[name]
        if cycle % 50 == 0:
            print(f"cycle {cycle:3}: loss {plus.mean():.4f}")

    batch.reset()
    batch["table"] = unseen = make_table()
    for name, values in weights.items():
        batch[name] = values  # the same for all candidates
    batch.step(ROWS)
    print(f"on unseen rows: loss {batch['loss'][0, 0]:.4f}, variance {unseen[:, 2].var():.4f}")
