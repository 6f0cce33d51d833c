"""Where a search starts, and how that range grows along a side without a bound."""

import sys

import numpy as np
from numpy.typing import NDArray

from metanet.core.evaluation.pipeline import Pipeline
from metanet.core.problems.arrays import Box, Point, Vector
from metanet.core.problems.problem import Problem
from metanet.core.support.state import SavedState

# Solvers take a bound this far off to mean "none", and so do the people who come from them.
_ENDLESS = 1e19
_GROWTH = 8


class SearchRange:
    """It stays as it began: with closed bounds, with none, and on a network."""

    saved = SavedState()

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        #: The coordinates in which the range may be too small. Each costs one evaluation, in `test_edge`.
        self.edges: list[int] = []
        self._start_ranges: dict[tuple[float | None, float], Box] = {}

    def current(self, own: float | None, default: float) -> Box:
        if (own, default) not in self._start_ranges:  # A search that restarts often asks each time.
            self._start_ranges[own, default] = start_range(self.problem, own, default)
        low, high = self._start_ranges[own, default]
        return low.copy(), high.copy()

    def steady_for(self, evaluations: int) -> int:
        """How many more evaluations may pass before `find_edges` must be called."""
        return sys.maxsize

    def find_edges(self, evaluations: int, best: Point | None) -> None:
        """Sets `edges`, if that is due."""

    def test_edge(self, pipeline: Pipeline) -> bool:
        """Spends one evaluation on the first of `edges`, and says whether the range has grown."""
        raise NotImplementedError


class GrowingRange(SearchRange):
    """For bounds with an open side. It grows where the best point presses on its edge.

    The best point may also wander to the edge of a coordinate that makes no difference, which is no reason to start
    over. So each such coordinate is first tested further out.
    """

    saved = SavedState("edges", "in_use", "proposed", "grown", "reach")

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        # Fixed counts, so that how a run is sliced changes nothing, and far enough apart for a search to move.
        self._interval = 100 + 20 * problem.dim
        #: The range that the search was last given, unless it set its own.
        self.in_use: Box | None = None
        #: The wider range that is being tested, and the last one that passed.
        self.proposed: Box | None = None
        self.grown: Box | None = None
        #: How far out a test goes, as a multiple of the way to the proposed edge.
        self.reach = 1.0

    def current(self, own: float | None, default: float) -> Box:
        if own is not None:
            self.in_use = None
            return super().current(own, default)
        low, high = self.grown or super().current(own, default)
        self.in_use = low.copy(), high.copy()
        return low.copy(), high.copy()

    def steady_for(self, evaluations: int) -> int:
        return self._interval - evaluations % self._interval

    def find_edges(self, evaluations: int, best: Point | None) -> None:
        if evaluations % self._interval or self.in_use is None or best is None:
            return
        self.proposed = _widened(self.in_use, best.x, self.problem.box)
        has_moved = np.not_equal(self.proposed, self.in_use).any(axis=0)
        self.edges = np.flatnonzero(has_moved).tolist()

    def test_edge(self, pipeline: Pipeline) -> bool:
        assert self.in_use is not None and self.proposed is not None
        (low, high), (wider_low, wider_high) = self.in_use, self.proposed
        index, best = self.edges.pop(0), pipeline.incumbent.best
        x = (low + high) / 2 if best is None else best.x.copy()
        edge = wider_low[index] if wider_low[index] < low[index] else wider_high[index]
        x[index] += self.reach * (edge - x[index])
        score = pipeline.evaluate(x)[0]
        if best is not None and score == best.f:
            wider_low[index], wider_high[index] = low[index], high[index]
        if self.edges:
            return False
        if np.array_equal(self.proposed, self.in_use):
            self.reach = min(_GROWTH * self.reach, 1e12)  # It may be a plateau that ends further out.
            return False
        self.reach, self.grown = 1.0, self.proposed
        return True


def range_for(problem: Problem) -> SearchRange:
    if problem.bounds is None or problem.is_network or not _open_coordinates(problem.bounds).any():
        return SearchRange(problem)
    return GrowingRange(problem)


def start_range(problem: Problem, own: float | None, default: float) -> Box:
    """Within the bounds: ±`own` if that is set, else the problem's range, else ±`default`."""
    reach = np.full(problem.dim, float(default if own is None else own))
    low, high = problem.init_range if own is None and problem.init_range else (-reach, reach)
    if problem.bounds is None:
        return low, high
    floor, ceiling = problem.bounds
    below, above = high <= floor, low >= ceiling
    is_unset = own is None and problem.init_range is None
    spans_bounds = ~_open_coordinates(problem.bounds) & (below | above | is_unset)
    # A range that misses an open interval moves to its end, and must not vanish in the rounding of a large bound.
    nearest_bound = np.where(below, floor, np.where(above, ceiling, 0))
    width = np.maximum(high - low, 1e-3 * np.abs(nearest_bound))
    low = np.where(spans_bounds | below, floor, np.where(above, ceiling - width, low))
    high = np.where(spans_bounds | above, ceiling, np.where(below, floor + width, high))
    return np.maximum(low, floor), np.minimum(high, ceiling)


def _open_coordinates(bounds: Box) -> NDArray[np.bool_]:
    """Those whose bounds are too far apart to say where to search."""
    low, high = bounds
    nearest_to_zero = np.clip(0, low, high)
    return high - low >= _ENDLESS * np.clip(np.abs(nearest_to_zero), 1, 1e280)


def _widened(searched: Box, best: Vector, bounds: Box) -> Box:
    """The range, made longer in each open coordinate where `best` lies in its outer tenth."""
    (low, high), (floor, ceiling) = searched, bounds
    may_grow = _open_coordinates(bounds) & (np.abs(best) < 1e150)
    margin = 0.1 * (high - low)
    presses_down = may_grow & (best < low + margin) & (low > floor)
    presses_up = may_grow & (best > high - margin) & (high < ceiling)
    wider_low = np.where(presses_down, high - _GROWTH * (high - best), low)
    wider_high = np.where(presses_up, low + _GROWTH * (best - low), high)
    return np.maximum(wider_low, floor), np.minimum(wider_high, ceiling)
