"""Small Brian2 scripts. Each runs, and gives its objects."""

import brian2 as b2
import numpy as np
from brian2 import ms, mV, nA, nS, pA, pF, uS


def finish(*objects, durations=(60,), **constants):
    network = b2.Network(*objects)
    for duration in durations:
        network.run(duration * ms, namespace=constants)
    return objects


def drivers(size=6, **more):
    """Neurons that fire regularly, each at a rate of its own."""
    group = b2.NeuronGroup(
        size, "dv/dt = rate : 1\nrate : Hz", threshold="v > 1", reset="v = 0", method="euler", **more
    )
    group.rate = "(97.3 + 41.7 * i) * Hz"
    return group


def cuba_network():
    equations = """dv/dt = (ge + gi - (v - El)) / taum : volt (unless refractory)
                   dge/dt = -ge / (5 * ms) : volt
                   dgi/dt = -gi / (10 * ms) : volt"""
    cells = b2.NeuronGroup(200, equations, threshold="v > -50*mV", reset="v = -60*mV", refractory=2.95 * ms, name="P")
    cells.v = "-60 * mV + rand() * 10 * mV"
    exciting = b2.Synapses(cells[:160], cells, on_pre="ge += we", name="exciting")
    inhibiting = b2.Synapses(cells[160:], cells, on_pre="gi -= 9 * mV", delay=0.15 * ms, name="inhibiting")
    for synapses in (exciting, inhibiting):
        synapses.connect(p=0.1)
    return cells, exciting, inhibiting, b2.SpikeMonitor(cells, name="spikes")


def cuba():
    return finish(*cuba_network(), El=-47 * mV, taum=20 * ms, we=1.6 * mV)


def hodgkin_huxley():
    equations = """dv/dt = (10*nS * (-60*mV - v) - g * v - active) / (200*pF) : volt
        active = 20*uS * m**3 * h * (v - 50*mV) + 6*uS * n**4 * (v + 90*mV) : amp
        u = v / mV + 63 : 1
        dm/dt = (1.28 / exprel((13 - u) / 4) * (1 - m) - 1.4 / exprel((u - 40) / 5) * m) / ms : 1
        dh/dt = (0.128 * exp((17 - u) / 18) * (1 - h) - 4 / (1 + exp((40 - u) / 5)) * h) / ms : 1
        dn/dt = (0.16 / exprel((15 - u) / 5) * (1 - n) - 0.5 * exp((10 - u) / 40) * n) / ms : 1
        dg/dt = -g / (5*ms) : siemens"""
    cells = b2.NeuronGroup(20, equations, threshold="v > -20*mV", refractory=3 * ms, method="exponential_euler")
    cells.v, cells.g, cells.h = "-65*mV + 5*mV * randn()", "40*nS * rand()", 1
    synapses = b2.Synapses(cells, cells, on_pre="g += 3*nS")
    synapses.connect("i != j", p=0.3)
    return finish(cells, synapses, b2.SpikeMonitor(cells), b2.StateMonitor(cells, ["v", "u"], [3, 1]), pF=pF, uS=uS)


def plasticity():
    source = b2.SpikeGeneratorGroup(30, np.arange(30), np.random.uniform(0, 8.9, 30) * ms, period=9 * ms)
    cell = b2.NeuronGroup(3, "dv/dt = -v / (10*ms) : 1", threshold="v > 1", reset="v = 0")
    synapses = b2.Synapses(
        source,
        cell,
        "w : 1\ndx/dt = -x / (20*ms) : 1 (event-driven)\ndy/dt = -y / (15*ms) : 1 (event-driven)",
        on_pre="v += w; x += 0.01; w = clip(w + y, 0, 0.3)",
        on_post="y -= 0.012; w = clip(w + x, 0, 0.3)",
    )
    synapses.connect(p=0.8, n=2)
    synapses.w, synapses.delay = "0.1 * rand()", "4 * ms * rand()"
    traces = b2.StateMonitor(synapses, ["w", "v_post"], [5, 0], dt=1 * ms)
    return finish(source, cell, synapses, b2.SpikeMonitor(cell), traces, durations=(13.3, 30, 20))


