"""The problem as an optimizer sees it. Budgets, bounds, NaN and the best point so far are handled here, once."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Box, Point, Points, Values, Vector, as_points
from metanet.core.problems.problem import Problem
from metanet.core.support.errors import MetanetError
from metanet.core.support.workers import Workers

# Nominal microseconds that a gradient method spends on a step, beside the gradient.
_GRADIENT_STEP = 40.0


class Tracker:
    """Counts evaluations and refuses one too many, moves points into the bounds, and turns NaN into +inf.

    `source` is the problem itself. Read its attributes, but evaluate only through the tracker.
    """

    transient = ("source", "workers", "dim", "bounds", "label", "_limit")

    def __init__(self, source: Problem, label: str, workers: Workers | None = None) -> None:
        self.source, self.label, self.workers = source, label, workers
        self.dim, self.bounds = source.dim, source.bounds
        self.best: Point | None = None
        self.spent = self.moves = 0
        self.extra_work = 0.0
        # Each part of a hybrid counts for itself, so parts can run side by side with no lock and no race for the lead.
        self.parts: dict[str, Tracker] = {}
        self._limit = 0

    def evaluate(self, x: ArrayLike, cutoff: ArrayLike | None = None) -> Values:
        """The value of each row of `x`. Rows outside the bounds are moved onto them first, in place.

        `cutoff`, one number or one a row, says that larger values are of no interest. They may come back as +inf.
        """
        points = self._admit(x)
        if not len(points):
            return np.empty(0)
        try:
            if self.workers is not None:
                values = self.source.evaluate_in_parallel(points, cutoff, self.workers)
            elif cutoff is not None and self.source.uses_cutoff:
                values = self.source.evaluate(points, cutoff)
            else:
                values = self.source.evaluate(points)
        except BaseException as error:
            if len(values := vars(error).pop("values_so_far", ())):
                self._record(points, values)
            raise
        values = np.asarray(values, dtype=np.float64)
        if values.shape != (len(points),):
            raise MetanetError(f"evaluate must return one value for each of {len(points)} points, not {values.shape}.")
        return self._record(points, values)

    def evaluate_inside(self, x: Vector) -> float:
        """The value of one point that is known to be within the bounds, at a fraction of `evaluate`'s overhead."""
        self._require(1)
        return self._record_one(x, self.source.evaluate_one(x))

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        """The value and gradient at `x`. This counts one evaluation; `charge` the rest of `source.gradient_cost`."""
        points, source, workers = self._admit(x), self.source, self.workers
        value, gradient = source.gradient_in_parallel(points[0], workers) if workers else source.gradient(points[0])
        self.extra_work += _GRADIENT_STEP
        return self._record_one(points[0], value), gradient

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        """The value and residuals at `x`, for one evaluation."""
        points = self._admit(x)
        value, residuals = self.source.residuals(points[0])
        return self._record_one(points[0], value), residuals

    def normal_equations(self, x: Vector) -> tuple[float, Points, Vector]:
        """The value, JᵀJ and Jᵀr at `x`. This counts one evaluation; `charge` the rest of their cost."""
        points = self._admit(x)
        value, curvature, slope = self.source.normal_equations(points[0])
        self.extra_work += _GRADIENT_STEP
        return self._record_one(points[0], value), curvature, slope

    def charge(self, n: int, extra_work: float = 0.0) -> None:
        """Counts `n` evaluations for work done another way. `extra_work` is any further time, in nominal µs."""
        self._require(n)
        self.extra_work += extra_work
        self.spent += n

    def offer(self, x: Vector, f: float) -> None:
        """Keeps an evaluated point if it is the best so far."""
        if f == f and (self.best is None or f < self.best.f):
            self.best = Point(x.copy(), float(f))

    def search_range(self, own: float | None = None, default: float = 1.0) -> Box:
        """Where to search, within the bounds: ±`own` if that is set, else the problem's range, else ±`default`."""
        reach = np.full(self.dim, float(default if own is None else own))
        low, high = -reach, reach
        if own is None and self.source.init_range is not None:
            low, high = self.source.init_range
        if self.bounds is None:
            return low, high
        floor, ceiling = self.bounds
        use_bounds = (high <= floor) | (low >= ceiling)
        if own is None and self.source.init_range is None:
            use_bounds |= np.isfinite(floor) & np.isfinite(ceiling)
        # A bound that is open on one side still needs a finite range beside it.
        bounded_low = np.where(np.isfinite(floor), floor, ceiling - (high - low))
        bounded_high = np.where(np.isfinite(ceiling), ceiling, floor + (high - low))
        return (
            np.where(use_bounds, bounded_low, np.maximum(low, floor)),
            np.where(use_bounds, bounded_high, np.minimum(high, ceiling)),
        )

    def for_part(self, key: str, label: str, workers: Workers | None) -> "Tracker":
        """The tracker for one part of a hybrid. What it finds is credited to `label` in the history."""
        return self.parts.setdefault(key, Tracker(self.source, label, workers))

    def family(self) -> Iterator["Tracker"]:
        """This tracker and those of all its parts."""
        yield self
        for part in self.parts.values():
            yield from part.family()

    @property
    def evaluations(self) -> int:
        """Evaluations so far, those of a hybrid's parts included."""
        return sum(member.spent for member in self.family()) if self.parts else self.spent

    def allow(self, n: int) -> None:
        self._limit = self.spent + n

    def _require(self, n: int) -> None:
        if self.spent + n > self._limit:
            raise MetanetError(
                f"{self.label} asked for {n} evaluations with {self._limit - self.spent} left. "
                "advance(n) must spend exactly n; start and receive, none."
            )

    def _admit(self, x: ArrayLike) -> Points:
        points = as_points(x, self.dim)
        self._require(len(points))
        if self.bounds is not None:
            # Unlike clip, fmax also brings a NaN coordinate inside.
            np.fmin(np.fmax(points, self.bounds[0], out=points), self.bounds[1], out=points)
            if isinstance(x, np.ndarray) and x is not points and x.dtype.kind == "f":
                x[...] = points.reshape(x.shape)
        return points

    def _record(self, points: Points, values: Values) -> Values:
        self.spent += len(values)
        lowest = values.argmin()
        if self.best is not None and values[lowest] >= self.best.f:
            return values
        if values[lowest] == values[lowest]:  # argmin finds a NaN before any number
            self.offer(points[lowest], values[lowest])
            return values
        for point, value in zip(points, values, strict=False):
            self.offer(point, value)
        return np.fmin(values, np.inf)

    def _record_one(self, x: Vector, value: float) -> float:
        self.spent += 1
        self.offer(x, value)
        return float(value) if value == value else np.inf
