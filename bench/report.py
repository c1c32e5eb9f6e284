#!/usr/bin/env python3
"""Runs the benchmark beside its yardsticks and prints tables with the ratios. Progress goes to standard error."""

import argparse
import functools
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from peers import HERE, cores, full_size

# Speed workloads, and their simulations for each core of a CPU.
FOR_EACH_CORE = {
    "hh": 4096,
    "pyloric": 128,
    "izhikevich": 64,
    "ctrnn": 128,
    "sparse": 16,
    "adex": 32,
    "interneurons": 64,
    "columns": 32,
    "cable": 32,
}
# These have 64 simulations on any CPU.
EVERYDAY = ["song", "plastic", "brunel", "reservoir", "whole_brain", "kuramoto"]
GRADIENTS = {"fit_hh": 1024, "train_rnn": 64, "train_snn": 16}  # and their simulations on any CPU
WORKLOADS = [*FOR_EACH_CORE, *EVERYDAY, *GRADIENTS]
PEERS = {"jax": ["cpu", "cuda"], "brian2": ["cpu"]}
CPU_SHARE = 1 / 256  # of the batches of stream, overlap, raster, stop and configure
SPEED = "giga_neuron_ticks_per_second"
UNIT = "10^9 neuron-ticks a second"
SPEED_LINE = re.compile(r"\w+ (\w+) .* ([\d.]+) (?:G neuron-ticks|GB)/s(?: +check (\S+))?")

Figures = dict[str, Any]
Column = dict[str, tuple[float, str]]  # workload: its best speed, and that run's check


