"""Under noise: finding a reliable point near a search's best, where that often fails or often breaks a constraint.

A search is drawn to such points, since it sees their good draws and hardly suffers from the bad ones. So candidates are
tried in turn, each until it proves unreliable: the search's best, points on the line from there to the most
reliable point known, and then random ones, until one proves reliable and becomes the end of a new line.
A bad candidate costs only a few draws.
"""

from typing import NamedTuple

import numpy as np

from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Vector
from metanet.core.support.state import SavedState

#: How far each candidate lies on the way to the reliable point.
_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 1)
#: A random point with this many draws, and no bad one, is taken as the reliable point.
_ENOUGH_DRAWS = 12
#: A candidate with fewer good draws says too little to be remembered.
_LEAST_GOOD_DRAWS = 4
#: A point that breaks a constraint in a larger share of its draws is too near the edge to recommend.
_MOST_VIOLATED = 1 / 3
_SIGNIFICANCE = 0.01


class Tally(NamedTuple):
    """A point's draws, and how many of them gave no value or broke a constraint."""

    draws: int = 0
    failed: int = 0
    violated: int = 0

    def plus(self, table: Points) -> "Tally":
        """With further draws: rows of a signed value and a violation."""
        failed, violated = ~(table[:, 0] < np.inf), table[:, 1] > 0
        return Tally(self.draws + len(table), self.failed + int(failed.sum()), self.violated + int(violated.sum()))

    @property
    def good(self) -> int:
        return self.draws - max(self.failed, self.violated)

    @property
    def is_near_edge(self) -> bool:
        return self.violated > _MOST_VIOLATED * self.draws

    @property
    def is_unreliable(self) -> bool:
        return self.failed > 0 or self.violated >= _MOST_VIOLATED * self.draws + 1


class BackOff:
    """`left` is how many evaluations remain of the present attempt."""

    saved = SavedState("left", "least_draws", "reliable", "on_line", "tried", "tallies", "rng")

    def __init__(self, tracker: Tracker, seed: int) -> None:
        self.tracker, self.rng = tracker, np.random.default_rng([seed, 2])
        self.left = 0
        #: The draws that the search's best gets in any case, so that others can be compared with it.
        self.least_draws = 0
        #: The latest point that lasted.
        self.reliable: Vector | None = None
        #: How many candidates have been taken from the line to it. Past the last, they are random.
        self.on_line = 0
        #: This attempt's candidates, the search's best first, and their draws.
        self.tried: list[Vector] = []
        self.tallies: list[Tally] = []

    def begin(self, best: Vector, evaluations: int) -> None:
        self.tried, self.tallies = [best], [Tally()]
        self.on_line = len(_SHARES) if self.reliable is None else 0
        self.left, self.least_draws = evaluations, evaluations // 6

    def draw(self) -> None:
        """Spends one evaluation."""
        tally, is_random = self.tallies[-1], self.on_line > len(_SHARES)
        if is_random and tally == Tally(_ENOUGH_DRAWS):
            self.reliable, self.on_line = self.tried[-1], 0
            self._try_next()
        elif tally.is_unreliable and self.tallies[0].draws >= self.least_draws:
            self._try_next()
        self.tracker.change_key()
        self.tracker.allow(1)
        self.tallies[-1] = self.tallies[-1].plus(self.tracker.evaluate_table(self.tried[-1].copy()))
        self.left -= 1

    def finish(self) -> tuple[Vector, Tally]:
        """The search's best or, if one is clearly more reliable, the candidate that lasted longest. With its draws."""
        longest = max(range(1, len(self.tried)), key=lambda index: self.tallies[index].good, default=0)
        point, tally = self.tried[longest], self.tallies[longest]
        if tally.good >= _LEAST_GOOD_DRAWS:
            self.reliable = point
        return (point, tally) if self._is_more_reliable(tally) else (self.tried[0], self.tallies[0])

    def _try_next(self) -> None:
        best = self.tried[0]
        if self.reliable is not None and self.on_line < len(_SHARES):
            candidate = best + _SHARES[self.on_line] * (self.reliable - best)
        else:
            candidate = self.rng.uniform(*self.tracker.search_range())
        self.on_line += 1
        self.tried.append(self.tracker.domain.repair(candidate)[0])
        self.tallies.append(Tally())

    def _is_more_reliable(self, rival: Tally) -> bool:
        from scipy import stats

        best = self.tallies[0]
        if best.is_near_edge or best.failed == best.draws:
            return rival.good / rival.draws > best.good / best.draws
        # Some functions fail now and then at any point. A luckier run is then no reason to give up a better value.
        draws, failed = best.draws + rival.draws, best.failed + rival.failed
        p = stats.hypergeom.cdf(rival.failed, draws, failed, rival.draws)  # Fisher's exact test, one-sided
        return p < _SIGNIFICANCE / len(self.tried)
