"""A search with what the framework evaluates around it: starting points, and reviews under noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from metanet.core.optimizers import specs
from metanet.core.optimizers.judge import Finding
from metanet.core.optimizers.optimizer import Optimizer, spend
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems import bounds
from metanet.core.problems.arrays import Points, Population, as_points
from metanet.core.problems.problem import Problem
from metanet.core.running.estimating import Reviews
from metanet.core.running.monitor import Monitor
from metanet.core.support.errors import MetanetError
from metanet.core.support.workers import Workers

#: With constraints, this many random points come first. They show the scale on which to rank infeasible points.
_SURVEY = 8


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
    starts = np.empty((0, problem.dim)) if x0 is None else as_points(x0, problem.dim, "x0").copy()
    if not np.isfinite(starts).all():
        raise MetanetError("x0 must hold finite numbers only.")
    if problem.bounds is not None and ((starts < problem.bounds[0]) | (starts > problem.bounds[1])).any():
        raise MetanetError("x0 lies outside the problem's bounds.")
    if (starts[:, problem.integers] % 1).any():
        raise MetanetError("x0 has a fraction where the problem needs a whole number.")
    return starts


class Search:
    """Everything that a checkpoint holds. Making it starts the optimizer, and evaluates nothing."""

    reviews: Reviews | None = None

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
        self.optimizer, self.monitor, self.starts, self.seconds = optimizer, Monitor(), x0, 0.0
        if problem.has_constraints and problem.objectives == 1:
            low, high = bounds.with_whole_ends(problem, bounds.start_range(problem, None, 1.0))
            survey = np.random.default_rng([seed, 1]).uniform(low, high, (_SURVEY, problem.dim))
            self.starts = np.concatenate([x0, survey])
        self.start_table = np.empty((0, problem.objectives + 1))
        if len(self.starts):
            tracker.for_part("x0", "x0")
        horizon = max(1, horizon - len(self.starts))
        if problem.noisy:
            self.reviews = Reviews(tracker.for_part("review", "review"), horizon)
            horizon -= self.reviews.cost()
        optimizer.start(tracker, np.random.default_rng(seed), horizon)

    @property
    def finding(self) -> Finding | None:
        """The point to report."""
        return (self.reviews and self.reviews.estimate) or self.tracker.finding

    def advance(self, n: int) -> None:
        if len(self.start_table) < len(self.starts):
            n -= self._evaluate_starts(n)
        while n and (reviews := self.reviews):
            done, span = self.tracker.evaluations - len(self.starts), reviews.span(reviews.number)
            if done >= span.stop:
                reviews.number += 1
                continue
            step = min(n, (span.start if done < span.start else span.stop) - done)
            if done < span.start:
                spend(self.optimizer, self.tracker, step)
            else:
                if reviews.candidates is None:
                    self._begin_review(reviews)
                reviews.advance(step)
            n -= step
        if n:
            spend(self.optimizer, self.tracker, n)

    def _begin_review(self, reviews: Reviews) -> None:
        population, found, chosen = self.optimizer.population, self.tracker.finding, self.monitor.chosen
        if found and np.isinf(self.tracker.reported(population).f).all():  # It has let its last feasible point go.
            population = Population(found.x[None], np.zeros(1))
        reviews.begin(population, None if chosen is None else chosen.x)

    def _evaluate_starts(self, n: int) -> int:
        tracker, waiting = self.tracker.parts["x0"], self.starts[len(self.start_table) :][:n]
        tracker.allow(len(waiting))
        self.start_table = np.concatenate([self.start_table, tracker.evaluate_table(waiting)])
        if len(self.start_table) == len(self.starts):
            if tracker.judge is not None and tracker.source.has_constraints:
                tracker.judge.scale.fit(self.start_table)
                tracker.forget()
            starts = Population(self.starts, np.fmin(tracker.scores(self.start_table), np.inf)).best()
            if starts.f[0] < np.inf:
                tracker.offer(starts.x[0], starts.f[0])
            self.optimizer.receive(starts)
        return len(waiting)
