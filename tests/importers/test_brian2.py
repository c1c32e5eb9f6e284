"""The Brian2 device and from_brian2, against Brian2's own runtime."""

import gc
import json

import neurobatch as nb
import numpy as np
import pytest
from python_host import OPTIONS

b2 = pytest.importorskip("brian2")
import neurobatch.brian2  # noqa: E402, F401
from brian2 import Hz, ms, mV  # noqa: E402
from brian2_scripts import SCRIPTS, cuba_network, drivers, finish  # noqa: E402


def use(device):
    gc.collect()  # Brian2 numbers its names past those of live objects, and runs objects in the order of their names
    b2.set_device(device, options=OPTIONS)
    b2.prefs.codegen.target = "numpy"
    b2.seed(1)


@pytest.fixture(autouse=True)
def on_the_device():
    use("neurobatch")
    yield
    b2.set_device("runtime")


def outcome(script, device):
    use(device)
    return [obj.get_states(units=False) if hasattr(obj, "get_states") else {} for obj in script()]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_a_script_gives_the_runtimes_spikes_and_states(script):
    expected = outcome(script, "runtime")
    assert all(states["count"].sum() > 5 for states in expected if "count" in states)
    for ours, theirs in zip(outcome(script, "neurobatch"), expected, strict=True):
        for name, values in theirs.items():
            size = 0 if name in ("t", "i", "count", "lastspike") else np.abs(np.asarray(values, float)).max(initial=0)
            np.testing.assert_allclose(np.asarray(ours[name], float), values, rtol=0, atol=1e-6 * size, err_msg=name)


def test_noise_has_its_closed_forms():
    """Under Stratonovich's rule, which heun follows, the mean of x grows as exp(t / (2 tau))."""
    leaky = b2.NeuronGroup(4000, "dx/dt = -x / (2*ms) + xi / sqrt(1*ms) : 1", dt=0.02 * ms)
    growing = b2.NeuronGroup(4000, "dx/dt = x * xi / sqrt(40*ms) : 1", method="heun")
    counting, source = b2.NeuronGroup(4000, "x : 1"), b2.PoissonGroup(4000, "100*Hz * (i % 2)")
    growing.x = 1
    inputs, spikes = b2.PoissonInput(counting, "x", 50, 100 * Hz, 1), b2.SpikeMonitor(source)
    finish(leaky, growing, counting, source, inputs, spikes, durations=(10, 10))
    assert leaky.x[:].std() == pytest.approx(1, rel=0.05)
    assert growing.x[:].mean() == pytest.approx(np.exp(0.25), rel=0.05)
    assert (counting.x[:].mean(), counting.x[:].var()) == pytest.approx((100, 99), rel=0.08)
    assert (spikes.count[::2].sum(), spikes.count[1::2].mean()) == pytest.approx((0, 2), rel=0.05)


def test_a_sweep_of_an_imported_network_gives_each_of_the_runtimes_runs():
    use("runtime")
    network = b2.Network(cuba_network())
    network.store()
    El, taum, we = -47 * mV, 20 * ms, 1.6 * mV  # noqa: N806, F841
    config = json.loads(json.dumps(nb.from_brian2(network, duration=40 * ms)))
    assert "dv/dt = (ge + gi - (v - El)) / taum" in config["populations"]["P"]["equations"]
    sweep = [{"axis": "time", "set": {"taum": [0.02, 0.007]}}]
    ours = nb.spikes(nb.run(config | {"batch": sweep}, **OPTIONS), "spikes")
    for simulation, taum in enumerate([20 * ms, 7 * ms]):  # noqa: B007
        network.restore()
        network.run(40 * ms)
        rows = ours[ours["simulation"] == simulation]
        np.testing.assert_array_equal([rows["neuron"], rows["time"]], [network["spikes"].i, network["spikes"].t_])


def test_a_network_that_has_run_goes_on_with_its_spikes_in_flight():
    use("runtime")
    source, cell = drivers(), b2.NeuronGroup(1, "x : second", name="cell")
    synapses = b2.Synapses(source, cell, on_pre="x += t", delay=12 * ms)
    synapses.connect()
    network = b2.Network(source, cell, synapses)
    network.run(20 * ms)
    with nb.Batch(nb.from_brian2(network, 15 * ms), **OPTIONS) as batch:
        batch.step()
        network.run(15 * ms)
        assert batch["cell.x"].item() == pytest.approx(cell.x_[0], rel=1e-12)


def delayed_after_the_target(cells):
    synapses = b2.Synapses(cells, cells, "w : 1", on_post="w += 1", delay={"post": 1 * ms})
    synapses.connect()
    return synapses


def in_a_chain(cells):
    synapses = b2.Synapses(cells, cells, on_pre="v_post += v_pre")
    synapses.connect()
    return synapses


def with_a_function(cells):
    cells.namespace["own"] = b2.Function(lambda x: x, arg_units=[1], return_unit=1)
    return cells.run_regularly("v = own(v)")


@pytest.mark.parametrize(
    ("add", "name"),
    [
        (lambda cells: b2.NetworkOperation(lambda: None), "NetworkOperation"),
        (lambda cells: b2.SpatialNeuron(b2.Soma(30 * b2.um), "Im = 0*amp/meter**2 : amp/meter**2"), "SpatialNeuron"),
        (delayed_after_the_target, "delay in '.*post'"),
        (in_a_chain, "'v' at one end"),
        (with_a_function, "function 'own'"),
        (lambda cells: drivers(40_000), "32768|32,768"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(add, name):
    cells = drivers()
    with pytest.raises(NotImplementedError, match=name):
        finish(cells, add(cells))


def test_a_duration_needs_its_unit():
    with pytest.raises(nb.InvalidError, match="200 . ms"):
        nb.from_brian2(b2.Network(drivers()), 0.2)
