"""Numbers carry no units here. NumPy would strip those of a quantity, and 20 ms would pass for 0.02 or for 20."""

import datetime
import inspect
from typing import Any

import numpy as np

from ._errors import InvalidError

_PLAIN = {bool, int, float, str, np.ndarray, np.float64, type(None)}
_NO_UNIT = {"", "1", "dimensionless", "1.0 dimensionless"}

# Those of Brian2; of Pint, quantities and unyt; of Astropy; and of a bare unit of Pint's.
_ATTRIBUTES = ("dim", "units", "unit", "dimensionality")


def _own_unit(value: Any) -> str | None:
    """The look-up is static, since xarray and pandas pass their labels off as attributes."""
    if isinstance(value, datetime.timedelta | np.timedelta64 | np.dtypes.TimeDelta64DType):
        return "of time"
    for name in _ATTRIBUTES:
        unit = None if inspect.getattr_static(value, name, None) is None else getattr(value, name)
        if unit is not None and not inspect.isroutine(unit):
            return None if str(unit) in _NO_UNIT else f"'{unit}'"
    return None


def _parts(value: Any) -> Any:
    """What may hold quantities in a list, an array of objects, or a container of pandas or xarray."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype == object else [value.dtype] if value.dtype.kind == "m" else []
    package = type(value).__module__.partition(".")[0]
    if package == "pandas" and hasattr(value, "to_numpy"):
        dtypes = list(value.dtypes) if value.ndim == 2 else [value.dtype]
        return [*dtypes, np.asarray(value)] if np.dtype(object) in dtypes else dtypes
    return [value.data] if package == "xarray" and hasattr(value, "dtype") else []


def refuse_units(value: Any, place: str) -> None:
    if type(value) not in _PLAIN and (unit := _own_unit(value)):
        raise InvalidError(
            f"{place}: this has the unit {unit}, but numbers carry no units here; "
            "give the plain number in the model's unit (the catalogue's are ms and mV)"
        )
    for part in _parts(value):
        if type(part) is not float:
            refuse_units(part, place)
