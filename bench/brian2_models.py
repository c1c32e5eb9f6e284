"""Each workload for a number of simulations, as a Brian2 network and a function that gives its `check` afterwards.

Numbers carry no units. The conductance models are stepped by hand in one block of statements that counts spikes too,
so that all of their work is in one loop that vectorises.
"""

from collections.abc import Callable
from typing import Any

import brian2 as b2
import numpy as np
import peers

Model = tuple[Any, Callable[[], float]]


def group(size: int, names: str, equations: str = "", **keywords: Any) -> Any:
    return b2.NeuronGroup(size, "\n".join([equations, *(f"{name} : 1" for name in names.split())]), **keywords)


def relax(x: str, limit: str, rate_dt: str) -> str:
    return f"{x}_inf = {limit}\n{x} = {x}_inf + ({x} - {x}_inf) * exp(-({rate_dt}))"


def gate(x: str, alpha: str, beta: str) -> str:
    return f"a_{x} = {alpha}\ns_{x} = a_{x} + {beta}\n" + relax(x, f"a_{x} / s_{x}", f"0.025 * s_{x}")


def sig(v: str, shift: float, width: float) -> str:
    return f"(1 / (1 + exp(({v} + {shift}) * {1 / width})))"


def onset(v: str, old: str, level: float) -> str:
    return f"count += int({v} > {level}) * int({old} <= {level})"


def hh(n: int) -> Model:
    first, last = peers.two_axes("hh", n)
    cells = group(first * last, "v m h n i_ext g_k count")
    cells.set_states({"v": -65, "m": 0.0529, "h": 0.5961, "n": 0.3177})
    cells.i_ext, cells.g_k = np.repeat(np.linspace(0, 20, first), last), np.tile(np.linspace(20, 50, last), first)
    # Pushed a little away from the rates' 0/0, without a branch.
    away = "{0} = -0.1 * (u + {1})\n{0} += 1e-3 * int(abs({0}) < 5e-4)".format
    step = [
        "u = v\nna = 120 * m * m * m * h\nkd = g_k * n * n * n * n\ng = na + kd + 0.3",
        relax("v", "(i_ext + 50 * na - 77 * kd - 0.3 * 54.387) / g", "0.025 * g"),
        away("zm", 40),
        away("zn", 55),
        gate("m", "zm / (exp(zm) - 1)", "4 * exp(-(u + 65) / 18)"),
        gate("h", "0.07 * exp(-(u + 65) / 20)", sig("u", 35, -10)),
        gate("n", "0.1 * zn / (exp(zn) - 1)", "0.125 * exp(-(u + 65) / 80)"),
        onset("v", "u", 0),
    ]
    cells.run_regularly("\n".join(step))
    return b2.Network(cells), lambda: float(np.mean(cells.count[:]))


PYLORIC_GATES = {
    "m_na": (sig("u", 25.5, -5.29), f"2.64 - 2.52 * {sig('u', 120, -25)}"),
    "m_cat": (sig("u", 27.1, -7.2), f"43.4 - 42.6 * {sig('u', 68.1, -20.5)}"),
    "m_cas": (sig("u", 33, -8.1), "2.8 + 14 / (exp((u + 27) / 10) + exp(-(u + 70) / 13))"),
    "m_a": (sig("u", 27.2, -8.7), f"23.2 - 20.8 * {sig('u', 32.9, -15.2)}"),
    "m_kca": (f"ca / (ca + 3) * {sig('u', 28.3, -12.6)}", f"180.6 - 150.2 * {sig('u', 46, -22.7)}"),
    "m_kd": (sig("u", 12.3, -11.8), f"14.4 - 12.8 * {sig('u', 28.3, -19.2)}"),
    "m_h": (sig("u", 75, 5.5), "2 / (exp(-14.59 - 0.086 * u) + exp(-1.87 + 0.0701 * u))"),
    "h_na": (sig("u", 48.9, 5.18), f"1.34 * {sig('u', 62.9, -10)} * (1.5 + {sig('u', 34.9, 3.6)})"),
    "h_cat": (sig("u", 32.1, 5.5), f"210 - 179.6 * {sig('u', 55, -16.9)}"),
    "h_cas": (sig("u", 60, 6.2), "120 + 300 / (exp((u + 55) / 9) + exp(-(u + 65) / 16))"),
    "h_a": (sig("u", 56.9, 4.9), f"77.2 - 58.4 * {sig('u', 38.9, -26.5)}"),
}


