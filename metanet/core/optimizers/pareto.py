"""The base class of algorithms for several objectives."""

from abc import abstractmethod

import numpy as np

from metanet.core.optimizers.ask_tell import AskTell
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, Values


class ParetoSearch(AskTell):
    """`AskTell` whose `tell` gets every objective, and the violation. It also runs on problems with one objective.

    Points from elsewhere come with one value, so they take the first places in the next batch and are evaluated again.
    """

    several_objectives = True

    def start(self, problem: Tracker, rng: np.random.Generator, budget: int) -> None:
        self._waiting = np.empty((0, problem.dim))
        super().start(problem, rng, budget)

    @abstractmethod
    def tell(self, x: Points, f: Points, violation: Values) -> None:  # type: ignore[override]
        """`f` is (n, objectives), all to be minimized. `violation` is 0 where a point keeps the constraints.

        A point with NaN in any objective has +inf in all of them, and as its violation.
        """

    def as_population(self, x: Points, f: Points, violation: Values) -> Population:
        """What `members` returns for these points."""
        return Population(x, np.fmin(self.problem.scores(np.column_stack([f, violation])), np.inf))

    def adopt(self, population: Population) -> None:
        self._waiting = np.concatenate([population.best().x, self._waiting])

    def _ask(self) -> Points:
        batch = super()._ask()
        if len(self._waiting):
            batch[: len(self._waiting)], self._waiting = self._waiting[: len(batch)], self._waiting[:0]
        return batch

    def _evaluate(self, x: Points, cutoff: Values | None) -> Points:
        return self.problem.evaluate_table(x)

    def _learn(self, x: Points, table: Points) -> None:
        unknown = np.isnan(table)
        if unknown.any():
            table[unknown.any(axis=1)] = np.inf
        self.tell(x, table[:, :-1], table[:, -1])
