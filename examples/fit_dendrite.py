"""Finds the densities of two channels in each of a dendrite's 20 compartments, from its voltages.

Usage: python examples/fit_dendrite.py

The 40 densities start out uniform. One pass back through the cable gives the slope by all of them, for SciPy's L-BFGS.
"""

import itertools

import neurobatch as nb
import numpy as np
from scipy.optimize import minimize

SIZE = 20
place = np.linspace(0, 1, SIZE)
TRUE = {"dendrite.g_h": 0.05 + 0.4 * place**2, "dendrite.g_k": 0.5 + 0.35 * np.cos(5 * place)}  # mS/cm2

dendrite = {
    "size": SIZE,
    "parameters": {"g_h": np.full(SIZE, 0.2), "g_k": np.full(SIZE, 0.5)},
    "state": {"v": -70, "q": "q_inf", "n": "n_inf"},
    "equations": [
        "q_inf = sigmoid(-(v + 80) / 8)",
        "n_inf = sigmoid((v + 50) / 10)",
        "injected = where(t < 40, -15, 25) * (i == 0 or i == N - 1)",
        "dv/dt = injected - 0.05 * (v + 70) - g_h * q * (v + 30) - g_k * n * (v + 90)",
        "dq/dt = (q_inf - q) / 20",
        "dn/dt = (n_inf - n) / 3",
    ],
    "cable": {"of": "v", "parent": np.arange(SIZE) - 1, "conductance": 4, "capacitance": 1},
}
cell = {"version": 1, "dt": 0.1, "duration": 80, "method": "staggered", "precision": "float64"}
cell |= {"populations": {"dendrite": dendrite}}
imaged = nb.run(cell, set=TRUE | {"/record": {"v": {"of": "dendrite.v"}}})["v"].values.reshape(-1, SIZE)

config = cell | {
    "inputs": {"imaged": {"values": imaged}},
    "measure": {"loss": {"of": "(dendrite.v - imaged[i])^2", "across": "mean", "stat": "mean"}},
    "gradient": {"of": "loss", "wrt": list(TRUE)},
}
rounds = itertools.count()

with nb.Batch(config) as batch:

    def loss_and_slope(densities: np.ndarray) -> tuple[float, np.ndarray]:
        batch.reset()
        for name, values in zip(TRUE, densities.reshape(2, SIZE), strict=True):
            batch[name] = values
        batch.step()
        loss = batch["loss"].item()
        if (number := next(rounds)) % 50 == 0:
            print(f"round {number:3}: loss {loss:.3g} mV^2")
        return loss, np.concatenate([batch[f"grad.{name}"].ravel() for name in TRUE])

    start = np.concatenate([batch[name].ravel() for name in TRUE])
    options = {"maxfun": 300, "maxcor": 40, "ftol": 0, "gtol": 0}
    best = minimize(loss_and_slope, start, jac=True, bounds=[(0, 2)] * start.size, options=options)

for (name, true), fitted in zip(TRUE.items(), best.x.reshape(2, SIZE), strict=True):
    print(f"{name}: the largest error is {np.abs(fitted / true - 1).max():.2%}")
