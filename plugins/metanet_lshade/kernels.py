"""L-SHADE's steps, compiled: in NumPy they would cost more than scoring a small network.

`rates` and `remembered` have a row for each trial or memory: its scale F, then its crossover rate CR.
"""

import math

import numpy as np

from metanet import Points, Values, Vector, compiled, uniform_pair

#: The paper's ⊥: a memory whose successes all had CR = 0 keeps CR at 0.
TERMINAL = -1.0


@compiled
def draw_rates(remembered: Points, key: int, rates: Points) -> None:
    """F is Cauchy, drawn again until positive and capped at 1. CR is normal, clipped to [0, 1]. Both spread by 0.1."""
    lowest_angles = np.arctan(-remembered[:, 0] / 0.1)
    for trial in range(len(rates)):
        (pick, share), (radius, angle) = uniform_pair(key, 2 * trial), uniform_pair(key, 2 * trial + 1)
        slot = int(pick * len(remembered))
        # Leaving out the angles that give F ≤ 0 is the same as drawing again.
        tilt = lowest_angles[slot] + share * (math.pi / 2 - lowest_angles[slot])
        rates[trial, 0] = min(remembered[slot, 0] + 0.1 * math.tan(tilt), 1.0)
        normal = math.sqrt(-2 * math.log(radius)) * math.cos(np.float32(math.pi) * angle)
        crossover = min(max(remembered[slot, 1] + 0.1 * normal, 0.0), 1.0)
        rates[trial, 1] = 0.0 if remembered[slot, 1] == TERMINAL else crossover


@compiled
def make_trials(members: Points, beaten: Points, leaders: np.ndarray, rates: Points, key: int, trials: Points) -> None:
    """current-to-pbest/1 with binomial crossover. `leaders` lists the best members."""
    size, dim = members.shape
    counter = size * dim
    for member in range(size):
        a = b = forced = leader = member
        while a == member or b in (member, a):
            (first, second), (third, fourth) = uniform_pair(key, counter), uniform_pair(key, counter + 1)
            a, b = int(first * size), int(second * (size + len(beaten)))
            leader, forced = leaders[int(third * len(leaders))], int(fourth * dim)
            counter += 2
        other, scale, crossover = members[b] if b < size else beaten[b - size], rates[member, 0], rates[member, 1]
        own, best, plus, trial = members[member], members[leader], members[a], trials[member]
        for i in range(dim):
            mutant = own[i] + scale * (best[i] - own[i] + plus[i] - other[i])
            crosses = (uniform_pair(key, member * dim + i)[0] < crossover) | (i == forced)
            trial[i] = mutant if crosses else own[i]


@compiled
def remember(before: Values, after: Values, rates: Points, slot: Vector) -> bool:
    """Sets `slot` to the Lehmer means of the rates that helped, weighted by their gains. False if none did."""
    gains = np.zeros(len(after))
    for trial in range(len(after)):
        if after[trial] < before[trial]:
            gains[trial] = min(before[trial] - after[trial], 1e300)
    largest = gains.max()
    if largest == 0:
        return False
    for column in range(2):
        squares = total = 0.0
        for trial in range(len(after)):
            weighted = gains[trial] / largest * rates[trial, column]
            squares, total = squares + weighted * rates[trial, column], total + weighted
        slot[column] = squares / total if total > 0 and slot[column] != TERMINAL else TERMINAL
    return True


@compiled
def select(
    members: Points, f: Values, trials: Points, values: Values, beaten: Points, archived: int, key: int
) -> tuple[int, bool]:
    """Trials that are no worse replace their parents, and parents that lost enter `beaten`, at random once it is full.

    Returns how many it now holds, and whether the members' values all agree to rounding.
    """
    for member in range(len(f)):
        if values[member] < f[member] and len(beaten):
            place = archived if archived < len(beaten) else int(uniform_pair(key, member)[0] * len(beaten))
            archived = max(archived, place + 1)
            copy(members[member], beaten[place])
        if values[member] <= f[member]:
            f[member] = values[member]
            copy(trials[member], members[member])
    lowest, highest = f.min(), f.max()
    return archived, lowest == highest or highest - lowest < 1e-14 * abs(lowest)


@compiled
def drop_worst(members: Points, f: Values, size: int) -> None:
    """Moves the `size` best members to the front."""
    for last in range(len(f) - 1, size - 1, -1):
        worst = f[: last + 1].argmax()
        f[worst] = f[last]
        copy(members[last], members[worst])


@compiled
def copy(source: Vector, target: Vector) -> None:
    """Several times as fast as numba's slice assignment."""
    for i in range(len(source)):
        target[i] = source[i]
