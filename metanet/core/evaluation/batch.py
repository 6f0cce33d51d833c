"""The record that passes from one step of the pipeline to the next."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Points, Values


@dataclass(slots=True)
class Batch:
    """Points that were evaluated together.

    Attributes:
        x: The points as the problem got them, (n, dim).
        values: What it returned, in its own sign: (n,), or (n, objectives) if it has several.
        constraints: Each constraint's number, (n, k), or None if it has none. Above 0 is a violation.
        scores: One number a point. Lower is better, NaN is +inf, and infeasible points lie above all feasible ones.
    """

    x: Points
    values: np.ndarray
    constraints: Points | None = None
    #: The noise key that gives these values again. None if they came from a method that takes no key.
    key: int | None = 0
    #: What `gradient`, `residuals` or `normal_equations` returned, the value first.
    derivatives: Any = ()
    #: What the problem raised, if that cut the batch short. It then holds the points before that one.
    error: BaseException | None = None
    scores: Values = field(init=False)
    #: The lowest score, and its index.
    lowest: float = field(init=False)
    lead: int = field(init=False)
    #: Kept by `Ranking.table` once it is made.
    table: Points | None = None

    @property
    def violations(self) -> Values:
        return np.zeros(len(self.x)) if self.constraints is None else violations_of(self.constraints)


def violations_of(constraints: Points) -> Values:
    """Each point's sum of the constraints that are above 0. It is +inf if any is NaN."""
    return np.fmin(np.maximum(constraints, 0).sum(axis=1), np.inf)


def empty_batch(points: Points, objectives: int) -> Batch:
    batch = Batch(points, np.empty(0), table=np.empty((0, objectives + 1)))
    batch.scores = batch.values
    return batch
