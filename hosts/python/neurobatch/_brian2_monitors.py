"""Brian2's monitors as records, and how a frame's records go back into them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._brian2_groups import span
from ._brian2_schedule import Schedule
from ._brian2_scope import Scope

Records = Mapping[str, np.ndarray]
Filler = Callable[[Records, np.ndarray], None]  # takes the monitor's own step numbers too


def _extend(monitor: Any, columns: Mapping[str, np.ndarray], count: int) -> None:
    size = int(monitor.variables["N"].get_value()[0]) + count
    monitor.resize(size)
    monitor.variables["N"].set_value(size)
    for name, values in columns.items():
        monitor.variables[name].get_value()[size - count :] = values


class Trace:
    """A record of an expression of a group, for some of its elements."""

    def __init__(self, schedule: Schedule, monitor: Any, name: str, scope: Scope, text: str, kept: np.ndarray) -> None:
        group, self.name = scope.group, name
        if not re.fullmatch(r"[A-Za-z]\w*", text) or text in ("i", "j", "t", "dt", *scope.draft.top["parameters"]):
            helper = scope.draft.new_name(f"{name}_of")
            group.append("equations", f"{helper} = {text}")
            text = helper
        self.body: dict[str, Any] = {"of": f"{group.name}.{text}", **scope.draft.clocks.window(monitor.clock)}
        self._columns = self._select(scope, kept)
        scope.draft.top["record"][name] = self.body
        schedule.entries[monitor.name].append(name)

    def _select(self, scope: Scope, kept: np.ndarray) -> np.ndarray:
        """Gives the columns of the record that are wanted. It has all where a list could not name them."""
        group = scope.group
        if np.array_equal(kept, range(group.size)) or len(np.unique(kept)) < len(kept):
            return kept
        if not group.ends:
            self.body["neurons"] = kept
            return np.arange(len(kept))
        pairs = np.column_stack([group.neurons["pre"], group.neurons["post"]])
        if len(np.unique(pairs, axis=0)) < group.size:
            return kept
        self.body["synapses"] = pairs[kept]
        return np.arange(len(kept))

    def read(self, records: Records) -> np.ndarray:
        return records[self.name][:, 0][:, self._columns]


def add_state_monitor(schedule: Schedule, monitor: Any) -> Filler:
    draft, source, traces = schedule.draft, monitor.source, {}
    for name in monitor.record_variables if len(monitor.record) else ():
        scope, is_alone = schedule.scope(source), len(monitor.record_variables) == 1
        record = draft.own_name(monitor.name) if is_alone else draft.new_name(f"{monitor.name}_{name}")
        traces[name] = Trace(schedule, monitor, record, scope, scope.read(name), scope.elements[monitor.record])

    def fill(records: Records, steps: np.ndarray) -> None:
        columns = {name: trace.read(records) for name, trace in traces.items()}
        _extend(monitor, columns | {"t": steps * monitor.clock.dt_}, len(steps))

    return fill


def add_event_monitor(schedule: Schedule, monitor: Any) -> Filler:
    """Its variables are recorded in every step, and picked out at the events."""
    draft, source = schedule.draft, monitor.source
    scope, name, neurons = schedule.scope(source), draft.own_name(monitor.name), span(source)
    flags = None
    if schedule.follows_spikes(monitor, source, monitor.event):
        body = {"spikes": scope.group.name} | ({"neurons": neurons} if scope.limits() else {})
        only_counts = not monitor.record_variables and not draft.clocks.is_resumable
        draft.top["measure" if only_counts else "record"][name] = body | ({"stat": "count"} if only_counts else {})
    else:
        flags = Trace(schedule, monitor, name, scope, schedule.flag(source, monitor.event), neurons)
    traces = {
        variable: Trace(schedule, monitor, draft.new_name(f"{name}_{variable}"), scope, scope.read(variable), neurons)
        for variable in sorted(monitor.record_variables - {"i", "t"})
    }

    def fill(records: Records, steps: np.ndarray) -> None:
        if flags:
            rows, fired = np.nonzero(flags.read(records))
        else:
            ticks, _, fired = records[name].T
            rows, fired = np.searchsorted(steps, draft.clocks.step_at(monitor.clock, ticks)), fired - neurons[0]
        monitor.variables["count"].get_value()[:] += np.bincount(fired, minlength=len(neurons)).astype(np.int32)
        columns = {variable: trace.read(records)[rows, fired] for variable, trace in traces.items()}
        columns |= {"i": fired, "t": steps[rows] * monitor.clock.dt_}
        _extend(monitor, {variable: columns[variable] for variable in monitor.record_variables}, len(fired))

    return fill


def add_rate_monitor(schedule: Schedule, monitor: Any) -> Filler:
    source, name = monitor.source, schedule.draft.own_name(monitor.name)
    scope = schedule.scope(source)
    rate = f"{schedule.flag(source, 'spike')} / {scope.draft.clocks.variable(monitor.clock, 'dt')}"
    Trace(schedule, monitor, name, scope, rate, span(source)).body.update({"across": "mean", "unit": "Hz"})

    def fill(records: Records, steps: np.ndarray) -> None:
        _extend(monitor, {"rate": records[name][:, 0, 0], "t": steps * monitor.clock.dt_}, len(steps))

    return fill
