"""What the peers share: their arguments, the workloads' sizes, and the line that report.py reads."""

import argparse
import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SHORTEST_AXIS = 8  # as in host.c


def cores() -> int:
    return len(os.sched_getaffinity(0))


def load_workload(name: str) -> Any:
    return json.loads((HERE / f"{name}.json").read_text())


def axis_lengths(name: str) -> list[int]:
    return [axis.get("count") or [*axis["set"].values()][0]["linspace"][2] for axis in load_workload(name)["batch"]]


def full_size(name: str) -> int:
    return math.prod(axis_lengths(name))


def two_axes(name: str, simulations: int) -> tuple[int, int]:
    """Their lengths in a resized batch, as in host.c."""
    last = round(max(min(SHORTEST_AXIS, simulations), simulations / axis_lengths(name)[0]))
    return max(1, round(simulations / last)), last


def pyloric_cells() -> list[list[float]]:
    """The eight nominal conductances of each cell."""
    given = load_workload("pyloric")["populations"]["cell"]["parameters"]
    return [[given[name][cell] for name in "na cat cas a kca kd hyp leak".split()] for cell in range(3)]


def read_arguments(description: str | None, known: Iterable[str]) -> tuple[argparse.Namespace, dict[str, int]]:
    """The flags, and the number of simulations for each workload that was asked for and is known."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--quick", action="store_true", help="only the variant that is usually fastest")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD[=SIMULATIONS]", help="unknown ones are passed over")
    arguments = parser.parse_args()
    asked = (word.partition("=") for word in arguments.workloads or known)
    return arguments, {name: int(count or full_size(name)) for name, _, count in asked if name in known}


def print_speed(peer: str, name: str, variant: str, simulations: int, seconds: float, check: float) -> None:
    config = load_workload(name)
    neurons = sum(population.get("size", 1) for population in config["populations"].values())
    speed = simulations * neurons * round(config["duration"] / config["dt"]) / seconds / 1e9
    print(f"{peer} {name} {variant} {1e3 * seconds:.2f} ms {speed:.4f} G neuron-ticks/s  check {check:.4f}", flush=True)
