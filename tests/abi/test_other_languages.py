"""The hosts in LuaJIT and Fortran, against the closed form of their neuron."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from paths import CACHE, LIBRARY, SOURCE

EXAMPLES = SOURCE / "examples"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def lua_host(folder):
    return [program("luajit"), EXAMPLES / "host.lua", LIBRARY]


def fortran_host(folder):
    (folder / "libneurobatch.so.1").symlink_to(LIBRARY)
    flags = ["-std=f2008", "-O2", "-Wall", "-Werror", f"-Wl,-rpath,{folder}"]
    subprocess.run([program("gfortran"), EXAMPLES / "host.f90", LIBRARY, *flags, "-o", "host"], cwd=folder, check=True)
    return [folder / "host"]


@pytest.mark.parametrize("host", [lua_host, fortran_host])
def test_a_host_sweeps_steps_and_reads(host, tmp_path):
    command = host(tmp_path)
    output = subprocess.check_output([*command, json.dumps({"cache_dir": str(CACHE)})], text=True)
    current, v, spikes = np.loadtxt(output.splitlines(), skiprows=1, unpack=True)
    assert current.tolist() == [0.5, 1.2, 1.6, 2.0]
    np.testing.assert_allclose(v, current * (1 - np.exp(-5 / 10)), atol=1e-5)
    ticks_to_threshold = np.ceil(-10 * np.log(1 - 1 / current[1:]) / 0.1)
    assert spikes.tolist() == [0, *(1000 // ticks_to_threshold)]

    refused = subprocess.run([*command, '{"device": "abacus"}'], capture_output=True, text=True)
    assert refused.returncode == 1 and "choose from: auto, cpu, cuda" in refused.stderr
