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


def spike_times() -> None:
    """An adaptive exponential integrate-and-fire cell with a little noise, under four steps of current."""
    steps, v, w, dt, rows = np.array([300, 400, 550, 750]), np.full(4, -70.6), np.zeros(4), 0.01, []
    random = np.random.default_rng(3)
    for tick in range(60000):
        current = steps * (tick >= 5000) + random.normal(0, 10 / dt**0.5, 4) - w
        current += 12 * (2 * np.exp((v + 50.4) / 2) - (v + 70.6))
        v, w = v + dt * current / 180, w + dt * (4 * (v + 70.6) - w) / 120
        fired = v >= -20
        rows += [(tick * dt, sweep) for sweep in np.flatnonzero(fired)]
        v, w = np.where(fired, -58, v), w + 60 * fired
    save("spike_times.csv", rows, 1, "a spike's time in ms, and its sweep")


def bold() -> None:
    """Wong-Wang regions and their BOLD signals on the connectome above, in 32 sessions."""
    strengths, dt, signal = np.loadtxt(Path(__file__).parent / "strengths.csv", delimiter=","), 0.002, []
    random, gate, s = np.random.default_rng(4), np.full((32, 10), 0.04), np.zeros((32, 10))
    f, v, q = np.ones((3, 32, 10))
    for tick in range(160000):
        if tick >= 10000 and tick % 500 == 0:
            signal.append(2.38 * (1 - q) + 2 * (1 - q / v) + 0.48 * (1 - v))
        excess = 270 * (0.2609 * (0.9 * gate + 0.3 * gate @ strengths) + 0.3) - 108
        outflow, extraction = v ** (1 / 0.32), (1 - 0.66 ** (1 / f)) / 0.34
        v, q = v + dt * (f - outflow) / 0.98, q + dt * (f * extraction - outflow * q / v) / 0.98
        s, f = s + dt * (gate - 0.65 * s - 0.41 * (f - 1)), f + dt * s
        gate = gate + dt * ((1 - gate) * 0.641 * excess / -np.expm1(-0.154 * excess) - gate / 0.1)
        gate += random.normal(0, 0.0003 * (1000 * dt) ** 0.5, gate.shape)
    save("bold_fc.csv", np.corrcoef(np.reshape(signal, (-1, 10)).T), 3, "correlations of BOLD at coupling 0.3")


if __name__ == "__main__":
    sweeps()
    mackey_glass()
    connectome()
    spike_times()
    bold()
