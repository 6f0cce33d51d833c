"""Saving a run of `minimize`, and refusing to resume the wrong one."""

from typing import Any

import numpy as np

from metanet.core.evaluation.incumbent import Solution
from metanet.core.evaluation.rescoring import solutions_unchanged, values_unchanged
from metanet.core.problems.arrays import Point
from metanet.core.problems.function_problem import FunctionProblem
from metanet.core.running.checkpoints import format_1, format_2
from metanet.core.running.checkpoints.file import CheckpointFile
from metanet.core.running.checkpoints.restorer import Restorer
from metanet.core.running.checkpoints.setting_code import PYTHON, code_digests
from metanet.core.running.checkpoints.snapshot import Snapshot
from metanet.core.running.front import front_of, solution_at
from metanet.core.running.search import Search
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest

_OTHER_PROBLEM = "problem, or other data"


class Checkpoint(CheckpointFile):
    def attach(self, search: Search, identity: dict[str, Any]) -> None:
        """Resumes a freshly started search, if there is anything to resume."""
        tracker, problem = search.tracker, search.tracker.source
        labels = {"algorithm": "algorithm", "seed": "seed", "shape": "problem", "x0": "warm start"}
        # Format 1 hashed code, except for a named function or a network's own loss. There, rescoring alone decides.
        if self.version > 1 or (problem.name if isinstance(problem, FunctionProblem) else problem.is_compiled):
            labels["problem"] = _OTHER_PROBLEM
        shape = digest(problem.dim, problem.bounds, problem.init_range, *problem.declarations().items())
        self.claim(identity | {"shape": shape, "problem": problem.fingerprint()}, labels)
        self._fresh, self._code = Snapshot(search), code_digests(search.optimizer)
        if not self.saved:
            return
        self._require_same_code()
        try:
            self._restore(search)
            witnesses, chosen = _witnesses(search), search.monitor.chosen
            validated = (
                [] if chosen.point is None else [Point(chosen.point.x.reshape(tracker.dim), float(chosen.error))]
            )
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise MetanetError(
                f"{self.path} does not fit this version of {identity['algorithm']}: {error!r}."
            ) from error
        is_same = solutions_unchanged(problem, witnesses)
        if not is_same or not values_unchanged(problem, validated, lambda x: tracker.validate(x)[0]):
            raise self.refusal(f"{_OTHER_PROBLEM}: its points now have other values")

    def save(self, search: Search) -> None:
        def encode() -> tuple[Any, dict[str, np.ndarray]]:
            # A function whose data has changed during the run keeps state there, so its digest would say nothing.
            unchanged = dict(self._code.items() & code_digests(search.optimizer).items())
            self.identity |= {"python": PYTHON, "code": unchanged}
            snapshot = Snapshot(search, self._fresh)
            return snapshot.tree, snapshot.arrays

        self.write(encode)

    def _require_same_code(self) -> None:
        code = self.saved.get("code")
        # Another version of Python compiles the same source to other bytes.
        if self.saved.get("python") != PYTHON or not isinstance(code, dict):
            return
        for setting, saved in code.items():
            if self._code.get(setting) != saved:
                raise self.refusal(f"algorithm: its function {setting}, or a value which that reads, has changed")

    def _restore(self, search: Search) -> None:
        if self.version <= 1:
            format_1.upgrade(self.state, self.arrays)
        if self.version <= 2:
            format_2.upgrade(self.state, self.arrays, search.tracker.source)
        restorer = Restorer(self.state, self.arrays, self._fresh.classes)
        restorer.restore(self.state, search)
        for optimizer, population in restorer.changed:
            optimizer.carry_on(population)


def _witnesses(search: Search) -> list[Solution]:
    """The stored points to rescore: the best, the first, and the ends of any front."""
    tracker = search.tracker
    solutions = [tracker.solution, search.monitor.first]
    front = front_of(tracker)
    if front:
        ends = (front.f * tracker.source.signs).argmin(axis=0)
        solutions += [solution_at(front, index) for index in np.unique(ends[1:])]  # The first is the best point.
    repeatable = [solution for solution in solutions if solution is not None and solution.key is not None]
    return [solution._replace(x=solution.x.reshape(tracker.dim)) for solution in repeatable]
