"""A measure over one or two axes of the batch."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ._errors import InvalidError
from ._plot_records import Numbers, keep_neurons
from ._plot_style import Scale, note_failures, plain, tidy_log_ticks, with_unit

_LINES = 6  # more are drawn as a map, or averaged
_FEW = 30  # entries of an axis


@dataclass
class Direction:
    """An axis, and the coordinate by which it is drawn."""

    axis: str
    label: str
    places: np.ndarray  # of each simulation, among `values`
    values: np.ndarray
    texts: Sequence[str] = ()  # of an axis that is drawn by its labels

    @property
    def is_sampled(self) -> bool:
        steps = np.diff(self.values)
        return not ((steps > 0).all() or (steps < 0).all())

    @property
    def scale(self) -> Scale:
        values = self.values
        is_wide = len(values) > 2 and values.min() > 0 and values.max() > 30 * values.min()
        return "log" if is_wide and np.median(values) < values.max() / 5 and not self.texts else "linear"

    def mark(self, axis: Any) -> None:
        """Labels one of matplotlib's axes, after the drawing."""
        axis.set_label_text(plain(self.label))
        tidy_log_ticks(axis)
        if self.texts:
            is_crowded = axis.axis_name == "x" and len(self.texts) * max(map(len, self.texts)) > 45
            style = {"rotation": 45, "ha": "right", "fontsize": "small"} if is_crowded else {}
            step = -(-len(self.texts) // _FEW)
            axis.set_ticks(self.values[::step], self.texts[::step], **style)


def _direction(result: xr.Dataset, axis: dict[str, Any], target: str | None) -> Direction:
    indices = result["simulation"].values // axis["stride"] % axis["count"]
    present, firsts, places = np.unique(indices, return_index=True, return_inverse=True)
    if target in result.coords and np.array_equal(result[target].values[firsts][places], result[target].values):
        values = result[target].values[firsts]
        if values.dtype.kind in "UO":
            return Direction(axis["name"], str(target), places, present, [plain(text[:30]) for text in values])
        return Direction(axis["name"], str(target), places, values)
    return Direction(axis["name"], axis["name"], places, present)


def _directions_of(result: xr.Dataset, axis: dict[str, Any]) -> list[Direction]:
    """By a few labels or by each target that tell the axis's entries apart, or else by its indices."""
    for labelled in (_direction(result, axis, name) for name in axis.get("labels", [])):
        if len(set(labelled.texts)) == len(labelled.values) < _FEW:
            return [labelled]
    directions = [_direction(result, axis, target) for target in axis["targets"]]
    telling = [d for d in directions if d.label in axis["targets"] and len(np.unique(d.values)) == len(d.values)]
    return telling or [_direction(result, axis, None)]


def choose_axes(result: xr.Dataset, axes: list[dict[str, Any]], over: Sequence[str] | None) -> list[Direction]:
    if over is not None:
        known = {axis["name"]: _directions_of(result, axis)[0] for axis in axes}
        for axis in axes:
            known |= {name: _direction(result, axis, name) for name in axis["targets"] + axis.get("labels", [])}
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


def _log_floor(values: np.ndarray, scale: Scale | None) -> float | None:
    """The low end of a logarithmic scale, or None for a linear one. A loss may reach 0 at its optimum."""
    known = np.sort(values[np.isfinite(values)])
    rest = known[1:]
    if scale == "linear" or not (rest > 0).any():
        return None
    is_crowded = known[0] >= 0 and 0 < 30 * rest[0] < rest[-1] and np.quantile(rest, 0.25) < rest[-1] / 10
    return float(max(known[0], rest[rest > 0][0] / 10)) if scale == "log" or is_crowded else None


def _draw_lines(axes: Any, x: Direction, lines: dict[str, np.ndarray], title: str | None, scale: Scale | None) -> None:
    is_joined = not (x.is_sampled or x.texts)
    for label, row in lines.items():
        axes.plot(x.values, row, "." * (not is_joined or len(x.values) < _FEW) + "-" * is_joined, label=label)
    axes.set_xscale(x.scale)
    rows = np.array(list(lines.values()))
    if (floor := _log_floor(rows, scale)) and (rows < floor).any():
        axes.set_yscale("symlog", linthresh=floor, linscale=0.5)
    elif floor:
        axes.set_yscale("log")
    x.mark(axes.xaxis)
    tidy_log_ticks(axes.yaxis)
    axes.spines[["top", "right"]].set_visible(False)
    if len(lines) > 1:
        axes.legend(axes.lines, lines, title=title, frameon=False, fontsize="small")


def _draw_over_two(axes: Any, x: Direction, y: Direction, values: np.ndarray, scale: Scale | None) -> None:
    if x.axis == y.axis:
        means = _mean_by(x.places, len(x.values), values)
    else:
        means = _mean_by(y.places * len(x.values) + x.places, len(y.values) * len(x.values), values)
        means = means.reshape(len(y.values), -1)
        names = y.texts or [f"{at:.4g}" for at in y.values]
        if len(set(names)) == len(names) <= _LINES:
            return _draw_lines(axes, x, dict(zip(names, means, strict=True)), plain(y.label), scale)
    floor = _log_floor(means, scale)
    colours, norm = (means, "linear") if floor is None else (np.maximum(means, floor), "log")
    if x.axis == y.axis:
        order = np.argsort(-colours, kind="stable") if floor else slice(None)  # the lowest on top
        size = np.clip(8000 / len(colours), 1, 25)
        image = axes.scatter(x.values[order], y.values[order], c=colours[order], s=size, linewidths=0, norm=norm)
    else:
        colours = colours[np.ix_(np.argsort(y.values), np.argsort(x.values))]
        image = axes.pcolormesh(_edges(x), _edges(y), colours, norm=norm, rasterized=True)
        axes.set_facecolor("0.85")  # where the measure is NaN
    axes.set(xscale=x.scale, yscale=y.scale)
    x.mark(axes.xaxis)
    y.mark(axes.yaxis)
    bar = axes.figure.colorbar(image, extend="min" if floor and (means < floor).any() else "neither")
    tidy_log_ticks(bar.ax.yaxis)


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


def draw_measure(
    panel: Any, result: xr.Dataset, name: str, directions: list[Direction], neurons: Numbers, scale: Scale | None
) -> None:
    axes, measure = panel.subplots(), keep_neurons(result[name], neurons).transpose("simulation", ...)
    elements = [dim for dim in measure.dims[1:] if measure.sizes[dim] > 1]
    if not directions or len(elements) > 1:
        averaged = [*_averaged_axes(result, []), *(dim for dim in measure.dims[3:] if dim in elements)]
        _draw_elements(axes, measure)
    elif len(directions) == 1 and elements and measure.sizes[elements[0]] <= _LINES:
        averaged, x = _averaged_axes(result, directions), directions[0]
        columns = zip(measure[elements[0]].values, measure.values.reshape(len(measure), -1).T, strict=True)
        lines = {f"{label:.4g}": _mean_by(x.places, len(x.values), column) for label, column in columns}
        _draw_lines(axes, x, lines, str(elements[0]), scale)
    else:
        averaged, x = _averaged_axes(result, directions) + elements, directions[0]
        values = measure.astype(float).mean(measure.dims[1:]).values
        if len(directions) == 1:
            _draw_lines(axes, x, {name: _mean_by(x.places, len(x.values), values)}, None, scale)
        else:
            _draw_over_two(axes, x, directions[1], values, scale)
    if name != "status":
        note_failures(axes, result)
    if measure.isnull().all():
        axes.text(0.5, 0.5, "undefined (NaN) in all simulations", ha="center", transform=axes.transAxes)
    panel.suptitle(
        with_unit(name, measure) + f", mean over {', '.join(map(str, averaged))}" * bool(averaged), wrap=True
    )
