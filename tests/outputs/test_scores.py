"""Scores against NumPy, and the messages for mistakes in measures, scores and `stop`."""

import numpy as np
import pytest
from abi import Refused
from simulate import ALL_DEVICES, open_batch, simulate

BASE = {
    "version": 1,
    "dt": 1,
    "duration": 8,
    "method": "euler",
    "parameters": {"label": 0},
    "inputs": {"wanted": {"values": [[1, 2], [3, 4], [5, 6]]}},
    "populations": {
        "cell": {
            "size": 3,
            "state": {"v": "i + label / 3"},
            "equations": ["dv/dt = sin(t * (i + 1))", "kick = normal(0, 1)"],
            "on_tick": ["v += 0 * kick"],
            "spike": {"when": "v > 2", "reset": ["v -= 1"]},
        },
        "pair": {"size": 2, "spike": {"when": "every(2)"}},
    },
    "batch": [{"axis": "k", "set": {"label": [0, 2, 3, -1]}}],
    "record": {"trace": {"of": "cell.v"}},
    "measure": {
        "x": {"of": "cell.v", "stat": "mean"},
        "one": {"of": "cell.v", "stat": "max", "across": "sum"},
        "clock": {"of": "t", "stat": "final"},
        "sync": {"of": "cell.v", "stat": "corr"},
    },
}


@pytest.mark.parametrize("device", ALL_DEVICES)
def test_against_numpy(device):
    scores = {
        "picked": "x[label]",
        "test_of_picked": "x[label] > 1",
        "guarded": "where(label >= 0 and label < 3, x[label], -1)",
        "fine": "(x[0] > -99) * (1 + 1e-12) + where(x[0] > -99, 1e-13, 0)",
        "shares": "sum(x / one) + min(one) + clock * dt",
        "nested": "max(x - min(x * i) * mean(sync * j) + sum(x)) + fine",
        "either": "min(x[0], max(x)) + max(2, sum(min(x, 1.5)))",
        "row": "sum(sync[1, i] * x * wanted[i, 1])",
        "short": "max(x + wanted[i + index(k), 0])",
        "description": "7",
    }
    got = simulate(BASE | {"scores": scores}, device)
    x, sync, one, nan = got["x"], got["sync"], got["one"][:, 0], np.nan
    picked = np.array([x[0, 0], x[1, 2], nan, nan])
    expected = {
        "picked": picked,
        "test_of_picked": np.where(np.isnan(picked), nan, picked > 1),
        "guarded": np.nan_to_num(picked, nan=-1),
        "fine": [1 + 1e-12 + 1e-13] * 4,
        "shares": x.sum(1) / one + one + 8,
        "nested": x.max(1) - (x * [0, 1, 2]).min(1) * (sync * [0, 1, 2]).mean((1, 2)) + x.sum(1) + got["fine"],
        "either": x[:, 0] + np.maximum(2, np.minimum(x, 1.5).sum(1)),
        "row": (sync[:, 1] * x) @ [2, 4, 6],
        "short": [(x[0] + [1, 3, 5]).max(), nan, nan, nan],
        "description": [7] * 4,
    }
    for name in scores:
        np.testing.assert_allclose(got[name], expected[name], rtol=1e-14, err_msg=name)


def score(text):
    return {"scores": {"loss": text}}


def measure(**keys):
    return {"measure": {"m": keys}}


MISTAKES = [
    (score("x + 1"), "/scores/loss", "x[0]", "sum, mean"),
    (score("x[3]"), "/scores/loss", "0 to 2"),
    (score("sync[1]"), "/scores/loss", "sync[i, j]"),
    (score("clock[0]"), "/scores/loss", "without an index"),
    (score("label[0]"), "/scores/loss", "one number"),
    (score("x[i]"), "/scores/loss", "'i'", "sum, mean"),
    (score("sum(x * j)"), "/scores/loss", "no matrix"),
    (score("sum(x * sync)"), "/scores/loss", "'x'", "'sync'"),
    (score("sum(wanted[i, 0])"), "/scores/loss", "nothing to run over"),
    (score("mean(x, x)"), "/scores/loss", "1 argument"),
    (score("min(1, 2, 3)"), "/scores/loss", "1 or 2"),
    (score("wanted[0]"), "/scores/loss", "[sample, column]"),
    (score("cell.v"), "/scores/loss", "final"),
    (score("t"), "/scores/loss", "final"),
    (score("mean(trace)"), "/scores/loss", "/record/trace"),
    (score("mean(synk)"), "/scores/loss", "'sync'"),
    (score("normal(0, 1)"), "/scores/loss", "parameter"),
    ({"scores": {"a": "b", "b": "1 + a"}}, "/scores/a", "a -> b -> a"),
    ({"scores": {"x": "1"}}, "/scores/x", "/measure/x"),
    ({"stop": {"when": "x > 1", "every": 2}}, "/stop/when", "x[0]"),
    ({"stop": {"when": "t > 1", "every": 2.5}}, "/stop/every", "whole number"),
    ({"stop": {"when": "t > 1"}}, "/stop", "every"),
    ({"stop": {"when": "t > 1", "every": 1}, "scores": {"stopped": "1"}}, "/scores/stopped", "another name"),
    (measure(of="cell.v", stat="final", to=3), "/measure/m", "'last'"),
    (measure(of="cell.kick", stat="final"), "/measure/m/of", "draw"),
    (measure(of="cell.v", stat="mean", when="cell.v > 0", across="sum"), "/measure/m/when", "across"),
    (measure(of="cell.v", stat="corr", when="cell.v > 0"), "/measure/m/when", "corr"),
    (measure(of="cell.v", stat="mean", when="pair.i > 0"), "/measure/m/when", "one group"),
    (measure(spikes="cell", stat="count", when="t > 0"), "/measure/m", "'when'"),
    (measure(spikes="cell", stat="peak"), "/measure/m", "both"),
    (measure(of="cell.v", stat="trough"), "/measure/m", "both"),
    (measure(spikes="pair", of="cell.v", stat="peak"), "/measure/m/of", "'pair' and 'cell'"),
    (measure(spikes="cell", of="cell.v", stat="mean"), "/measure/m", "one of"),
    (measure(spikes="cell", of="cell.v", stat="peak", every=2), "/measure/m", "'every'"),
    (measure(spikes="cell", of="cell.v", stat="half_width"), "/measure/m", "level"),
    (measure(spikes="cell", stat="van_rossum", against="cell"), "/measure/m", "tau"),
    (measure(spikes="cell", stat="van_rossum", against="pair", tau=1), "/measure/m/against", "one size"),
    (measure(spikes="cell", stat="count", tau=1), "/measure/m", "van_rossum"),
    ({"record": {"r": {"spikes": "cell", "across": "sum"}}}, "/record/r", "'every'"),
    ({"record": {"r": {"spikes": "cell", "every": 1.5}}}, "/record/r/every", "whole number"),
]


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: str(mistake[0]))
def test_mistakes(mistake):
    changes, *words = mistake
    with open_batch("cpu") as batch, pytest.raises(Refused) as refusal:
        batch.plan(BASE | changes)
    assert refusal.value.status == 1 and all(word in str(refusal.value) for word in words)


def test_a_window_without_a_whole_bin_draws_a_warning():
    with open_batch("cpu") as batch:
        warnings = batch.plan(BASE | {"record": {"r": {"spikes": "cell", "every": 3, "to": 2}}})["warnings"]
    assert any(text.startswith("/record/r/every") for text in warnings)
