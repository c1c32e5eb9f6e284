"""One simulation, tick by tick, as doc/methods.md tells it. Slow, and plain."""

import numpy as np
from language import FUNCTIONS, real
from network import Group, Moment, split_statement

GAMMA = 1 + 1 / np.sqrt(2)


class Simulation:
    def __init__(self, config):
        self.config, self.dt, self.groups, self.history = config, config["dt"], {}, []
        for name, body in (config["populations"] | config.get("projections", {})).items():
            self.groups[name] = Group(name, body, self.groups)
        self.populations = [group for group in self.groups.values() if not group.pre]
        self.projections = [group for group in self.groups.values() if group.pre]
        self.fixed = Moment(self, {}, 0)
        for group in self.projections:
            if "when" in group.connect:
                group.exists = self.fixed.evaluate(group, group.connect["when"]) != 0
        names = [(group, name) for group in self.groups.values() for name in group.body.get("state", {})]
        self.states = {key: self.fixed.read(*key) for key in names}
        self.moving = [(group, name) for group, name in names if name in group.rates]
        self.spikes = {group: [] for group in self.populations}
        self.ready = {group: np.zeros(group.size, int) for group in self.populations}
        self.above = {group: self.test(self.fixed, group) for group in self.populations}
        self.tick = 0

    def ticks(self, time):
        return np.floor(time / self.dt + 0.5 + 1e-6).astype(int)

    def delays(self, projection):
        return self.ticks(self.fixed.read(projection, "delay")) * projection.exists

    def is_held(self, group, name):
        return name in group.body.get("spike", {}).get("hold", []) and self.tick < self.ready[group]

    def rates(self, offsets=None, advance=0, sums=None):
        states = {key: x + (offsets or {}).get(key, 0) for key, x in self.states.items()}
        moment = Moment(self, states, self.tick, advance, sums)
        return {
            (group, name): np.where(self.is_held(group, name), 0, moment.evaluate(group, group.rates[name], True))
            for group, name in self.moving
        }

    def slopes(self, key):
        """The derivatives by one state, with the sums frozen."""
        up, down = (self.rates({key: real(h)}, sums=self.history[-1]) for h in (2.0**-22, -(2.0**-22)))
        return {other: (up[other] - down[other]) * 2.0**21 for other in up}

    def stage(self, k, advance):
        return self.rates({key: advance * self.dt * k[key] for key in k}, advance)

    def solve(self, columns, right):
        solution = {}
        for group in self.groups.values():
            if keys := [key for key in self.moving if key[0] is group]:
                jacobian = np.array([[columns[x][f] for f in keys] for x in keys], float).T
                known = np.array([right[f] for f in keys], float).T[..., None]
                found = np.linalg.solve(np.eye(len(keys)) - GAMMA * self.dt * jacobian, known)
                solution.update(zip(keys, found[..., 0].T, strict=True))
        return solution

    def mean_rates(self):
        method, k1 = self.config["method"], self.rates()
        if method == "exp_euler":
            return {x: k1[x] * FUNCTIONS["exprel"](self.dt * self.slopes(x)[x]) for x in k1}
        if method == "rk2":
            return self.stage(k1, 0.5)
        if method == "rk4":
            k2 = self.stage(k1, 0.5)
            k3 = self.stage(k2, 0.5)
            k4 = self.stage(k3, 1)
            return {x: (k1[x] + 2 * k2[x] + 2 * k3[x] + k4[x]) / 6 for x in k1}
        if method == "rosenbrock":
            columns = {x: self.slopes(x) for x in k1}
            k1 = self.solve(columns, k1)
            k2 = self.solve(columns, {x: f - 2 * k1[x] for x, f in self.stage(k1, 1).items()})
            return {x: (3 * k1[x] + k2[x]) / 2 for x in k1}
        return k1

    def now(self):
        return Moment(self, dict(self.states), self.tick, sums=self.history[-1])

    def test(self, moment, group):
        spike = group.body.get("spike", {})
        return moment.evaluate(group, spike.get("when") or spike.get("onset") or "0") != 0

    def run(self, group, lines, chosen, holds=False):
        """Gives the writes to `pre` and `post`."""
        writes = []
        for left, sign, right in map(split_statement, lines):
            end, _, name = left.rpartition(".")
            if end:
                values = self.now().evaluate(group, f"{sign[:-1]}({right})")
                neurons = group.j if end == "post" else group.i
                order = [k for k in np.argsort(group.i, kind="stable") if chosen[k]]
                writes.append(((getattr(group, end), name), sign, neurons[order], values[order]))
                continue
            value = self.now().evaluate(group, right if sign == "=" else f"{left} {sign[0]} ({right})")
            changes = np.logical_and(chosen, np.logical_not(holds and self.is_held(group, left)))
            self.states[group, left] = np.where(changes, value, self.states[group, left])
        return writes

    def fire(self, group):
        above, spike = self.test(self.now(), group), group.body.get("spike", {})
        fired = above & (self.tick >= self.ready[group]) & ~(self.above[group] & ("onset" in spike))
        self.above[group] = above
        self.spikes[group].append(fired)
        rest = self.ticks(self.fixed.value(group, spike.get("refractory", 0)))
        self.ready[group] = np.where(fired, self.tick + rest, self.ready[group])

    def deliver(self):
        writes = []
        for group in self.projections:
            stamps = zip(self.tick - self.delays(group), group.i, strict=True)
            due = np.array([k >= 0 and self.spikes[group.pre][k][i] for k, i in stamps])
            writes += self.run(group, group.body.get("on_pre", []), due & group.exists)
            writes += self.run(
                group, group.body.get("on_post", []), self.spikes[group.post][-1][group.j] & group.exists
            )
        for key, sign, neurons, values in sorted(writes, key=lambda write: write[1] != "="):
            state = self.states[key].copy()
            for neuron, value in zip(neurons, values, strict=True):
                state[neuron] = value if sign == "=" else state[neuron] + value
            self.states[key] = np.where(self.is_held(*key), self.states[key], state)

    def run_synapses_on_tick(self):
        advanced, start = self.states, self.history[-1].states
        self.states = {key: (advanced if key[0].pre else start)[key] for key in advanced}
        for group in self.projections:
            self.run(group, group.body.get("on_tick", []), group.exists)
        self.states = {key: (self.states if key[0].pre else advanced)[key] for key in advanced}

    def step(self):
        self.history.append(Moment(self, dict(self.states), self.tick))
        with np.errstate(all="ignore"):
            for key, rate in self.mean_rates().items():
                self.states[key] = self.states[key] + self.dt * rate
        self.run_synapses_on_tick()
        for group in self.populations:
            self.run(group, group.body.get("on_tick", []), True, holds=True)
            self.fire(group)
        self.deliver()
        for group in self.populations:
            self.run(group, group.body.get("spike", {}).get("reset", []), self.spikes[group][-1])
        self.tick += 1
