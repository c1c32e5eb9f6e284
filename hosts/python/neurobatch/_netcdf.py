"""Lets `result.to_netcdf()` work. netCDF has no attribute that is a truth value, or a list of objects.

Programs read those attributes as they are, xarray has no hook for encoding them, and its comparisons tell a subclass
from a Dataset. So the method itself is wrapped. Whatever is no result passes through untouched.
"""

import functools
import json
from collections.abc import Callable
from typing import Any

import xarray as xr

_ENCODERS: dict[str, Callable[[Any], Any]] = {"complete": int}
_ENCODERS |= dict.fromkeys(["axes", "earlier_runs", "columns"], json.dumps)


def _encoded(result: Any) -> Any:
    result = result.copy(deep=False)
    for owner in [result, *getattr(result, "variables", {}).values()]:
        wanted = [key for key in _ENCODERS if isinstance(owner.attrs.get(key), bool | list)]
        owner.attrs = owner.attrs | {key: _ENCODERS[key](owner.attrs[key]) for key in wanted}
    return result


def _wrap(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def to_netcdf(self: Any, *arguments: Any, **keywords: Any) -> Any:
        is_ours = "neurobatch_format" in self.attrs or str(self.attrs.get("kind")) == "spikes"
        return method(_encoded(self) if is_ours else self, *arguments, **keywords)

    return to_netcdf


def install() -> None:
    for kind in xr.Dataset, xr.DataArray:
        kind.to_netcdf = _wrap(kind.to_netcdf)  # type: ignore[method-assign]
