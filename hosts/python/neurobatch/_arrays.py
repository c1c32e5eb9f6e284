"""The caller's arrays as nb_array."""

from typing import Any

import numpy as np

from . import _dlpack
from ._abi import CUDA, DTYPE_CODES, HOST, MAX_DIMS, Array, Shape
from ._errors import InvalidError
from ._units import refuse_units

_CODES = {np.dtype(name): code for name, code in DTYPE_CODES.items()}


class Lent(Array):
    """An nb_array that keeps its memory alive."""

    __slots__ = ("owner",)


def _lend(owner: object, address: int, code: int, memory: int, shape: Any) -> Lent:
    if len(shape) > MAX_DIMS:
        raise InvalidError(f"the array has {len(shape)} dimensions; the limit is {MAX_DIMS}")
    array = Lent(address, code, memory, len(shape), Shape(*shape))
    array.owner = owner
    return array


def _lend_numpy(values: np.ndarray) -> Lent:
    return _lend(values, values.ctypes.data, _CODES[values.dtype], HOST, values.shape)


def _lend_foreign(loan: _dlpack.Loan) -> Lent:
    return _lend(loan, loan.address, DTYPE_CODES[loan.dtype or ""], CUDA if loan.on_cuda else HOST, loan.shape)


def lend_cuda(buffer: Any, address: int) -> Lent:
    """Contiguous memory of a GPU, with no work pending on it."""
    return _lend(buffer, address, _CODES[np.dtype(buffer.dtype)], CUDA, buffer.shape)


def _is_plain(values: np.ndarray) -> bool:
    flags = values.flags
    return values.dtype in _CODES and flags.c_contiguous and flags.aligned


def source(values: Any, name: str = "the array") -> Lent:
    """For the plugin to read. It is copied only if its dtype or layout is not the plugin's."""
    if isinstance(values, Lent):
        return values
    refuse_units(values, name)
    if _dlpack.is_foreign(values):
        loan = _dlpack.borrow(values)
        if not (loan.dtype and loan.is_contiguous):
            loan = _dlpack.borrow(_dlpack.contiguous_copy(values, loan.shape, loan.dtype or "float64"))
        return _lend_foreign(loan)
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        raise InvalidError("the array has masked entries; fill them")
    values = np.asarray(values)
    if not _is_plain(values):
        if values.dtype.kind not in "biuf":
            raise InvalidError(f"the array holds {values.dtype}, where real numbers are needed")
        values = np.array(values, values.dtype if values.dtype in _CODES else np.float64, order="C")
    return _lend_numpy(values)


def destination(shape: list[int], dtype: str, *, out: Any = None, like: Any = None) -> tuple[Any, Lent]:
    """For the plugin to write: `out`, or else a new array where `like` is, or else a new one of NumPy's."""
    if out is not None:
        if like is not None:
            raise TypeError("give `out` or `like`, not both")
        return out, _writable(out)
    if like is not None and _dlpack.is_foreign(like):
        out = _dlpack.empty_like(like, shape, dtype)
        return out, _lend_foreign(_dlpack.borrow(out))  # nobody has seen it yet, so even JAX's may be written
    out = np.empty(shape, dtype)
    return out, _lend_numpy(out)


def _writable(out: Any) -> Lent:
    if isinstance(out, Lent):
        return out
    refuse_units(out, "out")
    if isinstance(out, np.ndarray) and _is_plain(out) and out.flags.writeable:
        return _lend_numpy(out)
    if _dlpack.is_foreign(out):
        loan = _dlpack.borrow(out)
        if loan.dtype and loan.is_contiguous and loan.is_writable:
            return _lend_foreign(loan)
    raise InvalidError(
        "`out` must be a writable array in C order, of float32, float64, int32 or int64; "
        "for a new array of the same library and device, as JAX needs, give `like`"
    )
