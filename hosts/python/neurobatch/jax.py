"""A batch as a JAX function."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import jax
import numpy as np

from ._config import Source
from ._differentiable import Differentiable
from ._handle import Options
from ._settings import Settings

Arrays = tuple[Any, ...]


def _on_host(method: Callable[..., list[Any]], like: Arrays, run: Any, values: Arrays, *more: Arrays) -> Arrays:
    def call(run: Any, values: Arrays, *more: Arrays) -> Arrays:
        given = [np.asarray(value) for value in values]
        identity = int(run), [(value.dtype, value.tobytes()) for value in given]
        results = method(identity, given, int(run), *([np.asarray(array) for array in arrays] for arrays in more))
        return tuple(result.astype(wanted.dtype) for result, wanted in zip(results, like, strict=True))

    shapes = tuple(jax.ShapeDtypeStruct(array.shape, array.dtype) for array in like)
    return tuple(jax.pure_callback(call, shapes, run, values, *more, vmap_method="sequential"))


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
    function = Differentiable(config, inputs, outputs, set, options)

    def forward(run: Any, values: Arrays) -> Arrays:
        like = tuple(jax.ShapeDtypeStruct(function.shape(name), values[0].dtype) for name in function.outputs)
        return _on_host(function.forward, like, run, values)

    def backward(saved: tuple[Any, Arrays], weights: Arrays) -> tuple[None, Arrays]:
        run, values = saved
        return None, _on_host(function.backward, values, run, values, weights)

    differentiable = jax.custom_vjp(forward)
    differentiable.defvjp(lambda run, values: (forward(run, values), (run, values)), backward)

    def simulate(*values: Any, run: Any = 0) -> Arrays:
        arrays = tuple(jax.numpy.asarray(value) * 1.0 for value in values)
        function.check(arrays)
        return tuple(differentiable(run, arrays))

    return simulate
