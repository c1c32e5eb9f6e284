"""`order` and `actions` against a plain simulator, in shuffled orders and under every schedule."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from abi import Refused
from simulate import ALL_DEVICES, simulate
from wide_networks import pick, seeds

TICKS, DT, REFRACTORY = 24, 0.1, 3
CELL = {
    "parameters": {"rest": "1.5 + i % 3"},
    "state": {"v": "(i * 0.618) % 1", "g": 0, "u": 0},
    "receives": ["drive"],
    "equations": ["dv/dt = rest + gain - v + g", "dg/dt = -g"],
    "on_tick": ["u += 0.1 * (drive - u)"],
    "spike": {"when": "v > 1", "reset": ["v *= 0.1"], "refractory": REFRACTORY * DT, "hold": ["v"]},
    "actions": {
        "kick": {"do": ["v += 0.03 + 0.01 * u", "g += 0.1 * v"], "when": "every(0.3) and g < 0.2"},
        "leak": {"do": ["u -= 0.1 * v"], "when": "v > 0.5"},
        "note": {"do": ["u += v", "v += 7"], "on": "spike"},
    },
}
LATE = {"on": "pre", "delay": "0.1 * ((i + 2 * j) % 6)", "max_delay": 0.5}
BODIES = [
    {
        "on_pre": ["post.g += 0.03"],
        "on_post": ["w *= 0.9"],
        "actions": {
            "late": LATE | {"do": ["post.v += 0.02 + 0.001 * i"]},
            "learn": {"on": "pre", "delay": 0.2, "do": ["w += 0.1 * post.u"], "when": "pre.v < 0.3"},
            "back": {"on": "post", "do": ["post.g += 0.01 * w", "w += 0.1 * pre.g"], "when": "w < 0.4"},
        },
    },
    {
        "actions": {
            "saturate": LATE | {"do": ["w = post.g", "post.g += 0.3 * (0.01 * i - post.g)"], "in_turn": True},
            "mix": {"do": ["post.v = 0.99 * post.v + 0.001 * i * w"], "when": "t > 1", "in_turn": True},
        },
    },
    {
        "equations": ["dw/dt = post.g - w"],
        "actions": {
            "gather": {"do": ["pre.u += 0.01 * w * post.v", "post.v += 0.002"], "when": "every(0.2) and w > 0.05"},
            "late": LATE | {"do": ["post.g += 0.1 * w"]},
        },
    },
    {"on_pre": ["post.g = 0.01 * i + 0.1 * post.v"], "on_tick": ["w += 0.01 * (pre.v - post.u)"]},
]


def parts_of(name, group):
    parts = ["equations"] * any(line.startswith("d") for line in group.get("equations", []))
    parts += [key for key in ("on_tick", "on_pre", "on_post") if key in group]
    return [f"{name}.{part}" for part in [*parts, *["reset"] * ("spike" in group), *group.get("actions", {})]]


def action_of(group, part):
    on = {"on_tick": "tick", "reset": "spike", "on_pre": "pre", "on_post": "post"}.get(part)
    return {"on": on, "do": (group | group.get("spike", {}))[part]} if on else {"on": "tick"} | group["actions"][part]


def network(seed):
    rng = np.random.default_rng(seed)
    sizes = {"a": pick(rng, [3, 40]), "b": pick(rng, [2, 3, 40])}
    projections = {}
    for k in range(2):
        source, target = pick(rng, "ab"), pick(rng, "ab")
        pairs = rng.integers([sizes[source], sizes[target]], size=(3 * sizes[source], 2)).tolist()
        rules = [{"pairs": pairs + pairs[:5]}] * 2 + ["all"] * (sizes[source] * sizes[target] < 200)
        body = BODIES[(2 * seed + k) % len(BODIES)]
        projections[f"s{k}"] = body | {
            "from": source,
            "to": target,
            "connect": pick(rng, rules + ["one_to_one"] * (sizes[source] == sizes[target])),
            "state": {"w": "0.1 + 0.01 * j"},
            "equations": [*body.get("equations", []), "post.drive += 0.1 * w * pre.v"],
        }
    groups = dict.fromkeys(sizes, CELL) | projections
    order = rng.permutation([part for name in groups for part in parts_of(name, groups[name])] + ["trace"]).tolist()
    for name in sizes:
        waiting = [k for k, part in enumerate(order) if firing_group(groups, part) == name]
        order.insert(rng.integers(waiting[0] + 1), f"{name}.spike")
    return {
        "dt": DT,
        "duration": TICKS * DT,
        "method": "euler",
        "precision": "float64",
        "parameters": {"gain": 0},
        "batch": [{"axis": "gain", "set": {"gain": np.linspace(0, 1, pick(rng, [2, 9])).tolist()}}],
        "populations": {name: CELL | {"size": size} for name, size in sizes.items()},
        "projections": projections,
        "order": order,
        "record": {"trace": {"of": "b.v + b.u"}, "raster": {"spikes": "a"}},
        "compiler": {"team": [1, 4, 32, 64, 32][seed % 5]},
    }


def firing_group(groups, entry):
    name, _, part = entry.partition(".")
    if part in ("", "equations", "spike"):
        return None
    group = groups[name]
    return {"spike": name, "pre": group.get("from"), "post": group.get("to")}.get(action_of(group, part)["on"])


class Plain:
    """The last simulation of such a network, an element at a time."""

    def __init__(self, config):
        self.groups = config["populations"] | config["projections"]
        self.elements, self.trace, self.raster = {}, [], []
        for name, group in config["populations"].items():
            self.elements[name] = [
                SimpleNamespace(i=i, v=i * 0.618 % 1, g=0, u=0, drive=0, spikes=[]) for i in range(group["size"])
            ]
        for name, group in config["projections"].items():
            pre, post = self.elements[group["from"]], self.elements[group["to"]]
            pairs = [(i, j) for i in range(len(pre)) for j in range(len(post)) if group["connect"] == "all" or i == j]
            pairs = group["connect"]["pairs"] if isinstance(group["connect"], dict) else pairs
            self.elements[name] = [
                SimpleNamespace(i=i, j=j, pre=pre[i], post=post[j], w=0.1 + 0.01 * j) for i, j in pairs
            ]
        for self.tick in range(TICKS):
            for entry in config["order"]:
                self.run(*entry.partition(".")[::2])

    def value(self, text, element):
        names = {"t": self.tick * DT, "every": lambda period: self.tick % round(period / DT) == 0}
        return eval(str(text), names, vars(element))

    def is_held(self, cell):
        return bool(cell.spikes) and self.tick < cell.spikes[-1] + REFRACTORY

    def run(self, name, part):
        if name == "trace":
            self.trace.append([cell.v + cell.u for cell in self.elements["b"]])
        elif part == "spike":
            for cell in self.elements[name]:
                if cell.v > 1 and not self.is_held(cell):
                    cell.spikes.append(self.tick)
                    self.raster += [[self.tick, cell.i]] * (name == "a")
        elif part == "equations":
            for e in self.elements[name]:
                if name in "ab":
                    e.v, e.g = e.v + DT * (2.5 + e.i % 3 - e.v + e.g) * (not self.is_held(e)), e.g - DT * e.g
                else:
                    e.w += DT * (e.post.g - e.w)
        else:
            self.add_up_drives()
            self.act(name, action_of(self.groups[name], part), part == "reset")

    def add_up_drives(self):
        for cell in self.elements["a"] + self.elements["b"]:
            cell.drive = 0
        for synapse in self.elements["s0"] + self.elements["s1"]:
            synapse.post.drive += 0.1 * synapse.w * synapse.pre.v

    def act(self, name, action, is_reset):
        def stamp(e):
            return self.tick - math.floor(self.value(action.get("delay", 0), e) / DT + 0.5)

        writes = []
        for e in sorted(self.elements[name], key=lambda e: (stamp(e), e.i)):
            fires = {"tick": None, "spike": e}.get(action["on"], getattr(e, action["on"], None))
            if (fires is None or stamp(e) in fires.spikes) and self.value(action.get("when", 1), e):
                for statement in action["do"]:
                    target, operator, text = statement.split(" ", 2)
                    end, _, state = target.rpartition(".")
                    writes.append((getattr(e, end, e), state, operator, self.value(text, e)))
                    if not end:
                        self.land([writes.pop()], is_reset)
                if action.get("in_turn"):
                    self.land(writes)
        self.land(writes)

    def land(self, writes, is_reset=False):
        for element, state, operator, value in writes:
            if state != "v" or is_reset or not self.is_held(element):
                exec(f"element.{state} {operator} value", {"element": element, "value": value})
        writes.clear()


@pytest.mark.parametrize("device", ALL_DEVICES)
@pytest.mark.parametrize("seed", seeds(2))
def test_parts_run_in_the_listed_order(seed, device):
    config = network(seed)
    result, plain = simulate(config, device), Plain(config)
    last = len(result["status"]) - 1
    assert plain.raster and result["raster"][result["raster"][:, 1] == last][:, ::2].tolist() == plain.raster
    np.testing.assert_allclose(result["trace"][:, -1], plain.trace, rtol=1e-9, atol=1e-12)
    for name, group in plain.groups.items():
        for state in group["state"]:
            expected = [getattr(element, state) for element in plain.elements[name]]
            np.testing.assert_allclose(result[f"{name}.{state}"][-1].ravel(), expected, rtol=1e-9, atol=1e-12)
    assert not result["status"].any()


def small(order, cell=(), synapse=()):
    return {
        "dt": 1,
        "method": "euler",
        "populations": {"cell": {"state": {"v": 0}, "spike": {"when": "t > 2"}} | dict(cell)},
        "projections": {"syn": {"from": "cell", "to": "cell", "on_pre": ["post.v += 1"]} | dict(synapse)},
    } | ({"order": order} if order else {})


def test_status_sees_a_bad_delay_and_a_nan_that_the_next_tick_overwrites():
    actions = {
        "clear": {"do": ["v = trunc(-2.7) + trunc(1.5)"]},
        "spoil": {"do": ["v = sqrt(v)"], "when": "pulse(at, at + 1)"},
    }
    config = small(
        ["cell.clear", "cell.spike", "cell.spoil", "syn.on_pre", "syn.late"],
        {"actions": actions},
        {"actions": {"late": {"on": "pre", "delay": "wait", "max_delay": 2, "do": ["post.v += 10"]}}},
    )
    config["parameters"] = {"at": 0, "wait": 0}
    config["batch"] = [{"axis": "fault", "set": {"at": [99, 4, 99], "wait": [2, 2, 3]}}]
    result = simulate(config)
    assert result["status"].tolist() == [0, 1, 4] and result["cell.v"][0] == 10


USUAL = ["cell.spike", "syn.on_pre"]
SET = {"do": ["post.v = 1"], "on": "pre"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (small(["cell.spike"]), "'syn.on_pre' is missing"),
        (small(["syn.on_pre", "cell.spike"]), "after 'cell.spike'"),
        (small([*USUAL, "cell.spike"]), "/order/2.*twice"),
        (small(["cell.spikes"]), "did you mean 'cell.spike'"),
        (small(None, {"actions": {"kick": {"do": ["v = 1"]}}}), "'order'"),
        (small(USUAL, {"actions": {"reset": {"do": ["v = 1"]}}}), "rename"),
        (small(USUAL, {"actions": {"kick": {"do": ["v = 1"], "on": "pre"}}}), "'tick' or 'spike'"),
        (small(USUAL, {"actions": {"kick": {"do": ["v = 1"], "delay": 1}}}), "'delay' goes with"),
        (small(USUAL, (), {"actions": {"set": SET}}), "in_turn"),
        (small(USUAL, (), {"actions": {"set": SET | {"delay": "i"}}}), "max_delay"),
        (small(USUAL, (), {"actions": {"set": SET | {"in_turn": True, "on": "post"}}}), "'pre' or 'tick'"),
        (small(USUAL, (), {"on_pre": ["pre.v += 1"], "actions": {"set": SET | {"in_turn": True}}}), "change 'pre'"),
    ],
)
def test_refusals(config, words):
    with pytest.raises(Refused, match=words):
        simulate(config)
