"""nb.plot: what is drawn is the result's numbers."""

import neurobatch as nb
import numpy as np
import pytest
from neurobatch import __main__
from python_host import DECAY, NETWORK, OPTIONS, TAUS, changed, decayed

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def closing():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def network():
    return nb.run(NETWORK, **OPTIONS)


def test_traces_and_a_measure_over_one_axis():
    traces, measure = nb.plot(nb.run(DECAY, **OPTIONS), simulations=[2], neurons=[2, 0]).axes
    assert "cell.tau = 8" in traces.get_title("left")
    assert [line.get_label() for line in traces.lines] == ["2", "0"]
    np.testing.assert_allclose(traces.lines[0].get_xydata(), [(k / 2, decayed(k)[2, 2]) for k in range(20)])
    assert measure.get_xlabel() == "cell.tau"
    np.testing.assert_allclose(measure.lines[1].get_xydata().T, [TAUS, decayed(19)[:, 0]])


def test_a_measure_over_two_long_axes_is_a_map():
    taus, drives = np.logspace(0, 3, 8), np.arange(7.0)[::-1]
    axes = [{"axis": "a", "set": {"cell.drive": drives}}, {"axis": "b", "set": {"cell.tau": taus}}]
    image = nb.plot(nb.run(changed(DECAY, batch=axes), **OPTIONS), "top").axes[0]
    assert (image.get_xlabel(), image.get_xscale(), image.get_ylabel()) == ("cell.tau", "log", "cell.drive")
    np.testing.assert_allclose(image.collections[0].get_array(), decayed(19, taus, drives[::-1, None]))


def test_other_axes_are_averaged_and_the_title_says_so(network):
    figure = nb.plot(network, "count", over=["gain", "v_time"])
    assert figure.subfigs[0].get_suptitle() == "count, mean over trial, cell_neuron"
    means = network["count"].values.reshape(4, 3, -1).mean(axis=2)
    np.testing.assert_allclose([line.get_ydata() for line in figure.axes[0].lines], means.T)


def test_two_targets_of_one_axis_are_a_scatter(network):
    dots = nb.plot(network, "count", over=["v_time", "cell.bias[1]"]).axes[0].collections[0]
    np.testing.assert_allclose(dots.get_offsets(), [[0, 1], [0.1, 2], [0.2, 3]])


def test_a_raster_has_rows_of_neurons_or_of_simulations(network):
    spikes = network["raster"].values * [0.1, 1, 1]
    of_a_simulation = nb.plot(network, "raster", simulations=[5]).axes[0].lines[0]
    np.testing.assert_allclose(of_a_simulation.get_xydata(), spikes[spikes[:, 1] == 5][:, [0, 2]])
    of_a_neuron = nb.plot(network, "raster", neurons=[1]).axes[0].lines[0]
    np.testing.assert_allclose(of_a_neuron.get_xydata(), spikes[spikes[:, 2] == 1][:, [0, 1]])


@pytest.mark.parametrize("held", [slice(None), slice(4, 5)])
def test_every_kind_of_output_is_drawn(network, held):
    figure = nb.plot(network.isel(simulation=held), *network.data_vars)
    assert sum(bool(panel.axes) for panel in figure.subfigs) == len(network.data_vars)


def test_units_stand_in_results_and_pictures(tmp_path):
    config = changed(DECAY, time_unit="milliseconds")
    config["record"] = {"x": DECAY["record"]["x"] | {"unit": "mV"}}
    config["measure"] = {"top": DECAY["measure"]["top"] | {"unit": "$_$"}}
    for output in None, tmp_path / "a.zarr":
        result = nb.run(config, output=output, **OPTIONS)
        assert [result[name].attrs["unit"] for name in ("x", "top", "x_time")] == ["mV", "$_$", "milliseconds"]
    assert result["x_time"].dtype == float
    figure = nb.plot(result, simulations=[0])
    assert figure.subfigs[0].get_suptitle() == "x (mV)" and figure.axes[0].get_xlabel() == "time (milliseconds)"
    figure.canvas.draw()  # which fails if the dollar signs are read as mathematics


