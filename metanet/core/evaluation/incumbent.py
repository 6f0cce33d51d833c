"""The best point so far: as a search sees it, and as a run reports it."""

import math
from typing import NamedTuple

import numpy as np

from metanet.core.evaluation.batch import Batch
from metanet.core.evaluation.pareto_archive import ParetoArchive
from metanet.core.evaluation.ranking import Ranking
from metanet.core.problems.arrays import Point, Vector
from metanet.core.support.state import SavedState

#: The finder of a point that was evaluated elsewhere.
RECEIVED = ""


class Solution(NamedTuple):
    """A point as it is reported, with its objectives in the problem's own signs. Add new fields at the end."""

    x: Vector
    values: tuple[float, ...]
    violation: float = 0.0
    #: The noise key that gives these values again, if one does.
    key: int | None = 0
    #: Under noise, that of the value: NaN for a single draw.
    standard_error: float | None = None
    #: Under noise, how much worse the true value may be, at 99.9% confidence.
    margin: float = 0.0
    constraints: Vector | None = None
    #: Under noise, the share of its draws that gave no value.
    failure_rate: float = 0.0

    def rank(self, sign: float) -> tuple[float, float]:
        """Lower is better."""
        return self.violation, min(math.inf, sign * self.values[0])


class Incumbent:
    """Keeps `best`, the point with the lowest score. On a plain problem, that is also the solution."""

    saved = SavedState("best", "finder")

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.best: Point | None = None
        #: Who evaluated it: None for this optimizer, `RECEIVED`, or the label of a part that has since restarted.
        self.finder: str | None = None

    def update(self, batch: Batch) -> None:
        lead, score = batch.lead, batch.lowest
        if self.best is not None and score >= self.best.f:
            return
        if score == math.inf:  # It may stand for NaN, which is never the best.
            has_value = ~np.isnan(batch.values.reshape(len(batch.x), -1)[:, 0])
            if not has_value.any():
                return
            lead = int(has_value.argmax())
        self.best, self.finder = Point(batch.x[lead].copy(), score), None

    def offer(self, x: Vector, score: float, finder: str | None = None) -> bool:
        """Keeps a point that was evaluated another way if it is the best so far, and says whether it was."""
        if math.isnan(score) or (self.best is not None and score >= self.best.f):
            return False
        self.best, self.finder = Point(x.copy(), float(score)), finder
        return True

    def beats(self, other: "Incumbent") -> bool:
        """Whether its point is better than the other's, or as good and not merely received."""
        if self.best is None or other.best is None:
            return self.best is not None
        return (self.best.f, self.finder == RECEIVED) < (other.best.f, other.finder == RECEIVED)

    @property
    def solution(self) -> Solution | None:
        return None if self.best is None else Solution(self.best.x, (self.ranking.sign * self.best.f,))


class RecordingIncumbent(Incumbent):
    """Also records the best evaluation in full, since a score does not tell its values, constraints or key.

    `best` may be dropped, as it is under noise, but that record stays.
    """

    saved = SavedState("record")
    record: Solution | None = None

    def update(self, batch: Batch) -> None:
        super().update(batch)
        table, record, sign = self.ranking.table(batch), self.record, self.ranking.sign
        objectives, violations = table[:, :-1], table[:, -1]
        lowest = table.item(table[:, 0].argmin(), 0)
        if record is not None and not record.violation and lowest >= sign * record.values[0]:
            return
        # A feasible point without a value ranks below the infeasible ones, which at least show the way.
        violations = np.where(np.isnan(objectives).any(axis=1) & (violations == 0), np.inf, violations)
        lead = np.lexsort((objectives[:, 0], violations))[0]
        rank = violations.item(lead), min(math.inf, objectives.item(lead, 0))
        if rank[0] < math.inf and (record is None or rank < record.rank(sign)):
            values = tuple(np.ravel(batch.values[lead]).tolist())
            constraints = None if batch.constraints is None else batch.constraints[lead].copy()
            self.record = Solution(batch.x[lead].copy(), values, rank[0], batch.key, constraints=constraints)

    @property
    def solution(self) -> Solution | None:
        return self.record


class FrontIncumbent(RecordingIncumbent):
    """With several objectives, it also keeps the front."""

    saved = SavedState("archive")

    def __init__(self, ranking: Ranking, dim: int) -> None:
        super().__init__(ranking)
        self.archive = ParetoArchive(dim, len(ranking.signs))

    def update(self, batch: Batch) -> None:
        self.archive.add(batch.x, self.ranking.table(batch))
        super().update(batch)
