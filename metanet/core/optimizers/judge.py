"""Evaluating a problem that has constraints, noise or several objectives, for searches that know one number a point.

A table has a row for each point: its objectives, signed so that lower is better, and then its violation.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metanet.core.optimizers.archive import Archive
from metanet.core.problems.arrays import Points, Values, Vector, as_limits, as_rows
from metanet.core.problems.calling import spread
from metanet.core.problems.problem import Problem
from metanet.core.support.fingerprints import digest
from metanet.core.support.workers import Workers


class Finding(NamedTuple):
    """A point as it is reported: its objectives in the problem's own signs, and the key that it was evaluated with."""

    x: Vector
    values: tuple[float, ...]
    violation: float = 0.0
    key: int = 0
    standard_error: float | None = None
    #: How much worse the truth may be, but for one chance in a thousand.
    margin: float = 0.0

    def rank(self, sign: float) -> tuple[float, float]:
        """Lower is better."""
        return self.violation, min(math.inf, sign * self.values[0])


class Scale:
    """Maps a value and a violation to one number that puts every feasible point first. It is set once in a run.

    Values up to `knee` stay as they are, and higher ones are squeezed into the `width` above it. Infeasible points lie
    beyond that. Both come from the run's first values, since a search that averages values, or sets a temperature by
    them, would be thrown by a huge penalty.
    """

    def __init__(self) -> None:
        self.knee, self.width, self.usual_violation = 1e100, 1e100, 1.0

    def fit(self, table: Points) -> None:
        values, violations = table[abs(table[:, 0]) < 1e100, 0], table[np.isfinite(table[:, -1]), -1]
        if len(values):
            self.knee = float(values.max())
            self.width = max(float(np.ptp(values)), 1e-6 * abs(self.knee)) or 1.0
        if violations.any():
            self.usual_violation = float(np.median(violations[violations > 0]))

    def scores(self, table: Points) -> Values:
        scores, violations = table[:, 0].copy(), table[:, -1]
        with np.errstate(over="ignore"):
            if (high := (scores > self.knee) & (scores < np.inf)).any():
                excess = np.log1p(np.minimum((scores[high] - self.knee) / self.width, 1e300))
                scores[high] = self.knee + self.width * (excess / (1 + excess))
            # The root keeps small violations from being lost in the rounding of the sum.
            penalties = self.knee + self.width * (1 + (violations / self.usual_violation) ** 0.25)
        return np.where(violations > 0, penalties, scores)

    def values(self, scores: Values) -> Values:
        """The inverse of `scores`, with +inf for an infeasible point."""
        shares = np.clip((scores - self.knee) / self.width, 0, 1)
        with np.errstate(divide="ignore", over="ignore"):
            return np.where(shares > 0, self.knee + self.width * np.expm1(shares / (1 - shares)), scores)


class Judge:
    """Evaluates for one tracker. It keeps what a number cannot: the best row, the front, and the generation's key."""

    transient = ("source", "_threaded")

    def __init__(self, source: Problem, seed: str, scale: Scale) -> None:
        self.source, self.seed, self.scale = source, seed, scale
        self._threaded = source.takes("evaluate", "workers")
        self.best: Finding | None = None
        self.archive = Archive(source.dim, source.objectives) if source.objectives > 1 else None
        self.key = self.keys = 0
        self.draw_key()

    def draw_key(self) -> None:
        """Changes the conditions that the next points meet."""
        if self.source.takes_key:
            self.keys += 1
            self.key = int(digest(f"{self.seed} {self.keys}")[:8], 16) >> 1

    def table(self, points: Points, key: int, workers: Workers | None = None) -> Points:
        """If the problem raises, the rows before that ride on the exception as `table_so_far`."""
        options: dict[str, Any] = {"key": key} if self.source.takes_key else {}
        if workers and not self._threaded:
            return np.concatenate([*spread(partial(_assess, self.source, options), points[:, None], workers)])
        try:
            return _assess(self.source, options | ({"workers": workers} if workers else {}), points)
        except BaseException as error:
            if len(values := vars(error).pop("values_so_far", ())):
                error.table_so_far = self.completed(points[: len(values)], values)  # type: ignore[attr-defined]
            raise

    def completed(self, points: Points, values: Any) -> Points:
        """The table of points whose objectives are known."""
        limits = self.source.constraints(points) if self.source.has_constraints else None
        return _tabulate(self.source, len(points), values, limits)

    def note(self, points: Points, table: Points) -> None:
        """Keeps the best row, and all of them for the front."""
        values, violations, signs = table[:, :-1], table[:, -1], self.source.signs
        if self.archive is not None:
            self.archive.add(points, table)
        if self.best and not self.best.violation and table.item(table[:, 0].argmin(), 0) >= self.best.rank(signs[0])[1]:
            return
        # A feasible point without a value ranks below the infeasible ones, which at least show the way.
        faults = np.where(np.isnan(values).any(axis=1) & (violations == 0), np.inf, violations)
        lead = np.lexsort((values[:, 0], faults))[0]
        rank = faults.item(lead), min(math.inf, values.item(lead, 0))
        if rank[0] < math.inf and (self.best is None or rank < self.best.rank(signs.item(0))):
            self.best = Finding(points[lead].copy(), tuple((signs * values[lead]).tolist()), rank[0], self.key)

    def scores(self, table: Points) -> Values:
        """One number for each row. With several objectives, it follows the first."""
        return self.scale.scores(table) if self.source.has_constraints else table[:, 0].copy()


def _assess(source: Problem, options: dict[str, Any], points: Points) -> Points:
    return _tabulate(source, len(points), *source.assess(points if source.is_compiled else points.copy(), **options))


def _tabulate(source: Problem, count: int, values: Any, limits: Any) -> Points:
    table = np.zeros((count, source.objectives + 1))
    np.multiply(as_rows(values, count, source.objectives, "evaluate"), source.signs, out=table[:, :-1])
    if limits is not None:
        table[:, -1] = np.fmin(np.maximum(as_limits(limits, count), 0).sum(axis=1), np.inf)
    return table
