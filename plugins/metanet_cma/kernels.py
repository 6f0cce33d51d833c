"""The arithmetic of CMA-ES, compiled: in NumPy a generation would cost twenty times as much.

Every array is float64. `z`, `y` and `x` are (offspring, dim): standard normal draws, the same shaped by the covariance,
and the points. `covariance` and its Cholesky factor, upper triangular, are (dim, dim), or (1, dim) for a diagonal.
No sum is reordered and none goes to BLAS, so a run repeats bit for bit on any number of cores.
"""

import math

import numpy as np

from metanet import Points, Values, Vector, compiled

#: The rows of `state`, (4, dim).
MEAN, SCALE, STEP_PATH, SHAPE_PATH = range(4)
#: The rows of `box`, (5, dim): the bounds, the margin for `fold`, and the limits of each standard deviation.
LOW, HIGH, MARGIN, LEAST, MOST = range(5)


@compiled
def add_product(out: Points, left: Points, right: Points) -> None:
    """out += left @ right. Taking four rows of `right` at a time saves three quarters of the loads and stores."""
    count, dim = right.shape
    for row in range(len(out)):
        for k in range(0, count - 3, 4):
            a, b, c, d = left[row, k], left[row, k + 1], left[row, k + 2], left[row, k + 3]
            k0, k1, k2, k3 = np.uint64(k), np.uint64(k + 1), np.uint64(k + 2), np.uint64(k + 3)
            for i in range(dim):
                out[row, i] += (a * right[k0, i] + b * right[k1, i]) + (c * right[k2, i] + d * right[k3, i])
        for k in range(count - count % 4, count):
            a = left[row, k]
            for i in range(dim):
                out[row, i] += a * right[k, i]


@compiled
def fold(value: float, low: float, high: float, margin: float) -> float:
    """Maps the whole line into the bounds: unchanged inside, a parabola within `margin` of a bound, mirrored beyond.

    A minimum on a bound thus becomes the bottom of a smooth bowl, and there is no plateau to get lost on.
    """
    if low + margin <= value <= high - margin:
        return value
    if margin == 0:
        return low
    bottom, top = low - margin, high + margin
    if value < bottom:
        value = bottom + (bottom - value) % (2 * (top - bottom))
    elif value > top:
        value = top - (value - top) % (2 * (top - bottom))
    value = max(value, bottom + (bottom - value))
    value = min(value, top - (value - top))
    if value < low + margin:
        return low + (value - bottom) * ((value - bottom) / (4 * margin))
    if value > high - margin:
        return high - (top - value) * ((top - value) / (4 * margin))
    return value


@compiled
def sample(z: Points, y: Points, state: Points, factor: Points, sigma: float, box: Points, x: Points) -> None:
    """Fills in `y` and `x` from `z`."""
    size, dim = z.shape
    if len(factor) == dim:
        y.fill(0.0)
        add_product(y, z, factor)
    else:
        for k in range(size):
            for i in range(dim):
                y[k, i] = z[k, i] * factor[0, i]
    for k in range(size):
        near_a_bound = False
        for i in range(dim):
            value = x[k, i] = state[MEAN, i] + sigma * state[SCALE, i] * y[k, i]
            near_a_bound |= (value < box[LOW, i] + box[MARGIN, i]) | (value > box[HIGH, i] - box[MARGIN, i])
        if near_a_bound:
            for i in range(dim):
                x[k, i] = fold(x[k, i], box[LOW, i], box[HIGH, i], box[MARGIN, i])


@compiled
def rank(f: Values) -> np.ndarray:
    """Each value's place from the best, with ties in their order. Counting has no branch to mispredict."""
    places = np.zeros(len(f), np.int64)
    if len(f) > 256:
        for place, k in enumerate(np.argsort(f, kind="mergesort")):
            places[k] = place
        return places
    for k in range(len(f)):
        place = 0
        for other in range(len(f)):
            place += (f[other] < f[k]) | ((f[other] == f[k]) & (other < k))
        places[k] = place
    return places


