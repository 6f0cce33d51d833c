"""Which points are legal, and how the others are repaired."""

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.evaluation import landing
from metanet.core.evaluation.rule import Rule
from metanet.core.problems.arrays import Box, Points, as_points
from metanet.core.problems.problem import Problem
from metanet.core.support.errors import MetanetError
from metanet.core.support.state import SavedState


class Bounds(Rule):
    fault = "lies outside the problem's bounds"
    limits_moves = True

    def __init__(self, bounds: Box) -> None:
        # NumPy compares a batch with one number twice as fast as with a row.
        self._low, self._high = (side[:1].squeeze() if (side == side[0]).all() else side for side in bounds)

    def repair(self, points: Points) -> None:
        np.fmax(points, self._low, points)  # Unlike clip, fmax also brings a NaN coordinate inside.
        np.fmin(points, self._high, points)

    def limit_moves(self, limits: Points) -> None:
        limits[landing.LOW], limits[landing.HIGH] = self._low, self._high


class Domain:
    """A problem's rules, applied in order. An unbounded problem of real numbers has none."""

    saved = SavedState("rules")

    def __init__(self, problem: Problem, rules: list[Rule]) -> None:
        self.dim, self.grid, self.rules = problem.dim, problem.grid, rules
        self.limits_moves = all(rule.limits_moves for rule in rules)

    def repair(self, x: ArrayLike) -> Points:
        """`x` as legal points, (n, dim). An array of floats is changed too, so that its owner learns of the repair."""
        points = as_points(x, self.dim)
        if not self.rules:
            return points
        for rule in self.rules:
            rule.repair(points)
        if x is not points and points.base is not x and isinstance(x, np.ndarray) and x.dtype.kind == "f":
            x[...] = points.reshape(x.shape)
        return points

    def require_legal(self, points: Points, name: str) -> None:
        for rule in self.rules:
            repaired = points.copy()
            rule.repair(repaired)
            if not np.array_equal(repaired, points):
                raise MetanetError(f"{name} {rule.fault}.")

    def sampling_range(self, box: Box) -> Box:
        for rule in self.rules:
            box = rule.sampling_range(box)
        return box

    def move_limits(self) -> Points:
        """The bounds and grid of each coordinate, in the rows that `landing.py` describes."""
        limits = landing.no_limits(self.dim)
        if self.grid is not None:
            limits[landing.STEP] = self.grid
        for rule in self.rules:
            rule.limit_moves(limits)
        return limits
