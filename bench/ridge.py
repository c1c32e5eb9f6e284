#!/usr/bin/env python3
"""Times nb_ridge in float64: on the GPU from its own memory, beside PyTorch, and on the CPU."""

import argparse
import ctypes as C
import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from timing import median_seconds

PENALTY = 28.0  # as in peer_torch.py
SIZES = [(6000, 4), (600000, 4), (6000, 6000)]


class Array(C.Structure):
    _fields_ = [("data", C.c_void_p), ("kinds", C.c_int32 * 2), ("ndim", C.c_int64), ("shape", C.c_int64 * 6)]


def wrap(values: Any) -> Any:
    """A float64 array of NumPy's, or a tensor on the GPU."""
    on_host = isinstance(values, np.ndarray)
    address = values.ctypes.data if on_host else values.data_ptr()
    return C.byref(Array(address, (2, int(not on_host)), values.ndim, tuple(values.shape)))


class Solver:
    def __init__(self, library: Path, device: str) -> None:
        self.library, self.batch = C.CDLL(str(library.resolve())), C.c_void_p()
        self.library.nb_error.restype = C.c_char_p
        self.check(self.library.nb_init(1, json.dumps({"device": device}).encode(), C.byref(self.batch)))

    def check(self, status: int) -> None:
        if status:
            sys.exit(f"ridge: {self.library.nb_error(self.batch).decode()}")

    def solve(self, x: Any, y: Any, weights: Any, dual: Any) -> float:
        penalty = C.c_double(PENALTY)
        self.check(self.library.nb_ridge(self.batch, wrap(x), wrap(y), penalty, wrap(weights), wrap(dual)))
        return float(dual.sum())

    def milliseconds(self, x: Any, y: Any, weights: Any, dual: Any) -> float:
        """Of finding both results, which must then satisfy the two equations that define them."""
        seconds = median_seconds(self.solve, x, y, weights, dual)[0]
        error = max(float(abs(rest).max()) for rest in (y - x @ weights - PENALTY * dual, weights - x.T @ dual))
        if not error < 1e-8:
            sys.exit(f"ridge: WRONG by {error:g} at {x.shape[0]} x {x.shape[1]}")
        return 1e3 * seconds


def torch_has_gpu() -> bool:
    return importlib.util.find_spec("torch") is not None and bool(importlib.import_module("torch").cuda.is_available())


def gpu_text(solver: Solver, arrays: list[Any]) -> str:
    import peer_torch
    import torch

    tensors = [torch.from_numpy(values).cuda() for values in arrays]
    torch.cuda.synchronize()
    ours = solver.milliseconds(*tensors)
    if len(arrays[0]) > 30000:  # PyTorch's matrix is samples x samples
        return f"GPU {ours:.2f} ms; "
    theirs = 1e3 * median_seconds(peer_torch.dual, *tensors[:2])[0]
    return f"GPU {ours:.2f} ms, {ours / theirs:.2f} times PyTorch's {theirs:.2f} ms; "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", nargs="?", type=Path, default=Path(__file__).parent / "../.libs/libneurobatch.so")
    library, random = parser.parse_args().library, np.random.default_rng(0)
    cpu, gpu = Solver(library, "cpu"), Solver(library, "cuda") if torch_has_gpu() else None
    if not gpu:
        print("ridge: the GPU's figures need PyTorch and a GPU")
    for samples, features in SIZES:
        shapes = [(samples, features), (samples, 1), (features, 1), (samples, 1)]
        arrays = [random.standard_normal(shape) for shape in shapes]
        on_gpu = gpu_text(gpu, arrays) if gpu else ""
        print(f"ridge {samples} x {features}: {on_gpu}CPU {cpu.milliseconds(*arrays):.2f} ms", flush=True)


if __name__ == "__main__":
    main()
