"""How the peers are timed."""

import statistics
import time
from collections.abc import Callable
from typing import Any

ENOUGH_SECONDS = 2


def median_of(timed: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    """Of calls that give their seconds and a result: three after a warm-up, or fewer if they are slow."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 4 and sum(times) < ENOUGH_SECONDS):
        seconds, value = timed()
        times.append(seconds)
    return statistics.median(times[1:]), value


def median_seconds(call: Callable[..., Any], *arguments: Any) -> tuple[float, float]:
    """Until the call's result is a number on the host; and that number."""

    def timed() -> tuple[float, float]:
        begin = time.perf_counter()
        value = float(call(*arguments))
        return time.perf_counter() - begin, value

    return median_of(timed)
