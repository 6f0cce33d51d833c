"""The budget that all the fits of one `auto` run share, and the checkpoint of those that have finished."""

from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np

from metanet.core.problems.arrays import Vector
from metanet.core.problems.problem import Problem
from metanet.core.running.checkpoints.file import CheckpointFile
from metanet.core.running.minimize import minimize
from metanet.core.running.progress import ProgressBar
from metanet.core.running.result import Progress, Result
from metanet.core.support.fingerprints import digest
from metanet.core.support.interrupts import termination_as_interrupt
from metanet.core.support.jit import clock
from metanet.network.costs import SECOND
from metanet.network.problem import NeuralNetProblem
from metanet.training.request import Request

# The measured speed starts from this many seconds at the nominal speed, so that one short fit cannot skew it.
_PRIOR_SECONDS = 0.02


class Cost(NamedTuple):
    """What a step of training takes. `work` is in nominal microseconds: estimated from sizes, and never measured."""

    work: float = 0.0
    evaluations: int = 0


class OutOfBudget(Exception):
    """The evaluations or the time have run out."""


class TrainingBudget(ExitStack):
    """Runs each fit, counts what it costs, and tells whether another can be afforded.

    The limits are the user's `budget` and `seconds`. If they set neither, the limit is `default_work`.
    Only with `seconds` does the clock affect a choice, so any other run repeats exactly.
    """

    def __init__(self, request: Request, default_work: float) -> None:
        super().__init__()
        self.request, self.default_work = request, default_work
        self.evaluations, self.work = 0, 0.0
        self.stopped = "finished"
        self._interrupt: KeyboardInterrupt | None = None
        self._began = clock()
        # The nominal and the real time of the fits that were run, as opposed to read from the checkpoint.
        self._timed_work, self._timed_seconds = 0.0, 0.0
        try:
            self._checkpoint = None if request.checkpoint is None else self._open_checkpoint(request)
        except BaseException:
            self.close()
            raise
        self._finished_fits = {} if self._checkpoint is None else self._checkpoint.arrays
        self.bar = self.enter_context(closing(ProgressBar("auto", request.budget))) if request.progress else None

    @property
    def seconds(self) -> float:
        return clock() - self._began

    def affords(self, cost: Cost, share: float = 1.0) -> bool:
        """Whether spending `cost` as well would stay within `share` of every limit."""
        self.raise_if_interrupted()
        request = self.request
        if request.budget is not None and self.evaluations + cost.evaluations > share * request.budget:
            return False
        if request.seconds is not None:
            seconds_per_work = (self._timed_seconds + _PRIOR_SECONDS) / (self._timed_work + _PRIOR_SECONDS * SECOND)
            return self.seconds + cost.work * seconds_per_work <= share * request.seconds
        return request.budget is not None or self.work + cost.work <= share * self.default_work

    def overrun(self, share: float) -> float:
        """Caps a `share` at 1 if the user set a limit. An essential step may exceed only `default_work`."""
        return share if self.request.budget is None and self.request.seconds is None else 1.0

    def spend(self, cost: Cost) -> None:
        """Counts work that was done outside `run_fit`, which counts its own."""
        self.evaluations += cost.evaluations
        self.work += cost.work
        if self.bar is not None:
            self.bar.show(self.evaluations, None)

    def generator(self, key: Any) -> np.random.Generator:
        """Random numbers that depend on the run's seed and on `key` alone."""
        return np.random.default_rng([self.request.seed, int(digest(key), 16)])

    def run_fit(self, key: Any, problem: Problem, x0: Vector, algorithm: str, cost: Cost) -> Vector:
        """Minimizes `problem` for `cost.evaluations` and returns the best point.

        `key` identifies the fit. It sets the seed, and a fit that has finished before is looked up instead of run.
        """
        self.raise_if_interrupted()
        name = digest(key, algorithm, cost.evaluations)[:24]
        if not self._is_finished(name, problem):
            result = self._minimize(name, problem, x0, algorithm, cost)
            if result.evaluations < cost.evaluations:
                self.stopped = result.stopped
                self.spend(Cost(cost.work, result.evaluations))
                return result.x
            self._store(name, problem, result.x)
        self.spend(cost)
        return self._finished_fits[name]

    def raise_if_interrupted(self) -> None:
        if self._interrupt is not None:
            raise self._interrupt

    def _minimize(self, name: str, problem: Problem, x0: Vector, algorithm: str, cost: Cost) -> Result:
        evaluations, seconds = self._limits_of_fit(cost.evaluations)
        began = clock()
        try:
            result = minimize(
                problem,
                algorithm,
                budget=evaluations,
                seconds=seconds,
                x0=x0,
                callback=self._show_progress,
                seed=int(self.generator(name).integers(2**63)),
                threads=self.request.threads,
            )
        except KeyboardInterrupt as interrupt:
            partial = getattr(interrupt, "result", None)
            if partial is None:
                raise
            # Held back until the next call, so that the caller can keep this fit's network.
            self._interrupt, result = interrupt, partial
        self._timed_work += cost.work * result.evaluations / cost.evaluations
        self._timed_seconds += clock() - began
        return result

    def _limits_of_fit(self, evaluations: int) -> tuple[int, float | None]:
        """The evaluations and seconds that the next fit may use. The first always runs, so that there is a model."""
        request = self.request
        if request.budget is not None:
            evaluations = min(evaluations, request.budget - self.evaluations)
        seconds = None if request.seconds is None else request.seconds - self.seconds
        is_out_of_time = seconds is not None and seconds <= 0
        if self.evaluations and (evaluations < 1 or is_out_of_time):
            self.stopped = "budget" if evaluations < 1 else "seconds"
            raise OutOfBudget
        return evaluations, None if seconds is None else max(seconds, 1e-6)

    def _is_finished(self, name: str, problem: Problem) -> bool:
        if name not in self._finished_fits:
            return False
        if not _has_users_loss(problem):
            return True
        # The user may have edited their loss since the checkpoint was written.
        stored_value: Any = self._finished_fits.get(f"{name}.value", [])
        return np.array_equal(problem.evaluate(self._finished_fits[name]), stored_value)

    def _store(self, name: str, problem: Problem, best: Vector) -> None:
        self._finished_fits[name] = best
        if _has_users_loss(problem):
            self._finished_fits[f"{name}.value"] = problem.evaluate(best)
        if self._checkpoint is not None and self._checkpoint.is_due():
            self._save_checkpoint()

    def _show_progress(self, progress: Progress) -> None:
        if self.bar is not None:
            self.bar.show(self.evaluations + progress.evaluations, None)

    def _open_checkpoint(self, request: Request) -> CheckpointFile:
        """Refuses a file that another run wrote."""
        assert request.checkpoint is not None
        file = self.enter_context(closing(CheckpointFile(request.checkpoint, 0.5)))
        splits = request.data.train, request.data.validation
        rows = [(split.x, split.y, split.weight) for split in splits]
        groups_and_times = [each for split in splits for each in (split.groups, split.times) if each is not None]
        identity = {"algorithm": "auto", "seed": request.seed, "data": digest(rows + groups_and_times)}
        labels = {"algorithm": "algorithm", "seed": "seed", "data": "data set"}
        if not callable(request.loss):
            choices = [request.hidden, request.activation, np.asarray(request.loss).tolist(), request.bits]
            if request.flash is not None:
                choices.append(request.flash)
            identity["choices"] = digest(*choices)
            labels["choices"] = "network or loss"
        file.claim(identity, labels)
        self.enter_context(termination_as_interrupt())
        self.callback(self._save_checkpoint)
        return file

    def _save_checkpoint(self) -> None:
        assert self._checkpoint is not None
        self._checkpoint.write(lambda: (None, self._finished_fits))


def _has_users_loss(problem: Problem) -> bool:
    return isinstance(problem, NeuralNetProblem) and problem.objective.function is not None
