"""The generational scheme of DEAP's `eaSimple`. F.-A. Fortin et al., "DEAP: Evolutionary Algorithms Made Easy"."""

import copy
import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import metanet
from metanet import MetanetError, Points, PopulationSearch, Values, setting
from metanet_deap.operators import OnToolbox, rebound


@dataclass(kw_only=True)
class Generational(PopulationSearch):
    """Selects a whole generation, varies it, and evaluates the offspring that changed.

    Attributes:
        individuals: The size of the population.
        cxpb: The probability that a pair of parents mates.
        mutpb: The probability that an offspring mutates.
    """

    individuals: int = setting(50, low=2)
    cxpb: float = setting(0.5, low=0, high=1)
    mutpb: float = setting(0.2, low=0, high=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cxpb + self.mutpb < 1e-3:
            raise MetanetError("cxpb and mutpb must add up to at least 0.001, or no offspring would ever be new.")

    def breed(self, kind: type, toolbox: Any, vary: Any) -> Points:
        """The new offspring. `vary` is DEAP's `varAnd`, and `kind` the class of individual that the toolbox takes."""
        from metanet_deap.individuals import as_rows, from_points

        offspring = from_points(kind, self.x, self.f)
        self.changed: list[int] = []
        while not self.changed:
            offspring = vary(toolbox.select(offspring, len(offspring)), toolbox, self.cxpb, self.mutpb)
            if len(offspring) != len(self.f) or any(len(child) != self.problem.dim for child in offspring):
                raise MetanetError("The toolbox's operators must keep the number of individuals, and their length.")
            self.changed = [index for index, child in enumerate(offspring) if not child.fitness.wvalues]
        self.next_x = as_rows(offspring)
        self.next_f = -np.array([(child.fitness.wvalues or (0.0,))[0] for child in offspring])
        return self.next_x[self.changed]

    def tell(self, x: Points, f: Values) -> None:
        self.next_x[self.changed], self.next_f[self.changed] = x, f
        self.x, self.f = self.next_x, self.next_f


@dataclass(kw_only=True)
class GeneticAlgorithm(OnToolbox, Generational):
    """A genetic algorithm on DEAP's toolbox and operators.

    Source: DEAP's `eaSimple` (Fortin et al., 2012). Each generation selects `individuals` parents, mates neighbours
    with probability `cxpb`, mutates with probability `mutpb`, and evaluates the offspring that changed. There is no
    elitism. It starts in ±`init_range`: by default the problem's range, or else ±1.

    The operators go by DEAP's names. `select` is selTournament (`tournsize`) or selBest (the better half, twice).
    `mate` is cxTwoPoint, cxOnePoint, cxUniform (each gene with probability ½), cxBlend (`alpha`) or cxSimulatedBinary
    (`eta`). `mutate` is mutGaussian (`sigma`) or mutPolynomialBounded (`eta`, within the starting range).

    Left open by the source: `sigma` is a tenth of the starting range's width. A gene mutates with probability `indpb`:
    0.05, or 2/dim if that is more. One gene cannot be cut, so a problem of one dimension always blends.

    Attributes:
        mate: DEAP's crossover operator.
        alpha: How far past its parents cxBlend may put a child, as a share of their distance.
    """

    mate: str = setting("cxTwoPoint", choices=("cxTwoPoint", "cxOnePoint", "cxUniform", "cxBlend", "cxSimulatedBinary"))
    alpha: float = setting(0.5, low=0)

    def setup(self) -> None:
        from deap import algorithms, tools

        from metanet_deap.individuals import Packed, clone

        self.equip(self.individuals, elite=self.individuals // 2)
        mate = self.mate if self.problem.dim > 1 else "cxBlend"
        options = {
            "cxUniform": {"indpb": 0.5},
            "cxBlend": {"alpha": self.alpha},
            "cxSimulatedBinary": {"eta": self.eta},
        }
        self.toolbox.register("mate", getattr(rebound(tools.crossover, self.random), mate), **options.get(mate, {}))
        self.toolbox.register("clone", clone)
        self.generation = partial(self.breed, Packed, self.toolbox, rebound(algorithms, self.random).varAnd)

    def ask(self) -> Points:
        return self.generation()


@dataclass
class ToolboxGA(Generational):
    """Your own `deap.base.Toolbox` as an optimizer, run as `eaSimple` would run it.

    It needs `select`, `mate` and `mutate`; metanet makes, copies and evaluates the individuals. They are lists, or
    NumPy arrays if `arrays` is set, and their fitness has the weight −1. Operators may use the global `random` and
    `numpy.random`: while they run, those are swapped for generators that follow the run's seed.
    """

    toolbox: Any
    arrays: bool = False
    init_range: float | None = setting(None, above=0)

    transient = ("toolbox",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if missing := [name for name in ("select", "mate", "mutate") if not callable(getattr(self.toolbox, name, 0))]:
            raise MetanetError(f"The toolbox has no {' or '.join(missing)}. Add it with toolbox.register.")
        if _is_decorated(getattr(self.toolbox, "evaluate", None)):
            raise MetanetError(
                "toolbox.evaluate has a decorator, such as a penalty, but metanet evaluates the problem and never "
                'calls it. Put the penalty in the problem\'s function, and call toolbox.unregister("evaluate").'
            )

    def setup(self) -> None:
        self.scatter(self.individuals, self.init_range)
        self.generators = metanet.PrivateGenerators(self.rng)
        if self._favours_the_worst():
            raise MetanetError(
                f"toolbox.select, {_describe(self.toolbox.select)}, favours high values, and metanet minimizes. "
                "Use one that compares fitnesses, such as selTournament."
            )

    def _favours_the_worst(self) -> bool:
        """Tries `select` on made-up losses. One in proportion to the value picks ranks that average 2/3 or more."""
        from metanet_deap.individuals import Arrayed, Listed, from_points

        size = self.individuals
        members = from_points(Arrayed if self.arrays else Listed, self.x, np.arange(1.0, size + 1))
        with metanet.PrivateGenerators(np.random.default_rng(0)).in_use():
            picked = [one for _ in range(1 + 500 // size) for one in self.toolbox.select(list(members), size)]
        return float(np.mean([one.fitness.values[0] - 1 for one in picked] or 0)) > 0.58 * (size - 1)

    def ask(self) -> Points:
        from deap import algorithms

        from metanet_deap.individuals import Arrayed, Listed, clone

        toolbox = copy.copy(self.toolbox)
        toolbox.clone = clone
        with self.generators.in_use():
            return self.breed(Arrayed if self.arrays else Listed, toolbox, algorithms.varAnd)

    def changed_settings(self) -> dict[str, Any]:
        # A checkpoint knows its algorithm by this text, so it names the operators and holds no address.
        operators = (self.toolbox.select, self.toolbox.mate, self.toolbox.mutate)
        return super().changed_settings() | {"toolbox": [_describe(operator) for operator in operators]}


def _is_decorated(evaluate: Any) -> bool:
    function = getattr(evaluate, "func", evaluate)
    return inspect.isfunction(function) and bool(
        hasattr(function, "__wrapped__") or (function.__closure__ and function.__code__.co_flags & inspect.CO_VARARGS)
    )


def _describe(operator: Any) -> str:
    if not isinstance(operator, partial):
        return getattr(operator, "__name__", type(operator).__name__)
    numbers = [f"{name}={value}" for name, value in operator.keywords.items() if isinstance(value, int | float | str)]
    return f"{_describe(operator.func)}({', '.join(numbers)})"
