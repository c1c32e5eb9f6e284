"""What the importers of files share."""

import importlib.util
import os
import re
from collections.abc import Container
from pathlib import Path

from ._errors import Error, FileError

_RESERVED = re.compile(r"t|dt|pi|i|j|N|N_pre|N_post|pre|post|and|or|not|status|simulation")


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if not importlib.util.find_spec(module):
            raise Error(f"this needs {module}; install it with: pip install 'neurobatch[{extra}]'")


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as cause:
        raise FileError(f"cannot read {path}: {cause.strerror}") from None


def free_name(wanted: str, taken: Container[str], prefix: str = "x") -> str:
    """The nearest valid name that is not taken. The prefix mends a bad start."""
    stem = re.sub(r"[^A-Za-z0-9_]", "_", wanted)
    if not re.match(r"(?!xi(_|$))[A-Za-z]", stem):
        stem = f"{prefix}_{stem}"
    name, count = stem + "_" * bool(_RESERVED.fullmatch(stem)), 1
    while name in taken:
        count += 1
        name = f"{stem}_{count}"
    return name


def fold(form: str, terms: list[str]) -> str:
    """Joins terms by a form such as "max({}, {})", in a balanced tree, since expressions nest only so deep."""
    half = len(terms) // 2
    return form.format(fold(form, terms[:half]), fold(form, terms[half:])) if half else terms[0]
