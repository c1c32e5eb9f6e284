"""A configuration, run to its end."""

import operator
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

import xarray as xr

from ._command import write_store
from ._config import Source
from ._dask import call_on_a_worker, prepare_folder, run_on_workers
from ._errors import InvalidError
from ._failure import first_bad_states, warn_of_failures
from ._handle import Options, warn
from ._in_memory import check_room_for_result, simulate
from ._open import PathName
from ._open import open as open_result
from ._progress import Progress
from ._request import Listener, Request
from ._settings import Settings
from ._source import KEPT_CONFIG, read_config
from ._units import refuse_units

_LEAST_REPLAY_SECONDS = 20


class _Warner:
    """Gives each warning once, however many slices have it."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def __call__(self, messages: Iterable[str]) -> None:
        new = [message for message in dict.fromkeys(messages) if message not in self._seen]
        self._seen.update(new)
        warn(new)


def run(
    config: Source,
    *,
    set: Settings | None = None,
    duration: float | None = None,
    output: PathName | None = None,
    resume: bool = False,
    overwrite: bool = False,
    client: Any = None,
    slices: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> xr.Dataset:
    """Runs a configuration (a path or a dict) for its duration, or for `duration`, and returns the result.

    An earlier result, or its store, serves as a configuration too. `set` changes names or JSON pointers, as the command
    line's --set does; None removes a key.

    A batch that the device cannot hold is run slice after slice. With `output`, the result goes to that store, as
    `neurobatch run` writes it, and is opened lazily; `resume` and `overwrite` say what becomes of an earlier one.

    With a Dask `client`, the batch is cut into `slices` (by default a few for each worker) that run on the workers,
    and `output` is a folder that receives a store for each.

    `progress` shows a bar, by default if somebody is watching.
    """
    if (resume or overwrite) and (output is None or (resume and overwrite)):
        raise InvalidError("`resume` and `overwrite` go with `output`, and exclude each other")
    refuse_units(slices, "slices")
    if slices is not None and (client is None or operator.index(slices) < 1):
        raise InvalidError("`slices` goes with `client`, and is at least 1")
    request = Request.read(read_config(config, set, options), duration, options)
    path = None if output is None else Path(output).absolute()
    if not path:
        check_room_for_result(request)
    start = time.monotonic()
    with Progress(progress) as bar:
        listener = Listener(bar.update, _Warner())
        if client is not None:
            slices = slices and min(slices, request.simulations)
            slices = prepare_folder(path, slices, resume, overwrite) if path else slices
            result = run_on_workers(request, client, slices, path, listener)
        elif path:
            write_store(request, options, path, ["--resume"] * resume + ["--overwrite"] * overwrite, listener)
            result = open_result(path)
        else:
            result = simulate(request, options, range(request.simulations), listener)
    if not path:
        result.encoding[KEPT_CONFIG] = request.config.snapshot()
    seconds = max(_LEAST_REPLAY_SECONDS, (time.monotonic() - start) / 4)

    def replay(position: int) -> str | None:
        if client is None:
            return first_bad_states(request, options, position, seconds)
        return call_on_a_worker(client, first_bad_states, request, position, seconds)

    warn_of_failures(result["status"], replay)
    return result
