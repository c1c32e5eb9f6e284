"""The warning about failed simulations."""

import contextlib
import math
import time
from collections.abc import Callable

import numpy as np
import xarray as xr

from ._batch import Batch
from ._errors import Error
from ._handle import Options, warn
from ._request import Request

_FLAGS = {
    1: "a state became infinite or NaN",
    2: "an input was read where it has no value, or a train is negative",
    4: "a delay is out of range",
}
_NOT_FINITE = 1
_MOST_NAMED, _MOST_ITEMS = 4, 1 << 26
_QUICK_SECONDS = 0.1


def _bad_states(batch: Batch) -> str | None:
    names = []
    for name, array in batch.describe()["arrays"].items():
        if array["kind"] == "state" and (items := math.prod(array["shape"])) <= _MOST_ITEMS:
            for index in np.argwhere(~np.isfinite(batch[name][0]))[:1]:
                names.append(f"{name}[{','.join(map(str, index))}]" if items > 1 else name)
    return f"{' and '.join(names[:_MOST_NAMED])} went first, at t = {batch.time:.12g}" if names else None


def _step_to_failure(batch: Batch, left: int, deadline: float) -> bool:
    """Steps grow until one fails, and then shrink."""
    ticks, is_near = 1, False
    while left and (is_near or time.monotonic() < deadline):
        ticks, start, saved = min(ticks, left), time.monotonic(), batch.save()
        batch.step(ticks, record=False)
        if not batch["status"][0] & _NOT_FINITE:
            left -= ticks
            ticks *= 2 if not is_near and time.monotonic() - start < _QUICK_SECONDS else 1
        elif ticks == 1:
            return True
        else:
            batch.load(saved)
            left, ticks, is_near = ticks, ticks // 2, True
    return False


def first_bad_states(request: Request, options: Options, position: int, seconds: float) -> str | None:
    """Runs one simulation again, for at most about that long. The result is whole by now, and no error may lose it."""
    with contextlib.suppress(Error), Batch._quietly(request.cut_to(range(position, position + 1)), options) as batch:
        if states := _bad_states(batch):
            return states
        if _step_to_failure(batch, request.ticks, time.monotonic() + seconds):
            return _bad_states(batch)
    return None


def warn_of_failures(status: xr.DataArray, replay: Callable[[int], str | None]) -> None:
    flags, numbers = status.values, status["simulation"].values
    failed = np.flatnonzero(flags)
    if not failed.size:
        return
    causes = "; ".join(f"status {flag}: {cause}" for flag, cause in _FLAGS.items() if (flags & flag).any())
    message = f"{failed.size} of {flags.size} simulations failed, number {numbers[failed[0]]} first ({causes})"
    for position in np.flatnonzero(flags & _NOT_FINITE)[:1]:
        if states := replay(int(position)):
            message += f"; in number {numbers[position]}, {states}"
    warn([message])