def test_a_failed_simulation_is_named_and_does_not_set_the_scale():
    config = changed(DECAY, batch=[{"axis": "a", "set": {"cell.tau": [2, 1e-30, 4]}}])
    with pytest.warns(nb.NeurobatchWarning, match="failed"):
        *rows, measure = nb.plot(nb.run(config, **OPTIONS), neurons=[0]).axes
    assert ["failed" in row.get_title("left") for row in rows] == [False, True, False]
    assert np.abs(rows[0].get_ylim()).max() < 10 and "1 of 3 simulations failed" in measure.get_title("left")


def test_a_caption_has_what_varies_and_an_axis_has_its_labels(tmp_path):
    (tmp_path / "kinds.csv").write_text("kind,cell.x,cell.drive,cell.tau\nquick,0,1,2\nslow,0,1,8\n")
    axes = [{"axis": "k", "file": str(tmp_path / "kinds.csv")}, {"axis": "trial", "count": 2}]
    result = nb.run(changed(DECAY, batch=axes), **OPTIONS)
    row, measure = nb.plot(result, simulations=[3]).axes
    assert row.get_title("left") == "simulation 3: kind = slow, trial = 1, cell.tau = 8"
    assert [label.get_text() for label in measure.get_xticklabels()] == ["quick", "slow"]


def fitted(**sweeps):
    """The loss is 0 at tau = 8 and drive = 1."""
    axes = [{"axis": name, "set": {f"cell.{name}": values}} for name, values in sweeps.items()]
    loss = {"of": "(cell.tau - 8)^2 + (cell.drive - 1)^2 + 0 * cell.x", "stat": "max", "neurons": [0]}
    return nb.run(changed(DECAY, batch=axes, measure={"loss": loss}), **OPTIONS)


def test_a_loss_gets_a_scale_that_shows_its_optimum():
    result = fitted(tau=np.arange(1.0, 30), drive=np.arange(1.0, 9))
    image = nb.plot(result, "loss").axes[0].collections[0]
    assert image.norm(1) - image.norm(image.get_array().min()) > 0.2  # linearly, 0.002
    assert nb.plot(result, "loss", scale="linear").axes[0].collections[0].norm(1) < 0.01
    line = nb.plot(result.isel(simulation=slice(0, None, 8)), "loss").axes[0]
    assert line.get_yscale() == "symlog" and line.lines[0].get_ydata().min() == 0


@pytest.mark.parametrize("decades", [1.5, 1.9, 2.9, 7])
def test_the_labels_of_a_logarithmic_axis_keep_apart(decades):
    figure = nb.plot(fitted(tau=np.logspace(0.2, 0.2 + decades, 20)), "loss", "loss", "loss")
    figure.canvas.draw()
    axes, (low, high) = figure.axes[0], figure.axes[0].get_xlim()
    labels = [t for t in axes.get_xticklabels(which="both") if t.get_text() and low <= t.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in labels]
    assert axes.get_xscale() == "log" and len(boxes) >= 3
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_figure_that_a_notebook_has_shown_is_not_left_to_be_shown_again(network, monkeypatch):
    shown, kept = nb.plot(network, "count"), nb.plot(network, "count")
    monkeypatch.setattr("matplotlib.get_backend", lambda: "module://matplotlib_inline.backend_inline")
    shown._repr_html_()
    assert not pyplot.fignum_exists(shown.number) and pyplot.fignum_exists(kept.number)


def test_the_command_writes_a_picture_or_says_why_not(tmp_path, monkeypatch, capsys):
    pytest.importorskip("zarr")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    nb.run(DECAY, output="out.zarr", **OPTIONS)

    def command(*words):
        monkeypatch.setattr("sys.argv", ["neurobatch", "plot", "-o", "figure.png", *words])
        return __main__.main(), capsys.readouterr().err

    assert command("out.zarr", "--show", "x,top", "--simulations", "0,3") == (0, "")
    assert pyplot.imread("figure.png").std() > 0.05
    for words, message in [
        (["none.zarr"], "no such result"),
        (["out.zarr", "--show", "y"], "choose from"),
        (["out.zarr", "--over", "speed"], "slowness, cell.tau"),
        (["out.zarr", "--simulations", "4"], "no simulation 4"),
        (["out.zarr", "--neurons", "3"], "no neuron 3"),
        (["out.zarr", "--show", "top", "-o", "figure.doc"], "cannot write"),
    ]:
        status, said = command(*words)
        assert status == 2 and message in said
