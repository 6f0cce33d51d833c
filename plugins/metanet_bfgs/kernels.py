"""The vector arithmetic of BFGS, compiled: in NumPy it would cost more than a gradient of a cheap function.

Gradients, steps and `inverse`, the (dim, dim) inverse Hessian, are in units of `width`. `box` is the (2, dim) bounds.
"""

import math

import numpy as np

from metanet import Points, Values, Vector, compiled


@compiled
def reach(value: float, share: float, width: float) -> float:
    """How far a coordinate moves for its difference."""
    return share * max(abs(value), min(width, 1.0))


@compiled
def is_within_reach(x: Vector, step: Vector, share: float, width: Vector) -> bool:
    """Whether a step is so short that the differences cannot tell its ends apart."""
    within = True
    for i in range(len(x)):
        within &= abs(step[i] * width[i]) < reach(x[i], share, width[i])
    return within


@compiled
def nudge(x: Vector, share: float, sides: int, width: Vector, box: Points) -> Points:
    """The (sides·dim, dim) points for a gradient. The first side is one that has room."""
    dim = len(x)
    points = np.empty((sides * dim, dim))
    for row in range(sides * dim):
        for i in range(dim):
            points[row, i] = x[i]
        i = row % dim
        distance = reach(x[i], share, width[i])
        is_cramped = box[1, i] - x[i] < min(distance, x[i] - box[0, i])
        points[row, i] += -distance if is_cramped != (row >= dim) else distance
    return points


@compiled
def estimate_gradient(x: Vector, f: float, points: Points, values: Values, width: Vector) -> Vector:
    """From the points as they were evaluated. `x` stands in for a side that is missing or has no finite value."""
    dim = len(x)
    gradient = np.zeros(dim)
    for i in range(dim):
        rise = run = 0.0
        for row in range(i, len(values), dim):
            if math.isfinite(values[row]):
                side = 1 if row < dim else -1
                rise, run = rise + side * (values[row] - f), run + side * (points[row, i] - x[i])
        if run != 0:
            gradient[i] = rise * (width[i] / run)
    return gradient


@compiled
def times(symmetric: Points, vector: Vector) -> Vector:
    """Adding up rows needs no reordering to use SIMD, and no BLAS, whose threads would change the last bit."""
    product = np.zeros(len(vector))
    for row in range(len(vector)):
        for i in range(len(vector)):
            product[i] += vector[row] * symmetric[row, i]
    return product


@compiled
def update_inverse(inverse: Points, s: Vector, y: Vector) -> None:
    """Equation 6.17 in place, for a step `s` that changed the gradient by `y`. It is skipped unless s·y > 0."""
    # Leaving out the coordinates that are held still gives the curvature among those that move.
    y = y * (s != 0)
    curvature = (s * y).sum()
    if 0 < curvature < math.inf:
        turned = times(inverse, y)
        other = ((1 + (y * turned).sum() / curvature) / 2 * s - turned) / curvature
        for row in range(len(s)):
            for i in range(len(s)):
                inverse[row, i] += s[row] * other[i] + other[row] * s[i]


@compiled
def aim(
    x: Vector, gradient: Vector, inverse: Points, afresh: bool, width: Vector, box: Points, direction: Vector
) -> float:
    """Fills in `direction`, in the units of `x`, and returns the slope along it. It never leads out of the box.

    With `afresh`, `inverse` starts again as the multiple of I whose full step is one width long.
    """
    dim, downhill = len(x), -gradient
    for i in range(dim):
        downhill[i] *= not is_blocked(x[i], downhill[i], box[0, i], box[1, i])
    if afresh:
        inverse.fill(0.0)
        steepest = np.abs(downhill).max()
        for i in range(dim):
            inverse[i, i] = 1 / steepest
    step, slope = times(inverse, downhill), 0.0
    for i in range(dim):
        if is_blocked(x[i], -gradient[i], box[0, i], box[1, i]) or is_blocked(x[i], step[i], box[0, i], box[1, i]):
            step[i] = 0.0
        direction[i] = step[i] * width[i]
        slope += gradient[i] * step[i]
    return slope


@compiled
def is_blocked(value: float, change: float, low: float, high: float) -> bool:
    return (value <= low and change < 0) or (value >= high and change > 0)
