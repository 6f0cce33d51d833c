"""What the pipeline needs to know about one kind of variable."""

from collections.abc import Callable

from metanet.core.problems.arrays import Box, Points
from metanet.core.support.state import SavedState


class Rule:
    """Says which points are legal. `Domain` applies its rules in order. Only `repair` and `fault` must be written."""

    saved = SavedState()
    #: What is wrong with a point that `repair` would change, as in "x0 lies outside the bounds."
    fault: str
    #: Whether `limit_moves` describes it in full. Only then may one-weight moves be compiled, and skip `repair`.
    limits_moves = False

    def repair(self, points: Points) -> None:
        """Moves each point to the nearest legal one, in place."""
        raise NotImplementedError

    def vary(self, points: Points, draw_key: Callable[[], int]) -> None:
        """Changes what `ask` proposed, in place, where `repair` alone would let a search stall."""

    def sampling_range(self, box: Box) -> Box:
        """The range to draw in, so that repaired draws are spread evenly over `box`."""
        return box

    def limit_moves(self, limits: Points) -> None:
        """Fills in this rule's rows of the table that one-weight moves follow, which `landing.py` describes."""
