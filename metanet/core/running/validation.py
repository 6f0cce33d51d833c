"""Choosing a point on held-out data."""

import math

import numpy as np

from metanet.core.problems.arrays import Point, Population, Values
from metanet.core.support.state import SavedState


class BestOnValidation:
    """Keeps the point that has done best on validation so far. Of equals, it keeps the first."""

    saved = SavedState("point", "rank")

    def __init__(self) -> None:
        #: That point, with its training value.
        self.point: Point | None = None
        #: Its validation error, and then the numbers that broke ties.
        self.rank: tuple[float, ...] = (math.inf,)

    @property
    def error(self) -> float:
        return self.rank[0]

    def offer(self, population: Population, errors: Values, *tie_breakers: Values) -> None:
        """Each array has a number for each member. Lower is better, and none is NaN."""
        criteria = errors, *tie_breakers
        lead = np.lexsort(criteria[::-1])[0]
        rank = tuple(criterion.item(lead) for criterion in criteria)
        if self.point is None or rank < self.rank:
            self.point, self.rank = Point(population.x[lead].copy(), population.f.item(lead)), rank
