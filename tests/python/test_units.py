"""A quantity is refused wherever a number is taken."""

import neurobatch as nb
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from python_host import DECAY, OPTIONS, changed, decayed


@pytest.fixture(scope="module", params=["brian2", "pint", "quantities"])
def ms(request):
    """Brian2 takes part where it is installed; its releases for Python 3.11 do not import with the newest NumPy."""
    module = pytest.importorskip(request.param)
    return module.get_application_registry().ms if request.param == "pint" else module.ms


@pytest.fixture(scope="module")
def batch():
    with nb.Batch(DECAY, **OPTIONS) as batch:
        yield batch


def sweep(**axis):
    return changed(DECAY, batch=[{"axis": "slowness", **axis}])


def test_in_a_configuration(ms):
    taus = np.array([2.0, 4, 8, 16]) * ms
    for place, config in [
        ("/dt", changed(DECAY, dt=0.5 * ms)),
        ("/dt", changed(DECAY, dt=ms)),
        ("/inputs/a", changed(DECAY, inputs={"a": np.ones(300) * ms})),
        ("/inputs/a/", changed(DECAY, inputs={"a": {"values": np.ones(300) * ms}})),
        ("/batch/0/set/cell.tau", sweep(set={"cell.tau": taus})),
        ("/batch/0/set/cell.tau/1", sweep(set={"cell.tau": [2, 4 * ms]})),
        ("/batch/0/set/cell.tau/linspace/0", sweep(set={"cell.tau": {"linspace": [2 * ms, 4 * ms, 3]}})),
        ("/batch/0/set/cell.tau", sweep(file={"cell.tau": taus})),
    ]:
        with pytest.raises(nb.InvalidError, match=f"^{place}.*unit"):
            nb.plan(config, **OPTIONS)


def test_as_an_argument(ms, batch):
    taus, objects = np.array([2.0, 4, 8, 16]) * ms, np.empty(1, object)
    objects[0] = 2 * ms
    simulate = nb.Simulator(batch, "cell.tau", "top")
    for call in [
        *(lambda v=v: batch.__setitem__("cell.tau", v) for v in (2 * ms, taus, list(taus), [[2 * ms]], objects)),
        *(lambda v=v: simulate(v) for v in (taus[:, None], [[2 * ms]], pd.DataFrame({"cell.tau": objects}))),
        lambda: batch.step(time=5 * ms),
        lambda: batch.step(5 * ms),
        lambda: batch.reset(5 * ms),
        lambda: batch.get("cell.tau", out=taus[:, None]),
        lambda: nb.Simulator(batch, "cell.tau", "top", time=5 * ms),
        lambda: nb.run(DECAY, duration=5 * ms, **OPTIONS),
        lambda: nb.run(DECAY, memory_limit=5 * ms, **OPTIONS),
        lambda: nb.ridge(taus[:, None], np.ones(4), 1, **OPTIONS),
        lambda: nb.ridge(np.ones((4, 1)), taus, 1, **OPTIONS),
        lambda: nb.ridge(np.ones((4, 1)), np.ones(4), 1 * ms, **OPTIONS),
    ]:
        with pytest.raises(nb.InvalidError, match="has the unit"):
            call()
    assert batch.tick == 0 and batch["cell.tau"].ravel().tolist() == [2, 4, 8, 16]


def test_in_other_guises():
    units = pytest.importorskip("pint").get_application_registry()
    brians = np.ones(4).view(type("Quantity", (np.ndarray,), {"dim": "s"}))
    spans = np.ones(4, "timedelta64[ms]")
    for value in brians, spans, spans[0], pd.Series(spans), 2 * units.ms / units.s, xr.DataArray(np.ones(4) * units.ms):
        with pytest.raises(nb.InvalidError, match="has the unit"):
            nb.plan(sweep(set={"cell.tau": [value]}), **OPTIONS)


@pytest.mark.filterwarnings("ignore:The unit of the quantity is stripped")
def test_a_ratio_and_a_label_are_no_units(ms):
    labelled = xr.DataArray([2, 4, 8, 16], attrs={"units": "ms"})
    result = nb.run(sweep(set={"cell.tau": labelled}), duration=10 * ms / ms, **OPTIONS)
    np.testing.assert_allclose(result["top"], decayed(19))
