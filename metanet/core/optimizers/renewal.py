"""Under noise, a search must not hold on to a lucky value. This drops its best point, and scores its members again."""

import sys

from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Values
from metanet.core.support.state import SavedState

_GENERATIONS = 4
_LEAST_INTERVAL, _INTERVAL_WITHOUT_MEMBERS = 20, 50


class Renewal:
    """It is due once the tracker has spent `due_at`, which without noise is never."""

    saved = SavedState("due_at", "next_member")

    def __init__(self, tracker: Tracker, members: int = 0) -> None:
        # The members' first scores take one generation more.
        self.due_at = tracker.spent + _interval(members, _GENERATIONS + 1) if tracker.source.noisy else sys.maxsize
        self.next_member = 0

    def advance(self, tracker: Tracker, x: Points, f: Values, n: int) -> int:
        """Writes fresh values of the members `x` to `f`, up to `n` of them. Returns how many it spent."""
        first, end = self.next_member, min(self.next_member + n, len(f))
        if first == 0:
            tracker.forget()
        f[first:end] = tracker.evaluate(x[first:end])
        self.next_member = end
        if end == len(f):
            self.due_at, self.next_member = tracker.spent + _interval(len(f), _GENERATIONS), 0
        return end - first


def _interval(members: int, generations: int) -> int:
    return max(generations * members, _LEAST_INTERVAL) if members else _INTERVAL_WITHOUT_MEMBERS
