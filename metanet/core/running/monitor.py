"""Watching a run: validation, history, and the signs that it has stalled or begun to over-fit."""

import math

import numpy as np

from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Point, Population
from metanet.core.running.result import HistoryRow, Progress
from metanet.core.support.costs import LOOK

_WORK_PER_LOOK = 24
_LEAST_STEP = 20


class Monitor:
    """Looks at the search at fixed evaluation counts, about 3% apart, and further where validation would be costly."""

    def __init__(self) -> None:
        self.next_look = 1
        self.history: list[HistoryRow] = []
        #: The best point of the first look. A resumed run rescores it, since many functions agree at their minimum.
        self.first: Point | None = None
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
        evaluations, best, validates = tracker.evaluations, tracker.best, tracker.source.has_validation
        x, f = best or (None, math.nan)
        if best and not validates and (not self.history or f != self.history[-1][2]):
            self.improved_at = evaluations
        self.first, population = self.first or best, population.including(best)
        errors = self._validate(tracker, population) if validate and validates and best else None
        self._schedule(tracker, len(population.f))
        lowest_error = math.nan if errors is None else float(errors.min())
        self.history.append((evaluations, seconds, f, lowest_error, tracker.finder))
        return Progress(evaluations, seconds, x, f, self.chosen.f if self.chosen else None, population, errors)

    def _validate(self, tracker: Tracker, population: Population) -> np.ndarray:
        errors, losses = tracker.validate(population.x)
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
                cost_of_look = LOOK + members * costs.validation
                step = max(step, math.ceil(_WORK_PER_LOOK * cost_of_look * since / (work - self._work)))
            self._work = work
        self.next_look = evaluations + min(step, max(_LEAST_STEP, evaluations // 2))  # A curve needs its points.

    def over_fitting(self) -> bool:
        """Whether training has gone on improving for a long time while validation has got clearly worse.

        A flat start is no such sign: there, the training loss hardly moves either.
        """
        evaluations, _, best, _, _ = self.history[-1]
        turning_point = max(self.improved_at, self._lowest_loss_at)
        if self.chosen is None or evaluations < 2 * turning_point:
            return False
        best_then = next(row[2] for row in self.history if row[0] >= turning_point)
        has_worsened = self._latest_loss > self._lowest_loss + 0.05 * abs(self._lowest_loss)
        return has_worsened and best < best_then - 0.2 * abs(best_then)
