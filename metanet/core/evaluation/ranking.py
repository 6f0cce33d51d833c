"""From values and constraints to scores: one number for each point, of which lower is better.

A *table* has a row for each point: its objectives, signed so that lower is better, and then its violation.
"""

from typing import Any

import numpy as np

from metanet.core.evaluation.batch import Batch
from metanet.core.problems.arrays import Points, Values
from metanet.core.problems.problem import Problem
from metanet.core.support.state import SavedState


class Ranking:
    """For one value to minimize: the score is the value. Subclasses write `_scores`. NaN becomes +inf in them all."""

    saved = SavedState()
    #: How many random points it needs for `calibrate`, before the search begins.
    sample_size = 0

    def __init__(self, problem: Problem) -> None:
        self.signs = problem.signs
        self.sign = self.signs.item(0)

    def score(self, batch: Batch) -> None:
        """Sets the batch's `scores`, `lowest` and `lead`."""
        scores = self._scores(batch)
        lead: Any = scores.argmin() if len(scores) > 1 else 0
        lowest = scores.item(lead)
        if lowest != lowest:  # argmin finds a NaN before any number, so most batches need no second pass.
            scores = np.fmin(scores, np.inf)
            lead, lowest = scores.argmin(), float(scores.min())
        batch.scores, batch.lowest, batch.lead = scores, lowest, lead

    def _scores(self, batch: Batch) -> Values:
        return batch.values

    def table(self, batch: Batch) -> Points:
        if batch.table is None:
            batch.table = np.zeros((len(batch.x), len(self.signs) + 1))
            np.multiply(batch.values.reshape(len(batch.x), -1), self.signs, out=batch.table[:, :-1])
        return batch.table

    def table_scores(self, table: Points) -> Values:
        """The score of each row, or NaN."""
        return table[:, 0].copy()

    def values(self, scores: Values) -> Values:
        """The first objective that each score stands for, in the problem's own sign."""
        return self.sign * scores

    def calibrate(self, table: Points) -> None:
        """Is shown the run's starting points."""


class Maximizing(Ranking):
    def _scores(self, batch: Batch) -> Values:
        return -batch.values


class TableRanking(Ranking):
    """Scores each point from its row of the table: by the first objective. A `ParetoSearch` reads the whole row."""

    def _scores(self, batch: Batch) -> Values:
        return self.table_scores(self.table(batch))


class FeasibleFirst(TableRanking):
    """With constraints: every feasible point scores below every infeasible one.

    Values up to `knee` stay as they are, and higher ones are squeezed into the `width` above it. Infeasible points lie
    beyond that. Both come from the run's first values, since a search that averages scores, or sets a temperature by
    them, would be thrown by a huge penalty.
    """

    saved = SavedState("knee", "width", "usual_violation")

    def __init__(self, problem: Problem, sample_size: int) -> None:
        super().__init__(problem)
        self.sample_size = sample_size
        self.knee, self.width, self.usual_violation = 1e100, 1e100, 1.0

    def calibrate(self, table: Points) -> None:
        values, violations = table[abs(table[:, 0]) < 1e100, 0], table[np.isfinite(table[:, -1]), -1]
        if len(values):
            self.knee = float(values.max())
            self.width = max(float(np.ptp(values)), 1e-6 * abs(self.knee)) or 1.0
        if violations.any():
            self.usual_violation = float(np.median(violations[violations > 0]))

    def table(self, batch: Batch) -> Points:
        is_new, table = batch.table is None, super().table(batch)
        if is_new:
            table[:, -1] = batch.violations
        return table

    def table_scores(self, table: Points) -> Values:
        scores, violations = table[:, 0].copy(), table[:, -1]
        high = (scores > self.knee) & (scores < np.inf)
        with np.errstate(over="ignore"):
            if high.any():
                excess = np.log1p(np.minimum((scores[high] - self.knee) / self.width, 1e300))
                scores[high] = self.knee + self.width * (excess / (1 + excess))
            # The root keeps small violations from being lost in the rounding of the sum.
            penalties = self.knee + self.width * (1 + (violations / self.usual_violation) ** 0.25)
        return np.where(violations > 0, penalties, scores)

    def values(self, scores: Values) -> Values:
        """An infeasible point has the worst value, an infinite one."""
        shares = np.clip((scores - self.knee) / self.width, 0, 1)
        with np.errstate(divide="ignore", over="ignore"):
            unsqueezed = self.knee + self.width * np.expm1(shares / (1 - shares))
        return super().values(np.where(shares > 0, unsqueezed, scores))
