"""A noisy network with every kind of output, and ways to run it."""

import numpy as np
from simulate import open_batch

DT, TICKS, SIMULATIONS = 0.1, 300, 37
FIRST, STOP = 23, 260  # the ticks of WINDOW
WINDOW = {"from": 2.3, "to": 26}
KEPT = [4, 0, 3]
LEVEL, TAU = 0.55, 1.73
SAMPLE_STATS = ["mean", "std", "min", "max", "sum", "last"]
LAYOUTS = [("cpu", 0, "float32"), ("cpu", 0, "float64")]
LAYOUTS += [(gpu, *layout) for gpu in ("teams", "cuda") for layout in [(1, "float32"), (4, "float64"), (64, "float32")]]


def network(precision="float64", team=0, **changes):
    cell = {
        "size": 5,
        "state": {"v": {"value": "uniform(0, 1)", "per": "simulation"}},
        "receives": ["drive"],
        "equations": ["dv/dt = (gain * (1 + 0.3 * i) - v + drive) / 2 + 0.1 * xi"],
        "spike": {"when": "v > 1", "reset": ["v = 0"]},
    }
    synapse = {"from": "a", "to": "b", "connect": {"when": "i != j"}, "delay": "0.1 * ((i + j) % 4)", "max_delay": 0.3}
    synapse |= {"state": {"w": 0}, "equations": ["dw/dt = pre.v - w", "post.drive += 0.1 * w * pre.v"]}
    spikes = {"spikes": "a", **WINDOW}
    measure = {f"high_{s}": {"of": "a.v", "when": "a.v > 0.7", "stat": s, **WINDOW} for s in SAMPLE_STATS}
    measure |= {s: spikes | {"stat": s} for s in ("count", "rate", "adaptation")}
    measure |= {
        "pooled_rate": spikes | {"stat": "rate", "across": "mean", "neurons": KEPT},
        "peak": spikes | {"stat": "peak", "of": "a.v"},
        "trough": spikes | {"stat": "trough", "of": "a.v - sin(t)", "neurons": KEPT},
        "width": spikes | {"stat": "half_width", "of": "a.v", "level": LEVEL, "neurons": KEPT},
        "apart": spikes | {"stat": "van_rossum", "against": "b", "tau": TAU, "neurons": KEPT},
        "when_high": {"of": "t", "when": "a.v > 0.7", "stat": "min", "neurons": KEPT},
        "pooled": {"of": "a.v", "when": "pulse(3, 8)", "stat": "std", "across": "sum"},
        "together": {"of": "a.v", "when": "pulse(3, 8) or t > 20.05", "stat": "corr"},
        "strong": {"of": "syn.w", "when": "syn.w > 0.3", "stat": "mean"},
        "average": {"of": "b.v", "stat": "mean"},
    }
    bins = {"spikes": "a", "every": 1.7, **WINDOW}
    record = {
        "v": {"of": "a.v"},
        "w": {"of": "syn.w"},
        "raster": {"spikes": "a"},
        "other": {"spikes": "b"},
        "bins": bins,
        "some_bins": bins | {"neurons": KEPT, "across": "sum", "simulations": [30, 2]},
    }
    return {
        "version": 1,
        "dt": DT,
        "method": "euler",
        "precision": precision,
        "compiler": {"team": team} if team else {},
        "parameters": {"gain": 1},
        "populations": {"a": cell, "b": cell},
        "projections": {"syn": synapse},
        "batch": [{"axis": "k", "set": {"gain": {"linspace": [0.2, 3, SIMULATIONS]}}}],
        "record": record,
        "measure": measure,
        "scores": {"spread": "mean((rate - mean(rate))^2)", "loss": "spread + max(count) + sum(i * average)"},
    } | changes


def names_of(batch, *kinds):
    return tuple(name for name, array in batch.describe()["arrays"].items() if array["kind"] in kinds)


def arrays_of(batch):
    return {name: batch.get(name) for name in names_of(batch, "state", "measure", "status")}


def run(config, device, steps=(TICKS,)):
    """Records, states and measures. Before the last of several steps, all is read, and saved across another run."""
    with open_batch(device) as batch:
        batch.configure(config)
        records, frames = names_of(batch, "record", "ticks", "spikes"), []
        for ticks in steps:
            if 0 < len(frames) == len(steps) - 1:
                arrays_of(batch)
                saved = batch.save()
                batch.reset(1)
                batch.step(TICKS)
                batch.load(saved)
            frames.append(batch.step(ticks, records))
        return arrays_of(batch) | {name: np.concatenate([frame[name] for frame in frames]) for name in records}


def assert_same_bits(got, expected):
    for name, values in got.items():
        if name == "together":  # moments are summed launch by launch
            np.testing.assert_allclose(values, expected[name], atol=1e-9, err_msg=name)
        else:
            np.testing.assert_array_equal(values, expected[name], err_msg=name)
