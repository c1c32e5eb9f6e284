"""How the peers are timed."""

import time
from collections.abc import Callable
from typing import Any


def median_seconds(call: Callable[..., Any], *arguments: Any) -> tuple[float, float]:
    """The median of three calls after a warm-up, until the result is a number on the host; and that number."""
    times = []
    for _ in range(4):
        begin = time.perf_counter()
        value = float(call(*arguments))
        times.append(time.perf_counter() - begin)
    return sorted(times[1:])[1], value
