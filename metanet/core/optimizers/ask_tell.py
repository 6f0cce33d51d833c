"""Base classes for algorithms that propose a batch of points and learn from their values."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from metanet.core.optimizers.members import Members
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.renewal import Renewal
from metanet.core.optimizers.search_range import start_range
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import FLOAT, Point, Points, Population, Values, as_points
from metanet.core.support.errors import MetanetError

# Up to this many rows are copied faster one by one than through an array of indices.
_FEW = 5


class AskTell(Optimizer):
    """Write `ask` and `tell`. The base class holds a part-evaluated batch, so a run can pause anywhere.

    `best` is `problem.best` as it was between batches. At first, it is a random start with the value +inf.
    `told` counts the evaluations that `tell` has seen.
    """

    best: Point
    told: int
    #: The population to show after `carry_on`, until the search has one of its own.
    _carried: Population | None = None
    changes_keys = True

    def start(self, problem: Tracker, rng: np.random.Generator, budget: int) -> None:
        self.best = Point(rng.uniform(*start_range(problem.source, None, 1.0)), np.inf)
        self.told = 0
        self._batch: Points | None = None
        self._values: Values = np.empty(0)
        self._cutoff: Values | None = None
        self._arrivals: Population | None = None
        self._renewal = Renewal(problem)
        super().start(problem, rng, budget)

    def carry_on(self, population: Population) -> None:
        told = self.told
        super().carry_on(population)
        self.told, self._carried = told, population

    @abstractmethod
    def ask(self) -> Points:
        """The next points to evaluate, (n, dim)."""

    @abstractmethod
    def tell(self, x: Points, f: Values) -> None:
        """Learns from the points asked for. They were moved into the bounds and rounded, and NaN became +inf."""

    def cutoff(self) -> ArrayLike | None:
        """For the batch just asked: the values that its points must beat to matter. Losers may be told as +inf."""
        return None

    def adopt(self, population: Population) -> None:
        """Takes in points from elsewhere, between batches. `best` already reflects them."""

    def members(self) -> Population:
        """The points to validate and to hand over. By default only `best`."""
        return Population(self.best.x[None], np.array([self.best.f]))

    def keep_best(self, x: Points, f: Values) -> None:
        """Brings `best` up to date within `tell`. The base class does so after each `tell`."""
        best = self.problem.best
        if best is None or best.f == self.best.f:
            return
        # Under noise the tracker forgets its best point, and the search keeps its own until the next renewal.
        if best.f < self.best.f or not self.problem.source.noisy:
            self.best = Point(best.x.copy(), best.f)  # A search may change its own copy.

    def advance(self, n: int) -> None:
        self._carried, budget = None, self.problem.budget
        while n:
            if self._batch is not None:
                n -= self._evaluate_piece(self._batch, n)
            elif budget.spent >= self._renewal.due_at:
                n -= self._renew(n)
            else:
                batch = self._ask()
                if len(batch) <= n:
                    n -= len(batch)
                    self._tell(batch, self._evaluate(batch, self._cutoff))

    def receive(self, population: Population) -> None:
        if not len(population.f):
            return
        self.problem.receive(population)
        if self._batch is None:
            self.keep_best(*population)
            self.adopt(population)
        else:
            # `tell` must find the state as `ask` left it.
            self._arrivals = Population.join(self._arrivals or population.best(0), population)

    @property
    def population(self) -> Population:
        population = (self._carried or self.members()).including(self.best)
        if self._arrivals is not None:
            population = Population.join(population, self._arrivals)
        return population.including(self.problem.best)

    def _ask(self) -> Points:
        batch = self._batch = as_points(self.ask(), self.problem.dim, "What ask() returns")
        if not len(batch):
            raise MetanetError(f"{self.name}.ask() returned no points.")
        for rule in self.problem.domain.rules:
            rule.vary(batch, self.draw_key)
        cutoff = self.cutoff()
        self._cutoff = None if cutoff is None else np.asarray(cutoff, FLOAT)
        return batch

    def _evaluate(self, x: Points, cutoff: Values | None) -> Values:
        return self.problem.evaluate(x, cutoff)

    def _learn(self, x: Points, f: Values) -> None:
        self.tell(x, f)

    def _evaluate_piece(self, batch: Points, n: int) -> int:
        """Goes on with a batch that is larger than what was left to spend. Returns how many of `n` it spent."""
        done = len(self._values)
        piece = slice(done, min(done + n, len(batch)))
        cutoff = None if self._cutoff is None else np.broadcast_to(self._cutoff, len(batch))[piece]
        values = self._evaluate(batch[piece], cutoff)
        self._values = np.concatenate([self._values, values]) if done else values
        if piece.stop == len(batch):
            values, self._values = self._values, np.empty(0)
            self._tell(batch, values)
        return piece.stop - done

    def _renew(self, n: int) -> int:
        """Under noise, `best` becomes the best since the last renewal. Returns how many of `n` that spent."""
        self._take_trackers_best()
        return self._renewal.advance(self.problem, *Population.empty(self.problem.dim), n)

    def _take_trackers_best(self) -> None:
        best = self.problem.best
        if best is not None:
            self.best = Point(best.x.copy(), best.f)

    def _tell(self, x: Points, f: Values) -> None:
        self._batch = self._cutoff = None
        self.told += len(f)
        self._learn(x, f)
        self.keep_best(x, f)
        self.problem.keys.change()
        if self._arrivals is not None:
            arrivals, self._arrivals = self._arrivals, None
            self.receive(arrivals)


class PopulationSearch(Members, AskTell):
    """`AskTell` with members `x` and values `f`, which it draws, scores and hands over. Call `scatter` in `setup`."""

    def advance(self, n: int) -> None:
        if self._scored < len(self.f):
            n = self._score_first_members(n)
            self.keep_best(self.x, self.f)
            self.told = max(self.told, self._scored)
        super().advance(n)

    def members(self) -> Population:
        return self._scored_members()

    def _renew(self, n: int) -> int:
        spent = self._renewal.advance(self.problem, self.x, self.f, n)
        self.told += spent
        self._take_trackers_best()
        return spent

    def keep_better(self, x: Points, f: Values) -> None:
        """Each member is replaced by its own row of `x` where that is better."""
        better = (f < self.f).nonzero()[0]
        if len(better) > _FEW:
            self.x[better], self.f[better] = x.take(better, axis=0), f[better]
        else:
            for member in better.tolist():
                self.x[member], self.f[member] = x[member], f[member]
