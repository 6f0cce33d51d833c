"""R. Tanabe and A. Fukunaga, "Improving the Search Performance of SHADE Using Linear Population Size Reduction"."""

from dataclasses import dataclass

import numpy as np

import metanet
from metanet import Points, PopulationSearch, Values, require_memory, setting
from metanet_lshade import kernels

LAST_SIZE = 4


@dataclass
class LSHADE(PopulationSearch):
    """L-SHADE: differential evolution that tunes itself, with a population that shrinks over the budget.

    Source: Tanabe and Fukunaga, 2014. A member x is mutated to x + F·(p − x) + F·(a − b), where p is one of the best
    members, a is another member, and b is a member or a parent that lost. Each trial draws its F and its crossover rate
    around a remembered pair, and each generation remembers the means of those that helped, weighted by how much. A
    coordinate that crosses a bound lands midway between it and the parent. The population shrinks evenly to 4.

    Left open by the source: its 18 members a coordinate assume a large budget, so by default there are also at most a
    hundredth of the budget, at most 600, and at least 20. It starts afresh when all members have the same value, on
    what is left of the budget, and each time that a run goes a whole budget past the first.

    Attributes:
        size: Members at the start.
        memory: How many pairs of F and crossover rate are remembered.
        greed: The share of the population that counts as the best.
        archive: How many beaten parents are kept, for each member.
        init_range: Start in ± this. By default the problem's range, or else ±1.
    """

    size: int | None = setting(None, low=LAST_SIZE)
    memory: int = setting(6, low=1, high=10_000)
    greed: float = setting(0.11, above=0, high=1)
    archive: float = setting(2.6, low=0)
    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        dim = self.problem.dim
        self.first_size = self.size or max(20, min(18 * dim, self.horizon // 100, 600, 2**21 // dim))
        places = round(self.archive * self.first_size)
        require_memory(8.0 * places * dim, f"An archive of {places:,} points")
        self.scatter(self.first_size, self.init_range)
        self.beaten = np.zeros((places, dim))
        self.rates = np.zeros((self.first_size, 2))
        self._begin(0)

    def _begin(self, told: int) -> None:
        self.remembered = np.full((self.memory, 2), 0.5)
        self.archived = self.updates = 0
        self.began, self.ends = told, (told // self.horizon + 1) * self.horizon
        self.is_fresh = told > 0

    def ask(self) -> Points:
        if self.is_fresh:
            return self.draw(self.first_size)
        trials, best = np.empty_like(self.x), max(2, round(self.greed * len(self.f)))
        kernels.draw_rates(self.remembered, self.draw_key(), self.rates[: len(self.f)])
        leaders = self.f.argsort(kind="stable")[:best]
        kernels.make_trials(self.x, self.beaten[: self.archived], leaders, self.rates, self.draw_key(), trials)
        self.problem.halfway(trials, self.x)
        return trials

    def cutoff(self) -> Values | None:
        return None if self.is_fresh else self.f

    def tell(self, x: Points, f: Values) -> None:
        if self.is_fresh:
            self.x, self.f, self.is_fresh = x, f, False
            return
        self.updates += kernels.remember(self.f, f, self.rates, self.remembered[self.updates % self.memory])
        room = round(self.archive * len(f))
        self.archived, level = kernels.select(self.x, self.f, x, f, self.beaten[:room], self.archived, self.draw_key())
        if level or self.told >= self.ends + self.first_size:
            self._begin(self.told)
            return
        left = max(0, self.ends - self.told) / (self.ends - self.began)
        if (size := round(LAST_SIZE + (self.first_size - LAST_SIZE) * left)) < len(f):
            kernels.drop_worst(self.x, self.f, size)
            self.x, self.f = self.x[:size], self.f[:size]
            self.archived = min(self.archived, round(self.archive * size))


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("lshade", LSHADE)
