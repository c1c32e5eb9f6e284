"""neurobatch import."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from ._errors import FileError, InvalidError
from ._from_cellml import from_cellml
from ._from_neuroml import from_neuroml
from ._importing import read_bytes

_CELLML = re.compile(rb"<(\w+:)?model\b[^>]*cellml\.org/cellml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a LEMS simulation (.xml), .cellml or .mmt")
    parser.add_argument("-o", "--output", type=Path, metavar="CONFIG.json", help="where to write (standard output)")


def _convert(path: Path) -> dict[str, Any]:
    suffix = path.suffix.lower()
    if suffix == ".swc":
        raise InvalidError(f"{path} is a shape without a model; in Python, use morphology(path).population(body)")
    if suffix == ".py":
        raise InvalidError(f"{path} is a script; in a Brian2 script, call from_brian2(network) and save the result")
    if suffix in (".cellml", ".mmt") or _CELLML.search(read_bytes(path)):
        return from_cellml(path)
    return from_neuroml(path)


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line for each key and each equation, and lists of numbers on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_layout(part, inner)}" for key, part in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], str):
        return "[\n" + ",\n".join(inner + json.dumps(line) for line in value) + f"\n{indent}]"
    return json.dumps(value)


def main(arguments: argparse.Namespace) -> int:
    text, output = _layout(_convert(arguments.file)), arguments.output
    if not output:
        print(text)
    elif output.exists() and output.samefile(arguments.file):
        raise InvalidError(f"{output} is the model itself; give -o another name")
    else:
        try:
            output.write_text(text + "\n")
        except OSError as cause:
            raise FileError(f"cannot write {output}: {cause.strerror}") from None
    return 0
