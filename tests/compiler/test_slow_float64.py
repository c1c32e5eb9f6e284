"""A float32 model's tick loop has no float64 instruction on a card that runs those at 1/64."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from paths import SOURCE
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from simulate import open_batch

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
WORKLOADS = ["hh", "pyloric", "izhikevich", "sparse", "adex", "song", "plastic", "whole_brain", "kuramoto"]
STIMULATED = {
    "version": 1,
    "dt": 0.025,
    "method": "exp_euler",
    "parameters": {"start": 5},
    "populations": {"cell": {"model": "hodgkin_huxley", "equations": ["i_syn = 10 * pulse(start, 20) + (t > 50)"]}},
    "batch": [{"axis": "trial", "count": 2**16}],
    "measure": {stat: {"of": "cell.v", "stat": stat, "from": 5} for stat in ("mean", "std", "min", "max", "last")}
    | {"count": {"spikes": "cell", "stat": "count"}},
}


def tick_loop(config, folder):
    """The largest set of PTX instructions that can all reach each other."""
    with open_batch("teams", dump_dir=str(folder), base_dir=str(SOURCE / "bench")) as batch:
        batch.configure(config | {"only": [0]})
    (source,) = folder.glob("step.*")
    command = ["nvcc", "-x", "cu", "-ptx", "-arch=sm_89", "-ftz=true", "-fmad=false", "-w", source, "-o", "-"]
    lines = [line.strip() for line in subprocess.check_output(command, text=True).splitlines()]
    labels = {line[:-1]: n for n, line in enumerate(lines) if line.endswith(":")}
    edges = [(n, n + 1) for n, line in enumerate(lines[:-1]) if not line.startswith(("bra", "ret"))]
    edges += [(n, labels[jump[1]]) for n, line in enumerate(lines) if (jump := re.search(r"\bbra\S*\s+(\S+);", line))]
    graph = coo_array((np.ones(len(edges)), np.transpose(edges)), shape=(len(lines),) * 2)
    _, component = connected_components(graph, connection="strong")
    return np.array(lines)[component == np.bincount(component).argmax()].tolist()


def float64_instructions(loop):
    assert any("f32" in line for line in loop)
    return [line for line in loop if ".f64" in line and not re.search(r"\b(mov|ld|st|selp)\.", line)]


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(name, tmp_path):
    config = json.loads((SOURCE / f"bench/{name}.json").read_text())
    assert not float64_instructions(tick_loop(config, tmp_path))


def test_inputs_are_read_in_float64_only_once_in_32_ticks(tmp_path):
    loop = "\n".join(tick_loop(json.loads((SOURCE / "bench/ctrnn.json").read_text()), tmp_path))
    rest, branches = re.subn(
        r"and\.b32[^;]*, 31;\s+setp\.ne[^;]*;\s+@\S+ bra\s+(\S+);.*?\n\1:", "", loop, flags=re.DOTALL
    )
    assert branches == 1 and not float64_instructions(rest.splitlines())


def test_stimuli_and_ordinary_measures(tmp_path):
    assert not float64_instructions(tick_loop(STIMULATED, tmp_path))


def test_float64_is_noticed(tmp_path):
    assert len(float64_instructions(tick_loop(STIMULATED | {"precision": "float64"}, tmp_path))) > 50
