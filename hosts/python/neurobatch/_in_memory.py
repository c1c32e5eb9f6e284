"""Runs simulations into memory, in as many slices as the device needs."""

from collections import deque
from collections.abc import Callable

import numpy as np
import xarray as xr

from ._batch import Batch
from ._dataset import sample_ticks, to_dataset
from ._errors import NoMemoryError
from ._frame import Frame
from ._handle import Description, Options, free_host_bytes
from ._join import join
from ._request import Listener, Request
from ._source import describe_plan

_FRAME_BYTES = 32 << 20
_FRAMES_IN_FLIGHT = 2


def check_room_for_result(request: Request) -> None:
    needed, free = request.result_bytes(), free_host_bytes()
    if needed > free:
        raise NoMemoryError(
            f"the result needs {needed} bytes, but only {free} are free; give `output` to write it to a store, "
            "or record less"
        )


class _Recorder:
    """Steps a batch to the end, and copies each frame out while the next is computed."""

    def __init__(self, batch: Batch, description: Description, ticks: int, progress: Callable[[int], None]) -> None:
        self._batch, self._end, self._progress = batch, ticks, progress
        self._records = {name: a for name, a in description["arrays"].items() if a["kind"] in ("record", "spikes")}
        self._samples = {
            name: np.empty([len(sample_ticks(array, ticks)), *array["shape"][1:]], array["dtype"])
            for name, array in self._records.items()
            if array["kind"] == "record"
        }
        self._spikes = {name: [np.empty((0, 3), np.int64)] for name in self._records if name not in self._samples}
        self._filled = dict.fromkeys(self._samples, 0)
        self._frames = deque[Frame]()
        memory = description["memory"]
        budget = min(_FRAME_BYTES, memory["frame_limit"] // _FRAMES_IN_FLIGHT)
        self._step_ticks = max(budget // max(memory["frame_bytes_per_tick"], 1), 1)

    def run(self) -> dict[str, np.ndarray]:
        try:
            while self._batch.tick < self._end:
                self._step()
            while self._frames:
                self._keep_oldest()
        finally:
            self._frames.clear()  # or a traceback would keep their steps running
        return self._samples | {name: np.concatenate(rows) for name, rows in self._spikes.items()}

    def _next_sample(self) -> int:
        """The tick up to which nothing is recorded."""
        tick = self._batch.tick
        later = [(a, sample_ticks(a, self._end)[len(sample_ticks(a, tick)) :]) for a in self._records.values()]
        return min((samples[0] + a.get("bin", 1) - 1 for a, samples in later if samples), default=self._end)

    def _step(self) -> None:
        if len(self._frames) == _FRAMES_IN_FLIGHT:
            self._keep_oldest()
        stop = min(self._next_sample() + self._step_ticks, self._end)
        try:
            self._frames.append(self._batch.step(stop - self._batch.tick))
        except NoMemoryError:
            if self._frames:
                self._keep_oldest()
            elif self._step_ticks > 1:
                self._step_ticks //= 2
            else:
                raise

    def _keep_oldest(self) -> None:
        with self._frames.popleft() as frame:
            self._batch._wait(frame._end, self._progress)
            self._progress(frame._end)
            for name, rows in self._spikes.items():
                rows.append(frame.copy(name))
            for name, samples in self._samples.items():
                first, view = self._filled[name], frame[name]
                self._filled[name] += len(view)
                samples[first : self._filled[name]] = view


def _run_slice(request: Request, options: Options, positions: range, listener: Listener) -> xr.Dataset:
    with Batch._quietly(request.cut_to(positions), options) as batch:
        description = batch.describe()
        listener.warnings(description["warnings"])
        arrays = _Recorder(
            batch, description, request.ticks, lambda tick: listener.progress(tick / request.ticks)
        ).run()
        for array in description["result"]["arrays"].values():
            if "array" in array and array["array"] not in arrays:
                arrays[array["array"]] = batch[array["array"]]
    return to_dataset(description, arrays, request.attributes)


def _slice_length(request: Request, options: Options, positions: range) -> int:
    """Equal slices. On the CPU they leave half of the memory to the frames and the result."""
    plan = describe_plan(request.cut_to(positions), options)
    most = plan["memory"]["simulations_that_fit"]
    if plan["device"] == "cpu" and not options.get("memory_limit"):
        most //= 2
    slices = -(-len(positions) // max(most, 1))
    return int(-(-len(positions) // slices))


def simulate(request: Request, options: Options, positions: range, listener: Listener) -> xr.Dataset:
    """The result for these of the held simulations."""
    parts, done, length = [], 0, _slice_length(request, options, positions)

    def progress(fraction: float) -> None:
        listener.progress((done + fraction * len(part)) / len(positions))

    while part := positions[done : done + length]:
        try:
            parts.append(_run_slice(request, options, part, Listener(progress, listener.warnings)))
            done += len(part)
        except NoMemoryError:  # for even one tick's records, or because another program took it
            if len(part) == 1:
                raise
            length = (len(part) + 1) // 2
    return join(parts).load()
