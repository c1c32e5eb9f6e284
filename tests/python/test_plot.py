"""nb.plot: what is drawn is the result's numbers."""

import neurobatch as nb
import numpy as np
import pytest
from neurobatch import __main__
from python_host import DECAY, NETWORK, OPTIONS, TAUS, changed, decayed

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def network():
    yield nb.run(NETWORK, **OPTIONS)
    pyplot.close("all")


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
