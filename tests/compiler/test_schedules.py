"""Properties of sparse lists, lazy synapses, spread loops and matrix products, on random networks."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch
from wide_networks import SIMULATIONS, seeds, wide_network

TICKS = 40
pytestmark = pytest.mark.parametrize("device", ALL_DEVICES)


def names_of(batch, *kinds):
    return [name for name, array in batch.describe()["arrays"].items() if array["kind"] in kinds]


def arrays_of(batch):
    return {name: batch.get(name) for name in names_of(batch, "state", "measure", "status")}


def meddle(batch):
    """Changes what lazy states, their sums and shared matrices depend on."""
    rng = np.random.default_rng(0)
    batch.set("tau", 2.5)
    for name in [*names_of(batch, "state")[-1:], "p.w", "q.w"]:
        if name in names_of(batch, "state", "parameter"):
            values = batch.get(name)
            batch.set(name, values * rng.uniform(0.5, 1, values.shape))


def run_meddled(config, device):
    with open_batch(device) as batch:
        batch.configure(config)
        early = batch.step(TICKS // 2, ("drive", "other"))
        meddle(batch)
        late = batch.step(TICKS // 2, ("drive", "other"))
        return arrays_of(batch) | {name: np.concatenate([early[name], late[name]]) for name in early}


@pytest.mark.parametrize("seed", seeds(15))
def test_agrees_with_the_plain_cpu(seed, device):
    got = run_meddled(wide_network(seed, precision="float64"), device)
    plain = run_meddled(wide_network(seed, precision="float64", compiler={"optimize": False}), "cpu")
    assert plain["count"].sum() > 100 and not plain["status"].any()
    for name in plain:
        np.testing.assert_allclose(got[name], plain[name], rtol=1e-9, atol=1e-10, err_msg=name)


def run_in_pieces(config, device, seed):
    """After another run, in uneven steps, reading all arrays, and through a checkpoint."""
    with open_batch(device, threads=1) as batch, open_batch(device) as other:
        for each in (batch, other):
            each.configure(config)
            each.step(9)
        batch.reset()
        first, second = np.sort(np.random.default_rng(seed).integers(1, TICKS, 2)).tolist()
        batch.step(first)
        arrays_of(batch)
        batch.step(second - first)
        other.load(batch.save())
        other.step(TICKS - second)
        return arrays_of(other)


def run_whole(config, device):
    with open_batch(device) as batch:
        batch.configure(config)
        batch.step(TICKS, tuple(config["record"]))
        return arrays_of(batch)


@pytest.mark.parametrize("seed", seeds(8))
def test_same_bits(seed, device):
    config = wide_network(2 * seed + 15)
    whole = run_whole(config, device)
    for name, values in run_in_pieces(config, device, seed).items():
        np.testing.assert_array_equal(values, whole[name], err_msg=name)
    only = [1, 6, SIMULATIONS - 1]
    for name, values in run_whole(config | {"only": only, "record": {}, "measure": {}}, device).items():
        np.testing.assert_array_equal(values, whole[name][only], err_msg=name)