def timed_currents():
    current = b2.TimedArray(np.random.uniform(0.5, 2, (7, 4)) * nA, dt=7.5 * ms)
    equations = """dv/dt = (30*nS * (-70*mV - v + onset) + {} - w) / (281*pF) : volt (unless refractory)
                   onset = 2*mV * exp(clip((v + 50*mV) / (2*mV), -inf, 5)) : volt
                   dw/dt = (4*nS * (v + 70*mV) - w) / (40*ms) : amp"""
    keys = {"threshold": "v > -42*mV", "reset": "v = -65*mV; w += 80*pA", "refractory": 1 * ms}
    kinds = [
        ("rk4", "current(t, i)"),
        ("rk2", "1.5*nA"),
        ("euler", "current(t - 3*ms, 3 - i)"),
        ("rk4", "(i + 1) * nA"),
    ]
    groups = [b2.NeuronGroup(4, equations.format(drive), method=method, **keys) for method, drive in kinds]
    for group in groups:
        group.v = -70 * mV
    return finish(*groups, *map(b2.SpikeMonitor, groups), durations=(25, 35), current=current, pA=pA, nS=nS)


def gap_junctions():
    equations = "dv/dt = (1.2 + i / 9 - v + inward - 0.3 * outward) / (10*ms) : 1\ninward : 1\noutward : 1"
    cells = b2.NeuronGroup(8, equations, threshold="v > 1", reset="v = 0")
    model = "inward_post = 0.2 * (v_pre - v_post) / N_incoming : 1 (summed)\noutward_pre = v_post * j / 9 : 1 (summed)"
    gaps = b2.Synapses(cells[1:6], cells[3:], model)
    gaps.connect("i != j")
    return finish(cells, gaps, b2.SpikeMonitor(cells[2:]), b2.StateMonitor(cells, "inward", True, when="end"))


def saturating_pathways():
    source = drivers()
    cell = b2.NeuronGroup(4, "dv/dt = (g - v) / (4*ms) : 1\ng : 1\nlast : integer", threshold="v > 0.5", reset="v = 0")
    pathways = {"up": "g += w * (1 - g); last = i; seen = g", "down": "g *= 0.9"}
    synapses = b2.Synapses(source, cell, "w : 1\nseen : 1", on_pre=pathways, on_post="g_post *= 0.97")
    back = b2.Synapses(source, cell, on_post="rate_pre += 1*Hz")
    back.connect(p=0.5)
    synapses.connect()
    synapses.w, synapses.up.delay, synapses.down.delay = "0.4 * rand()", "j * 0.5 * ms", "(1 + i % 2) * ms"
    return finish(source, cell, synapses, back, b2.SpikeMonitor(cell), durations=(20.7, 0.3, 30))


def links_and_shared_variables():
    source = drivers(4)
    equations = """dv/dt = (gain * other + own / 5 - v) / (3*ms) : 1
                   other : 1 (linked)
                   own : 1 (linked)
                   gain : 1 (shared)
                   wave = sin(t / ms + i) : 1 (constant over dt)"""
    cells = b2.NeuronGroup(6, equations, threshold="v > 0.6 + wave / 20", reset="v = 0", method="rk2")
    cells.other = b2.linked_var(source, "v", index=[3, 0, 0, 1, 2, 2])
    cells.own = b2.linked_var(cells, "v", index=[1, 2, 3, 4, 5, 0])
    cells.run_regularly("gain = 1 + int(t / ms) % 3 / 2\nv += gain / 100", dt=0.7 * ms)
    part = source[2:4]
    part.run_regularly("v -= i / 100", when="after_resets")
    synapses = b2.Synapses(
        source, cells, "n : 1 (shared)\nnear = v_pre + wave_post : 1", on_pre="v_post += near * gain_post * n / 50"
    )
    synapses.connect(p=0.5)
    synapses.run_regularly("n += 0.1", dt=2 * ms)
    watched = b2.StateMonitor(cells, ["gain", "other"], [4], dt=0.3 * ms)
    return finish(source, cells, part, synapses, b2.SpikeMonitor(cells), watched, durations=(20.2, 20))


def custom_events():
    cells = drivers(events={"half": "v > 0.5 and v < 0.53"})
    cells.run_on_event("half", "v += 0.04")
    target = b2.NeuronGroup(6, "v : 1", threshold="v > 1", reset="v -= 1")
    synapses = b2.Synapses(cells, target, on_pre="v += 0.3", on_event="half")
    synapses.connect("abs(i - j) < 2")
    monitors = b2.EventMonitor(cells, "half", "v"), b2.SpikeMonitor(target, "v"), b2.PopulationRateMonitor(target[1:])
    return finish(cells, target, synapses, *monitors, b2.SpikeMonitor(cells, record=False), durations=(30, 30))