@compiled
def update(
    f: Values,
    z: Points,
    y: Points,
    state: Points,
    covariance: Points,
    sigma: float,
    box: Points,
    weights: Vector,
    rates: Vector,
    generation: int,
) -> tuple[float, float]:
    """One generation of the tutorial's equations 41 to 47, in place. Returns the new sigma and the lowest value."""
    size, dim = z.shape
    mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu = rates[0], rates[1], rates[2], rates[3], rates[4], rates[5]
    places, shape_weights, mean_z, mean_y = rank(f), np.empty(size), np.zeros(dim), np.zeros(dim)
    lowest = np.inf
    for k in range(size):
        weight, lowest = weights[places[k]], min(lowest, f[k])
        if weight > 0:
            for i in range(dim):
                mean_z[i] += weight * z[k, i]
                mean_y[i] += weight * y[k, i]
        elif weight < 0:  # Giving each bad step the usual length keeps the covariance positive definite.
            weight *= dim / squared_length(z[k])
        shape_weights[k] = c_mu * weight

    gain = math.sqrt(c_sigma * (2 - c_sigma) * mu_eff)
    for i in range(dim):
        state[MEAN, i] += sigma * state[SCALE, i] * mean_y[i]
        state[STEP_PATH, i] = (1 - c_sigma) * state[STEP_PATH, i] + gain * mean_z[i]
    travelled = squared_length(state[STEP_PATH])
    # While sigma is far too small, the path would stretch the covariance instead.
    steady = travelled / (1 - (1 - c_sigma) ** (2.0 * generation)) / dim < 2 + 4 / (dim + 1)
    gain = math.sqrt(c_c * (2 - c_c) * mu_eff) if steady else 0.0
    for i in range(dim):
        state[SHAPE_PATH, i] = (1 - c_c) * state[SHAPE_PATH, i] + gain * mean_y[i]
    kept = 1 - c_1 * (1.0 if steady else 1 - c_c * (2 - c_c)) - c_mu * weights.sum()
    reshape(covariance, kept, c_1, state[SHAPE_PATH], shape_weights, y)

    expected = math.sqrt(dim) * (1 - 1 / (4 * dim) + 1 / (21 * dim**2))
    sigma *= math.exp(min(1.0, c_sigma / d_sigma * (math.sqrt(travelled) / expected - 1)))
    for i in range(dim):
        deviation = sigma * math.sqrt(covariance[i if len(covariance) == dim else 0, i])
        scale = min(max(abs(state[SCALE, i]), box[LEAST, i] / deviation), box[MOST, i] / deviation)
        # In a mirror image of the box the mean would have fewer digits, so the whole distribution is mirrored back.
        edge = min(max(state[MEAN, i], box[LOW, i] - box[MARGIN, i]), box[HIGH, i] + box[MARGIN, i])
        state[SCALE, i] = math.copysign(scale, state[SCALE, i] if edge == state[MEAN, i] else -state[SCALE, i])
        state[MEAN, i] = edge + (edge - state[MEAN, i])
    return sigma, lowest


@compiled
def reshape(covariance: Points, kept: float, c_1: float, path: Vector, weights: Vector, y: Points) -> None:
    """C = kept·C + c_1·path·pathᵀ + Σ weight·y·yᵀ, or the diagonal of that."""
    size, dim = y.shape
    if len(covariance) == dim:
        weighted = np.empty((dim, size))
        for row in range(dim):
            share = c_1 * path[row]
            for i in range(dim):
                covariance[row, i] = kept * covariance[row, i] + share * path[i]
            for k in range(size):
                weighted[row, k] = weights[k] * y[k, row]
        add_product(covariance, weighted, y)
        return
    for i in range(dim):
        covariance[0, i] = kept * covariance[0, i] + c_1 * path[i] * path[i]
    for k in range(size):
        weight = weights[k]
        for i in range(dim):
            covariance[0, i] += weight * y[k, i] * y[k, i]


@compiled
def factorize(covariance: Points, factor: Points) -> bool:
    """Fills in `factor`, so that factorᵀ·factor is the covariance. False if rounding has made that singular."""
    dim = covariance.shape[1]
    if len(covariance) < dim:
        healthy = True
        for i in range(dim):
            factor[0, i] = math.sqrt(covariance[0, i])
            healthy &= covariance[0, i] > 0
        return healthy
    above = np.empty((1, dim))
    for row in range(dim):
        for i in range(dim):
            factor[row, i] = covariance[row, i]
        for k in range(row):
            above[0, k] = -factor[k, row]
        add_product(factor[row : row + 1], above, factor[:row])
        if not factor[row, row] > 1e-15 * covariance[row, row]:
            return False
        shrink = 1 / math.sqrt(factor[row, row])
        for i in range(dim):
            factor[row, i] *= shrink * (i >= row)
    return True


@compiled
def squared_length(vector: Vector) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return total


@compiled
def is_spent(state: Points, covariance: Points, sigma: float, width: Vector) -> bool:
    """Whether every step is too small to matter, or any is so large that the next may overflow."""
    dim, tiny = len(width), True
    for i in range(dim):
        deviation = sigma * abs(state[SCALE, i]) * math.sqrt(covariance[i if len(covariance) == dim else 0, i])
        if not deviation < max(1e150, width[i]):
            return True
        tiny &= deviation < max(1e-14 * abs(state[MEAN, i]), 1e-13 * min(width[i], 1.0))
    return tiny or not 1e-200 < sigma < 1e200
