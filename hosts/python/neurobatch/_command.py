"""The command line as a child process. It writes stores, with its slices, checkpoints and bounded memory."""

import json
import os
import re
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, cast

from ._errors import Error, InvalidError
from ._handle import Options
from ._library import PACKAGE, command_path, library_path
from ._request import Listener, Request

_BAD_INPUT = 2
_FLAGS = ("device", "threads", "memory_limit", "cache_dir", "dump_dir")
_PATIENCE = 0.2  # seconds between chances for the listener to stop the run


def _events(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    """What --progress json tells. An empty event means that nothing came for a while."""
    unread = b""
    while True:
        if not select.select([stream], [], [], _PATIENCE)[0]:
            yield {}
        elif chunk := stream.read(1 << 16):
            *lines, unread = (unread + chunk).split(b"\n")
            for line in lines:
                is_event = line.startswith(b'{"event"')  # the loader and the driver may speak too
                yield json.loads(line) if is_event else {"event": "note", "text": line.decode(errors="replace")}
        else:
            return


def _listen(stream: IO[bytes], listener: Listener) -> str:
    """Passes on the command's progress and warnings, and returns what else it said."""
    said, fraction = [], 0.0
    for event in _events(stream):
        fraction = event.get("fraction", fraction)
        listener.progress(fraction)
        if event.get("event") == "warning":
            listener.warnings([event["text"]])
        elif "text" in event:
            said.append(event["text"])
    return "\n".join(said)


def run_command(command: str, arguments: Sequence[str], options: Options, listener: Listener) -> bytes:
    """Returns its standard output."""
    words = [sys.executable, "-I", "-S", str(PACKAGE / "_tether.py"), str(os.getpid()), str(command_path())]
    words += [command, "--progress", "json", *arguments]
    for key in _FLAGS:
        if options.get(key) is not None:
            words += [f"--{key.replace('_', '-')}", str(options.get(key))]
    environment = {**os.environ, "NEUROBATCH_LIBRARY": str(library_path())}
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "bufsize": 0}
    with tempfile.TemporaryFile() as stdout:
        with subprocess.Popen(words, stdout=stdout, env=environment, **pipes) as child:
            try:
                said = _listen(cast(IO[bytes], child.stderr), listener)
            except BaseException:
                child.terminate()
                child.communicate()  # a run writes a checkpoint first
                raise
        if child.returncode:
            said = re.sub(r"--(resume|overwrite)\b", r"\1=True", said)
            kind = InvalidError if child.returncode == _BAD_INPUT else Error
            raise kind(said or f"neurobatch {command} ended with status {child.returncode}")
        stdout.seek(0)
        return stdout.read()


def write_store(request: Request, options: Options, output: Path, flags: Sequence[str], listener: Listener) -> None:
    arguments = ["--quiet", "--output", str(output), *flags]
    if request.duration is not None:
        arguments += ["--duration", repr(float(request.duration))]
    with request.given.as_file() as path:
        run_command("run", [*arguments, str(path)], options, listener)
