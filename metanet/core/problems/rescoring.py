"""Whether a problem still gives the values that were stored for it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from metanet.core.problems.arrays import Point, Points, Values, as_numbers
from metanet.core.problems.problem import Problem

_DRAWS, _SPREADS = 8, 20


def scores_alike(problem: Problem, points: Sequence[Point], score: Callable[[Points], Values] | None = None) -> bool:
    """Scores each point once more, by default with `evaluate`. Where a value differs, more calls look for noise."""

    def rescore(point: Point) -> float:
        return min(math.inf, as_numbers((score or problem.evaluate)(point.x[None].copy()), 1, "evaluate").item())

    # Near a minimum of 0, rounding is relative to the terms that cancelled and not to the value.
    floor = 1e-3 * min(1.0, max((abs(point.f) for point in points), default=0.0))
    for point in points:
        value = rescore(point)
        if math.isclose(value, point.f, rel_tol=problem.tolerance, abs_tol=problem.tolerance * floor):
            continue
        draws = [value, *(rescore(point) for _ in range(_DRAWS))]
        noise = max(draws) - min(draws)
        # The best of many noisy values lies far out in their tail. A name vouches for a noisy problem.
        if not (noise > 0 and (problem.name or abs(np.median(draws) - point.f) <= _SPREADS * noise)):
            return False
    return True
