"""Results for parts of one batch, joined lazily."""

import functools
import json
from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr

from ._errors import InvalidError
from ._handle import warn
from ._lazy import lazy_variable, take


def _read_joined(parts: list[xr.Variable], axis: int, order: np.ndarray, indices: list[np.ndarray]) -> np.ndarray:
    wanted = order[indices[axis]]
    values = np.empty([len(index) for index in indices], parts[0].dtype)
    first = 0
    for part in parts:
        stop = first + part.shape[axis]
        places = np.flatnonzero((first <= wanted) & (wanted < stop))
        if places.size:
            own = take(part, [*indices[:axis], wanted[places] - first, *indices[axis + 1 :]])
            np.moveaxis(values, axis, 0)[places] = np.moveaxis(own, axis, 0)
        first = stop
    return values


class _MergedSpikes:
    """Any row may come from any part, so all are read when the first is wanted."""

    def __init__(self, parts: list[xr.Variable], dt: float) -> None:
        self._parts, self._dt = parts, dt

    @functools.cached_property
    def _rows(self) -> np.ndarray:
        rows: np.ndarray = np.concatenate([part.values for part in self._parts])
        return rows[np.argsort(rows[:, 0], kind="stable")]  # the parts' simulations rise already

    def read_rows(self, indices: list[np.ndarray]) -> np.ndarray:
        return np.asarray(self._rows[np.ix_(*indices)])

    def read_times(self, indices: list[np.ndarray]) -> np.ndarray:
        return np.asarray(self._rows[indices[0], 0] * self._dt, np.float64)


def _orders(parts: Sequence[xr.Dataset]) -> dict[Hashable, np.ndarray]:
    """For each dimension of simulations, where its entries are when the parts are laid end to end."""
    orders: dict[Hashable, np.ndarray] = {"simulation": np.arange(sum(part.sizes["simulation"] for part in parts))}
    for name, record in parts[0].filter_by_attrs(kind="record").data_vars.items():
        if (dim := record.dims[1]) not in orders:
            listed = json.loads(parts[0].attrs["configuration"])["record"][name]["simulations"]
            rank = {simulation: k for k, simulation in enumerate(listed)}
            orders[dim] = np.argsort([rank[simulation] for part in parts for simulation in part[dim].values.tolist()])
    return orders


def _check(parts: Sequence[xr.Dataset]) -> None:
    names = [part.encoding.get("source", "a slice") for part in parts]
    for k in range(1, len(parts)):
        for key, what in (("digest", "configurations or files"), ("ticks", "durations")):
            if parts[k].attrs[key] != parts[0].attrs[key]:
                raise InvalidError(f"{names[0]} and {names[k]} were run with different {what}, so they are no shards")
        if parts[k]["simulation"].values[0] <= parts[k - 1]["simulation"].values[-1]:
            raise InvalidError(f"{names[k - 1]} and {names[k]} hold the same simulations; leave one out")
    makers = {f"{part.attrs['version']} on {part.attrs['device'].partition(':')[0]}" for part in parts}
    if len(makers) > 1:
        warn([f"the parts come from {' and '.join(sorted(makers))}, so their bits differ from any one run's"])


def join(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda part: int(part["simulation"].values[0]))
    _check(parts)
    first = min(parts, key=lambda part: len(part.variables))  # format 1 has no labels
    variables = dict(first.variables)
    for dim, order in _orders(parts).items():
        for name, variable in first.variables.items():
            if dim in variable.dims:
                pieces = [part.variables[name] for part in parts]
                read = functools.partial(_read_joined, pieces, variable.dims.index(dim), order)
                variables[name] = lazy_variable(variable, {**variable.sizes, dim: len(order)}, read)
    for name, spikes in first.filter_by_attrs(kind="spikes").data_vars.items():
        pieces = [part.variables[name] for part in parts]
        merged, rows = _MergedSpikes(pieces, first.attrs["dt"]), {spikes.dims[0]: sum(map(len, pieces))}
        variables[name] = lazy_variable(spikes.variable, {**spikes.sizes, **rows}, merged.read_rows)
        for time, times in spikes.coords.items():
            variables[time] = lazy_variable(times.variable, rows, merged.read_times)
    data = {name: variables.pop(name) for name in first.data_vars}
    joined = xr.Dataset(data, variables, {key: value for key, value in first.attrs.items() if key != "shard"})
    if "source" in first.encoding:
        joined.encoding["source"] = [part.encoding["source"] for part in parts]
    return joined
