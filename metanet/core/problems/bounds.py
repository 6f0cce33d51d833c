"""Bound handling: where a search starts, how a point gets back inside, and how a range grows along an open side."""

import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Box, Points, Vector
from metanet.core.problems.problem import Problem

# Solvers take a bound this far off to mean "none", and so do the people who come from them.
_ENDLESS = 1e19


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


def widened(searched: Box, best: Vector, bounds: Box) -> Box | None:
    """A range eight times as long in each open coordinate where `best` presses on its edge, or None if none is."""
    (low, high), is_open = searched, open_coordinates(bounds) & (np.abs(best) < 1e150)
    margin = 0.1 * (high - low)
    down, up = (
        is_open & (best < low + margin) & (low > bounds[0]),
        is_open & (best > high - margin) & (high < bounds[1]),
    )
    if not (down | up).any():
        return None
    wider = np.where(down, high - 8 * (high - best), low), np.where(up, low + 8 * (best - low), high)
    return np.maximum(wider[0], bounds[0]), np.minimum(wider[1], bounds[1])


def mirror(x: Points, bounds: Box | None) -> NDArray[np.bool_] | None:
    if bounds is None or not (outside := (x < bounds[0]) | (x > bounds[1])).any():
        return None
    columns, strays = outside.nonzero()[-1], x[outside]
    low, high = bounds[0][columns], bounds[1][columns]
    wall, width = np.where(strays < low, low, high), high - low
    with np.errstate(invalid="ignore"):  # A width of 0, or an infinite point, gives NaN, which fmax drops.
        depth = np.abs(strays - wall) % (2 * width)
        x[outside] = wall + np.copysign(np.fmax(np.minimum(depth, 2 * width - depth), 0), wall - strays)
    return outside


def halfway(x: Points, parents: Points, bounds: Box | None) -> None:
    if bounds is not None and (outside := (x < bounds[0]) | (x > bounds[1])).any():
        np.copyto(x, (parents + np.clip(x, *bounds)) / 2, where=outside)
