"""The speed workloads in Brian2's C++ standalone mode, in float32, with the whole batch in one group.

Brian2 runs thresholds, sums and spike delivery on one thread, so beside OpenMP this also tries a process on each core
with a part of the batch. Only the loop over ticks is timed: not compiling, wiring or writing results.
"""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import brian2 as b2
import brian2_models
import peers
from timing import median_of

WORKLOADS = ["hh", "pyloric", "izhikevich", "ctrnn", "sparse", "plastic"]
FLAGS = [
    *"-w -O3 -ffast-math -march=native -std=c++17".split(),
    # Otherwise constants and exp would turn the arithmetic into float64.
    *"-fsingle-precision-constant -include math.h".split(),
    # Otherwise GCC gives up on vectorising a loop over more than a few arrays.
    *"--param=vect-max-version-for-alias-checks=1000 -mprefer-vector-width=512".split(),
]


def run_process(folder: Path, number: int) -> float:
    results = folder / f"results_{number}"
    results.mkdir(exist_ok=True)
    subprocess.run(["./main", "--results_dir", f"{results}/"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return float((results / "last_run_info.txt").read_text().split()[0])


def report(name: str, simulations: int, processes: int, threads: int) -> None:
    config, each = peers.load_workload(name), max(1, simulations // processes)
    b2.device.reinit()
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.devices.cpp_standalone.openmp_threads = threads if threads > 1 else 0
    b2.defaultclock.dt = config["dt"] * b2.ms
    b2.seed(1)
    network, check = getattr(brian2_models, name)(each)
    network.run(config["duration"] * b2.ms, namespace={})
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(processes) as pool:
        b2.device.build(directory=folder, run=False)

        def timed() -> tuple[float, float]:
            return max(pool.map(run_process, [Path(folder)] * processes, range(processes))), 0

        seconds = median_of(timed)[0]
        device = b2.get_device()
        device.results_dir, device.has_been_run = f"{folder}/results_0/", True
        peers.print_speed(
            "brian2", name, f"processes={processes} threads={threads}", each * processes, seconds, check()
        )


def main() -> None:
    arguments, sizes = peers.read_arguments(__doc__, WORKLOADS)
    if arguments.device != "cpu":
        return
    b2.prefs.core.default_float_dtype = b2.float32
    b2.prefs.codegen.cpp.extra_compile_args_gcc = FLAGS
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-s", f"-j{peers.cores()}"]
    for name, simulations in sizes.items():
        # One network is too small for OpenMP to help.
        variants = [(peers.cores(), 1), (1, peers.cores())] if simulations > 1 and peers.cores() > 1 else [(1, 1)]
        for variant in variants[:1] if arguments.quick else variants:
            report(name, simulations, *variant)


if __name__ == "__main__":
    main()
