"""Runs the many fits of `auto` within one budget and time limit, and remembers the finished ones."""

from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Vector
from metanet.core.problems.problem import Problem
from metanet.core.running.checkpoints.file import CheckpointFile
from metanet.core.running.minimize import minimize
from metanet.core.running.progress import ProgressBar
from metanet.core.running.result import Progress
from metanet.core.support.fingerprints import digest
from metanet.core.support.interrupts import termination_as_interrupt
from metanet.core.support.jit import clock
from metanet.network.costs import SECOND
from metanet.network.problem import NeuralNetProblem
from metanet.training.request import Request


class Spent(Exception):
    """The budget or the time has run out."""


def _has_own_loss(problem: Problem) -> bool:
    return isinstance(problem, NeuralNetProblem) and problem.objective.function is not None


class Ledger(ExitStack):
    """`work` is in nominal microseconds, worked out from sizes. Without `seconds`, no clock steers a choice."""

    def __init__(self, request: Request, allowance: float) -> None:
        super().__init__()
        self.request = request
        #: The work that the recipe plans for when it has neither a budget nor a time limit.
        self.allowance = allowance
        self.evaluations, self.work = 0, 0.0
        self.stopped = "finished"
        self._interrupt: KeyboardInterrupt | None = None
        self._began, self._timed_work, self._fitting_seconds = clock(), 0.0, 0.0
        try:
            self._file = None if request.checkpoint is None else self._open(request)
        except BaseException:
            self.close()
            raise
        self._finished = {} if self._file is None else self._file.arrays
        self.bar = self.enter_context(closing(ProgressBar("auto", request.budget))) if request.progress else None

    @property
    def seconds(self) -> float:
        return clock() - self._began

    def affords(self, work: float, evaluations: float, share: float = 1.0) -> bool:
        """Whether spending this much more would stay within `share` of every limit."""
        self.raise_if_interrupted()
        request = self.request
        if request.budget is not None and self.evaluations + evaluations > share * request.budget:
            return False
        if request.seconds is not None:
            pace = (self._fitting_seconds + 0.02) / (self._timed_work + 0.02 * SECOND)
            return self.seconds + work * pace <= share * request.seconds
        return request.budget is not None or self.work + work <= share * self.allowance

    def overrun(self, share: float) -> float:
        """A `share` above 1, for a step that must be made: the allowance may be passed, but a user's limit may not."""
        return share if self.request.budget is None and self.request.seconds is None else 1.0

    def generator(self, key: Any) -> np.random.Generator:
        """Random numbers that depend on the run's seed and on `key` alone."""
        return np.random.default_rng([self.request.seed, int(digest(key), 16)])

    def run(self, key: Any, start: tuple[Problem, Vector], algorithm: str, budget: int, work: float) -> Vector:
        """The best point of one fit, from a problem and a first point. `key` tells it from the others."""
        self.raise_if_interrupted()
        name, request = digest(key, algorithm, budget)[:24], self.request
        if not self._is_finished(name, start[0]):
            left = budget if request.budget is None else min(budget, request.budget - self.evaluations)
            seconds = None if request.seconds is None else request.seconds - self.seconds
            if self.evaluations and (left < 1 or (seconds is not None and seconds <= 0)):
                self.stopped = "budget" if left < 1 else "seconds"
                raise Spent
            began, (problem, x0) = clock(), start
            options: dict[str, Any] = {"seed": int(self.generator(name).integers(2**63)), "threads": request.threads}
            seconds = None if seconds is None else max(seconds, 1e-6)
            try:
                result = minimize(
                    problem, algorithm, budget=left, seconds=seconds, x0=x0, callback=self._show, **options
                )
            except KeyboardInterrupt as interrupt:
                if (partial := getattr(interrupt, "result", None)) is None:
                    raise
                # The caller keeps this fit's network; the next request for work raises.
                self._interrupt, result = interrupt, partial
            self._timed_work += work * result.evaluations / budget
            self._fitting_seconds += clock() - began
            if result.evaluations < budget:
                self.stopped = result.stopped
                self.count(result.evaluations, work)
                return result.x
            self._finished[name] = result.x
            if _has_own_loss(problem):
                self._finished[f"{name}.value"] = problem.evaluate(result.x)
            if self._file is not None and self._file.is_due():
                self._save()
        self.count(budget, work)
        return self._finished[name]

    def raise_if_interrupted(self) -> None:
        if self._interrupt is not None:
            raise self._interrupt

    def _is_finished(self, name: str, problem: Problem) -> bool:
        """A user's loss may have been edited since, so a fit on one counts only if it still has the same value."""
        if name not in self._finished or not _has_own_loss(problem):
            return name in self._finished
        return np.array_equal(problem.evaluate(self._finished[name]), self._finished.get(f"{name}.value", []))

    def _show(self, progress: Progress) -> None:
        if self.bar is not None:
            self.bar.show(self.evaluations + progress.evaluations, None)

    def count(self, evaluations: int, work: float) -> None:
        """Notes what has been spent. `run` does this for its own fits."""
        self.evaluations += evaluations
        self.work += work
        if self.bar is not None:
            self.bar.show(self.evaluations, None)

    def _open(self, request: Request) -> CheckpointFile:
        assert request.checkpoint is not None
        file = self.enter_context(closing(CheckpointFile(request.checkpoint, 0.5)))
        splits = request.data.train, request.data.validation
        rows = [(split.x, split.y, split.weight) for split in splits]
        ties = [tie for split in splits for tie in (split.groups, split.times) if tie is not None]
        identity = {"algorithm": "auto", "seed": request.seed, "data": digest(rows + ties)}
        labels = {"algorithm": "algorithm", "seed": "seed", "data": "data set"}
        if not callable(request.loss):
            loss, flash = np.asarray(request.loss).tolist(), [] if request.flash is None else [request.flash]
            identity["choices"] = digest(request.hidden, request.activation, loss, request.bits, *flash)
            labels["choices"] = "network or loss"
        file.claim(identity, labels)
        self.enter_context(termination_as_interrupt())
        self.callback(self._save)
        return file

    def _save(self) -> None:
        assert self._file is not None
        self._file.write(lambda: (None, self._finished))
