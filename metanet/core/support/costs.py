"""Costs in nominal microseconds. They come from sizes, never from a clock, so that runs repeat exactly."""

from typing import NamedTuple

#: The Python around one step of a gradient method, and around one progress check.
GRADIENT_STEP = PROGRESS_CHECK = 40.0


class Costs(NamedTuple):
    """The cost of one evaluation, one-weight move and validation score. They space validation out."""

    evaluation: float
    move: float
    validation: float
