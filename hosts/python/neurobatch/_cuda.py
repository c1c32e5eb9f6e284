"""The little of CUDA's driver that a host needs: how many cards there are, and a stream for other libraries' arrays."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator

from ._errors import DeviceError

_API_VERSION = 12000
_NON_BLOCKING = 1


@functools.cache
def _function(name: str) -> Callable[..., int]:
    """Asked for by version, since the plain symbols have the oldest signatures."""
    address = ctypes.c_void_p()
    try:
        search = ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2
    except (OSError, AttributeError) as cause:
        raise DeviceError(f"the array is on a GPU, but there is no driver for CUDA 12 or later: {cause}") from None
    search(name.encode(), ctypes.byref(address), _API_VERSION, ctypes.c_uint64(0), ctypes.byref(ctypes.c_int()))
    if not address.value:
        raise DeviceError(f"the NVIDIA driver lacks {name}; install version 525 or later")
    return ctypes.CFUNCTYPE(ctypes.c_int)(address.value)


def _call(name: str, *arguments: object) -> None:
    if result := _function(name)(*arguments):
        raise DeviceError(f"the GPU failed in {name}, with CUresult {result}; nvidia-smi shows its state")


class Stream:
    """In a card's primary context, which the plugin, PyTorch, JAX and CuPy all share."""

    def __init__(self, card: int) -> None:
        device, self._context, self._stream = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
        _call("cuInit", 0)
        _call("cuDeviceGet", ctypes.byref(device), card)
        _call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), device)
        with self._current():
            _call("cuStreamCreate", ctypes.byref(self._stream), _NON_BLOCKING)
        self.number = self._stream.value

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        _call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent", ctypes.byref(ctypes.c_void_p()))

    def synchronize(self) -> None:
        with self._current():
            _call("cuStreamSynchronize", self._stream)

    def wait_for(self, other: int) -> None:
        """Another library's stream on the same card."""
        with self._current():
            _call("cuStreamSynchronize", ctypes.c_void_p(other))

    def copy(self, to: int, source: int, size: int) -> None:
        with self._current():
            _call("cuMemcpyAsync", ctypes.c_void_p(to), ctypes.c_void_p(source), ctypes.c_size_t(size), self._stream)
        self.synchronize()


@functools.cache
def stream_on(card: int) -> Stream:
    return Stream(card)


def card_count() -> int:
    count = ctypes.c_int()
    with contextlib.suppress(DeviceError):
        _call("cuInit", 0)
        _call("cuDeviceGetCount", ctypes.byref(count))
    return count.value
