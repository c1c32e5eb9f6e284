"""The files that NumPy and SciPy read for the plugin: .npz, MATLAB's .mat and Matrix Market's .mtx."""

import codecs
import gzip
import io
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import Error, InvalidError, NoMemoryError
from ._handle import free_host_bytes

ENDINGS = re.compile(r"\.(npz|mat|mtx|mtx\.gz)\b", re.IGNORECASE)

Arrays = dict[str, Any]  # by key; an array may be sparse

_BANNER = b"%%matrixmarket"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_REAL = rb"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"


def _is_numeric(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "biufc"


def _read_npz(path: Path) -> Arrays:
    import scipy.sparse

    with np.load(path, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive) and archive["format"].dtype.kind in "SU":
            return {"": scipy.sparse.load_npz(path)}
        arrays = {}
        for key in archive:
            try:
                arrays[key] = archive[key]
            except ValueError as cause:
                if "allow_pickle" not in str(cause):
                    raise
                arrays[key] = None  # Python's objects
        return arrays


def _with_fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A struct's fields go by dotted names."""
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _with_fields(f"{name}.{field}", value[field].item())
    else:
        yield name, value


def _read_mat(path: Path) -> Arrays:
    import scipy.io

    try:
        variables = scipy.io.loadmat(path, appendmat=False)
    except NotImplementedError:
        raise InvalidError("it has MATLAB's format 7.3, which is HDF5; save it again with '-v7'") from None
    return {
        key: field for name, value in variables.items() if name[:2] != "__" for key, field in _with_fields(name, value)
    }


def _check_entries(text: bytes) -> None:
    """SciPy stops reading a number, or a line, at the first odd character: 0,5 would be 0."""
    head = re.match(rb"(.*)\n(?:[ \t]*(?:%.*)?\n)*.*\n", text)
    if not head:
        raise InvalidError("the file is cut short; copy or save it again")
    words = head[1].lower().split()
    values = [] if b"pattern" in words else [rb"[-+]?+\d++"] if b"integer" in words else [_REAL]
    cells = [rb"\d++"] * (2 if b"coordinate" in words else 0) + values * (2 if b"complex" in words else 1)
    odd = re.compile(rb"^(?![ \t]*+(?:" + rb"[ \t]++".join(cells) + rb"[ \t]*+)?$).*", re.MULTILINE)
    if line := odd.search(text, head.end()):
        number, kind = text.count(b"\n", 0, line.start()) + 1, b" ".join(words[2:4]).decode(errors="replace")
        raise InvalidError(
            f"line {number}, {line[0][:60].decode(errors='replace')!r}, is no entry of a matrix of the kind {kind!r}; "
            f"write {len(cells)} finite numbers with blanks between them, and a point for decimals"
        )


def _open_text(path: Path) -> io.TextIOWrapper:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        encoding = "utf-16" if file.read(2) in _UTF_16 else "utf-8-sig"
    return io.TextIOWrapper(opener(path, "rb"), encoding, errors="replace")


def _read_mtx(path: Path) -> Arrays:
    import scipy.io

    with _open_text(path) as file:
        text = (file.read().replace("\N{NO-BREAK SPACE}", " ").strip() + "\n").encode()
    _check_entries(text)
    return {"": scipy.io.mmread(io.BytesIO(text))}


def _reader_of(path: Path) -> Callable[[Path], Arrays] | None:
    """A table of text may have any name, and FSL calls its own .mat. Those are the plugin's, as is a missing file."""
    if not ENDINGS.search(path.name) or not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(128)
    if start.startswith(b"PK") and path.suffix.lower() == ".npz":
        return _read_npz
    is_version_4 = b"\0" in start[:4] and not start.startswith(_UTF_16)
    if path.suffix.lower() == ".mat" and (is_version_4 or start[124:] in (b"\0\1IM", b"\1\0MI", b"\0\2IM")):
        return _read_mat
    with _open_text(path) as text:
        return _read_mtx if text.read(1000).lstrip().lower().encode().startswith(_BANNER) else None


def read_arrays(path: Path, place: str) -> Arrays | None:
    """None for a file that the plugin reads, or refuses, by itself."""
    try:
        reader = _reader_of(path)
        arrays = reader(path) if reader else None
        for array in (arrays or {}).values():
            if hasattr(array, "check_format"):  # SciPy would write to an index that is out of range
                array.check_format()
        return arrays
    except Error as error:
        raise type(error)(f"{place}: {error}") from None
    except PermissionError:
        return None
    except Exception as cause:  # the libraries raise all kinds on a damaged file
        raise InvalidError(f"{place}: the file is damaged or cut short ({cause}); copy or save it again") from None


def dense(array: Any, place: str) -> np.ndarray:
    if not hasattr(array, "toarray"):
        return np.asarray(array)
    if (needed := 8 * math.prod(array.shape)) > free_host_bytes():
        raise NoMemoryError(
            f"{place}: the sparse matrix has the shape {list(array.shape)}, and needs {needed / 2**30:.3g} GiB when "
            "its zeros are filled in; give its entries as 'pairs' and their weights"
        )
    return np.asarray(array.toarray())


def pick(arrays: Arrays, key: Any, place: str) -> np.ndarray:
    """Without a key, the only array of numbers."""
    keys = [name for name, array in arrays.items() if _is_numeric(array)]
    if key in keys or (key is None and len(keys) == 1):
        return dense(arrays[keys[0] if key is None else key], place)
    if keys == [""]:
        raise InvalidError(f"{place}: the file has one matrix, which has no name; remove 'key'")
    if not keys:
        raise InvalidError(f"{place}: the file has no array of numbers; save one, and not in a cell or a table")
    fault = "the file has several arrays" if key is None else f"the file has no array of numbers called {key!r}"
    listed = ", ".join(f"{name!r} {list(arrays[name].shape)}" for name in keys[:50])
    raise InvalidError(f"{place}: {fault}; choose with 'key' from: {listed}")


def as_table(arrays: Arrays, key: Any, place: str) -> Any:
    """For an axis: the arrays are its columns. A key picks a struct or a structured array."""
    tables = [name for name, array in arrays.items() if isinstance(array, np.ndarray) and array.dtype.names]
    if key in tables or (key is None and tables and len(arrays) == 1):
        return arrays[key or tables[0]]
    prefix = "" if key is None else f"{key}."
    columns = {
        name.removeprefix(prefix): np.atleast_1d(dense(array, place).squeeze())
        for name, array in arrays.items()
        if name and name.startswith(prefix) and _is_numeric(array)
    }
    if not columns:
        raise InvalidError(
            f"{place}: an axis needs a vector for each target, under the target's name, but the file has "
            f"{', '.join(map(repr, filter(None, arrays))) or 'no names'}; give it under 'set', beside its target"
        )
    return columns
