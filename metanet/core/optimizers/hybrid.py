"""The base class of optimizers that are made of optimizers."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import MISSING
from typing import Any, Self

import numpy as np

from metanet.core.optimizers import specs
from metanet.core.optimizers.driver import spend
from metanet.core.optimizers.optimizer import Optimizer, refuse_unknown_settings, spell_call
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Population
from metanet.core.problems.problem import Problem
from metanet.core.support import settings
from metanet.core.support.errors import MetanetError


class Hybrid(Optimizer):
    """Runs its `parts` in turns, counted from 0 in `turn`. Write `plan`, and `exchange` if points pass between them.

    Its positional arguments are its parts, as names, specs or optimizers. Its dataclass fields are its settings.
    """

    transient = ("given_parts", "_blueprints")
    parts: list[Optimizer]
    turn: int
    spent_in_turn: int
    _plan: tuple[list[int], int] | None = None

    def __new__(cls, *parts: Any, **given: Any) -> Self:
        return super().__new__(cls)

    def __init__(self, *parts: specs.Algorithm, **given: Any) -> None:
        if not parts and type(self).default_parts is Hybrid.default_parts:
            raise MetanetError(f"{type(self).__name__} needs at least one algorithm.")
        refuse_unknown_settings(type(self).__name__, given, [field.name for field in settings.fields(self)])
        self.given_parts = [specs.get(part) for part in parts]
        self.parts = list(self.given_parts)
        for field in settings.fields(self):
            default = field.default if field.default_factory is MISSING else field.default_factory()
            if given.setdefault(field.name, default) is MISSING:
                raise MetanetError(f"{type(self).__name__} needs the setting {field.name}.")
        vars(self).update(given)
        self.__post_init__()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__init__ = cls.__init__  # type: ignore[method-assign]  # Otherwise @dataclass writes one without parts.

    @abstractmethod
    def plan(self) -> tuple[int | Sequence[int], int]:
        """The index of the part that runs this turn, or of several that share it equally, and its evaluations."""

    def exchange(self) -> None:
        """Called between turns, once `turn` has gone up and before `plan`. Parts may `receive` points, or `restart`."""

    def default_parts(self) -> Sequence[specs.Algorithm]:
        """The parts of a hybrid that was given none. They may depend on `problem` and `horizon`."""
        return ()

    def horizon_of(self, index: int) -> int:
        """The evaluations that a part's schedules run over. By default an equal share."""
        return self.horizon // len(self.parts)

    def restart(self, index: int, **changes: Any) -> None:
        """Replaces a part by a fresh one that knows no point, with any of its settings changed."""
        names = [blueprint.name for blueprint in self._blueprints]
        index = range(len(names))[index]
        label = names[index] + (f"[{index + 1}]" if names.count(names[index]) > 1 else "")
        tracker = self.problem.start_part(str(index), f"{self.problem.label}/{label}")
        rng = np.random.default_rng(self.rng.integers(2**63, size=2))
        self.parts[index] = specs.get(self._blueprints[index], **changes)
        self.parts[index].start(tracker, rng, max(1, self.horizon_of(index)))

    def start(self, problem: Tracker, rng: np.random.Generator, budget: int) -> None:
        self.problem, self.rng, self.horizon = problem, rng, budget
        self._blueprints = self.given_parts or [specs.get(part) for part in self.default_parts()]
        self.parts, self.turn, self.spent_in_turn, self._plan = list(self._blueprints), 0, 0, None
        self.setup()
        # All start now, so that a part which cannot work on this problem says so before anything is spent.
        for index in range(len(self.parts)):
            self.restart(index)

    def advance(self, n: int) -> None:
        while n:
            running, length = self._next_turn()
            step = min(n, length - self.spent_in_turn)
            self._share_out(running, step)
            self.spent_in_turn += step
            n -= step

    def receive(self, population: Population) -> None:
        """By default, every part receives the points."""
        self.problem.receive(population)
        for part in self.parts:
            part.receive(population.best())

    @property
    def population(self) -> Population:
        """By default, the points of all its parts, and the best so far."""
        return Population.join(*(part.population for part in self.parts)).including(self.problem.best)

    def steady_for(self) -> int:
        running, length = self._plan or ([], 0)
        return max(1, min([length - self.spent_in_turn, *(self.parts[index].steady_for() for index in running)]))

    def default_budget(self, problem: Problem) -> int:
        cheapest = min((part.default_budget(problem) for part in self.given_parts), default=0)
        return max(1, len(self.given_parts)) * max(cheapest, super().default_budget(problem))

    def replace(self, **changes: Any) -> Self:
        return type(self)(*self.given_parts, **self.changed_settings() | changes)

    def __repr__(self) -> str:
        return self._built_from or spell_call(self.name, self.given_parts, self.changed_settings())

    def _next_turn(self) -> tuple[list[int], int]:
        """The turn in progress, or else the next that has anything to spend."""
        for _ in range(10_000):
            if self._plan is None:
                chosen, length = self.plan()
                running = np.atleast_1d(chosen).tolist()
                valid = set(running) & set(range(len(self.parts)))
                if not running or len(valid) < len(running):
                    raise MetanetError(f"{self.name}.plan must name its parts by index, each once; got {chosen}.")
                settings.check(f"The evaluations in {self.name}.plan", length, int, low=0)
                self._plan = running, int(length)
            if self.spent_in_turn < self._plan[1]:
                return self._plan
            self.turn, self.spent_in_turn, self._plan = self.turn + 1, 0, None
            self.exchange()
        raise MetanetError(f"{self.name}.plan gives its parts no evaluations, turn after turn.")

    def _share_out(self, running: list[int], n: int) -> None:
        """The parts get the turn's evaluations in rotation, so each one's count depends on the total alone."""
        count, before, workers = len(running), self.spent_in_turn, self.problem.workers
        side_by_side = workers is not None and workers.executor is None and count > 1

        def run(place: int) -> None:
            tracker = self.problem.parts[str(running[place])]
            tracker.evaluator.workers = None if side_by_side else workers
            share = len(range(place, before + n, count)) - len(range(place, before, count))
            spend(self.parts[running[place]], tracker, share)

        if workers is not None and side_by_side:
            workers.share(run, count)
        else:
            for place in range(count):
                run(place)
