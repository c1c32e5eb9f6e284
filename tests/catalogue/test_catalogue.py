"""Each model of the catalogue against a closed form, a published figure, or its paper's equations in SciPy."""

import json

import numpy as np
import pytest
from numpy import cosh, exp, tanh
from numpy.testing import assert_allclose
from paths import SOURCE
from simulate import DEVICES, simulate

integrate = pytest.importorskip("scipy.integrate")
DT = 0.005


def with_currents(model, currents, **parameters):
    return {"model": model, "size": len(currents), "parameters": {"i_ext": currents} | parameters}


@pytest.fixture(scope="module", params=DEVICES)
def cells(request):
    types = {"a": [0.02, 0.02, 0.02, 0.1], "c": [-65, -55, -50, -65], "d": [8, 4, 2, 2]}
    populations = {
        "hodgkin_huxley": with_currents("hodgkin_huxley", [0, 10]),
        "lif": with_currents("lif", [1.4, 2, 4], r_m=10),
        "izhikevich": with_currents("izhikevich", [10] * 4, **types),
        "adex": with_currents("adex", [620, 1000, 3000]),
        "wang_buzsaki": with_currents("wang_buzsaki", [0.15, 1, 20]),
        "pospischil": with_currents(
            "pospischil", [0, 3, 3.5], g_m=[0.07, 0.07, 0], g_k=[5, 5, 10], g_l=[0.1, 0.1, 0.15]
        ),
        "stepped": {  # 0.75 nA into the authors' cylinder of 96 by 96 um
            "model": "pospischil",
            "equations": ["i_ext = 0.75e5 / (pi * 96^2) * pulse(300, 700)"],
        },
        "morris_lecar": with_currents("morris_lecar", [0, 85, 100, 230]),
        "class_one": with_currents("morris_lecar", [39.5, 41], g_ca=4, v3=12, v4=17.4, phi=0.067),
    }
    records = {f"{name}_spikes": {"spikes": name} for name in populations}
    records["resting"] = {"of": "morris_lecar.v", "neurons": [0], "every": 50}
    config = {"dt": DT, "duration": 500, "method": "rk4", "precision": "float64"}
    results = simulate(config | {"populations": populations, "record": records}, request.param)
    return {name.removesuffix("_spikes"): values for name, values in results.items()}


def times(rows, neuron, dt=DT):
    return dt * rows[rows[:, 2] == neuron, 0]


def spikes_in_scipy(rates, state, level, reset=None, until=500):
    """The times at which the first variable rises through the level."""

    def crossing(_, y):
        return y[0] - level

    crossing.direction, crossing.terminal = 1, reset is not None
    found = []
    while True:
        span = (found[-1] if found else 0, until)
        with np.errstate(over="ignore", invalid="ignore"):  # in trial steps that are then rejected
            run = integrate.solve_ivp(lambda _, y: rates(*y), span, state, "DOP853", events=crossing, rtol=1e-8)
        found += list(run.t_events[0])
        if run.status != 1:
            return np.array(found)
        state = reset(*run.y[:, -1])


def assert_same_spikes(got, expected):
    """A reset comes up to a tick late, so the intervals are compared."""
    assert len(got) == len(expected)
    assert_allclose(np.diff(got, prepend=0), np.diff(expected, prepend=0), rtol=2e-3, atol=3 * DT)


def sodium_and_potassium(current, start, gates, conductances, reversals, phi=1, instant=False):
    def rates(v, m, h, n):
        (am, bm), (ah, bh), (an, bn) = gates(v)
        opened = ((am / (am + bm) if instant else m) ** 3 * h, n**4, 1)
        ionic = sum(g * x * (v - e) for g, x, e in zip(conductances, opened, reversals, strict=True))
        return current - ionic, am - (am + bm) * m, phi * (ah - (ah + bh) * h), phi * (an - (an + bn) * n)

    return rates, [start, *(a / (a + b) for a, b in gates(start))]


