"""Runs the slices of a batch on Dask's workers."""

import collections
import fcntl
import itertools
import os
import re
import shutil
import socket
import threading
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from . import _cuda
from ._errors import FileError, InvalidError
from ._handle import Options
from ._in_memory import simulate
from ._join import join
from ._open import is_store
from ._open import open as open_result
from ._request import Listener, Request
from ._to_store import write_store

_SHARD = re.compile(r"shard-\d+-of-(\d+)\.zarr")
_turns: dict[str, threading.Lock] = {}  # by worker: it has one device, so it runs one slice at a time


@dataclass(frozen=True)
class _Orders:
    """What every slice needs."""

    request: Request
    slices: int
    ranks: Mapping[object, int]
    folder: Path | None


def _whereabouts(dask_worker: Any) -> tuple[object, tuple[str, str | None]]:
    return dask_worker.name, (socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"))


def rank_workers(workers: Iterable[tuple[object, object]]) -> dict[object, int]:
    """Numbers the workers that see the same GPUs from 0. It goes by name, which a restarted worker keeps."""
    ranks: dict[object, int] = {}
    seen = collections.Counter[object]()
    for name, place in sorted(workers, key=str):
        ranks[name] = seen[place]
        seen[place] += 1
    return ranks


def worker_options(options: Options, rank: int, threads: int) -> Options:
    device = str(options.get("device") or "auto")
    if device in ("auto", "cuda") and (cards := _cuda.card_count()) > 1:
        device = f"cuda:{rank % cards}"
    return {**options, "device": device, "threads": options.get("threads") or threads}


def _shard_path(folder: Path, index: int, count: int) -> Path:
    return folder / f"shard-{index:0{len(str(count - 1))}}-of-{count}.zarr"


def _is_being_written(store: Path) -> bool:
    """As it is for a moment after its worker was killed, while the command writes a checkpoint."""
    try:
        folder = os.open(store, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            os.close(folder)
    except OSError as cause:
        return isinstance(cause, BlockingIOError)
    return False


def _run_slice(orders: _Orders, index: int) -> tuple[xr.Dataset | None, list[str]]:
    """On a worker. It gives the same if it is run again, as it is when its worker dies."""
    from distributed import get_worker

    worker, request = get_worker(), orders.request
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(fraction: float = 0) -> None:
        if task.state == "cancelled":
            raise CancelledError

    warnings: list[str] = []
    listener = Listener(stop_if_cancelled, warnings.extend)
    options = worker_options(request.options, orders.ranks.get(worker.name, os.getpid()), worker.state.nthreads)
    with _turns.setdefault(worker.address, threading.Lock()):
        stop_if_cancelled()
        if orders.folder is None:
            return simulate(request, options, request.shard(index, orders.slices), listener), warnings
        store = _shard_path(orders.folder, index, orders.slices)
        while _is_being_written(store):
            stop_if_cancelled()
            time.sleep(0.2)
        write_store(request, options, store, ["--shard", f"{index}/{orders.slices}", "--resume"], listener)
    return None, warnings


def prepare_folder(folder: Path, slices: int | None, resume: bool, overwrite: bool) -> int | None:
    """Returns the number of slices, which a resumed run takes from its shards."""
    if is_store(folder):
        raise InvalidError(f"{folder} holds a single store, and workers write a folder of shards; choose another name")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        old = {path: int(match[1]) for path in folder.iterdir() if (match := _SHARD.fullmatch(path.name))}
        for path in old if overwrite else []:
            shutil.rmtree(path)
    except OSError as cause:
        raise FileError(f"cannot write shards into {folder}: {cause.strerror}") from None
    if not old or overwrite:
        return slices
    if not resume:
        raise InvalidError(f"{folder} holds shards; give resume=True or overwrite=True, or choose another name")
    count = max(old.values())
    if slices not in (None, count):
        raise InvalidError(f"{folder} was cut into {count} slices; resume it with as many")
    return count


def _same(orders: _Orders) -> _Orders:
    return orders


def run_on_workers(
    request: Request, client: Any, slices: int | None, folder: Path | None, listener: Listener
) -> xr.Dataset:
    from distributed import as_completed

    workers = client.run(_whereabouts, on_error="ignore")
    ranks = rank_workers(workers.values())
    slices = min(slices or len(ranks) or 1, request.simulations)
    # A task and not scattered data, so that the scheduler can make it again when a worker dies.
    orders = client.submit(_same, _Orders(request, slices, ranks, folder), pure=False)
    # Dealt out, or the scheduler would fill the threads of the worker that has the orders, where they take turns.
    places = itertools.cycle([{"workers": [address], "allow_other_workers": True} for address in workers] or [{}])
    futures = [client.submit(_run_slice, orders, index, pure=False, **next(places)) for index in range(slices)]
    parts = []
    try:
        for future in as_completed(futures):  # type: ignore[no-untyped-call]
            part, warnings = future.result()
            future.release()  # or it would be run again if its worker died now
            parts.append(part)
            listener.warnings(warnings)
            listener.progress(len(parts) / slices)
    finally:
        client.cancel([orders, *futures])
    if folder:
        return open_result([_shard_path(folder, index, slices) for index in range(slices)])
    return join(parts).load()
