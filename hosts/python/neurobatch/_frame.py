"""What one step recorded."""

import contextlib
import ctypes
import threading
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _arrays
from ._abi import DTYPE_NAMES, Array, library
from ._backlog import Backlog
from ._errors import InvalidError, UnknownNameError, WrongStateError
from ._handle import Handle


class FrameMemory:
    """An nb_frame, released when neither its Frame nor a view is left."""

    def __init__(self) -> None:
        self.pointer = ctypes.c_void_p()
        self._release = weakref.finalize(self, library().nb_release, self.pointer)

    def call(self, function: str, name: str, array: Array) -> None:
        self._release.atexit = False  # a view may be in use until the very end
        arguments = (self.pointer, name.replace("\0", "?").encode(), array)
        if getattr(library(), function)(None, *arguments):
            with Handle({"device": "cpu", "threads": 1}) as messenger:  # the frame's own batch may be busy or gone
                messenger.call(function, *arguments)

    def refusal_of(self, name: str) -> str:
        """The plugin's words for a name that the frame lacks."""
        try:
            self.call("nb_read", name, Array())
        except InvalidError as refusal:
            return str(refusal)
        return name


class _View:
    """The base of a NumPy array, which therefore keeps the frame alive."""

    def __init__(self, memory: FrameMemory, view: Array) -> None:
        self.memory = memory
        self.__array_interface__ = {
            "version": 3,
            "data": (view.data, True),
            "shape": tuple(view.shape[: view.ndim]),
            "typestr": np.dtype(DTYPE_NAMES[view.dtype]).str,
        }


class Frame(Mapping[str, np.ndarray]):
    """The records of one step, by name. Reading one waits for this step alone, from any thread.

    `frame[name]` is a read-only view without a copy. It stays valid for as long as it is referred to, whatever
    becomes of the frame and the batch.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, memory: FrameMemory | None, names: tuple[str, ...], backlog: Backlog) -> None:
        self._memory, self._names = memory, names
        self._backlog: Backlog | None = backlog  # until the frame has arrived
        self._end = backlog.queued

    def __getitem__(self, name: str) -> np.ndarray:
        view, memory = Array(), self._arrived(name)
        memory.call("nb_read", name, view)
        return np.asarray(_View(memory, view))

    def copy(self, name: str, *, out: Any = None, like: Any = None) -> Any:
        """A copy of a record: in `out`, or in a new array of the library and device of `like`, or of NumPy."""
        view = self[name]
        result, array = _arrays.destination(list(view.shape), view.dtype.name, out=out, like=like)
        self._arrived(name).call("nb_copy", name, array)
        return result

    def release(self) -> None:
        """Lets go of the records now. Their memory is given back when the last view is gone."""
        self._memory = self._backlog = None

    def _held(self) -> FrameMemory:
        if (memory := self._memory) is None:
            raise WrongStateError("the frame is released")
        return memory

    def _arrived(self, name: str) -> FrameMemory:
        """The memory is in no local variable while it waits, or Ctrl-C's traceback would keep it from release."""
        if not self._names:
            raise UnknownNameError(f"the frame has no record '{name}'; the step recorded nothing")
        if name not in self._names:
            raise UnknownNameError(self._held().refusal_of(str(name)))
        if backlog := self._backlog:
            try:
                backlog.wait(self._end)
            except WrongStateError:  # there is no batch to poll any more
                _wait_in_thread(self._held(), name)
            self._backlog = None
        return self._held()

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __enter__(self) -> "Frame":
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<neurobatch.Frame of {', '.join(self._names) or 'nothing'}>"


def _wait_in_thread(memory: FrameMemory, name: str) -> None:
    def read() -> None:
        with contextlib.suppress(Exception):  # the caller's own read reports it
            memory.call("nb_read", name, Array())

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    while reader.is_alive():
        reader.join(0.1)
