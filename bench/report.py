#!/usr/bin/env python3
"""Runs the benchmark beside its yardsticks and prints a table with the ratios."""

import argparse
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WORKLOADS = ["hh", "pyloric", "izhikevich", "ctrnn", "sparse", "stream", "overlap", "cycle", "configure"]
CPU_SCALE = 1 / 256
SPEED = "giga_neuron_ticks_per_second"
SPEED_LINE = re.compile(r"\w+ (\w+) .* ([\d.]+) (?:G neuron-ticks|GB)/s")

Figures = dict[str, Any]
Speeds = dict[str, float]


class Runner:
    """Echoes the programs' lines as they come, and remembers whether one failed."""

    def __init__(self) -> None:
        self.failed = False

    def lines(self, command: list[Any], **variables: str) -> list[str]:
        lines = []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as process:
            for line in process.stdout or []:
                print(line, end="", file=sys.stderr, flush=True)
                lines.append(line.strip())
        self.failed |= process.returncode != 0
        return lines


def best_speeds(lines: list[str]) -> Speeds:
    speeds: Speeds = {}
    for match in filter(None, map(SPEED_LINE.match, lines)):
        speeds[match[1]] = max(speeds.get(match[1], 0), float(match[2]))
    return speeds


def has_gpu(bench: Path) -> bool:
    command = [str(bench), "--device", "cuda", "--simulations", "1", "--repeats", "1", "cycle"]
    return subprocess.run(command, capture_output=True).returncode != 2


def run_peers(runner: Runner, workloads: list[str], scale: float, gpu: bool) -> tuple[dict[str, Speeds], list[str]]:
    """Each peer_MODULE.py whose module is installed: its speeds, and the lines that hold none."""
    columns, others = {}, []
    for script in sorted(HERE.glob("peer_*.py")):
        module = script.stem.removeprefix("peer_")
        if not importlib.util.find_spec(module):
            others.append(f"{module} is not installed")
            continue
        hidden = {} if gpu else {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
        lines = runner.lines([sys.executable, "-B", script, f"--scale={scale}", *workloads], **hidden)
        columns[module] = best_speeds(lines)
        others += [line for line in lines if not SPEED_LINE.match(line)]
    return columns, others


def beside(ours: float, theirs: float | None) -> str:
    return f"{theirs:.4g} ({ours / theirs:.2f}x)" if theirs else ""


def check_text(figures: Figures) -> str:
    verdict = {True: "right", False: "WRONG", None: "unverified"}[figures.get("right")]
    return f"{figures['check']} {verdict}"


def print_speeds(results: list[Figures], columns: dict[str, Speeds]) -> None:
    rows = [["workload", "simulations", "check", "ms", "of it nb_get", "neurobatch", *columns]]
    for figures in results:
        name, speed = figures["workload"], figures[SPEED]
        times = [f"{1e3 * figures[key]:.2f}" for key in ("seconds", "get_seconds")]
        peers = [beside(speed, column.get(name)) for column in columns.values()]
        rows.append([name, str(figures["simulations"]), check_text(figures), *times, f"{speed:.4g}", *peers])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    print(f"{results[0]['device_name']}, in 10^9 neuron-ticks a second (in brackets: ours over theirs)\n")
    for row in rows:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print()


def other_line(figures: Figures, pinned: float | None) -> str:
    name = figures["workload"]
    if name == "stream":
        rate = figures["gigabytes_per_second"]
        yardstick = f"; a plain pinned copy {beside(rate, pinned)}" if pinned else ""
        return f"stream: {rate:.3g} GB/s{yardstick}; check {check_text(figures)}"
    if name == "overlap":
        both, computing = figures["seconds"], figures["compute_seconds"]
        copying = figures["bytes"] / pinned / 1e9 if pinned else figures["copy_seconds"]
        return (
            f"overlap: {1e3 * both:.2f} ms, {both / max(computing, copying):.2f} times the longer of "
            f"computing alone ({1e3 * computing:.2f} ms) and copying alone ({1e3 * copying:.2f} ms)"
        )
    if name == "cycle":
        return f"cycle: {figures['microseconds']:.1f} us; check {check_text(figures)}"
    return f"configure: {figures['cold_seconds']:.2f} s cold, {figures['cached_seconds']:.3f} s from the cache"


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE, help="the folder that holds bench and handwritten")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--scale", type=float, help="of the number of simulations; 1 on a GPU and 1/256 on the CPU")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peers", action="store_true", help="also run each peer that is installed")
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    return parser.parse_args()


def main() -> int:
    arguments, runner = read_arguments(), Runner()
    bench, handwritten = (arguments.programs.resolve() / name for name in ("bench", "handwritten"))
    gpu = has_gpu(bench) if arguments.device == "auto" else arguments.device == "cuda"
    scale = arguments.scale or (1 if gpu else CPU_SCALE)

    command = [bench, f"--device={'cuda' if gpu else 'cpu'}", f"--repeats={arguments.repeats}"]
    results: list[Figures] = []
    for name in arguments.workloads:
        size = [] if name == "cycle" else [f"--scale={scale}"]
        results += map(json.loads, runner.lines([*command, *size, name]))

    # The hand-written kernels have the full sizes built in.
    by_hand = best_speeds(runner.lines([handwritten])) if gpu and scale == 1 and handwritten.exists() else {}
    algebra = {name.removesuffix("_algebra"): speed for name, speed in by_hand.items() if name.endswith("_algebra")}
    peers, notes = run_peers(runner, arguments.workloads, scale, gpu) if arguments.peers else ({}, [])
    columns = {"hand-written": by_hand, "with algebra": algebra, **peers}

    tabled = [figures for figures in results if SPEED in figures and figures["workload"] != "stream"]
    if tabled:
        print_speeds(tabled, {name: column for name, column in columns.items() if column})
    others = [other_line(figures, by_hand.get("pinned_copy")) for figures in results if figures not in tabled]
    print(*others, *notes, sep="\n")
    return int(runner.failed)


if __name__ == "__main__":
    sys.exit(main())
