"""Gradients against central differences and closed forms, and what the contract says of their arrays."""

import numpy as np
import pytest
from abi import Refused
from simulate import ALL_DEVICES, open_batch
from smooth_networks import smooth_network
from wide_networks import seeds

WRONG_STATE, NO_MEMORY = 2, 3


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("seed", seeds(1))
def test_a_random_network_agrees_with_central_differences(device, seed):
    """Its duration is short, so that the gradient takes replays."""
    config = smooth_network(2 * seed + (device == "cpu"), scale=1 + 5 * (seed % 2)) | {"duration": 1}
    if device != "cpu":
        config["compiler"] = {"team": [4, 1, 32, 2, 64][seed % 5]}
    rng = np.random.default_rng(seed)
    with open_batch(device) as batch:
        batch.configure(config)
        batch.reset(1)
        start = batch.save()

        def loss(changes):
            batch.load(start)
            for name, values in changes.items():
                batch.set(name, values)
            batch.step(40)
            return sum(weight * batch.get(name).sum() for name, weight in config["gradient"]["of"].items())

        values = {name: batch.get(name) for name in config["gradient"]["wrt"]}
        size = abs(loss({}))
        if batch.get("status").any():
            pytest.skip("this seed's network diverges")
        gradients = {name: batch.get(f"grad.{name}") for name in values}
        for name, x in values.items():
            change = 2e-7 * rng.normal(size=x.shape)
            difference = (loss({name: x + change}) - loss({name: x - change})) / 2
            assert (gradients[name] * change).sum() == pytest.approx(difference, rel=1e-6, abs=2e-14 * (10 + size)), (
                name
            )


def leak(**more):
    """v(t) = v(0) exp(-t / tau), and the simulation whose tau is 0 fails."""
    cell = {"parameters": {"tau": 1, "gain": 1}, "state": {"v": 1}, "equations": ["dv/dt = -gain * v / tau"]}
    return {
        "version": 1,
        "dt": 0.001,
        "duration": 400,
        "method": "exact",
        "precision": "float64",
        "populations": {"cell": cell},
        "batch": [{"axis": "tau", "set": {"cell.tau": [100, 400]}}],
        "measure": {"end": {"of": "cell.v", "stat": "final"}},
        "gradient": {"of": "end", "wrt": ["cell.tau", "cell.gain", "cell.v"]},
    } | more


@pytest.fixture(scope="module")
def batch():
    with open_batch("cpu", memory_limit=100_000) as batch:
        batch.configure(leak())
        yield batch


@pytest.fixture
def fresh(batch):
    saved = batch.save()
    yield batch
    batch.load(saved)


def test_a_long_run_fits_a_limit_far_below_its_tape(fresh):
    fresh.step(400_000)
    tau = np.array([[100], [400]])
    end = np.exp(-400 / tau)
    assert fresh.describe()["memory"]["device_bytes"] <= 100_000 < 400_000 * 2 * 8 / 50
    np.testing.assert_allclose(fresh.get("grad.cell.tau"), end * 400 / tau**2, rtol=1e-9)
    np.testing.assert_allclose(fresh.get("grad.cell.gain"), [[(-400 / tau * end).sum()]], rtol=1e-9)
    np.testing.assert_allclose(fresh.get("grad.cell.v"), end, rtol=1e-9)
    np.testing.assert_allclose(fresh.get("cell.v"), end, rtol=1e-9)


def test_before_the_first_tick_a_final_value_is_the_initial_one(fresh):
    assert fresh.get("grad.cell.v").tolist() == [[1], [1]] and not fresh.get("grad.cell.tau").any()


def test_a_failed_simulation_spoils_what_is_shared_unless_its_weights_are_zero(fresh):
    fresh.set("cell.v", [[np.inf], [1]])
    fresh.step(1000)
    assert np.isnan(fresh.get("grad.cell.tau")).tolist() == [[True], [False]]
    assert np.isnan(fresh.get("grad.cell.gain")).all()
    fresh.set("grad.end", [[0], [2]])
    assert fresh.get("grad.cell.tau")[0, 0] == 0
    np.testing.assert_allclose(fresh.get("grad.cell.gain"), [[-2 / 400 * np.exp(-1 / 400)]], rtol=1e-9)
    fresh.reset()
    assert fresh.get("grad.end").tolist() == [[0], [2]]


def test_a_set_past_tick_zero_leaves_no_gradient_until_a_reset(fresh):
    fresh.step(3)
    fresh.set("cell.gain", 2)
    saved = fresh.save()
    fresh.reset()
    assert fresh.get("grad.cell.v").tolist() == [[1], [1]]
    fresh.load(saved)
    with pytest.raises(Refused, match="grad.cell.v.*nb_reset") as refusal:
        fresh.get("grad.cell.v")
    assert refusal.value.status == WRONG_STATE
    with pytest.raises(Refused, match="read-only"):
        fresh.set("grad.cell.v", 0)


def test_a_warm_cycle_compiles_and_allocates_nothing(fresh):
    counts = []
    for _ in range(2):
        fresh.reset()
        fresh.set("cell.gain", 2)
        fresh.step(20_000)
        fresh.get("grad.cell.gain")
        counts.append([fresh.describe()["counters"][name] for name in ("compilations", "cache_hits", "allocations")])
    assert counts[0] == counts[1]


def test_the_plan_counts_the_tape_and_the_limit_bounds_it():
    with open_batch("cpu") as batch:
        assert batch.plan(leak())["memory"]["device_bytes"] > 400_000 * 2 * 8
    with open_batch("cpu", memory_limit=100_000) as batch, pytest.raises(Refused, match="would fit") as refusal:
        batch.configure(leak(batch=[{"axis": "trial", "count": 1000}]))
    assert refusal.value.status == NO_MEMORY


def test_zeros_that_meet_by_the_values_of_parameters_can_be_parted():
    """At a = b the quotient has a smooth form, which knows nothing of a - b."""
    cell = {"parameters": {"a": 1, "b": 1}, "state": {"v": 3}, "equations": ["dv/dt = (v - a) / (1 - exp(b - v))"]}
    config = leak(populations={"cell": cell}, batch=[], method="euler", dt=1)
    with open_batch("cpu") as batch:
        batch.configure(config | {"gradient": {"of": "end", "wrt": ["cell.a", "cell.b"]}})
        batch.step(1)
        slopes = [batch.get(f"grad.cell.{name}").item() for name in "ab"]
    np.testing.assert_allclose(slopes, [-1 / (1 - np.exp(-2)), 2 * np.exp(-2) / (1 - np.exp(-2)) ** 2], rtol=1e-12)
