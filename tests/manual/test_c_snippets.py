"""The manual's fragments of C, each compiled into a program that supplies what it leaves out."""

import json
import math
import os
import subprocess

import pytest
from pages import blocks, reader_in
from paths import LIBRARY, SOURCE

RISE = {
    "version": 1,
    "dt": 0.001,
    "method": "exp_euler",
    "populations": {"cell": {"state": {"v": 0}, "receives": ["drive"], "equations": ["dv/dt = 1 + drive - v"]}},
    "projections": {"syn": {"from": "cell", "to": "cell", "parameters": {"w": 0}, "equations": ["post.drive += w"]}},
    "record": {"v": {"of": "cell.v"}},
    "measure": {"loss": {"of": "cell.v", "stat": "last"}},
}
HEAD = "#include <dlfcn.h>\n#include <neurobatch.h>\n#include <stddef.h>\n#include <stdio.h>\n"


def fragments(page):
    return blocks((SOURCE / page).read_text(), "c")


@pytest.fixture
def run(tmp_path):
    def numbers_printed_by(body, config=None):
        text = f"const char *config = {json.dumps(json.dumps(config))};"
        (tmp_path / "main.c").write_text(f"{HEAD}{text}\nint main(void) {{\n{body}\n}}\n")
        (tmp_path / "libneurobatch.so.1").symlink_to(LIBRARY)
        with reader_in(tmp_path):
            flags = ["-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include"]
            subprocess.run(["cc", *flags, "main.c", LIBRARY, "-ldl"], check=True)
            printed = subprocess.check_output("./a.out", env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
        return [float(word) for word in printed.split()]

    return numbers_printed_by


def test_the_readmes_host(run):
    """A first spike within 2 ms, then the classical periods of 14.64 and 11.57 ms."""
    config = {"version": 1, "dt": 0.01, "method": "rk4", "populations": {"cell": {"model": "hodgkin_huxley"}}}
    config["batch"] = [{"axis": "current", "set": {"cell.i_ext": [0, 10, 20]}}]
    config["measure"] = {"count": {"spikes": "cell", "stat": "count"}}
    (host,) = fragments("README.md")
    assert run(host + 'printf("%g %g %g", count[0], count[1], count[2]);', config) == [0, 69, 87]


def test_a_step_and_its_record(run):
    show = 'printf("%d %g", (int)v.shape[0], ((float *)v.data)[1000]);\n'
    body = fragments("doc/abi.md")[0].replace("nb_release", show + "nb_release")
    assert run(body, RISE) == pytest.approx([4000, 1 - math.exp(-1)], rel=1e-4)


def test_the_array_is_the_headers(run):
    declaration = fragments("doc/abi.md")[1].replace("nb_array", "quoted")
    fields = ["data", "dtype", "memory", "ndim", "shape"]
    same = " && ".join(f"offsetof(quoted, {field}) == offsetof(nb_array, {field})" for field in fields)
    assert run(declaration + f'printf("%d %zu %zu", {same}, sizeof(quoted), sizeof(nb_array));') == [1, 72, 72]


def test_a_cycle_starts_afresh_with_the_weights_that_it_sets(run):
    before = """
        nb_batch *batch;
        double w = 2, v = 0;
        nb_array weights = {&w, NB_FLOAT64, NB_HOST, 3, {1, 1, 1}}, loss = {&v, NB_FLOAT64, NB_HOST, 2, {1, 1}};
        int64_t cycles = 3, ticks = 1001;
        if (nb_init(NB_ABI, NULL, &batch) || nb_configure(batch, config)) return 1;\n"""
    body = before + fragments("doc/abi.md")[2] + 'printf("%g", v); nb_finalize(batch);'
    assert run(body, RISE) == pytest.approx([3 * (1 - math.exp(-1))], rel=1e-4)
