"""Whether a problem still gives the values that were stored for it. These calls are outside any budget."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from metanet.core.evaluation.batch import Batch
from metanet.core.evaluation.incumbent import Solution
from metanet.core.evaluation.kinds import outputs_for
from metanet.core.problems.arrays import Point, Points, Values, Vector, as_numbers
from metanet.core.problems.problem import Problem

_DRAWS, _SPREADS = 8, 20


def rescore(problem: Problem, solution: Solution) -> Solution:
    """The same point with what the problem gives for it now, in this process and under the solution's key."""
    points = solution.x[None]
    options = {"key": solution.key} if problem.takes_key else {}
    batch = Batch(points, *outputs_for(problem).of_batch(points.copy(), options))
    return solution._replace(
        values=tuple(np.ravel(batch.values).tolist()),
        violation=batch.violations.item(),
        constraints=None if batch.constraints is None else batch.constraints[0],
    )


def numbers_of(solution: Solution, like: Solution) -> Vector:
    """Its values, its violation and, if `like` has them, its constraints."""
    constraints = () if like.constraints is None or solution.constraints is None else solution.constraints
    return np.array([*solution.values, solution.violation, *constraints], np.float64)


def are_close(first: Vector, second: Vector, tolerance: float, scale: float | Vector) -> np.ndarray:
    """Near 0, rounding is relative to the terms that cancelled. `scale` is the size that those may have."""
    floor = 1e-3 * np.fmin(1.0, scale)
    return np.isclose(first, second, rtol=tolerance, atol=tolerance * floor, equal_nan=True)


def solutions_unchanged(problem: Problem, solutions: Sequence[Solution]) -> bool:
    """Whether each still has its values and constraints. It costs one call each, unless any differs."""

    def draw(solution: Solution) -> Vector:
        return numbers_of(rescore(problem, solution), like=solution)

    largest_values = np.abs([solution.values for solution in solutions]).max(axis=0, initial=0.0)
    for solution in solutions:
        stored = numbers_of(solution, like=solution)
        scale = np.concatenate([largest_values, np.ones(len(stored) - len(largest_values))])
        if not _is_unchanged(problem, stored, partial(draw, solution), scale):
            return False
    return True


def values_unchanged(
    problem: Problem, points: Sequence[Point], score: Callable[[Points], Values] | None = None
) -> bool:
    """The same for points with one number each, from `score` or else from `evaluate`."""

    def draw(point: Point) -> Vector:
        return as_numbers((score or problem.evaluate)(point.x[None].copy()), 1, "evaluate")

    scale = max((abs(point.f) for point in points), default=0.0)
    return all(_is_unchanged(problem, np.array([point.f]), partial(draw, point), scale) for point in points)


def _is_unchanged(problem: Problem, stored: Vector, draw: Callable[[], Vector], scale: float | Vector) -> bool:
    """Where a number differs, more draws look for noise."""
    stored, first = np.fmin(stored, np.inf), np.fmin(draw(), np.inf)
    if len(first) != len(stored):
        return False
    differs = ~are_close(first, stored, problem.tolerance, scale)
    if not differs.any():
        return True
    draws = np.fmin([first, *(draw() for _ in range(_DRAWS))], np.inf)[:, differs]
    with np.errstate(invalid="ignore"):
        noise = np.ptp(draws, axis=0)
        # The best of many noisy values lies far out in their tail. A problem with a `name` is spared this test.
        is_within_noise = abs(np.median(draws, axis=0) - stored[differs]) <= _SPREADS * noise
    return bool((noise > 0).all() and (problem.name or is_within_noise.all()))
