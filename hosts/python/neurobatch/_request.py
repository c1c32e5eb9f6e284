"""A checked configuration that is to be run to its end."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._batch import ticks_of
from ._config import Config
from ._dataset import sample_ticks
from ._errors import InvalidError
from ._handle import Description, Options
from ._source import describe_plan


@dataclass(frozen=True)
class Listener:
    """Hears of a run. `progress` gets the fraction that is done, and may raise to stop it."""

    progress: Callable[[float], None]
    warnings: Callable[[Iterable[str]], None]


@dataclass(frozen=True)
class Request:
    """It can be sent to another process."""

    given: Config
    duration: float | None
    config: Config  # with the duration
    options: Options
    plan: Description  # on the CPU, since this process may have no other device

    @classmethod
    def read(cls, given: Config, duration: float | None, options: Options) -> "Request":
        on_cpu: Options = {**options, "device": "cpu"}
        config = given
        plan = describe_plan(config, on_cpu)
        if duration is not None:
            config = given.replace(duration=duration)
            plan = describe_plan(config, on_cpu)
            ticks_of(duration, plan["dt"])  # for its warning
        if "duration_ticks" not in plan:
            raise InvalidError("the configuration has no 'duration'; add one, or give `duration`")
        return cls(given, duration, config, options, plan)

    @property
    def ticks(self) -> int:
        return int(self.plan["duration_ticks"])

    @property
    def simulations(self) -> int:
        return int(self.plan["simulations"])

    @property
    def attributes(self) -> dict[str, Any]:
        text = self.config.text.decode("utf-8-sig")
        return {"configuration": text, "digest": self.plan["digest"], "ticks": self.ticks}

    def shard(self, index: int, count: int) -> range:
        """Positions among the held simulations, as --shard cuts them."""
        return range(index * self.simulations // count, (index + 1) * self.simulations // count)

    def cut_to(self, positions: range) -> Config:
        if len(positions) == self.simulations:
            return self.config
        if "only" in self.plan:
            return self.config.replace(only=self.plan["only"][positions.start : positions.stop])
        first = self.plan["slice"][0]
        return self.config.replace(slice=[first + positions.start, first + positions.stop])

    def result_bytes(self) -> int:
        """Without the spikes, whose number nobody knows."""
        columns = [column["texts"] for axis in self.plan["axes"] for column in axis.get("labels", [])]
        total = sum(4 * self.simulations * max(map(len, texts)) for texts in columns)
        for name, array in self.plan["result"]["arrays"].items():
            record = self.plan["arrays"].get(array.get("record", name), {})
            if array["kind"] != "text" and record.get("kind") != "spikes":
                shape = [len(sample_ticks(record, self.ticks)) if size < 0 else size for size in array["shape"]]
                total += math.prod(shape) * np.dtype(array["dtype"]).itemsize
        return int(total)
