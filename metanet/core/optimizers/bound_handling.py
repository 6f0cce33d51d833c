"""Ways of bringing a point back within the bounds that do not pile points up on them."""

import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Points, Vector
from metanet.core.support.jit import compiled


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
