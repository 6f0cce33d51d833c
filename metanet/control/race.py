"""The search that `evolve` runs by default."""

import math

import numpy as np

from metanet.core.optimizers.hybrid import Hybrid
from metanet.core.problems.arrays import Population
from metanet.core.problems.problem import Problem
from metanet.core.running.validation import BestOnValidation

_OFFSPRING, _THINNING, _MOST_ROUNDS = 24, 4, 3
# The evaluations that the budget must hold for each run that starts.
_PER_RUN = 1_000
_COMPILED_BUDGET, _PLAIN_BUDGET, _LEAST_BUDGET = 100_000, 20_000, 4_000
# Nominal microseconds that a compiled search may take if every episode runs to its end.
_MOST_WORK = 7e6
# Start ranges, as multiples of the problem's. Nearly linear policies find some good basins, and saturated ones others.
_RANGE_FACTORS = (2.5, 1.25, 5.0, 0.6)


class Race(Hybrid):
    """Up to 16 runs of separable CMA-ES. After each round, the quarter that does best on validation goes on.

    The rounds share the budget equally. Past it, the winner meets fresh runs in another race, twice as long.
    """

    def default_parts(self) -> list[str]:
        low, high = self.problem.search_range()
        settings = f"offspring={_OFFSPRING}, separable=True, restarts='same', ask_mean=True"
        ranges = np.resize(_RANGE_FACTORS, _THINNING ** (self._rounds() - 1)) * np.mean(high - low) / 2
        return [f"cma_es({settings}, init_range={size:.3g})" for size in ranges]

    def setup(self) -> None:
        #: The runs that are still in the race, and which of them has its turn.
        self.field, self.place = list(range(len(self.parts))), 0
        self.round_length = math.ceil(self.horizon / self._rounds())
        self.errors = np.full(len(self.parts), np.inf)
        #: Of the points that runs held at the end of their turns.
        self.leader = BestOnValidation()

    def plan(self) -> tuple[int, int]:
        return self.field[self.place], math.ceil(self.round_length / len(self.field))

    def exchange(self) -> None:
        self._validate(self.field[self.place])
        self.place = (self.place + 1) % len(self.field)
        if self.place == 0 and len(self.field) > 1:
            self.field = sorted(self.field, key=self.errors.item)[: len(self.field) // _THINNING]
        elif self.place == 0:
            for run in set(range(len(self.parts))) - set(self.field):
                self.restart(run)
            self.field, self.round_length = list(range(len(self.parts))), 2 * self.round_length

    @property
    def population(self) -> Population:
        running, leader = self.parts[self.field[self.place]].population, self.leader.point
        if leader is None:
            return running
        return Population.join(running, Population(leader.x[None], np.array([leader.f])))

    def default_budget(self, problem: Problem) -> int:
        if not problem.is_compiled or problem.costs is None:
            return _PLAIN_BUDGET
        return max(_LEAST_BUDGET, min(_COMPILED_BUDGET, int(_MOST_WORK / problem.costs.evaluation)))

    def _rounds(self) -> int:
        return 1 + sum(self.horizon >= _PER_RUN * _THINNING**count for count in range(1, _MOST_ROUNDS))

    def _validate(self, run: int) -> None:
        population = self.parts[run].population
        errors, _ = self.problem.validate(population.x)
        self.errors[run] = errors.min()
        if self.errors[run] < np.inf:
            self.leader.offer(population, errors)
