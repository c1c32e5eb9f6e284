"""Waiting for queued steps, so that Ctrl-C works.

Python handles no signal while the plugin waits, so a long wait is spent here, polling the description. A wait that
is known to be short is left to the plugin, which keeps a training cycle cheap.
"""

import time
from collections.abc import Callable

from ._handle import Handle
from ._progress import Progress

_SHORT_WAIT = 0.25  # seconds
_HANDED_OVER = 0.1  # at most this much is still on the device when no tick is pending
_LONGEST_SLEEP = 0.05

Watcher = Callable[[int], None]


class Backlog:
    """Counts ticks from the batch's start, across resets."""

    def __init__(self, handle: Handle, progress: bool | None) -> None:
        self.queued = self.done = 0
        self.is_abandoned = False  # by a reset: the plugin drops what no frame needs
        self._handle, self._progress = handle, progress
        self._quick_ticks = 0.0  # have been seen to take no more than a short wait
        self._busy_since, self._busy_from = 0.0, 0

    def add(self, ticks: int, since: float) -> None:
        if self.done == self.queued:
            self._busy_since, self._busy_from, self.is_abandoned = since, self.done, False
        self.queued += ticks

    def abandon(self) -> None:
        self.is_abandoned = self.done < self.queued

    def wait(self, until: int, watcher: Watcher | None = None) -> None:
        """Returns when little is left before `until`. The caller then lets the plugin wait for the rest."""
        if until - self.done > self._quick_ticks:
            self._poll(until, watcher)
        self.done = max(self.done, until)

    def _poll(self, until: int, watcher: Watcher | None) -> None:
        first, start = self.done, time.monotonic()
        with Progress(self._progress) as progress:
            while self.look() < until:
                progress.update((self.done - first) / (until - first))
                if watcher:
                    watcher(self.done)
                time.sleep(min((time.monotonic() - start) / 16, _LONGEST_SLEEP))
        if not self.is_abandoned:
            seconds = time.monotonic() - self._busy_since + _HANDED_OVER
            self._quick_ticks = max(self._quick_ticks, (self.done - self._busy_from) * _SHORT_WAIT / seconds)

    def look(self) -> int:
        """Brings `done` up to date."""
        queued = self.queued  # first, as another thread may be stepping
        self.done = max(self.done, queued - self._handle.describe()["pending_ticks"])
        return self.done
