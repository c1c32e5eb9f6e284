"""PyTorch, JAX and CuPy arrays on a GPU, in both directions.

Without pytest: python3 tests/python/test_gpu_arrays.py [DEVICE]. With "cpu", it tries PyTorch's and JAX's CPU arrays.
"""

import importlib
import os
import sys
import traceback
from pathlib import Path
from unittest import SkipTest

import numpy as np

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "hosts/python"))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import neurobatch as nb  # noqa: E402

DEVICE = sys.argv[1] if __name__ == "__main__" and sys.argv[1:] else "cuda"
ON_GPU = DEVICE != "cpu"
SIMULATIONS, UNITS, TICKS = 512, 8, 10
CONFIG = {
    "version": 1,
    "dt": 1,
    "duration": TICKS,
    "method": "euler",
    "populations": {
        "unit": {"size": UNITS, "state": {"x": "cos(i)"}, "receives": ["net"], "equations": ["dx/dt = (net - x) / 10"]}
    },
    "projections": {
        "syn": {
            "from": "unit",
            "to": "unit",
            "parameters": {"w": {"value": 0, "per": "simulation"}},
            "equations": ["post.net += w * tanh(pre.x)"],
        }
    },
    "batch": [{"axis": "candidate", "count": SIMULATIONS}],
    "record": {"x": {"of": "unit.x"}},
    "measure": {"loss": {"of": "unit.x^2", "stat": "mean"}},
}
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.integers(-32, 32, (SIMULATIONS, UNITS, UNITS)).astype(np.float32) / 32  # exact in bfloat16
X, Y = RANDOM.standard_normal((500, 20), np.float32), RANDOM.standard_normal((500, 2), np.float32)


def expected_traces(weights):
    traces = [np.tile(np.cos(np.arange(UNITS)), (len(weights), 1))]
    for _ in range(TICKS - 1):
        traces.append(traces[-1] + (np.einsum("si,sij->sj", np.tanh(traces[-1]), weights) - traces[-1]) / 10)
    return np.array(traces)


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-4)


def need(name):
    try:
        nb.plan(CONFIG, device=DEVICE)
        return importlib.import_module(name)
    except (nb.DeviceError, ImportError) as reason:
        raise SkipTest(str(reason)) from None


def check_both_directions(batch, weights, to_numpy):
    """`weights` is WEIGHTS in any dtype and layout."""
    batch.reset()
    batch["syn.w"] = weights
    frame, traces = batch.step(), expected_traces(WEIGHTS)
    for got, expected in [
        (batch.get("syn.w", like=weights), WEIGHTS),
        (batch.get("loss", like=weights), (traces**2).mean(axis=0)),
        (frame.copy("x", like=weights), traces),
    ]:
        assert type(got) is type(weights) and got.device == weights.device
        assert_close(to_numpy(got), expected)
    batch["syn.w"] = 0


def check_ridge_and_simulator(batch, from_numpy, to_numpy):
    x, y = X.astype(float), Y.astype(float)
    weights, dual = nb.ridge(from_numpy(X), from_numpy(Y), 2.0, dual=True, device=None if ON_GPU else "cpu")
    features = nb.Simulator(batch, "syn.w[:]", "loss")(from_numpy(WEIGHTS[:5].reshape(5, -1)))
    for got, expected in [
        (weights, np.linalg.solve(x.T @ x + 2 * np.eye(20), x.T @ y)),
        (dual, np.linalg.solve(x @ x.T + 2 * np.eye(500), y)),
        (features, (expected_traces(WEIGHTS[:5]) ** 2).mean(axis=0)),
    ]:
        assert type(got) is type(from_numpy(X)) and got.device == from_numpy(X).device
        assert_close(to_numpy(got), expected)


def test_pytorch():
    torch = need("torch")

    def from_numpy(values):
        return torch.tensor(values, device=DEVICE)

    def to_numpy(tensor):
        return tensor.cpu().numpy()

    weights = from_numpy(WEIGHTS)
    with nb.Batch(CONFIG, device=weights.device) as batch:
        transposed = from_numpy(WEIGHTS.transpose(0, 2, 1).copy()).transpose(1, 2)
        for form in (weights, weights.double(), weights.bfloat16(), weights.clone().requires_grad_(), transposed):
            check_both_directions(batch, form, to_numpy)
        batch["syn.w"] = torch.nn.Parameter(weights[3])
        assert_close(batch["syn.w"], np.broadcast_to(WEIGHTS[3], WEIGHTS.shape))
        check_ridge_and_simulator(batch, from_numpy, to_numpy)


