"""neurobatch.h in ctypes."""

import ctypes
import functools
import json
from typing import Any

from ._errors import FileError, InvalidError
from ._library import library_path, point_at_nvidia_wheels

ABI = 1
MAX_DIMS = 6
HOST, CUDA = 0, 1
DTYPE_CODES = {"float32": 1, "float64": 2, "int32": 3, "int64": 4}
DTYPE_NAMES = {code: name for name, code in DTYPE_CODES.items()}

Shape = ctypes.c_int64 * MAX_DIMS


class Array(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int32),
        ("memory", ctypes.c_int32),
        ("ndim", ctypes.c_int64),
        ("shape", Shape),
    ]


_STATUS, _INT, _TEXT, _POINTER = ctypes.c_int32, ctypes.c_int64, ctypes.c_char_p, ctypes.c_void_p
_ARRAY = ctypes.POINTER(Array)

# The result, then the arguments.
_SIGNATURES: dict[str, list[Any]] = {
    "nb_init": [_STATUS, ctypes.c_int32, _TEXT, _POINTER],
    "nb_configure": [_STATUS, _POINTER, _TEXT],
    "nb_step": [_STATUS, _POINTER, _INT, _POINTER],
    "nb_finalize": [None, _POINTER],
    "nb_read": [_STATUS, _POINTER, _POINTER, _TEXT, _ARRAY],
    "nb_copy": [_STATUS, _POINTER, _POINTER, _TEXT, _ARRAY],
    "nb_release": [None, _POINTER],
    "nb_get": [_STATUS, _POINTER, _TEXT, _ARRAY],
    "nb_set": [_STATUS, _POINTER, _TEXT, _ARRAY],
    "nb_reset": [_STATUS, _POINTER, _INT],
    "nb_save": [_STATUS, _POINTER, _POINTER, _INT, _POINTER],
    "nb_load": [_STATUS, _POINTER, _POINTER, _INT],
    "nb_ridge": [_STATUS, _POINTER, _ARRAY, _ARRAY, ctypes.c_double, _ARRAY, _ARRAY],
    "nb_plan": [_STATUS, _POINTER, _TEXT, _POINTER],
    "nb_describe": [_STATUS, _POINTER, _POINTER],
    "nb_error": [_TEXT, _POINTER],
    "nb_schema": [_TEXT, _TEXT],
    "nb_version": [_TEXT],
}


@functools.cache
def library() -> ctypes.CDLL:
    """The plugin, loaded on first use. Its calls release the interpreter's lock."""
    path = library_path()
    point_at_nvidia_wheels()
    try:
        plugin = ctypes.CDLL(str(path))
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(plugin, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as cause:
        raise FileError(f"cannot load {path}: {cause}") from None
    return plugin


def version() -> str:
    return str(library().nb_version().decode())


def schema(name: str = "config") -> dict[str, Any]:
    """The JSON Schema "config", "options" or "description", or the catalogue, "models"."""
    text = library().nb_schema(name.encode())
    if text is None:
        raise InvalidError(f"there is no schema '{name}'; choose from: config, options, description, models")
    return dict(json.loads(text))
