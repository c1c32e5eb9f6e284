"""A simulation's outputs, worked out afterwards from all that it has done."""

import re

import numpy as np


def mean(values):
    return np.mean(values) if len(values) else np.nan


def window(sim, spec):
    stop = sim.ticks(spec["to"]) if "to" in spec else sim.tick
    return range(sim.ticks(spec.get("from", 0)), min(stop, sim.tick), sim.ticks(spec.get("every", sim.dt)))


def samples(sim, spec):
    """[sample, element...]"""
    group = next((sim.groups[name] for name in re.findall(r"(\w+)\.[A-Za-z]", spec["of"])), None)
    values = np.array([sim.history[k].evaluate(group, spec["of"]) for k in window(sim, spec)], float)
    if not group:
        return values
    values = values.reshape(-1, group.size)
    if "across" in spec:
        kept = values[:, spec.get("neurons", group.exists)]
        return kept.sum(axis=1, keepdims=True) / (kept.shape[1] if spec["across"] == "mean" else 1)
    return (
        values[:, spec["neurons"]] if "neurons" in spec else np.where(group.exists, values, 0).reshape(-1, *group.shape)
    )


def of_samples(stat, values):
    if stat == "corr":
        return np.corrcoef((values - values[:1]).T).reshape(values.shape[1], -1)
    if len(values) == 0:
        return np.full(values.shape[1:], 0 if stat == "sum" else np.nan)
    return values[-1] if stat == "last" else getattr(np, stat)(values, axis=0)


def bursts(sim, spec, train):
    """Those that count, each as its spikes' ticks."""
    parts = np.split(train, np.flatnonzero(np.diff(train) * sim.dt >= spec.get("gap", 0) - 1e-9) + 1)
    return [part for part in parts if len(part) and part[0] in window(sim, spec)]


def of_spikes(sim, spec, trains, neuron):
    times = [k * sim.dt for k in trains[neuron] if k in window(sim, spec)]
    own = bursts(sim, spec, trains[neuron])
    starts = [burst[0] for burst in own]
    leads = [burst[0] for burst in bursts(sim, spec, trains[spec.get("reference", 0)])]
    lags = [start - max(k for k in leads if k <= start) for start in starts if leads and start >= leads[0]]
    return {
        "count": len(times),
        "first": mean(times[:1]),
        "last": mean(times[-1:]),
        "isi_mean": mean(np.diff(times)),
        "isi_cv": np.std(np.diff(times)) / mean(np.diff(times)) if len(times) > 1 else np.nan,
        "burst_count": len(own),
        "burst_period": mean(np.diff(starts)) * sim.dt,
        "burst_duration": mean([burst[-1] - burst[0] for burst in own[:-1]]) * sim.dt,
        "burst_spikes": mean([len(burst) for burst in own[:-1]]),
        "burst_phase": mean(lags) / mean(np.diff(leads)),
    }[spec["stat"]]


def spike_trains(sim, spec):
    return [np.flatnonzero(fired) for fired in np.transpose(sim.spikes[sim.groups[spec["spikes"]]])]


def measure(sim, spec):
    if "of" in spec:
        return of_samples(spec["stat"], samples(sim, spec))
    trains = spike_trains(sim, spec)
    values = np.array([of_spikes(sim, spec, trains, n) for n in spec.get("neurons", range(len(trains)))])
    return getattr(np, spec["across"])(values, keepdims=True) if "across" in spec else values


def readout(sim, spec):
    def rows(key):
        part = spec | dict(zip(("from", "to"), spec[key], strict=True))
        columns = np.size(sim.config["inputs"][spec["target"]]["values"][0])
        x = samples(sim, part).reshape(len(window(sim, part)), -1)
        y = [samples(sim, part | {"of": f"{spec['target']}[{c}]"}) for c in range(columns)]
        return np.column_stack([x, np.ones(len(x))]), np.transpose(y)

    x, y = rows("train")
    penalty = np.eye(x.shape[1])[:-1]
    padded = np.vstack([y, np.zeros((len(penalty), y.shape[1]))])
    weights = np.array([np.linalg.lstsq(np.vstack([x, np.sqrt(a) * penalty]), padded)[0] for a in spec["lambda"]])
    results = {"weights": weights, "test_error": np.full(len(weights), np.nan)}
    for key in {"train", "test"} & set(spec):
        x, y = rows(key)
        results[f"{key}_error"] = ((x @ weights - y) ** 2).mean(axis=(1, 2))
    return results


def record(sims, spec, first_tick):
    """What the step from that tick on has recorded."""
    numbers, ticks = spec.get("simulations", range(len(sims))), window(sims[0], spec)
    if "of" in spec:
        return np.stack([samples(sims[s], spec) for s in numbers], axis=1)[np.array(ticks, int) >= first_tick]
    rows = [
        (k, s, n)
        for s in numbers
        for n, train in enumerate(spike_trains(sims[s], spec))
        for k in train
        if k in ticks and k >= first_tick and n in spec.get("neurons", [n])
    ]
    return np.reshape(sorted(rows), (-1, 3))


def array(sims, name):
    """A measure, a readout's array or a state, for all simulations."""
    config, (owner, _, part) = sims[0].config, name.partition(".")
    if name in config.get("measure", {}):
        return np.array([measure(sim, config["measure"][name]) for sim in sims])
    if owner in config.get("readouts", {}):
        return np.array([readout(sim, config["readouts"][owner])[part] for sim in sims])
    groups = [sim.groups[owner] for sim in sims]
    return np.array(
        [np.where(g.exists, sim.states[g, part], 0).reshape(g.shape) for sim, g in zip(sims, groups, strict=True)],
        float,
    )