def test_hodgkin_huxley(cells):
    def gates(v):
        u = v + 65  # as the paper has it, from rest
        return (
            (0.1 * (25 - u) / (exp((25 - u) / 10) - 1), 4 * exp(-u / 18)),
            (0.07 * exp(-u / 20), 1 / (exp((30 - u) / 10) + 1)),
            (0.01 * (10 - u) / (exp((10 - u) / 10) - 1), 0.125 * exp(-u / 80)),
        )

    model = sodium_and_potassium(10, -65, gates, (120, 36, 0.3), (50, -77, -54.4))
    assert len(times(cells["hodgkin_huxley"], 0)) == 0
    assert_same_spikes(times(cells["hodgkin_huxley"], 1), spikes_in_scipy(*model, 0))


def test_wang_buzsaki(cells):
    def gates(v):
        return (
            (-0.1 * (v + 35) / (exp(-0.1 * (v + 35)) - 1), 4 * exp(-(v + 60) / 18)),
            (0.07 * exp(-(v + 58) / 20), 1 / (exp(-0.1 * (v + 28)) + 1)),
            (-0.01 * (v + 34) / (exp(-0.1 * (v + 34)) - 1), 0.125 * exp(-(v + 44) / 80)),
        )

    model = sodium_and_potassium(1, -64, gates, (35, 9, 0.1), (55, -90, -65), phi=5, instant=True)
    below, moderate, strong = (times(cells["wang_buzsaki"], neuron) for neuron in range(3))
    assert len(below) == 0
    assert_same_spikes(moderate, spikes_in_scipy(*model, -20))
    assert 1000 / np.diff(strong)[-1] == pytest.approx(400, rel=0.03)


@pytest.mark.parametrize("neuron, current, g_m, g_k, g_l", [(1, 3, 0.07, 5, 0.1), (2, 3.5, 0, 10, 0.15)])
def test_pospischil(cells, neuron, current, g_m, g_k, g_l):
    def gates(v):
        u = v + 55
        return (
            (0.32 * (13 - u) / (exp((13 - u) / 4) - 1), 0.28 * (u - 40) / (exp((u - 40) / 5) - 1)),
            (0.128 * exp((17 - u) / 18), 4 / (1 + exp((40 - u) / 5))),
            (0.032 * (15 - u) / (exp((15 - u) / 5) - 1), 0.5 * exp((10 - u) / 40)),
        )

    fast, start = sodium_and_potassium(current, -70, gates, (50, g_k, g_l), (50, -100, -70))

    def rates(v, m, h, n, p):
        dv, *others = fast(v, m, h, n)
        tau = 1000 / (3.3 * exp((v + 35) / 20) + exp(-(v + 35) / 20))
        return dv - g_m * p * (v + 100), *others, (logistic((v + 35) / 10) - p) / tau

    got = times(cells["pospischil"], neuron)
    assert len(times(cells["pospischil"], 0)) == 0 and len(got) > 5
    assert_same_spikes(got, spikes_in_scipy(rates, [*start, logistic(-3.5)], 0))


def test_pospischil_against_neuron(cells):
    """The times that Open Source Brain's PospischilEtAl2008 lists for the authors' model in NEURON."""
    assert_allclose(times(cells["stepped"], 0), [320.554, 348.522, 387.944, 456.69], atol=0.3)


def test_lif(cells):
    assert len(times(cells["lif"], 0)) == 0
    for neuron, drive in ((1, 20), (2, 40)):
        charging = 20 * np.log(drive / (drive - 15))
        assert_same_spikes(times(cells["lif"], neuron), np.arange(charging, 500, charging + 2))


@pytest.mark.parametrize("neuron, a, c, d", [(0, 0.02, -65, 8), (1, 0.02, -55, 4), (2, 0.02, -50, 2), (3, 0.1, -65, 2)])
def test_izhikevich(cells, neuron, a, c, d):
    def rates(v, u):
        return 0.04 * v * v + 5 * v + 140 - u + 10, a * (0.2 * v - u)

    expected = spikes_in_scipy(rates, [-65, -13], 30, lambda _, u: [c, u + d])
    assert_same_spikes(times(cells["izhikevich"], neuron), expected)


