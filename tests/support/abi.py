"""A bare ctypes host for libneurobatch, independent of the Python package."""

import ctypes as C
import json

import numpy as np

DTYPES = {1: "float32", 2: "float64", 3: "int32", 4: "int64"}


class Array(C.Structure):
    _fields_ = [
        ("data", C.c_void_p),
        ("dtype", C.c_int32),
        ("memory", C.c_int32),
        ("ndim", C.c_int64),
        ("shape", C.c_int64 * 6),
    ]


class Refused(Exception):
    def __init__(self, status: int, message: str):
        super().__init__(message)
        self.status = status


P, TEXT, INT, ARRAY = C.c_void_p, C.c_char_p, C.c_int64, C.POINTER(Array)
ARGUMENTS = {
    "nb_init": [C.c_int32, TEXT, P],
    "nb_configure": [P, TEXT],
    "nb_step": [P, INT, P],
    "nb_finalize": [P],
    "nb_read": [P, P, TEXT, ARRAY],
    "nb_copy": [P, P, TEXT, ARRAY],
    "nb_release": [P],
    "nb_get": [P, TEXT, ARRAY],
    "nb_set": [P, TEXT, ARRAY],
    "nb_reset": [P, INT],
    "nb_save": [P, P, INT, P],
    "nb_load": [P, P, INT],
    "nb_ridge": [P, ARRAY, ARRAY, C.c_double, ARRAY, ARRAY],
    "nb_plan": [P, TEXT, P],
    "nb_describe": [P, P],
    "nb_error": [P],
}


def wrap(values: np.ndarray) -> Array:
    code = next(k for k, name in DTYPES.items() if name == values.dtype.name)
    return Array(values.ctypes.data, code, 0, values.ndim, (C.c_int64 * 6)(*values.shape))


def encode(config: dict | str | bytes) -> bytes:
    text = json.dumps(config) if isinstance(config, dict) else config
    return text.encode() if isinstance(text, str) else text


class Batch:
    def __init__(self, library: str, **options: object):
        self.lib, self.handle = C.CDLL(library), P()
        for name, arguments in ARGUMENTS.items():
            if hasattr(self.lib, name):
                getattr(self.lib, name).argtypes = arguments
        self.lib.nb_error.restype = TEXT
        self.check(self.lib.nb_init(1, encode(options), C.byref(self.handle)))

    def check(self, status: int) -> None:
        if status:
            raise Refused(status, self.lib.nb_error(self.handle).decode())

    def call(self, name: str, *arguments: object) -> None:
        self.check(getattr(self.lib, name)(self.handle, *arguments))

    def configure(self, config: dict | str | bytes) -> None:
        self.call("nb_configure", encode(config))

    def describe(self) -> dict:
        text = TEXT()
        self.call("nb_describe", C.byref(text))
        return json.loads(text.value)

    def plan(self, config: dict | str | bytes) -> dict:
        text = TEXT()
        self.call("nb_plan", encode(config), C.byref(text))
        return json.loads(text.value)

    def step(self, ticks: int, names: tuple[str, ...] = ()) -> dict[str, np.ndarray]:
        """Advance, and return copies of the named records."""
        frame, records = P(), {}
        self.call("nb_step", ticks, C.byref(frame) if names else None)
        try:
            for name in names:
                view = Array()
                self.call("nb_read", frame, name.encode(), view)
                records[name] = copy = np.empty(view.shape[: view.ndim], DTYPES[view.dtype])
                if copy.size:
                    C.memmove(copy.ctypes.data, view.data, copy.nbytes)
        finally:
            self.lib.nb_release(frame)
        return records

    def get(self, name: str) -> np.ndarray:
        values = np.empty(self.describe()["arrays"][name]["shape"])
        self.call("nb_get", name.encode(), wrap(values))
        return values

    def set(self, name: str, values: object) -> None:
        values = np.array(values, np.float64, order="C")
        self.call("nb_set", name.encode(), wrap(values))

    def reset(self, run: int = 0) -> None:
        self.call("nb_reset", run)

    def save(self) -> bytes:
        size = INT()
        self.call("nb_save", None, 0, C.byref(size))
        buffer = C.create_string_buffer(size.value)
        self.call("nb_save", buffer, size.value, C.byref(size))
        return buffer.raw[: size.value]

    def load(self, saved: bytes) -> None:
        self.call("nb_load", saved, len(saved))

    def ridge(self, x: np.ndarray, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.ascontiguousarray(x), np.ascontiguousarray(y)
        weights, dual = np.empty((x.shape[1], y.shape[1])), np.empty(y.shape)
        self.call("nb_ridge", wrap(x), wrap(y), penalty, wrap(weights), wrap(dual))
        return weights, dual

    def close(self) -> None:
        self.lib.nb_finalize(self.handle)
        self.handle = P()
