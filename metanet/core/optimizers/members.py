"""A population of fixed size: drawing it, scoring it, and making room for points from elsewhere."""

import numpy as np

from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.renewal import Renewal
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, Values, Vector
from metanet.core.support import limits
from metanet.core.support.errors import MetanetError


class Members(Optimizer):
    """Holds members `x`, (size, dim), with values `f`, and the range `low` to `high` that they were drawn in."""

    x: Points
    f: Values
    low: Vector
    high: Vector

    def scatter(self, size: int, own_range: float | None = None, default_range: float = 1.0) -> None:
        """Draws the first members. Call it in `setup`; they are evaluated before the search begins."""
        # Searches hold a few arrays of this size: trials, velocities, hand-overs.
        limits.require_memory(5 * 8.0 * size * self.problem.dim, f"A population of {size:,} points")
        self.low, self.high = self.problem.search_range(own_range, default_range)
        self.x = self.draw(size)
        self.f = np.full(size, np.inf)
        self._scored = 0
        self._renewal = Renewal(self.problem, size)

    def start(self, problem: Tracker, rng: np.random.Generator, budget: int) -> None:
        super().start(problem, rng, budget)
        if not hasattr(self, "_scored"):
            raise MetanetError(f"{self.name}.setup must call self.scatter(size), which draws its first members.")

    def draw(self, count: int) -> Points:
        """Points drawn uniformly in the search range."""
        return self.low + (self.high - self.low) * self.rng.random((count, self.problem.dim))

    def placed(self, member: int) -> None:
        """Called when a member has had its first score, or was replaced by a point from elsewhere."""

    def adopt(self, population: Population) -> None:
        """New points fill the places that were never scored, then replace worse members."""
        for point, value in zip(*population.best(len(self.f)), strict=True):
            if any(np.array_equal(point, twin) for twin in self.x[self.f == value]):
                continue
            member = self._scored if self._scored < len(self.f) else int(self.f.argmax())
            if value >= self.f[member]:
                return
            self._scored = max(self._scored, member + 1)
            self.x[member], self.f[member] = point, value
            self.placed(member)

    def _score_first_members(self, n: int) -> int:
        """Evaluates up to `n` members that have no value yet, and returns what is left of `n`."""
        first, end = self._scored, min(self._scored + n, len(self.f))
        if end > first:
            self.f[first:end] = self.problem.evaluate(self.x[first:end])
            self._scored = end
            for member in range(first, end):
                self.placed(member)
        return n - (end - first)

    def _scored_members(self) -> Population:
        return Population(self.x[: self._scored], self.f[: self._scored])
