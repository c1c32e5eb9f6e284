"""Fits a Hodgkin-Huxley cell's five parameters to a voltage trace, by gradients from 64 starts at once.

Usage: python examples/fit_many_starts.py

A start whose spikes fall at other times than the trace's is caught in a local minimum, which is why there are many.
"""

import neurobatch as nb

TRUE = {"cell.g_na": 110, "cell.g_k": 30, "cell.g_l": 0.4, "cell.e_l": -57, "cell.c_m": 1.1}
BOUNDS = {
    "cell.g_na": (60, 180),
    "cell.g_k": (15, 60),
    "cell.g_l": (0.1, 1),
    "cell.e_l": (-70, -45),
    "cell.c_m": (0.6, 1.6),
}

cell = {
    "version": 1,
    "dt": 0.025,
    "duration": 40,
    "method": "staggered",
    "populations": {"cell": {"model": "hodgkin_huxley", "equations": ["i_ext = where(t < 15, -4, 9)"]}},
}
trace = nb.run(cell, set=TRUE | {"/record": {"v": {"of": "cell.v"}}})["v"].values.ravel()

config = cell | {
    "inputs": {"trace": {"values": trace}},
    "measure": {"loss": {"of": "(cell.v - trace)^2", "stat": "mean"}},
}
fitted = nb.fit(config, BOUNDS, method="gradient", rounds=60)

for number, loss in list(enumerate(fitted.history["loss"]))[::10]:
    print(f"round {number:3}: loss {loss:.4g} mV^2")
for name, value in fitted.parameters.items():
    print(f"{name}: fitted {value:.4g}, true {TRUE[name]}")