def pyloric(n: int) -> Model:
    """Synapses that differ only in their target have the same state, so each cell keeps two: fast and slow."""
    conductances = "g_na g_cat g_cas g_a g_kca g_kd g_h g_leak"
    cells = group(3 * n, f"v ca fast slow g_syn ge_syn count {conductances} {' '.join(PYLORIC_GATES)}")
    cells.set_states({"v": -50, "ca": 0.05})
    rng = np.random.default_rng(1)
    for name, nominal in zip(conductances.split(), np.transpose(peers.pyloric_cells()), strict=True):
        setattr(cells, name, 0.628e-3 * np.tile(nominal, n) * rng.uniform(0.8, 1.2, 3 * n))
    step = [
        "u = v\ne_ca = 12.1936 * log(3000 / ca)\nna = g_na * m_na * m_na * m_na * h_na",
        "gca = g_cat * m_cat * m_cat * m_cat * h_cat + g_cas * m_cas * m_cas * m_cas * h_cas",
        "gk = g_a * m_a * m_a * m_a * h_a + g_kca * m_kca * m_kca * m_kca * m_kca + g_kd * m_kd * m_kd * m_kd * m_kd",
        "g = g_syn + na + gca + gk + g_h * m_h + g_leak + 1e-20",
        relax("v", "(ge_syn + 50 * na + e_ca * gca - 80 * gk - 20 * g_h * m_h - 50 * g_leak) / g", "39.79 * g"),
        *(relax(x, limit, f"0.025 / ({tau})") for x, (limit, tau) in PYLORIC_GATES.items()),
        relax("ca", "0.05 - 14961 * gca * (u - e_ca)", "0.025 / 200"),
        f"release = {sig('u', 35, -5)}",
        relax("fast", "release", "0.025 / (40 * (1 - release) + 1e-6)"),
        relax("slow", "release", "0.025 / (100 * (1 - release) + 1e-6)"),
        onset("v", "u", -10),
    ]
    cells.run_regularly("\n".join(step), when="after_groups")
    sums = """
        g_fast : 1
        g_slow : 1
        g_syn_post = g_fast * fast_pre + g_slow * slow_pre : 1 (summed)
        ge_syn_post = -70 * g_fast * fast_pre - 80 * g_slow * slow_pre : 1 (summed)"""
    synapses, first = b2.Synapses(cells, cells, sums), 3 * np.arange(n)[:, None]
    synapses.connect(i=(first + [0, 0, 1, 1, 2]).ravel(), j=(first + [1, 2, 0, 2, 1]).ravel())
    synapses.g_fast = rng.uniform(1e-5, 1e-4, 5 * n)
    synapses.g_slow = rng.uniform(1e-5, 1e-4, 5 * n) * np.tile([1, 1, 0, 0, 0], n)
    return b2.Network(cells, synapses), lambda: float(np.mean(cells.count[:]))


def within_simulation(size: int) -> str:
    return f"k for k in range(i // {size} * {size}, (i // {size} + 1) * {size})"


def izhikevich(n: int) -> Model:
    equations = """
        dv/dt = (0.04 * v * v + 5 * v + 140 - u + noise) / ms : 1
        du/dt = a * (0.2 * v - u) / ms : 1
        noise = sigma * randn() : 1 (constant over dt)"""
    reset = "v = -65; u += d; count += 1"
    cells = group(100 * n, "a d sigma gain count", equations, threshold="v >= 30", reset=reset, method="euler")
    excites = np.arange(100 * n) % 100 < 80
    cells.a, cells.d, cells.sigma = (np.where(excites, *pair) for pair in ((0.02, 0.1), (8, 2), (7, 3)))
    cells.v, cells.u, cells.gain = -65, -13, np.repeat(np.linspace(0.5, 2, n), 100)
    synapses = b2.Synapses(cells, cells, "w : 1", on_pre="v_post += w")
    synapses.connect(j=within_simulation(100))
    synapses.w = "gain_pre * (6 * int(i % 100 < 80) - 4) * ((37 * (i % 100) + 101 * (j % 100)) % 97) / 97"
    return b2.Network(cells, synapses), lambda: float(np.mean(cells.count[:]))


