"""Recovers a Hodgkin-Huxley neuron's conductances from five current steps, with CMA-ES.

Usage: pip install cma; python examples/fit_with_cma.py

The "recording" is the model's own, at conductances that the optimiser is not told. To fit a real one, put its
features in place of `recorded`.
"""

import cma
import neurobatch as nb
import numpy as np

CANDIDATES = 32
HIDDEN = {"cell.g_na": 135.0, "cell.g_k": 31.0, "cell.g_l": 0.42}
FIRST_GUESS = np.array([80.0, 50.0, 0.2])
STATS = ["mean", "std", "min", "max"]

config = {
    "version": 1,
    "dt": 0.02,
    "duration": 40,
    "method": "exp_euler",
    "populations": {"cell": {"model": "hodgkin_huxley"}},
    "batch": [
        # Setting a parameter along an axis gives each simulation a value of its own.
        {"axis": "candidate", "set": {name: np.ones(CANDIDATES) for name in HIDDEN}},
        {"axis": "sweep", "set": {"cell.i_ext": [-5, -2, 10, 20, 40]}},
    ],
    "measure": {f"v_{stat}": {"of": "cell.v", "stat": stat} for stat in STATS},
}

with nb.Batch(config) as batch:
    # [candidates, 3 conductances] -> [candidates, 4 statistics x 5 sweeps]
    simulate = nb.Simulator(batch, list(HIDDEN), [f"v_{stat}" for stat in STATS], axis="candidate")
    recorded = simulate(list(HIDDEN.values()))

    # The search is over logarithms, which keeps the conductances positive and of one scale.
    settings = {"popsize": CANDIDATES, "seed": 1, "tolx": 1e-3, "maxiter": 100, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.log(FIRST_GUESS), 0.4, settings)
    while not search.stop():
        candidates = search.ask()
        errors = np.mean((simulate(np.exp(candidates)) - recorded) ** 2, axis=1)
        search.tell(candidates, np.nan_to_num(errors, nan=1e9).tolist())  # a failed simulation gives NaN

print(f"{search.countiter} generations of {batch.simulations} simulations on {batch.device}")
for (name, hidden), found in zip(HIDDEN.items(), np.exp(search.result.xbest), strict=True):
    print(f"{name}: found {found:.4g}, hidden {hidden:.4g}")
