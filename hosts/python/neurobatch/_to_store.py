"""Runs simulations into a store. The command line does it, with its slices, checkpoints and bounded memory."""

import os
import re
import select
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ._errors import Error, InvalidError
from ._handle import Options
from ._library import PACKAGE, command_path, library_path
from ._request import Listener, Request

_BAD_INPUT = 2
_FLAGS = ("device", "threads", "memory_limit", "cache_dir", "dump_dir")
_BAR = re.compile(r"\r\[[#-]*\] +(\d+)%[^\r\n\x1b]*\x1b\[K|\r\x1b\[K")


def _listen(terminal: int, listener: Listener) -> str:
    """Follows the command's progress bar and warnings, and returns what else it said."""
    said: list[str] = []
    unread, fraction = b"", 0.0
    while True:
        listener.progress(fraction)
        if not select.select([terminal], [], [], 0.2)[0]:
            continue
        try:
            chunk = os.read(terminal, 1 << 16)
        except OSError:  # a terminal's end of file
            chunk = b""
        if not chunk:
            return "\n".join(said)
        text = (unread + chunk).decode(errors="surrogateescape")
        fraction = max([fraction, *(int(percent) / 100 for percent in _BAR.findall(text) if percent)])
        *lines, rest = _BAR.sub("", text).split("\r\n")
        unread = rest.encode(errors="surrogateescape")
        for line in (line.removeprefix("neurobatch: ") for line in lines):
            if line.startswith("warning: "):
                listener.warnings([line.removeprefix("warning: ")])
            elif not line.startswith("resuming "):
                said.append(line)


def _run_command(arguments: Sequence[str], listener: Listener) -> None:
    tethered = [sys.executable, "-I", "-S", str(PACKAGE / "_tether.py"), str(os.getpid()), str(command_path())]
    environment = {**os.environ, "NEUROBATCH_LIBRARY": str(library_path()), "TERM": "vt100"}
    ours, theirs = os.openpty()  # the command tells its progress only to a terminal
    with open(ours, "rb"), open(theirs, "wb") as stderr:
        child = subprocess.Popen(
            [*tethered, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr, env=environment
        )
        try:
            stderr.close()
            said = _listen(ours, listener)
        except BaseException:
            child.terminate()  # it writes a checkpoint first
            raise
        finally:
            child.wait()
    if child.returncode:
        said = re.sub(r"--(resume|overwrite)\b", r"\1=True", said)
        kind = InvalidError if child.returncode == _BAD_INPUT else Error
        raise kind(said or f"neurobatch run ended with status {child.returncode}")


def write_store(request: Request, options: Options, output: Path, flags: Sequence[str], listener: Listener) -> None:
    arguments = ["run", "--output", str(output), *flags]
    for key in _FLAGS:
        if options.get(key) is not None:
            arguments += [f"--{key.replace('_', '-')}", str(options.get(key))]
    if request.duration is not None:
        arguments += ["--duration", repr(float(request.duration))]
    with request.given.as_file() as path:
        _run_command([*arguments, str(path)], listener)
