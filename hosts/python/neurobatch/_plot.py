"""A picture of a result."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import xarray as xr

from ._errors import Error, InvalidError
from ._open import PathName
from ._open import open as open_result
from ._plot_measures import choose_axes, draw_measure
from ._plot_records import draw_raster, draw_traces
from ._plot_style import Scale
from ._unstack import axes_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANEL_INCHES = (4.8, 3.6)
_COLUMNS = 3


def _pyplot() -> Any:
    try:
        import matplotlib.pyplot as pyplot
    except ImportError:
        raise Error("plotting needs matplotlib; install it with: pip install matplotlib") from None
    return pyplot


def _choose_names(result: xr.Dataset, names: Sequence[str]) -> Sequence[str]:
    known = [str(name) for name in result.data_vars]
    for name in names:
        if name not in known:
            raise InvalidError(f"the result has no '{name}'; choose from: {', '.join(known)}")
    usual = [
        name
        for kind in ("record", "spikes", "measure", "readout")
        for name in sorted(known)
        if result[name].attrs.get("kind") == kind and not name.endswith(".weights")
    ]
    return names or usual or ["status"]


def plot(
    result: xr.Dataset | PathName | Sequence[PathName],
    *names: str,
    simulations: Sequence[int] | None = None,
    neurons: Sequence[int] | None = None,
    over: str | Sequence[str] | None = None,
    scale: Scale | None = None,
) -> "Figure":
    """Draws the named outputs of a result or a store, or all of them, and returns matplotlib's figure.

    Traces and rasters show `simulations`, by default a few from across the batch. A measure is drawn over the one
    or two axes or swept targets of `over`, by default the longest axes that sweep something, and is averaged over
    the other axes and over its elements. `neurons` keeps only these, everywhere. `scale` is that of the measures: by
    default "log" for one that spans decades, as a loss does, and otherwise "linear".
    """
    if scale not in (None, "linear", "log"):
        raise InvalidError(f"`scale` is 'linear' or 'log', not {scale!r}")
    if not isinstance(result, xr.Dataset):
        result = open_result(result)
    axes = choose_axes(result, axes_of(result), [over] if isinstance(over, str) else over)
    chosen = _choose_names(result, names)
    rows = math.ceil(len(chosen) / _COLUMNS)
    columns = math.ceil(len(chosen) / rows)
    pyplot = _pyplot()
    width = _PANEL_INCHES[0] * max(columns, 1.4)
    from ._plot_figure import ResultFigure

    size = (width, _PANEL_INCHES[1] * rows)
    figure: Figure = pyplot.figure(FigureClass=ResultFigure, figsize=size, layout="constrained")
    try:
        for name, panel in zip(chosen, figure.subfigures(rows, columns, squeeze=False).flat, strict=False):
            kind = result[name].attrs.get("kind")
            if kind in ("record", "spikes"):
                (draw_traces if kind == "record" else draw_raster)(panel, result, name, simulations, neurons)
            else:
                draw_measure(panel, result, name, axes, neurons, scale)
    except BaseException:
        pyplot.close(figure)
        raise
    return figure
