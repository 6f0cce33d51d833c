"""Under noise: which point to recommend, and an honest estimate of its value.

The best value seen is the luckiest, so neither can be read from the search. A re-evaluation has three phases:

1. Once draws have failed or broken a noisy constraint, `back_off.py` looks for a more reliable point than the search's.
2. A few candidates race, in rounds that each drop the worse half.
3. The winner is evaluated afresh.

They come at fixed counts, so a run has an estimate whenever it stops, and goes on alike if it is extended.
"""

import math
import sys

import numpy as np

from metanet.core.evaluation.incumbent import Solution
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Point, Points, Values, Vector
from metanet.core.running.back_off import BackOff, Tally
from metanet.core.support.state import SavedState

#: Each re-evaluation ends this much further into the run than the one before. Number 0 ends with the first budget.
_GROWTH = 4 / 3
_EARLIEST_END = 40
_MOST_CANDIDATES = 16
_DRAWS_TO_TRUST = 30


class Reevaluation:
    """Without noise there is none, since one evaluation of a point says all."""

    saved = SavedState()
    estimate: Solution | None = None

    def cost(self) -> int:
        """The evaluations that it takes from the first budget."""
        return 0

    def due_in(self, done: int) -> int:
        """How many evaluations the search may spend first, after `done` so far."""
        return sys.maxsize

    def advance(self, n: int, optimizer: Optimizer, chosen: Point | None) -> int:
        """Spends up to `n` evaluations, and returns how many. `chosen` is the best point on validation, if any."""
        raise NotImplementedError


