"""The CPU's two layouts make the same float64 noise."""

import numpy as np
from simulate import simulate


def test_vectors_have_the_bits_of_the_c_library():
    """A lone simulation calls the C library for each draw, and a batch uses vectors."""
    cell = {"size": 200, "state": {"x": 0}, "on_tick": ["x = normal(0, 1)"]}
    config = {"dt": 1, "duration": 1000, "method": "euler", "precision": "float64", "populations": {"cell": cell}}
    config["record"] = {"x": {"of": "cell.x", "every": 1}}
    lone = simulate(config)["x"]
    first = simulate(config | {"batch": [{"axis": "trial", "count": 64}], "only": [0]})["x"]
    assert abs(lone.std() - 1) < 0.01
    np.testing.assert_array_equal(first, lone)
