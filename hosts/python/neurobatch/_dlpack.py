"""Arrays of other libraries, such as PyTorch, JAX and CuPy, lent through DLPack."""

import contextlib
import ctypes
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._cuda import stream_on
from ._errors import InvalidError

_ON_HOST = {1, 3}  # kDLCPU, kDLCUDAHost
_ON_CUDA = {2, 13}  # kDLCUDA, kDLCUDAManaged
_READ_ONLY, _IS_COPY = 1, 2
_DTYPES = {(0, 32): "int32", (0, 64): "int64", (2, 32): "float32", (2, 64): "float64"}
_COMPLEX = 5


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


class _Versioned(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    ]


# Prototypes of our own: those on ctypes.pythonapi are shared with every other module.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass
class Loan:
    """An array's memory, with no work pending on it. It is valid while `capsule` lives."""

    capsule: object
    address: int
    shape: list[int]
    dtype: str | None  # None for those that the plugin lacks
    on_cuda: bool
    is_contiguous: bool
    is_writable: bool


def is_foreign(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | np.generic)


def _library_name(array: Any) -> str | None:
    """Subclasses may live anywhere, and JAX's arrays are jaxlib's."""
    packages = [kind.__module__.partition(".")[0] for kind in type(array).__mro__]
    return next((name for name in ("torch", "cupy", "jax") if name in packages or f"{name}lib" in packages), None)


def _namespace(array: Any) -> Any:
    if (name := _library_name(array)) in ("torch", "cupy"):
        return sys.modules[name]
    if not hasattr(array, "__array_namespace__"):
        raise InvalidError(f"cannot make an array like a {type(array).__name__}; give a contiguous one of floats")
    return array.__array_namespace__()


def card_of(array: Any) -> int | None:
    """The GPU that holds the array; None for the host."""
    kind, card = array.__dlpack_device__()
    if kind not in _ON_HOST and kind not in _ON_CUDA:
        raise InvalidError(f"the array is on a device that is not CUDA's (DLPack type {int(kind)}); move it to the CPU")
    return int(card) if kind in _ON_CUDA else None


def _on_its_card(array: Any) -> contextlib.AbstractContextManager[Any]:
    """PyTorch and CuPy look for the streams and memory of the current card."""
    name = _library_name(array)
    if name == "torch" and array.is_cuda:
        return sys.modules[name].cuda.device(array.device)  # type: ignore[no-any-return]
    return array.device if name == "cupy" else contextlib.nullcontext()


def _export(array: Any, card: int | None) -> object:
    """The producer makes our stream wait for the array, so waiting for the stream is enough."""
    stream = None if card is None else stream_on(card)
    number = stream.number if stream else None
    with _on_its_card(array):
        try:
            capsule = array.__dlpack__(stream=number, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            capsule = array.__dlpack__(stream=number)
    if stream:
        stream.synchronize()
    return capsule


def _is_contiguous(tensor: _Tensor) -> bool:
    expected = 1
    for axis in reversed(range(tensor.ndim) if tensor.strides else []):
        if tensor.shape[axis] > 1 and tensor.strides[axis] != expected:
            return False
        expected *= tensor.shape[axis]
    return True


def borrow(array: Any) -> Loan:
    """The capsule is never consumed, so its destructor hands the memory back."""
    if _library_name(array) == "torch":
        array = array.detach().resolve_neg()
    card = card_of(array)
    capsule = _export(array, card)
    name = _capsule_name(capsule)
    address, flags = _capsule_pointer(capsule, name), 0
    if name == b"dltensor_versioned":
        versioned = _Versioned.from_address(address)
        tensor, flags = versioned.tensor, versioned.flags
    else:
        tensor = _Tensor.from_address(address)
    if tensor.code == _COMPLEX:
        raise InvalidError("the array holds complex numbers, where real ones are needed")
    return Loan(
        capsule,
        address=(tensor.data or 0) + tensor.byte_offset,
        shape=tensor.shape[: tensor.ndim],
        dtype=_DTYPES.get((tensor.code, tensor.bits)) if tensor.lanes == 1 else None,
        on_cuda=card is not None,
        is_contiguous=_is_contiguous(tensor),
        is_writable=not flags & (_READ_ONLY | _IS_COPY) and _library_name(array) != "jax",
    )


def empty_like(array: Any, shape: list[int], dtype: str) -> Any:
    """A new array of the same library, on the same device. JAX narrows to 32 bits unless told otherwise."""
    name, namespace = _library_name(array), _namespace(array)
    if name == "cupy":
        with array.device:
            return namespace.empty(shape, dtype)
    chosen = sys.modules["jax"].dtypes.canonicalize_dtype(dtype) if name == "jax" else getattr(namespace, dtype)
    return namespace.empty(tuple(shape), dtype=chosen, device=array.device)


def contiguous_copy(array: Any, shape: list[int], dtype: str) -> Any:
    """Made by the array's own library, so that it stays on its device."""
    if _library_name(array) == "jax":
        return array.astype(sys.modules["jax"].dtypes.canonicalize_dtype(dtype)).reshape(-1).reshape(shape)
    copy = empty_like(array, shape, dtype)
    with _on_its_card(array):
        copy[...] = array
    return copy


def convert_like(array: Any, values: np.ndarray) -> Any:
    """`values` in the library of `array`, on its device, and in float32 unless it is float64."""
    values = values if "float64" in str(array.dtype) else values.astype(np.float32)
    if _library_name(array) == "cupy":
        with array.device:
            return _namespace(array).asarray(values)
    return _namespace(array).asarray(values, device=array.device)
