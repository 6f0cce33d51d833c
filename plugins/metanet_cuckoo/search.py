"""Cuckoo Search as in Al Kawam and Mansour's study, and as in X.-S. Yang's MATLAB code."""

from dataclasses import dataclass

import numpy as np

from metanet import Points, PopulationSearch, Values, setting
from metanet_cuckoo.levy import steps
from metanet_cuckoo.loops import fly, hatch, lay, wander


@dataclass
class CuckooSearch(PopulationSearch):
    """Cuckoo Search as in the cuckoo study: one Lévy flight a generation, and the worst nests redrawn.

    Source: Al Kawam and Mansour, "Metaheuristic Optimization Algorithms for Training Artificial Neural Networks". A
    nest from the best 1 − `pa` share gets `alpha` times a Lévy step (Mantegna's, with exponent `beta`) on every
    coordinate. The new point replaces a random nest if it is better. Then the worst `pa` share is redrawn.

    Left open by the source: nests are drawn in ±`init_range`, by default the problem's range or else ±1; both picks are
    uniform; and the share is rounded to the nearest whole number of nests, sparing at least the best. A new nest that
    is worse than all those kept is given the value +inf, since it is redrawn next in any case.

    Attributes:
        nests: The size of the population.
        alpha: Multiplies each Lévy step.
        beta: The Lévy exponent; a smaller one gives more long flights.
        pa: The share of nests that is redrawn in each generation.
        init_range: Starts in ± this, in place of the problem's range.
    """

    nests: int = setting(20, low=2, high=10_000)
    alpha: float = setting(0.01, above=0)
    beta: float = setting(0.5, low=0.3, high=1.99)
    pa: float = setting(0.1, low=0, high=1)
    init_range: float | None = setting(None, above=0)

    transient = ("lay", "hatch")

    def setup(self) -> None:
        self.lay, self.hatch = lay.current(), hatch.current()  # A generation is so small that each call counts.
        self.scatter(self.nests, self.init_range)
        self.abandoned = min(int(self.pa * self.nests + 0.5), self.nests - 1)
        self.batch, self.to_beat = np.zeros((1 + self.abandoned, self.problem.dim)), np.full(1 + self.abandoned, np.inf)
        self.start_range = np.array([self.low, self.high])
        self.flights = np.empty((0, self.problem.dim), np.float32)
        self.host = self.used = 0

    def ask(self) -> Points:
        if self.used == len(self.flights):
            # One generation's steps are too little work for a NumPy call.
            dim = self.problem.dim
            self.flights, self.used = steps(self.draw_key(), max(1, 2**14 // dim) * dim, self.beta).reshape(-1, dim), 0
        flight, self.used = self.flights[self.used], self.used + 1
        self.host = self.lay(
            self.x, self.f, flight, float(self.alpha), self.start_range, self.draw_key(), self.batch, self.to_beat
        )
        return self.batch

    def cutoff(self) -> Values:
        return self.to_beat

    def tell(self, x: Points, f: Values) -> None:
        self.hatch(self.x, self.f, self.host, x, f, self.to_beat)


@dataclass
class YangCuckooSearch(PopulationSearch):
    """Cuckoo Search as in Yang's code and most libraries: every nest flies, then wanders.

    Source: X.-S. Yang's MATLAB code. Each nest moves by `alpha` · Lévy step · (nest − best) · N(0, 1), and is kept
    there if that is better. Then each moves by a uniform random multiple of the difference between two shuffled nests,
    on the coordinates where a uniform draw exceeds `pa`, and is kept if better. As in that code, there are 25 nests,
    one multiple serves a whole generation, and the best nest's flight, which goes nowhere, is still evaluated.

    Left open by the source: nests start in ±`init_range`, by default the problem's range or else ±1, and only the
    problem's bounds hold them.

    Attributes:
        nests: The size of the population.
        alpha: Multiplies each Lévy step.
        beta: The Lévy exponent; a smaller one gives more long flights.
        pa: The probability that a coordinate stays put when a nest wanders.
        init_range: Starts in ± this, in place of the problem's range.
    """

    nests: int = setting(25, low=2)
    alpha: float = setting(0.01, above=0)
    beta: float = setting(1.5, low=0.3, high=1.99)
    pa: float = setting(0.25, low=0, high=1)
    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        self.scatter(self.nests, self.init_range)
        self.flying = True

    def ask(self) -> Points:
        moved = np.empty_like(self.x)
        if self.flying:
            levy = steps(self.draw_key(), self.x.size, self.beta, times_normal=True)
            fly(self.x, self.x[self.f.argmin()], float(self.alpha), levy, moved)
        else:
            pairs = self.rng.permutation(len(moved)), self.rng.permutation(len(moved))
            wander(self.x, *pairs, self.rng.random(), float(self.pa), self.draw_key(), moved)
        return moved

    def cutoff(self) -> Values:
        return self.f

    def tell(self, x: Points, f: Values) -> None:
        self.keep_better(x, f)
        self.flying = not self.flying
