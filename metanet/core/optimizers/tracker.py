"""The problem as an optimizer sees it. Budgets, bounds, NaN and the best point so far are handled here, once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metanet.core.optimizers.judge import Finding, Judge, Scale
from metanet.core.problems import bounds
from metanet.core.problems.arrays import Box, Point, Points, Population, Values, Vector, as_numbers, as_points
from metanet.core.problems.calling import each_value
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.problems.problem import Problem
from metanet.core.problems.rounding import Rounding
from metanet.core.support.costs import GRADIENT_STEP
from metanet.core.support.errors import MetanetError
from metanet.core.support.workers import Workers


class Tracker:
    """Counts evaluations and refuses one too many, makes points legal, and gives each a value of which lower is better.

    NaN becomes +inf, a value to maximize changes its sign, and an infeasible point's lies above all feasible ones.
    `source` is the problem itself. Read its attributes, but evaluate only through the tracker.
    """

    transient = (
        *("source", "workers", "dim", "bounds", "label", "sign", "may_widen"),
        *("_limit", "_takes_cutoff", "_threaded", "_seed", "_lends_copies", "_walls", "_start_ranges"),
    )
    judge: Judge | None = None
    rounding: Rounding | None = None
    pressing: Sequence[int] = ()
    _wider: Box | None = None
    _reach = 1.0

    def __init__(
        self, source: Problem, label: str, workers: Workers | None = None, seed: object = 0, scale: Scale | None = None
    ) -> None:
        self.source, self.label, self.workers, self._seed = source, label, workers, str(seed)
        self.dim, self.bounds, self.sign = source.dim, source.bounds, source.signs.item(0)
        if source.has_constraints or source.noisy or source.objectives > 1:
            self.judge = Judge(source, self._seed, scale or Scale())
        if len(source.integers):
            self.rounding = Rounding(source, self.box)
        self._best: Point | None = None
        # Who evaluated `_best`: None for this optimizer, "" if it was received, else a part since restarted.
        self._finder: str | None = None
        self.spent = self.moves = 0
        self.extra_work = 0.0
        # Each part of a hybrid counts for itself, so parts can run side by side with no lock and no race for the lead.
        self.parts: dict[str, Tracker] = {}
        self._limit = 0
        # A user's method may change its argument. A `FunctionProblem` makes the copies itself.
        self._lends_copies = not source.is_compiled and type(source) is not FunctionProblem
        self._takes_cutoff = source.takes("evaluate", "cutoff") and self.sign > 0
        self._threaded = {name for name in ("evaluate", "gradient", "validate") if source.takes(name, "workers")}
        self.may_widen = bool(self.bounds and not source.is_network and bounds.open_coordinates(self.bounds).any())
        # NumPy compares a batch with one number twice as fast as with a row.
        self._walls = [side[:1].squeeze() if (side == side[0]).all() else side for side in self.bounds or ()]
        self._start_ranges: dict[tuple[float | None, float], Box] = {}
        self._searched: Box | None = None
        self._widened: Box | None = None

    @property
    def best(self) -> Point | None:
        """The best point evaluated or received, by this optimizer or its parts. None while every value was NaN."""
        return self._leader()._best if self.parts else self._best

    @property
    def finding(self) -> Finding | None:
        """The best point as it is reported."""
        if self.judge is None:
            return (best := self.best) and Finding(best.x, (self.sign * best.f,))
        found = [member.judge.best for member in self.family() if member.judge and member.judge.best]
        return min(found, key=lambda each: each.rank(self.sign), default=None)

    @property
    def box(self) -> Box:
        """The bounds, infinite where there are none."""
        return self.bounds or (np.full(self.dim, -np.inf), np.full(self.dim, np.inf))

    @property
    def finder(self) -> str:
        """The label of the part that evaluated `best`, or nothing if it was received."""
        leader = self._leader()
        return "" if leader._best is None else leader.label if leader._finder is None else leader._finder

    def _leader(self) -> "Tracker":
        """The tracker that holds `best`. Among equals it is the first that did not merely receive the point."""
        leader = self
        for part in self.parts.values():
            rival = part._leader() if part.parts else part
            if rival._best and (not leader._best or rival._rank() < leader._rank()):
                leader = rival
        return leader

    def _rank(self) -> tuple[Any, bool]:
        return self._best and self._best.f, self._finder == ""

    def evaluate(self, x: ArrayLike, cutoff: ArrayLike | None = None) -> Values:
        """The value of each row of `x`. Rows outside the bounds are moved onto them first, in place.

        `cutoff`, one number or one a row, says that larger values are of no interest. They may come back as +inf.
        """
        points = self._admit(x)
        if not len(points):
            return np.empty(0)
        if self.judge is not None:
            return self._judged(points, self.judge)[1]
        lent = points.copy() if self._lends_copies else points
        try:
            if not self.workers:
                cuts = cutoff is not None and self._takes_cutoff
                values = self.source.evaluate(lent, cutoff=cutoff) if cuts else self.source.evaluate(lent)  # type: ignore[call-arg]
            elif "evaluate" in self._threaded:
                values = self._call("evaluate", lent, **({"cutoff": cutoff} if self._takes_cutoff else {}))
            else:
                values = each_value(self.source.evaluate, lent[:, None], self.workers)
        except BaseException as error:
            if len(values := vars(error).pop("values_so_far", ())):
                self._record(points, self.sign * values)
            raise
        values = as_numbers(values, len(points), "evaluate")
        return self._record(points, values if self.sign > 0 else -values)

    def evaluate_table(self, x: ArrayLike) -> Points:
        """A row for each point: its objectives, signed so that lower is better, and then its violation."""
        if self.judge is None:
            return np.column_stack([values := self.evaluate(x), np.zeros_like(values)])
        return self._judged(self._admit(x), self.judge)[0]

    def scores(self, table: Points) -> Values:
        """The value that `evaluate` gives each row of such a table."""
        return table[:, 0] if self.judge is None else self.judge.scores(table)

    def reported(self, population: Population) -> Population:
        """With values in the problem's own sign. An infeasible point has the worst value, an infinite one."""
        if self.judge is not None and self.source.has_constraints:
            return Population(population.x, self.sign * self.judge.scale.values(population.f))
        return population if self.sign > 0 else Population(population.x, -population.f)

    def evaluate_inside(self, x: Vector) -> float:
        """The value of one point that is known to be within the bounds, at a fraction of `evaluate`'s overhead."""
        self._require(1)
        if self.judge is not None:
            return self._judged(x[None], self.judge)[1].item()
        return self._record_one(x, self.source.evaluate_one(x))

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        """The value and gradient at `x`. This counts one evaluation; `charge` the rest of `source.gradient_cost`."""
        point = self._admit(x)[0]
        lent = point.copy() if self._lends_copies else point
        pair = self._call("gradient", lent) if self.workers else self.source.gradient(lent)
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise MetanetError(f"gradient must return a pair, (value, gradient), but returned {pair!r:.80}.")
        value, gradient = pair
        self.extra_work += GRADIENT_STEP
        value, gradient = self._record_one(point, value), as_numbers(gradient, self.dim, "gradient")
        return value, gradient if self.sign > 0 else -gradient

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        """The value and residuals at `x`, for one evaluation."""
        points = self._admit(x)
        value, residuals = self.source.residuals(points[0].copy())
        return self._record_one(points[0], value), as_numbers(residuals, None, "residuals")

    def normal_equations(self, x: Vector) -> tuple[float, Points, Vector]:
        """The value, JᵀJ and Jᵀr at `x`. This counts one evaluation; `charge` the rest of their cost."""
        points = self._admit(x)
        value, curvature, slope = self.source.normal_equations(points[0])
        self.extra_work += GRADIENT_STEP
        return self._record_one(points[0], value), curvature, slope

    def validate(self, points: Points) -> list[Values]:
        """Each point's validation error and loss, signed so that lower is better, with NaN as +inf. Not counted."""
        scores = self._call("validate", points.copy() if self._lends_copies else points)
        if not isinstance(scores, tuple | list) or len(scores) != 2:
            raise MetanetError("validate must return a pair: each point's error, and each point's loss.")
        halves = [as_numbers(each, len(points), "Each half of validate") for each in scores]
        return [np.fmin(self.sign * half, np.inf) for half in halves]

    def charge(self, n: int, extra_work: float = 0.0) -> None:
        """Counts `n` evaluations for work done another way. `extra_work` is any further time, in nominal µs."""
        self._require(n)
        self.extra_work += extra_work
        self.spent += n

    def offer(self, x: Vector, f: float, finder: str | None = None) -> bool:
        """Keeps an evaluated point if it is the best so far, and says whether it was."""
        if f != f or (self._best is not None and f >= self._best.f):
            return False
        self._best, self._finder = Point(x.copy(), float(f)), finder
        return True

    def receive(self, population: Population) -> bool:
        """Notes points that were evaluated elsewhere, and says whether one is the best so far."""
        # +inf may stand for NaN, which is never the best.
        return any(f < np.inf and self.offer(x, f, finder="") for x, f in zip(*population.best(1), strict=True))

    def forget(self) -> None:
        """Drops the best point, whose value may have been luck or may no longer hold."""
        for member in self.family():
            member._best = None

    def search_range(self, own: float | None = None, default: float = 1.0) -> Box:
        """Where to search, within the bounds: ±`own` if that is set, else the problem's range, else ±`default`.

        Along an open side it grows once the best point presses on its edge, and the search then starts over from there.
        """
        if (own, default) not in self._start_ranges:  # A search that restarts often asks each time.
            self._start_ranges[own, default] = bounds.start_range(self.source, own, default)
        low, high = (own is None and self._widened) or self._start_ranges[own, default]
        self._searched = (low.copy(), high.copy()) if self.may_widen and own is None else None
        return bounds.with_whole_ends(self.source, (low.copy(), high.copy()))

    def check_range(self) -> None:
        """Notes the coordinates in which the best point presses on an open edge of `search_range`."""
        if self._searched and self._best and self.bounds:
            self._wider = bounds.widened(self._searched, self._best.x, self.bounds)
            self.pressing = np.flatnonzero(np.not_equal(self._wider, self._searched).any(axis=0)).tolist()

    def try_edge(self) -> bool:
        """Spends one evaluation beyond such an edge. After the last, widens the range and says whether it did.

        The best point may wander to the edge of a coordinate that makes no difference: no reason to start over.
        """
        (index, *self.pressing), best, searched, wider = self.pressing, self._best, self._searched, self._wider
        assert searched and wider
        (low, high), x = (side[index] for side in wider), np.mean(searched, axis=0) if best is None else best.x.copy()
        x[index] += self._reach * ((low if low < searched[0][index] else high) - x[index])
        if self.evaluate(x)[0] == (best and best.f):
            wider[0][index], wider[1][index] = searched[0][index], searched[1][index]
        if self.pressing:
            return False
        grows = not np.array_equal(wider, searched)
        # It may be a plateau that ends further out.
        self._reach, self._widened = (1.0, wider) if grows else (min(8 * self._reach, 1e12), self._widened)
        return grows

    def mirror(self, x: Points) -> NDArray[np.bool_] | None:
        """Folds `x`, (n, dim), back in at the bounds, in place. Returns which coordinates moved, if any did."""
        if self.bounds and bounds.mirror(x, *self.bounds, moved := np.empty(x.shape, np.bool_)):
            return moved
        return None

    def halfway(self, x: Points, parents: Points) -> None:
        """Puts each coordinate of `x` that is out of bounds midway between its parent's and the bound, in place."""
        if self.bounds:
            bounds.halfway(x, parents, *self.bounds)

    def for_part(self, key: str, label: str) -> "Tracker":
        """The tracker for a part that starts, or starts afresh. What it finds is credited to `label` in the history."""
        shared = f"{self._seed}/{key}", self.judge.scale if self.judge else None
        part = self.parts[key] = self.parts.get(key) or Tracker(self.source, label, self.workers, *shared)
        if best := part.best:
            self.offer(*best, finder=part.finder)
        part.forget()
        return part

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

    def _call(self, method: str, x: Points, **options: Any) -> Any:
        if self.workers and method in self._threaded:
            options["workers"] = self.workers
        return getattr(self.source, method)(x, **options)

    def _require(self, n: int) -> None:
        if self.spent + n > self._limit:
            raise MetanetError(
                f"{self.label} asked for {n} evaluations with {self._limit - self.spent} left. "
                "advance(n) must spend exactly n; start and receive, none."
            )

    def legalise(self, points: Points) -> None:
        """Moves points onto the bounds and to the nearest whole numbers, in place."""
        if self.bounds is not None:
            # Unlike clip, fmax also brings a NaN coordinate inside.
            np.fmin(np.fmax(points, self._walls[0], out=points), self._walls[1], out=points)
        if self.rounding is not None:
            whole = points[:, self.source.integers]
            points[:, self.source.integers] = np.rint(whole if self.bounds else np.nan_to_num(whole)) + 0.0

    def _admit(self, x: ArrayLike) -> Points:
        points = as_points(x, self.dim)
        self._require(len(points))
        if self.bounds is not None or self.rounding is not None:
            self.legalise(points)
            if x is not points and isinstance(x, np.ndarray) and x.dtype.kind == "f":
                x[...] = points.reshape(x.shape)
        return points

    def _judged(self, points: Points, judge: Judge) -> tuple[Points, Values]:
        try:
            table = judge.table(points, judge.key, self.workers)
        except BaseException as error:
            if len(table := vars(error).pop("table_so_far", ())):
                self._note(points[: len(table)], table, judge)
            raise
        return table, self._note(points, table, judge)

    def _note(self, points: Points, table: Points, judge: Judge) -> Values:
        judge.note(points, table)
        return self._record(points, judge.scores(table))

    def _record(self, points: Points, values: Values) -> Values:
        self.spent += len(values)
        lowest = values.argmin()
        if (least := values.item(lowest)) == least:  # argmin finds a NaN before any number
            if self._best is None or least < self._best.f:
                self.offer(points[lowest], least)
            return values
        for point, value in zip(points, values, strict=False):
            self.offer(point, value)
        return np.fmin(values, np.inf)

    def _record_one(self, x: Vector, value: float) -> float:
        if self.judge is not None:
            return self._note(x[None], self.judge.completed(x[None], value), self.judge).item()
        value = self.sign * (value if isinstance(value, float) else as_numbers(value, 1, "The problem")[0])
        self.spent += 1
        self.offer(x, value)
        return float(value) if value == value else np.inf
