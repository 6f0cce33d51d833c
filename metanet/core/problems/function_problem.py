"""A user's own function as a problem."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Points, Values, Vector, as_points
from metanet.core.problems.problem import Problem, collect
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest, traits
from metanet.core.support.workers import Workers


class FunctionProblem(Problem):
    """Minimizes `function(x)`. It is called once for each evaluation of the budget, on its own copy of `x`.

    Args:
        function: Takes a vector and returns a number.
        dim: The length of the vector.
        bounds: Hard limits, (low, high), each a number or one a coordinate.
        init_range: Where to start looking, for an unbounded problem.
        vectorized: The function takes (n, dim) and returns (n,).
        gradient: Takes one vector and returns the gradient. A value with its gradient counts as one evaluation.
        residuals: Takes one vector and returns the terms whose squares add up to the value, for `lm`.
        name: Identifies the problem in studies and checkpoints, in place of the function's code.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        dim: int,
        bounds: Any = None,
        *,
        init_range: Any = None,
        vectorized: bool = False,
        gradient: Callable[[Vector], ArrayLike] | None = None,
        residuals: Callable[[Vector], ArrayLike] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dim, bounds, init_range)
        for label, given in (("function", function), ("gradient", gradient or abs), ("residuals", residuals or abs)):
            if not callable(given):
                raise MetanetError(f"{label} must be a function, not {given!r}.")
        self.function, self.vectorized, self.name = function, vectorized, name
        self._gradient, self._residuals = gradient, residuals
        self.gradient_cost = None if gradient is None else 1
        self.has_residuals = residuals is not None
        self.may_be_edited = name is None

    def evaluate(self, candidates: ArrayLike, cutoff: ArrayLike | None = None) -> Values:
        points = as_points(candidates, self.dim).copy()
        if self.vectorized:
            return as_numbers(self.function(points), len(points), "The vectorized function")
        return collect(map(self._value, points), len(points))

    def evaluate_one(self, x: Vector) -> float:
        return super().evaluate_one(x) if self.vectorized else self._value(x.copy())

    def evaluate_in_parallel(self, points: Points, cutoff: ArrayLike | None, workers: Workers) -> Values:
        if self.vectorized and workers.executor is None:
            pieces = np.array_split(points, min(workers.threads, len(points)))
            return np.concatenate(list(workers.map(self.evaluate, pieces)))
        return super().evaluate_in_parallel(points, cutoff, workers)

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        if self._gradient is None:
            return super().gradient(x)
        return self.evaluate_one(np.asarray(x)), as_numbers(self._gradient(np.array(x)), self.dim, "The gradient")

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        if self._residuals is None:
            return super().residuals(x)
        return self.evaluate_one(np.asarray(x)), as_numbers(
            self._residuals(np.array(x)), None, "The residuals function"
        )

    def fingerprint(self) -> str:
        identity = self.name or [traits(function) for function in (self.function, self._gradient, self._residuals)]
        return digest(self.dim, self.bounds, self.init_range, identity)

    def _value(self, x: Vector) -> float:
        value = self.function(x)
        return value if isinstance(value, float) else as_numbers(value, 1, "The function")[0]


def as_numbers(returned: Any, count: int | None, source: str) -> Values:
    numbers = np.asarray(returned)
    if numbers.dtype.kind not in "fiub":
        raise MetanetError(f"{source} must return real numbers, but returned {returned!r:.80}.")
    if count is not None and numbers.size != count:
        raise MetanetError(f"{source} must return {count} number{'s' * (count != 1)}, but returned {numbers.size}.")
    return numbers.astype(np.float64).reshape(-1)
