"""Fits an adaptive exponential integrate-and-fire cell to the spikes of four current-clamp sweeps.

Usage: pip install cma; python examples/fit_spikes.py

The recording is synthetic and a little noisy (data/make.py). It is played beside the model as given spikes, so that the
same measures give the features of both. The features lead the search to the right region, where van Rossum's distance
then lines the spikes up.
"""

from pathlib import Path

import neurobatch as nb

SWEEPS = {"size": 4, "parameters": {"step": [300, 400, 550, 750]}}  # pA
TRUE = {"cell.c_m": 180, "cell.g_l": 12, "cell.b": 60, "cell.tau_w": 120, "cell.v_reset": -58}
BOUNDS = {
    "cell.c_m": (50, 400),
    "cell.g_l": (3, 30),
    "cell.b": (0, 200),
    "cell.tau_w": (20, 400),
    "cell.v_reset": (-75, -50),
}

features = {
    f"{group}_{stat}": {"spikes": group, "stat": stat} for group in ("cell", "recorded") for stat in ("count", "first")
}
config = {
    "version": 1,
    "dt": 0.1,
    "duration": 600,
    "method": "euler",
    "populations": {
        "cell": SWEEPS | {"model": "adex", "equations": ["i_ext = step * (t >= 50)"]},
        "recorded": {"size": 4, "spike": {"times": {"file": str(Path(__file__).parent / "data/spike_times.csv")}}},
    },
    "measure": features | {"distance": {"spikes": "cell", "stat": "van_rossum", "against": "recorded", "tau": 10}},
    "scores": {
        "count_error": "mean(abs(cell_count - recorded_count))",
        "latency_error": "mean(where(cell_count > 0, abs(cell_first - recorded_first), 550))",
        "loss": "count_error + latency_error / 10 + mean(distance)",
    },
}

fitted = nb.fit(config, BOUNDS, candidates=128, rounds=100)
for number, loss in list(enumerate(fitted.history["loss"]))[::20]:
    print(f"round {number:3}: loss {loss:.3g}")
for name, value in fitted.parameters.items():
    print(f"{name}: fitted {value:.4g}, true {TRUE[name]}")
result = nb.run(config, set=fitted.parameters)
print("spikes in each sweep:", result["cell_count"].values[0], "for the recorded", result["recorded_count"].values[0])
