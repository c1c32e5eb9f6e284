"""What the tests of the Python package share. They use few models, since each costs a compilation."""

import copy
import json
import os
import subprocess
import sys
import time

import numpy as np
import xarray as xr
from paths import CACHE, LIBRARY, SOURCE

os.environ["NEUROBATCH_LIBRARY"] = str(LIBRARY)
DEVICE = os.environ.get("NEUROBATCH_TEST_DEVICE", "cpu")
OPTIONS = {"device": DEVICE, "cache_dir": str(CACHE)}
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(SOURCE / "hosts/python"), "XDG_CACHE_HOME": str(CACHE)}
PATIENCE = 300  # seconds for what takes a few on an idle machine

# Under Euler's method, x after k ticks is drive * (1 - (1 - dt / tau)^k).
DECAY = {
    "version": 1,
    "dt": 0.5,
    "duration": 10,
    "method": "euler",
    "precision": "float64",
    "populations": {
        "cell": {
            "size": 3,
            "parameters": {"tau": 4, "drive": {"value": [1, 2, 3], "per": "simulation"}},
            "state": {"x": 0},
            "equations": ["dx/dt = (drive - x) / tau"],
        }
    },
    "batch": [{"axis": "slowness", "set": {"cell.tau": [2, 4, 8, 16]}}],
    "record": {"x": {"of": "cell.x", "to": 10}},
    "measure": {"top": {"of": "cell.x", "stat": "max"}},
}
TAUS, DRIVES = np.array([2.0, 4, 8, 16]), np.array([1.0, 2, 3])

# Noise, every kind of output, and names that collide in a result.
NETWORK = {
    "version": 1,
    "dt": 0.1,
    "duration": 30,
    "method": "euler",
    "parameters": {"gain": 1, "v_time": 0},
    "inputs": {"wave": {"values": [0, 1, 0, -1], "dt": 2, "after": "repeat"}},
    "populations": {
        "cell": {
            "size": 3,
            "parameters": {"bias": [1.2, 1.5, 2]},
            "state": {"v": 0},
            "equations": ["dv/dt = (gain * bias + v_time + wave - v) / 5 + 0.1 * xi"],
            "spike": {"when": "v > 1", "reset": ["v = 0"]},
        }
    },
    "batch": [
        {"axis": "gain", "set": {"gain": [1, 1.5, 2, 3]}},
        {"axis": "count", "set": {"cell.bias[ 1 ]": [1, 2, 3], "v_time": [0, 0.1, 0.2]}},
        {"axis": "trial", "count": 2},
    ],
    "record": {
        "v": {"of": "cell.v", "every": 0.3, "from": 1},
        "few": {"of": "cell.v", "simulations": [20, 3, 21, 0], "neurons": [2, 0], "from": 10, "to": 12},
        "never": {"of": "cell.v", "from": 1000},
        "raster": {"spikes": "cell"},
    },
    "measure": {"count": {"spikes": "cell", "stat": "count"}, "together": {"of": "cell.v", "stat": "corr"}},
    "readouts": {"fit": {"of": "cell.v", "target": "wave", "lambda": [1, 10], "train": [0, 20], "test": [20, 30]}},
}
ROUNDED = ["together", "fit.weights", "fit.train_error", "fit.test_error"]


def decayed(ticks, tau=TAUS[:, None], drive=DRIVES):
    return drive * (1 - (1 - DECAY["dt"] / tau) ** ticks)


def changed(config, **keys):
    return copy.deepcopy(config) | keys


def assert_same_result(got, expected):
    """To the bit, but for what may differ by rounding. The configuration's text may be laid out anew."""
    got, expected = got.compute(), expected.compute()
    rounded = [name for name in ROUNDED if name in expected]
    xr.testing.assert_allclose(got[rounded], expected[rounded], rtol=1e-9, atol=1e-12)
    assert {name: (v.dtype, v.attrs) for name, v in got.variables.items()} == {
        name: (v.dtype, v.attrs) for name, v in expected.variables.items()
    }
    xr.testing.assert_equal(got.drop_vars(rounded), expected.drop_vars(rounded))
    got, expected = (dict(r.attrs, configuration=json.loads(r.attrs["configuration"])) for r in (got, expected))
    assert got == expected


def python(*arguments, **keywords):
    """Returns what it printed."""
    command = [sys.executable, "-B", *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, **{"env": ENVIRONMENT, "timeout": PATIENCE, **keywords}
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found
