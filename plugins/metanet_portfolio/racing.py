"""Independent searches that compete for one budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from metanet import Hybrid, MetanetError, Population, setting


@dataclass
class portfolio(Hybrid):
    """Races algorithms against each other, and gives the budget to the one where it pays.

    A turn pays if it finds the best point so far. Each part is charged for its evaluations since it last paid, and for
    `memory` of all that it ever had, so that one which only creeps cannot keep the floor. The next turn goes to the
    part with the lowest charge for its share. Values are only compared. No points pass between the parts, since one
    search's local minimum would lure the others.

    Attributes:
        shares: How the budget is divided while no part pays. By default equally.
        interval: Evaluations in a turn. By default 8 for each coordinate, and at most a twentieth of the budget.
        favour: The factor on the share of the part that holds the best point.
        memory: The share of its evaluations that a part is still charged for after a turn that paid.
    """

    shares: Sequence[float] | None = setting(None, above=0)
    interval: int | None = setting(None, low=1)
    favour: float = setting(3.0, low=1)
    memory: float = setting(0.1, low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shares is not None and len(self.shares) != len(self.parts):
            raise MetanetError(f"shares must list one number for each of {len(self.parts)} parts, not {self.shares}.")

    def setup(self) -> None:
        self.spent, self.unpaid = [0] * len(self.parts), [0] * len(self.parts)
        self.running = 0
        self.leader: int | None = None
        self.lowest: float | None = None
        self.length = self.interval or max(1, min(8 * self.problem.dim, self.horizon // 20))

    def horizon_of(self, index: int) -> int:
        """What a part gets when another leads throughout, so that one which only pays at its end can get there."""
        shares = self._shares()
        rival = max(shares[:index] + shares[index + 1 :], default=0)
        return int(self.horizon * (shares[index] / (sum(shares) + (self.favour - 1) * rival)))

    def plan(self) -> tuple[int, int]:
        charges = [
            (self.unpaid[index] + self.memory * self.spent[index])
            / share
            / (self.favour if index == self.leader else 1)
            for index, share in enumerate(self._shares())
        ]
        self.running = charges.index(min(charges))
        return self.running, self.length

    def exchange(self) -> None:
        index, best = self.running, self.parts[self.running].problem.best
        self.spent[index] += self.length
        self.unpaid[index] += self.length
        if best is not None and (self.lowest is None or best.f < self.lowest):
            self.lowest, self.leader, self.unpaid[index] = best.f, index, 0

    def receive(self, population: Population) -> None:
        super().receive(population)
        # No part has earned a point that all were given.
        if len(population.f) and (self.lowest is None or population.f.min() < self.lowest):
            self.lowest, self.leader = float(population.f.min()), None

    def _shares(self) -> list[float]:
        return [1.0] * len(self.parts) if self.shares is None else list(self.shares)
