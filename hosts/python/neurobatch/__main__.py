"""python -m neurobatch COMMAND."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from ._errors import Error, FileError, InvalidError, WrongVersionError

# Each module has add_arguments(parser) and main(arguments), which returns the exit status.
COMMANDS = {
    "fmu": ("._fmu", "pack a configuration as an FMI 3.0 Co-Simulation unit"),
}


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m neurobatch")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in words[:1]:
            module = importlib.import_module(module_name, __package__)
            module.add_arguments(command)
    arguments = parser.parse_args(words)
    try:
        return int(module.main(arguments))
    except Error as error:
        print(f"neurobatch: {error}", file=sys.stderr)
        return 2 if isinstance(error, InvalidError | FileError | WrongVersionError) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
