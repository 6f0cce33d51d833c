"""What the gradient methods share: one point that moves downhill, paying for derivatives, and restarts."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metanet import MetanetError, Optimizer, Population, Problem, Vector, setting


@dataclass(kw_only=True)
class Descent(Optimizer):
    """Moves `x`, whose value is `f`. A subclass writes `begin` and `step`, and calls `restart` once converged.

    Attributes:
        init_range: Starts in ± this, in place of the problem's range.
    """

    init_range: float | None = setting(None, above=0)

    default_range = 1.0
    transient: ClassVar[tuple[str, ...]] = ("low", "high")

    def setup(self) -> None:
        self.require_derivatives(self.problem.source)
        self.low, self.high = self.problem.box
        self.debt = 0
        self.restart()

    def carry_on(self, population: Population) -> None:
        super().carry_on(population)
        self._start_at_best()

    def key_changed(self) -> None:
        self._start_at(self.x, self.f)  # A line search cannot compare values from two keys.

    def require_derivatives(self, source: Problem) -> None:
        if source.gradient_cost is None:
            raise MetanetError(
                f"{self.name} needs a gradient, and this problem has none. Give FunctionProblem a gradient=, "
                "give a network a smooth activation and loss, or choose an algorithm that needs no gradient."
            )

    @abstractmethod
    def begin(self) -> None:
        """Evaluates `x`, the start of a descent, and forgets the last descent. Exactly one call to the problem."""

    @abstractmethod
    def step(self) -> None:
        """Goes on with the descent. Exactly one call to the problem."""

    def restart(self) -> None:
        self._start_at(self.rng.uniform(*self.problem.search_range(self.init_range, self.default_range)), math.inf)

    def _start_at(self, x: Vector, f: float) -> None:
        self.x, self.f = x, f
        self._begun, self._mark, self._idle = False, math.inf, 0

    def gradient(self, x: Vector) -> tuple[float, Vector]:
        f, gradient = self.problem.gradient(x)
        self.owe(self.problem.source.gradient_cost or 1)
        return f, gradient

    def owe(self, cost: int) -> None:
        """Notes the `cost` of a call that the problem has counted as one evaluation. The rest is paid next."""
        self.debt = cost - 1

    def stalled(self, tolerance: float, patience: int) -> bool:
        """Call once an iteration. Whether `patience` of them have lowered `f` by less than `tolerance` of itself."""
        self._idle += 1
        if self.f < self._mark:
            self._mark, self._idle = self.f - tolerance * abs(self.f), 0
        return self._idle >= patience

    def advance(self, n: int) -> None:
        while n > self.debt:
            if self.debt:
                self.problem.charge(self.debt)
                n -= self.debt
                self.debt = 0
            n -= 1
            if self._begun:
                self.step()
            else:
                self._begun = True
                self.begin()
        self.problem.charge(n)
        self.debt -= n

    def receive(self, population: Population) -> None:
        if self.problem.receive(population):
            self._start_at_best()

    def _start_at_best(self) -> None:
        if best := self.problem.best:
            self._start_at(best.x.copy(), best.f)

    @property
    def population(self) -> Population:
        return Population(self.x[None], np.array([self.f])).best(int(self.f < math.inf)).including(self.problem.best)
