"""nb.morphology, against the figures of NEURON 9.0 that peer_figures.py prints."""

from pathlib import Path

import neurobatch as nb
import numpy as np
import pytest
from shapes import SHAPES
from simulate import DEVICES, simulate

BRANCHED = Path(__file__).parent / "branched.swc"


def input_resistance(shape, place):
    """In Mohm, with a leak of 0.1 mS/cm^2."""
    matrix = np.diag(1e-6 * shape.area)
    for child, (parent, conductance) in enumerate(zip(shape.parent, shape.conductance, strict=True)):
        if parent >= 0:
            matrix[np.ix_([child, parent], [child, parent])] += conductance * np.array([[1, -1], [-1, 1]])
    return np.linalg.inv(matrix)[place, place]


@pytest.mark.parametrize("name", SHAPES)
def test_each_way_to_write_a_soma_or_a_branch(name, tmp_path):
    text, count, area, resistance = SHAPES[name]
    (tmp_path / "shape.swc").write_text(text.replace(";", "\n"))
    shape = nb.morphology(tmp_path / "shape.swc")
    assert np.count_nonzero(shape.area) == count
    assert shape.area.sum() == pytest.approx(area, rel=1e-6)
    assert input_resistance(shape, shape.distance.argmin()) == pytest.approx(resistance, rel=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_a_branched_cell_has_neurons_resistances_and_spikes(device):
    shape = nb.morphology(BRANCHED, axial_resistivity=150)
    soma, tip = shape.locate(1), int(shape.distance.argmax())
    assert shape.distance[tip] == pytest.approx(523.5165) and shape.region[tip] == 4
    assert [input_resistance(shape, k) for k in (soma, tip)] == pytest.approx([118.46887, 338.75437])

    stimulus = f"i_ext = {0.8e5 / shape.area[soma]} * (i == {soma}) * pulse(5, 100)"
    cell = shape.population({"model": "hodgkin_huxley", "parameters": {"e_l": -54.3}, "equations": [stimulus]})
    config = {"dt": 0.025, "duration": 80, "method": "staggered", "populations": {"cell": cell}}
    v = simulate(config | {"record": {"v": {"of": "cell.v", "neurons": [soma, tip]}}}, device)["v"][:, 0]
    ticks = [np.flatnonzero((trace[1:] > 0) & (trace[:-1] <= 0)) + 1 for trace in v.T]
    np.testing.assert_allclose(ticks, [[261, 834, 1397, 1958, 2520, 3082], [298, 872, 1435, 1997, 2558, 3120]], atol=1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: ("# radii in \u00b5m\n" + text.replace(" ", "\t")).encode("latin-1"),
        lambda text: "\n\n".join(reversed(text.splitlines())).encode(),
    ],
)
def test_a_file_as_people_save_it(saved, tmp_path):
    (tmp_path / "saved.swc").write_bytes(saved(BRANCHED.read_text()))
    assert nb.morphology(tmp_path / "saved.swc").area.tolist() == nb.morphology(BRANCHED).area.tolist()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("2 3 9,5 0 0 1 1", "line 2: expected 7 numbers"),
        ("2 3 9 0 0 1", "line 2: expected 7 numbers"),
        ("2 3 9 0 0 0 1", "line 2: the radius is 0"),
        ("1 3 9 0 0 1 1", "line 2: the id 1 is repeated"),
        ("2 3 9 0 0 1 -1", "second root"),
        ("2 3 9 0 0 1 7", "the parent 7"),
    ],
)
def test_a_bad_line_is_named(line, words, tmp_path):
    (tmp_path / "bad.swc").write_text(f"1 1 0 0 0 8 -1\n{line}\n")
    with pytest.raises(nb.InvalidError, match=f"bad.swc: .*{words}"):
        nb.morphology(tmp_path / "bad.swc")
