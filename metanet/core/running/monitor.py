"""Watching a run: validation, history, and the signs that it has stalled or begun to over-fit."""

import math

import numpy as np

from metanet.core.optimizers.judge import Finding
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Point, Population
from metanet.core.running.result import HistoryRow, Progress
from metanet.core.support.costs import LOOK

_WORK_PER_LOOK = 24
_LEAST_STEP = 20
_NOBODY = Population.empty(0)


class Monitor:
    """Looks at the search at fixed evaluation counts, about 3% apart, and further where validation would be costly."""

    #: How much worse than the history's last value the truth may be, under noise.
    margin = 0.0
    #: The training value of `chosen`, which breaks a tie on validation.
    _chosen_value = math.inf

    def __init__(self) -> None:
        self.next_look = 1
        self.history: list[HistoryRow] = []
        #: The best point of the first look. A resumed run rescores it, since many functions agree at their minimum.
        self.first: Finding | None = None
        #: The point that did best on validation, with its error as `f`, signed so that lower is better.
        self.chosen: Point | None = None
        self.chosen_loss = math.inf
        #: When the best value, or with validation the best validation score, last improved.
        self.improved_at = 0
        #: When it last had the chance, which under noise takes a new estimate, and the best rank by then.
        self.compared_at, self.lowest = 0, (math.inf, math.inf)
        self._lowest_loss = self._latest_loss = math.inf
        self._lowest_loss_at = 0
        self._work = 0.0

    def look(
        self, tracker: Tracker, found: Finding | None, members: Population | None, seconds: float, validate: bool = True
    ) -> Progress:
        """Scores any members on validation, adds a row to the history, and sets `next_look`."""
        evaluations, sign, source = tracker.evaluations, tracker.sign, tracker.source
        x, f, violation = (found.x, found.values[0], found.violation) if found else (None, math.nan, math.inf)
        shown = f if violation == 0 and not (source.noisy and found and found.standard_error is None) else math.nan
        is_news = not source.noisy or (shown == shown and (not self.history or shown != self.history[-1][2]))
        if is_news or source.has_validation or violation > 0:
            self.compared_at = evaluations
            if found and found.rank(sign) < self.lowest and not (source.has_validation and violation == 0):
                self.improved_at, self.lowest = evaluations, found.rank(sign)
        self.first, self.margin = self.first or tracker.finding, found.margin if found else 0.0
        population = _NOBODY if members is None else tracker.reported(members.including(tracker.best))
        errors = None
        if validate and source.has_validation and violation == 0 and len(population.f):
            errors = self._validate(tracker, population)
        self._schedule(tracker, len(population.f))
        lowest_error = math.nan if errors is None else sign * float(errors.min())
        self.history.append((evaluations, seconds, shown, lowest_error, tracker.finder))
        validation = sign * self.chosen.f if self.chosen else None
        return Progress(
            evaluations, seconds, x, f, validation, population, None if errors is None else sign * errors, violation
        )

    def _validate(self, tracker: Tracker, population: Population) -> np.ndarray:
        errors, losses = tracker.validate(population.x)
        if tracker.source.has_constraints:
            errors[np.isinf(population.f)] = losses[np.isinf(population.f)] = np.inf
        values = tracker.sign * population.f
        lead = np.lexsort((values, losses, errors))[0]
        scores, before = (errors[lead], losses[lead]), self.chosen and (self.chosen.f, self.chosen_loss)
        if before is None or scores < before:
            self.improved_at = tracker.evaluations
        if before is None or (*scores, values[lead]) < (*before, self._chosen_value):
            self.chosen = Point(population.x[lead].copy(), float(errors[lead]))
            self.chosen_loss, self._chosen_value = float(losses[lead]), float(values[lead])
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

    def over_fitting(self, sign: float) -> bool:
        """Whether training has gone on improving for a long time while validation has got clearly worse.

        A flat start is no such sign: there, the training loss hardly moves either.
        """
        evaluations, _, best, _, _ = self.history[-1]
        turning_point = max(self.improved_at, self._lowest_loss_at)
        if self.chosen is None or evaluations < 2 * turning_point:
            return False
        best_then = next(row[2] for row in self.history if row[0] >= turning_point)
        has_worsened = self._latest_loss > self._lowest_loss + 0.05 * abs(self._lowest_loss)
        return has_worsened and sign * best < sign * best_then - 0.2 * abs(best_then)
