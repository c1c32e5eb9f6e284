"""The words and scales that all pictures share."""

from typing import Any, Literal

import numpy as np
import xarray as xr

Scale = Literal["linear", "log"]

FAILURE_COLOUR = "firebrick"


def plain(text: object) -> str:
    """Between dollar signs, matplotlib would read mathematics."""
    return str(text).replace("$", r"\$")


def with_unit(name: str, array: xr.DataArray) -> str:
    return plain(f"{name} ({array.attrs['unit']})" if array.attrs.get("unit") else name)


def failed_simulations(result: xr.Dataset) -> np.ndarray:
    return result["simulation"].values[result["status"].values != 0] if "status" in result else np.empty(0, int)


def note_failures(axes: Any, result: xr.Dataset) -> None:
    if failed := len(failed_simulations(result)):
        note = f"{failed} of {result.sizes['simulation']} simulations failed, and are left out"
        axes.set_title(note, loc="left", fontsize="x-small", color=FAILURE_COLOUR, pad=2)


def tidy_log_ticks(axis: Any) -> None:
    """Over a decade or two, matplotlib labels minor ticks too, and they run into each other."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() != "log" or high > 1000 * low:
        return
    if high > 8 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if high > 40 * low else (1, 2, 5)))
    else:
        axis.set_major_locator(ticker.MaxNLocator(4))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:.4g}"))
    axis.set_minor_formatter(ticker.NullFormatter())
