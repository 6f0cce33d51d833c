"""Watching a run: validation, history, and the signs that it has stalled or begun to over-fit."""

import math

import numpy as np

from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Point, Population
from metanet.core.running.result import HistoryRow, Progress

# Nominal microseconds of Python around one look.
_LOOK_OVERHEAD = 40.0
_WORK_PER_LOOK = 24
_LEAST_STEP = 20


class Monitor:
    """Looks at the search at fixed evaluation counts, about 3% apart, and further where validation would be costly."""

    def __init__(self) -> None:
        self.next_look = 1
        self.history: list[HistoryRow] = []
        self.best: Point | None = None
        self.finder = ""
        #: The point that did best on validation, with its error as `f`.
        self.chosen: Point | None = None
        self.chosen_loss = math.inf
        #: When the best value, or with validation the best validation score, last improved.
        self.improved_at = 0
        self._lowest_loss = self._latest_loss = math.inf
        self._lowest_loss_at = 0
        self._work = 0.0

    def look(self, tracker: Tracker, population: Population, seconds: float, validate: bool = True) -> Progress:
        """Scores the population on validation, adds a row to the history, and sets `next_look`."""
        evaluations, problem = tracker.evaluations, tracker.source
        for member in tracker.family():
            if member.best is not None and (self.best is None or member.best.f < self.best.f):
                self.best, self.finder = member.best, member.label
                if not problem.has_validation:
                    self.improved_at = evaluations
        if self.best is not None:
            population = population.including(self.best)
        errors = self._validate(tracker, population) if validate and problem.has_validation and self.best else None
        best = math.nan if self.best is None else self.best.f
        self._schedule(tracker, len(population.f))
        self.history.append(
            (evaluations, seconds, best, math.nan if errors is None else float(errors.min()), self.finder)
        )
        validation = None if self.chosen is None else self.chosen.f
        return Progress(
            evaluations, seconds, None if self.best is None else self.best.x, best, validation, population, errors
        )

    def _validate(self, tracker: Tracker, population: Population) -> np.ndarray:
        problem, workers = tracker.source, tracker.workers
        scores = problem.validate_in_parallel(population.x, workers) if workers else problem.validate(population.x)
        errors, losses = (np.fmin(each, np.inf) for each in scores)
        lead = np.lexsort((losses, errors))[0]
        if self.chosen is None or (errors[lead], losses[lead]) < (self.chosen.f, self.chosen_loss):
            self.chosen, self.chosen_loss = Point(population.x[lead].copy(), float(errors[lead])), float(losses[lead])
            self.improved_at = tracker.evaluations
        self._latest_loss = float(losses.min())
        if self._latest_loss < self._lowest_loss:
            self._lowest_loss, self._lowest_loss_at = self._latest_loss, tracker.evaluations
        return errors

    def _schedule(self, tracker: Tracker, members: int) -> None:
        evaluations, costs = tracker.evaluations, tracker.source.costs
        step = max(_LEAST_STEP, evaluations // 32)
        if costs is not None:
            moves = sum(member.moves for member in tracker.family())
            extra = sum(member.extra_work for member in tracker.family())
            work = (evaluations - moves) * costs.evaluation + moves * costs.move + extra
            since = evaluations - (self.history[-1][0] if self.history else 0)
            if work > self._work and evaluations > _LEAST_STEP:
                cost_of_look = _LOOK_OVERHEAD + members * costs.validation
                step = max(step, math.ceil(_WORK_PER_LOOK * cost_of_look * since / (work - self._work)))
            self._work = work
        self.next_look = evaluations + step

    def over_fitting(self) -> bool:
        """Whether training has gone on improving for a long time while validation has got clearly worse.

        A flat start is no such sign: there, the training loss hardly moves either.
        """
        evaluations, _, best, _, _ = self.history[-1]
        turning_point = max(self.improved_at, self._lowest_loss_at)
        if self.chosen is None or evaluations < 2 * turning_point:
            return False
        best_then = next(row[2] for row in self.history if row[0] >= turning_point)
        return best < best_then - 0.2 * abs(best_then) and self._latest_loss > self._lowest_loss + 0.05 * abs(
            self._lowest_loss
        )
