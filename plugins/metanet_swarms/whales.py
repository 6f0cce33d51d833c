"""S. Mirjalili and A. Lewis, "The Whale Optimization Algorithm", Advances in Engineering Software 95, 2016."""

from dataclasses import dataclass

import numpy as np

from metanet import Points, setting
from metanet_swarms.swarm import Swarm


@dataclass
class Whales(Swarm):
    """Whale Optimization Algorithm: each whale encircles the best point or spirals round it. It favours the origin.

    Source: Mirjalili and Lewis, "The Whale Optimization Algorithm", 2016. Half the time a whale at x spirals to
    best + |best − x|·e^(b·l)·cos(2πl), with l uniform in ±1. Otherwise it goes to prey − A·|C·prey − x|, with A uniform
    in ±a and C in [0, 2]. The prey is the best point if |A| < 1, and else a random whale. a falls evenly from 2 to 0
    over the budget.

    Left open by the source: as in the authors' code, A, C and l are one number a whale, and the random whale is drawn
    anew for each coordinate. That code also lowers l's range towards −2, which the paper does not. All whales move at
    once, and one that crosses a bound stops on it. Past the budget, a starts again from 2. On a network, it validates
    and hands over the best point and any whale that has just beaten the one before.

    Attributes:
        spiral: The constant b, which shapes the spiral.
    """

    spiral: float = setting(1.0, low=0, high=100)

    def ask(self) -> Points:
        x, best, a = self.x, self.best.x, 2 * (1 - self.progress())
        r1, r2, r3, p = self.rng.random((4, self.size))
        A, C, turn = 2 * a * r1 - a, 2 * r2, 2 * r3 - 1
        # The spiral is the encircling rule with other values of A and C.
        spirals = p >= 0.5
        searches = ~spirals & (np.abs(A) >= 1)
        A = np.where(spirals, -np.exp(self.spiral * turn) * np.cos(2 * np.pi * turn), A)[:, None]
        C = np.where(spirals, 1, C)[:, None]
        prey = np.tile(best, (self.size, 1))
        if searches.any():
            prey[searches] = np.take_along_axis(x, self.rng.integers(self.size, size=(searches.sum(), len(best))), 0)
        return prey - A * np.abs(C * prey - x)
