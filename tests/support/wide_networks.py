"""Random networks that are large enough for sparse lists, lazy synapses, spread loops and matrix products."""

import os
import re

import numpy as np

SIMULATIONS = 15
METHODS = ["euler", "exp_euler", "rk2", "rk4", "rosenbrock"]
STDP = {
    "state": {"w": "0.02 + 0.001 * ((i + 3 * j) % 7)", "x": 0, "y": 0.1},
    "equations": ["dx/dt = -x / tau", "dy/dt = (0.1 - y) / (tau + j % 3)"],
    "on_pre": ["post.v += w / N_pre * 20", "x += 1", "w = clip(w - 0.002 * y * post.v, 0, 0.1)"],
    "on_post": ["y += 1", "w = clip(w + 0.002 * x + 0.001 * pre.v, 0, 0.1)"],
}
SPIKING = [
    STDP,
    {"on_pre": ["post.v += where(i % 4 == 0, -gain, 0.5) / N_pre"], "equations": ["post.drive += 0 * tau"]},
    {"parameters": {"w": {"value": "normal(0, tau) / 4 / N_pre", "per": []}}, "on_pre": ["post.v += w"]},
    {  # an alpha function, whose sum the target keeps
        "parameters": {"w": "(1 + (i + j) % 3) / N_pre"},
        "state": {"g": "0.1 * (i % 2)", "h": 0},
        "equations": ["dg/dt = (h - g) / tau", "dh/dt = (0.01 - h) / 3", "post.drive += w * g * (2 - post.v)"],
        "on_pre": ["h += 1"],
    },
    {  # a sum that both events change
        "state": {"w": 0.5, "g": 0},
        "equations": ["dg/dt = -g / tau", "post.drive += gain * w * g / N_pre"],
        "on_pre": ["g = 1 - 0.3 * uniform(0, 1)"],
        "on_post": ["w += 0.1 * (g - w)"],
    },
    {  # not linear, so not lazy
        "state": {"s": 0.1},
        "equations": ["ds/dt = (pre.v * (1 - s) - s) / tau", "post.drive += s * (1 - post.v) / N_pre"],
        "on_pre": ["s *= 0.5"],
    },
]
GRADED = [
    "w * tanh(pre.v)",
    "gain * w * (pre.v - post.v)",
    "w * sin(pre.v - post.v)",
    "w * cos(2.5 * (post.v - pre.v) + 0.1 * (i * j % 5))",
    "w * pre.v^2 * (1 + i % 2 - post.v)",
    "where(i % 5 == 0, -gain * w, w) * pre.v",
    "w * tanh(pre.v - post.v)",
    "gain * sin(pre.v - post.v) / N_pre",
    "(pre.v - post.v) / N_pre",
]
WEIGHTS = [
    "((i * i + 3 * j) % 11 - 4) / 8 / N_pre",
    {"value": "normal(0, 1) / N_pre", "per": "trial"},
    {"value": "gain * normal(0, 1) / N_pre", "per": []},
    {"value": "normal(0, 1) / N_pre", "per": "simulation"},
    "exp(-abs(i - j) / (9 * gain)) / N_pre",
]


def seeds(count):
    """Or those of $NEUROBATCH_TEST_SEEDS, "FIRST STOP"."""
    return range(*map(int, os.environ.get("NEUROBATCH_TEST_SEEDS", str(count)).split()))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def wiring(rng, sources, targets):
    density = pick(rng, [0.02, 0.1, 0.25, 0.6])
    count = max(int(density * sources * targets), 40)
    repeated = np.c_[rng.integers(sources, size=count), rng.integers(targets, size=count)]
    distinct = np.c_[np.divmod(rng.permutation(sources * targets)[:count], targets)]
    rules = [{"when": f"uniform(0, 1) < {density}", "per": per} for per in ([], [], "trial", "simulation")]
    swept = {"when": f"uniform(0, 1) < {density} * gain", "per": []}
    return pick(rng, ["all", "all", *rules, swept, {"pairs": repeated.tolist()}, {"pairs": distinct.tolist()}])


def projection(rng, kind, ends, sizes):
    body = {"from": ends[0], "to": ends[1], "connect": wiring(rng, sizes[ends[0]], sizes[ends[1]])}
    if kind < len(SPIKING):
        body |= SPIKING[kind]
    else:
        term = GRADED[kind - len(SPIKING)]
        body["equations"] = [f"post.drive += {term} + 0 * tau" if kind % 4 == 1 else f"post.drive += {term}"]
        body["parameters"] = {"w": pick(rng, WEIGHTS)} if re.search(r"\bw\b", term) else {}
    return body | pick(rng, [{}, {}, {"delay": 0.3}, {"delay": "0.1 * ((i + 2 * j) % 6)", "max_delay": 0.5}])


def wide_network(seed, **changes):
    rng = np.random.default_rng(seed)
    sizes = {"a": pick(rng, [67, 100, 140]), "b": pick(rng, [1, 3, 48, 90])}
    cell = {
        "state": {"v": {"value": "uniform(0, 1)", "per": "simulation"}},
        "receives": ["drive"],
        "equations": ["dv/dt = (1.2 + 0.2 * gain + i % 3 - v + drive) / (1 + tau / 4)"],
        "spike": {"when": "v > 1", "reset": ["v = 0"], "refractory": 0.3, "hold": ["v"]},
    }
    kinds = [seed % (len(SPIKING) + len(GRADED)), rng.integers(len(SPIKING))]
    projections = {"p": projection(rng, kinds[0], "aa", sizes), "q": projection(rng, kinds[1], "ab", sizes)}
    measure = {"count": {"spikes": "a", "stat": "count"}}
    for name, body in projections.items():
        for state in list(body.get("state", {}))[-1:]:
            measure[f"{name}_mean"] = {"of": f"{name}.{state}", "stat": "mean", "every": 0.7}
            measure[f"{name}_total"] = {"of": f"{name}.{state} * {name}.{state}", "stat": "max", "across": "sum"}
    return {
        "version": 1,
        "dt": 0.1,
        "method": pick(rng, METHODS),
        "parameters": {"gain": 1, "tau": 4},
        "populations": {name: cell | {"size": size} for name, size in sizes.items()},
        "projections": projections,
        "batch": [{"axis": "strength", "set": {"gain": [0.5, 0.8, 1, 1.2, 1.5]}}, {"axis": "trial", "count": 3}],
        "record": {"drive": {"of": "a.drive", "every": 0.4}, "other": {"of": "b.drive", "every": 0.5}},
        "measure": measure,
        "compiler": pick(rng, [{}, {"team": 4}, {"team": 32}, {"team": 96}]),
    } | changes
