"""A configuration on its way to the plugin: a file, text, or a dict with arrays in it."""

import contextlib
import itertools
import json
import math
import numbers
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import _array_files
from ._errors import FileError, InvalidError
from ._units import refuse_units

Source = str | os.PathLike[str] | Mapping[str, Any]
Document = dict[str, Any]

LARGE = 256  # numbers; a larger array travels as a .npy file where the configuration takes one

# Places, as JSON pointers.
_GROUP = "/(populations|projections|models)/[^/]+"
_VALUE = f"(/parameters/[^/]+|{_GROUP}/((parameters|state)/[^/]+|delay))(/value)?"
_LIST_OR_FILE = f"({_VALUE}|{_GROUP}/(connect/pairs|spike/times)|/batch/[0-9]+/set/[^/]+|/only)"
_INPUT, _AXIS = "/inputs/[^/]+", "/batch/[0-9]+"

# The keys whose objects have the user's names as keys. In those, "file" is a name like any other.
SECTIONS = {"models", "populations", "projections", "inputs", "parameters", "state", "set"}
SECTIONS |= {"record", "measure", "readouts", "scores", "actions"}


def _is_path(place: str) -> bool:
    *keys, last = place.split("/")
    has_names = False
    for key in keys:
        has_names = not has_names and key in SECTIONS
    return last == "file" and not has_names


def with_paths(value: Any, locate: Callable[[str], str], place: str = "") -> Any:
    """A copy of a document, in which each file's path has gone through `locate`."""
    if isinstance(value, dict):
        return {key: with_paths(member, locate, f"{place}/{key}") for key, member in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [with_paths(item, locate, f"{place}/{k}") for k, item in enumerate(value)]
    return locate(value) if isinstance(value, str) and _is_path(place) else value


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.generic)


def _numbers(value: Any, place: str) -> np.ndarray:
    if np.ma.is_masked(value):
        raise InvalidError(f"{place}: the array has masked entries; fill them")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise InvalidError(f"{place}: cannot read this as a NumPy array: {cause}") from None
    if array.dtype.kind not in "biuf":
        raise InvalidError(f"{place}: the array holds {array.dtype}, where real numbers are needed")
    if not np.isfinite(array).all():
        index = [int(k) for k in np.argwhere(~np.isfinite(array))[0]]
        raise InvalidError(f"{place}: the array has {array[tuple(index)]} at {index}; numbers must be finite")
    return array.astype(np.uint8) if array.dtype.kind == "b" else array


def _without(members: Mapping[str, Any], *keys: str) -> Document:
    return {key: value for key, value in members.items() if key not in keys}


def _table_as_set(axis: Mapping[str, Any], place: str) -> Mapping[str, Any]:
    """An axis's table in memory (a dict, a DataFrame or a structured array) is lists taken in step."""
    table: Any = axis.get("file")
    if not (_is_array(table) or isinstance(table, Mapping)):
        return axis
    names: list[Any] = list(table if hasattr(table, "items") else np.asarray(table).dtype.names or [])
    if not names or not all(isinstance(name, str) for name in names):
        raise InvalidError(f"{place}/file: the table's columns need names; give a dict from targets to arrays")
    targets = dict(axis.get("set", {}))
    for column in axis.get("columns", names):
        if column not in [*names, *range(len(names))]:
            raise InvalidError(f"{place}/columns: the table has no column {column!r}; choose from: {', '.join(names)}")
        name = column if isinstance(column, str) else names[int(column)]
        if name in targets:
            raise InvalidError(f"{place}/file: '{name}' is set twice; drop one of them")
        targets[name] = table[name]
    return _without(axis, "file", "columns") | {"set": targets}


