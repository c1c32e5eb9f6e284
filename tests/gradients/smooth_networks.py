"""Random networks that use every feature through which a gradient passes smoothly."""

import numpy as np

METHODS = ["euler", "exp_euler", "rk2", "rk4", "rosenbrock", "staggered"]
FUNCTIONS = ["tanh({})", "sin({})", "sigmoid({})", "softplus({})", "atan({})", "erf({})", "exprel(0.3 * {})"]
FUNCTIONS += ["log1p(({})^2)", "sqrt(1 + ({})^2)", "cos(frozen({}))", "({0}) / (1 - exp(-({0}) / 3))"]
STATISTICS = ["mean", "sum", "std", "min", "max", "last", "final"]


def numbers(rng, *shape, low=-1, high=1):
    return np.round(rng.uniform(low, high, shape), 3).tolist()


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def value(rng, shape, low, high):
    """A parameter of any width."""
    one, drawn = numbers(rng, low=low, high=high), f"uniform({low}, {high})"
    widths = [one, numbers(rng, *shape, low=low, high=high), {"value": drawn, "per": "simulation"}]
    return pick(rng, [*widths, {"value": drawn, "per": []}, f"{one} * gain"])


def population(rng, size):
    drive = pick(rng, ["drive[0]", "drive[i % 2]", "drive[1, 1]", "sin(t)"])
    return {
        "size": size,
        "parameters": {
            "base": value(rng, [size], 2, 4),
            "tau": "base * (1 + 0.2 * gain)",
            "c": value(rng, [size], 0.2, 1),
        },
        "state": {"v": {"value": "c * uniform(-1, 1)", "per": "simulation"}, "u": pick(rng, ["r", 0.2]), "z": 0.1},
        "receives": ["total"],
        "precise": pick(rng, [[], ["u"]]),
        "equations": [
            "r = " + pick(rng, FUNCTIONS).format("v + c"),
            f"dv/dt = (tanh(total) - v - 0.2 * v^3 - u + z + c * {drive}) / tau"
            + pick(rng, ["", " + 0.1 * c * r * xi"]),
            "du/dt = c * (r - u) / 3",
        ],
        "on_tick": [pick(rng, ["z = 0.8 * z + 0.1 * sin(v + total)", "z += 0.05 * (normal(c, 0.1) * u - z)"])],
    }


def clock(rng, size):
    """Its spikes depend on no parameter, so that small changes do not move them."""
    test = {"when": "uniform(0, 1) < 0.3", "refractory": 0.6, "hold": ["u"], "reset": ["u = 0.5 * u + c * v * total"]}
    given = {"times": [[0.2 + 0.4 * n % 1.4, n] for n in range(size)], "period": 1.8, "reset": ["v -= c"]}
    return pick(rng, [test, given])


def wiring(rng, sources, targets):
    """With the shape of the synapses."""
    pairs = np.column_stack([rng.integers(0, end, 2 * targets) for end in (sources, targets)]).tolist()
    per = pick(rng, [[], "simulation", "trial"])
    choices = [("all", [sources, targets]), ({"pairs": pairs}, [len(pairs)])]
    for rule in ({"when": f"uniform(0, 1) < {pick(rng, [0.15, 0.6])}"}, {pick(rng, ["in_degree", "out_degree"]): 2}):
        choices.append((rule | {"per": per}, [sources, targets]))
    return pick(rng, choices + [("one_to_one", [sources])] * (sources == targets))


def projection(rng, sizes, source, target):
    connect, shape = wiring(rng, sizes[source], sizes[target])
    term = pick(
        rng, ["w * pre.r", "w * sin(pre.v - post.v)", "w * pre.r * (post.c - post.v) / N_in", "w * drive[i % 2]"]
    )
    body = {"from": source, "to": target, "connect": connect, "parameters": {"w": value(rng, shape, -0.8, 0.8)}}
    body |= {"equations": [f"post.total += {term}"], "delay": pick(rng, [0, 0.6, numbers(rng, *shape, low=0, high=1)])}
    if rng.random() < 0.6:
        body["state"] = {"s": "0.3 * w + 0.1 * pre.v"}
        body["equations"] = ["ds/dt = (pre.r * (1 - s * post.u) - s) / post.tau", f"post.total += s * {term}"]
        body["on_pre"] = [
            "s += w * post.v",
            pick(rng, ["post.u += 0.2 * s * pre.v", "pre.z += 0.05 * s", "post.z -= w"]),
        ]
        body["on_post"] = pick(rng, [[], ["s = 0.9 * s + 0.1 * pre.v", "post.v += 0.05 * s"]])
    else:
        body["on_pre"] = pick(rng, [[], ["post.u += 0.2 * w"]])
    return body


def measure(rng, of, size):
    body = {"of": of, "stat": pick(rng, STATISTICS)}
    if body["stat"] != "final":
        body |= pick(rng, [{}, {"from": 1, "to": 5}, {"every": 0.6}, {"when": "sin(3 * t) > 0"}])
    return body | pick(rng, [{}, {"across": "mean"}, {"neurons": [size - 1, 0]} if size else {"across": "sum"}])


def smooth_network(seed, scale=1):
    rng = np.random.default_rng(seed)
    sizes = {name: scale * int(rng.integers(2, 6)) for name in "ab"}
    populations = {name: population(rng, size) | {"spike": clock(rng, size)} for name, size in sizes.items()}
    projections = {"p": projection(rng, sizes, "a", "b"), "q": projection(rng, sizes, pick(rng, "ab"), "a")}
    measures = {
        "first": measure(rng, pick(rng, ["(a.v - drive[1])^2", "a.total * a.c + a.v"]), sizes["a"]),
        "second": measure(rng, "b.v + b.u * gain", sizes["b"]),
        "third": measure(rng, "p.w * p.s + 0.1 * t" if "state" in projections["p"] else "p.w * (2 + sin(t))", 0),
        "pairs": {"of": "b.v", "stat": "corr"},
    }
    groups = populations | projections
    wrt = [f"{name}.{own}" for name, body in groups.items() for own in body["parameters"] | body.get("state", {})]
    return {
        "version": 1,
        "precision": "float64",
        "dt": 0.2,
        "duration": 8,
        "method": pick(rng, METHODS),
        "seed": seed,
        "parameters": {"gain": 1},
        "inputs": {
            "drive": {
                "values": numbers(rng, 5, 2),
                "dt": 1,
                "after": "repeat",
                "interpolate": pick(rng, ["hold", "linear"]),
            }
        },
        "populations": populations,
        "projections": projections,
        "batch": [{"axis": "gain", "set": {"gain": [0.8, 1.1]}}, {"axis": "trial", "count": 3}],
        "measure": measures,
        "scores": {
            "inner": "max(second) * gain + mean((first - drive[i % 5, 0])^2) + second[0]",
            "loss": "log(sum(exp(atan(second - inner)))) + sum(sin(third))",
        },
        "gradient": {"of": {"loss": 1, "first": 0.5} | pick(rng, [{}, {"pairs": 0.3}]), "wrt": [*wrt, "gain", "drive"]},
    }