@pytest.mark.parametrize("neuron, current", [(0, 620), (1, 1000), (2, 3000)])
def test_adex(cells, neuron, current):
    def rates(v, w):
        return (current - w - 30 * (v + 70.6) + 60 * exp((v + 50.4) / 2)) / 281, (4 * (v + 70.6) - w) / 144

    # From -25 mV the rest of the upstroke takes 30 ns.
    expected = spikes_in_scipy(rates, [-70.6, 0], -25, lambda _, w: [-70.6, w + 80.5])
    assert_same_spikes(times(cells["adex"], neuron), expected)


@pytest.mark.parametrize(
    "name, neuron, current, g_ca, v3, v4, phi, lasts",
    [
        ("morris_lecar", 1, 85, 4.4, 2, 30, 0.04, False),
        ("morris_lecar", 2, 100, 4.4, 2, 30, 0.04, True),
        ("morris_lecar", 3, 230, 4.4, 2, 30, 0.04, None),
        ("class_one", 0, 39.5, 4, 12, 17.4, 0.067, False),
        ("class_one", 1, 41, 4, 12, 17.4, 0.067, True),
    ],
)
def test_morris_lecar(cells, name, neuron, current, g_ca, v3, v4, phi, lasts):
    def opened(v, half, width):
        return (1 + tanh((v - half) / width)) / 2

    def rates(v, w):
        ionic = g_ca * opened(v, -1.2, 18) * (v - 120) + 8 * w * (v + 84) + 2 * (v + 60)
        return (current - ionic) / 20, phi * (opened(v, v3, v4) - w) * cosh((v - v3) / 2 / v4)

    got = times(cells[name], neuron)
    assert_same_spikes(got, spikes_in_scipy(rates, [-60.855, opened(-60.855, v3, v4)], 0))
    assert lasts in (None, any(got > 250))
    assert_allclose(cells["resting"], -60.855, atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_stomatogastric_and_graded(device):
    """The circuits of the case, whose figures are from another simulator."""
    case = json.loads((SOURCE / "tests/cases/cells/pyloric_float32.json").read_text())
    config = case["config"]
    cell, synapse = config["populations"]["cell"]["parameters"], config["projections"]["syn"]
    conductances = {name.replace("g_leak", "g_l"): value for name, value in cell.items() if name.startswith("g_")}
    given = synapse["parameters"]
    config["populations"]["cell"] = {"model": "stomatogastric", "size": 3, "parameters": conductances}
    config["projections"]["syn"] = {key: synapse[key] for key in ("from", "to", "connect")} | {
        "model": "graded",
        "parameters": {"g": given["g"], "e_syn": given["e"], "tau": given["decay"]},
    }
    results = simulate(config | {"duration": case["run"][0]["ticks"] * config["dt"]}, device)
    for expected in case["run"][0]["expect"]:
        assert_allclose(results[expected["name"]], expected["value"], rtol=0, atol=expected.get("atol", 0))


@pytest.fixture(scope="module", params=DEVICES)
def masses(request):
    weights = [[0, -1.5], [2, 0.5]]
    config = {
        "dt": 0.1,
        "duration": 6000,
        "method": "rk4",
        "precision": "float64",
        "populations": {
            "unit": with_currents("rate", [0.5, -0.2]),
            "node": with_currents("wilson_cowan", [0, 1.25]),
            "column": with_currents("jansen_rit", [112, 115, 220, 400]),
        },
        "projections": {"syn": {"model": "weighted_sum", "from": "unit", "to": "unit", "parameters": {"w": weights}}},
        "record": {
            "x": {"of": "unit.x", "every": 1, "to": 100},
            "E": {"of": "node.E", "every": 1, "to": 300},
            "v": {"of": "column.v", "every": 1},
        },
    }
    return simulate(config, request.param)


def trajectory(rates, start, sample_times):
    span = (0, sample_times[-1])
    return integrate.solve_ivp(lambda _, y: rates(y), span, start, "DOP853", sample_times, rtol=1e-10, atol=1e-12).y


def logistic(x):
    return 1 / (1 + exp(-x))


def test_rate_and_weighted_sum(masses):
    def rates(x):
        return (0.5 + 2 * tanh(x[1]) - x[0]) / 10, (-0.2 - 1.5 * tanh(x[0]) + 0.5 * tanh(x[1]) - x[1]) / 10

    assert_allclose(masses["x"][:, 0], trajectory(rates, [0, 0], np.arange(100)).T, atol=1e-6)


def test_wilson_cowan(masses):
    def rates(y):
        a, theta, drive = np.array([1.3, 2]), np.array([4, 3.7]), np.array([[16, -12], [15, -3]]) @ y + [1.25, 0]
        shift = logistic(-a * theta)
        return (-y + (1 - shift - y) * (logistic(a * (drive - theta)) - shift)) / 8

    resting, cycling = masses["E"][:, 0].T
    assert_allclose(resting, 0, atol=1e-12)
    assert_allclose(cycling, trajectory(rates, [0, 0], np.arange(300))[0], atol=1e-5)
    assert np.ptp(cycling[200:]) > 0.1


def test_jansen_rit(masses):
    def rates(y):  # in seconds, as the paper has it
        def fire(v):
            return 5 * logistic(0.56 * (v - 6))

        drive = [fire(y[1] - y[2]), 220 + 108 * fire(135 * y[0]), 33.75 * fire(33.75 * y[0])]
        gain, decay = np.array([3.25, 3.25, 22]), np.array([100, 100, 50])
        return *y[3:], *(gain * decay * drive - 2 * decay * y[3:] - decay**2 * y[:3])

    v, y = masses["v"][:, 0], trajectory(rates, np.zeros(6), np.arange(500) / 1000)
    assert_allclose(v[:500, 2], y[1] - y[2], atol=1e-5)
    # Grimbert and Faugeras 2006: spikes begin at a saddle-node at 113.58 Hz, and the alpha rhythm ends at 315.70 Hz.
    resting, spiking, alpha, saturated = v[-2000:].T
    assert np.ptp(spiking) > 5 and np.ptp(alpha) > 2 and np.ptp(saturated) < 0.3
    assert np.ptp(resting) < 1e-3
    assert 10 <= np.argmax(abs(np.fft.rfft(alpha - alpha.mean()))) / 2 <= 11


@pytest.mark.parametrize("device", DEVICES)
def test_hopf(device):
    """A coupled pair in SciPy, the cycle in closed form, and the variance of the linear noisy node."""
    coupling = ["post.i_syn += 0.3 * (pre.x - post.x)", "post.i_syn_y += 0.3 * (pre.y - post.y)"]
    config = {
        "dt": 20,
        "duration": 40000,
        "method": "rk4",
        "precision": "float64",
        "populations": {
            "pair": with_currents("hopf", [0.1, 0], a=[0.5, -0.1], frequency=[0.05, 0.2]),
            "alone": {"model": "hopf", "parameters": {"a": 0.49}},
            "noisy": {"model": "hopf", "size": 2000, "parameters": {"a": -0.5, "sigma": 0.02}},
        },
        "projections": {"link": {"from": "pair", "to": "pair", "equations": coupling}},
        "record": {"r": {"of": "pair.r", "every": 1000}},
    }

    def rates(z):  # in seconds
        return (np.array([0.5 + 0.1j * np.pi, -0.1 + 0.4j * np.pi]) - abs(z) ** 2) * z + [0.1, 0] + 0.3 * (z[::-1] - z)

    results = simulate(config, device)
    assert_allclose(results["r"][:, 0].T, trajectory(rates, [0.1 + 0j] * 2, np.arange(40)).real, atol=1e-7)
    assert_allclose([results["alone.x"].item(), results["alone.y"].item()], [0.7, 0], atol=1e-7)  # two whole turns
    assert np.var([results["noisy.x"], results["noisy.y"]]) == pytest.approx(0.02**2 / (2 * 0.5), rel=0.1)


@pytest.mark.parametrize("device", DEVICES)
def test_wong_wang(device):
    weights, currents = np.array([[0, 0.2, 0], [0.05, 0, 0], [0, 0, 0]]), [0.1, -0.05, 0]  # the first starts on 0/0
    config = {
        "dt": 1,
        "duration": 3000,
        "method": "rk4",
        "populations": {"area": with_currents("wong_wang", currents)},
        "projections": {
            "syn": {"model": "weighted_sum", "from": "area", "to": "area", "parameters": {"w": weights.tolist()}}
        },
        "record": {"S": {"of": "area.S", "every": 10}, "firing": {"of": "area.firing", "to": 1}},
    }

    def rates(s):
        excess = 270 * (0.9 * 0.2609 * s + s @ weights + 0.3 + currents) - 108
        return -s / 100 + (1 - s) * 0.641e-3 * excess / -np.expm1(-0.154 * excess)

    results = simulate(config, device)
    assert_allclose(results["S"][:, 0].T, trajectory(rates, [1e-12] * 3, 10 * np.arange(300)), atol=2e-5)
    assert results["firing"][0, 0, 0] == pytest.approx(1 / 0.154, rel=1e-5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method, dt", [("euler", 0.1), ("exp_euler", 0.5), ("rk4", 0.025)])
def test_balloon_in_float32(method, dt, device):
    """Against the paper's own variables, in seconds, for weak and strong activity."""
    sizes = [1e-4, 0.01, 0.5]
    node = {"model": "balloon", "size": 3, "parameters": {"z": sizes}, "equations": ["i_ext = z * (1 + sin(t / 2000))"]}
    config = {"dt": dt, "duration": 30000, "method": method, "populations": {"node": node}}
    got = simulate(config | {"record": {"bold": {"of": "node.bold", "every": 500}}}, device)["bold"][:, 0]

    def rates(y, z):
        t, s, f, v, q = y
        extracted, outflow = 1 - 0.66 ** (1 / f), v ** (1 / 0.32)
        signal = z * (1 + np.sin(t / 2)) - 0.65 * s - 0.41 * (f - 1)
        return 1, signal, s, (f - outflow) / 0.98, (f * extracted / 0.34 - outflow * q / v) / 0.98

    for bold, z in zip(got.T, sizes, strict=True):
        *_, v, q = trajectory(lambda y, z=z: rates(y, z), [0, 0, 1, 1, 1], np.arange(60) / 2)
        expected = 0.02 * (7 * 0.34 * (1 - q) + 2 * (1 - q / v) + (2 * 0.34 - 0.2) * (1 - v))
        assert_allclose(bold, expected, atol=1e-3 * expected.max())


@pytest.mark.parametrize("device", DEVICES)
def test_alpha_and_nmda(device):
    """The currents into clamped cells. A spike stamped 1.0 acts from the end of its tick."""
    volts, arrivals = np.array([-70, -20, 30]), [1.05, 6.05, 9.05]
    clamp = {"size": 3, "state": {"v": volts.tolist()}, "receives": ["i_syn"]}
    config = {
        "dt": 0.05,
        "duration": 200,
        "method": "rk4",
        "precision": "float64",
        "populations": {"source": {"spike": {"times": [[1, 0], [6, 0], [9, 0]]}}, "fast": clamp, "slow": clamp},
        "projections": {
            "alpha": {"model": "alpha", "from": "source", "to": "fast", "parameters": {"g": 2, "e_syn": -10}},
            "nmda": {"model": "nmda", "from": "source", "to": "slow", "parameters": {"g": 3}},
        },
        "record": {f"into_{name}": {"of": f"{name}.i_syn", "every": 0.5} for name in ("fast", "slow")},
    }
    results, t = simulate(config, device), np.arange(400) / 2
    since = np.maximum(t[:, None] - arrivals, 0) / 2
    assert_allclose(results["into_fast"][:, 0], np.outer(2 * (since * exp(1 - since)).sum(1), -10 - volts), atol=1e-5)

    def rates(y):
        return 1, -y[1] / 100 + 0.5 * (1 - y[1]) * sum(exp((at - y[0]) / 2) for at in arrivals if y[0] > at)

    driving = -volts / (1 + exp(-0.062 * volts) / 3.57)
    assert_allclose(results["into_slow"][:, 0], np.outer(3 * trajectory(rates, [0, 0], t)[1], driving), atol=1e-5)


LAGS = np.array([-40, -10, -0.1, 0, 5, 30])


@pytest.fixture(scope="module", params=DEVICES)
def synapses(request):
    def projection(model, source, target, **rest):
        return {"model": model, "from": source, "to": target} | rest

    config = {
        "dt": 0.1,
        "duration": 4000,
        "method": "exp_euler",
        "precision": "float64",
        "models": {"sink": {"state": {"v": 0}}},
        "populations": {
            "once": {"spike": {"when": "pulse(50, 50.1)"}},
            "train": {"spike": {"when": "every(25)"}},
            "source": {"model": "poisson", "size": 50, "parameters": {"rate": "where(i < 25, 20, 1000)"}},
            "jumped": {"model": "lif"},
            "coupled": with_currents("lif", [9, 0]),
            "paired": {
                "model": "sink",
                "size": len(LAGS),
                "parameters": {"lag": LAGS.tolist()},
                "spike": {"when": "pulse(50 + lag, 50.1 + lag)"},
            },
            "saturated": {"model": "sink", "spike": {"when": "pulse(51, 51.1)"}},
            "summing": {"model": "sink", "size": 2},
        },
        "projections": {
            "jump": projection("delta", "once", "jumped", delay=2, parameters={"w": 3}),
            "gap": projection("gap_junction", "coupled", "coupled", parameters={"g": 0.5}),
            "plastic": projection("stdp", "once", "paired", parameters={"efficacy": 4, "tau_minus": 30}),
            "bounded": projection("stdp", "once", "saturated", parameters={"a_plus": 0.9}),
            "dynamic": projection(
                "tsodyks_markram",
                "train",
                "summing",
                parameters={"w": 2, "U": [[0.5, 0.03]], "tau_rec": [[800, 130]], "tau_fac": [[0, 530]]},
            ),
        },
        "record": {"jumped_v": {"of": "jumped.v", "to": 100}, "summed": {"of": "summing.v", "every": 25}},
        "measure": {name: {"spikes": "source", "stat": name} for name in ("count", "isi_cv")},
    }
    return simulate(config, request.param)


def test_poisson(synapses):
    for counts, spread, rate in zip(
        *(synapses[name].reshape(2, 25) for name in ("count", "isi_cv")), (20, 1000), strict=True
    ):
        expected = 25 * 4 * rate
        assert abs(counts.sum() - expected) < 4 * expected**0.5
        assert spread.mean() == pytest.approx((1 - rate * 1e-4) ** 0.5, abs=4 / expected**0.5)  # of a geometric law


def test_delta(synapses):
    since = np.arange(1000) - 521  # the jump ends tick 520
    assert_allclose(synapses["jumped_v"].ravel(), -65 + (since >= 0) * 3 * exp(-since * 0.1 / 20), atol=1e-9)


def test_gap_junction(synapses):
    """The coupling coefficient is g / (g + leak), and the junction loses no current."""
    driven, follower = synapses["coupled.v"][0] + 65
    assert_allclose([follower / driven, driven + follower], [0.5 / 1.5, 9])


def test_stdp(synapses):
    window = np.where(LAGS >= 0, 0.005 * exp(-LAGS / 20), -0.00525 * exp(LAGS / 30))
    assert_allclose(synapses["plastic.w"].ravel() - 0.5, window)
    assert_allclose(synapses["paired.v"], 4 * 0.5)
    assert synapses["bounded.w"] == 1


def test_tsodyks_markram(synapses):
    """The first response and the steady one to a regular train, in closed form."""
    responses = np.diff(synapses["summed"][:, 0], axis=0)
    u = np.array([0.5, 0.03 / (1 - 0.97 * exp(-25 / 530))])
    recovery = exp(-25 / np.array([800, 130]))
    assert_allclose(responses[0], [2 * 0.5, 2 * 0.03])
    assert_allclose(responses[-1], 2 * u * (1 - recovery) / (1 - (1 - u) * recovery), rtol=1e-4)
