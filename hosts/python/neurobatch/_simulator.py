"""A batch as a function from parameters to features."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from . import _dlpack
from ._batch import Batch
from ._candidates import with_candidates
from ._config import Source
from ._errors import InvalidError
from ._handle import Description, Options, warn
from ._source import describe_plan, read_config
from ._units import refuse_units


def _element_names(name: str, shape: Sequence[int]) -> list[str]:
    return [f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(*shape)] if shape else [name]


@dataclass
class _Target:
    """An array, and those of its elements that take columns of the matrix."""

    array: str
    shape: list[int]
    elements: np.ndarray | None  # flat indices; None for one column that all share
    columns: list[str]


def _without_blanks(name: object) -> str:
    return re.sub(r"\s", "", str(name))


def _read_target(batch: Batch, arrays: Description, text: str) -> _Target:
    name, _, index = _without_blanks(text).partition("[")
    if name not in batch:
        batch._refuse_name(name)
    shape = arrays[name]["shape"]
    if arrays[name]["kind"] not in ("parameter", "state"):
        raise InvalidError(f"'{name}' is no parameter and no state, so it cannot differ between rows")
    mend = 'write it as {"value": ..., "per": "simulation"}'
    if shape[0] != batch.simulations:
        raise InvalidError(f"'{name}' is the same in all simulations; {mend}")
    if not index:
        return _Target(name, shape, None, [name])
    names = _element_names(name, shape[1:])
    if index == ":]":
        return _Target(name, shape, np.arange(len(names)), names)
    if f"{name}[{index}" not in names:
        raise InvalidError(f"'{text}' is no element of '{name}', whose shape is {shape[1:]}; if that is narrow, {mend}")
    return _Target(name, shape, np.array([names.index(f"{name}[{index}")]), [f"{name}[{index}"])


def _check_feature(batch: Batch, arrays: Description, name: str) -> None:
    if name not in arrays:
        batch._refuse_name(name)
    if "simulation" not in arrays[name]["dims"]:
        raise InvalidError(f"'{name}' has no value for each simulation; choose a measure, a state or a whole record")


def _rows_of_simulations(description: Description, axis: str | None) -> np.ndarray:
    """[row, simulation of that row]."""
    simulations = np.arange(description["simulations"])
    if axis is None:
        return simulations[:, None]
    names = [entry["name"] for entry in description["axes"]]
    if axis not in names:
        raise InvalidError(f"there is no axis '{axis}'; the batch has: {', '.join(names) or 'none'}")
    if description["simulations"] != description["batch_simulations"]:
        raise InvalidError("rows along an axis need the whole batch; remove 'slice' and 'only'")
    grid = simulations.reshape([entry["count"] for entry in description["axes"]])
    return np.moveaxis(grid, names.index(axis), 0).reshape(grid.shape[names.index(axis)], -1)


def _column_labels(matrix: Any) -> list[Any] | None:
    """Those of a DataFrame, a Series, a DataArray or a structured array."""
    if isinstance(matrix, np.ndarray):
        return matrix.dtype.names and list(matrix.dtype.names)
    if hasattr(matrix, "get_index") and matrix.dims:
        return list(matrix.get_index(matrix.dims[-1]))
    if hasattr(matrix, "columns"):
        return list(matrix.columns)
    return list(matrix.index) if hasattr(matrix, "iloc") else None


def _column_order(labels: list[Any] | None, parameters: list[str]) -> list[int] | slice:
    """Columns that are merely numbered from 0 go by position."""
    if labels is None or labels == list(range(len(labels))):
        return slice(None)
    names = [_without_blanks(label) for label in labels]
    faults = [f"no column is called '{name}'" for name in parameters if name not in names]
    faults += [f"the column '{name}' is no parameter" for name in names if name not in parameters]
    faults += [f"the column '{name}' is repeated" for name in parameters if names.count(name) > 1]
    if faults:
        raise InvalidError(
            f"{', '.join(faults[:6])}; name the columns as the Simulator's `parameters`, in any order, "
            "or give a plain array to go by position"
        )
    return [names.index(name) for name in parameters]


def _to_numpy(matrix: Any) -> np.ndarray:
    if isinstance(matrix, np.ndarray) and matrix.dtype.names:
        matrix = structured_to_unstructured(matrix)
    elif hasattr(matrix, "detach"):
        matrix = matrix.detach().cpu().double()
    elif _dlpack.is_foreign(matrix) and hasattr(matrix, "get"):
        matrix = matrix.get()
    return np.asarray(matrix, np.float64)


def _open_with_rows(source: Source, parameters: Sequence[str], rows: int, options: Options) -> tuple[Batch, str]:
    config = read_config(source, None, options)
    description = describe_plan(config, options)
    warn(description["warnings"])
    widened, axis = with_candidates(
        config, description, dict.fromkeys(parameters, np.ones(rows)), options, is_noise_shared=False
    )
    return Batch._quietly(widened, options), axis


class Simulator:
    """The function from a [rows, parameters] matrix to a [rows, features] matrix that optimisers and sbi expect.

    `parameters` name the columns that go in: `gain`, `cell.a` (every element alike), `cell.a[3]`, `syn.w[0,2]`, or
    `syn.w[:]` (a column for each element); a state gets its initial value. `features` name the measures, readouts,
    states or records that come out, flattened and side by side.

    A row is one simulation, or with `axis` one entry of that axis, whose features then cover the other axes too.
    Given a configuration and no `axis`, it makes a batch of `rows` copies of that one, and a row is a copy.
    Any number of rows is taken, a batchful at a time. Each batchful runs for `time` (by default the configuration's
    duration) with fresh noise, or always with that of `run`.
    """

    def __init__(
        self,
        batch: Batch | Source,
        parameters: str | Sequence[str],
        features: str | Sequence[str],
        *,
        axis: str | None = None,
        time: float | None = None,
        run: int | None = None,
        rows: int = 256,
        **options: Unpack[Options],
    ) -> None:
        parameters = [parameters] if isinstance(parameters, str) else parameters
        if isinstance(batch, Batch):
            if options:
                raise TypeError(f"an open Batch has its options already; remove {', '.join(options)}")
        elif axis is None and parameters:
            batch, axis = _open_with_rows(batch, parameters, rows, options)
        else:
            batch = Batch(batch, **options)
        description = batch.describe()
        self._batch, self._arrays = batch, description["arrays"]
        self._targets = [_read_target(batch, self._arrays, text) for text in parameters]
        self._features = [features] if isinstance(features, str) else list(features)
        for name in self._features:
            _check_feature(batch, self._arrays, name)
        if not self._features or not self.parameters or len(set(self.parameters)) < len(self.parameters):
            raise InvalidError("give at least one parameter and one feature, and no parameter twice")
        self._rows = _rows_of_simulations(description, axis)
        self._ticks = batch._ticks(None, time)
        self._fixed_run, self._runs = run, 0

    @property
    def parameters(self) -> list[str]:
        """The name of each column that goes in."""
        return [column for target in self._targets for column in target.columns]

    @property
    def features(self) -> list[str]:
        """The name of each column that comes out. A row's simulations are the first index, if it has several."""
        names = []
        for name in self._features:
            array = self._arrays[name]
            shape = [size for dim, size in zip(array["dims"], array["shape"], strict=True) if dim != "simulation"]
            if -1 in shape:
                stop = min(self._ticks, array.get("to") or self._ticks)
                shape[0] = len(range(array["from"], stop, array["every"]))
            shape = [self._rows.shape[1]] * (self._rows.shape[1] > 1) + shape * (math.prod(shape) != 1)
            names += _element_names(name, shape)
        return names

    def __call__(self, matrix: Any) -> Any:
        """One vector gives one vector. Named columns go by name. The result has the library and device of `matrix`."""
        refuse_units(matrix, "the matrix")
        order = _column_order(_column_labels(matrix), self.parameters)
        values, width = _to_numpy(matrix), len(self.parameters)
        if values.ndim not in (1, 2) or values.shape[-1] != width or not values.size:
            raise InvalidError(f"the matrix has the shape {list(values.shape)}; give [rows, {width}] or [{width}]")
        rows, room = values.reshape(-1, width)[:, order], len(self._rows)
        features = np.concatenate([self._simulate(rows[k : k + room]) for k in range(0, len(rows), room)])
        features = features if values.ndim == 2 else features[0]
        return _dlpack.convert_like(matrix, features) if _dlpack.is_foreign(matrix) else features

    def _simulate(self, rows: np.ndarray) -> np.ndarray:
        batch = self._batch
        batch.reset(self._runs if self._fixed_run is None else self._fixed_run)
        self._runs += 1
        columns = np.empty((batch.simulations, rows.shape[1]))
        columns[self._rows] = rows[np.minimum(np.arange(len(self._rows)), len(rows) - 1), None]
        self._write(columns)
        is_record = [name not in batch for name in self._features]
        frame = batch.step(self._ticks, record=any(is_record))
        arrays = [frame[name].swapaxes(0, 1) if name in frame else batch[name] for name in self._features]
        wanted = self._rows[: len(rows)]
        return np.hstack([array[wanted].reshape(len(rows), -1) for array in arrays], dtype=np.float64)

    def _write(self, columns: np.ndarray) -> None:
        """Parameters go first, since initial values follow them; single elements go after whole arrays."""
        blocks = np.split(columns, np.cumsum([len(target.columns) for target in self._targets])[:-1], axis=1)

        def order(pair: tuple[_Target, np.ndarray]) -> tuple[bool, bool]:
            return self._arrays[pair[0].array]["kind"] == "state", pair[0].elements is not None

        for target, block in sorted(zip(self._targets, blocks, strict=True), key=order):
            if target.elements is None:
                values = block.reshape([-1] + [1] * (len(target.shape) - 1))
            else:
                values = self._batch[target.array]
                values.reshape(-1, math.prod(target.shape[1:]))[:, target.elements] = block
            self._batch[target.array] = values