def print_table(title: str, rows: list[list[Any]]) -> None:
    cells = [[f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
    print(title, "", *lines, "", sep="\n", flush=True)


def best_speeds(lines: list[str]) -> Column:
    column: Column = {}
    for match in filter(None, map(SPEED_LINE.match, lines)):
        column[match[1]] = max(column.get(match[1], (0, "")), (float(match[2]), match[3] or ""))
    return column


def cpu_size(name: str) -> int:
    return FOR_EACH_CORE[name] * cores() if name in FOR_EACH_CORE else GRADIENTS.get(name, 64)


def beside(ours: float, theirs: float) -> str:
    return f"{theirs:.4g} ({ours / theirs:.2f}x)"


def check_text(figures: Figures) -> str:
    return f"{figures['check']}" + {True: " right", False: " WRONG", None: ""}[figures.get("right")]


class Report:
    """Each of PARTS is a method that measures and prints."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.failed = arguments, False
        self.programs: Path = arguments.programs.resolve()
        self.device: str = self.find_device() if arguments.device == "auto" else arguments.device
        sizes = {name: full_size(name) if self.device == "cuda" else cpu_size(name) for name in WORKLOADS}
        self.sizes = {name: max(1, round(sizes[name] * arguments.scale)) for name in arguments.workloads or WORKLOADS}
        self.words = [f"{name}={size}" for name, size in self.sizes.items()]

    def find_device(self) -> str:
        command = [str(self.programs / "bench"), "--device=cuda", "--repeats=1", "cycle=1"]
        return "cpu" if subprocess.run(command, capture_output=True).returncode == 2 else "cuda"

    def lines(self, command: list[Any], tolerated: int = 0) -> list[str]:
        lines = []
        variables = os.environ | ({"CUDA_VISIBLE_DEVICES": ""} if self.device == "cpu" else {})
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as process:
            for line in process.stdout or []:
                print(line, end="", file=sys.stderr, flush=True)
                lines.append(line.strip())
        self.failed |= process.returncode not in (0, tolerated)
        return lines

    def measure(self, *words: str, tolerated: int = 0) -> list[Figures]:
        command = [self.programs / "bench", f"--device={self.device}", f"--repeats={self.arguments.repeats}", *words]
        return [json.loads(line) for line in self.lines(command, tolerated)]

    def measure_share(self, name: str) -> list[Figures]:
        return self.measure(f"--scale={self.arguments.scale * (1 if self.device == 'cuda' else CPU_SHARE)}", name)

    @functools.cached_property
    def by_hand(self) -> Column:
        """These kernels have the full sizes built in."""
        program = self.programs / "handwritten"
        runs = self.device == "cuda" and self.arguments.scale == 1 and program.exists()
        return best_speeds(self.lines([program, "pinned_copy", *self.sizes])) if runs else {}

    def peer_column(self, peer: str, device: str, words: list[str]) -> Column:
        if device not in PEERS[peer] or peer not in self.arguments.peers:
            return {}
        if not importlib.util.find_spec(peer):
            print(f"{peer} is not installed for {sys.executable}, so it has no column.\n")
            return {}
        flags = [f"--device={device}", *["--quick"] * self.arguments.quick]
        return best_speeds(self.lines([sys.executable, "-B", HERE / f"peer_{peer}.py", *flags, *words]))

    def speed(self) -> None:
        results = self.measure(*self.words)
        if not results:
            return
        algebra = {name.removesuffix("_algebra"): cell for name, cell in self.by_hand.items() if "_algebra" in name}
        columns = {"hand-written": self.by_hand, "with algebra": algebra}
        columns |= {peer: self.peer_column(peer, self.device, self.words) for peer in PEERS}
        columns = {title: column for title, column in columns.items() if column}
        speeds = [["workload", "simulations", "ms", "of it nb_get", "MiB", "neurobatch", *columns]]
        checks = [["workload", "neurobatch", *columns]]
        for figures in results:
            name, ours = figures["workload"], figures[SPEED]
            times = [1e3 * figures[key] for key in ("seconds", "get_seconds")]
            cells = [column.get(name) for column in columns.values()]
            speeds.append(
                [
                    name,
                    figures["simulations"],
                    *times,
                    figures["device_bytes"] >> 20,
                    ours,
                    *(beside(ours, c[0]) if c else "" for c in cells),
                ]
            )
            checks.append([name, check_text(figures), *(cell[1] if cell else "" for cell in cells)])
        where = results[0]["device_name"] + (f", {cores()} threads" if self.device == "cpu" else "")
        print_table(f"{where}, in {UNIT} (in brackets: ours over theirs)", speeds)
        print_table("The mean of `check`; wirings and parameters that are random differ between the columns", checks)

    def single(self) -> None:
        """On the CPU, whatever the device of the other parts."""
        for figures in self.measure("--device=cpu", "plastic=1"):
            ours = f"{1e3 * figures['seconds']:.3g} ms, check {check_text(figures)}"
            theirs = ""
            for speed, check in self.peer_column("brian2", "cpu", ["plastic=1"]).values():
                ratio = figures[SPEED] / speed
                theirs = f"; Brian2 {1e3 * figures['seconds'] * ratio:.3g} ms ({ratio:.2f}x), check {check}"
            print(f"single: one simulation of plastic on the CPU, {ours}{theirs}\n")

    def raster(self) -> None:
        for figures in self.measure_share("raster"):
            usual, first, plain = (1e3 * figures[key] for key in ("seconds", "first_seconds", "plain_seconds"))
            print(
                f"raster: {usual:.1f} ms for {figures['spikes']:,} spikes ({first:.1f} ms the first time), "
                f"{plain:.1f} ms without the record; check {check_text(figures)}\n"
            )

    def stop(self) -> None:
        for figures in self.measure_share("stop"):
            seconds, plain = figures["seconds"], figures["plain_seconds"]
            print(
                f"stop: {seconds:.3g} s with seven of eight stopped, {seconds / plain:.2f} of the {plain:.3g} s "
                f"without; check {check_text(figures)}\n"
            )

    def stream(self) -> None:
        for figures in self.measure_share("stream"):
            rate, pinned = figures["gigabytes_per_second"], self.by_hand.get("pinned_copy")
            yardstick = f"; a plain pinned copy {beside(rate, pinned[0])}" if pinned else ""
            print(f"stream: {rate:.3g} GB/s{yardstick}; check {check_text(figures)}\n")

    def overlap(self) -> None:
        for figures in self.measure_share("overlap"):
            both, computing, pinned = figures["seconds"], figures["compute_seconds"], self.by_hand.get("pinned_copy")
            copying = figures["bytes"] / pinned[0] / 1e9 if pinned else figures["copy_seconds"]
            print(
                f"overlap: {1e3 * both:.2f} ms, {both / max(computing, copying):.2f} times the longer of "
                f"computing alone ({1e3 * computing:.2f} ms) and copying alone ({1e3 * copying:.2f} ms)\n"
            )

    def cycle(self) -> None:
        for figures in self.measure("cycle"):
            print(f"cycle: {figures['microseconds']:.1f} us; check {check_text(figures)}\n")

    def configure(self) -> None:
        for figures in self.measure_share("configure"):
            print(
                f"configure: {figures['cold_seconds']:.2f} s cold, {figures['cached_seconds']:.3f} s from the cache\n"
            )

    def ridge(self) -> None:
        if not importlib.util.find_spec("numpy"):
            print(f"ridge: {sys.executable} lacks NumPy\n")
            return
        library = os.environ.get("NEUROBATCH_LIBRARY") or self.programs / "../.libs/libneurobatch.so"
        print(*self.lines([sys.executable, "-B", HERE / "ridge.py", library]), "", sep="\n")

    def threads(self) -> None:
        if self.device != "cpu":
            return
        counts = sorted({cores(), *(2**k for k in range(cores().bit_length()))})
        runs = [self.measure(f"--threads={count}", *self.words) for count in counts]
        rows: list[list[Any]] = [["threads", *counts]]
        for row in zip(*runs, strict=False):
            shares = (f"{r[SPEED]:.4g} ({r[SPEED] / row[0][SPEED] / n:.2f})" for n, r in zip(counts, row, strict=True))
            rows.append([row[0]["workload"], *shares])
        siblings = Path("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list")
        shared = siblings.exists() and not siblings.read_text().strip().isdigit()
        print_table(f"{UNIT} (in brackets: of linear){'; hardware threads share cores' * shared}", rows)

    def scaling(self) -> None:
        rows: list[list[Any]] = [["workload", "simulations", "ms", UNIT, "MiB", "bytes a simulation"]]
        words = [
            f"{name}={count}"
            for name, size in self.sizes.items()
            for count in sorted({*(64 * 16**k for k in range(5) if 64 * 16**k < size), 64, size, 10 * size})
        ]
        for figures in self.measure("--repeats=1", *words):
            count, size = figures["simulations"], figures["device_bytes"]
            rows.append(
                [figures["workload"], count, 1e3 * figures["seconds"], figures[SPEED], size / 2**20, size // count]
            )
        print_table("From 64 simulations to ten times the size", rows)

    def variants(self) -> None:
        """The tick of some workloads is too long for rk4: that is no failure, and the time still counts."""
        plain = self.measure("--repeats=1", *self.words)
        wide = self.measure("--repeats=1", '--set-json={"precision": "float64"}', *self.words)
        staged = self.measure("--repeats=1", '--set-json={"method": "rk4"}', *self.words, tolerated=1)
        rows: list[list[Any]] = [["workload", "as written", "float64", "rk4"]]
        for ours, *others in zip(plain, wide, staged, strict=False):
            cells = (beside(ours[SPEED], other[SPEED]) + " diverges" * (other["check"] is None) for other in others)
            rows.append([ours["workload"], ours[SPEED], *cells])
        print_table(f"{UNIT} (in brackets: how many times as long)", rows)


USUAL_PARTS = ["speed", "single", "stream", "overlap", "raster", "stop", "cycle", "configure", "ridge"]
PARTS = [*USUAL_PARTS, "threads", "scaling", "variants"]


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE, help="the folder that holds bench and handwritten")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--scale", type=float, default=1, help="of the device's usual number of simulations")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--peer", dest="peers", action="append", choices=[*PEERS, "none"], help="default: all installed"
    )
    parser.add_argument("--quick", action="store_true", help="only the variant of each peer that is usually fastest")
    parser.add_argument("--all", action="store_true", help="every part")
    for part in PARTS:
        parser.add_argument(f"--{part}", dest="parts", action="append_const", const=part, help="choose this part")
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}")
    arguments = parser.parse_args()
    for name in set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"'{name}' is no speed workload; " + (f"write --{name}" if name in PARTS else "see --help"))
    arguments.peers = [peer for peer in arguments.peers or PEERS if peer != "none"]
    arguments.parts = PARTS if arguments.all else arguments.parts or (["speed"] if arguments.workloads else USUAL_PARTS)
    return arguments


def main() -> int:
    arguments = read_arguments()
    report = Report(arguments)
    for part in arguments.parts:
        getattr(report, part)()
        sys.stdout.flush()
    return int(report.failed)


if __name__ == "__main__":
    sys.exit(main())