@dataclass
class _Encoder:
    """Makes plain JSON of a document, and sets its large arrays aside under file names."""

    allow_files: bool
    base_dir: Path = Path()
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def encode(self, value: Any, place: str) -> Any:
        if value is None or isinstance(value, str | bool | int):
            return value
        if not isinstance(value, list | tuple):  # whose items have places of their own
            refuse_units(value, place)
        if isinstance(value, numbers.Integral | np.bool_):
            return int(value)
        if isinstance(value, numbers.Real):
            if not math.isfinite(value):
                raise InvalidError(f"{place}: {value} is not allowed; numbers must be finite")
            return float(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return self._object(value, place)
        if _is_array(value):
            return self._array(value, place)
        if isinstance(value, list | tuple | range):
            return [self.encode(item, f"{place}/{k}") for k, item in enumerate(value)]
        raise InvalidError(f"{place}: a {type(value).__name__} cannot stand in a configuration")

    def _object(self, members: Mapping[str, Any], place: str) -> Document:
        if self.allow_files and isinstance(members.get("file"), str | os.PathLike) and _is_path(f"{place}/file"):
            members = self._with_array_read(members, place)
        if re.fullmatch(_AXIS, place):
            members = _table_as_set(members, place)
        if re.fullmatch(_INPUT, place) and "file" not in members and self._is_large(members.get("values")):
            members = {"file" if key == "values" else key: value for key, value in members.items()}
        return {key: self.encode(value, f"{place}/{key}") for key, value in members.items()}

    def _with_array_read(self, members: Mapping[str, Any], place: str) -> Mapping[str, Any]:
        path, key = os.fspath(members["file"]), members.get("key")
        where = f"{place}/file: '{path}'"
        arrays = None if path in self.arrays else _array_files.read_arrays(self.base_dir / path, where)
        if arrays is None:
            # A missing file is a likelier mistake than the key, so the plugin should speak of that.
            is_missing = _array_files.ENDINGS.search(path) and not os.access(self.base_dir / path, os.R_OK)
            return _without(members, "key") if is_missing else members
        members = _without(members, "key")
        if re.fullmatch(_AXIS, place):
            return members | {"file": _array_files.as_table(arrays, key, where)}
        array = _array_files.pick(arrays, key, where)
        # These formats have no vectors, so a row serves as one, as in a table.
        is_vector = array.ndim == 2 and 1 in array.shape and not path.lower().endswith(".npz")
        if is_vector and re.fullmatch(_INPUT, place) and "columns" not in members:
            array, members = array.ravel(), _without(members, "transpose")
        return members | {"file": self._set_aside(array, where, Path(path).name + (f"-{key}" if key else ""))}

    def _array(self, value: Any, place: str) -> Any:
        if re.fullmatch(_INPUT, place):
            return self._object({"values": value}, place)
        if _is_path(place):
            return self._set_aside(value, place)
        if re.fullmatch(_LIST_OR_FILE, place) and self._is_large(value):
            return {"file": self._set_aside(value, place)}
        is_text = isinstance(value, np.ndarray) and value.dtype.kind == "U"
        return (value if is_text else _numbers(value, place)).tolist()

    def _is_large(self, value: Any) -> bool:
        return self.allow_files and _is_array(value) and math.prod(np.shape(value)) > LARGE

    def _set_aside(self, value: Any, place: str, origin: str = "") -> str:
        """The name tells the origin to whoever reads the plugin's messages, or the result's attributes."""
        suffix = origin and "-" + re.sub(r"[^\w.-]", "_", origin, flags=re.ASCII)[:100]
        name = next(name for k in itertools.count() if (name := f"array-{k}{suffix}.npy") not in self.arrays)
        self.arrays[name] = _numbers(value, place)
        return name


@dataclass(frozen=True)
class Config:
    """JSON text, and the arrays that it names as files. It can be sent to another process."""

    text: bytes
    base_dir: Path
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    path: Path | None = None  # of a file that has this text and lies in base_dir

    @classmethod
    def read(cls, source: Source, options: Mapping[str, Any]) -> "Config":
        if isinstance(source, Mapping):
            return cls(b"", Path(options.get("base_dir") or "").absolute()).with_document(source, options)
        return cls.read_text(source, options)._with_array_files_read(options)

    @classmethod
    def read_text(cls, source: object, options: Mapping[str, Any]) -> "Config":
        """A file's text is left as it is, so that the plugin's messages give its lines."""
        base_dir = options.get("base_dir")
        if not isinstance(source, str | os.PathLike):
            raise TypeError(f"a configuration is a path, a dict or JSON text, not a {type(source).__name__}")
        if isinstance(source, str) and source.lstrip().startswith("{") and not os.path.exists(source):
            return cls(_without_nul(source.encode(), "the configuration"), Path(base_dir or "").absolute())
        path = Path(source).absolute()
        if base_dir is None:
            return cls(_read_text(path), path.parent, path=path)
        return cls(_read_text(path), Path(base_dir).absolute())

    def _with_array_files_read(self, options: Mapping[str, Any]) -> "Config":
        if not _array_files.ENDINGS.search(self.text.decode(errors="replace")):
            return self
        try:
            document = self.document
        except InvalidError:
            return self
        config = self.with_document(document, options)
        return self if config.document == document else config

    def with_document(self, document: Mapping[str, Any], options: Mapping[str, Any]) -> "Config":
        """The document may hold arrays, and may name those of this configuration."""
        encoder = _Encoder(options.get("allow_files") is not False, self.base_dir, dict(self.arrays))
        return Config(json.dumps(encoder.encode(document, "")).encode(), self.base_dir, encoder.arrays)

    @property
    def document(self) -> Document:
        """The plugin has better words for text that is no JSON, so ask that first."""
        try:
            return dict(json.loads(self.text.decode("utf-8-sig"), object_pairs_hook=_unique))
        except (ValueError, TypeError, RecursionError) as cause:
            raise InvalidError(f"the configuration is no JSON object: {cause}") from None

    def snapshot(self) -> "Config":
        """With arrays of its own, which the caller cannot change."""
        return Config(self.text, self.base_dir, {name: array.copy() for name, array in self.arrays.items()})

    def replace(self, **keys: Any) -> "Config":
        """With other values for top-level keys."""
        text = json.dumps(self.document | _Encoder(allow_files=False).encode(keys, ""))
        return Config(text.encode(), self.base_dir, self.arrays)

    @contextlib.contextmanager
    def staged(self) -> Iterator[bytes]:
        """The text for a plugin that has this base_dir. Its arrays are files while the block lasts."""
        if not self.arrays:
            yield self.text
            return
        with self._folder() as folder:
            paths = {name: str(folder / name) for name in self.arrays}
            yield self._with_paths(lambda path: paths.get(path, path))

    @contextlib.contextmanager
    def as_file(self) -> Iterator[Path]:
        """A file for the command line, which lasts as long as the block."""
        if self._is_unchanged_on_disk() and self.path:
            yield self.path
            return
        with self._folder() as folder:
            text = self._with_paths(lambda path: path if path in self.arrays else str(self.base_dir / path))
            (folder / "config.json").write_bytes(text)
            yield folder / "config.json"

    def _is_unchanged_on_disk(self) -> bool:
        """It may have been edited since, or this may be another machine."""
        try:
            return self.path is not None and self.path.is_file() and self.path.read_bytes() == self.text
        except OSError:
            return False

    @contextlib.contextmanager
    def _folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="neurobatch-") as folder:
            try:
                for name, array in self.arrays.items():
                    np.save(Path(folder, name), array)
            except OSError as cause:
                raise FileError(f"cannot write an array to {folder}: {cause}; make room or set TMPDIR") from None
            yield Path(folder)

    def _with_paths(self, locate: Callable[[str], str]) -> bytes:
        return json.dumps(with_paths(self.document, locate)).encode()


def _unique(members: list[tuple[str, Any]]) -> Document:
    if len(dict(members)) < len(members):
        raise ValueError("a key is repeated")
    return dict(members)


def _read_text(path: Path) -> bytes:
    try:
        return _without_nul(path.read_bytes(), str(path))
    except OSError as cause:
        raise FileError(f"cannot open {path}: {cause.strerror}") from None


def _without_nul(text: bytes, name: str) -> bytes:
    if b"\0" in text:  # it would end the C string early
        raise InvalidError(f"{name} has NUL bytes, as UTF-16 does; save it as UTF-8")
    return text
