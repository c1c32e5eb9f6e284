"""A measure over one or two axes of the batch."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ._errors import InvalidError
from ._plot_records import Numbers, keep_neurons

_LINES = 6  # more are drawn as a map, or averaged
_FEW = 30  # entries of an axis


@dataclass
class Direction:
    """An axis, and the coordinate by which it is drawn."""

    axis: str
    label: str
    places: np.ndarray  # of each simulation, among `values`
    values: np.ndarray

    @property
    def is_sampled(self) -> bool:
        steps = np.diff(self.values)
        return not ((steps > 0).all() or (steps < 0).all())

    @property
    def scale(self) -> str:
        values = self.values
        is_wide = len(values) > 2 and values.min() > 0 and values.max() > 30 * values.min()
        return "log" if is_wide and np.median(values) < values.max() / 5 else "linear"


def _direction(result: xr.Dataset, axis: dict[str, Any], target: str | None) -> Direction:
    indices = result["simulation"].values // axis["stride"] % axis["count"]
    present, firsts, places = np.unique(indices, return_index=True, return_inverse=True)
    if target in result.coords and np.array_equal(result[target].values[firsts][places], result[target].values):
        return Direction(axis["name"], str(target), places, result[target].values[firsts])
    return Direction(axis["name"], axis["name"], places, present)


def _directions_of(result: xr.Dataset, axis: dict[str, Any]) -> list[Direction]:
    """By each target that tells the axis's entries apart, or else by its indices."""
    directions = [_direction(result, axis, target) for target in axis["targets"]]
    telling = [d for d in directions if d.label in axis["targets"] and len(np.unique(d.values)) == len(d.values)]
    return telling or [_direction(result, axis, None)]


def choose_axes(result: xr.Dataset, axes: list[dict[str, Any]], over: Sequence[str] | None) -> list[Direction]:
    if over is not None:
        known = {axis["name"]: _directions_of(result, axis)[0] for axis in axes}
        known |= {target: _direction(result, axis, target) for axis in axes for target in axis["targets"]}
        if not 1 <= len(set(over)) == len(over) <= 2 or not set(over) <= set(known):
            raise InvalidError(f"a measure is drawn over one or two of: {', '.join(known) or 'nothing'}")
        return [known[name] for name in over]
    varied = [axis for axis in axes if len(_direction(result, axis, None).values) > 1]
    chosen = sorted([axis for axis in varied if axis["targets"]] or varied, key=lambda axis: -axis["count"])[:2]
    choices = [_directions_of(result, axis) for axis in chosen]
    if choices and len(choices[0]) > 1 and choices[0][0].is_sampled and len(choices[0][0].values) >= _FEW:
        return choices[0][:2]
    return [directions[0] for directions in choices]


def _mean_by(places: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """NaNs are left out."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(places[known], values[known], count) / np.bincount(places[known], minlength=count)


def _draw_lines(axes: Any, x: Direction, lines: dict[str, np.ndarray], title: str | None) -> None:
    is_dotted = x.is_sampled or len(x.values) < _FEW
    for label, line in lines.items():
        axes.plot(x.values, line, "." * is_dotted + "-" * (not x.is_sampled), label=label)
    axes.set(xlabel=x.label, xscale=x.scale)
    axes.spines[["top", "right"]].set_visible(False)
    if len(lines) > 1:
        axes.legend(title=title, frameon=False, fontsize="small")


def _draw_over_two(axes: Any, x: Direction, y: Direction, values: np.ndarray) -> None:
    if x.axis == y.axis:
        colours = _mean_by(x.places, len(x.values), values)
        image = axes.scatter(x.values, y.values, c=colours, s=np.clip(8000 / len(colours), 1, 25), linewidths=0)
    else:
        grid = _mean_by(y.places * len(x.values) + x.places, len(y.values) * len(x.values), values)
        grid = grid.reshape(len(y.values), -1)
        if len(y.values) <= _LINES and len(set(y.values)) == len(y.values):
            return _draw_lines(axes, x, {f"{at:.4g}": row for at, row in zip(y.values, grid, strict=True)}, y.label)
        columns, rows = np.argsort(x.values), np.argsort(y.values)
        image = axes.pcolormesh(_edges(x), _edges(y), grid[np.ix_(rows, columns)], rasterized=True)
    axes.set(xlabel=x.label, ylabel=y.label, xscale=x.scale, yscale=y.scale)
    axes.figure.colorbar(image)


def _edges(direction: Direction) -> np.ndarray:
    """Halfway between the values, on their scale."""
    is_log = direction.scale == "log"
    centres = np.sort(np.log(direction.values) if is_log else direction.values)
    padded = np.pad(centres, 1, "reflect", reflect_type="odd") if len(centres) > 1 else centres + np.arange(-1, 2)
    edges: np.ndarray = (padded[1:] + padded[:-1]) / 2
    return np.exp(edges) if is_log else edges


def _draw_elements(axes: Any, measure: xr.DataArray) -> None:
    """For a matrix, or a batch without axes."""
    measure = measure.mean([measure.dims[0], *measure.dims[3:]])
    if measure.ndim == 2:
        axes.figure.colorbar(axes.imshow(measure.values, aspect="auto", interpolation="nearest"))
        axes.set(ylabel=measure.dims[0], xlabel=measure.dims[1])
        axes.locator_params(integer=True, min_n_ticks=1)
    else:
        labels = measure[measure.dims[0]].values if measure.ndim else [0]
        axes.bar(np.arange(measure.size), measure.values.ravel())
        shown = slice(None, None, max(measure.size // 8, 1))
        axes.set_xticks(np.arange(measure.size)[shown], [f"{label:.4g}" for label in labels[shown]])
        axes.set_xlabel(measure.dims[0] if measure.ndim else "")


def _averaged_axes(result: xr.Dataset, directions: Sequence[Direction]) -> list[Hashable]:
    drawn = [direction.axis for direction in directions]
    axes = [axis for axis in result.attrs["axes"] if axis["name"] not in drawn]
    return [axis["name"] for axis in axes if len(_direction(result, axis, None).values) > 1]


def draw_measure(panel: Any, result: xr.Dataset, name: str, directions: list[Direction], neurons: Numbers) -> None:
    axes, measure = panel.subplots(), keep_neurons(result[name], neurons).transpose("simulation", ...)
    elements = [dim for dim in measure.dims[1:] if measure.sizes[dim] > 1]
    if not directions or len(elements) > 1:
        averaged = [*_averaged_axes(result, []), *(dim for dim in measure.dims[3:] if dim in elements)]
        _draw_elements(axes, measure)
    elif len(directions) == 1 and elements and measure.sizes[elements[0]] <= _LINES:
        averaged, x = _averaged_axes(result, directions), directions[0]
        columns = zip(measure[elements[0]].values, measure.values.reshape(len(measure), -1).T, strict=True)
        lines = {f"{label:.4g}": _mean_by(x.places, len(x.values), column) for label, column in columns}
        _draw_lines(axes, x, lines, str(elements[0]))
    else:
        averaged, x = _averaged_axes(result, directions) + elements, directions[0]
        values = measure.astype(float).mean(measure.dims[1:]).values
        if len(directions) == 1:
            _draw_lines(axes, x, {name: _mean_by(x.places, len(x.values), values)}, None)
        else:
            _draw_over_two(axes, x, directions[1], values)
    panel.suptitle(name + f", mean over {', '.join(map(str, averaged))}" * bool(averaged), wrap=True)
