"""Finds stores, and reads their own metadata, without xarray or Zarr."""

import glob
import json
from pathlib import Path
from typing import Any

from ._errors import FileError, InvalidError, WrongVersionError

FORMAT = 2

Metadata = dict[str, Any]


def is_store(path: Path) -> bool:
    return (path / "zarr.json").is_file()


def stores_at(path: Path) -> list[Path]:
    if is_store(path):
        return [path]
    found = sorted(path.glob("*.zarr") if path.exists() else map(Path, glob.glob(str(path))))
    if not found and not path.exists():
        raise FileError(f"cannot open {path}: there is no such result")
    return found or [path]


def read_root(path: Path) -> Metadata:
    try:
        root: Metadata = json.loads((path / "zarr.json").read_bytes())
        stored_format, _ = root["attributes"]["neurobatch_format"], root["attributes"]["complete"]
    except (FileNotFoundError, NotADirectoryError, KeyError, TypeError):
        raise InvalidError(f"{path} is not a result of neurobatch") from None
    except ValueError:
        raise InvalidError(f"{path} is not a result of neurobatch, or its zarr.json is damaged") from None
    except OSError as cause:
        raise FileError(f"cannot open {path}: {cause.strerror}") from None
    if stored_format not in range(1, FORMAT + 1):
        raise WrongVersionError(f"{path} has format {stored_format}, and this release reads up to {FORMAT}; update it")
    return root
