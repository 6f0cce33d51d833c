"""Bound handling: where a search starts, how a point gets back inside, and how a range grows along an open side."""

import math

import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Box, Points, Vector
from metanet.core.problems.problem import Problem
from metanet.core.support.jit import compiled

# Solvers take a bound this far off to mean "none", and so do the people who come from them.
_ENDLESS = 1e19
# Its multiples spread evenly from 0 to 1, whatever cycle a search makes its moves in.
_GOLDEN = (math.sqrt(5) - 1) / 2


def open_coordinates(bounds: Box) -> NDArray[np.bool_]:
    """Those whose bounds are too far apart to say where to search."""
    return bounds[1] - bounds[0] >= _ENDLESS * np.clip(np.abs(np.clip(0, *bounds)), 1, 1e280)


def start_range(problem: Problem, own: float | None, default: float) -> Box:
    """Within the bounds: ±`own` if that is set, else the problem's range, else ±`default`."""
    reach = np.full(problem.dim, float(default if own is None else own))
    low, high = problem.init_range if own is None and problem.init_range else (-reach, reach)
    if problem.bounds is None:
        return low, high
    (floor, ceiling), is_open = problem.bounds, open_coordinates(problem.bounds)
    below, above = high <= floor, low >= ceiling
    whole = ~is_open & (below | above | (own is None and problem.init_range is None))
    # A range that misses an open interval moves to its end, and must not vanish in the rounding of a large bound.
    width = np.maximum(high - low, 1e-3 * np.abs(np.where(below, floor, np.where(above, ceiling, 0))))
    low = np.where(whole | below, floor, np.where(above, ceiling - width, low))
    high = np.where(whole | above, ceiling, np.where(below, floor + width, high))
    return np.maximum(low, floor), np.minimum(high, ceiling)


def with_whole_ends(problem: Problem, searched: Box) -> Box:
    """Half a step wider where whole numbers reach a bound, so that the first and the last are drawn as often as any."""
    if problem.bounds is None or not len(problem.integers):
        return searched
    margin = 0.5 * np.isin(np.arange(problem.dim), problem.integers) * (searched[0] < searched[1])
    (low, high), (floor, ceiling) = searched, problem.bounds
    return low - margin * (low == floor), high + margin * (high == ceiling)


def widened(searched: Box, best: Vector, bounds: Box) -> Box:
    """The range, eight times as long in each open coordinate where `best` presses on its edge."""
    (low, high), is_open = searched, open_coordinates(bounds) & (np.abs(best) < 1e150)
    margin = 0.1 * (high - low)
    down, up = (
        is_open & (best < low + margin) & (low > bounds[0]),
        is_open & (best > high - margin) & (high < bounds[1]),
    )
    wider = np.where(down, high - 8 * (high - best), low), np.where(up, low + 8 * (best - low), high)
    return np.maximum(wider[0], bounds[0]), np.minimum(wider[1], bounds[1])


def settle(old: float, value: float, low: float, high: float, step: float) -> float:
    """Where a move from `old` to `value` lands: within bounds and, unless `step` is 0, on another grid point."""
    landing = value if low <= value <= high else low if value < low else high if value > high else old
    if step == 0.0:
        return landing
    here, there = math.floor(old / step + 0.5), math.floor(landing / step + 0.5)
    if there == here:
        direction = 1 if value > old else -1
        there = here + direction if low <= (here + direction) * step <= high else here - direction
    return there * step


def small_move(old: float, value: float, other_options: float, count: int) -> float:
    """Aims a move that is too small to leave a whole number: at any other choice or, if it is 0, either way."""
    draw = count * _GOLDEN % 1
    if other_options:
        other = float(math.floor(draw * other_options))
        return other + (other >= old)
    return value if value != old else old + (0.25 if draw < 0.5 else -0.25)


@compiled
def mirror(x: Points, low: Vector, high: Vector, moved: NDArray[np.bool_]) -> bool:
    assert x.shape[1] == len(low)
    any_moved = False
    for row in range(len(x)):
        outside = 0
        for index in range(len(low)):  # with no branch, so that it vectorises
            moved[row, index] = (x[row, index] < low[index]) | (x[row, index] > high[index])
            outside += moved[row, index]
        for index in range(len(low) if outside else 0):
            if moved[row, index]:
                value, lap, any_moved = x[row, index], 2 * (high[index] - low[index]), True
                wall, inward = (low[index], 1.0) if value < low[index] else (high[index], -1.0)
                depth = abs(value - wall)
                if depth >= lap:
                    depth %= lap  # slow, and NaN for a width of 0 or an infinite point
                x[row, index] = wall + inward * min(depth, lap - depth) if depth > 0 else wall
    return any_moved


@compiled
def halfway(x: Points, parents: Points, low: Vector, high: Vector) -> None:
    assert x.shape == parents.shape and x.shape[1] == len(low)
    for row in range(len(x)):
        for index in range(len(low)):
            inside = min(max(x[row, index], low[index]), high[index])
            x[row, index] = inside if inside == x[row, index] else (parents[row, index] + inside) / 2
