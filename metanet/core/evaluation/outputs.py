"""What a problem gives for a point: values alone, or values and constraints. These ask for it, and check its shape."""

from functools import partial
from typing import Any

import numpy as np

from metanet.core.problems.arrays import (
    Points,
    Vector,
    as_constraints,
    as_numbers,
    as_rows,
    as_value,
    stack_constraints,
)
from metanet.core.problems.problem import Problem

#: Values, (n,) or (n, objectives), and constraints, (n, k), if there are any.
Outcome = tuple[np.ndarray, Points | None]


class Outputs:
    """For a problem without constraints."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.objectives = problem, problem.objectives
        self._read_values = as_numbers if problem.objectives == 1 else self._read_rows

    def of_batch(self, points: Points, options: dict[str, Any]) -> Outcome:
        returned = self.problem.evaluate(points, **options) if options else self.problem.evaluate(points)
        return self._read_values(returned, len(points), "evaluate"), None

    def of_derivative(self, method: str, x: Vector, options: dict[str, Any], key: int) -> tuple[Any, Points | None]:
        """What a method such as "gradient" returns, and the constraints at `x`."""
        function = getattr(self.problem, method)
        return function(x, **options) if options else function(x), None

    def read_point(self, returned: Any) -> Any:
        """Checks what the problem's `point_function` returned."""
        return as_value(returned, self.objectives)

    def join_points(self, results: list[Any]) -> Outcome:
        return np.array(results), None

    def join_batches(self, outcomes: list[Outcome]) -> Outcome:
        return np.concatenate([values for values, _ in outcomes]), None

    def _read_rows(self, returned: Any, count: int, source: str) -> Points:
        return as_rows(returned, count, self.objectives, source).copy()


class OutputsWithConstraints(Outputs):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        # An inherited `assess` may know nothing of a subclass's own `evaluate` or `constraints`.
        is_outdated = problem.is_outdated("assess", by="evaluate") or problem.is_outdated("assess", by="constraints")
        self._assess = partial(Problem.assess, problem) if is_outdated else problem.assess

    def of_batch(self, points: Points, options: dict[str, Any]) -> Outcome:
        values, constraints = self._assess(points, **options)
        return self._read_values(values, len(points), "evaluate"), as_constraints(constraints, len(points)).copy()

    def of_derivative(self, method: str, x: Vector, options: dict[str, Any], key: int) -> tuple[Any, Points | None]:
        returned, constraints = self.problem.assess_derivative(method, x, options, key)
        return returned, as_constraints(constraints, 1)

    def read_point(self, returned: Any) -> Any:
        return returned  # With constraints, a `point_function` checks both outputs itself.

    def join_points(self, results: list[Any]) -> Outcome:
        return np.array([value for value, _ in results]), stack_constraints([row for _, row in results])

    def join_batches(self, outcomes: list[Any]) -> Outcome:
        return super().join_batches(outcomes)[0], stack_constraints([rows for _, rows in outcomes])
