"""Usage: fill_cases.py CASE...

Rewrites the expected values of the cases whose source is this folder. It holds a second simulator, which shares
nothing with the library and knows neither models, draws, files, faults nor `per`."""

import copy
import itertools
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import outputs
from simulation import Simulation

SOURCE = "tests/reference/fill_cases.py"
WIDTH = 160


def simulations(config):
    """Axes set top-level parameters, from lists."""
    axes = [axis["set"] for axis in config.get("batch", [])]
    for places in itertools.product(*(range(len(next(iter(axis.values())))) for axis in axes)):
        own = copy.deepcopy(config)
        for axis, place in zip(axes, places, strict=True):
            own["parameters"].update({name: values[place] for name, values in axis.items()})
        yield Simulation(own)


def expected_values(case):
    sims = list(simulations(case["config"]))
    for action in case["run"]:
        first_tick = sims[0].tick
        for sim, _ in itertools.product(sims, range(action.get("ticks", 0))):
            sim.step()
        for wanted in action.get("expect", []):
            name = wanted["name"]
            if wanted.get("record"):
                yield wanted, outputs.record(sims, case["config"]["record"][name], first_tick)
            else:
                yield wanted, outputs.array(sims, name)


def rounded(values):
    if np.ndim(values):
        return [rounded(value) for value in values]
    return None if np.isnan(values) else int(values) if values % 1 == 0 else float(f"{values:.10g}")


def laid_out(value, indent=""):
    """JSON with lists of numbers on one line, and the rest as wide as fits."""
    flat, inner = json.dumps(value), indent + "  "
    if len(indent + flat) <= WIDTH or not isinstance(value, dict | list) or '"' not in flat:
        return flat
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(item, inner) for item in value) + f"\n{indent}]"
    if "value" in value and "name" in value:
        return flat
    lines = (f"{inner}{json.dumps(key)}: {laid_out(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)
    for path in map(Path, sys.argv[1:]):
        case = json.loads(path.read_text())
        if case["source"] == SOURCE:
            for wanted, values in expected_values(case):
                wanted["value"] = rounded(values)
            path.write_text(laid_out(case) + "\n")
