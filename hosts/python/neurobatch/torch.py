"""A batch as a PyTorch module."""

from collections.abc import Sequence
from typing import Any, Unpack

import torch

from ._config import Source
from ._differentiable import Differentiable
from ._handle import Options
from ._settings import Settings


def _empty(shape: Sequence[int], like: torch.Tensor) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.float64 if like.dtype == torch.float64 else torch.float32, device=like.device)


class _Simulate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, function: Differentiable, run: int, *values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        context.function, context.run, context.call = function, run, object()
        context.save_for_backward(*values)
        results = [_empty(function.shape(name), values[0]) for name in function.outputs]
        function.forward(context.call, [value.detach() for value in values], run, results)
        dtype = values[0].dtype if values[0].is_floating_point() else torch.get_default_dtype()
        return tuple(result.to(dtype) for result in results)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *weights: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        values = [value.detach() for value in context.saved_tensors]
        weighed = [weight.detach() for weight in weights]
        slopes = [_empty(value.shape, value) for value in values]
        context.function.backward(context.call, values, context.run, weighed, slopes)
        return None, None, *slopes


class Simulation(torch.nn.Module):
    """Takes a tensor for each of `inputs`, shaped as `batch[name]`, and gives a tuple with one for each of `outputs`.

    Inputs are parameters, initial values and input series; outputs are measures and scores, after the duration.
    """

    def __init__(
        self,
        config: Source,
        inputs: str | Sequence[str],
        outputs: str | Sequence[str],
        *,
        set: Settings | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        self._function = Differentiable(config, inputs, outputs, set, options)

    def forward(self, *values: torch.Tensor, run: int = 0) -> tuple[torch.Tensor, ...]:
        """`run` selects the noise."""
        self._function.check(values)
        return tuple(_Simulate.apply(self._function, run, *values))
