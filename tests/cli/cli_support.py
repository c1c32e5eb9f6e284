"""What the tests of the command line share."""

import functools
import json
import os
import signal
import subprocess
import warnings

import numpy as np
import xarray as xr
from paths import BUILD, CACHE, LIBRARY, SOURCE

PROGRAM = BUILD / "neurobatch"
FIXTURES = SOURCE / "tests/cli"
NETWORK = FIXTURES / "network.json"
DEMO = SOURCE / "examples/hh_sweep.json"
DEVICE = os.environ.get("NEUROBATCH_TEST_DEVICE", "cpu")
ENVIRONMENT = {**os.environ, "NEUROBATCH_LIBRARY": str(LIBRARY)}
FULL_DISK = 0  # a fault of faults.c that is no signal

# These agree only to rounding between one split into steps and another.
ROUNDED = ["together", "fit.weights", "fit.train_error", "fit.test_error"]


def run_words(config, output, *words):
    common = ["--device", DEVICE, "--cache-dir", CACHE]
    return [str(word) for word in [PROGRAM, "run", config, "-o", output, *common, *words]]


def call(words, status=0, env=ENVIRONMENT, **options):
    done = subprocess.run(words, capture_output=True, text=True, env=env, timeout=300, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def neurobatch(*words, **options):
    return call([str(word) for word in [PROGRAM, *words]], **options)


def run(config, output, *words, **options):
    return call(run_words(config, output, *words), **options)


@functools.cache
def room_for(simulations):
    """The words for a memory limit under which NETWORK runs this many of its 24 simulations at a time."""
    plan = neurobatch("check", NETWORK, "--json", "--device", DEVICE, "--set", f"slice=[0, {simulations}]").stdout
    return ["--memory-limit", int(json.loads(plan)["memory"]["device_bytes"] * 1.25)]


def stepwise():
    """Steps of one tick with a checkpoint after each, so that every run makes the same calls."""
    return ["--duration", "3", "--checkpoint-every", "1e-9", "--threads", "1", *room_for(8)]


def stop_when(store, faulty, is_wanted):
    """Leaves a store of NETWORK that a signal has stopped at such a position."""
    for at in range(150, 2000, 20):
        run(NETWORK, store, *stepwise(), "--overwrite", env=faulty(at, signal.SIGTERM), status=1)
        with open(store / ".neurobatch/checkpoint", "rb") as file:
            if is_wanted(json.loads(file.readline())):
                return
    raise AssertionError("no signal came at such a position")


def open_result(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return xr.open_zarr(path, chunks=None).load()


def result_of(config, output, *words):
    run(config, output, *words)
    return open_result(output)


def write_config(path, config):
    path.write_text(json.dumps(config))
    return path


def attributes(store):
    return json.loads((store / "zarr.json").read_text())["attributes"]


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_same_data(result, expected):
    xr.testing.assert_equal(result.drop_vars(ROUNDED), expected.drop_vars(ROUNDED))
    for name in ROUNDED:
        np.testing.assert_allclose(result[name], expected[name], rtol=1e-7, atol=1e-9)
