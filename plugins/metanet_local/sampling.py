"""The baseline that every algorithm should beat."""

from dataclasses import dataclass

from metanet import AskTell, Points, Values, setting


@dataclass
class RandomSearch(AskTell):
    """Random search: independent, uniform points.

    They are drawn in ±`init_range`, by default the problem's range or else ±1.

    Attributes:
        init_range: Draws in ± this, in place of the problem's range.
    """

    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        self.low, self.high = self.problem.search_range(self.init_range)

    def ask(self) -> Points:
        return self.low + (self.high - self.low) * self.rng.random((20, self.problem.dim))

    def cutoff(self) -> float:
        return self.best.f

    def tell(self, x: Points, f: Values) -> None:
        self.keep_best(x, f)
