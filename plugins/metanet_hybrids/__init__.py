"""Optimizers made of optimizers. They differ only in which part runs next, and in what passes between the parts."""

import itertools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import metanet
from metanet import Hybrid, MetanetError, Population, setting


@dataclass
class chain(Hybrid):
    """Runs algorithms one after another, each starting from the whole population of the one before.

    Attributes:
        shares: How the budget is divided, equally by default. Past the first budget, the last stage goes on.
    """

    shares: Sequence[float] | None = setting(None, above=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shares is not None and len(self.shares) != len(self.parts):
            raise MetanetError(f"shares must list one number for each of {len(self.parts)} stages, not {self.shares}.")

    def horizon_of(self, index: int) -> int:
        edges = [0, *itertools.accumulate([1] * len(self.parts) if self.shares is None else self.shares)]
        return round(self.horizon * (edges[index + 1] / edges[-1])) - round(self.horizon * (edges[index] / edges[-1]))

    def plan(self) -> tuple[int, int]:
        return self.turn, self.horizon_of(self.turn) if self.turn < len(self.parts) - 1 else sys.maxsize

    def exchange(self) -> None:
        self.receive(self.parts[self.turn - 1].population.best())

    def receive(self, population: Population) -> None:
        self.parts[self.turn].receive(population)

    @property
    def population(self) -> Population:
        return self.parts[self.turn].population

    def unreached(self) -> list[str]:
        return [part.name for part in self.parts[self.turn + 1 :]]


@dataclass
class islands(Hybrid):
    """Runs algorithms side by side on equal shares of the budget, with migration around a ring.

    Attributes:
        interval: Evaluations that each island spends between migrations: a twentieth of its share, and at least 100.
        migrants: How many of its best points each island sends to the next.
    """

    interval: int | None = setting(None, low=1)
    migrants: int | None = setting(None, low=0)

    def plan(self) -> tuple[range, int]:
        return range(len(self.parts)), len(self.parts) * (self.interval or max(100, self.horizon_of(0) // 20))

    def exchange(self) -> None:
        leaving = [part.population.best(1 if self.migrants is None else self.migrants) for part in self.parts]
        for index, part in enumerate(self.parts):
            part.receive(leaving[index - 1])


@dataclass
class memetic(Hybrid):
    """Alternates a global search with local searches from its best members, whose results are written back.

    Its parts are `search` and `local`, by default `hill_climb`. A result re-enters in place of a worse member.

    Attributes:
        interval: Evaluations of `search` in a round: a twentieth of the budget, and at least 100.
        steps: Evaluations that a fresh `local` spends on each member: `interval` divided by `members`.
        members: How many of the best members are refined in a round, by default one.
    """

    interval: int | None = setting(None, low=1)
    steps: int | None = setting(None, low=1)
    members: int | None = setting(None, low=1)

    def __init__(self, search: Any, local: Any = "hill_climb", **settings: Any) -> None:
        super().__init__(search, local, **settings)

    def _round(self) -> list[int]:
        """The length of each turn in a round: the global search's, then one for each member."""
        members, interval = self.members or 1, self.interval or max(100, self.horizon // 20)
        return [interval, *[self.steps or max(1, interval // members)] * members]

    @property
    def _phase(self) -> int:
        """0 while the global search runs, else which of the chosen members is being refined, from 1."""
        return self.turn % ((self.members or 1) + 1)

    def horizon_of(self, index: int) -> int:
        return self._round()[1] if index else self.horizon * self._round()[0] // sum(self._round())

    def plan(self) -> tuple[int, int]:
        return min(self._phase, 1), self._round()[self._phase]

    def exchange(self) -> None:
        search, local = self.parts
        if self._phase == 1:
            self.chosen = search.population.best(self.members or 1)
        else:
            search.receive(local.population.best(1))
        if self._phase:
            member = [(self._phase - 1) % len(self.chosen.f)] if len(self.chosen.f) else []
            self.restart(1)
            self.parts[1].receive(Population(self.chosen.x[member], self.chosen.f[member]))

    def receive(self, population: Population) -> None:
        self.parts[0].receive(population)

    @property
    def population(self) -> Population:
        search, local = self.parts
        return Population.join(search.population, local.population.best(1)) if self._phase else search.population


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    for hybrid in (chain, islands, memetic):
        register(hybrid.__name__, hybrid)
