"""The vector arithmetic of L-BFGS, compiled: in NumPy it would cost more than a small network's gradient.

Every array is float64. `steps` and `changes` are (memory + 1, dim) rings of the paper's s and y; the others are (dim,).
"""

from functools import partial

import numpy as np

from metanet import Points, Values, Vector, compiled


@partial(compiled, fastmath={"reassoc"})
def dot(a: Vector, b: Vector) -> float:
    """Sums in SIMD order. In a loop that also stored, the order would depend on where the arrays lie in memory."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def face_downhill(
    x: Vector, gradient: Vector, l1: Vector, low: Vector, high: Vector, smooth: Vector, slopes: Vector, box: Points
) -> None:
    """Fills in the gradient without the L1 term, the slopes that can be followed, and the (2, dim) box to stay in.

    The box is the bounds, cut down to one orthant where there is an L1 term.
    """
    for i in range(len(x)):
        slope, floor, ceiling = gradient[i], low[i], high[i]
        smooth[i] = slope - l1[i] * np.sign(x[i])
        if l1[i] > 0:
            if x[i] == 0:
                slope = np.sign(slope) * max(abs(slope) - l1[i], 0.0)
            side = x[i] if x[i] != 0 else -slope
            floor = max(floor, 0.0) if side >= 0 else floor
            ceiling = min(ceiling, 0.0) if side <= 0 else ceiling
        if (x[i] <= floor and slope > 0) or (x[i] >= ceiling and slope < 0):
            slope, floor, ceiling = 0.0, x[i], x[i]
        slopes[i], box[0, i], box[1, i] = slope, floor, ceiling


@compiled
def two_loop(
    x: Vector, slopes: Vector, box: Points, steps: Points, changes: Points, rho: Values, pairs: int, direction: Vector
) -> float:
    """Nocedal's recursion over the latest of `pairs` pairs. Fills in the direction and returns the slope along it."""
    ring, dim = steps.shape
    oldest, newest, alpha = max(0, pairs - ring + 1), (pairs - 1) % ring, np.empty(ring)
    for i in range(dim):
        direction[i] = -slopes[i]
    for pair in range(pairs - 1, oldest - 1, -1):
        place = pair % ring
        y, share = changes[place], rho[place] * dot(steps[place], direction)
        alpha[place] = share
        for i in range(dim):
            direction[i] -= share * y[i]
    scale = 1 / (rho[newest] * dot(changes[newest], changes[newest]) if pairs else np.sqrt(dot(slopes, slopes)))
    for i in range(dim):
        direction[i] *= scale
    for pair in range(oldest, pairs):
        place = pair % ring
        s, share = steps[place], alpha[place] - rho[place] * dot(changes[place], direction)
        for i in range(dim):
            direction[i] += share * s[i]
    for i in range(dim):
        if (x[i] <= box[0, i] and direction[i] < 0) or (x[i] >= box[1, i] and direction[i] > 0):
            direction[i] = 0.0
    return dot(slopes, direction)


@compiled
def project(x: Vector, direction: Vector, length: float, box: Points, trial: Vector) -> None:
    for i in range(len(x)):
        trial[i] = min(max(x[i] + length * direction[i], box[0, i]), box[1, i])


@compiled
def set_out(
    x: Vector,
    gradient: Vector,
    l1: Vector,
    low: Vector,
    high: Vector,
    smooth: Vector,
    slopes: Vector,
    box: Points,
    steps: Points,
    changes: Points,
    rho: Values,
    pairs: int,
    direction: Vector,
    trial: Vector,
) -> float:
    """The three above, up to a line search's first trial. On a small problem, each call costs more than its work."""
    face_downhill(x, gradient, l1, low, high, smooth, slopes, box)
    slope = two_loop(x, slopes, box, steps, changes, rho, pairs, direction)
    project(x, direction, 1.0, box, trial)
    return slope


@compiled
def measure(
    x: Vector, trial: Vector, gradient: Vector, l1: Vector, smooth: Vector, slopes: Vector, s: Vector, y: Vector
) -> tuple[float, float]:
    """Fills in s and y for the step to `trial`. Returns the change that the slopes predict, and s·y."""
    for i in range(len(x)):
        s[i] = trial[i] - x[i]
        # Leaving out the coordinates that are held still gives the curvature among those that move.
        y[i] = (gradient[i] - l1[i] * np.sign(trial[i]) - smooth[i]) * (s[i] != 0)
    return dot(slopes, s), dot(s, y)
