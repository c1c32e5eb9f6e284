"""A batch as a function with a vector-Jacobian product, for PyTorch and JAX."""

import threading
from collections.abc import Sequence
from typing import Any

from ._batch import Batch
from ._config import Source
from ._errors import InvalidError
from ._handle import Options, warn
from ._settings import Settings
from ._source import describe_plan, read_config


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Differentiable:
    """The batch has the tape of one call, so going back through an earlier call runs that one again."""

    def __init__(
        self,
        source: Source,
        inputs: str | Sequence[str],
        outputs: str | Sequence[str],
        settings: Settings | None,
        options: Options,
    ) -> None:
        self.inputs, self.outputs = _listed(inputs), _listed(outputs)
        config = read_config(source, settings, options)
        describe_plan(config, options)  # which explains a mistake better than the JSON parser
        gradient = {"of": dict.fromkeys(self.outputs, 1), "wrt": self.inputs}
        if len(gradient["of"]) < len(self.outputs):
            raise InvalidError("an output is named twice; drop one")
        self._batch = Batch._quietly(config.with_document(config.document | {"gradient": gradient}, options), options)
        description = self._batch.describe()
        warn(description["warnings"])
        self._arrays = description["arrays"]
        self.is_on_gpu = self._batch.device != "cpu"
        self._lock = threading.Lock()
        self._last: object = None

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._arrays[name]["shape"])

    def check(self, values: Sequence[Any]) -> None:
        if len(values) != len(self.inputs):
            raise TypeError(f"give {len(self.inputs)} arrays, for {', '.join(self.inputs)}, and not {len(values)}")
        for name, value in zip(self.inputs, values, strict=True):
            if tuple(value.shape) != self.shape(name):
                raise InvalidError(f"'{name}' needs the shape {self.shape(name)}, but has {tuple(value.shape)}")

    def _simulate(self, call: object, values: Sequence[Any], run: int) -> None:
        self._last = None
        self._batch.reset(run)
        pairs = zip(self.inputs, values, strict=True)
        for name, value in sorted(pairs, key=lambda pair: self._arrays[pair[0]]["kind"] == "state"):
            self._batch[name] = value
        self._batch.step(record=False)
        self._last = call

    def forward(self, call: object, values: Sequence[Any], run: int, out: Sequence[Any]) -> None:
        """`call` is equal for two calls only if their values and runs are."""
        with self._lock:
            self._simulate(call, values, run)
            for name, array in zip(self.outputs, out, strict=True):
                self._batch.get(name, out=array)

    def backward(
        self, call: object, values: Sequence[Any], run: int, weights: Sequence[Any], out: Sequence[Any]
    ) -> None:
        with self._lock:
            if call != self._last:
                self._simulate(call, values, run)
            for name, weight in zip(self.outputs, weights, strict=True):
                self._batch[f"grad.{name}"] = weight
            for name, array in zip(self.inputs, out, strict=True):
                self._batch.get(f"grad.{name}", out=array)
