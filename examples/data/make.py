#!/usr/bin/env python3
"""Makes the examples' data, all of it synthetic, with NumPy alone."""

from pathlib import Path
from typing import Any

import numpy as np


def save(name: str, values: Any, decimals: int, title: str) -> None:
    np.savetxt(Path(__file__).parent / name, values, f"%.{decimals}f", ",", header=f"Synthetic (see make.py): {title}")


def logistic(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def sweeps() -> None:
    steps, v, dt, trace = np.array([-300, -200, -100, 100]), np.full(4, -65.0), 0.01, []
    m = logistic(-(v + 82) / 7)
    for tick in range(60000):
        trace.append(v)
        current = steps * (10000 <= tick < 40000) - 8 * (v + 70) - 12 * m * (v + 30)
        v, m = v + dt * current / 150, m + dt * (logistic(-(v + 82) / 7) - m) / 60
    noise = np.random.default_rng(1).normal(0, 0.3, (600, 4))
    save("sweeps.csv", np.array(trace[::100]) + noise, 2, "mV; a row for each ms and a column for each sweep")


def mackey_glass() -> None:
    x = [1.2] * 1701
    for _ in range(350000):
        x.append(x[-1] + 0.01 * (0.2 * x[-1701] / (1 + x[-1701] ** 10) - 0.1 * x[-1]))
    save("mackey_glass.csv", x[-300000::100], 4, "Mackey and Glass's equation with a delay of 17")


def connectome() -> None:
    random = np.random.default_rng(2)
    places = random.uniform(0, 90, (10, 2))
    lengths = np.linalg.norm(places[:, None] - places, axis=2).round()
    strengths = np.triu(random.uniform(0.3, 1, (10, 10)) * (random.random((10, 10)) < 0.4), 1).round(2)
    strengths += strengths.T
    save("lengths.csv", lengths, 0, "the tracts' lengths in mm")
    save("strengths.csv", strengths, 2, "the tracts' strengths")

    dt, ticks, lags = 0.5, 202000, np.floor(lengths / 6 / 0.5 + 0.5).astype(int)
    e, i, source = np.zeros((ticks + 1, 10)), np.zeros(10), np.arange(10)[:, None]
    for k in range(ticks):
        drive = (
            1.25 + random.normal(0, 0.15 / dt**0.5, 10) + 0.5 * (strengths * e[np.maximum(k - lags, 0), source]).sum(0)
        )
        s_e = logistic(1.3 * (16 * e[k] - 12 * i + drive - 4)) - logistic(-1.3 * 4)
        s_i = logistic(2 * (15 * e[k] - 3 * i - 3.7)) - logistic(-2 * 3.7)
        e[k + 1] = e[k] + dt / 8 * ((logistic(1.3 * 4) - e[k]) * s_e - e[k])
        i = i + dt / 8 * ((logistic(2 * 3.7) - i) * s_i - i)
    save("fc.csv", np.corrcoef(e[2000:].T), 3, "correlations over 100 s")


if __name__ == "__main__":
    sweeps()
    mackey_glass()
    connectome()
