"""The problem as an optimizer sees it: `self.problem` in a plugin. `evaluation/pipeline.py` does the evaluating."""

import math

import numpy as np
from numpy.typing import NDArray

from metanet.core.evaluation.incumbent import RECEIVED
from metanet.core.evaluation.ranking import Ranking
from metanet.core.optimizers import bound_handling
from metanet.core.optimizers.search_range import range_for
from metanet.core.optimizers.tree import PipelineTree
from metanet.core.problems.arrays import Box, Points, Population, Values, Vector
from metanet.core.problems.problem import Problem
from metanet.core.support.state import SavedState
from metanet.core.support.workers import Workers


class Tracker(PipelineTree):
    """Counts evaluations and refuses one too many, makes points legal, and gives each a score of which lower is better.

    NaN becomes +inf, a value to maximize changes its sign, and an infeasible point scores above all feasible ones.
    `source` is the problem itself. Read its attributes, but evaluate only through the tracker.
    """

    saved = SavedState("range")

    def __init__(
        self,
        source: Problem,
        label: str,
        workers: Workers | None = None,
        seed: object = 0,
        ranking: Ranking | None = None,
    ) -> None:
        super().__init__(source, label, workers, str(seed), ranking)
        self.dim, self.bounds, self.sign = source.dim, source.bounds, self.ranking.sign
        self.range = range_for(source)

    @property
    def box(self) -> Box:
        """The bounds, infinite where there are none."""
        return self.source.box

    @property
    def spent(self) -> int:
        """This optimizer's own evaluations, without those of any parts."""
        return self.budget.spent

    @property
    def workers(self) -> Workers | None:
        return self.evaluator.workers

    def allow(self, n: int) -> None:
        """Permits `n` more evaluations, and no others. The framework calls it before `advance(n)`."""
        self.budget.allow(n)

    def change_key(self) -> None:
        """Under noise, changes the conditions that the next points meet. Call it between generations."""
        self.keys.change()

    def scores(self, table: Points) -> Values:
        """The score that `evaluate` gives each row of a table from `evaluate_table`."""
        return self.ranking.table_scores(table)

    def offer(self, x: Vector, f: float) -> bool:
        """Keeps a point that was evaluated another way if it is the best so far, and says whether it was."""
        is_best = self.incumbent.offer(x, f)
        if is_best:
            self.evaluator.doubt = f"{self.label}'s calls of offer"
        return is_best

    def receive(self, population: Population) -> bool:
        """Notes points that were evaluated elsewhere, and says whether one is the best so far."""
        x, f = population.best(1)
        # +inf may stand for NaN, which is never the best.
        return len(f) > 0 and f.item(0) < math.inf and self.incumbent.offer(x[0], f.item(0), RECEIVED)

    def search_range(self, own: float | None = None, default: float = 1.0) -> Box:
        """Where to search, within the bounds: ±`own` if that is set, else the problem's range, else ±`default`.

        Along an open side it grows once the best point presses on its edge, and the search then starts over from there.
        """
        return self.domain.sampling_range(self.range.current(own, default))

    def mirror(self, x: Points) -> NDArray[np.bool_] | None:
        """Folds `x`, (n, dim), back in at the bounds, in place. Returns which coordinates moved, if any did."""
        if self.bounds is None:
            return None
        moved = np.empty(x.shape, np.bool_)
        return moved if bound_handling.mirror(x, *self.bounds, moved) else None

    def halfway(self, x: Points, parents: Points) -> None:
        """Puts each coordinate of `x` that is out of bounds midway between its parent's and the bound, in place."""
        if self.bounds is not None:
            bound_handling.halfway(x, parents, *self.bounds)
