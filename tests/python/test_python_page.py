"""The examples of doc/python.md run, in their order."""

import re

import pytest
from paths import SOURCE
from python_host import python


def test_the_examples_run_and_give_what_they_should(tmp_path):
    pytest.importorskip("cma")
    pytest.importorskip("matplotlib")
    pytest.importorskip("zarr")
    blocks = re.findall(r"```python\n(.*?)```", (SOURCE / "doc/python.md").read_text(), re.DOTALL)
    # From rest, v reaches 1 after tau ln(drive / (drive - 1)), which is 7 ms here.
    checks = """
assert grid["count"].sel(drive=2, tau=10) == 28
assert trace.shape == (1000, 51, 1) and features.shape == (1000, 1)
assert np.allclose(list(fitted.parameters.values()), [12, 3], rtol=1e-3)
assert np.allclose(weights, [1, 2, 3, 4], atol=0.01)"""
    python("-W", "error", "-c", "".join(blocks) + checks, cwd=tmp_path)
    assert (tmp_path / "sweep.png").exists()
