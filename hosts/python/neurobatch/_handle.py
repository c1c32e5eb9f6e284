"""An nb_batch, with statuses as exceptions."""

import ctypes
import json
import os
import weakref
from collections.abc import Mapping
from typing import Any

from ._abi import ABI, library
from ._errors import WrongStateError, error_for

Description = dict[str, Any]


class Handle:
    """Opens a device with the options of nb_init; those that are None are left out."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.library = library()
        self._pointer = ctypes.c_void_p()
        given = {key: value for key, value in options.items() if value is not None}
        text = json.dumps(given, default=os.fspath)
        status = self.library.nb_init(ABI, text.encode(), ctypes.byref(self._pointer))
        self._finalize = weakref.finalize(self, self.library.nb_finalize, self._pointer.value)
        try:
            self.check(status)
        except BaseException:
            self.close()
            raise

    @property
    def pointer(self) -> ctypes.c_void_p:
        if not self._pointer:
            raise WrongStateError("the batch is closed")
        return self._pointer

    def check(self, status: int) -> None:
        if status:
            raise error_for(status, self.library.nb_error(self._pointer).decode(errors="replace"))

    def call(self, function: str, *arguments: object) -> None:
        """Calls a function whose first argument is the batch."""
        self.check(getattr(self.library, function)(self.pointer, *arguments))

    def describe(self) -> Description:
        return self._description("nb_describe")

    def plan(self, config: bytes) -> Description:
        return self._description("nb_plan", config)

    def _description(self, function: str, *arguments: object) -> Description:
        text = ctypes.c_char_p()
        self.call(function, *arguments, ctypes.byref(text))
        return dict(json.loads(text.value or b""))

    def close(self) -> None:
        self._pointer = ctypes.c_void_p()
        self._finalize()

    def __enter__(self) -> "Handle":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