class ScheduledReevaluation(Reevaluation):
    """Counts are from the start of the search. `estimate` is the outcome of the latest whole re-evaluation."""

    saved = SavedState(
        *("horizon", "number", "estimate", "widest", "is_unreliable", "back_off"),
        *("left", "candidates", "totals", "tallies", "round_size", "length", "table", "constraints"),
    )

    def __init__(self, root: Tracker, horizon: int, seed: int) -> None:
        # The part's key seeds its noise keys, so it must not change.
        tracker = root.start_part("review", "re-evaluation")
        self.root, self.tracker, self.horizon = root, tracker, horizon
        self.number = -max(0, int(math.log(horizon / _EARLIEST_END, _GROWTH)))
        #: The largest difference between two values of one point.
        self.widest = 0.0
        #: Whether any winner has failed in a draw, or broken a constraint that is noisy.
        self.is_unreliable = False
        self.back_off = BackOff(tracker, seed)
        #: The evaluations that remain of the present re-evaluation.
        self.left = 0
        #: Those still in the race, or None between re-evaluations. For each, its sums of values and of violations.
        self.candidates: Points | None = None
        self.totals: Points = np.empty((0, 2))
        self.tallies: list[Tally] = []
        #: The evaluations for each round of the race, and for the present one.
        self.round_size = self.length = 0
        #: The present round's draws: a signed value and a violation each, and any constraints.
        self.table: Points = np.empty((0, 2))
        self.constraints: list[Vector] = []

    def span(self, number: int) -> range:
        """The evaluations that a re-evaluation takes."""
        end, size = self._end_and_size(number)
        if self.is_unreliable:
            size = max(size, min(2 * size, end // 5))
        return range(end - size, end)

    def cost(self) -> int:
        return sum(len(self.span(number)) for number in range(self.number, 1))

    def due_in(self, done: int) -> int:
        while done >= self.span(self.number).stop:  # A tiny budget leaves no room for this one.
            self.number += 1
        return max(0, self.span(self.number).start - done)

    def advance(self, n: int, optimizer: Optimizer, chosen: Point | None) -> int:
        if self.candidates is None:
            self._begin(self._shortlist(optimizer) if chosen is None else chosen.x[None].copy())
        return self._advance_back_off() if self.back_off.left else self._advance_round(n)

    def _begin(self, candidates: Points) -> None:
        _, size = self._end_and_size(self.number)
        self.candidates, self.left = candidates, len(self.span(self.number))
        if self.left > size:
            self.back_off.begin(candidates[0], self.left - size)
        else:
            self._begin_race(candidates)

    def _end_and_size(self, number: int) -> tuple[int, int]:
        """Where a re-evaluation ends, and its evaluations without any back-off."""
        horizon = self.horizon if number <= 0 else max(self.horizon, _EARLIEST_END)
        end = round(horizon * _GROWTH**number)
        if self.tracker.source.has_validation:  # Validation chooses, so there is no race.
            size = min(max(2, end // 400), 16)
        elif number < 0:
            size = max(4, end // 64)
        elif number == 0:
            size = max(10, end // 16)
        else:
            size = max(10, end // 32)
        return end, min(size, end // 3)

    def _shortlist(self, optimizer: Optimizer) -> Points:
        """The best member, the last winner, the centre of the better half, in which noise cancels, and the others."""
        population, best = optimizer.population.best(), self.root.solution
        x = population.x
        if best is not None and np.isinf(self.tracker.ranking.values(population.f)).all():
            x = best.x[None]  # The search has let its last feasible point go.
        if not len(x):
            x = np.mean(self.tracker.search_range(), axis=0)[None]
        centre = x[: (len(x) + 1) // 2].mean(axis=0)
        listed = self.tracker.domain.repair(np.array([x[0], *self._last_winner(), centre, *x[1:_MOST_CANDIDATES]]))
        _, first_places = np.unique(listed, axis=0, return_index=True)
        return listed[np.sort(first_places)]

    def _last_winner(self) -> list[Vector]:
        return [] if self.estimate is None else [self.estimate.x]

    def _advance_back_off(self) -> int:
        self.back_off.draw()
        self.left -= 1
        if not self.back_off.left:
            # In a larger field, one lucky key could put the only reliable point out in the first round.
            point, tally = self.back_off.finish()
            self._begin_race(np.array([point, *self._last_winner()]))
            self.tallies[0] = tally
        return 1

    def _begin_race(self, candidates: Points) -> None:
        affordable = self.left // 10 + 1 if self.left >= 8 else 1
        count = min(len(candidates), _MOST_CANDIDATES, affordable)
        self.totals, self.tallies = np.zeros((count, 2)), [Tally()] * count
        rounds = max(1, math.ceil(math.log2(count)))
        self.round_size = self.left // 2 // rounds  # The race takes half.
        self._begin_round(candidates[:count])

    def _begin_round(self, candidates: Points) -> None:
        """A single candidate's round is the last phase, and takes all that is left."""
        count = len(candidates)
        self.candidates, self.table, self.constraints = candidates, np.empty((0, 2)), []
        self.length = self.left if count == 1 else count * max(1, self.round_size // count)

    def _advance_round(self, n: int) -> int:
        assert self.candidates is not None
        tracker, done, count = self.tracker, len(self.table), len(self.candidates)
        step = min(n, self.length - done)
        if tracker.keys.arguments:  # Rivals meet the same conditions, and each repeat meets new ones.
            if done % count == 0:
                tracker.change_key()
            step = min(step, count - done % count)
        tracker.allow(step)
        batch = tracker.evaluate_batch(self.candidates[np.arange(done, done + step) % count])
        self.table = np.concatenate([self.table, tracker.ranking.table(batch)])
        if batch.constraints is not None:
            self.constraints.extend(batch.constraints)
        self.left -= step
        if len(self.table) == self.length:
            self._end_round(self.candidates)
        return step

    def _end_round(self, candidates: Points) -> None:
        draws = self.table.reshape(-1, len(candidates), 2)
        values = draws[:, :, 0]
        finite_values = values[:, np.isfinite(values).all(axis=0)]
        self.widest = float(np.ptp(finite_values, axis=0).max(initial=self.widest))
        if len(candidates) == 1:
            self._conclude(candidates[0])
            self.candidates, self.number = None, self.number + 1
            return
        self.totals[:, 0] += np.where(values < np.inf, values, 0).sum(axis=0)
        self.totals[:, 1] += draws[:, :, 1].sum(axis=0)
        self.tallies = [tally.plus(draws[:, index]) for index, tally in enumerate(self.tallies)]
        # Otherwise the point furthest from a noisy constraint would win, whatever its value.
        violations = np.where([tally.is_near_edge for tally in self.tallies], self.totals[:, 1], 0)
        failures = np.array([tally.failed / tally.draws for tally in self.tallies])
        kept = np.lexsort((self.totals[:, 0], failures, violations))[: (len(candidates) + 1) // 2]
        self.totals, self.tallies = self.totals[kept], [self.tallies[index] for index in kept]
        self._begin_round(candidates[kept])

    def _conclude(self, winner: Vector) -> None:
        tracker, violations, tally = self.tracker, self.table[:, 1], Tally().plus(self.table)
        if not tracker.source.has_validation:
            self.is_unreliable |= tally.failed > 0 or bool(violations.min() < violations.max())
        values = tracker.sign * self.table[self.table[:, 0] < np.inf, 0]
        if not len(values):
            if not self._must_report_failure(winner):
                return
            values = tracker.sign * self.table[:1, 0]
        # The draw with the median violation stands for them all, so a constraint is kept if it is in most draws.
        median = np.argsort(violations, kind="stable")[len(violations) // 2]
        constraints = self.constraints[median] if len(self.constraints) == len(violations) else None
        standard_error, margin = self._errors(values)
        # A mean of the draws that worked cannot show a target to be met, nor can a few draws that were lucky.
        may_fail = tally.failed > 0 or (self.is_unreliable and tally.draws < _DRAWS_TO_TRUST)
        self.estimate = Solution(
            winner,
            (float(values.mean()),),
            violations.item(median),
            None,
            standard_error,
            math.inf if may_fail else margin,
            constraints,
            tally.failed / tally.draws,
        )

    def _must_report_failure(self, winner: Vector) -> bool:
        """Whether a winner with no value at all is still the answer, rather than an old estimate or one lucky draw."""
        if self.estimate is not None:
            return np.array_equal(self.estimate.x, winner)
        return not self.table[:, 1].any() and self.root.solution is not None

    def _errors(self, values: Values) -> tuple[float, float]:
        """The standard error of the mean, and the margin that goes with it."""
        from scipy import special

        if len(values) < 2 or not np.isfinite(values).all():
            return math.nan, math.inf
        # Values that all agree, as wins in a row do, show only that another is rare. So one other is assumed.
        error = float(values.std(ddof=1)) / math.sqrt(len(values)) if np.ptp(values) else self.widest / len(values)
        return error, error * float(special.stdtrit(len(values) - 1, 0.999))
