"""Counting evaluations."""

from metanet.core.support.errors import MetanetError
from metanet.core.support.state import SavedState


class Budget:
    """What one optimizer has spent, and what it may spend before it must return from `advance`."""

    saved = SavedState("spent", "cached_moves", "extra_work")

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.spent = self.limit = 0
        #: How many of those were one-weight moves on a network, which cost less than a whole evaluation.
        self.cached_moves = 0
        #: Time that evaluations do not account for, in nominal µs.
        self.extra_work = 0.0

    def allow(self, n: int) -> None:
        self.limit = self.spent + n

    def require(self, n: int) -> None:
        if self.spent + n > self.limit:
            raise MetanetError(
                f"{self.owner} asked for {n} evaluations with {self.limit - self.spent} left. "
                "advance(n) must spend exactly n; start and receive, none."
            )
