"""neurobatch.torch and neurobatch.jax, against the closed form of a decay."""

import neurobatch as nb
import numpy as np
import pytest
from python_host import OPTIONS

CONFIG = {
    "version": 1,
    "dt": 0.5,
    "duration": 3,
    "method": "exact",
    "precision": "float64",
    "populations": {
        "cell": {"size": 2, "parameters": {"k": [1, 1]}, "state": {"v": "k"}, "equations": ["dv/dt = -k * v"]}
    },
    "measure": {"end": {"of": "cell.v", "stat": "final"}},
    "scores": {"total": "sum(end^2)"},
}
NAMES = {"inputs": ["cell.v", "cell.k"], "outputs": ["end", "total"]}
V, K = np.array([[2.0, -1]]), np.array([[0.3, 0.1]])


def slope_of_two_calls():
    """Of sum(end(k)) + total(2 k), by k."""
    return -3 * V * np.exp(-3 * K) - 12 * V**2 * np.exp(-12 * K)


def test_torch():
    torch = pytest.importorskip("torch")
    from neurobatch.torch import Simulation

    simulate = Simulation(CONFIG, **NAMES, **OPTIONS)
    device = "cuda" if OPTIONS["device"].startswith("cuda") else "cpu"
    v, k = (torch.tensor(x, requires_grad=True, device=device) for x in (V, K))
    assert torch.autograd.gradcheck(simulate, (v, k))
    (simulate(v, k)[0].sum() + simulate(v, 2 * k)[1].sum()).backward()
    np.testing.assert_allclose(k.grad.cpu(), slope_of_two_calls())
    end, _ = simulate(v.float(), k.float())
    assert (end.dtype, end.device) == (torch.float32, v.device)
    with pytest.raises(nb.InvalidError, match=r"'cell.k' needs the shape \(1, 2\)"):
        simulate(v, k[0])


def test_jax():
    jax = pytest.importorskip("jax")
    from neurobatch.jax import simulation

    simulate = simulation(CONFIG, **NAMES, **OPTIONS)
    slope = jax.jit(jax.grad(lambda k: simulate(V, k)[0].sum() + simulate(V, 2 * k)[1].sum()))
    np.testing.assert_allclose(slope(K), slope_of_two_calls(), rtol=1e-5)
    ends, _ = jax.vmap(lambda k: simulate(V, k))(np.stack([K, 2 * K]))
    np.testing.assert_allclose(ends, [V * np.exp(-3 * K), V * np.exp(-6 * K)], rtol=1e-5)
