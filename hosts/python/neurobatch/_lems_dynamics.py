"""LEMS's rates, regimes, events and kinetic schemes as equations and statements."""

from collections.abc import Callable
from typing import Any

from lems.model.dynamics import EventOut, OnCondition, OnEntry, OnEvent, OnStart, StateAssignment

from ._errors import InvalidError
from ._lems_document import translate
from ._lems_instance import Instance

Rates = dict[tuple[int, int], str]


def _handlers(behaviour: Any, kind: type) -> list[Any]:
    return [handler for handler in behaviour.event_handlers if isinstance(handler, kind)]


def _both(first: str | None, second: str | None) -> str | None:
    return f"{first} and {second}" if first and second else first or second


def _assign(state: str, value: str, guard: str | None) -> str:
    return f"{state} = where({guard}, {value}, {state})" if guard else f"{state} = {value}"


def _balance(rates: Rates, leak: str, supply: list[str], define: Callable[[str], str]) -> list[str]:
    """The x for which leak x + outflow - inflow = supply, by eliminating one state after another.

    Every term is positive (Grassmann, Taksar and Heyman), so nothing cancels however stiff the scheme is.
    """
    rates, supply, count = dict(rates), list(supply), len(supply)
    leaks, totals = [leak] * count, []
    for k in range(count):
        targets = [j for j in range(k + 1, count) if (k, j) in rates]
        totals.append(total := define(" + ".join([leaks[k], *(rates[k, j] for j in targets)])))
        for j in targets:
            supply[j] = define(f"{supply[j]} + {supply[k]} * {rates[k, j]} / {total}")
        for i in (i for i in range(k + 1, count) if (i, k) in rates):
            leaks[i] = define(f"{leaks[i]} + {rates[i, k]} * {leaks[k]} / {total}")
            for j in (j for j in targets if j != i):
                rates[i, j] = define(f"{rates.get((i, j), 0)} + {rates[i, k]} * {rates[k, j]} / {total}")
    x = [""] * count
    for k in reversed(range(count)):
        inflow = [f"{rates[i, k]} * {x[i]}" for i in range(k + 1, count) if (i, k) in rates]
        x[k] = define(f"({' + '.join([supply[k], *inflow])}) / {totals[k]}")
    return x


