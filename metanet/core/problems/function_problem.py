"""A user's own function as a problem."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.problems.arrays import Values, Vector, as_numbers, as_points
from metanet.core.problems.calling import each_value, spread
from metanet.core.problems.problem import Problem
from metanet.core.support.errors import MetanetError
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
        name: Names the problem in studies and checkpoints. Give one to a noisy function, which rescoring cannot tell.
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
        if gradient is None:
            self.withdraw(FunctionProblem.gradient)
        if residuals is None:
            self.withdraw(FunctionProblem.residuals)

    def evaluate(self, candidates: ArrayLike, cutoff: object = None, workers: Workers | None = None) -> Values:
        points = as_points(candidates, self.dim).copy()
        if not self.vectorized:
            return each_value(self._value, points, workers)
        if workers is None:
            return as_numbers(self.function(points), len(points), "The vectorized function")
        pieces = np.array_split(points, len(points) if workers.executor else min(workers.threads, len(points)))
        return np.concatenate([*spread(partial(FunctionProblem.evaluate, self), pieces, workers)])

    def evaluate_one(self, x: Vector) -> float:
        if type(self).evaluate is not FunctionProblem.evaluate:
            return super().evaluate_one(x)
        return (
            as_numbers(self.function(x[None].copy()), 1, "The function").item()
            if self.vectorized
            else self._value(x.copy())
        )

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        if self._gradient is None:
            return super().gradient(x)
        return self.evaluate_one(np.asarray(x)), as_numbers(self._gradient(np.array(x)), self.dim, "The gradient")

    def residuals(self, x: Vector) -> tuple[float, Vector]:
        if self._residuals is None:
            return super().residuals(x)
        return self.evaluate_one(np.asarray(x)), as_numbers(self._residuals(np.array(x)), None, "residuals")

    def _value(self, x: Vector) -> float:
        value = self.function(x)
        return value if isinstance(value, float) else as_numbers(value, 1, "The function")[0]
