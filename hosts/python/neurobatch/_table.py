"""Results as DataFrames."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ._errors import InvalidError, UnknownNameError
from ._open import PathName
from ._open import open as open_result
from ._unstack import axes_of

Result = xr.Dataset | PathName | Iterable[PathName]
Columns = Mapping[str, tuple[str, int]]  # by heading, the array and the element

_VALUES_AT_A_TIME = 1 << 24
_WORD = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`|(?<![\w.])([^\W\d][\w.]*(?:\[[^\]]*\])?)""")


def _opened(result: Result) -> xr.Dataset:
    if isinstance(result, xr.DataArray):
        raise InvalidError("give the whole result, and not one of its arrays")
    return result if isinstance(result, xr.Dataset) else open_result(result)


def _tabled_arrays(result: xr.Dataset) -> list[str]:
    """In the order of --csv. Arrays that the user has added come last."""
    axes = axes_of(result)
    names = ["simulation", *(axis["index"] for axis in axes)]
    names += [name for key in ("labels", "targets") for axis in axes for name in axis.get(key, [])]
    kinds = ["measure", "readout", "status", "drawn"]

    def rank(name: str) -> int:
        kind = result.variables[name].attrs.get("kind")
        return kinds.index(kind) if kind in kinds else len(kinds)

    others = [
        str(name)
        for name, array in result.variables.items()
        if array.dims[:1] == ("simulation",) and not (array.attrs.get("kind") == "readout" and array.ndim > 2)
    ]
    return [name for name in dict.fromkeys(names + sorted(others, key=rank)) if name in others]


def _label(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return next(text for digits in (15, 16, 17) if float(text := f"{value:.{digits}g}") == value or digits == 17)


def _all_columns(result: xr.Dataset) -> Columns:
    """Listed neurons and lambdas go by their labels."""
    columns = {}
    for name in _tabled_arrays(result):
        array = result.variables[name]
        labels = [list(map(_label, result[dim].values.tolist())) for dim in array.dims[1:]]
        for element, index in enumerate(np.ndindex(array.shape[1:])):
            where = ",".join(texts[k] for texts, k in zip(labels, index, strict=True))
            columns[name if math.prod(array.shape[1:]) == 1 else f"{name}[{where}]"] = name, element
    return columns


def _choose(columns: Columns, names: Iterable[str]) -> Columns:
    chosen: dict[str, tuple[str, int]] = {}
    for name in (re.sub(r"\s", "", name) for name in names):
        found = {heading: place for heading, place in columns.items() if name in (heading, place[0])}
        if not found:
            raise UnknownNameError(_no_column(name, columns))
        chosen |= found
    return chosen


def _no_column(name: str, columns: Columns) -> str:
    firsts = [heading + ("" if heading == array else ", ...") for heading, (array, k) in columns.items() if not k]
    return f"the table has no column '{name}'; choose from: {', '.join(firsts)}"


def _read_test(text: str, columns: Columns) -> tuple[Columns, Callable[[pd.DataFrame], Any]]:
    """Headings such as cell.g and count[0] are no names to pandas, so they get stand-ins."""
    stand_ins: dict[str, str] = {}

    def replace(word: re.Match[str]) -> str:
        heading = re.sub(r"\s", "", word[1] or word[2] or "")
        is_syntax = not heading or heading in ("and", "or", "not", "in", "True", "False", "inf")
        if is_syntax or text[word.end() :].lstrip().startswith("("):
            return word[0]
        if heading not in columns:
            raise UnknownNameError(f"where: {_no_column(heading, columns)}")
        return stand_ins.setdefault(heading, f"column_{len(stand_ins)}")

    expression = _WORD.sub(replace, text)

    def test(part: pd.DataFrame) -> Any:
        try:
            return part[list(stand_ins)].rename(columns=stand_ins).eval(expression)
        except (SyntaxError, ValueError, TypeError, NotImplementedError) as cause:
            raise InvalidError(f"where: cannot work out {text!r}: {cause}") from None

    return {heading: columns[heading] for heading in stand_ins}, test


def _read_part(result: xr.Dataset, columns: Columns, rows: slice) -> pd.DataFrame:
    arrays = {name: result.variables[name][rows].values for name in {name for name, _ in columns.values()}}
    arrays = {name: array.reshape(len(array), math.prod(array.shape[1:])) for name, array in arrays.items()}
    return pd.DataFrame({heading: arrays[name][:, element] for heading, (name, element) in columns.items()})


def _filtered(part: pd.DataFrame, test: Callable[[pd.DataFrame], Any]) -> pd.DataFrame:
    passes = np.asarray(test(part))
    if passes.dtype != bool or passes.shape != (len(part),):
        raise InvalidError("`where` must be true or false for each row, as 'count > 3' is")
    return part[passes]


def table(
    result: Result,
    columns: str | Iterable[str] | None = None,
    where: str | Callable[[pd.DataFrame], Any] | None = None,
) -> pd.DataFrame:
    """A row for each simulation of a result or a store, with the columns of the command line's --csv.

    `columns` keeps `simulation` and these headings or whole arrays. `where` keeps the rows that pass a test such as
    "status == 0 and count[0] > 3", or a function of a DataFrame. A store is read a part at a time, so only what is
    kept must fit in memory, and the function sees one part in each call.
    """
    result = _opened(result)
    known = _all_columns(result)
    names = [columns] if isinstance(columns, str) else columns
    kept = known if names is None else _choose(known, ["simulation", *names])
    tested, test = _read_test(where, known) if isinstance(where, str) else (known if where else {}, where)
    needed = {**kept, **tested}
    width = sum(math.prod(result.variables[name].shape[1:]) for name in {name for name, _ in needed.values()})
    step, parts = max(_VALUES_AT_A_TIME // width, 1), []
    for first in range(0, max(result.sizes["simulation"], 1), step):
        part = _read_part(result, needed, slice(first, first + step))
        parts.append((_filtered(part, test) if test else part)[list(kept)])
    return pd.concat(parts, ignore_index=True)


def spikes(result: Result, name: str | None = None) -> pd.DataFrame:
    """A spike record as rows of time, simulation and neuron, in that order. The only one needs no `name`."""
    result = _opened(result)
    known = [str(key) for key, array in result.data_vars.items() if array.attrs.get("kind") == "spikes"]
    if name not in known and (name is not None or len(known) != 1):
        mend = (
            f"choose from: {', '.join(known)}" if known else 'add one, as in "record": {"raster": {"spikes": "cell"}}'
        )
        fault = "give the name of a spike record" if name is None else f"the result has no spike record '{name}'"
        raise UnknownNameError(f"{fault}; {mend}")
    rows = result.variables[name or known[0]].values
    # Selecting simulations leaves the record as it is, since that has no such dimension.
    rows = rows[np.isin(rows[:, 1], result["simulation"].values)] if "simulation" in result.variables else rows
    return pd.DataFrame(
        {"time": rows[:, 0] * float(result.attrs["dt"]), "simulation": rows[:, 1], "neuron": rows[:, 2]}
    )
