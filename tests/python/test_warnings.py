"""What does not do what it seems to do says so."""

import json
import re
import subprocess

import neurobatch as nb
import pytest
from paths import BUILD, CACHE
from python_host import DECAY, ENVIRONMENT, OPTIONS, python

pytestmark = pytest.mark.filterwarnings("error")

WIRED = {
    **{"version": 1, "dt": 1, "duration": 1, "method": "euler"},
    "parameters": {"reach": 1, "radius": "2 * reach", "gain": 1, "w": "gain / radius"},
    "populations": {
        "cell": {
            "size": 4,
            "parameters": {"x": "i"},
            "state": {"v": 0},
            "receives": ["net"],
            "precise": ["v"],
            "equations": ["dv/dt = net"],
        }
    },
    "projections": {
        "near": {
            **{"from": "cell", "to": "cell", "parameters": {"least": 0}, "equations": ["post.net += w"]},
            "connect": {"when": "least < post.x - pre.x and post.x - pre.x <= radius"},
        }
    },
}


def test_setting_what_connect_has_read():
    with nb.Batch(WIRED, **OPTIONS) as batch:
        for name in "reach", "radius", "cell.x", "near.least":
            with pytest.warns(nb.NeurobatchWarning, match=f"'{name}' has no effect on the wiring: .* of 'near'"):
                batch[name] = 4
        with pytest.warns(nb.NeurobatchWarning, match="'near.least' has no effect"):
            nb.Simulator(batch, "near.least", "cell.v")([4])
        batch.reset()
        batch["gain"], batch["cell.v"] = 8, 0
        batch.step()
        assert batch["cell.v"].tolist() == [[0, 2, 4, 4]]
        batch["w"] = 1


def test_a_time_that_rounds_to_no_tick():
    with nb.Batch(DECAY, **OPTIONS) as batch:
        for call in (
            lambda: batch.step(time=0.2),
            lambda: nb.Simulator(batch, "cell.tau", "top", time=0.2),
            lambda: nb.run(DECAY, duration=0.2, **OPTIONS),
        ):
            with pytest.warns(nb.NeurobatchWarning, match="0.2 rounds to 0 ticks of dt = 0.5"):
                call()
        batch.step(time=0)
        batch.step(time=0.25)
        assert batch.tick == 1


def test_auto_on_the_cpu_beside_a_gpus_driver(tmp_path):
    """The driver is an empty library, so no GPU can be used."""
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libcuda.so.1"], check=True)
    (tmp_path / "decay.json").write_text(json.dumps(DECAY))
    script = f"""if True:
        import warnings, neurobatch as nb
        for device in "auto", "cpu":
            options = dict(device=device, cache_dir={str(CACHE)!r})
            for call in (
                lambda: nb.run("decay.json", **options),
                lambda: nb.run("decay.json", output=device, **options),
                lambda: nb.Batch("decay.json", **options),
                lambda: nb.ridge([[1.0]], [1.0], 1, **options),
            ):
                with warnings.catch_warnings(record=True) as caught:
                    call()
                print([str(warning.message) for warning in caught])"""
    where = {"cwd": tmp_path, "env": ENVIRONMENT | {"LD_LIBRARY_PATH": str(tmp_path)}}
    words = "'auto' takes the CPU though there is a GPU's driver .*(not a working NVIDIA driver|has no CUDA)"
    said = python("-c", script, **where).splitlines()
    assert [len(re.findall(words, line)) for line in said[:4]] == [1] * 4 and said[4:] == ["[]"] * 4
    command = [BUILD / "neurobatch", "run", "decay.json", "-o", "out.zarr", "--quiet", "--cache-dir", CACHE]
    assert re.search(words, subprocess.run(command, capture_output=True, text=True, check=True, **where).stderr)


@pytest.mark.parametrize(
    ("start", "gain", "words"),
    [
        # 2^k overflows at k = 1024. The follower goes a tick later, and so is not named.
        (1, [0, 1, 3], "number 1 first.*in number 1, cell.x.2. went first, at t = 1024$"),
        ("log(i - 1)", [0, 1, 3], "number 0 first.*in number 0, cell.x.0. went first, at t = 0$"),
    ],
)
def test_the_state_that_went_first_is_named(tmp_path, start, gain, words):
    cell = {"size": 3, "state": {"a": 0, "x": start}, "equations": ["da/dt = x / 8", "dx/dt = gain * i / 2 * x"]}
    config = {"version": 1, "dt": 1, "duration": 5000, "method": "euler", "precision": "float64"}
    config |= {
        "parameters": {"gain": 0},
        "populations": {"cell": cell},
        "batch": [{"axis": "g", "set": {"gain": gain}}],
    }
    for output in None, tmp_path / "python.zarr":
        with pytest.warns(nb.NeurobatchWarning, match=words) as caught:
            nb.run(config, output=output, **OPTIONS)
        assert len(caught) == 1
    command = [BUILD / "neurobatch", "run", "-", "-o", tmp_path / "out.zarr", "--cache-dir", CACHE]
    command += ["--device", OPTIONS["device"]]
    said = subprocess.run(command, input=json.dumps(config), capture_output=True, text=True, check=True).stderr
    assert re.search(words, said, re.DOTALL)
