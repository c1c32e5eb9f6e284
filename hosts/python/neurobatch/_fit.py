"""From a configuration, bounds and a loss to the best parameters."""

import contextlib
import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from scipy.stats import qmc

from ._batch import Batch
from ._candidates import with_candidates
from ._config import Source
from ._errors import Error, InvalidError
from ._handle import Description, Options, warn
from ._importing import require
from ._progress import Progress
from ._settings import Settings
from ._simulator import Simulator
from ._source import describe_plan, read_config
from ._starts import Starts
from ._units import refuse_units

Rounds = Iterator[tuple[np.ndarray, np.ndarray]]  # the candidates' points in the unit cube, and their losses


@dataclass(frozen=True, eq=False)
class Fit:
    parameters: dict[str, float]
    loss: float
    history: pd.DataFrame  # a row for each round: the best loss so far, and its parameters


class _Box:
    """Maps the unit cube to the bounds. Those that span a factor of 100 or more get a logarithmic scale."""

    def __init__(self, bounds: Mapping[str, Any]) -> None:
        if not isinstance(bounds, Mapping) or not bounds:
            raise InvalidError("give the bounds as a dict, such as {'cell.g_na': (50, 200)}")
        for name, ends in bounds.items():
            refuse_units(ends, f"the bounds of '{name}'")
            if np.shape(ends) != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
                raise InvalidError(f"the bounds of '{name}' are {ends}; give two finite numbers, the lower first")
        self.names, ends = list(bounds), np.array(list(bounds.values()), float)
        self._low, self._high = ends.T
        self._is_log = (self._low > 0) & (self._high >= 100 * self._low)
        self._log_span = np.log(np.divide(self._high, self._low, np.ones(len(ends)), where=self._is_log))

    def values(self, points: np.ndarray) -> np.ndarray:
        linear = self._low + points * (self._high - self._low)
        values = np.where(self._is_log, self._low * np.exp(points * self._log_span), linear)
        return np.asarray(values.clip(self._low, self._high))

    def slopes(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(np.where(self._is_log, self.values(points) * self._log_span, self._high - self._low))


class _Objective:
    """The mean of the loss over each candidate's simulations."""

    def __init__(self, batch: Batch, box: _Box, loss: str, axis: str) -> None:
        self._batch, self._box, self._loss = batch, box, loss
        self._simulate = Simulator(batch, box.names, loss, axis=axis, run=0)
        if self._simulate.parameters != ["".join(name.split()) for name in box.names]:
            raise InvalidError("each bound is for one number; name elements one by one, as in 'syn.w[0,2]'")
        for name in box.names:
            if doubt := batch.describe()["set_warnings"].get(_array_of(name)):
                raise InvalidError(f"'{name}' cannot be fitted: {doubt}")

    def __call__(self, points: np.ndarray) -> np.ndarray:
        losses: np.ndarray = self._simulate(self._box.values(points)).mean(axis=1)
        return np.where(np.isfinite(losses), losses, np.inf)

    def slopes(self, points: np.ndarray) -> np.ndarray:
        """At the points of the last call. An element with bounds of its own is left out of its whole array's."""
        arrays = {array: self._batch[f"grad.{array}"] for array in map(_array_of, self._box.names)}
        columns = {}
        for name in sorted(self._box.names, key=lambda name: "[" not in name):
            index: Any = (slice(None), *(int(k) for k in name.partition("[")[2].rstrip("] ").split(",") if k))
            part = arrays[_array_of(name)][index]
            columns[name] = part.reshape(len(points), -1).sum(axis=1)
            part[...] = 0
        terms = self._batch[self._loss].size / len(points)
        slopes: np.ndarray = np.column_stack([columns[name] for name in self._box.names]) * self._box.slopes(points)
        slopes /= terms
        return slopes


def _array_of(name: str) -> str:
    return name.partition("[")[0].strip()


def _search(objective: _Objective, size: int, candidates: int, random: np.random.Generator) -> Rounds:
    require("fit", "cma")
    with warnings.catch_warnings(action="ignore"):  # it warns where there is no matplotlib
        import cma

    settings = {"popsize": candidates, "bounds": [0, 1], "tolx": 1e-6, "tolfun": 0, "tolfunhist": 0, "verbose": -9}
    settings |= {"tolflatfitness": 10, "seed": math.nan, "randn": lambda *shape: random.standard_normal(shape)}
    search = cma.CMAEvolutionStrategy([0.5] * max(size, 2), 0.3, settings)  # cma needs two dimensions
    while not search.stop():
        asked = search.ask()
        points = np.array(asked)[:, :size]
        losses = objective(points)
        yield points, losses
        worst = losses[np.isfinite(losses)].max(initial=0)
        search.tell(asked, np.minimum(losses, 2 * worst + 1).tolist())


def _descend(objective: _Objective, size: int, candidates: int, random: np.random.Generator) -> Rounds:
    with contextlib.closing(Starts(qmc.LatinHypercube(size, seed=random).random(candidates))) as starts:
        while (points := starts.ask()) is not None:
            yield points, (losses := objective(points))
            starts.tell(losses, objective.slopes(points))


def _keep_best(rounds: Rounds, most: int, box: _Box, progress: bool | None) -> pd.DataFrame:
    rows: list[list[float]] = []
    best = [math.inf] + [math.nan] * len(box.names)
    try:
        with Progress(progress) as bar:
            for count, (points, losses) in zip(range(1, most + 1), rounds, strict=False):
                if losses.min() < best[0]:
                    best = [losses.min(), *box.values(points[losses.argmin()])]
                rows.append(best)
                bar.update(count / most)
    except KeyboardInterrupt:
        if best[0] == math.inf:
            raise
        warn([f"the fit was interrupted after {len(rows)} rounds; this is the best so far"])
    if best[0] == math.inf:
        raise Error("no candidate had a finite loss; run one with nb.run, to see whether it fails or the loss is NaN")
    return pd.DataFrame(rows, columns=["loss", *box.names]).rename_axis("round")


def _check_loss(description: Description, loss: str) -> None:
    known = [name for name, array in description["arrays"].items() if array["kind"] in ("measure", "readout")]
    if loss not in known:
        raise InvalidError(f"the loss '{loss}' is no measure or score; there are: {', '.join(known) or 'none'}")


def fit(
    config: Source,
    bounds: Mapping[str, tuple[float, float]],
    loss: str = "loss",
    *,
    method: Literal["search", "gradient"] | None = None,
    candidates: int = 64,
    rounds: int = 200,
    seed: int = 0,
    set: Settings | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Fit:
    """The parameters within `bounds` for which the mean of `loss`, over all of the configuration's batch, is least.

    Each round runs `candidates` copies of that batch at once. "search" is CMA-ES. "gradient" is L-BFGS-B from that many
    starts, and is the default if the configuration has the key `gradient`. Ctrl-C gives the best so far.
    """
    box, given = _Box(bounds), read_config(config, set, options)
    description = describe_plan(given, options)
    _check_loss(description, loss)
    method = method or ("gradient" if "gradient" in given.document else "search")
    if method not in ("search", "gradient") or candidates < 2 or rounds < 1:
        raise InvalidError("the method must be 'search' or 'gradient', with at least 2 candidates and 1 round")
    gradient = {"of": loss, "wrt": sorted({*map(_array_of, box.names)})} if method == "gradient" else None
    spread = box.values(np.linspace(0, 1, candidates)[:, None])  # both ends, from which `max_delay` follows
    values = dict(zip(box.names, spread.T, strict=True))
    widened, axis = with_candidates(given, description, values, options, is_noise_shared=True, gradient=gradient)
    with Batch._quietly(widened, options) as batch:
        warn(batch.describe()["warnings"])
        optimise = _descend if gradient else _search
        tried = optimise(_Objective(batch, box, loss, axis), len(box.names), candidates, np.random.default_rng(seed))
        history = _keep_best(tried, rounds, box, progress)
    least, *found = history.to_numpy()[-1].tolist()
    return Fit(dict(zip(box.names, found, strict=True)), least, history)
