"""One simulation's groups, and what each name is worth at a moment."""

import re

import numpy as np
from language import evaluate, real


class Group:
    """A projection's elements are flat, absent synapses included."""

    def __init__(self, name, body, groups):
        self.name, self.body = name, body
        self.values = {**body.get("parameters", {}), **body.get("state", {}), "delay": body.get("delay", 0)}
        self.helpers, self.rates, self.additions = {}, {}, []
        for line in body.get("equations", []):
            left, sign, right = split_statement(line)
            if sign != "=":
                self.additions.append((left.removeprefix("post."), f"{sign[0]}({right})"))
            elif left.endswith("/dt"):
                self.rates[left[1:-3]] = right
            else:
                self.helpers[left] = right
        self.pre, self.post = groups.get(body.get("from")), groups.get(body.get("to"))
        self.connect = body.get("connect", "all")
        if not self.pre or self.connect == "one_to_one":
            self.shape = self.pre.shape if self.pre else (body.get("size", 1),)
            self.i = self.j = np.arange(self.shape[0])
        elif "pairs" in self.connect:
            self.i, self.j = np.transpose(self.connect["pairs"])
            self.shape = self.i.shape
        else:
            self.shape = self.pre.shape + self.post.shape
            self.i, self.j = np.indices(self.shape).reshape(2, -1)
        self.size = len(self.i)
        self.exists = np.ones(self.size, bool)


def split_statement(line):
    return re.fullmatch(r"([\w./]+) ([-+*/]?=) (.*)", line).groups()


def read_input(spec, sample, column, fraction=0):
    table = real(spec["values"]).reshape(len(spec["values"]), -1)

    def item(k):
        k = k % len(table) if spec.get("after") == "repeat" else k
        found = table[np.minimum(k, len(table) - 1), np.floor(column + 0.5).astype(int)]
        return np.where(k < len(table), found, 0) if spec.get("after") == "zero" else found

    k = np.asarray(sample).astype(int)
    return item(k) + fraction * (item(k + 1) - item(k))


class Moment:
    """The states at a tick or a stage. Sums come from `sums`, if given; a missing state has its initial value."""

    def __init__(self, simulation, states, tick, advance=0, sums=None):
        self.sim, self.states, self.tick, self.advance, self.sums = simulation, states, tick, advance, sums
        self.known = {}

    def evaluate(self, group, text, delayed=False):
        value = evaluate(text, lambda name, *arguments: self.look_up(group, name, arguments, delayed))
        return np.broadcast_to(value, group.size if group else ())

    def value(self, group, given):
        if isinstance(given, str):
            return self.evaluate(group, given)
        return np.broadcast_to(np.ravel(real(given)), group.size) if group else real(given)

    def look_up(self, group, name, arguments, delayed):
        sim, (qualifier, _, inner) = self.sim, name.rpartition(".")
        if qualifier == "pre":
            return self.at_source(group, inner, delayed)
        if qualifier == "post":
            return self.read(group.post, inner)[group.j]
        if qualifier:
            return self.read(group, inner)
        if name == "pulse":
            return (sim.ticks(arguments[0]) <= self.tick) & (self.tick < sim.ticks(arguments[1]))
        if name == "every":
            return self.tick % sim.ticks(arguments[0]) == 0
        if name in sim.config.get("inputs", {}):
            return self.input(sim.config["inputs"][name], arguments)
        if name in sim.config.get("parameters", {}):
            return self.value(None, sim.config["parameters"][name])
        builtins = {"t": (self.tick + self.advance) * sim.dt, "dt": sim.dt, "pi": np.pi}
        return builtins[name] if name in builtins else self.read(group, name)

    def input(self, spec, arguments):
        if len(arguments) == 2:
            return read_input(spec, np.floor(arguments[0] + 0.5), arguments[1])
        is_linear = spec.get("interpolate") == "linear"
        position = (self.tick + self.advance * is_linear) * self.sim.dt / spec.get("dt", self.sim.dt)
        sample = np.floor(position + 1e-6)
        return read_input(spec, sample, arguments[0] if arguments else 0, (position - sample) * is_linear)

    def at_source(self, group, name, delayed):
        delays = self.sim.delays(group) * delayed
        moments = [self.sim.history[max(self.tick - d, 0)] if d and self.tick else self.start(d) for d in delays]
        return [moment.read(group.pre, name)[i] for moment, i in zip(moments, group.i, strict=True)]

    def start(self, delay):
        return self.sim.history[0] if delay and self.sim.history else self

    def read(self, group, name):
        if (group, name) not in self.known:
            self.known[group, name] = self.work_out(group, name)
        return self.known[group, name]

    def work_out(self, group, name):
        if (group, name) in self.states:
            return self.states[group, name]
        if name in group.values:
            return self.value(group, group.values[name])
        if name in group.helpers:
            return self.evaluate(group, group.helpers[name], delayed=True)
        if name in group.body.get("receives", []):
            return self.sums.read(group, name) if self.sums else self.received(group, name)
        if name in ("N_in", "N_out"):
            ends = group.j if name == "N_in" else group.i
            return real(np.bincount(ends, group.exists)[ends])
        sizes = {"N": group, "N_pre": group.pre, "N_post": group.post}
        return self.value(group, sizes[name].size if name in sizes else {"i": group.i, "j": group.j}[name])

    def received(self, group, name):
        total = real(np.zeros(group.size))
        for projection in self.sim.projections:
            for target, text in projection.additions:
                if projection.post is group and target == name:
                    terms = self.evaluate(projection, text, delayed=True)
                    np.add.at(total, projection.j[projection.exists], terms[projection.exists])
        return total
