"""nb_ridge against NumPy, within a memory limit that a matrix of samples x samples would break."""

import numpy as np
import pytest
from abi import Batch, Refused
from paths import CACHE, LIBRARY


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def batch(request):
    try:
        batch = Batch(str(LIBRARY), device=request.param, memory_limit=64 << 20, cache_dir=str(CACHE))
    except Refused as refusal:
        if request.param == "cpu":
            raise
        pytest.skip(str(refusal))
    yield batch
    batch.close()


@pytest.mark.parametrize("samples, features", [(6000, 4), (600000, 4), (4, 600000), (300, 300), (60000, 200)])
def test_matches_the_singular_value_decomposition(batch, samples, features):
    random, penalty = np.random.default_rng(samples), 0.5
    x, y = random.standard_normal((samples, features)) + 1, random.standard_normal((samples, 2))
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    along, s = u.T @ y, s[:, None]
    across = (y - u @ along) / penalty if samples > features else 0

    weights, dual = batch.ridge(x, y, penalty)
    for got, expected in (
        (weights, vt.T @ (s / (s**2 + penalty) * along)),
        (dual, u @ (along / (s**2 + penalty)) + across),
    ):
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-9 * abs(expected).max())