def changes_between_runs():
    source, cell = drivers(), b2.NeuronGroup(2, "dv/dt = -v / tau : 1", threshold="v > 1", reset="v = 0")
    synapses = b2.Synapses(source, cell, "w : 1", on_pre="v += w")
    synapses.connect("i < 4")
    synapses.w, synapses.delay = 0.3, "(3 + 3 * i) * ms"
    spikes, late = b2.SpikeMonitor(cell), b2.StateMonitor(cell, "v", True)
    network = b2.Network(source, cell, synapses, spikes)
    network.run(21 * ms, namespace={"tau": 20 * ms})
    network.store()
    network.run(7 * ms, namespace={"tau": 1 * ms})
    network.restore()
    network.add(late)
    synapses.connect(i=5, j=1)
    synapses.w, synapses.delay, source.active = "0.3 + j / 9", 1 * ms, False
    network.run(4 * ms, namespace={"tau": 30 * ms})
    source.active = True
    network.run(30 * ms, namespace={"tau": 30 * ms})
    return source, cell, synapses, spikes, late


def refractory_forms():
    equations = """dv/dt = (2 + i / 7 - v - w) / (5*ms) : 1 (unless refractory)
                   dw/dt = (v / 3 - w) / (20*ms) : 1
                   pause : second"""
    forms = ["pause", "(t - lastspike) < 2*ms or w > 0.25", 0 * ms]
    keys = {"threshold": "v > 1", "reset": "v = 0; w += 0.05; pause += 0.13*ms", "method": "exact"}
    source, groups = drivers(), [b2.NeuronGroup(3, equations, refractory=form, **keys) for form in forms]
    synapses = [b2.Synapses(source, group, on_pre="v += 0.07") for group in groups]
    for each in synapses:
        each.connect()
    return finish(source, *groups, *synapses, *map(b2.SpikeMonitor, groups), durations=(31, 29))


def several_clocks():
    slow, fast = drivers(dt=0.25 * ms), b2.NeuronGroup(3, "dv/dt = -v / (9*ms) : 1", threshold="v > 1", reset="v = 0")
    forth = b2.Synapses(slow, fast, on_pre="v += 0.3 + t / second", delay=1.1 * ms, dt=0.25 * ms)
    back = b2.Synapses(fast, slow, on_pre="v_post += 0.01", delay=0.3 * ms)
    forth.connect()
    back.connect(j="i")
    monitors = (
        b2.SpikeMonitor(slow),
        b2.SpikeMonitor(fast),
        b2.StateMonitor(slow, "v", 0),
        b2.PopulationRateMonitor(slow),
    )
    return finish(slow, fast, forth, back, *monitors, durations=(10.3, 20.05, 10))


def another_schedule():
    source, cell = drivers(name="z"), b2.NeuronGroup(2, "dv/dt = -v / (9*ms) : 1", threshold="v > 1", reset="v = 0")
    early, late = (b2.Synapses(source, cell, on_pre=code) for code in ("v += 0.3", "v *= 1.1"))
    early.connect()
    late.connect(j="i % 2")
    early.pre.when, cell.resetter["spike"].when = "start", "before_groups"
    return finish(source, cell, early, late, b2.SpikeMonitor(cell, "v"), durations=(30.4, 30))


def nmda():
    source, cell = drivers(), b2.NeuronGroup(2, "dv/dt = (g - v) / (5*ms) : 1\ng : 1", threshold="v > 1", reset="v = 0")
    model = """ds/dt = x * (1 - s) / (2*ms) - s / (30*ms) : 1 (clock-driven)
               dx/dt = (v_pre / 50 - x) / (2*ms) : 1 (clock-driven)
               g_post = 0.4 * s : 1 (summed)"""
    synapses = b2.Synapses(source, cell, model, on_pre="x += 1", delay=2 * ms, method="rk2")
    synapses.connect()
    return finish(source, cell, synapses, b2.SpikeMonitor(cell), b2.StateMonitor(synapses, "s", [7, 2]))


SCRIPTS = [cuba, hodgkin_huxley, plasticity, timed_currents, gap_junctions, saturating_pathways, nmda]
SCRIPTS += [links_and_shared_variables, custom_events, changes_between_runs, refractory_forms, several_clocks]
SCRIPTS += [another_schedule]