def test_jax():
    jax = need("jax")
    with nb.Batch(CONFIG, device=DEVICE) as batch:
        weights = jax.numpy.asarray(WEIGHTS)
        assert weights.device.platform == ("gpu" if ON_GPU else "cpu")
        for form in (weights, weights.astype("bfloat16")):
            check_both_directions(batch, form, np.asarray)
        check_ridge_and_simulator(batch, jax.numpy.asarray, np.asarray)
        results = []
        for value in (1, 2):
            batch["syn.w"] = value
            results.append(batch.get("syn.w", like=weights))
        assert [float(result.mean()) for result in results] == [1, 2], "two results share a buffer"
        with np.testing.assert_raises(nb.InvalidError):
            batch.get("syn.w", out=weights)

        big = jax.numpy.eye(4096 if ON_GPU else 256)
        late = jax.jit(lambda big, w: w * jax.lax.fori_loop(0, 100, lambda k, a: a @ big, big)[0, 0])
        for factor in (2, 3):
            batch["syn.w"] = late(big, factor * weights)
            assert_close(batch["syn.w"], factor * WEIGHTS)


def test_cupy():
    cupy = need("cupy")
    with nb.Batch(CONFIG, device=DEVICE) as batch:
        weights = cupy.asarray(WEIGHTS)
        for form in (weights, weights.astype("float16"), cupy.asfortranarray(weights)):
            check_both_directions(batch, form, cupy.asnumpy)
        check_ridge_and_simulator(batch, cupy.asarray, cupy.asnumpy)

        with cupy.cuda.Stream(non_blocking=True):
            big = cupy.eye(4096, dtype="float32")
            for factor in (2, 3):
                for _ in range(50):
                    big = big @ big
                batch["syn.w"] = weights * (factor * big[0, 0])
                assert_close(batch["syn.w"], factor * WEIGHTS)


def test_pytorchs_pending_work_is_waited_for_on_any_stream():
    torch = need("torch")
    if not ON_GPU:
        raise SkipTest("streams need a GPU")
    weights, out = torch.zeros(WEIGHTS.shape, device=DEVICE), torch.zeros(WEIGHTS.shape, device=DEVICE)
    with nb.Batch(CONFIG, device=DEVICE) as batch:
        for value, stream in enumerate([torch.cuda.default_stream(), torch.cuda.Stream()] * 2, start=1):
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                torch.cuda._sleep(200_000_000)
                weights.fill_(value)
                assert value == 1 or not stream.query(), "the write should still be pending"
                batch["syn.w"] = weights
                torch.cuda._sleep(200_000_000)
                out.fill_(-1)  # it must not land after the plugin's write
                batch.get("syn.w", out=out)
            torch.cuda.synchronize()
            assert (out == value).all()


def test_pytorch_at_work_is_unharmed():
    torch = need("torch")

    def train(between):
        torch.manual_seed(0)
        layers = [torch.nn.Linear(20, 256), torch.nn.Tanh(), torch.nn.Linear(256, 2)]
        model, x, y = torch.nn.Sequential(*layers).to(DEVICE), *(torch.tensor(a, device=DEVICE) for a in (X, Y))
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(20):
            optimizer.zero_grad()
            ((model(x + 0.1 * torch.randn_like(x)) - y) ** 2).mean().backward()
            between(model[0].weight[:UNITS, :UNITS], x, y)
            optimizer.step()
        return [parameter.detach().cpu() for parameter in model.parameters()]

    def simulate(weights, x, y):
        with nb.Batch(CONFIG, device=DEVICE) as batch:
            batch["syn.w"] = weights
            batch.step()
            loss = batch.get("loss", like=weights)
            batch.step(10_000, record=False)  # still at work when the batch is closed
        assert loss.device == weights.device
        assert_close(loss[:1].cpu(), (expected_traces(weights.detach().cpu().numpy()[None]) ** 2).mean(axis=0))
        nb.ridge(x, y, 1.0, device=DEVICE)

    alone, beside = train(lambda *arguments: None), train(simulate)
    assert all(torch.equal(a, b) for a, b in zip(alone, beside, strict=True))


def main():
    outcomes = []
    for name, test in [(name, value) for name, value in globals().items() if name.startswith("test_")]:
        try:
            test()
            outcomes.append("passed")
        except SkipTest as reason:
            outcomes.append("skipped")
            print(f"SKIP {name}: {reason}")
        except Exception:
            outcomes.append("failed")
            print(f"FAIL {name}: {traceback.format_exc()}")
    print(", ".join(f"{outcomes.count(word)} {word}" for word in ("passed", "failed", "skipped")))
    return "failed" in outcomes or "passed" not in outcomes


if __name__ == "__main__":
    sys.exit(main())
