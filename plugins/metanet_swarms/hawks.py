"""A. A. Heidari and others, "Harris hawks optimization", Future Generation Computer Systems 97, 2019."""

from dataclasses import dataclass

import numpy as np

from metanet import Points, Values, setting
from metanet_swarms.swarm import Swarm

# The paper's Lévy exponent β, and Mantegna's σ for it.
BETA, SIGMA = 1.5, 0.6965745025576967


@dataclass
class HarrisHawks(Swarm):
    """Harris Hawks Optimization: six moves around the best point, chosen by its energy. It favours the origin.

    Source: Heidari, Mirjalili, Faris, Aljarah, Mafarja and Chen, "Harris hawks optimization", 2019. The rabbit is the
    best point. For each hawk x its energy E is uniform in ±2(1 − t), where t is the share of the budget spent, and its
    jump J in [0, 2]. The r's are uniform in [0, 1], and a coin picks the column:

    | Size of E | Heads | Tails |
    |---|---|---|
    | 1 or more | other − r1·abs(other − 2·r2·x) | rabbit − mean − r1·(low + r2·(high − low)) |
    | 0.5 to 1 | rabbit − x − E·abs(J·rabbit − x) | Dive to rabbit − E·abs(J·rabbit − x) |
    | Under 0.5 | rabbit − E·abs(rabbit − x) | Dive to rabbit − E·abs(J·rabbit − mean) |

    A hawk keeps a dive only if that is better. If not, it tries once more, with a uniform share of a Lévy step added to
    each coordinate. Two of the moves use a difference of points as a point, which lands near the origin.
    Only the Lévy step tells coordinates apart, so in a range of thousands it can stall far from the minimum.

    Left open by the source: as in the authors' code, each r is one number a hawk, and the Lévy step is made of normal
    draws and lacks the factor of 0.01 that the paper prints. With that factor it is little better than random search
    away from the origin, and breaks law 14 on most seeds. `low` and `high` are the start range. All hawks move at once,
    one that crosses a bound stops on it, and a point whose value is known is not evaluated again. Past the budget, t
    starts again from 0.

    Attributes:
        levy_scale: Multiplies each Lévy step. It is in the problem's own units. The paper prints 0.01.
    """

    levy_scale: float = setting(1.0, above=0)

    def setup(self) -> None:
        super().setup()
        self.diving = np.zeros(self.size, bool)
        # The hawks whose first dive has just failed, and where it ended.
        self.missed, self.dives = np.empty(0, np.intp), np.empty((0, self.problem.dim))

    def ask(self) -> Points:
        return self.dive_again() if len(self.missed) else self.hunt()

    def hunt(self) -> Points:
        x, rabbit, mean = self.x, self.best.x, self.x.mean(axis=0)
        r0, r1, r2, r5, coin = self.rng.random((5, self.size, 1))
        other = x[self.rng.integers(self.size, size=self.size)]
        E, J = 2 * (2 * r0 - 1) * (1 - self.progress()), 2 * (1 - r5)
        heads, explores, hard = coin[:, 0] >= 0.5, np.abs(E[:, 0]) >= 1, np.abs(E[:, 0]) < 0.5
        soft, moved = ~explores & ~hard, np.empty_like(x)
        self.diving = ~explores & ~heads

        i = explores & heads
        moved[i] = other[i] - r1[i] * np.abs(other[i] - 2 * r2[i] * x[i])
        i = explores & ~heads
        moved[i] = rabbit - mean - r1[i] * (self.low + r2[i] * (self.high - self.low))
        i = soft & heads
        moved[i] = rabbit - x[i] - E[i] * np.abs(J[i] * rabbit - x[i])
        i = soft & ~heads
        moved[i] = rabbit - E[i] * np.abs(J[i] * rabbit - x[i])
        i = hard & heads
        moved[i] = rabbit - E[i] * np.abs(rabbit - x[i])
        i = hard & ~heads
        moved[i] = rabbit - E[i] * np.abs(J[i] * rabbit - mean)
        return moved

    def dive_again(self) -> Points:
        u, v = self.rng.standard_normal((2, *self.dives.shape))
        return self.dives + self.rng.random(u.shape) * (self.levy_scale * SIGMA * u / np.abs(v) ** (1 / BETA))

    def cutoff(self) -> Values:
        return self.f[self.missed] if len(self.missed) else np.where(self.diving, self.f, np.inf)

    def tell(self, x: Points, f: Values) -> None:
        if len(self.missed):
            hawks, self.missed = self.missed, self.missed[:0]
            moves = f < self.f[hawks]
        else:
            hawks, moves = np.arange(self.size), ~self.diving | (f < self.f)
            self.missed, self.dives = hawks[~moves], x[~moves]
        self.x[hawks[moves]], self.f[hawks[moves]] = x[moves], f[moves]
