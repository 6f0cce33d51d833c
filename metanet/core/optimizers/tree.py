"""The tree of pipelines in a run: one for the optimizer, and one below it for each part of a hybrid.

Each part counts for itself and keeps its own best point. So parts can run side by side with no lock, and the history
can say which of them found a point.
"""

from collections.abc import Iterator
from typing import Self

from metanet.core.evaluation.incumbent import RECEIVED, Solution
from metanet.core.evaluation.pipeline import Pipeline
from metanet.core.evaluation.ranking import Ranking
from metanet.core.problems.arrays import Point
from metanet.core.problems.problem import Problem
from metanet.core.support.state import SavedState
from metanet.core.support.workers import Workers


class PipelineTree(Pipeline):
    """A pipeline with those of its `parts`. What it says of the count and the best point covers them all."""

    saved = SavedState("parts")

    def __init__(
        self, source: Problem, label: str, workers: Workers | None, seed: str, ranking: Ranking | None
    ) -> None:
        super().__init__(source, label, workers, seed, ranking)
        self.label, self._seed = label, seed
        self.parts: dict[str, Self] = {}

    def start_part(self, key: str, label: str) -> Self:
        """The pipeline of a part that starts, or starts afresh. The history credits what it finds to `label`."""
        if key not in self.parts:
            seed = f"{self._seed}/{key}"
            self.parts[key] = type(self)(self.source, label, self.evaluator.workers, seed, self.ranking)
        part = self.parts[key]
        if part.best is not None:
            self.incumbent.offer(*part.best, finder=part.finder)
        part.forget()
        return part

    def family(self) -> Iterator[Self]:
        """This pipeline and all below it."""
        yield self
        for part in self.parts.values():
            yield from part.family()

    @property
    def evaluations(self) -> int:
        """Evaluations so far, those of a hybrid's parts included."""
        total = self.budget.spent
        for part in self.parts.values():
            total += part.evaluations
        return total

    @property
    def best(self) -> Point | None:
        """The best point evaluated or received, by this optimizer or its parts. None while every value was NaN."""
        return self._leader().incumbent.best if self.parts else self.incumbent.best

    @property
    def solution(self) -> Solution | None:
        """The best point as it is reported."""
        if not self.parts:
            return self.incumbent.solution
        if self.source.is_plain:
            return self._leader().incumbent.solution
        solutions = filter(None, (member.incumbent.solution for member in self.family()))
        return min(solutions, key=lambda solution: solution.rank(self.ranking.sign), default=None)

    @property
    def finder(self) -> str:
        """The label of the part that evaluated `best`. It is empty if none did."""
        leader = self._leader()
        if leader.incumbent.best is None:
            return RECEIVED
        return leader.label if leader.incumbent.finder is None else leader.incumbent.finder

    def forget(self) -> None:
        """Drops the best point, whose value may have been luck or may no longer hold."""
        for member in self.family():
            member.incumbent.best = None

    def _leader(self) -> Self:
        """The pipeline that holds `best`. Among equals, it is the first that did not merely receive the point."""
        leader = self
        for part in self.parts.values():
            rival = part._leader() if part.parts else part
            if rival.incumbent.beats(leader.incumbent):
                leader = rival
        return leader
