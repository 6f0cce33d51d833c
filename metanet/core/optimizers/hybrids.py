"""Optimizers made of optimizers. They differ only in which part runs next, and in what passes between the parts."""

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from metanet.core.naming.hooks import Register, hookimpl
from metanet.core.optimizers import specs
from metanet.core.optimizers.optimizer import Optimizer, spell_call, spend
from metanet.core.optimizers.specs import Algorithm
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Population
from metanet.core.problems.problem import Problem
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.workers import Workers


class Hybrid(Optimizer):
    """Runs its parts in turns. A subclass says how long each turn is, who spends it, and what happens after it."""

    transient = ("blueprints", "options")

    def __init__(self, parts: Sequence[Algorithm], **options: Any) -> None:
        if not parts:
            raise MetanetError(f"{type(self).__name__} needs at least one algorithm.")
        self.blueprints = [specs.get(part) for part in parts]
        self.options = {name: value for name, value in options.items() if value is not None}

    def setup(self) -> None:
        self.turn = self.spent_in_turn = 0
        self.parts = [specs.get(blueprint) for blueprint in self.blueprints]
        # All start now, so that a part which cannot work on this problem says so before anything is spent.
        for index in range(len(self.parts)):
            self._start_part(index)

    @abstractmethod
    def _horizon_of(self, index: int) -> int: ...

    @abstractmethod
    def _turn_length(self) -> int: ...

    @abstractmethod
    def _spend_in_turn(self, n: int) -> None: ...

    @abstractmethod
    def _begin_turn(self) -> None: ...

    def advance(self, n: int) -> None:
        while n:
            if self.spent_in_turn == self._turn_length():
                self.turn, self.spent_in_turn = self.turn + 1, 0
                self._begin_turn()
            elif step := min(n, self._turn_length() - self.spent_in_turn):
                self._spend_in_turn(step)
                self.spent_in_turn += step
                n -= step

    def default_budget(self, problem: Problem) -> int:
        cheapest = min(blueprint.default_budget(problem) for blueprint in self.blueprints)
        return len(self.blueprints) * max(cheapest, super().default_budget(problem))

    def replace(self, **changes: Any) -> Self:
        return type(self)(*self.blueprints, **self.options | changes)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return spell_call(type(self).__name__, self.blueprints, self.options)

    def _part_workers(self) -> Workers | None:
        return self.problem.workers

    def _tracker(self, index: int) -> Tracker:
        return self.problem.parts[str(index)]

    def _start_part(self, index: int) -> None:
        names = [blueprint.name for blueprint in self.blueprints]
        label = names[index] + (f"[{index + 1}]" if names.count(names[index]) > 1 else "")
        tracker = self.problem.for_part(str(index), f"{self.problem.label}/{label}", self._part_workers())
        rng = np.random.default_rng(self.rng.integers(2**63, size=2))
        self.parts[index].start(tracker, rng, max(1, self._horizon_of(index)))

    def _spend(self, index: int, n: int) -> None:
        if n:
            spend(self.parts[index], self._tracker(index), n)


class chain(Hybrid):
    """Runs algorithms one after another, each starting from the whole population of the one before.

    `shares` divides the budget, equally by default. Past the first budget, the last stage goes on.
    """

    def __init__(self, *stages: Algorithm, shares: Sequence[float] | None = None) -> None:
        super().__init__(stages, shares=shares)
        if shares is not None:
            if not isinstance(shares, list | tuple) or len(shares) != len(stages):
                raise MetanetError(f"shares must list one number for each of the {len(stages)} stages; got {shares!r}.")
            settings.check("shares", shares, "list", above=0)

    def _horizon_of(self, index: int) -> int:
        edges = [0, *itertools.accumulate(self.options.get("shares", [1] * len(self.blueprints)))]
        return round(self.horizon * (edges[index + 1] / edges[-1])) - round(self.horizon * (edges[index] / edges[-1]))

    def _turn_length(self) -> int:
        return self._horizon_of(self.turn) if self.turn < len(self.parts) - 1 else super().steady_for()

    def _spend_in_turn(self, n: int) -> None:
        self._spend(self.turn, n)

    def _begin_turn(self) -> None:
        self.parts[self.turn].receive(self.parts[self.turn - 1].population.best())

    def receive(self, population: Population) -> None:
        self.parts[self.turn].receive(population)

    @property
    def population(self) -> Population:
        return self.parts[self.turn].population

    def unreached(self) -> list[str]:
        return [part.name for part in self.parts[self.turn + 1 :]]

    def steady_for(self) -> int:
        return max(1, min(self._turn_length() - self.spent_in_turn, self.parts[self.turn].steady_for()))


