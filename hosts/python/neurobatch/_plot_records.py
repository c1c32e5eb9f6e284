"""Traces and rasters."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ._errors import InvalidError
from ._plot_style import FAILURE_COLOUR, failed_simulations, note_failures, plain, with_unit

Numbers = Sequence[int] | None

_SIMULATIONS = 4
_TRACES = 8  # in one simulation's row
_CAPTION_CHARACTERS = 72


def positions_of(wanted: Sequence[int], labels: np.ndarray, what: str, name: str) -> list[int]:
    for number in wanted:
        if number not in labels:
            raise InvalidError(f"'{name}' has no {what} {number}; it has {np.array2string(labels, threshold=8)}")
    return [int(np.argmax(labels == number)) for number in wanted]


def keep_neurons(array: xr.DataArray, neurons: Numbers) -> xr.DataArray:
    for dim in array.dims if neurons is not None else []:
        if str(dim).rstrip("_").endswith(("_neuron", "_other")):
            labels = array[dim].values
            array = array.assign_coords({dim: labels})
            array = array.isel({dim: positions_of(neurons or [], labels, "neuron", str(array.name))})
    return array


def _spread(count: int, most: int) -> list[int]:
    return [round(position) for position in np.linspace(0, count - 1, min(most, count))]


def _choose(simulations: Numbers, held: np.ndarray, name: str) -> list[int]:
    if simulations is not None:
        return positions_of(simulations, held, "simulation", name)
    return _spread(len(held), _SIMULATIONS)


def _telling_names(result: xr.Dataset, shown: np.ndarray) -> list[str]:
    """The coordinates that tell simulations apart: one of each axis, then another of each, and so on."""
    held = result["simulation"].values
    among = np.flatnonzero(np.isin(held, shown)) if len(shown) > 1 else _spread(len(held), 1000)
    of_axes = []
    for axis in result.attrs["axes"]:
        names = [*axis.get("labels", []), *axis["targets"]] or [axis["index"]]
        kinds = {name: len(np.unique(result[name][among])) for name in names if name in result.coords}
        varying = [name for name in kinds if kinds[name] > 1 or (len(held) == 1 and axis["count"] > 1)]
        of_axes.append(sorted(varying, key=kinds.__getitem__, reverse=True))
    return [name for names in itertools.zip_longest(*of_axes) for name in names if name]


def _caption(result: xr.Dataset, simulation: int, names: Sequence[str], has_failed: bool) -> str:
    caption = f"simulation {simulation}" + " failed" * has_failed
    for k, name in enumerate(names if simulation in result["simulation"] else []):
        value = result[name].sel(simulation=simulation).item()
        text = f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {str(value)[:30]}"
        if k and len(caption) + len(text) > _CAPTION_CHARACTERS:
            return f"{caption}, ..."
        caption += f"{',' if k else ':'} {text}"
    return caption


def _time_label(result: xr.Dataset) -> str:
    times = [array for array in result.coords.values() if array.attrs.get("kind") == "times"]
    return with_unit("time", times[0]) if times else "time"


def _rows(panel: Any, result: xr.Dataset, title: str, simulations: np.ndarray) -> Any:
    """Axes above each other, one for each simulation."""
    rows = panel.subplots(max(len(simulations), 1), sharex=True, sharey=True, squeeze=False)[:, 0]
    names, failed = _telling_names(result, simulations), failed_simulations(result)
    for row, simulation in zip(rows, simulations, strict=False):
        style = {"color": FAILURE_COLOUR} if simulation in failed else {}
        caption = plain(_caption(result, simulation, names, simulation in failed))
        row.set_title(caption, loc="left", fontsize="x-small", pad=2, **style)
        row.spines[["top", "right"]].set_visible(False)
        row.tick_params(labelsize="small")
    rows[-1].set_xlabel(_time_label(result))
    rows[-1].locator_params(axis="x", nbins=5)
    panel.suptitle(title)
    return rows


def _fit_to_sound_traces(rows: Any, has_failed: np.ndarray) -> None:
    """A trace on its way to infinity would flatten the others."""
    sound = [line.get_ydata() for row in rows[~has_failed] for line in row.lines]
    values = np.concatenate([[], *sound])
    values = values[np.isfinite(values)]
    if has_failed.any() and values.size:
        margin = 0.1 * (np.ptp(values) or abs(values[0]) or 1)
        rows[0].set_ylim(values.min() - margin, values.max() + margin)


def draw_traces(panel: Any, result: xr.Dataset, name: str, simulations: Numbers, neurons: Numbers) -> None:
    record = keep_neurons(result[name], neurons)
    time, across, *elements = record.dims
    record = record.isel({across: _choose(simulations, record[across].values, name)})
    indices = list(np.ndindex(*record.shape[2:]))
    title = with_unit(name, record)
    if neurons is None and len(indices) > _TRACES:
        title += f", {_TRACES} of {len(indices)} elements"
        indices = [indices[k] for k in _spread(len(indices), _TRACES)]
    rows = _rows(panel, result, title, record[across].values)
    for position in range(record.sizes[across]):
        traces = record[:, position].values
        for index in indices:
            label = ",".join(str(record[dim].values[k]) for dim, k in zip(elements, index, strict=True))
            rows[position].plot(record[time].values, traces[:, *index], linewidth=0.8, label=label)
        rows[position].margins(x=0)
    if record.sizes[across]:
        _fit_to_sound_traces(rows, np.isin(record[across].values, failed_simulations(result)))
    if record.sizes[time] > 1:  # a failed trace ends early
        rows[0].set_xlim(record[time].values[[0, -1]])
    if len(indices) > 1 and record.sizes[across]:
        panel.legend(*rows[0].get_legend_handles_labels(), loc="outside right center", frameon=False, fontsize="small")


def _dots(axes: Any, times: np.ndarray, rows: np.ndarray, window: list[float], span: range, points: float) -> None:
    """`points` is about the height of the axes."""
    height = float(np.clip(0.8 * points / len(span), 1, 8))
    axes.plot(times, rows, "|", color="black", markersize=height, markeredgewidth=0.7)
    axes.set(xlim=window if window[0] < window[1] else None, ylim=(span.start - 0.5, span.stop - 0.5))
    axes.yaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def draw_raster(panel: Any, result: xr.Dataset, name: str, simulations: Numbers, neurons: Numbers) -> None:
    """One neuron has a row for each simulation; a network has a raster for each of a few."""
    record = json.loads(result.attrs["configuration"])["record"].get(name, {})
    dt, end = result.attrs["dt"], result.attrs["ticks"] * result.attrs["dt"]
    window = [record.get("from", 0), min(record.get("to", end), end)]
    spikes, held = result[name].values, result["simulation"].values
    held = held[np.isin(held, record.get("simulations", held))]
    if neurons is not None:
        spikes = spikes[np.isin(spikes[:, 2], neurons)]
    fired = np.unique(spikes[:, 2])
    if len(fired) <= 1 and simulations is None and len(held) > _SIMULATIONS:
        axes, spikes = panel.subplots(), spikes[np.isin(spikes[:, 1], np.setdiff1d(held, failed_simulations(result)))]
        _dots(axes, spikes[:, 0] * dt, spikes[:, 1], window, range(held.min(), held.max() + 1), 190)
        axes.set(xlabel=_time_label(result), ylabel="simulation")
        note_failures(axes, result)
        panel.suptitle(name)
        return
    chosen = held[_choose(simulations, held, name)]
    span = range(fired.min(), fired.max() + 1) if fired.size else range(1)
    for row, simulation in zip(_rows(panel, result, name, chosen), chosen, strict=False):
        own = spikes[spikes[:, 1] == simulation]
        _dots(row, own[:, 0] * dt, own[:, 2], window, span, 160 / len(chosen))
    panel.supylabel("neuron", fontsize="medium")
