"""Under noise: which point to recommend, and an honest estimate of its value.

The best value seen is the luckiest, so neither can be read from the search. A review races a few candidates, and then
evaluates the winner afresh. Reviews come at fixed counts, so a run has an estimate whenever it stops, and goes on alike
if it is extended.
"""

import math

import numpy as np

from metanet.core.optimizers.judge import Finding
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, Values, Vector

#: Each review ends this much further into the run than the one before. Number 0 ends with the first budget.
_GROWTH = 4 / 3
_EARLIEST_END = 40
_MOST_CANDIDATES = 16


class Reviews:
    """Counts are from the start of the search. `estimate` is the outcome of the latest whole review."""

    def __init__(self, tracker: Tracker, horizon: int) -> None:
        self.tracker, self.horizon = tracker, horizon
        self.number = -max(0, int(math.log(horizon / _EARLIEST_END, _GROWTH)))
        self.estimate: Finding | None = None
        #: The largest difference between two values of one point.
        self.widest = 0.0
        #: Those still in the race, during a review, and the rows that they have had in this round.
        self.candidates: Points | None = None
        self.table: Points = np.empty((0, 2))

    def span(self, number: int) -> range:
        """The evaluations that a review takes."""
        end = round(self.horizon * _GROWTH**number) if number <= 0 else round(max(self.horizon, 40) * _GROWTH**number)
        if self.tracker.source.has_validation:  # Validation chooses, so there is no race.
            size = min(max(2, end // 400), 16)
        else:
            size = max(4, end // 64) if number < 0 else max(10, end // (16 if number == 0 else 32))
        return range(end - min(size, end // 3), end)

    def cost(self) -> int:
        """Evaluations that reviews take from the first budget."""
        return sum(len(self.span(number)) for number in range(self.number, 1))

    def begin(self, population: Population, chosen: Vector | None) -> None:
        self.left = len(self.span(self.number))
        self.candidates = self._shortlist(population) if chosen is None else chosen[None].copy()
        count = min(len(self.candidates), _MOST_CANDIDATES, max(1, self.left // 10 + (self.left >= 8)))
        self.candidates, self.totals = self.candidates[:count], np.zeros((count, 2))
        # Half of the review is a race, in equal rounds that each drop the worse half.
        self.round_size = self.left // 2 // max(1, math.ceil(math.log2(count)))
        self._begin_round()

    def advance(self, n: int) -> None:
        """Spends `n` evaluations, no more than are left of this review."""
        judge = self.tracker.judge
        while n:
            assert self.candidates is not None and judge is not None
            done, count = len(self.table), len(self.candidates)
            if done % count == 0:
                judge.draw_key()  # Rivals meet the same conditions, and each repeat meets new ones.
            step = min(n, self.length - done, count - done % count if judge.source.takes_key else n)
            self.tracker.allow(step)
            rows = self.tracker.evaluate_table(self.candidates[np.arange(done, done + step) % count])
            self.table, self.left, n = np.concatenate([self.table, rows]), self.left - step, n - step
            if len(self.table) == self.length:
                self._end_round(self.candidates, judge.key)

    def _shortlist(self, population: Population) -> Points:
        """The best member, the last winner, the centre of the better half, in which noise cancels, and the others."""
        x = population.best().x
        if not len(x):
            x = np.mean(self.tracker.search_range(), axis=0)[None]
        earlier = [] if self.estimate is None else [self.estimate.x]
        listed = np.array([x[0], *earlier, x[: (len(x) + 1) // 2].mean(axis=0), *x[1:_MOST_CANDIDATES]])
        self.tracker.legalise(listed)
        return listed[np.sort(np.unique(listed, axis=0, return_index=True)[1])]

    def _begin_round(self) -> None:
        count = len(self.totals)
        self.length = self.left if count == 1 else count * max(1, self.round_size // count)
        self.table = np.empty((0, 2))

    def _end_round(self, candidates: Points, key: int) -> None:
        draws = self.table[:, 0].reshape(-1, len(candidates))
        self.widest = float(np.ptp(draws[:, np.isfinite(draws).all(axis=0)], axis=0).max(initial=self.widest))
        if len(candidates) > 1:
            self.totals += np.fmin(self.table, 1e200).reshape(-1, len(candidates), 2).sum(axis=0)
            kept = np.lexsort(self.totals.T)[: (len(candidates) + 1) // 2]
            self.candidates, self.totals = candidates[kept], self.totals[kept]
            self._begin_round()
            return
        values = self.tracker.sign * self.table[~np.isnan(self.table[:, 0]), 0]
        if len(values):
            # A noisy constraint counts as kept if it is in most draws.
            violation = float(np.median(self.table[:, 1]))
            self.estimate = Finding(candidates[0], (float(values.mean()),), violation, key, *self._errors(values))
        self.candidates, self.number = None, self.number + 1

    def _errors(self, values: Values) -> tuple[float, float]:
        """The standard error of the mean, and the margin that goes with it."""
        from scipy import special

        if len(values) < 2 or not np.isfinite(values).all():
            return math.nan, math.inf
        # Values that all agree, as wins in a row do, show only that another is rare. So one other is assumed.
        error = float(values.std(ddof=1)) / math.sqrt(len(values)) if np.ptp(values) else self.widest / len(values)
        return error, error * float(special.stdtrit(len(values) - 1, 0.999))
