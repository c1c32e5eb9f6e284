"""The COBAHH network of Brette et al. 2007: imported from Brian2, written by hand, and in Brian2's standalone mode."""

import argparse
import os
import tempfile
import time
import warnings
from typing import Any

import brian2 as b2
import neurobatch as nb
import neurobatch.brian2  # noqa: F401
from brian2 import ms, mV, nS, pF, uS
from timing import median_of

SIZE, EXCITING = 4000, 3200
CONSTANTS = {"Cm": 200 * pF, "gl": 10 * nS, "g_na": 20 * uS, "g_kd": 6 * uS, "we": 6 * nS, "wi": 67 * nS}
CONSTANTS |= {"El": -60 * mV, "EK": -90 * mV, "ENa": 50 * mV, "Ee": 0 * mV, "Ei": -80 * mV, "VT": -63 * mV}
CONSTANTS |= {"taue": 5 * ms, "taui": 10 * ms}
# Each with its unit in Brian2.
EQUATIONS = {
    "dv/dt = (gl * (El - v) + ge * (Ee - v) + gi * (Ei - v) - g_na * m**3 * h * (v - ENa) - i_kd) / Cm": "volt",
    "i_kd = g_kd * n**4 * (v - EK)": "amp",
    "dm/dt = alpha_m * (1 - m) - beta_m * m": "1",
    "dn/dt = alpha_n * (1 - n) - beta_n * n": "1",
    "dh/dt = alpha_h * (1 - h) - beta_h * h": "1",
    "dge/dt = -ge / taue": "siemens",
    "dgi/dt = -gi / taui": "siemens",
    "alpha_m = 1.28 / exprel((13 * mV - v + VT) / (4 * mV)) / ms": "Hz",
    "beta_m = 1.4 / exprel((v - VT - 40 * mV) / (5 * mV)) / ms": "Hz",
    "alpha_h = 0.128 * exp((17 * mV - v + VT) / (18 * mV)) / ms": "Hz",
    "beta_h = 4 / (1 + exp((40 * mV - v + VT) / (5 * mV))) / ms": "Hz",
    "alpha_n = 0.16 / exprel((15 * mV - v + VT) / (5 * mV)) / ms": "Hz",
    "beta_n = 0.5 * exp((10 * mV - v + VT) / (40 * mV)) / ms": "Hz",
}


def network() -> Any:
    b2.seed(1)
    model = "\n".join(f"{equation} : {unit}" for equation, unit in EQUATIONS.items())
    keys = {"threshold": "v > -20 * mV", "refractory": 3 * ms, "method": "exponential_euler", "namespace": CONSTANTS}
    cells = b2.NeuronGroup(SIZE, model, name="cells", **keys)
    cells.v, cells.ge, cells.gi = (
        "El + (randn() * 5 - 5) * mV",
        "(randn() * 15 + 40) * nS",
        "(randn() * 120 + 200) * nS",
    )
    exciting = b2.Synapses(cells[:EXCITING], cells, on_pre="ge += we", namespace=CONSTANTS, name="exciting")
    inhibiting = b2.Synapses(cells[EXCITING:], cells, on_pre="gi += wi", namespace=CONSTANTS, name="inhibiting")
    exciting.connect(p=0.02)
    inhibiting.connect(p=0.02)
    return b2.Network(cells, exciting, inhibiting, b2.SpikeMonitor(cells, record=False, name="count"))


def by_hand(imported: dict[str, Any]) -> dict[str, Any]:
    """With the imported synapses and initial values."""
    cells = {
        "size": SIZE,
        "state": {name: imported["populations"]["cells"]["state"][name] for name in ("v", "m", "n", "h", "ge", "gi")},
        "equations": [equation.replace("mV", "1e-3").replace("/ ms", "* 1000") for equation in EQUATIONS],
        "spike": {"when": "v > -0.02", "refractory": 0.003},
    }
    kept = {key: imported[key] for key in ("version", "dt", "duration", "precision", "projections", "measure")}
    parameters = {name: float(value) for name, value in CONSTANTS.items()}
    return kept | {"method": "exp_euler", "parameters": parameters, "populations": {"cells": cells}}


def time_stepping(config: dict[str, Any], device: str) -> tuple[float, float]:
    with nb.Batch(config, device=device, progress=False) as batch:

        def timed() -> tuple[float, float]:
            batch.reset()
            begin = time.perf_counter()
            batch.step()
            count = batch["count"].mean()
            return time.perf_counter() - begin, count

        return median_of(timed)


def time_script(device: str, **keys: Any) -> None:
    """From the first line to the result, with nothing in the cache."""
    begin = time.perf_counter()
    b2.set_device(device, **keys)
    whole = network()
    whole.run(1000 * ms)
    count = whole["count"].count[:].mean()
    print(f"{device}: {time.perf_counter() - begin:.2f} s for the script; {count:.2f} spikes a neuron")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--simulations", type=int, default=1)
    parser.add_argument("--precision", default="float64")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*nothing resets")  # the refractory time outlasts a spike
    b2.prefs.codegen.target = "numpy"
    imported = nb.from_brian2(network(), 1000 * ms)
    changes = {"batch": [{"axis": "copy", "count": arguments.simulations}], "precision": arguments.precision}
    for name, config in {"imported": imported, "by hand": by_hand(imported)}.items():
        seconds, count = time_stepping(config | changes, arguments.device)
        print(f"{name}: {seconds:.3f} s; {count:.2f} spikes a neuron", flush=True)
    if arguments.device == "cpu" and arguments.simulations == 1:
        with tempfile.TemporaryDirectory() as folder:
            time_script("neurobatch", options={"device": "cpu", "cache_dir": os.path.join(folder, "cache")})
            time_script("cpp_standalone", directory=os.path.join(folder, "standalone"))


if __name__ == "__main__":
    main()
