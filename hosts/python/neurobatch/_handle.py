"""An nb_batch, with statuses as exceptions."""

import ctypes
import inspect
import json
import operator
import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from ._abi import ABI, library
from ._errors import NeurobatchWarning, WrongStateError, error_for
from ._units import refuse_units

Description = dict[str, Any]


class Options(TypedDict, total=False):
    """The options of nb_init: see schema("options"). None is the default."""

    device: str | None
    threads: int | None
    memory_limit: int | None
    cache_dir: str | os.PathLike[str] | None
    base_dir: str | os.PathLike[str] | None
    allow_files: bool | None
    dump_dir: str | os.PathLike[str] | None


def _plain_option(value: Any) -> object:
    """Paths, NumPy's integers, and devices such as PyTorch's."""
    return operator.index(value) if hasattr(value, "__index__") else str(value)


def warn(messages: Iterable[str]) -> None:
    """As from the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, NeurobatchWarning, stacklevel=level)


class Handle:
    """Opens a device. Threads take turns, as the plugin demands."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.library = library()
        self._pointer = ctypes.c_void_p()
        self._turn = threading.RLock()
        self._finalize = weakref.finalize(self, self.library.nb_finalize, self._pointer)
        given = {key: value for key, value in options.items() if value is not None}
        for key, value in given.items():
            refuse_units(value, key)
        text = json.dumps(given, default=_plain_option)
        status = self.library.nb_init(ABI, text.encode(), ctypes.byref(self._pointer))
        try:
            self._check(status)
        except BaseException:
            self.close()
            raise

    @property
    def is_closed(self) -> bool:
        return not self._finalize.alive

    def _check(self, status: int) -> None:
        if status:
            raise error_for(status, self.library.nb_error(self._pointer).decode(errors="replace"))

    def call(self, function: str, *arguments: object) -> None:
        """Calls a function whose first argument is the batch."""
        with self._turn:
            if not self._finalize.alive:
                raise WrongStateError("the batch is closed")
            self._check(getattr(self.library, function)(self._pointer, *arguments))

    def describe(self) -> Description:
        return self._description("nb_describe")

    def plan(self, config: bytes) -> Description:
        return self._description("nb_plan", config)

    def _description(self, function: str, *arguments: object) -> Description:
        text = ctypes.c_char_p()
        with self._turn:
            self.call(function, *arguments, ctypes.byref(text))
            return dict(json.loads((text.value or b"").decode(errors="replace")))

    def close(self) -> None:
        with self._turn:
            self._finalize()

    def __enter__(self) -> "Handle":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def free_host_bytes() -> int:
    with Handle({"device": "cpu", "threads": 1}) as handle:
        return int(handle.describe()["memory"]["limit"])
