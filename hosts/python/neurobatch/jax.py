"""A batch as a JAX function."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from ._arrays import lend_cuda
from ._config import Source
from ._cuda import stream_on
from ._differentiable import Differentiable
from ._dlpack import card_of
from ._handle import Options
from ._settings import Settings

Arrays = tuple[Any, ...]


def _address(buffer: Any) -> int:
    return int(buffer.__cuda_array_interface__["data"][0])


class _Buffers:
    """XLA's buffers in one callback. They pass through the host only between a GPU and a batch on the CPU."""

    def __init__(self, context: Any, first: Any, function: Differentiable) -> None:
        card = card_of(first)
        self._stream = None if card is None else stream_on(card)
        self._are_shared = function.is_on_gpu
        if self._stream:
            self._stream.wait_for(context.stream)

    def on_host(self, buffer: Any) -> np.ndarray:
        if not self._stream:
            return np.asarray(buffer)
        values = np.empty(buffer.shape, buffer.dtype)
        self._stream.copy(values.ctypes.data, _address(buffer), values.nbytes)
        return values

    def fill(self, buffer: Any, values: np.ndarray) -> None:
        if self._stream:
            self._stream.copy(_address(buffer), values.ctypes.data, values.nbytes)
        else:
            np.asarray(buffer)[...] = values

    def lent(self, buffers: Arrays) -> list[Any]:
        if self._stream and self._are_shared:
            return [lend_cuda(buffer, _address(buffer)) for buffer in buffers]
        return [self.on_host(buffer) for buffer in buffers]

    def take_back(self, buffers: Arrays, lent: list[Any]) -> None:
        if self._stream and not self._are_shared:
            for buffer, values in zip(buffers, lent, strict=True):
                self.fill(buffer, values)


def _as_float(value: Any) -> Any:
    array = jax.numpy.asarray(value) * 1.0
    return array if array.dtype.itemsize >= 4 else array.astype(np.float32)


def simulation(
    config: Source,
    inputs: str | Sequence[str],
    outputs: str | Sequence[str],
    *,
    set: Settings | None = None,
    **options: Unpack[Options],
) -> Callable[..., Arrays]:
    """A function for `jit` and `grad`, from an array for each of `inputs` to a tuple with one for each of `outputs`.

    Inputs are parameters, initial values and input series, shaped as `batch[name]`; outputs are measures and scores,
    after the duration. The function's keyword `run` selects the noise.
    """
    function, calls = Differentiable(config, inputs, outputs, set, options), itertools.count()

    def simulate_into(context: Any, out: tuple[Any, Arrays], run: Any, values: Arrays) -> None:
        buffers, call = _Buffers(context, run, function), next(calls) % 2**31
        results = buffers.lent(out[1])
        function.forward(call, buffers.lent(values), int(buffers.on_host(run)), results)
        buffers.take_back(out[1], results)
        buffers.fill(out[0], np.array(call, np.int32))

    def go_back_into(context: Any, out: Arrays, call: Any, run: Any, values: Arrays, weights: Arrays) -> None:
        buffers = _Buffers(context, run, function)
        slopes, numbers = buffers.lent(out), [int(buffers.on_host(number)) for number in (call, run)]
        function.backward(numbers[0], buffers.lent(values), numbers[1], buffers.lent(weights), slopes)
        buffers.take_back(out, slopes)

    def forward(run: Any, values: Arrays) -> tuple[Arrays, Any]:
        shapes = tuple(jax.ShapeDtypeStruct(function.shape(name), values[0].dtype) for name in function.outputs)
        wanted = jax.ShapeDtypeStruct((), np.int32), shapes
        call, results = buffer_callback(simulate_into, wanted, vmap_method="sequential")(run, values)
        return results, (call, run, values)

    def backward(saved: tuple[Any, Any, Arrays], weights: Arrays) -> tuple[None, Arrays]:
        shapes = tuple(jax.ShapeDtypeStruct(value.shape, value.dtype) for value in saved[2])
        return None, buffer_callback(go_back_into, shapes, vmap_method="sequential")(*saved, weights)

    differentiable = jax.custom_vjp(lambda run, values: forward(run, values)[0])
    differentiable.defvjp(forward, backward)

    def simulate(*values: Any, run: Any = 0) -> Arrays:
        arrays = tuple(_as_float(value) for value in values)
        function.check(arrays)
        return tuple(differentiable(jax.numpy.asarray(run), arrays))

    return simulate