class Dynamics:
    """Adds the rates and initial values of a tree of instances to its group, and writes its statements."""

    def __init__(self, root: Instance, *, fires: bool, starts_settled: bool = False) -> None:
        self.root, self.group, self._fires = root, root.group, fires
        self.fired: str | None = None  # the state that is 1 in a tick in which the root has sent an event
        self._ports: set[str] = set()
        self._time: str | None = None
        self._regimes: dict[Instance, str] = {}
        self._links: dict[Instance, list[tuple[Any, Instance]]] = {}
        instances = list(root.walk())
        for instance in instances:
            for name in instance.states():
                instance.own(name)
            self._link(instance)
        self.on_tick: list[str] = []
        for instance in instances:
            self._start(instance)
            self._rates(instance)
        for instance in instances:
            for scheme in instance.type.dynamics.kinetic_schemes:
                self._scheme(instance, scheme, starts_settled)
        for instance in instances:
            self.on_tick += self._handle(instance, OnCondition, None)
        if self.fired:
            self.on_tick.insert(0, f"{self.fired} = 0")

    def _link(self, instance: Instance) -> None:
        structure = instance.type.structure

        def end(label: str) -> Instance:
            path = structure.withs[label].instance if label in structure.withs else label
            return instance.single(instance.component.attributes.get(path, path or "").split("/"))

        for connection in structure.event_connections:
            if connection.receiver:
                raise InvalidError(f"{instance}: an EventConnection with a receiver is not supported there")
            self._links.setdefault(end(connection.from_), []).append((connection, end(connection.to)))

    def _start(self, instance: Instance) -> None:
        dynamics, regimes = instance.type.dynamics, list(instance.type.dynamics.regimes)
        handlers = _handlers(dynamics, OnStart)
        if regimes:
            initial = [k for k, regime in enumerate(regimes) if regime.initial]
            if len(initial) != 1:
                raise InvalidError(f"{instance} needs one initial Regime, but has {len(initial)}")
            self._regimes[instance] = self.group.name(f"{instance.prefix}regime")
            self.group.state[self._regimes[instance]] = initial[0]
            handlers += _handlers(regimes[initial[0]], OnEntry)
        values: dict[str, str] = {}
        for action in (action for handler in handlers for action in handler.actions):
            if not isinstance(action, StateAssignment):
                raise InvalidError(f"{instance}: {type(action).__name__} is not supported at the start")

            def read(name: str, assigned: str = action.variable) -> str:
                return f"({values.get(name, 0)})" if name == assigned else instance.read(name, "0")

            if self._is_state(instance, action.variable):
                values[action.variable] = translate(action.value, read)
        for name, value in values.items():
            text = instance.masked(value)
            self.group.state[instance.own(name)] = {"value": text, "per": "simulation"} if "uniform(" in text else text

    @staticmethod
    def _is_state(instance: Instance, name: str) -> bool:
        """A derived variable may hide a state, and then nothing can change it."""
        if name not in instance.type.dynamics.state_variables:
            raise InvalidError(f"{instance} changes '{name}', which is not a StateVariable")
        return name in instance.states()

    def _rates(self, instance: Instance) -> None:
        dynamics = instance.type.dynamics
        behaviours = [dynamics, *dynamics.regimes]
        for name in dict.fromkeys(rate.variable for part in behaviours for rate in part.time_derivatives):
            if not self._is_state(instance, name):
                continue
            general, *special = (part.time_derivatives.get(name) for part in behaviours)
            rates = [rate or general for rate in special] or [general]
            texts = [instance.text(rate.value) if rate else "0" for rate in rates]
            text = texts[-1]
            for k, other in enumerate(texts):
                if other != texts[-1]:
                    text = f"where({self._regimes[instance]} == {k}, {other}, {text})"
            if text != "0":
                self.group.equations.append(f"d{instance.own(name)}/dt = {instance.masked(text)}")

    def _scheme(self, instance: Instance, scheme: Any, starts_settled: bool) -> None:
        """Backward Euler, as in NEURON: it is stable, and keeps the sum of the states."""
        nodes, wanted = instance.follow([scheme.nodes]), instance.prefix + scheme.name
        places = {node.component.id: k for k, node in enumerate(nodes)}
        terms: dict[tuple[int, int], list[str]] = {}
        for edge in instance.follow([scheme.edges]):
            ends = [edge.component[end] for end in (scheme.edge_source, scheme.edge_target)]
            if not places.keys() >= set(ends):
                raise InvalidError(f"{edge} joins {ends[0]} and {ends[1]}, which are not both states of its scheme")
            source, target = (places[end] for end in ends)
            if source != target:
                terms.setdefault((source, target), []).append(edge.exposed(scheme.forward_rate))
                terms.setdefault((target, source), []).append(edge.exposed(scheme.reverse_rate))
        rates = {pair: self.group.helper(wanted, instance.masked(" + ".join(parts))) for pair, parts in terms.items()}
        states = [node.exposed(scheme.state_variable) for node in nodes]

        def temporary(text: str) -> str:
            self.on_tick.append(f"{(name := self.group.name(wanted))} = {text}")
            return name

        start = ["1" if k == 0 else "0" for k in range(len(nodes))]
        if starts_settled:  # after one step that is far longer than any time constant
            start = _balance(rates, "1e-20", [f"{x}e-20" for x in start], lambda text: self.group.helper(wanted, text))
        self.group.state |= zip(states, start, strict=True)
        after = _balance(rates, "(1 / dt)", [f"({state} / dt)" for state in states], temporary)
        self.on_tick += [f"{state} = {value}" for state, value in zip(states, after, strict=True)]

    def _text(self, instance: Instance, expression: str) -> str:
        """Events happen at the end of a tick. The nudge keeps rounding from moving a stimulus by a tick."""
        text = instance.text(expression, "{time}")
        if "{time}" in text and not self._time:
            self._time = self.group.helper("tick_end", "t + 1.000001 * dt")
        return text.format(time=self._time)

    def _handle(self, instance: Instance, kind: type, guard: str | None, port: str = "") -> list[str]:
        dynamics, statements = instance.type.dynamics, []
        handlers = [(k, h) for k, part in enumerate([dynamics, *dynamics.regimes], -1) for h in _handlers(part, kind)]
        if kind is OnEvent:
            handlers = [(k, handler) for k, handler in handlers if port in ("", handler.port)]
            if len({handler.port for _, handler in handlers}) > 1:
                raise InvalidError(f"{instance} has several ports for events; name one as targetPort")
        before = ""  # the regime before any transition of this tick
        for regime, handler in handlers:
            if not handler.actions:
                continue
            name = self.group.name(f"{instance.prefix}when") if kind is OnCondition or regime >= 0 else None
            if not (body := self._act(instance, handler, name or guard)):
                continue
            if regime >= 0 and not before:
                statements.append(f"{(before := self.group.name(instance.prefix + 'was'))} = {self._regimes[instance]}")
            if name:
                test = f"({self._text(instance, handler.test)})" if kind is OnCondition else guard
                statements.append(f"{name} = {_both(f'{before} == {regime}' if regime >= 0 else None, test)}")
            statements += body
        return statements

    def _act(self, instance: Instance, handler: Any, guard: str | None) -> list[str]:
        statements, regimes = [], instance.type.dynamics.regimes
        for action in handler.actions:
            if isinstance(action, StateAssignment) and self._is_state(instance, action.variable):
                statements.append(_assign(instance.own(action.variable), self._text(instance, action.value), guard))
        for action in handler.actions:
            if isinstance(action, EventOut):
                statements += self._send(instance, action.port, guard)
            elif not isinstance(action, StateAssignment):
                if action.regime not in regimes:
                    raise InvalidError(f"{instance} has no Regime '{action.regime}'")
                statements.append(
                    _assign(self._regimes[instance], str(list(regimes.keys()).index(action.regime)), guard)
                )
                for entry in _handlers(regimes[action.regime], OnEntry):
                    statements += self._act(instance, entry, guard)
        return statements

    def _send(self, instance: Instance, port: str, guard: str | None) -> list[str]:
        statements = []
        if instance is self.root and self._fires:
            self._ports.add(port)
            if len(self._ports) > 1:
                raise InvalidError(f"{instance} sends events from several ports, which is not supported")
            self.fired = self.fired or self.group.name("fired")
            self.group.state[self.fired] = 0
            statements.append(_assign(self.fired, "1", guard))
        for connection, target in self._links.get(instance, []):
            if connection.source_port in ("", port):
                statements += self._handle(target, OnEvent, guard, connection.target_port)
        return statements

    def on_event(self, port: str) -> list[str]:
        """The statements for an event that reaches the root."""
        return self._handle(self.root, OnEvent, None, port)
