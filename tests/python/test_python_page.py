"""The examples of doc/python.md run, in their order."""

import neurobatch as nb
import numpy as np
import pytest
from pages import blocks
from paths import SOURCE
from python_host import python

PAGE = (SOURCE / "doc/python.md").read_text()


def test_the_examples_run_and_give_what_they_should(tmp_path):
    pytest.importorskip("cma")
    pytest.importorskip("matplotlib")
    pytest.importorskip("zarr")
    # From rest, v reaches 1 after tau ln(drive / (drive - 1)), which is 7 ms here.
    checks = """
assert grid["count"].sel(drive=2, tau=10) == 28
assert trace.shape == (1000, 51, 1) and features.shape == (1000, 1)
assert np.allclose(list(fitted.parameters.values()), [12, 3], rtol=1e-3)
assert np.allclose(weights, [1, 2, 3, 4], atol=0.01)"""
    python("-W", "error", "-c", "".join(blocks(PAGE, "python")) + checks, cwd=tmp_path)
    assert (tmp_path / "sweep.png").exists()


def test_the_example_with_pytorch(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.chdir(SOURCE)
    (snippet,) = blocks(PAGE, "py")
    exec(snippet if torch.cuda.is_available() else snippet.replace("cuda", "cpu"), names := {"nb": nb, "torch": torch})
    weights = names["weights"].cpu().numpy()
    x, loss = np.tile(np.cos(np.arange(8)), (1024, 1)), 0
    for _ in range(10):
        loss += (np.tanh(x[:, :1]) - 0.5) ** 2 / 10
        x += (np.einsum("si,sij->sj", np.tanh(x), weights) - x) / 10
    assert names["loss"].device == names["weights"].device
    np.testing.assert_allclose(names["loss"].cpu().numpy(), loss, atol=1e-5)
