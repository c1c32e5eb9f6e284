"""Results on disk."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from . import _netcdf
from ._errors import InvalidError
from ._handle import warn
from ._join import join
from ._root import is_store, stores_at

if TYPE_CHECKING:
    from ._store import Store

PathName = str | os.PathLike[str]

_netcdf.install()  # here, since `run` imports this module too


def _listed(items: list[Any]) -> str:
    return ", ".join(map(str, items[:10])) + (", ..." if len(items) > 10 else "")


def _check_whole(store: "Store", path: Path, unfinished: bool) -> None:
    if not store.attributes["complete"]:
        if not unfinished:
            raise InvalidError(f"{path} is unfinished; resume its run, or open it with unfinished=True")
    elif missing := store.missing_chunks():
        loss = f"{path} was complete, but these chunks are missing: {_listed(missing)}"
        if not unfinished:
            raise InvalidError(f"{loss}; restore them, run it again, or open the rest with unfinished=True")
        warn([f"{loss}; they read as NaN or -1"])


def _open_store(path: Path, unfinished: bool) -> xr.Dataset:
    from ._store import Store  # a run into memory does without Zarr

    store = Store(path, allows_gaps=unfinished)  # xarray would take a path for a URL, and cut it at # or ?
    _check_whole(store, path, unfinished)
    result = xr.open_dataset(store, engine="zarr", chunks=None)  # type: ignore[arg-type]
    names = [name for name in dict.fromkeys([*store.names, *result.variables]) if name in result.variables]
    result = result[names]  # Zarr sorts them
    result.encoding["source"] = str(path.absolute())
    return result


def _warn_of_missing_shards(stores: list[xr.Dataset]) -> None:
    shards = [store.attrs.get("shard", [0, 1]) for store in stores]
    count = shards[0][1]
    missing = sorted(set(range(count)) - {shard for shard, _ in shards})
    if missing and all(total == count for _, total in shards):
        warn([f"{len(missing)} of {count} shards are missing ({_listed(missing)}), and so are their simulations"])


def open(paths: PathName | Iterable[PathName], *, unfinished: bool = False) -> xr.Dataset:
    """A stored result, read only as far as it is used.

    Shards, given as a list, a pattern or their folder, are joined into the result of the whole batch. An unfinished
    store, or one that has lost a chunk, is refused unless `unfinished` is true; what it lacks then reads as NaN or -1.
    Reading raises an error where a chunk is damaged, and once the store has been overwritten.
    """
    if isinstance(paths, str | os.PathLike):
        if is_store(Path(paths)):
            return _open_store(Path(paths), unfinished)
        paths = [paths]
    stores = [_open_store(store, unfinished) for path in paths for store in stores_at(Path(path))]
    if not stores:
        raise InvalidError("the list of stores is empty")
    result = join(stores)
    result.attrs["complete"] = all(store.attrs["complete"] for store in stores)
    _warn_of_missing_shards(stores)
    return result
