"""A result with a dimension for each axis of its batch."""

import functools
import json
import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from ._errors import InvalidError, NoMemoryError
from ._handle import free_host_bytes
from ._lazy import lazy_variable, take

_INDEX_ARRAYS = 3  # as long as the grid, while it is filled
_THIN, _MOST_THIN_BYTES = 100, 1 << 30  # a grid that is 99% NaN is worth no more memory


def axes_of(result: xr.Dataset) -> list[dict[str, Any]]:
    if not isinstance(result, xr.Dataset) or "axes" not in result.attrs or "simulation" not in result.dims:
        raise InvalidError("give a Dataset from run or open, with its attributes and its dimension 'simulation'")
    axes = result.attrs["axes"]
    return list(json.loads(axes) if isinstance(axes, str) else axes)  # as it comes back from netCDF


def dimension_of(axis: dict[str, Any]) -> str:
    """The axis's name, unless that is another array's than the one that it sweeps, or its labels'."""
    is_own = axis["targets"] == [axis["name"]] or axis["name"] in axis.get("labels", [])
    return str(axis["name"] if is_own else axis["index"])


def _read_grid(variable: xr.Variable, positions: np.ndarray, indices: list[np.ndarray]) -> np.ndarray:
    first = variable.dims.index("simulation")
    stop = first + positions.ndim
    return take(variable, [*indices[:first], positions[np.ix_(*indices[first:stop])].ravel(), *indices[stop:]])


def _spread(variable: xr.Variable, grid: dict[Hashable, int], lazily: bool) -> xr.Variable:
    sizes: dict[Hashable, int] = {}
    for dim, size in variable.sizes.items():
        sizes |= grid if dim == "simulation" else {dim: size}
    if lazily and variable.attrs.get("kind") == "record" and not variable.chunks:
        positions = np.arange(variable.sizes["simulation"]).reshape(list(grid.values()))
        return lazy_variable(variable, sizes, functools.partial(_read_grid, variable, positions))
    return xr.Variable(list(sizes), variable.data.reshape(tuple(sizes.values())), variable.attrs)


def _along(swept: xr.Variable, dim: str) -> xr.Variable:
    """Along its own axis alone, unless it is an expression that names another axis's target."""
    rows = np.moveaxis(swept.values, swept.dims.index(dim), 0).reshape(swept.sizes[dim], -1)
    least, most = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
    return xr.Variable([dim], least, swept.attrs) if np.array_equal(least, most, equal_nan=True) else swept


def _text_along(text: xr.Variable, axis: dict[str, Any], held: np.ndarray) -> xr.Variable:
    _, firsts = np.unique(held // axis["stride"] % axis["count"], return_index=True)
    return xr.Variable([dimension_of(axis)], text.values[firsts], text.attrs)


def _labels(dim: str, places: np.ndarray, swept: list[xr.Variable]) -> xr.Variable:
    if len(swept) == 1 and swept[0].dims == (dim,) and len(np.unique(swept[0].values)) == len(places):
        return swept[0]
    return xr.Variable([dim], places, {"kind": "index"})


def _check_room(result: xr.Dataset, lengths: list[int]) -> None:
    """A few simulations that lie scattered over a large batch span a grid of nearly that batch's size."""
    cells, held = math.prod(lengths), result.sizes["simulation"]
    if cells <= held:
        return
    items = sum(variable.size for variable in result.variables.values() if "simulation" in variable.dims)
    needed = 8 * cells * (items // held + _INDEX_ARRAYS)
    if (cells > _THIN * held and needed > _MOST_THIN_BYTES) or needed > free_host_bytes():
        raise NoMemoryError(
            f"these {held} simulations span a grid of {' x '.join(map(str, lengths))} = {cells} places, which needs "
            f"{needed / 2**30:.3g} GiB of memory; keep them along 'simulation', where the axes' values are coordinates"
        )


def unstack(result: xr.Dataset) -> xr.Dataset:
    """Replaces the dimension `simulation` with one for each axis.

    An axis that sweeps one target through distinct values is labelled with those values, and any other with its
    indices; but a column of labels that has the axis's name goes first. Simulations that a slice lacks read as NaN.
    Spikes, and records of listed simulations, stay as they are.
    """
    axes = axes_of(result)
    if not axes:
        return result
    held = result["simulation"].values
    places = [np.unique(held // axis["stride"] % axis["count"]) for axis in axes]
    _check_room(result, [len(k) for k in places])
    numbers = functools.reduce(np.add.outer, [k * axis["stride"] for k, axis in zip(places, axes, strict=True)])
    is_whole = np.array_equal(held, numbers.ravel())
    texts = {
        name: _text_along(result.variables[name], axis, held)
        for axis in axes
        for name in axis.get("labels", [])
        if name in result.variables
    }
    filled = result.drop_vars(texts) if is_whole else result.drop_vars(texts).reindex(simulation=numbers.ravel())
    grid: dict[Hashable, int] = {dimension_of(axis): len(k) for axis, k in zip(axes, places, strict=True)}
    indices = [axis["index"] for axis in axes]
    variables = {
        name: _spread(variable, grid, "source" in result.encoding) if "simulation" in variable.dims else variable
        for name, variable in filled.variables.items()
        if name not in indices
    }
    for axis, own_places in zip(axes, places, strict=True):
        dim = dimension_of(axis)
        swept = {name: _along(variables[name], dim) for name in axis["targets"] if name in variables}
        labels = _labels(dim, own_places, list(swept.values()))
        variables.update(swept)
        if dim not in swept:
            variables[dim] = labels
    variables.update(texts)
    data = {name: variables.pop(name) for name in result.data_vars}
    return xr.Dataset(data, variables, result.attrs)
