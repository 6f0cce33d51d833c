"""pymoo, both ways: its algorithms under `metanet.minimize`, and metanet's problems under its `minimize`."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from metanet.core.optimizers import specs
from metanet.core.optimizers.pareto import ParetoSearch
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.arrays import Points, Population, Values
from metanet.core.problems.problem import Problem
from metanet.core.support.errors import MetanetError
from metanet.core.support.settings import check, setting
from metanet.interop.generators import PrivateGenerators

try:
    import pymoo
    import pymoo.core.population
    import pymoo.core.problem
    from pymoo.algorithms.base.genetic import GeneticAlgorithm
    from pymoo.algorithms.base.local import LocalSearch
    from pymoo.algorithms.soo.nonconvex.pso import PSO
    from pymoo.core.algorithm import Algorithm
    from pymoo.core.termination import NoTermination
    from pymoo.problems.static import StaticProblem
except ImportError as error:
    raise ImportError("This needs pymoo: pip install pymoo") from error

_HUGE = 1e100  # Stands for infinity, which pymoo's arithmetic would turn into NaN.
_IDLE_ASKS = 100


class PymooProblem(pymoo.core.problem.Problem):
    """A metanet problem for pymoo's `minimize`. Each generation is evaluated as one batch.

    pymoo needs a box to search: ±`bound` if that is given, else the problem's range, else ±1. It sees
    objectives to minimize, and one constraint: the violation. Whole numbers are rounded when they are evaluated.
    """

    def __init__(self, problem: Problem | str, bound: float | None = None) -> None:
        check("bound", bound, "float | None", above=0)
        self.source = specs.get_problem(problem) if isinstance(problem, str) else problem
        if not isinstance(self.source, Problem):
            raise MetanetError(f"PymooProblem needs a metanet problem, not {type(problem).__name__}.")
        self.tracker, source = Tracker(self.source, "pymoo"), self.source
        low, high = _box(self.tracker, bound)
        super().__init__(source.dim, source.objectives, int(source.has_constraints), xl=low, xu=high)

    def _evaluate(self, x: Points, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        self.tracker.allow(len(x))
        self.tracker.change_key()
        points = np.array(x, np.float64)
        table = np.fmin(self.tracker.evaluate_table(points), np.inf)
        if len(self.source.integers):
            out["X"] = points  # pymoo stores it in place of what it proposed.
        out["F"] = table[:, :-1]
        if self.source.has_constraints:
            out["G"] = table[:, -1:]


def _box(tracker: Tracker, bound: float | None) -> tuple[Any, Any]:
    """pymoo never leaves its box, so finite bounds come before a range that only says where to start."""
    if bound is None and tracker.bounds is not None and np.isfinite(tracker.bounds).all():
        return tracker.bounds[0].copy(), tracker.bounds[1].copy()
    low, high = tracker.search_range(bound)
    return low.copy(), high.copy()


class RunningPymooAlgorithm:
    """Has no `__dict__`, so a checkpoint refuses it before the run starts: pymoo's state is not plain data."""

    __slots__ = ("algorithm", "asked")
    algorithm: Any
    asked: Any


