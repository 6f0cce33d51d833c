"""What the four swarms share."""

from dataclasses import dataclass

import numpy as np

from metanet import Points, Population, PopulationSearch, Values, setting


@dataclass
class Swarm(PopulationSearch):
    """Members that move around the best point so far, for better or worse, in steps that shrink over the budget.

    Attributes:
        size: The number of members.
        init_range: Starts in ± this. By default the problem's range, or else ±1.
    """

    size: int = setting(30, low=3)
    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        self.scatter(self.size, self.init_range)

    def progress(self) -> float:
        """The papers' t/T. At 1 a swarm stands still, so a run that outlasts its budget begins the schedule again."""
        return self.told % self.horizon / self.horizon

    def cutoff(self) -> float | Values:
        return self.best.f

    def tell(self, x: Points, f: Values) -> None:
        self.x, self.f = x, f

    def members(self) -> Population:
        """Those with a value: a network gives none to a member that lost to the cutoff."""
        x, f = super().members()
        return Population(x[f < np.inf], f[f < np.inf])
