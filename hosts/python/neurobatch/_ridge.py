"""Ridge regression, without a configuration."""

import functools
import os
from typing import Any, Unpack

from . import _arrays, _dlpack
from ._errors import InvalidError
from ._handle import Handle, Options, warn
from ._units import refuse_units


@functools.lru_cache(maxsize=1)
def _handle(process: int, options: tuple[tuple[str, Any], ...]) -> Handle:
    """Kept for the next call, since a GPU's solvers take long to start. A forked child gets its own."""
    handle = Handle(dict(options))
    warn(handle.describe()["warnings"])
    return handle


def _device_of(*arrays: Any) -> str | None:
    cards = [_dlpack.card_of(array) for array in arrays if _dlpack.is_foreign(array)]
    return next((f"cuda:{card}" for card in cards if card is not None), None)


def ridge(x: Any, y: Any, penalty: float, *, dual: bool = False, **options: Unpack[Options]) -> Any:
    """The weights `w` that minimise |y - x w|^2 + penalty |w|^2, worked out in float64.

    `x` is [samples, features], and `y` is [samples, targets] or [samples]. The result is an array of the library
    and device of `x`; arrays on a GPU are solved there. With `dual`, it is the pair of `w` and
    (x x^T + penalty I)^-1 y.
    """
    refuse_units([penalty, *options.values()], "the penalty or an option")
    options["device"] = options.get("device") or _device_of(x, y)
    features, targets = _arrays.source(x, "x"), _arrays.source(y, "y")
    if features.ndim != 2 or targets.ndim not in (1, 2):
        raise InvalidError(
            f"x has the shape {features.shape[: features.ndim]} and y {targets.shape[: targets.ndim]}; "
            "give [samples, features], and [samples, targets] or [samples]"
        )
    columns = targets.shape[1 : targets.ndim]
    rows = [features.shape[1], features.shape[0]] if dual else [features.shape[1]]
    results, arrays = zip(*(_arrays.destination([count, *columns], "float64", like=x) for count in rows), strict=True)
    if not columns:
        for array in (targets, *arrays):
            array.ndim, array.shape[1] = 2, 1
    handle = _handle(os.getpid(), tuple(options.items()))
    handle.call("nb_ridge", features, targets, float(penalty), arrays[0], arrays[1] if dual else None)
    return results if dual else results[0]
