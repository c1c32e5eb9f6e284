"""Runs the slices of a batch on Dask's workers."""

import contextlib
import fcntl
import itertools
import os
import re
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from . import _cuda
from ._command import write_store
from ._errors import FileError, InvalidError
from ._handle import Options
from ._in_memory import simulate
from ._join import join
from ._open import open as open_result
from ._request import Listener, Request
from ._root import is_store

_SHARD = re.compile(r"shard-\d+-of-(\d+)\.zarr")
_SLICES_A_WORKER = 4
_LEAST_SLICES_AFTER_A_WAIT = 16  # workers that trickle in are the first of an unknown number
_LOOK_SECONDS = 0.5  # between looks for new workers
_turns: dict[str, threading.Lock] = {}  # by worker: it has one device, so it runs one slice at a time


@dataclass(frozen=True)
class _Orders:
    """What every slice needs."""

    request: Request
    slices: int
    folder: Path | None


def _whereabouts(dask_worker: Any) -> tuple[object, tuple[str, str | None]]:
    return dask_worker.name, (socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"))


def rank_workers(
    workers: Iterable[tuple[object, object]], earlier: Mapping[object, int] | None = None
) -> dict[object, int]:
    """Numbers the workers that see the same GPUs from 0. Each keeps its `earlier` number, and a new one takes the
    lowest that is free. It goes by name, which a restarted worker keeps."""
    known = earlier or {}
    ranks: dict[object, int] = {}
    taken: set[tuple[object, int]] = set()
    for name, place in sorted(workers, key=lambda worker: (worker[0] not in known, str(worker))):
        wishes = itertools.chain([known.get(name, 0)], itertools.count())
        ranks[name] = next(rank for rank in wishes if (place, rank) not in taken)
        taken.add((place, ranks[name]))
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


def _run_slice(orders: _Orders, index: int, ranks: Mapping[object, int]) -> tuple[xr.Dataset | None, list[str]]:
    """On a worker. It gives the same if it is run again, as it is when its worker dies."""
    from distributed import get_worker

    worker, request = get_worker(), orders.request
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(fraction: float = 0) -> None:
        if task.state == "cancelled":
            raise CancelledError

    warnings: list[str] = []
    listener = Listener(stop_if_cancelled, warnings.extend)
    options = worker_options(request.options, ranks.get(worker.name, os.getpid()), worker.state.nthreads)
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


def _same(orders: Any) -> Any:
    return orders


class _Workers:
    """The cluster's workers, as they come and go."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.places: dict[str, tuple[object, object]] = {}  # by address
        self.ranks: dict[object, int] = {}

    def look(self) -> list[str]:
        """Returns their addresses."""
        present = self._client.nthreads()
        if new := [address for address in present if address not in self.places]:
            self.places |= self._client.run(_whereabouts, workers=new, on_error="ignore")
        self.places = {address: place for address, place in self.places.items() if address in present}
        self.ranks = rank_workers(self.places.values(), self.ranks)
        return list(self.places)

    def wait_and_choose_slices(self) -> int:
        least = 1
        while not self.look():
            least = _LEAST_SLICES_AFTER_A_WAIT
            time.sleep(_LOOK_SECONDS)
        planned = len(getattr(self._client.cluster, "plan", ()))  # those of a job queue too, while they are pending
        return max(_SLICES_A_WORKER * max(len(self.places), planned), least)


def _deal(client: Any, workers: _Workers, orders: Any, slices: int, listener: Listener) -> list[Any]:
    """Gives each worker one slice at a time. The scheduler would fill a worker's threads with slices, which take
    turns there, and leave none for a worker that comes later."""
    from distributed import wait

    waiting, parts = list(reversed(range(slices))), []
    running: dict[str, Any] = {}
    try:
        while waiting or running:
            for address in workers.look():
                if waiting and address not in running:
                    where = {"workers": [address], "allow_other_workers": True, "pure": False}
                    running[address] = client.submit(_run_slice, orders, waiting.pop(), workers.ranks, **where)
            if not running:
                time.sleep(_LOOK_SECONDS)
                continue
            with contextlib.suppress(TimeoutError):
                wait(list(running.values()), _LOOK_SECONDS, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
            for address in [address for address, future in running.items() if future.done()]:
                part, warnings = running[address].result()
                running.pop(address).release()  # or it would be run again if its worker died now
                parts.append(part)
                listener.warnings(warnings)
            listener.progress(len(parts) / slices)
    finally:
        client.cancel(list(running.values()))
    return parts


def run_on_workers(
    request: Request, client: Any, slices: int | None, folder: Path | None, listener: Listener
) -> xr.Dataset:
    workers = _Workers(client)
    tasks = [client.submit(_same, None, pure=False)]  # an adaptive cluster starts no worker until it has a task
    try:
        slices = min(slices or workers.wait_and_choose_slices(), request.simulations)
        # A task and not scattered data, so that the scheduler can make it again when a worker dies.
        tasks.append(client.submit(_same, _Orders(request, slices, folder), pure=False))
        parts = _deal(client, workers, tasks[-1], slices, listener)
    finally:
        client.cancel(tasks)
    if folder:
        return open_result([_shard_path(folder, index, slices) for index in range(slices)])
    return join(parts).load()


def call_on_a_worker(client: Any, function: Callable[..., str | None], request: Request, *more: Any) -> str | None:
    """The client may lack the device. A cluster whose workers have all gone is not waited for."""
    from distributed import wait

    future = client.submit(function, request, request.options, *more, pure=False)
    while not future.done() and client.nthreads():
        with contextlib.suppress(TimeoutError):
            wait([future], _LOOK_SECONDS)  # type: ignore[no-untyped-call]
    return future.result() if future.status == "finished" else None
