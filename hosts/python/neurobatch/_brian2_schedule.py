"""The runners of Brian2's schedule that work on one group, as the parts of an `order`."""

import re
from typing import Any

import numpy as np

from ._brian2_equations import add_equations
from ._brian2_groups import Draft, whole
from ._brian2_scope import Names, Scope
from ._brian2_statements import as_action, needed, parse, translate

_REFRACTORY = re.compile(r"not_refractory = timestep\(t - lastspike, dt\) >= timestep\((.*), dt\)")


class Schedule:
    """Each runner has a list of entries. `by_statements` names the groups that may not use our methods."""

    def __init__(self, draft: Draft, runners: list[Any], namespace: dict[str, Any], by_statements: set[str]) -> None:
        self.draft, self._namespace, self._by_statements = draft, namespace, by_statements
        self.entries: dict[str, list[str]] = {runner.name: [] for runner in runners}
        self._tests = {(r.group.id, r.event): r for r in runners if r.template == "threshold"}
        self._tests |= {(r.id, "spike"): r for r in runners if r.template == "spikegenerator"}
        self.flags: dict[tuple[Any, str], tuple[Any, str]] = {}  # Brian2's list of an event's neurons, and our state

    def scope(self, source: Any, runner: Any = None, is_shared: bool = False) -> Scope:
        return Scope(self.draft, Names(source, self._namespace, runner), is_shared)

    def has_events(self, source: Any, event: str) -> bool:
        return (whole(source).id, event) in self._tests

    def follows_spikes(self, runner: Any, source: Any, event: str) -> bool:
        """Whether it can be run by our own spikes, and needs no flag."""
        test, names = self._tests.get((whole(source).id, event)), list(self.entries)
        return event == "spike" and test is not None and names.index(test.name) < names.index(runner.name)

    def flag(self, source: Any, event: str) -> str:
        """A state that is 1 from an event until the next test for it."""
        owner, group = whole(source), self.draft.group(source)
        if (owner.id, event) not in self.flags:
            listed, test = owner.variables[f"_{event}space"].get_value(), self._tests.get((owner.id, event))
            start = np.isin(np.arange(group.size), listed[: listed[-1]]) & (test is not None)
            name = self.draft.add_own(group, "state", f"has_{event}", start)
            self.flags[owner.id, event] = owner, name
            if event == "spike" and test is not None:
                self.entries[test.name] += [
                    group.add_action("forget_spike", [f"{name} = 0"], self.draft.clocks.due(test.clock)),
                    group.add_action("note_spike", [f"{name} = 1"], on="spike"),
                ]
        return self.flags[owner.id, event][1]

    def _add_statements(self, runner: Any, code: str, source: Any) -> None:
        """Shared variables come first."""
        statements, names = parse(code), Names(source, self._namespace, runner)
        for is_shared in (True, False):
            if (kept := needed(statements, names, is_shared)) and (is_shared or len(source)):
                scope = self.scope(source, runner, is_shared)
                (lines, keys), due = as_action(scope, kept), self.draft.clocks.due(runner.clock)
                self.entries[runner.name].append(
                    scope.group.add_action(runner.name, lines, due, scope.limits(), **keys)
                )

    def _cheaper_refractory(self, runner: Any, match: re.Match[str]) -> str:
        """Without a division in each tick, and with a time that can be swept."""
        scope, time = self.scope(runner.group), match[1]
        if re.fullmatch(r"[\d.e+-]+", time):
            scope.temporaries[time := "refractory"] = self.draft.own_name("refractory_time")
            scope.group.body["parameters"][scope.temporaries[time]] = float(match[1])
        test = scope.text(f"lastspike <= t + (0.001 - timestep({time}, dt)) * dt")
        line, due = f"{scope.read('not_refractory')} = {test}", self.draft.clocks.due(runner.clock)
        return scope.group.add_action("recover", [line], due)

    def add_stateupdate(self, runner: Any) -> None:
        source, code = runner.group, runner.abstract_code
        if not hasattr(runner, "method_choice") or not len(source):
            self._add_statements(runner, code, source)
            return
        if getattr(source, "_refractory", False) is not False:
            first, _, code = code.partition("\n")
            if match := _REFRACTORY.fullmatch(first):
                self.entries[runner.name].append(self._cheaper_refractory(runner, match))
            else:
                self._add_statements(runner, first, source)
        scope = self.scope(source)
        entries = add_equations(scope, runner) if code and scope.group.name not in self._by_statements else None
        if entries is None:
            self._add_statements(runner, code, source)
        else:
            self.entries[runner.name] += entries

    def add_threshold(self, runner: Any) -> None:
        scope, due = self.scope(runner.group), self.draft.clocks.due(runner.clock)
        group, test = scope.group, scope.text(runner.abstract_code.partition("=")[2])
        if runner.event != "spike":
            line = f"{self.flag(runner.group, runner.event)} = {test}"
            self.entries[runner.name].append(group.add_action(runner.name, [line], due))
            return
        group.body["spike"]["when"] = f"{due} and ({test})" if due else test
        self.entries[runner.name].insert(0, f"{group.name}.spike")
        if runner.group._refractory is not False:
            lines = translate(scope, parse("not_refractory = False; lastspike = t"))
            self.entries[runner.name].append(group.add_action("start_refractory", lines, on="spike"))

    def add_reset(self, runner: Any) -> None:
        scope = self.scope(runner.group)
        lines = translate(scope, needed(parse(runner.abstract_code), scope.names, False), keeps_held=False)
        if lines and self.follows_spikes(runner, runner.group, runner.event):
            scope.group.body["spike"]["reset"] = lines
            self.entries[runner.name].append(f"{scope.group.name}.reset")
        elif lines:
            tests = self.draft.clocks.due(runner.clock), self.flag(runner.group, runner.event)
            self.entries[runner.name].append(scope.group.add_action(runner.name, lines, *tests))

    def add_spikegenerator(self, runner: Any) -> None:
        clocks, group = self.draft.clocks, self.draft.group(runner)
        steps, neurons, period = (
            runner.variables[n].get_value() for n in ("_timebins", "neuron_index", "_period_bins")
        )
        ratio = clocks.ratio(runner.clock)
        ticks, cycle = steps.astype(np.int64) * ratio - clocks.first, int(period[0]) * ratio
        rows = np.column_stack([(ticks % cycle if cycle else ticks) * clocks.dt, neurons])
        rows = rows[rows[:, 0] >= 0]
        given = {"times": rows} | ({"period": cycle * clocks.dt} if cycle else {})
        group.body["spike"].update(given if len(rows) else {"when": "t < 0"})
        self.entries[runner.name].insert(0, f"{group.name}.spike")
