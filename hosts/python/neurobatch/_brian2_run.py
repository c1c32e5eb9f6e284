"""Steps a converted Brian2 network, and writes what has changed back into Brian2's objects."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ._batch import Batch
from ._brian2_groups import whole
from ._brian2_network import Conversion
from ._errors import NeurobatchWarning

MOST_FRAME_ITEMS = 1 << 23
MOST_FRAME_TICKS = 10_000  # between two reports
OUTSIDE_AN_INPUT = 2


def _set_events(owner: Any, event: str, neurons: np.ndarray) -> None:
    """Brian2's list has its length in the last place."""
    listed = owner.variables[f"_{event}space"].get_value()
    listed[: len(neurons)], listed[-1] = neurons, len(neurons)


class _LastSpikes:
    """A group's spikes in the run's last steps, which is as far back as they can still be on their way."""

    def __init__(self, conversion: Conversion, owner: Any, pathways: list[Any]) -> None:
        self._owner, self._clocks, self._rows = owner, conversion.clocks, [np.empty((0, 3), np.int64)]
        self._pathways = [p for p in pathways if whole(p.source).id == owner.id and p.event == "spike"]
        reach = max((len(pathway.queue._full_state()[1]) for pathway in self._pathways), default=1)
        self._steps = self._clocks.steps(owner.clock)[-reach:]
        self._name, group = conversion.draft.new_name("last_spikes"), conversion.draft.group(owner)
        self._is_recorded = conversion.schedule.has_events(owner, "spike")
        if self._is_recorded:
            first = max(self._steps.start * self._clocks.ratio(owner.clock) - self._clocks.first, 0)
            record = {"spikes": group.name, "from": first * self._clocks.dt}
            conversion.config.setdefault("record", {})[self._name] = record

    def add(self, frame: Any) -> None:
        if self._is_recorded:
            self._rows.append(np.array(frame[self._name]))

    def write_back(self) -> None:
        """Brian2's own queues go through those steps, and then hold what is in flight."""
        ticks, _, neurons = np.concatenate(self._rows).T
        steps = self._clocks.step_at(self._owner.clock, ticks)
        for step in self._steps:
            fired = neurons[steps == step].astype(np.int32)
            _set_events(self._owner, "spike", fired)
            for pathway in self._pathways:
                if len(fired):
                    pathway.queue.push(fired)
                pathway.queue.advance()


def _last_spikes(conversion: Conversion, runners: list[Any]) -> list[_LastSpikes]:
    pathways = [runner for runner in runners if runner.template == "synapses" and len(runner.synapses)]
    owners = [whole(pathway.source) for pathway in pathways if pathway.event == "spike"]
    owners += [
        r.group for r in runners if r.template == "spikegenerator" or (r.template == "threshold" and r.event == "spike")
    ]
    return [_LastSpikes(conversion, owner, pathways) for owner in {owner.id: owner for owner in owners}.values()]


def _write_states(conversion: Conversion, batch: Batch) -> None:
    if batch["status"][0] & OUTSIDE_AN_INPUT:
        raise IndexError("a TimedArray was read in a column that it does not have")
    for group in conversion.draft.groups:
        for name, variable in group.states.items():
            variable.get_value()[:] = batch[f"{group.name}.{name}"].ravel()
    for (_, event), (owner, name) in conversion.schedule.flags.items():
        _set_events(owner, event, np.flatnonzero(batch[f"{conversion.draft.group(owner).name}.{name}"]))


def _frame_ticks(conversion: Conversion) -> int:
    sizes = {group.name: group.size for group in conversion.draft.groups}
    traces = [record for record in conversion.config.get("record", {}).values() if "of" in record]
    items = sum(len(trace.get("neurons", ())) or sizes[trace["of"].partition(".")[0]] for trace in traces)
    return int(np.clip(MOST_FRAME_ITEMS // max(items, 1), 1, MOST_FRAME_TICKS))


def simulate(
    conversion: Conversion, runners: list[Any], seed: int, progress: Callable[[float], None], options: Any
) -> None:
    clocks, ticks = conversion.clocks, conversion.clocks.stop - conversion.clocks.first
    if not ticks:
        return
    last_spikes, stride = _last_spikes(conversion, runners), _frame_ticks(conversion)
    config: dict[str, Any] = {"populations": {"none": {}}} | conversion.config | {"seed": seed}
    with (
        warnings.catch_warnings(action="ignore", category=NeurobatchWarning),
        Batch(config, progress=False, **options) as batch,
    ):
        for first in range(0, ticks, stride):
            stop = min(first + stride, ticks)
            with batch.step(stop - first) as frame:
                for monitor, fill in conversion.fillers:
                    fill(frame, np.arange(clocks.step_at(monitor.clock, first), clocks.step_at(monitor.clock, stop)))
                for spikes in last_spikes:
                    spikes.add(frame)
            if stop < ticks:
                progress(stop / ticks)
        _write_states(conversion, batch)
    for spikes in last_spikes:
        spikes.write_back()
