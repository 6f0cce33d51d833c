"""PGPE's arithmetic, compiled: in NumPy it would cost more than scoring a small network.

`noise` is (pairs, dim) standard normal draws. `deviations` and `velocity` are (dim,), in units of `width`.
"""

import math

import numpy as np

from metanet import Points, Values, Vector, compiled

MOST_CHANGE = 0.2
LEAST_DEVIATION, MOST_DEVIATION = 1e-100, 1e100


@compiled
def mirror(centre: Vector, deviations: Vector, width: Vector, noise: Points, x: Points) -> None:
    """Fills in `x`: the centre, then each pair's two points."""
    for i in range(len(centre)):
        x[0, i] = centre[i]
    for pair in range(len(noise)):
        ahead, behind = x[2 * pair + 1], x[2 * pair + 2]
        for i in range(len(centre)):
            step = width[i] * deviations[i] * noise[pair, i]
            ahead[i], behind[i] = centre[i] + step, centre[i] - step


@compiled
def centred_ranks(f: Values) -> Values:
    """0.5 for the lowest value down to −0.5 for the highest. Equal values get their mean rank."""
    ordered = np.sort(f)
    places = np.searchsorted(ordered, f) + np.searchsorted(ordered, f, side="right") - 1
    return 0.5 - places / (2 * (len(f) - 1))


@compiled
def update(
    f: Values, noise: Points, deviations: Vector, velocity: Vector, speed: float, momentum: float, sigma_rate: float
) -> None:
    """Changes `velocity` and `deviations`, given the pairs' values."""
    pairs, dim = noise.shape
    utility, slope, widening = centred_ranks(f), np.zeros(dim), np.zeros(dim)
    for pair in range(pairs):
        ahead, behind = utility[2 * pair], utility[2 * pair + 1]
        for i in range(dim):
            slope[i] += (ahead - behind) / 2 * noise[pair, i]
            widening[i] += (ahead + behind) / 2 * (noise[pair, i] ** 2 - 1)
    slope *= deviations
    top_speed, steepness = speed * length(deviations), length(slope)
    for i in range(dim):
        velocity[i] = momentum * velocity[i] + (top_speed / 2 * (slope[i] / steepness) if steepness else 0.0)
        change = min(max(sigma_rate * widening[i] / pairs, -MOST_CHANGE), MOST_CHANGE)
        deviations[i] = min(max(deviations[i] * (1 + change), LEAST_DEVIATION), MOST_DEVIATION)
    reached = length(velocity)
    if reached > top_speed:
        velocity *= top_speed / reached


@compiled
def move(centre: Vector, velocity: Vector, width: Vector, floor: Vector, ceiling: Vector) -> None:
    for i in range(len(centre)):
        centre[i] = min(max(centre[i] + width[i] * velocity[i], floor[i]), ceiling[i])


@compiled
def length(vector: Vector) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return math.sqrt(total)
