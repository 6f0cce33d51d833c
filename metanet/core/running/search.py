"""A search with what the framework evaluates around it: starting points, and re-evaluations under noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from metanet.core.evaluation.incumbent import Solution
from metanet.core.evaluation.kinds import domain_for
from metanet.core.optimizers import specs
from metanet.core.optimizers.driver import spend
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.search_range import start_range
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, as_points
from metanet.core.problems.problem import Problem
from metanet.core.running.monitor import Monitor
from metanet.core.running.reevaluation import Reevaluation, ScheduledReevaluation
from metanet.core.support.errors import MetanetError
from metanet.core.support.state import SavedState
from metanet.core.support.workers import Workers

_STARTS = "x0"


def optimizer_for(problem: Problem, algorithm: specs.Algorithm | None) -> Optimizer:
    default = problem.default_algorithm or ("nsga2" if problem.objectives > 1 else "default")
    return specs.get(default if algorithm is None else algorithm)


def warm_start(x0: Any, problem: Problem) -> Points:
    named = [x0] if isinstance(x0, Mapping) else x0
    if problem.space and isinstance(named, list | tuple):
        if not all(isinstance(each, Mapping) for each in named):
            names = ", ".join(f"{name!r}: ..." for name in problem.space.variables)
            raise MetanetError(f"In a space, x0 is a dict, {{{names}}}, a list of dicts, or an array from a result.")
        x0 = [problem.space.encode(each) for each in named]
    if x0 is None:
        return np.empty((0, problem.dim))
    starts = as_points(x0, problem.dim, "x0").copy()
    if not np.isfinite(starts).all():
        raise MetanetError("x0 must hold finite numbers only.")
    domain_for(problem).require_legal(starts, "x0")
    return starts


class Search:
    """Everything that a checkpoint holds. Making it starts the optimizer, and evaluates nothing."""

    saved = SavedState("tracker", "optimizer", "monitor", "starts", "start_table", "seconds", "reevaluation")

    def __init__(
        self,
        problem: Problem,
        optimizer: Optimizer,
        x0: Points,
        seed: int,
        horizon: int,
        workers: Workers | None = None,
    ) -> None:
        self.tracker = tracker = Tracker(problem, optimizer.name, workers, seed)
        self.optimizer, self.monitor, self.seconds = optimizer, Monitor(), 0.0
        #: The points that are evaluated first, and the table of those that have been.
        self.starts, self.start_table = x0, np.empty((0, problem.objectives + 1))
        if tracker.ranking.sample_size:
            low, high = tracker.domain.sampling_range(start_range(problem, None, 1.0))
            sample = np.random.default_rng([seed, 1]).uniform(low, high, (tracker.ranking.sample_size, problem.dim))
            self.starts = np.concatenate([x0, sample])
        if len(self.starts):
            tracker.start_part(_STARTS, "x0")
        horizon = max(1, horizon - len(self.starts))
        self.reevaluation = Reevaluation()
        if problem.noisy:
            self.reevaluation = ScheduledReevaluation(tracker, horizon, seed)
        optimizer.start(tracker, np.random.default_rng(seed), horizon - self.reevaluation.cost())

    @property
    def solution(self) -> Solution | None:
        """The point to report."""
        return self.reevaluation.estimate or self.tracker.solution

    def advance(self, n: int) -> None:
        if len(self.start_table) < len(self.starts):
            n -= self._evaluate_starts(n)
        while n:
            done = self.tracker.evaluations - len(self.starts)
            step = min(n, self.reevaluation.due_in(done))
            if step:
                spend(self.optimizer, self.tracker, step)
            else:
                step = self.reevaluation.advance(n, self.optimizer, self.monitor.chosen.point)
            n -= step

    def _evaluate_starts(self, n: int) -> int:
        tracker, waiting = self.tracker.parts[_STARTS], self.starts[len(self.start_table) :][:n]
        tracker.allow(len(waiting))
        self.start_table = np.concatenate([self.start_table, tracker.evaluate_table(waiting)])
        if len(self.start_table) == len(self.starts):
            tracker.ranking.calibrate(self.start_table)
            starts = Population(self.starts, np.fmin(tracker.scores(self.start_table), np.inf)).best()
            if tracker.source.has_constraints:  # Calibrating has changed their scores.
                tracker.forget()
            if starts.f[0] < np.inf:
                tracker.incumbent.offer(starts.x[0], starts.f[0])
            self.optimizer.receive(starts)
        return len(waiting)
