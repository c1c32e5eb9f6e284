"""Brian2's clocks, as ticks of one run."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from brian2 import Clock

from ._importing import fold

MOST_PARTS = 100  # into which the shortest step is cut, so that it divides the others


def _common_step(steps: list[float]) -> float:
    for parts in range(1, MOST_PARTS + 1):
        ratios = np.array(steps) / (min(steps) / parts)
        if np.allclose(ratios, ratios.round(), rtol=1e-9, atol=0):
            return min(steps) / parts
    raise NotImplementedError(f"clocks whose steps {sorted(steps)} s have no common divisor")


class Clocks:
    """The clocks have been set to the run's interval. `first` and `stop` count ticks from Brian2's time 0."""

    def __init__(self, clocks: Iterable[Any], is_resumable: bool) -> None:
        regular = [clock for clock in clocks if isinstance(clock, Clock)]
        if not regular:
            raise NotImplementedError("a network with only an EventClock")
        self.dt = _common_step([float(clock.dt_) for clock in regular])
        self.first = min(int(clock.timestep[:]) * self.ratio(clock) for clock in regular)
        self.stop = max(self.first, *((int(clock._i_end) - 1) * self.ratio(clock) + 1 for clock in regular))
        self.is_resumable = is_resumable
        # As a parameter, it lets later runs use the same kernels.
        self.has_offset = is_resumable or self.first > 0
        self.tick = "(round(t / dt) + first_tick)" if self.has_offset else "round(t / dt)"

    def ratio(self, clock: Any) -> int:
        if not isinstance(clock, Clock):
            raise NotImplementedError(f"the EventClock '{clock.name}', other than for run_at")
        return round(float(clock.dt_) / self.dt)

    def step_at(self, clock: Any, tick: Any) -> Any:
        """The number of its step at a tick of the run, or of the next one."""
        return -(-(self.first + tick) // self.ratio(clock))

    def steps(self, clock: Any) -> range:
        return range(self.step_at(clock, 0), self.step_at(clock, self.stop - self.first))

    def window(self, clock: Any) -> dict[str, float]:
        """For a record that samples at each of its steps."""
        ratio = self.ratio(clock)
        return {"from": -self.first % ratio * self.dt, "every": ratio * self.dt} if ratio > 1 else {}

    def due(self, clock: Any) -> str | None:
        """The test for its ticks. None for all."""
        if not isinstance(clock, Clock):
            return self._at_times(clock)
        ratio = self.ratio(clock)
        if ratio == 1:
            return None
        return f"{self.tick} % {ratio} < 1" if self.has_offset else f"every({float(clock.dt_)!r})"

    def _at_times(self, clock: Any) -> str:
        ticks = clock.variables["times"].get_value()[int(clock.timestep[:]) : clock._i_end] / self.dt
        if not np.allclose(ticks, ticks.round(), rtol=0, atol=1e-4) or (ticks.round() >= self.stop).any():
            raise NotImplementedError(f"times of '{clock.name}' that fall between time steps")
        pulses = [f"abs({self.tick} - {round(tick)}) < 1" for tick in ticks]
        return fold("({} or {})", pulses) if pulses else "t < 0"

    def variable(self, clock: Any, name: str) -> str:
        """Between its steps a clock shows the next one. Its time is rounded as Brian2 rounds it."""
        ratio = self.ratio(clock)
        dt = "dt" if ratio == 1 else repr(float(clock.dt_))
        step = self.tick if ratio == 1 else f"ceil({self.tick} / {ratio})"
        if ratio > 1 and not self.has_offset:  # this form still holds if the user changes the configuration's dt
            step = f"ceil((t - dt / 2) / {dt})"
        time = "t" if ratio == 1 and not self.has_offset else f"({step} * {dt})"
        return {"dt": dt, "timestep": step, "t": time}[name]
