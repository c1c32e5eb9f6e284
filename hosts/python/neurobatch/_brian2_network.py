"""A whole Brian2 network as a configuration."""

import re
from typing import Any

from brian2 import BrianObject
from brian2.groups.group import CodeRunner

from . import _brian2_monitors as monitors
from . import _brian2_synapses as synapses
from ._brian2_clocks import Clocks
from ._brian2_groups import Draft
from ._brian2_schedule import Schedule
from ._brian2_scope import Names
from ._brian2_statements import parse
from ._errors import InvalidError
from ._handle import Options
from ._source import describe_plan, read_config

_ON_CPU: Options = {"device": "cpu"}

# By the template that Brian2 gives each kind of runner.
_PARTS: dict[str, Any] = {
    "stateupdate": Schedule.add_stateupdate,
    "threshold": Schedule.add_threshold,
    "reset": Schedule.add_reset,
    "spikegenerator": Schedule.add_spikegenerator,
    "synapses": synapses.add_pathway,
    "summed_variable": synapses.add_summed_variable,
    "statemonitor": monitors.add_state_monitor,
    "spikemonitor": monitors.add_event_monitor,
    "ratemonitor": monitors.add_rate_monitor,
}


def prepare(network: Any, duration: Any, namespace: dict[str, Any]) -> list[Any]:
    """As the start of Brian2's own run, which checks the network. Gives the runners in their order."""
    objects = network.sorted_objects
    for obj in objects:
        is_known = obj.template in _PARTS if isinstance(obj, CodeRunner) else True
        if obj.active and (not is_known or type(obj).run is not BrianObject.run):
            owner = obj.group if isinstance(obj, CodeRunner) else obj
            raise NotImplementedError(f"neurobatch cannot reproduce the {owner.__class__.__name__} '{owner.name}'")
        if obj.active and "gsl" in str(getattr(obj, "method_choice", "")).lower():
            raise NotImplementedError(f"neurobatch cannot reproduce the GSL method of '{obj.group.name}'")
    network._clocks = {obj.clock for obj in objects}
    for clock in network._clocks:
        clock.set_interval(network.t, network.t + duration)
    network.before_run(namespace)
    return [obj for obj in objects if obj.active and isinstance(obj, CodeRunner)]


def _written_by(runner: Any, namespace: dict[str, Any]) -> set[Any]:
    if runner.template == "summed_variable":
        return {runner.target_var}
    if runner.template == "threshold" and runner.group._refractory is not False:
        return {runner.group.variables[name] for name in ("lastspike", "not_refractory")}
    if runner.template not in ("stateupdate", "reset", "synapses"):
        return set()
    names = Names(runner.group, namespace, runner)
    return {names[target] for target, _, _ in parse(runner.abstract_code) if not names.is_temporary(target)}


class Conversion:
    """`fillers` has a function for each monitor that adds a frame's records to it."""

    def __init__(self, network: Any, runners: list[Any], namespace: dict[str, Any], is_resumable: bool) -> None:
        self._objects, self._runners, self._namespace = network.sorted_objects, runners, namespace
        by_statements: set[str] = set()
        try:
            self.clocks = Clocks(network._clocks, is_resumable)
            while refused := self._convert(by_statements):
                by_statements.add(refused)
        except NotImplementedError as cause:
            raise NotImplementedError(f"neurobatch cannot reproduce {cause}") from None

    def _convert(self, by_statements: set[str]) -> str | None:
        """Gives the name of a group whose equations our method does not take."""
        written = set().union(*(_written_by(runner, self._namespace) for runner in self._runners))
        self.draft = Draft(self._objects, self.clocks, written)
        self.schedule = Schedule(self.draft, self._runners, self._namespace, by_statements)
        added = [(runner, _PARTS[runner.template](self.schedule, runner)) for runner in self._runners]
        self.fillers = [(runner, filler) for runner, filler in added if filler]
        self.config = self._assemble()
        try:
            if self.draft.groups:
                describe_plan(read_config(self.config, None, _ON_CPU), _ON_CPU)
        except InvalidError as refusal:
            for group in self.draft.groups:
                if "method" in group.body and re.search(rf"/(populations|projections)/{group.name}/", str(refusal)):
                    return group.name
            raise NotImplementedError(f"this network: {refusal}") from None
        return None

    def _assemble(self) -> dict[str, Any]:
        clocks = self.clocks
        renamed: dict[str, str] = {}
        sections: dict[str, Any] = {"populations": {}, "projections": {}}
        for group in self.draft.groups:
            renamed |= synapses.finish_pathways(self.schedule, group)
            body = {key: value for key, value in group.body.items() if not isinstance(value, dict) or value}
            sections["projections" if group.ends else "populations"][group.name] = body
        order = [renamed.get(entry, entry) for entries in self.schedule.entries.values() for entry in entries]
        top = {"version": 1, "dt": clocks.dt, "duration": (clocks.stop - clocks.first) * clocks.dt, "time_unit": "s"}
        rest = {key: value for key, value in (self.draft.top | sections | {"order": order}).items() if value}
        return top | {"method": "euler", "precision": "float64"} | rest
