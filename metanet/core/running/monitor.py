"""Progress checks: the history, validation, and the signs that a run has stalled or begun to over-fit."""

import copy
import math
from typing import Self

import numpy as np

from metanet.core.evaluation.incumbent import Solution
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Population, Values
from metanet.core.running.result import HistoryRow, Progress
from metanet.core.running.validation import BestOnValidation
from metanet.core.support.costs import PROGRESS_CHECK
from metanet.core.support.state import SavedState

#: The search does at least this many times the work of a check between two of them.
_WORK_PER_CHECK = 24
_LEAST_STEP = 20
_NO_MEMBERS = Population.empty(0)


class Monitor:
    """Checks on the search at fixed evaluation counts, about 3% apart, and further where validation is costly."""

    saved = SavedState(
        *("next_check", "history", "first", "margin", "improved_at", "compared_at", "best_rank", "work"),
        *("chosen", "latest_loss", "lowest_loss", "lowest_loss_at"),
    )

    def __init__(self) -> None:
        self.next_check = 1
        self.history: list[HistoryRow] = []
        #: The best point of the first check. A resumed run rescores it, since many functions agree at their minimum.
        self.first: Solution | None = None
        #: Under noise, how much worse than the history's last value the truth may be.
        self.margin = 0.0
        #: When the best value, or with validation the best validation score, last improved.
        self.improved_at = 0
        #: When it last could have improved. Under noise, that takes a new estimate.
        self.compared_at = 0
        self.best_rank = math.inf, math.inf
        #: The nominal µs that the search had worked at the last check.
        self.work = 0.0
        self.chosen = BestOnValidation()
        #: The population's lowest validation loss: at the last check, and at any.
        self.latest_loss = self.lowest_loss = math.inf
        self.lowest_loss_at = 0

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.history, twin.chosen = list(self.history), copy.copy(self.chosen)
        return twin

    def check(
        self, tracker: Tracker, best: Solution | None, members: Population | None, seconds: float, validate: bool = True
    ) -> Progress:
        """Scores any members on validation, adds a row to the history, and sets `next_check`."""
        evaluations, sign = tracker.evaluations, tracker.sign
        if best is None:
            x, f, violation, self.margin = None, math.nan, math.inf, 0.0
        else:
            x, f, violation, self.margin = best.x, best.values[0], best.violation, best.margin
        self.first = self.first or tracker.solution
        # Under noise, a single draw is no estimate.
        is_known = best is not None and (best.standard_error is not None or not tracker.source.noisy)
        shown = f if is_known and violation == 0 else math.nan
        self._note_improvement(tracker, best, shown)

        population = _NO_MEMBERS if members is None else reported(tracker, members.including(tracker.best))
        errors, lowest_error = None, math.nan
        if validate and tracker.source.has_validation and violation == 0 and len(population.f):
            signed_errors = self._validate(tracker, population)
            errors, lowest_error = sign * signed_errors, sign * float(signed_errors.min())
        self._schedule(tracker, len(population.f))
        self.history.append((evaluations, seconds, shown, lowest_error, tracker.finder))
        return Progress(evaluations, seconds, x, f, self.validation(sign), population, errors, violation)

    def validation(self, sign: float) -> float | None:
        """The chosen point's validation error, in the problem's own sign."""
        return None if self.chosen.point is None else sign * self.chosen.error

    def over_fitting(self, sign: float) -> bool:
        """Whether training has gone on improving for a long time while validation has got clearly worse.

        A flat start is no such sign: there, the training loss hardly moves either.
        """
        evaluations, _, best, _, _ = self.history[-1]
        turning_point = max(self.improved_at, self.lowest_loss_at)
        if self.chosen.point is None or evaluations < 2 * turning_point:
            return False
        best_then = next(row[2] for row in self.history if row[0] >= turning_point)
        has_worsened = self.latest_loss > self.lowest_loss + 0.05 * abs(self.lowest_loss)
        return has_worsened and sign * best < sign * best_then - 0.2 * abs(best_then)

    def _note_improvement(self, tracker: Tracker, best: Solution | None, shown: float) -> None:
        evaluations = tracker.evaluations
        is_feasible = best is not None and best.violation == 0
        if is_feasible and tracker.source.has_validation:
            self.compared_at = evaluations  # `_validate` says whether it improved.
            return
        if is_feasible and tracker.source.noisy:
            is_new_estimate = not math.isnan(shown) and (not self.history or shown != self.history[-1][2])
            if not is_new_estimate:
                return
        self.compared_at = evaluations
        if best is not None and best.rank(tracker.sign) < self.best_rank:
            self.improved_at, self.best_rank = evaluations, best.rank(tracker.sign)

    def _validate(self, tracker: Tracker, population: Population) -> Values:
        errors, losses = tracker.validate(population.x)
        if tracker.source.has_constraints:
            is_infeasible = np.isinf(population.f)
            errors[is_infeasible] = losses[is_infeasible] = np.inf
        is_first, before = self.chosen.point is None, self.chosen.rank[:2]
        # The training value breaks a tie, but a better one is no improvement on validation.
        self.chosen.offer(population, errors, losses, tracker.sign * population.f)
        if is_first or self.chosen.rank[:2] < before:
            self.improved_at = tracker.evaluations
        self.latest_loss = float(losses.min())
        if self.latest_loss < self.lowest_loss:
            self.lowest_loss, self.lowest_loss_at = self.latest_loss, tracker.evaluations
        return errors

    def _schedule(self, tracker: Tracker, members: int) -> None:
        evaluations, costs = tracker.evaluations, tracker.source.costs
        step = max(_LEAST_STEP, evaluations // 32)
        if costs is not None:
            moves = sum(member.budget.cached_moves for member in tracker.family())
            extra = sum(member.budget.extra_work for member in tracker.family())
            work = (evaluations - moves) * costs.evaluation + moves * costs.move + extra
            since = evaluations - (self.history[-1][0] if self.history else 0)
            if work > self.work and evaluations > _LEAST_STEP:
                cost_of_check = PROGRESS_CHECK + members * costs.validation
                step = max(step, math.ceil(_WORK_PER_CHECK * cost_of_check * since / (work - self.work)))
            self.work = work
        longest = max(_LEAST_STEP, evaluations // 2)  # A curve needs its points.
        self.next_check = evaluations + min(step, longest)


def reported(tracker: Tracker, population: Population) -> Population:
    """With values in place of scores. An infeasible point has the worst value, an infinite one."""
    return Population(population.x, tracker.ranking.values(population.f))
