"""Where a one-weight move lands: the domain's repair for one coordinate. It runs as Python, and compiled into loops."""

import math

import numpy as np

from metanet.core.problems.arrays import Points

#: The rows of a table with a column for each coordinate. `STEP` is the spacing of its grid, or 0. `OTHERS` is how many
#: other options it has if it is a choice, 0 for any other whole number, and -1 for a real one.
LOW, HIGH, STEP, OTHERS = range(4)
# Its multiples spread evenly from 0 to 1, whatever cycle a search makes its moves in.
_GOLDEN = (math.sqrt(5) - 1) / 2


def no_limits(dim: int) -> Points:
    return np.repeat([[-np.inf], [np.inf], [0.0], [-1.0]], dim, axis=1)


def aim(old: float, value: float, others: float, count: int) -> float:
    """Redirects a move that is too small to leave a whole number: to any other choice or, if it is 0, either way.

    `count` is the number of evaluations so far. It stands in for a random draw.
    """
    if others < 0 or not abs(value - old) < 0.5:
        return value
    draw = count * _GOLDEN % 1
    if others:
        other = float(math.floor(draw * others))
        return other + 1 if other >= old else other
    if value != old:
        return value
    return old + 0.25 if draw < 0.5 else old - 0.25


def settle(old: float, value: float, low: float, high: float, step: float) -> float:
    """Where a move from `old` to `value` lands: within bounds and, unless `step` is 0, on another grid point."""
    if low <= value <= high:
        landing = value
    elif value < low:
        landing = low
    elif value > high:
        landing = high
    else:  # NaN
        landing = old
    if step == 0.0:
        return landing
    here, there = math.floor(old / step + 0.5), math.floor(landing / step + 0.5)
    if there == here:
        direction = 1 if value > old else -1
        there = here + direction if low <= (here + direction) * step <= high else here - direction
    return there * step