@dataclass
class PymooAlgorithm(ParetoSearch):
    """A pymoo algorithm, for one objective or several, as a metanet optimizer. It refuses `checkpoint=`.

    It searches within ±`bound`: by default the problem's range, or else ±1. That box grows to hold any point that it
    receives. Received points take places in its next batch, where they are evaluated again; only genetic algorithms and
    PSO take them after their first batch. metanet's seed and stop rules replace pymoo's. If it ends, it restarts.
    """

    algorithm: Any
    bound: float | None = setting(None, above=0)

    transient = ("algorithm", "box")
    refuses_checkpoints = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.algorithm, Algorithm):
            raise MetanetError(f"algorithm must be a pymoo algorithm, such as DE(), not {self.algorithm!r}.")

    @property
    def several_objectives(self) -> bool:  # type: ignore[override]
        homes = (kind.__module__ for kind in type(self.algorithm).__mro__ if kind.__module__.startswith("pymoo."))
        return ".soo." not in next(homes)

    def changed_settings(self) -> dict[str, Any]:
        return super().changed_settings() | {"algorithm": type(self.algorithm)}

    def setup(self) -> None:
        low, high = _box(self.problem, self.bound)
        # With one objective, the value already ranks infeasible points last, so any of pymoo's algorithms will do.
        source = self.problem.source
        limits = int(source.has_constraints and source.objectives > 1)
        self.box = pymoo.core.problem.Problem(source.dim, source.objectives, limits, xl=low, xu=high)
        self.generators = PrivateGenerators(self.rng)
        self.running = RunningPymooAlgorithm()
        self.waiting = np.empty((0, self.problem.dim))
        with self.generators.in_use():
            self._restart()

    def _restart(self) -> None:
        algorithm = self.running.algorithm = copy.deepcopy(self.algorithm)
        # A local search keeps its own test of convergence.
        ending = {} if isinstance(algorithm, LocalSearch) else {"termination": NoTermination()}
        try:
            algorithm.setup(self.box, seed=int(self.rng.integers(1, 2**31)), **ending)
        except Exception as error:
            raise MetanetError(f"pymoo's {type(algorithm).__name__} cannot search this problem: {error}") from error

    def ask(self) -> Points:
        with self.generators.in_use():
            asked = self.running.asked = self._next_batch()
        x, algorithm = np.array(np.atleast_2d(asked.get("X")), dtype=np.float64), self.running.algorithm
        if not algorithm.is_initialized or isinstance(algorithm, GeneticAlgorithm | PSO):
            taken = self.waiting[: len(x)]
            x[: len(taken)] = taken
        self.waiting = self.waiting[:0]
        return x

    def _next_batch(self) -> Any:
        for attempt in range(1, 3 * _IDLE_ASKS):
            if not self.running.algorithm.has_next() or attempt % _IDLE_ASKS == 0:
                self._restart()
            asked = self.running.algorithm.ask()
            if asked is None:
                self.running.algorithm.tell()
            elif np.size(asked):
                return asked
        raise MetanetError(f"pymoo's {type(self.algorithm).__name__} proposes no points, even after a restart.")

    def tell(self, x: Points, f: Points, violation: Values) -> None:  # type: ignore[override]
        algorithm, asked = self.running.algorithm, self.running.asked
        batch: Any = asked if isinstance(asked, np.ndarray) else pymoo.core.population.Population.create(asked)
        batch.set("X", x.copy())
        f = f if self.box.n_obj > 1 else self.as_population(x, f, violation).f[:, None]
        limits = {"G": np.minimum(violation, _HUGE)[:, None]} if self.box.n_ieq_constr else {}
        scores = StaticProblem(self.box, F=np.clip(f, -_HUGE, _HUGE), **limits)
        algorithm.evaluator.eval(scores, batch, skip_already_evaluated=False)
        with self.generators.in_use():
            algorithm.tell(infills=asked)

    def adopt(self, population: Population) -> None:
        self.waiting = np.concatenate([population.best().x, self.waiting])
        np.minimum(self.box.xl, self.waiting.min(axis=0), out=self.box.xl)
        np.maximum(self.box.xu, self.waiting.max(axis=0), out=self.box.xu)

    def members(self) -> Population:
        pop, width = np.ravel(self.running.algorithm.pop), self.box.n_obj
        scored = [one for one in pop if one is not None and np.size(one.F) == width and abs(one.F).max() < _HUGE]
        x = np.array([one.X for one in scored], dtype=np.float64).reshape(-1, self.problem.dim)
        f = np.array([one.F for one in scored], dtype=np.float64).reshape(-1, width)
        if width == 1:
            return Population(x, f[:, 0])
        return self.as_population(x, f, np.array([np.sum(one.G) for one in scored], dtype=np.float64))
