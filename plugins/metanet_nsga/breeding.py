"""Tournaments, crossover and mutation, compiled.

`genes` has a column for each coordinate: its lower bound, its upper bound, the width of its search range, and its kind.
"""

import math

import numpy as np

from metanet import Points, Vector, compiled, uniform_pair

REAL, WHOLE, CHOICE = 0, 1, 2


@compiled
def breed(
    members: Points, genes: Points, crossover: float, cross_eta: float, mutate_eta: float, key: int, children: Points
) -> None:
    """`members` are sorted, best first."""
    size, dim = members.shape
    assert children.shape == members.shape and genes.shape == (4, dim)
    crossed, spare, draws = np.empty(dim, np.int64), np.empty(dim), 0
    for row in range(0, size, 2):
        (a, b), (c, d) = uniform_pair(key, draws), uniform_pair(key, draws + 1)
        mother, father = members[int(min(a, b) * size)], members[int(min(c, d) * size)]
        daughter, son, count = children[row], children[row + 1] if row + 1 < size else spare, 0
        share = 0.5 if uniform_pair(key, draws + 2)[0] < crossover else 0.0
        for index in range(dim):
            daughter[index], son[index] = mother[index], father[index]
            crossed[count] = index  # Listing them first saves a branch that no processor could predict.
            count += uniform_pair(key, draws + 3 + index)[0] < share
        draws += 3 + dim
        for index in crossed[:count]:
            (u, side), draws = uniform_pair(key, draws), draws + 1
            spread = 1.0 if genes[3, index] == CHOICE else spread_factor(u, cross_eta)
            middle = mother[index] / 2 + father[index] / 2
            reach = math.copysign(spread * (mother[index] - middle), side - 0.5)
            daughter[index] = min(max(middle + reach, genes[0, index]), genes[1, index])
            son[index] = min(max(middle - reach, genes[0, index]), genes[1, index])
        draws = mutate(daughter, mother, genes, mutate_eta, key, draws)
        draws = mutate(son, father, genes, mutate_eta, key, draws)


def spread_factor(u: float, eta: float) -> float:
    """β: the children's distance as a share of their parents'."""
    root = np.float32(2 * min(u, 1 - u)) ** np.float32(1 / (eta + 1))
    return float(root if u <= 0.5 else 1 / root)


def mutation_step(u: float, eta: float) -> float:
    """δ, from −1 to 1: the step as a share of the range."""
    return math.copysign(1 - (2.0 * min(u, 1 - u)) ** (1 / (eta + 1)), u - 0.5)


def mutate(child: Vector, parent: Vector, genes: Points, eta: float, key: int, draws: int) -> int:
    """Returns the new count of draws. The gaps between mutated coordinates are drawn, which takes fewer."""
    dim, index = len(child), -1
    log_stays = math.log1p(-min(0.5, 1 / dim))
    while True:
        (gap, u), draws = uniform_pair(key, draws), draws + 1
        index += 1 + int(math.log(gap) / log_stays)
        if index >= dim:
            break
        change(child, index, genes, eta, u)
    for index in range(dim):
        if child[index] != parent[index]:
            return draws
    pick, u = uniform_pair(key, draws)
    change(child, int(pick * dim), genes, eta, u)
    return draws + 1


def change(child: Vector, index: int, genes: Points, eta: float, u: float) -> None:
    low, high, width, kind = genes[0, index], genes[1, index], genes[2, index], genes[3, index]
    if kind == CHOICE:
        other = np.floor(u * high)
        step = other + (other >= child[index]) - child[index]
    else:
        step = width * mutation_step(u, eta)
    if kind == WHOLE:
        step = math.copysign(max(1.0, np.rint(abs(step))), step)
        step = -step if child[index] == (high if step > 0 else low) else step
    child[index] = min(max(child[index] + step, low), high)
