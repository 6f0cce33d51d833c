"""S. Mirjalili, S. M. Mirjalili and A. Lewis, "Grey Wolf Optimizer", Advances in Engineering Software 69, 2014."""

from dataclasses import dataclass

import numpy as np

from metanet import Points, Population, Values
from metanet_swarms.swarm import Swarm


@dataclass
class GreyWolves(Swarm):
    """Grey Wolf Optimizer: the pack closes in on the three best points. It favours the origin.

    Source: Mirjalili, Mirjalili and Lewis, "Grey Wolf Optimizer", 2014. The three best points so far lead: α, β and δ.
    A wolf at x goes to the mean, over the leaders, of leader − A·|C·leader − x|. A is uniform in ±a and C in [0, 2],
    for each leader and coordinate, and a falls evenly from 2 to 0 over the budget. Since C scales the leader's
    position, steps are fine only near the origin.

    Left open by the source: a leader that is beaten moves down a rank, where the authors' code forgets it; a point that
    only equals a leader does not displace it; and a wolf that crosses a bound stops on it. Past the budget, a starts
    again from 2. On a network, it validates and hands over the leaders and any wolf that has just beaten δ.
    """

    def setup(self) -> None:
        super().setup()
        self.leaders = Population(self.x[:3].copy(), np.full(3, np.inf))

    def placed(self, member: int) -> None:
        self.promote(self.x[[member]], self.f[[member]])

    def ask(self) -> Points:
        a = 2 * (1 - self.progress())
        steps, draws = np.zeros_like(self.x), np.empty((2, *self.x.shape))
        for leader in self.leaders.x:
            # In place, since making arrays of this size costs more than their arithmetic.
            A, D = self.rng.random(out=draws)
            A -= 0.5  # A / 2a
            D *= 2 * leader  # C·leader
            D -= self.x
            A *= np.abs(D, out=D)
            steps += A
        steps *= 2 * a / 3
        return np.subtract(self.leaders.x.mean(axis=0), steps, out=steps)

    def cutoff(self) -> float:
        return self.leaders.f[-1]

    def tell(self, x: Points, f: Values) -> None:
        super().tell(x, f)
        self.promote(x, f)

    def promote(self, x: Points, f: Values) -> None:
        if (rises := f < self.leaders.f[-1]).any():
            self.leaders = Population.join(self.leaders, Population(x[rises], f[rises])).best(3)
