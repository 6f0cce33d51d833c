"""S. Mirjalili and others, "Salp Swarm Algorithm", Advances in Engineering Software 114, 2017."""

import math
from dataclasses import dataclass

import numpy as np

from metanet import Points, setting
from metanet_swarms.swarm import Swarm


@dataclass
class SalpSwarm(Swarm):
    """Salp Swarm Algorithm: the front of a chain samples around the best point, and the rest follow.

    Source: Mirjalili, Gandomi, Mirjalili, Saremi, Faris and Mirjalili, "Salp Swarm Algorithm", 2017. In each
    coordinate a leader goes to best ± c1·((high − low)·c2 + low), with c2 uniform in [0, 1] and either sign as likely.
    c1 = 2·exp(−(4t)²), where t is the share of the budget spent. Then each follower in turn goes halfway to the salp
    in front. A step includes `low` itself, so it is too long in a range that lies far from the origin.

    Left open by the source: its text has one leader, and a test for the sign that is always true; the authors' code,
    followed here, has half the chain lead and tosses a coin. `low` and `high` are the start range, and a salp that
    crosses a bound stops on it. Past the budget, t starts again from 0. On a network, it validates and hands over the
    best point and any salp that has just beaten the one before.

    Attributes:
        leaders: The share of the chain that leads, and at least one salp. With 0 it is as in the paper's text.
    """

    leaders: float = setting(0.5, low=0, high=1)

    def ask(self) -> Points:
        leading, moved = max(1, int(self.leaders * self.size)), self.x.copy()
        c1 = 2 * math.exp(-((4 * self.progress()) ** 2))
        c2, c3 = self.rng.random((2, leading, self.problem.dim))
        moved[:leading] = self.best.x + np.copysign(c1, c3 - 0.5) * ((self.high - self.low) * c2 + self.low)
        for follower in range(leading, self.size):
            moved[follower] = (moved[follower] + moved[follower - 1]) / 2
        return moved
