"""DEAP's operators, chosen by settings and run on a private random generator."""

import random
from dataclasses import dataclass
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from metanet import PopulationSearch, setting


class QuickRandom(random.Random):
    """The draws that DEAP's operators spend most of their time in, made several times faster."""

    normals: np.random.Generator

    def choice(self, seq: Any) -> Any:
        return seq[int(self.random() * len(seq))]  # with a bias of about 2⁻⁵³

    def randint(self, a: int, b: int) -> int:
        return a + int(self.random() * (b - a + 1))

    def gauss(self, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
        """One draw for each of an array of sigmas."""
        return mu + sigma * self.normals.standard_normal(len(sigma))


def rebound(module: ModuleType, generator: random.Random) -> SimpleNamespace:
    """A module's functions, with `generator` in place of the global `random` that they were written for."""
    scope = vars(module) | {"random": generator}
    for name, value in vars(module).items():
        if isinstance(value, FunctionType) and value.__module__ == module.__name__:
            scope[name] = FunctionType(value.__code__, scope, name, value.__defaults__, value.__closure__)
    return SimpleNamespace(**scope)


@dataclass(kw_only=True)
class OnToolbox(PopulationSearch):
    """A search whose `toolbox` has DEAP's selection and mutation.

    Attributes:
        select: DEAP's selection operator.
        tournsize: The contestants in each tournament.
        mutate: DEAP's mutation operator.
        indpb: The probability that a mutation changes each gene.
        sigma: The standard deviation of mutGaussian.
        eta: For the polynomial and simulated binary operators; a larger one keeps children closer.
        init_range: Starts in ± this, in place of the problem's range.
    """

    select: str = setting("selTournament", choices=("selTournament", "selBest"))
    tournsize: int = setting(3, low=1, high=1_000)
    mutate: str = setting("mutGaussian", choices=("mutGaussian", "mutPolynomialBounded"))
    indpb: float | None = setting(None, above=0, high=1)
    sigma: float | None = setting(None, above=0)
    eta: float = setting(20.0, low=0)
    init_range: float | None = setting(None, above=0)

    transient = ("toolbox", "mutation")

    def equip(self, size: int, elite: int) -> None:
        """Draws `size` members and fills the toolbox. `selBest` chooses among the `elite` best."""
        from deap import base, tools

        self.scatter(size, self.init_range)
        self.random = QuickRandom(int(self.rng.integers(2**63)))
        self.random.normals = self.rng
        self.mutation = rebound(tools.mutation, self.random)
        selection = rebound(tools.selection, self.random)
        self.toolbox = base.Toolbox()
        self.toolbox.register("mutate", self._mutate)
        if self.select == "selTournament":
            self.toolbox.register("select", selection.selTournament, tournsize=self.tournsize, fit_attr="score")
        else:
            self.toolbox.register("select", lambda members, k: (selection.selBest(members, elite) * k)[:k])
        self.sigmas = (self.high - self.low) / 10 if self.sigma is None else np.full(self.problem.dim, self.sigma)

    def _mutate(self, individual: Any) -> tuple[Any]:
        # DEAP tosses a coin for each gene in Python. Tossing them all here, and handing it only the winners, is the
        # same mutation at a tenth of the cost.
        genes = np.frombuffer(individual)
        chosen = (self.rng.random(len(genes)) < (self.indpb or max(0.05, 2 / len(genes)))).nonzero()[0]
        old = genes[chosen]
        if self.mutate == "mutGaussian":
            ((genes[chosen],),) = self.mutation.mutGaussian([old], [0.0], [self.sigmas[chosen]], 1.0)
        else:
            # A received point may lie outside the range, and the operator divides by the range's width.
            low = np.minimum(self.low[chosen], old)
            up = np.maximum(np.maximum(self.high[chosen], old), np.nextafter(low, np.inf))
            (genes[chosen],) = self.mutation.mutPolynomialBounded(old.tolist(), self.eta, low.tolist(), up.tolist(), 1)
        return (individual,)
