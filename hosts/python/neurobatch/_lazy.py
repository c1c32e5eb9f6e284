"""Variables that are read only as far as they are indexed, without Dask."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

# Takes an array of indices for each dimension, and gives their outer product's values.
Reader = Callable[[list[np.ndarray]], np.ndarray]


class _Lazy(BackendArray):
    def __init__(self, shape: tuple[int, ...], dtype: Any, read: Reader) -> None:
        self.shape, self.dtype, self._read = shape, dtype, read

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._outer)

    def _outer(self, key: tuple[Any, ...]) -> np.ndarray:
        indices = [
            np.arange(*part.indices(length)) if isinstance(part, slice) else np.asarray(part)
            for part, length in zip(key, self.shape, strict=True)
        ]
        shape = [index.size for index in indices if index.ndim]
        if not all(shape):
            return np.empty(shape, self.dtype)
        return self._read([np.atleast_1d(index) for index in indices]).reshape(shape)


def lazy_variable(like: xr.Variable, sizes: dict[Any, int], read: Reader) -> xr.Variable:
    """With the dtype and attributes of `like`."""
    array = _Lazy(tuple(sizes.values()), like.dtype, read)
    return xr.Variable(list(sizes), indexing.LazilyIndexedArray(array), like.attrs)


def take(variable: xr.Variable, indices: list[np.ndarray]) -> np.ndarray:
    """Runs of indices become slices, which are much faster to read."""
    key = [slice(index[0], index[-1] + 1) if (np.diff(index) == 1).all() else index for index in indices]
    return variable[tuple(key)].values