def ctrnn(n: int) -> Model:
    series = b2.TimedArray(np.loadtxt(peers.HERE / "series.csv", delimiter=",", dtype=np.float32), dt=b2.ms)
    units = group(32 * n, "x r w_in recurrent loss", namespace={"series": series})
    units.w_in = np.tile(np.cos(np.arange(32)), n)
    step = """
        drive = series(t, 0)
        target = series(t, 1)
        loss += (r - target) * (r - target)
        x += 0.1 * (recurrent + w_in * drive - x)
        r = 1 - 2 / (exp(2 * x) + 1)"""
    units.run_regularly(step, when="after_groups")
    synapses = b2.Synapses(units, units, "w : 1\nrecurrent_post = w * r_pre : 1 (summed)")
    synapses.connect(j=within_simulation(32))
    synapses.w = "randn() / sqrt(32)"
    return b2.Network(units, synapses), lambda: float(np.mean(units.loss[::32])) / 1000


def sparse(n: int) -> Model:
    """A counter does the refractory time, so that the update needs no comparison of times in float64."""
    first, last = peers.two_axes("sparse", n)
    reset = "v = -60; wait = 49; count += 1"
    cells = group(1000 * first * last, "v ge gi wait w_inh count", threshold="v > -50", reset=reset)
    cells.v, cells.w_inh = "-60 + 10 * rand()", np.tile(np.repeat(np.linspace(6, 12, last), 1000), first)
    step = f"""
        v += int(wait <= 0) * (ge + gi - 49 - v) * {-np.expm1(-0.1 / 20)}
        wait -= 1
        ge *= {np.exp(-0.1 / 5)}
        gi *= {np.exp(-0.1 / 10)}"""
    cells.run_regularly(step)
    targets = "k for k in sample(i // 1000 * 1000, (i // 1000 + 1) * 1000, p=0.08) if "
    excite = b2.Synapses(cells, cells, on_pre="ge_post += 1.62", delay=b2.ms)
    inhibit = b2.Synapses(cells, cells, on_pre="gi_post -= w_inh_pre", delay=b2.ms)
    excite.connect(j=targets + "i % 1000 < 800")
    inhibit.connect(j=targets + "i % 1000 >= 800")
    return b2.Network(cells, excite, inhibit), lambda: float(np.mean(cells.count[:].reshape(-1, 1000)[:, :800]))


def plastic(n: int) -> Model:
    """The traces are event-driven, so a synapse costs nothing between spikes."""
    reset = "v = -60; wait = 49; count += 1"
    cells = group(1000 * n, "v ge gi wait eta count", threshold="v > -50", reset=reset)
    cells.v, cells.eta = "-60 + 10 * (53 * (i % 1000 % 800) % 101) / 101", np.repeat(np.linspace(0.001, 0.02, n), 1000)
    step = """
        v += int(wait <= 0) * 0.005 * (-40 - v - ge * v - gi * (v + 80))
        wait -= 1
        ge *= 0.98
        gi *= 0.99"""
    cells.run_regularly(step)
    traces = """
        w : 1
        dx/dt = -x / (20 * ms) : 1 (event-driven)
        dy/dt = -y / (20 * ms) : 1 (event-driven)"""
    on_pre = "x += 1; w = clip(w + eta_post * (y - 0.2), 0, 10); gi_post += w"
    learn = b2.Synapses(cells, cells, traces, on_pre=on_pre, on_post="y += 1; w = clip(w + eta_post * x, 0, 10)")
    excite = b2.Synapses(cells, cells, on_pre="ge_post += 0.03")
    inhibit = b2.Synapses(cells, cells, on_pre="gi_post += 0.3")
    targets = "k for k in sample(i // 1000 * 1000 + {}, i // 1000 * 1000 + {}, p=0.05) if i % 1000 {} 800".format
    excite.connect(j=targets(0, 1000, "<"))
    inhibit.connect(j=targets(800, 1000, ">="))
    learn.connect(j=targets(0, 800, ">="))
    learn.w = 0.1
    return b2.Network(cells, excite, inhibit, learn), lambda: float(np.mean(cells.count[:].reshape(-1, 1000)[:, :800]))
