"""A configured batch that is stepped by hand."""

import ctypes
import math
import operator
import time as clock
import weakref
from collections.abc import Iterator
from typing import Any, NoReturn, Unpack

import numpy as np

from . import _arrays
from ._abi import Shape
from ._backlog import Backlog, Watcher
from ._config import Config, Source
from ._errors import InvalidError, UnknownNameError
from ._frame import Frame, FrameMemory
from ._handle import Description, Handle, Options, warn
from ._settings import Settings
from ._source import describe_plan, read_config
from ._units import refuse_units

STREAMED = ("record", "ticks", "spikes")


def ticks_of(time: float, dt: float) -> int:
    """Rounded as every time in a configuration is."""
    refuse_units(time, "the time")
    if not 0 <= time / dt < math.inf:
        raise InvalidError(f"the time is {time}, but must be finite and not negative")
    ticks = math.floor(time / dt + 0.5 + 1e-6)
    if time and not ticks:
        warn([f"the time {time:g} rounds to 0 ticks of dt = {dt:g}, so nothing advances; give it in the unit of dt"])
    return ticks


def _int64(number: Any, what: str) -> int:
    """ctypes would wrap a larger one around."""
    refuse_units(number, what)
    whole = operator.index(number)
    if not -(2**63) <= whole < 2**63:
        raise InvalidError(f"{what} is {whole}, which does not fit in 64 bits")
    return whole


def _line_up(array: _arrays.Lent, shape: list[int]) -> None:
    """Adds missing axes in front, as NumPy does; or behind, if each simulation has just one element."""
    given = array.shape[: array.ndim]
    ones = [1] * (len(shape) - len(given))
    if given and ones:
        array.shape = Shape(*(shape if given + ones == shape else ones + given))
        array.ndim = len(shape)


def plan(config: Source, *, set: Settings | None = None, **options: Unpack[Options]) -> Description:
    """Checks and sizes a configuration without compiling or allocating it, and returns its description."""
    description = describe_plan(read_config(config, set, options), options)
    warn(description["warnings"])
    return description


