"""nb.Simulator, and the examples that train and fit."""

import neurobatch as nb
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from python_host import DECAY, DRIVES, NETWORK, OPTIONS, decayed


@pytest.fixture(scope="module")
def batch():
    with nb.Batch(DECAY, **OPTIONS) as batch:
        yield batch


@pytest.mark.parametrize("rows", [1, 4, 11])
def test_any_number_of_rows_gives_as_many_rows_of_features(batch, rows):
    matrix = np.random.default_rng(rows).uniform(1, 9, (rows, 3))
    simulate = nb.Simulator(batch, ["cell.drive[ 1 ]", "cell.tau", "cell.drive"], ["top", "cell.x"])
    tau, drive = matrix[:, [1]], matrix[:, [2, 0, 2]]
    expected = np.hstack([decayed(19, tau, drive), decayed(20, tau, drive)])
    np.testing.assert_allclose(simulate(matrix), expected)
    np.testing.assert_allclose(simulate(list(matrix[0])), expected[0])


def test_columns_may_be_elements_and_initial_values_and_features_records(batch):
    batch["cell.tau"] = 4
    simulate = nb.Simulator(batch, ["cell.x", "cell.drive[:]"], "x", time=1)
    assert simulate.parameters == ["cell.x", "cell.drive[0]", "cell.drive[1]", "cell.drive[2]"]
    np.testing.assert_allclose(simulate([[5, *DRIVES]] * 2), [[5, 5, 5, *(5 + (DRIVES - 5) / 8)]] * 2)


def test_rows_along_an_axis_and_fresh_or_fixed_noise():
    with nb.Batch(NETWORK, **OPTIONS) as batch:
        batch.step()
        expected = batch["count"].reshape(4, 3, 2, 3).swapaxes(0, 1).reshape(3, -1)
        biases = [[1], [2], [3]]
        fixed = nb.Simulator(batch, "cell.bias[1]", "count", axis="count", run=0)
        np.testing.assert_array_equal(fixed(biases * 2), [*expected, *expected])
        fresh = nb.Simulator(batch, "cell.bias[1]", "cell.v", axis="count")
        assert len(np.unique([*fresh(biases * 2), *fresh(biases)], axis=0)) == 9
        with pytest.raises(nb.InvalidError, match="same in all simulations"):
            nb.Simulator(nb.Batch(DECAY | {"batch": [{"axis": "k", "count": 4}]}, **OPTIONS), "cell.tau", "top")


@pytest.mark.parametrize(
    "parameters, features, keywords, words",
    [
        ("cell.tua", "top", {}, "did you mean 'cell.tau'"),
        ("cell.drive[3]", "top", {}, "no element"),
        ("top", "top", {}, "no parameter"),
        (["cell.tau", "cell.tau"], "top", {}, "twice"),
        ("cell.tau", "x.tick", {}, "no value for each simulation"),
        ("cell.tau", "top", {"axis": "speed"}, "slowness"),
        (["cell.tau", "cell.x"], "top", {}, r"give \[rows, 2\]"),
    ],
)
def test_a_mistake_is_named(batch, parameters, features, keywords, words):
    with pytest.raises(nb.InvalidError, match=words):
        nb.Simulator(batch, parameters, features, **keywords)(np.ones((2, 1)))


NAMES = ["cell.tau", "cell.drive"]
LABELLED = {
    "DataFrame": lambda rows, names: pd.DataFrame(rows, columns=names),
    "Series": lambda rows, names: pd.Series(rows[0], names),
    "DataArray": lambda rows, names: xr.DataArray(rows, {"name": names}, ["row", "name"]),
    "structured": lambda rows, names: np.rec.fromarrays(rows.T, names=names),
}


@pytest.mark.parametrize("kind", LABELLED)
def test_named_columns_go_by_name(batch, kind):
    simulate = nb.Simulator(batch, NAMES, "cell.x")
    features = simulate(LABELLED[kind](np.array([[2.0, 8], [2, 8]]), NAMES[::-1]))
    np.testing.assert_allclose(features, decayed(20, tau=8, drive=2))
    with pytest.raises(nb.InvalidError, match="no column is called 'cell.tau', the column 'tau' is no parameter"):
        simulate(LABELLED[kind](np.ones((2, 2)), ["cell.drive", "tau"]))


def test_only_the_default_numbering_of_columns_goes_by_position(batch):
    simulate = nb.Simulator(batch, NAMES, "cell.x")
    for numbered in pd.DataFrame([[8, 2]], index=[7]), pd.Series([8, 2]), xr.DataArray([[8, 2]]):
        np.testing.assert_allclose(simulate(numbered), decayed(20, tau=8, drive=2))
    for names in [1, 0], NAMES[:1], [*NAMES, "loss"], [*NAMES, "cell.tau"]:
        with pytest.raises(nb.InvalidError, match="column"):
            simulate(pd.DataFrame(np.ones((2, len(names))), columns=names))
