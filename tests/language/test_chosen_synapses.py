"""Outputs with `synapses` against the same outputs of all synapses, under every schedule."""

import numpy as np
import pytest
from simulate import ALL_DEVICES, open_batch
from wide_networks import SPIKING, pick, seeds, wide_network

STATS = ("mean", "std", "last", "final")


def with_choices(seed):
    """Gives the configuration, and each chosen pair's place among all synapses or -1."""
    rng, config = np.random.default_rng(seed), wide_network(seed, precision="float32" if seed % 4 == 1 else "float64")
    sources = config["populations"]["a"]["size"] = pick(rng, [4, 67, 100])
    listed = rng.permutation(sources**2)[: sources**2 // 4]
    connects = [{"when": "uniform(0, 1) < 0.2", "per": "trial"}, {"pairs": np.c_[np.divmod(listed, sources)].tolist()}]
    connects += [{"when": "(i + j) % 3 > 0"}, "one_to_one", {"in_degree": 3, "per": "simulation"}, "all"]
    connect = connects[seed % len(connects)]
    config["projections"] = {
        "p": pick(rng, [SPIKING[0], SPIKING[4], SPIKING[5]]) | {"from": "a", "to": "a", "connect": connect}
    }
    chosen = rng.permutation(np.unique([*rng.integers(sources**2, size=3 * sources), 0, listed[0], sources**2 - 1]))
    pairs = {"synapses": np.c_[np.divmod(chosen, sources)].tolist()}
    of = {"of": f"2 + p.{next(reversed(config['projections']['p']['state']))}"}
    config["record"] = {"every": of | {"every": 0.3}, "some": of | pairs | {"every": 0.3}}
    config["measure"] = {f"every_{stat}": of | {"stat": stat} for stat in STATS}
    config["measure"] |= {f"some_{stat}": of | pairs | {"stat": stat} for stat in STATS}
    config["measure"] |= {f"mean_{stat}": of | pairs | {"stat": stat, "across": "mean"} for stat in STATS[2:]}
    config["scores"] = {"second": "some_mean[1] + sum(some_final)"}
    order = listed if "pairs" in connect else np.arange(sources) * (sources + 1) if connect == "one_to_one" else None
    if order is None:
        return config, chosen
    places = np.full(sources**2, -1)
    places[order] = np.arange(len(order))
    return config, places[chosen]


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("seed", seeds(6))
def test_agrees_with_all_synapses(seed, device):
    config, places = with_choices(seed)

    def chosen(values, leading):
        return np.where(places < 0, 0, values.reshape(*values.shape[:leading], -1)[..., places])

    with open_batch(device) as batch:
        batch.configure(config)
        records = batch.step(14, ("every", "some"))
        saved = batch.save()
        batch.reset()
        batch.load(saved)
        batch.step(9)
        assert records["some"].any()
        np.testing.assert_array_equal(records["some"], chosen(records["every"], 2))
        for stat in STATS:
            np.testing.assert_array_equal(batch.get(f"some_{stat}"), chosen(batch.get(f"every_{stat}"), 1), stat)
        for stat in STATS[2:]:
            values = batch.get(f"some_{stat}")
            np.testing.assert_allclose(batch.get(f"mean_{stat}")[:, 0], values.sum(1) / (values != 0).sum(1), 1e-6)
        np.testing.assert_allclose(batch.get("second"), batch.get("some_mean")[:, 1] + batch.get("some_final").sum(1))