class Batch:
    """The simulations of a configuration (a path or a dict), on one device, at tick 0.

    `batch[name]` reads a parameter, state, input, measure, readout or `status`, and `batch[name] = values` writes one
    of the first three. What is read is a copy, so `batch[name][0] = x` changes nothing in the batch. Both wait for the
    steps before them. A long wait shows a progress bar if `progress` is true, or is None and somebody is watching.
    """

    def __init__(
        self, config: Source, *, set: Settings | None = None, progress: bool | None = None, **options: Unpack[Options]
    ) -> None:
        warn(self._open(read_config(config, set, options), options, progress)["warnings"])

    @classmethod
    def _quietly(cls, config: Config, options: Options) -> "Batch":
        batch = cls.__new__(cls)
        batch._open(config, options, progress=False)
        return batch

    def _open(self, config: Config, options: Options, progress: bool | None) -> Description:
        self._handle = Handle({**options, "base_dir": config.base_dir})
        try:
            with config.staged() as text:
                self._handle.call("nb_configure", text)
        except BaseException:
            self._handle.close()
            raise
        self._at_start = self._handle.describe()
        arrays = self._at_start["arrays"]
        self._records = tuple(name for name, array in arrays.items() if array["kind"] in STREAMED)
        self._arrays = {name: array for name, array in arrays.items() if array["kind"] not in STREAMED}
        self._backlog = Backlog(self._handle, progress)
        self._frames = weakref.WeakSet[Frame]()
        self._tick = 0
        return self._at_start

    def describe(self) -> Description:
        """The plugin's description, as of now: see schema("description")."""
        return self._handle.describe()

    @property
    def device(self) -> str:
        """cpu or cuda:N."""
        return str(self._at_start["device"])

    @property
    def simulations(self) -> int:
        """How many are held."""
        return int(self._at_start["simulations"])

    @property
    def dt(self) -> float:
        return float(self._at_start["dt"])

    @property
    def tick(self) -> int:
        """The tick that the next step starts with."""
        return self._tick

    @property
    def time(self) -> float:
        return self._tick * self.dt

    def step(self, ticks: int | None = None, *, time: float | None = None, record: bool = True) -> Frame:
        """Queues `ticks`, or `time`, or else the configuration's duration, and returns without waiting."""
        ticks = self._ticks(ticks, time)
        if self._backlog.is_abandoned:
            self._wait()  # as the plugin would, for frames from before the reset
        memory = FrameMemory() if record and self._records else None
        since = clock.monotonic()
        self._handle.call("nb_step", ticks, memory and ctypes.byref(memory.pointer))
        self._backlog.add(ticks, since)
        self._tick += ticks
        frame = Frame(memory, self._records if memory else (), self._backlog)
        if memory:
            self._frames.add(frame)
        return frame

    def _ticks(self, ticks: int | None, time: float | None) -> int:
        if ticks is not None and time is not None:
            raise TypeError("give `ticks` or `time`, not both")
        if time is not None:
            ticks = ticks_of(time, self.dt)
        elif ticks is None and (ticks := self._at_start.get("duration_ticks")) is None:
            raise InvalidError("the configuration has no 'duration'; give it one, or give `ticks` or `time`")
        return _int64(ticks, "the number of ticks")

    def _wait(self, until: int | None = None, watcher: Watcher | None = None) -> None:
        self._backlog.wait(self._backlog.queued if until is None else until, watcher)

    def get(self, name: str, *, out: Any = None, like: Any = None) -> Any:
        """Copies an array: into `out`, or into a new one of the library and device of `like`, or of NumPy."""
        described = self._arrays.get(name) or self._refuse_name(name)
        self._wait()
        result, array = _arrays.destination(described["shape"], described["dtype"], out=out, like=like)
        self._handle.call("nb_get", name.encode(), array)
        return result

    def __getitem__(self, name: str) -> np.ndarray:
        values: np.ndarray = self.get(name)
        return values

    def __setitem__(self, name: str, values: Any) -> None:
        described = self._arrays.get(name) or self._refuse_name(name)
        self._wait()
        array = _arrays.source(values, name)
        _line_up(array, described["shape"])
        if doubt := self._at_start["set_warnings"].get(name):
            warn([doubt])
        self._handle.call("nb_set", name.encode(), array)

    def _refuse_name(self, name: str) -> NoReturn:
        if name in self._records:
            raise UnknownNameError(f"'{name}' is a record; read it from the frame that step() returns")
        try:
            self._handle.call("nb_get", str(name).replace("\0", "?").encode(), None)
        except InvalidError as refusal:
            raise UnknownNameError(str(refusal)) from None
        raise UnknownNameError(name)

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def reset(self, run: int = 0) -> None:
        """Returns to tick 0, the initial values and empty measures. The same `run` draws the same noise."""
        self._handle.call("nb_reset", _int64(run, "run"))
        self._backlog.abandon()
        self._tick = 0

    def save(self) -> bytes:
        """A checkpoint, for `load` on a batch of the same configuration, on either kind of device."""
        self._wait()
        size = ctypes.c_int64()
        self._handle.call("nb_save", None, 0, ctypes.byref(size))
        buffer = np.empty(size.value, np.uint8)
        self._handle.call("nb_save", buffer.ctypes.data, buffer.size, ctypes.byref(size))
        return buffer[: size.value].tobytes()

    def load(self, checkpoint: bytes | bytearray | memoryview) -> None:
        buffer = np.frombuffer(checkpoint, np.uint8)
        self._wait(max((frame._end for frame in self._pending_frames()), default=0))
        self._handle.call("nb_load", buffer.ctypes.data, buffer.size)
        self._backlog.done = self._backlog.queued
        self._tick = self.describe()["tick"]

    def _pending_frames(self) -> list[Frame]:
        return [frame for frame in self._frames if frame._backlog and frame._end > self._backlog.done]

    def close(self) -> None:
        """Frees the device at once, but for the steps whose frames are still held."""
        self._handle.close()

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is KeyboardInterrupt:  # a traceback would keep them, and so the device, at work
            for frame in self._pending_frames():
                frame.release()
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Batch cannot be copied or pickled; send its configuration and save() instead")

    def __repr__(self) -> str:
        state = "closed" if self._handle.is_closed else f"at tick {self._tick}"
        return f"<neurobatch.Batch of {self.simulations} simulations on {self.device}, {state}>"
