"""Results on disk."""

import glob
import json
import os
from collections.abc import Iterable
from pathlib import Path

import xarray as xr

from ._dataset import FORMAT
from ._errors import FileError, InvalidError, WrongVersionError
from ._handle import warn
from ._join import join

PathName = str | os.PathLike[str]


def is_store(path: Path) -> bool:
    return (path / "zarr.json").is_file()


def _stores_at(path: Path) -> list[Path]:
    if is_store(path):
        return [path]
    found = sorted(path.glob("*.zarr") if path.exists() else map(Path, glob.glob(str(path))))
    if not found and not path.exists():
        raise FileError(f"cannot open {path}: there is no such result")
    return found or [path]


def _open_store(path: Path, unfinished: bool) -> xr.Dataset:
    try:
        attributes = json.loads((path / "zarr.json").read_bytes())["attributes"]
        stored_format, is_complete = attributes["neurobatch_format"], attributes["complete"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise InvalidError(f"{path} is not a result of neurobatch") from None
    except OSError as cause:
        raise FileError(f"cannot open {path}: {cause.strerror}") from None
    if stored_format != FORMAT:
        raise WrongVersionError(f"{path} has format {stored_format}, and this release reads {FORMAT}; update it")
    if not (is_complete or unfinished):
        raise InvalidError(f"{path} is unfinished; resume its run, or open it with unfinished=True")
    store = xr.open_dataset(path.absolute(), engine="zarr", chunks=None)
    store.encoding["source"] = str(path)
    return store


def _warn_of_missing_shards(stores: list[xr.Dataset]) -> None:
    shards = [store.attrs.get("shard", [0, 1]) for store in stores]
    count = shards[0][1]
    missing = sorted(set(range(count)) - {shard for shard, _ in shards})
    if missing and all(total == count for _, total in shards):
        listed = ", ".join(map(str, missing[:10])) + (", ..." if len(missing) > 10 else "")
        warn([f"{len(missing)} of {count} shards are missing ({listed}), and so are their simulations"])


def open(paths: PathName | Iterable[PathName], *, unfinished: bool = False) -> xr.Dataset:
    """A stored result, read only as far as it is used.

    Shards, given as a list, a pattern or their folder, are joined into the result of the whole batch. An unfinished
    store is refused unless `unfinished` is true; what it lacks then reads as NaN or -1.
    """
    if isinstance(paths, str | os.PathLike):
        if is_store(Path(paths)):
            return _open_store(Path(paths), unfinished)
        paths = [paths]
    stores = [_open_store(store, unfinished) for path in paths for store in _stores_at(Path(path))]
    if not stores:
        raise InvalidError("the list of stores is empty")
    result = join(stores)
    result.attrs["complete"] = all(store.attrs["complete"] for store in stores)
    _warn_of_missing_shards(stores)
    return result
