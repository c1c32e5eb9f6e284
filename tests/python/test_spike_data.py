"""Given spikes, a fixed degree and chosen synapses, on their way through the hosts."""

import neurobatch as nb
import numpy as np
import pytest
from python_host import OPTIONS

TICKS, NEURONS, TRAINS = 50, 6, 4
TABLE = np.random.default_rng(0).random((TICKS, NEURONS, TRAINS)) < 0.3
PAIRS = np.array([[5, 0], [0, 1], [2, 1]])
CONFIG = {
    "version": 1,
    "dt": 1,
    "duration": TICKS,
    "method": "euler",
    "populations": {
        "source": {"size": NEURONS, "spike": {"times": np.argwhere(TABLE), "train": "index(sample)"}},
        "cell": {"size": 2},
    },
    "projections": {
        "syn": {
            "from": "source",
            "to": "cell",
            "connect": {"out_degree": 1, "when": "j == (i < 2)", "per": []},
            "state": {"n": 0},
            "on_pre": ["n += 1"],
        }
    },
    "batch": [{"axis": "sample", "count": TRAINS}],
    "record": {"trace": {"of": "syn.n", "synapses": PAIRS}},
    "measure": {"seen": {"of": "syn.n", "stat": "final", "synapses": PAIRS}},
}
SEEN = TABLE.sum(0)[PAIRS[:, 0]].T * [1, 1, 0]


def test_a_store_holds_the_spikes_and_runs_again(tmp_path):
    pytest.importorskip("zarr")
    result = nb.run(CONFIG, output=tmp_path / "first.zarr", **OPTIONS)
    assert result["trace"].dims[-1] == "trace_synapse"
    np.testing.assert_array_equal(nb.table(result)[["seen[0]", "seen[1]", "seen[2]"]], SEEN)
    moved = (tmp_path / "first.zarr").rename(tmp_path / "moved.zarr")
    np.testing.assert_array_equal(nb.run(moved, set={"only": [2]}, **OPTIONS)["seen"], SEEN[2:3])


def test_they_are_drawn():
    pytest.importorskip("matplotlib")
    figure = nb.plot(nb.run(CONFIG, **OPTIONS))
    assert {"trace", "seen"} <= {text.get_text() for text in figure.findobj(lambda part: hasattr(part, "get_text"))}