class islands(Hybrid):
    """Runs algorithms side by side on equal shares of the budget, with migration around a ring.

    Each time every island has spent `interval` evaluations, each sends its `migrants` best points to the next.
    By default there are about 20 migrations in the budget, at least 100 evaluations apart, with one migrant.
    """

    def __init__(self, *algorithms: Algorithm, interval: int | None = None, migrants: int | None = None) -> None:
        settings.check("interval", interval, "int | None", low=1)
        settings.check("migrants", migrants, "int | None", low=0)
        super().__init__(algorithms, interval=interval, migrants=migrants)

    def _horizon_of(self, index: int) -> int:
        return self.horizon // len(self.parts)

    def _turn_length(self) -> int:
        return len(self.parts) * self.options.get("interval", max(100, self._horizon_of(0) // 20))

    def _side_by_side(self) -> bool:
        workers = self.problem.workers
        return workers is not None and workers.executor is None and len(self.blueprints) > 1

    def _part_workers(self) -> Workers | None:
        return None if self._side_by_side() else self.problem.workers

    def _spend_in_turn(self, n: int) -> None:
        # Evaluations are dealt out like cards, so each island's count depends on the total alone.
        count, before = len(self.parts), self.spent_in_turn

        def run(index: int) -> None:
            self._spend(index, len(range(index, before + n, count)) - len(range(index, before, count)))

        if self.problem.workers is not None and self._side_by_side():
            self.problem.workers.share(run, count)
        else:
            for index in range(count):
                run(index)

    def _begin_turn(self) -> None:
        leaving = [part.population.best(self.options.get("migrants", 1)) for part in self.parts]
        for index, part in enumerate(self.parts):
            part.receive(leaving[index - 1])

    def receive(self, population: Population) -> None:
        for part in self.parts:
            part.receive(population.best())

    @property
    def population(self) -> Population:
        return Population.join(*(part.population for part in self.parts))

    def steady_for(self) -> int:
        return min(part.steady_for() for part in self.parts)


class memetic(Hybrid):
    """Alternates a global search with local searches from its best members, whose results are written back.

    After each `interval` evaluations of `search`, a fresh `local` spends `steps` on each of the `members` best.
    By default there are about 10 rounds in the budget, half of it local, on one member. A result re-enters the
    population in place of a worse member.
    """

    def __init__(
        self,
        search: Algorithm,
        local: Algorithm = "hill_climb",
        *,
        interval: int | None = None,
        steps: int | None = None,
        members: int | None = None,
    ) -> None:
        options = {"interval": interval, "steps": steps, "members": members}
        for name, value in options.items():
            settings.check(name, value, "int | None", low=1)
        super().__init__((search, local), **options)

    def setup(self) -> None:
        self.members = self.options.get("members", 1)
        self.interval = self.options.get("interval", max(100, self.horizon // 20))
        self.steps = self.options.get("steps", max(1, self.interval // self.members))
        self.chosen: Population | None = None
        super().setup()

    @property
    def _phase(self) -> int:
        """0 while the global search runs, else which of the chosen members is being refined, from 1."""
        return self.turn % (self.members + 1)

    def _horizon_of(self, index: int) -> int:
        return self.steps if index else self.horizon * self.interval // (self.interval + self.members * self.steps)

    def _turn_length(self) -> int:
        return self.steps if self._phase else self.interval

    def _spend_in_turn(self, n: int) -> None:
        self._spend(min(self._phase, 1), n)

    def _begin_turn(self) -> None:
        search, local = self.parts
        if self._phase == 1:
            self.chosen = search.population.best(self.members)
        else:
            search.receive(local.population.best(1))
        if self._phase and self.chosen is not None:
            member = [(self._phase - 1) % len(self.chosen.f)]
            self.parts[1] = specs.get(self.blueprints[1])
            self._start_part(1)
            self.parts[1].receive(Population(self.chosen.x[member], self.chosen.f[member]))

    def receive(self, population: Population) -> None:
        self.parts[0].receive(population)

    @property
    def population(self) -> Population:
        search, local = self.parts
        return Population.join(search.population, local.population.best(1)) if self._phase else search.population

    def steady_for(self) -> int:
        return max(1, min(self._turn_length() - self.spent_in_turn, self.parts[min(self._phase, 1)].steady_for()))


@hookimpl
def register_algorithms(register: Register) -> None:
    for hybrid in (chain, islands, memetic):
        register(hybrid.__name__, hybrid)
