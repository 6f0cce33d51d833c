"""What a problem gives for a point: values alone, or values and constraints. These ask for it, and check its shape."""

from collections.abc import Callable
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
from metanet.core.support.errors import MetanetError
from metanet.core.support.signatures import accepts, call_with_accepted

#: Values, (n,) or (n, objectives), and constraints, (n, k), if there are any.
Returned = tuple[np.ndarray, Points | None]


class Outputs:
    """For a problem without constraints."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.objectives = problem, problem.objectives
        self._read_values = as_numbers if problem.objectives == 1 else self._read_rows
        #: Checks what the problem's `point_function` returned.
        self.read_point: Callable[[Any], Any] = partial(as_value, objectives=problem.objectives)
        self._evaluate = _evaluate_of(problem)

    def of_batch(self, points: Points, options: dict[str, Any]) -> Returned:
        returned = self._evaluate(points, **options) if options else self._evaluate(points)
        return self._read_values(returned, len(points), "evaluate"), None

    def of_derivative(self, method: str, x: Vector, options: dict[str, Any], key: int) -> tuple[Any, Points | None]:
        """What a method such as "gradient" returns, and the constraints at `x`."""
        function = getattr(self.problem, method)
        return function(x, **options) if options else function(x), None

    def join_points(self, results: list[Any]) -> Returned:
        return np.array(results), None

    def join_batches(self, results: list[Returned]) -> Returned:
        return np.concatenate([values for values, _ in results]), None

    def _read_rows(self, returned: Any, count: int, source: str) -> Points:
        return as_rows(returned, count, self.objectives, source).copy()


class OutputsWithConstraints(Outputs):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.read_point = tuple  # With constraints, a `point_function` checks both outputs itself.
        self._assess = partial(Problem.assess, problem) if problem.assess_is_outdated() else problem.assess

    def of_batch(self, points: Points, options: dict[str, Any]) -> Returned:
        values, constraints = self._assess(points, **options)
        return self._read_values(values, len(points), "evaluate"), as_constraints(constraints, len(points)).copy()

    def of_derivative(self, method: str, x: Vector, options: dict[str, Any], key: int) -> tuple[Any, Points | None]:
        returned, constraints = self.problem.assess_derivative(method, x, options, key)
        return returned, as_constraints(constraints, 1)

    def join_points(self, results: list[Any]) -> Returned:
        return np.array([value for value, _ in results]), stack_constraints([row for _, row in results])

    def join_batches(self, results: list[Any]) -> Returned:
        return super().join_batches(results)[0], stack_constraints([rows for _, rows in results])


def _evaluate_of(problem: Problem) -> Callable[..., Any]:
    has_users_assess = not getattr(problem.assess, "__module__", "").startswith("metanet.")
    if has_users_assess and not problem.assess_is_outdated():
        return partial(_values_from_assess, problem)
    if problem.takes_key and not accepts(problem.evaluate, "key"):  # The key is for the derivatives alone.
        return partial(call_with_accepted, problem.evaluate)
    return problem.evaluate


def _values_from_assess(problem: Problem, points: Points, **options: Any) -> Any:
    values, constraints = call_with_accepted(problem.assess, points, **options)
    if constraints is not None and np.size(constraints):
        raise MetanetError(f"{type(problem).__name__}.assess returns constraints: define the method constraints too.")
    return values
