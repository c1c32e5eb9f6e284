"""Runs a configuration from start to end, for the tests of the catalogue, the examples and the manual."""

import contextlib
import os

import pytest
from abi import Batch, Refused
from paths import CACHE, LIBRARY, TEAMS

DEVICES = ["cpu", "cuda"]
ALL_DEVICES = ["cpu", "teams", "cuda"]  # with the GPU's kernels emulated on the CPU


def open_batch(device, **options):
    if device == "teams":
        os.environ["NEUROBATCH_TEST_CUDA_CACHE"] = str(CACHE)
        return contextlib.closing(Batch(str(TEAMS), device="cpu", cache_dir=str(CACHE), **options))
    try:
        return contextlib.closing(Batch(str(LIBRARY), device=device, cache_dir=str(CACHE), **options))
    except Refused as refusal:
        if device == "cpu":
            raise
        pytest.skip(str(refusal))


def simulate(config, device="cpu", folder=".", warns=None):
    """Every record, and every other array as it is at the end. A warning without `warns` in it fails the test."""
    with open_batch(device, base_dir=str(folder)) as batch:
        batch.configure({"version": 1} | config)
        description = batch.describe()
        assert [bool(warns) and warns in text for text in description["warnings"]] == [True] * bool(warns), description[
            "warnings"
        ]
        arrays = description["arrays"]
        streamed = tuple(name for name, array in arrays.items() if -1 in array["shape"])
        results = batch.step(description.get("duration_ticks", 10), streamed)
        return results | {name: batch.get(name) for name in arrays if name not in streamed}
