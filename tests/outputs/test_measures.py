"""Measures and bins against their definitions, worked out by NumPy from the recorded samples and spikes."""

import itertools

import numpy as np
import pytest
from output_networks import DT, FIRST, KEPT, LAYOUTS, LEVEL, SIMULATIONS, STOP, TAU, assert_same_bits, network, run
from simulate import DEVICES, open_batch, simulate
from wide_networks import seeds, wide_network

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of NumPy's, for empty samples


def spike_ticks(raster, simulation, neuron):
    ticks = raster[(raster[:, 1] == simulation) & (raster[:, 2] == neuron), 0]
    return ticks[(ticks >= FIRST) & (ticks < STOP)]


def mean_stay(trace):
    above = trace > LEVEL
    before = np.flatnonzero(above[1:] != above[:-1])
    times = (before + (LEVEL - trace[before]) / (trace[before + 1] - trace[before]))[int(above[0]) :]
    return DT * np.mean(times[1::2] - times[: len(times) // 2 * 2 : 2])


def overlap(first, second):
    return np.exp(-np.abs(np.subtract.outer(first, second)) * DT / TAU).sum()


def of_one_neuron(got, simulation, neuron):
    own, other = (spike_ticks(got[name], simulation, neuron) for name in ("raster", "other"))
    v = got["v"][:, simulation, neuron].astype(float)
    shifted, gaps = v - np.sin(DT * np.arange(len(v))), np.diff(own)
    between = [slice(a + 1, b + 1) for a, b in zip(own, own[1:], strict=False)]
    high = v[FIRST:STOP][v[FIRST:STOP] > 0.7]
    return {
        "rate": len(own) / ((STOP - FIRST) * DT),
        "adaptation": np.mean(np.diff(gaps) / (gaps[1:] + gaps[:-1])),
        "peak": np.mean([v[part].max() for part in between]),
        "trough": np.mean([shifted[part].min() for part in between]),
        "width": mean_stay(v[FIRST:STOP]),
        "apart": np.sqrt(max(overlap(own, own) + overlap(other, other) - 2 * overlap(own, other), 0)),
        "when_high": DT * np.argmax(v > 0.7) if np.any(v > 0.7) else np.nan,
        "high_sum": high.sum(),
        "high_last": high[-1] if len(high) else np.nan,
        "bins": np.bincount((own - FIRST) // 17, minlength=14)[:13],
    } | {f"high_{f.__name__}": f(high) if len(high) else np.nan for f in (np.mean, np.std, np.min, np.max)}


def by_definition(got):
    cells = [[of_one_neuron(got, simulation, neuron) for neuron in range(5)] for simulation in range(SIMULATIONS)]
    expected = {name: np.array([[cell[name] for cell in row] for row in cells]) for name in cells[0][0]}
    expected |= {name: expected[name][:, KEPT] for name in ("trough", "width", "apart", "when_high")}
    v, w, bins = got["v"].astype(float), got["w"].astype(float), np.moveaxis(expected["bins"], 2, 0)
    return expected | {
        "bins": bins,
        "bins.tick": FIRST + 17 * np.arange(13),
        "some_bins": bins[:, [30, 2]][:, :, KEPT].sum(2, keepdims=True),
        "pooled_rate": expected["rate"][:, KEPT].mean(1, keepdims=True),
        "pooled": v[30:80].sum(2, keepdims=True).std(0),
        "together": [np.corrcoef(v[np.r_[30:80, 201:300], k].T) for k in range(SIMULATIONS)],
        "strong": np.where(np.eye(5), 0, np.nanmean(np.where(w > 0.3, w, np.nan), 0)),
    }


@pytest.mark.parametrize(("device", "team", "precision"), LAYOUTS)
def test_definitions_and_same_bits(device, team, precision):
    config = network(precision, team)
    got = run(config, device)
    assert np.isnan(got["peak"][0, 0]) and got["count"][-1].min() > 10
    for name, values in by_definition(got).items():
        tolerance = 2e-6 if precision == "float32" else 1e-10
        np.testing.assert_allclose(got[name], values, rtol=tolerance, atol=tolerance, err_msg=name)
    assert_same_bits(run(config, device, (1, 38, 1, 111, 149)), got)
    only = [2, 17, 36]
    part = run(config | {"only": only, "record": {}}, device)
    assert_same_bits(part, {name: got[name][only] for name in part})


@pytest.mark.parametrize(("seed", "device"), [(2, "teams"), *itertools.product(seeds(4), DEVICES)])
def test_final_is_the_next_sample(seed, device):
    """Through delays, sums, products, packed and lazy synapses, and after the host has set a state."""
    config = wide_network([0, 3, 4, 9][seed] if seed < 4 else seed, precision="float64", method="euler")
    outputs = {"own": {"of": "a.drive + t", "neurons": [9, 2]}, "all": {"of": "b.v * b.drive", "across": "mean"}}
    outputs["source"] = {"of": "q.i + pre.v * post.v", "across": "mean"}
    for name, body in config["projections"].items():
        for state in list(body.get("state", {}))[-1:]:
            outputs[f"{name}_each"] = {"of": f"{name}.{state}"}
            outputs[f"{name}_total"] = {"of": f"{name}.{state}", "across": "sum"}
    each = [name for name in outputs if name.endswith("_each")]
    config["record"] = outputs
    config["measure"] = {f"final_{name}": output | {"stat": "final"} for name, output in outputs.items()}
    config["scores"] = {f"score_{name}": f"sum(final_{name} * (1 + i))" for name in each}
    with open_batch(device) as batch:
        batch.configure(config)
        for ticks in (0, 0, 30):
            batch.step(ticks)
            batch.set("a.v", 0.9 * batch.get("a.v"))
            finals = {name: batch.get(f"final_{name}") for name in outputs}
            for name in each:
                places = 1 + np.indices(finals[name].shape)[1]
                total = (finals[name] * places).reshape(len(places), -1).sum(1)
                np.testing.assert_allclose(batch.get(f"score_{name}"), total, rtol=1e-10)
            for name, samples in batch.step(1, tuple(outputs)).items():
                np.testing.assert_allclose(finals[name], samples[0], rtol=1e-9, atol=1e-10, err_msg=name)


def test_a_test_that_reads_past_an_input_gives_nan():
    gated = {"of": "cell.x", "when": "gate > 0"}
    measure = {"early": gated | {"stat": "sum", "to": 3}, "late": gated | {"stat": "sum"}}
    measure |= {"end": gated | {"stat": "final"}, "safe": {"of": "gate", "when": "t < 3", "stat": "sum"}}
    measure |= {"none": {"of": "cell.x", "when": "cell.x < 0", "stat": "final"}}
    config = {"dt": 1, "duration": 5, "method": "euler", "inputs": {"gate": {"values": [1, 0, 1]}}, "measure": measure}
    with open_batch("cpu") as batch:
        batch.configure(config | {"version": 1, "populations": {"cell": {"state": {"x": 1}, "on_tick": ["x += 1"]}}})
        assert [text.split(":")[0] for text in batch.describe()["warnings"]] == ["/measure/end", "/measure/late"]
        batch.step(5)
        got = {name: batch.get(name).item() for name in measure}
    assert (got["early"], got["safe"]) == (1 + 3, 2) and np.isnan([got["late"], got["end"], got["none"]]).all()


def test_spike_features_agree_with_efel():
    """The manual lists where the definitions differ."""
    cell = {"model": "hodgkin_huxley", "parameters": {"i_ext": 12}}
    measure = {s: {"spikes": "cell", "stat": s} for s in ("count", "isi_mean", "adaptation")}
    measure |= {s: {"spikes": "cell", "of": "cell.v", "stat": s} for s in ("peak", "trough")}
    measure["width"] = {"spikes": "cell", "of": "cell.v", "stat": "half_width", "level": -20}
    config = {"dt": 0.01, "duration": 120, "method": "rk4", "precision": "float64", "populations": {"cell": cell}}
    got = simulate(config | {"measure": measure, "record": {"v": {"of": "cell.v"}}})
    efel = pytest.importorskip("efel")
    efel.reset()
    for setting, value in {"interp_step": 0.01, "Threshold": -20.0, "ignore_first_ISI": False}.items():
        efel.set_setting(setting, value)
    efel.set_setting("spike_skipf", 0.0)
    trace = {"T": 0.01 * got["v.tick"], "V": got["v"].ravel(), "stim_start": [0], "stim_end": [119.99]}
    names = [
        "spike_count",
        "all_ISI_values",
        "adaptation_index",
        "peak_voltage",
        "min_voltage_between_spikes",
        "AP_width",
    ]
    features = efel.get_feature_values([trace], names)[0]
    assert got["count"] == features["spike_count"] > 5
    assert got["isi_mean"].item() == pytest.approx(features["all_ISI_values"].mean(), abs=0.02)
    assert got["adaptation"].item() == pytest.approx(features["adaptation_index"][0], abs=3e-4)
    assert got["peak"].item() == pytest.approx(features["peak_voltage"][:-1].mean(), abs=1e-6)
    assert got["trough"].item() == pytest.approx(features["min_voltage_between_spikes"].mean(), abs=1e-6)
    assert got["width"].item() == pytest.approx(features["AP_width"].mean(), abs=0.01)


@pytest.mark.parametrize(("seed", "device"), [(0, "teams"), *itertools.product(seeds(2), DEVICES)])
def test_in_wide_networks(seed, device):
    """Sums stand in the tests, and a neuron's partner sits in another word of a ring."""
    config = wide_network([25, 4][seed] if seed < 2 else seed, precision="float64", method="euler", duration=6)
    config["populations"]["c"] = config["populations"]["a"]
    spikes, varying = {"spikes": "a"}, "a.drive + a.v"
    config["record"] = {"x": {"of": varying}, "own": spikes, "other": {"spikes": "c"}, "bins": spikes | {"every": 2}}
    config["measure"] = {
        "width": spikes | {"of": varying, "stat": "half_width", "level": LEVEL},
        "high": {"of": varying, "when": f"{varying} > 0.7", "stat": "sum"},
        "apart": spikes | {"stat": "van_rossum", "against": "c", "tau": TAU},
    }
    got = run(config, device, [60])
    x, simulations = got["x"], [0, 14]
    np.testing.assert_allclose(got["high"], np.where(x > 0.7, x, 0).sum(0), rtol=1e-10)
    np.testing.assert_allclose(got["width"], np.apply_along_axis(mean_stay, 0, x), rtol=1e-8)
    for simulation, neuron in itertools.product(simulations, range(x.shape[2])):
        own, other = (rows[(rows[:, 1:] == (simulation, neuron)).all(1), 0] for rows in (got["own"], got["other"]))
        square = overlap(own, own) + overlap(other, other) - 2 * overlap(own, other)
        assert got["apart"][simulation, neuron] ** 2 == pytest.approx(square, abs=1e-10)
        assert got["bins"][:, simulation, neuron].tolist() == np.bincount(own // 20, minlength=3).tolist()
