"""SciPy's L-BFGS-B from many starts in step, so that one batch serves them all."""

import contextlib
import threading
from queue import SimpleQueue

import numpy as np
from scipy.optimize import minimize

_WORST = 1e30  # for a failed simulation; the line search cannot back away from an infinity


class _Ended(Exception):
    pass


class _Start(threading.Thread):
    """SciPy calls the loss itself, so each start needs a thread that can wait in that call."""

    def __init__(self, point: np.ndarray) -> None:
        super().__init__(daemon=True)
        self.point, self.is_done = point, False
        self._asked = SimpleQueue[np.ndarray | None]()
        self._told = SimpleQueue[tuple[float, np.ndarray] | None]()

    def _loss(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        self._asked.put(point.copy())
        if (answer := self._told.get()) is None:
            raise _Ended
        return answer

    def run(self) -> None:
        try:
            with contextlib.suppress(_Ended):
                bounds = [(0, 1)] * len(self.point)
                minimize(self._loss, self.point, method="L-BFGS-B", jac=True, bounds=bounds, tol=1e-10)
        finally:
            self._asked.put(None)

    def ask(self) -> np.ndarray:
        """Its last point again, once it is done."""
        point = None if self.is_done else self._asked.get()
        self.point, self.is_done = self.point if point is None else point, point is None
        return self.point

    def tell(self, answer: tuple[float, np.ndarray] | None) -> None:
        self._told.put(answer)


class Starts:
    """Minimises in the unit cube."""

    def __init__(self, points: np.ndarray) -> None:
        self._starts = [_Start(point) for point in points]
        for start in self._starts:
            start.start()

    def ask(self) -> np.ndarray | None:
        """A point for each start, or None when all have converged."""
        points = np.array([start.ask() for start in self._starts])
        return None if all(start.is_done for start in self._starts) else points

    def tell(self, losses: np.ndarray, slopes: np.ndarray) -> None:
        for start, loss, slope in zip(self._starts, losses, slopes, strict=True):
            is_sound = np.isfinite(loss) and np.isfinite(slope).all()
            start.tell((loss, slope) if is_sound else (_WORST, np.zeros_like(slope)))

    def close(self) -> None:
        for start in self._starts:
            start.tell(None)
