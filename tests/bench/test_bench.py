"""The benchmark's report runs, and the workloads from the catalogue give the `check` that JAX gives."""

import re
import subprocess
import sys

import pytest
from pages import reader_in
from paths import BUILD, SOURCE


def test_the_report_on_the_cpu(tmp_path):
    page, names = (SOURCE / "bench/README.md").read_text(), ["adex", "interneurons", "columns"]
    flags = ["--programs", BUILD / "bench", "--device=cpu", "--peer=none", "--repeats=1"]
    with reader_in(tmp_path):
        done = subprocess.run(
            [sys.executable, SOURCE / "bench/report.py", *flags, *names], capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    for name in names:
        got = re.search(rf"^\| {name} +\| ([\d.]+)\D*$", done.stdout, re.MULTILINE)[1]
        expected = re.search(rf"^\| `{name}` .* ([\d.]+) \|$", page, re.MULTILINE)[1]
        assert float(got) == pytest.approx(float(expected), rel=0.02)
