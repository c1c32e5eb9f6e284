"""Brian2's pathways, with their spikes in flight, and its summed variables."""

from typing import Any

import numpy as np

from ._brian2_groups import Group, as_value, span
from ._brian2_schedule import Schedule
from ._brian2_statements import as_action, needed, parse


def _delays(schedule: Schedule, pathway: Any) -> np.ndarray:
    """Moved onto a step where Brian2 would round them to another tick than we do."""
    given, step, tick = pathway._delays.get_value(), float(pathway.source.clock.dt_), schedule.draft.clocks.dt
    ticks = np.floor(given / step + 0.5) * round(step / tick)
    return np.asarray(np.where(np.floor(given / tick + 0.5 + 1e-6) == ticks, given, ticks * tick))


def _arrivals(schedule: Schedule, pathway: Any, size: int) -> list[np.ndarray]:
    """When each synapse's first spike in flight arrives, its second, and so on; -1 for none."""
    offset, queue = pathway.queue._full_state()
    clocks, counts = schedule.draft.clocks, np.zeros(size, int)
    ranks: list[np.ndarray] = []
    ratio = clocks.ratio(pathway.clock)
    for step in range(len(queue)):
        for synapse in queue[(offset + step) % len(queue)]:
            if counts[synapse] == len(ranks):
                ranks.append(np.full(size, -1.0))
            ranks[counts[synapse]][synapse] = -clocks.first % ratio + step * ratio
            counts[synapse] += 1
    return ranks


def _add_spikes_in_flight(schedule: Schedule, pathway: Any, group: Group, lines: list[str], keys: Any) -> None:
    draft, ranks = schedule.draft, _arrivals(schedule, pathway, group.size)
    for ticks in ranks:
        last = draft.constant(f"{pathway.name}_last_arrival", max(rank.max() for rank in ranks))
        own = draft.add_own(group, "parameters", "arrival", ticks)
        tests = f"t < ({last} + 0.5) * dt", f"abs(t / dt - {own}) < 0.5"
        schedule.entries[pathway.name].append(group.add_action("in_flight", lines, *tests, **keys))


def add_pathway(schedule: Schedule, pathway: Any) -> None:
    if not len(pathway.synapses):
        return
    draft, scope, end = schedule.draft, schedule.scope(pathway.synapses, pathway), pathway.prepost
    lines, keys = as_action(
        scope, needed(parse(pathway.abstract_code), scope.names, False), goes_by_source=end == "pre"
    )
    if not lines:
        return
    group, delays = scope.group, _delays(schedule, pathway)
    _add_spikes_in_flight(schedule, pathway, group, lines, keys)
    if not schedule.has_events(pathway.source, pathway.event):
        return
    is_by_spikes = schedule.follows_spikes(pathway, pathway.source, pathway.event) and (end == "pre" or not keys)
    is_delayed = delays.max(initial=0) / draft.clocks.dt + 1e-6 >= 0.5
    if is_delayed and not (is_by_spikes and end == "pre"):
        raise NotImplementedError(f"a delay in '{pathway.name}', other than after a presynaptic spike of the same step")
    if delays.any() and is_by_spikes and end == "pre":
        keys |= {"delay": as_value(delays)}
    if is_by_spikes:
        entry = group.add_action(pathway.name, lines, on=end, **keys)
    else:
        tests = draft.clocks.due(pathway.clock), f"{end}.{schedule.flag(pathway.source, pathway.event)}"
        entry = group.add_action(pathway.name, lines, *tests, **keys)
    schedule.entries[pathway.name].append(entry)


def finish_pathways(schedule: Schedule, group: Group) -> dict[str, str]:
    """The usual two become `on_pre` and `on_post`, and the others' delays parameters. Gives the renamed entries."""
    actions, renamed = group.body["actions"], {}
    has_own_delay = not any("pre." in line for line in group.body.get("equations", []))  # which it would delay too
    for name, action in list(actions.items()):
        is_usual = name == f"{action.get('on')}_" and "in_turn" not in action
        if is_usual and ("delay" not in action or has_own_delay):
            group.body[f"on_{action['on']}"] = actions.pop(name)["do"]
            group.body.update({"delay": action["delay"]} if "delay" in action else {})
            renamed[f"{group.name}.{name}"] = f"{group.name}.on_{action['on']}"
        elif "delay" in action:
            action["max_delay"] = float(np.max(action["delay"]))
            action["delay"] = schedule.draft.add_own(group, "parameters", f"{name.rstrip('_')}_delay", action["delay"])
    return renamed


def add_summed_variable(schedule: Schedule, updater: Any) -> None:
    draft, synapses, entries = schedule.draft, updater.group, schedule.entries[updater.name]
    end = "pre" if updater.target_varname.endswith("_pre") else "post"
    if updater.target_var.scalar or not hasattr(updater.target, "events"):
        raise NotImplementedError(f"the summed variable '{updater.target_varname}', which is not a neuron's")
    target, due, total = draft.group(updater.target), draft.clocks.due(updater.clock), "0"
    if len(synapses):
        scope = schedule.scope(synapses)
        term, wanted = scope.text(str(updater.expression)), f"{updater.target_var.name}_sum"
        if end == "post":
            target.append("receives", total := draft.new_name(wanted))
            scope.group.append("equations", f"post.{total} += {term}")
        else:
            total = draft.add_own(target, "state", wanted, 0)
            entries.append(target.add_action(f"clear_{total}", [f"{total} = 0"], due))
            entries.append(scope.group.add_action(total, [f"pre.{total} += {term}"], due))
    neurons = span(updater.target)
    limits = None if len(neurons) == target.size else f"i >= {neurons[0]} and i <= {neurons[-1]}"
    name = draft.variable(updater.target_var)
    entries.append(target.add_action(f"sum_{name}", [f"{name} = {total}"], due, limits))
