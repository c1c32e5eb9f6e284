"""A progress bar on standard error."""

import sys
import time

DELAY = 1.0  # seconds; a shorter run shows nothing
_START_UP = 0.5  # seconds, after which the first progress starts the clock for the time left
_PERIOD = 0.2
_WIDTH = 30


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


class Progress:
    """`shown` is None for a bar only on a terminal or in a notebook."""

    def __init__(self, shown: bool | None) -> None:
        self._shown = is_watched() if shown is None else shown
        self._start = time.monotonic()
        self._due = self._start + DELAY
        self._line = ""
        self._mark: tuple[float, float] | None = None  # a time and its fraction

    def _time_left(self, now: float, fraction: float) -> str:
        """Compiling and wiring come before the first tick, and must not count towards the pace."""
        if not self._mark:
            self._mark = (now, fraction) if fraction > 0 and now - self._start >= _START_UP else None
            return ""
        spent, gained = now - self._mark[0], fraction - self._mark[1]
        return f", {_clock(spent * (1 - fraction) / gained)} left" if spent >= 1 and gained > 0 else ""

    def update(self, fraction: float) -> None:
        now = time.monotonic()
        left = self._time_left(now, fraction)
        if not self._shown or now < self._due:
            return
        self._due = now + _PERIOD
        bar = "#" * int(fraction * _WIDTH)
        self._draw(f"[{bar:<{_WIDTH}}] {int(100 * fraction):3}%{left}")

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{len(self._line)}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._line = line

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._line:
            self._draw("")
