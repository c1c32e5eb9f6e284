"""The command `neurobatch` that pip installs, and `python -m neurobatch`.

It adds the commands that need Python to those of the command line.
"""

import argparse
import importlib
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import NoReturn

from ._errors import Error, FileError, InvalidError, WrongVersionError
from ._library import command_path, point_at_nvidia_wheels

# Each module has add_arguments(parser) and main(arguments), which returns the exit status.
COMMANDS = {
    "plot": ("._plot_command", "Draw a result's traces, rasters and measures."),
    "import": ("._import_command", "Turn a LEMS, CellML or Myokit file into a configuration."),
    "fmu": ("._fmu", "Pack a configuration as an FMI 3.0 Co-Simulation unit."),
}


def _run_in_python(name: str, words: Sequence[str]) -> int:
    module_name, summary = COMMANDS[name]
    module = importlib.import_module(module_name, __package__)
    parser = argparse.ArgumentParser(prog=f"neurobatch {name}", description=summary)
    module.add_arguments(parser)
    return int(module.main(parser.parse_intermixed_args(words)))


def _print_help() -> int:
    status = subprocess.run([command_path(), "--help"]).returncode
    print("\nCommands of the Python package:")
    for name, (_, summary) in COMMANDS.items():
        print(f"  {name:<9}{summary}")
    return status


def _become_command_line(words: Sequence[str]) -> NoReturn:
    point_at_nvidia_wheels()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    os.execv(command_path(), ["neurobatch", *words])


def main() -> int:
    words = sys.argv[1:]
    try:
        if words and words[0] in COMMANDS:
            return _run_in_python(words[0], words[1:])
        if words in (["-h"], ["--help"]):
            return _print_help()
        _become_command_line(words)
    except Error as error:
        print(f"neurobatch: {error}", file=sys.stderr)
        return 2 if isinstance(error, InvalidError | FileError | WrongVersionError) else 1


if __name__ == "__main__":
    sys.exit(main())
