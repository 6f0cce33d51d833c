"""K. Deb, A. Pratap, S. Agarwal and T. Meyarivan, "A Fast and Elitist Multiobjective Genetic Algorithm: NSGA-II"."""

from dataclasses import dataclass

import numpy as np

import metanet
from metanet import ParetoSearch, Points, Population, Values, require_memory, setting
from metanet_nsga.breeding import breed
from metanet_nsga.sorting import survivors


@dataclass
class NSGA2(ParetoSearch):
    """NSGA-II: a genetic algorithm for several objectives, which spreads its members along the front.

    Source: Deb, Pratap, Agarwal and Meyarivan, 2002. Parents win tournaments of two. Their offspring come
    from simulated binary crossover and polynomial mutation. Members and offspring are sorted into fronts, the first of
    which nothing dominates, and the best `size` survive. Within a front, those with more room around them come first. A
    feasible point beats any infeasible one, and of two infeasible ones the smaller violation wins.

    Left open by the source: crossover mixes each coordinate with probability ½, and a child that leaves the bounds is
    put on them. One coordinate in `dim` mutates, and at most every second one. A whole number that mutates moves by at
    least one, and a choice is inherited whole or drawn anew. A child that equals its parent mutates again, and of
    points with the same objectives only the newest counts as undominated. Without a bound, mutations grow with the
    members' distance from the start range.

    Attributes:
        size: The number of members, and of offspring in a generation.
        crossover: The probability that a pair of parents is crossed.
        crossover_eta: The larger, the nearer children lie to their parents.
        mutation_eta: The larger, the smaller a mutation is.
        init_range: Starts in ± this, in place of the problem's range.
    """

    size: int = setting(100, low=2, high=20_000)
    crossover: float = setting(0.9, low=0, high=1)
    crossover_eta: float = setting(15.0, low=0)
    mutation_eta: float = setting(20.0, low=0)
    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        source, dim = self.problem.source, self.problem.dim
        require_memory(5 * 8.0 * self.size * dim, f"A population of {self.size:,} points")
        self.low, self.high = self.problem.search_range(self.init_range)
        kinds = np.isin(np.arange(dim), source.integers) + 1.0 * np.isin(np.arange(dim), source.choices)
        self.genes = np.array([*self.problem.box, self.high - self.low, kinds])
        self.open = np.flatnonzero(np.isinf(self.genes[:2]).any(axis=0) & (not source.is_network))
        # Members are kept best first, so the lower index wins a tournament.
        self.x, self.f, self.violation = np.empty((0, dim)), np.empty((0, source.objectives)), np.empty(0)

    def ask(self) -> Points:
        if not len(self.x):
            return self.rng.uniform(self.low, self.high, (self.size, self.problem.dim))
        children, rates = np.empty_like(self.x), (self.crossover, self.crossover_eta, self.mutation_eta)
        breed(self.x, self.genes, *map(float, rates), self.draw_key(), children)
        return children

    def tell(self, x: Points, f: Points, violation: Values) -> None:  # type: ignore[override]
        f, violation = np.concatenate([f, self.f]), np.concatenate([violation, self.violation])
        kept = survivors(f, violation, self.size)
        self.x, self.f, self.violation = np.concatenate([x, self.x]).take(kept, 0), f.take(kept, 0), violation[kept]
        if len(self.open):
            low, high = self.low[self.open], self.high[self.open]
            self.genes[2, self.open] = np.clip(
                2 * abs(self.x[:, self.open] - (low + high) / 2).max(axis=0), high - low, 1e150
            )

    def members(self) -> Population:
        return self.as_population(self.x, self.f, self.violation)


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("nsga2", NSGA2)
