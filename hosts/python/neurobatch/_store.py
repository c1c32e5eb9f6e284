"""A result's folder, for Zarr to read. Zarr alone would take a lost chunk for NaN, and a later run's for this one's."""

import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from zarr.storage import LocalStore

from ._errors import InvalidError, WrongStateError, WrongVersionError
from ._root import Metadata, read_root

_RUN = ("digest", "ticks", "shard")
_MAKER = ("version", "device_name")
_CHECKSUM_BYTES = 4
_MEND = "restore it from a copy, or run it again with overwrite=True"


def _arrays(root: Metadata) -> dict[str, Metadata]:
    return dict((root.get("consolidated_metadata") or {}).get("metadata", {}))


def _is_ours(array: Metadata) -> bool:
    """Those that xarray writes have other keys, and leave out a chunk that holds only the fill value."""
    return bool(array.get("chunk_key_encoding") == {"name": "default", "configuration": {"separator": "."}})


def _chunk_shape(array: Metadata) -> list[int]:
    return list(array["chunk_grid"]["configuration"]["chunk_shape"])


def _chunk_names(array: Metadata) -> Iterator[str]:
    counts = [-(-length // step) for length, step in zip(array["shape"], _chunk_shape(array), strict=True)]
    return (".".join(["c", *map(str, place)]) for place in itertools.product(*map(range, counts)))


def _item_bytes(data_type: str | Metadata) -> int:
    return int(
        np.dtype(data_type).itemsize if isinstance(data_type, str) else data_type["configuration"]["length_bytes"]
    )


def _is_sound(array: Metadata, stored: np.ndarray) -> bool:
    """Zarr compares checksums too, but does not tell whose is wrong."""
    codecs = [codec["name"] for codec in array["codecs"]]
    if codecs[-1] == "crc32c":
        stored, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
        if not stored.size or google_crc32c.value(stored) != int.from_bytes(checksum, "little"):
            return False
    is_plain = codecs in (["bytes"], ["bytes", "crc32c"]) and _is_ours(array)
    return not is_plain or stored.nbytes == math.prod(_chunk_shape(array)) * _item_bytes(array["data_type"])


class Store(LocalStore):
    """With `allows_gaps`, a chunk that is not there reads as the fill value."""

    def __init__(self, path: Path, allows_gaps: bool) -> None:
        super().__init__(path.absolute(), read_only=True)
        self._stamp = self._root_stamp()
        root = read_root(path)
        self.attributes: Metadata = root["attributes"]
        self._arrays, self._allows_gaps = _arrays(root), allows_gaps

    @property
    def names(self) -> list[str]:
        """In the order in which they were written."""
        return list(self._arrays)

    def missing_chunks(self) -> list[str]:
        """Lists the folders, and opens no chunk."""
        missing = []
        for name, array in self._arrays.items():
            if _is_ours(array):
                present = set(os.listdir(self.root / name)) if (self.root / name).is_dir() else set()
                missing += [f"{name}/{chunk}" for chunk in _chunk_names(array) if chunk not in present]
        return missing

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        return self._checked(key, await super().get(key, prototype, byte_range), byte_range)

    def get_sync(self, key: str, *, prototype: Any = None, byte_range: Any = None) -> Any:
        return self._checked(key, super().get_sync(key, prototype=prototype, byte_range=byte_range), byte_range)

    def _checked(self, key: str, stored: Any, byte_range: Any) -> Any:
        self._check_same_run()  # after the read, since a new run marks the root before it touches a chunk
        name, _, chunk = key.partition("/")
        array = self._arrays.get(name)
        if array is None or not chunk.startswith("c") or byte_range is not None:
            return stored
        if stored is None and _is_ours(array) and not self._allows_gaps:
            raise InvalidError(f"{self.root / key}, a chunk of '{name}', is missing; {_MEND}")
        if stored is not None and not _is_sound(array, stored.as_numpy_array()):
            mend = _MEND if self.attributes["complete"] else "resume the run, which mends it"
            raise InvalidError(f"{self.root / key}, a chunk of '{name}', is damaged; {mend}")
        return stored

    def _root_stamp(self) -> tuple[int, ...] | None:
        try:
            status = (self.root / "zarr.json").stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_ctime_ns

    def _check_same_run(self) -> None:
        stamp = self._root_stamp()
        if stamp != self._stamp and not self._is_same_run():
            raise WrongStateError(
                f"{self.root} has been overwritten, moved or removed since this result was opened, and its numbers "
                "are no longer there; open it anew, and call load() on a result that must outlast its store"
            )
        self._stamp = stamp

    def _is_same_run(self) -> bool:
        """The root changes too when the run ends, and when somebody adds an array or an attribute."""
        try:
            root = read_root(self.root)
        except (InvalidError, WrongVersionError):
            return False
        keys = (*_RUN, *_MAKER, "complete") if self.attributes["complete"] else _RUN
        arrays = _arrays(root)
        return all(root["attributes"].get(key) == self.attributes.get(key) for key in keys) and all(
            name in arrays and _chunk_shape(arrays[name]) == _chunk_shape(array)
            for name, array in self._arrays.items()
            if _is_ours(array) and all(array["shape"])
        )
