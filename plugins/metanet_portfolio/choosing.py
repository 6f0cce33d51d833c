"""The default algorithm: a spec chosen from the problem's kind and size, and from the budget."""

import math
import sys
from dataclasses import dataclass

import numpy as np

import metanet
from metanet import Hybrid, MetanetError, Problem

#: Above this many coordinates, a matrix of curvatures costs too much to keep and to learn.
LARGE = 1_000
#: Moves of `brent_step` for each coordinate, before the race. They give all parts a better start than a random one.
OPENING = 5


def recipe(problem: Problem, budget: int) -> str:
    """The spec that `default` runs on this problem with this budget."""
    dim = problem.dim
    if problem.objectives > 1:
        return "nsga2"
    if problem.noisy:
        # Noise hides which part is ahead, so there is no race. It calls for more samples in a generation.
        if dim >= 30 and _has_known_scale(problem):
            return "pgpe(last_speed=0.003, sigma_rate=0.1)"
        return _cma_es(dim, 4 * budget, ask_mean=True)
    if _has_usable_gradient(problem) and (problem.is_network or dim > LARGE):
        return "portfolio(lbfgs, rprop)"
    if _has_cheap_moves(problem):
        return "annealing" if budget >= 200 * dim else "hill_climb"
    if problem.is_network:
        return "portfolio(pgpe, cma_es)"
    # A sweep gains nothing before its third round, nor a descent before its first gradient.
    if budget < 3 * dim and not _has_usable_gradient(problem):
        return _cma_es(dim, budget)
    if dim > LARGE:
        return _after_opening("portfolio(brent_step(points=16), pgpe, cma_es)", dim, budget)
    # Descents stop at the first constraint or flat step. They are worth it only while a population has too little time.
    if _is_smooth(problem) or budget < 300 * dim:
        return _race(problem, budget)
    if len(problem.integers) or budget >= 400 * dim**2:
        return f"lshade(size={max(20, min(budget // 150, 40 * dim, 600))}, archive=1)"
    return "cma_es"  # Following a narrow feasible region takes many generations, so few offspring.


def _race(problem: Problem, budget: int) -> str:
    """One search each for smooth, for separable and for rugged functions."""
    dim, has_gradient = problem.dim, _has_usable_gradient(problem)
    descents = ["lbfgs" if has_gradient else "bfgs"]
    if problem.has_residuals and _is_smooth(problem) and dim <= 100:
        descents.insert(0, "lm")
    shares = [6 // len(descents)] * len(descents) + [1, 15]
    # With time for `cma_es` to finish, a descent that only creeps should give way to it sooner.
    memory = 0.25 if budget >= 1_000 * dim else 0.1
    race = f"portfolio({', '.join(descents)}, brent_step, {_cma_es(dim, budget)}, shares={shares}, memory={memory})"
    return race if has_gradient else _after_opening(race, dim, budget)


def _after_opening(race: str, dim: int, budget: int) -> str:
    opening = OPENING * dim
    return f"chain(brent_step(points=8), {race}, shares=[{opening}, {max(1, budget - opening)}])"


def _cma_es(dim: int, budget: int, ask_mean: bool = False) -> str:
    """One run should take most of the budget, so a larger budget gets more offspring and slower steps."""
    growth = min(max(budget / dim / 200, 1) ** 0.6, 8)
    offspring, damping = round(growth * (4 + int(3 * math.log(max(dim, 2))))), round(min(math.sqrt(growth), 2), 1)
    return repr(metanet.get("cma_es", offspring=offspring, sigma=0.2, damping=damping, ask_mean=ask_mean))


def _is_smooth(problem: Problem) -> bool:
    """Whether nothing that it declares breaks its values into pieces."""
    return not problem.has_constraints and not len(problem.integers)


def _has_known_scale(problem: Problem) -> bool:
    """Whether the optimum must lie near the start range, as it must for a search with a top speed."""
    return problem.is_network or (problem.bounds is not None and bool((abs(np.array(problem.bounds)) < 1e19).all()))


def _has_usable_gradient(problem: Problem) -> bool:
    return problem.gradient_cost is not None and _is_smooth(problem)


def _has_cheap_moves(problem: Problem) -> bool:
    return problem.costs is not None and problem.costs.move < problem.costs.evaluation


@dataclass
class default(Hybrid):
    """The best choice for a problem that you know little about. `minimize` runs it when no algorithm is named.

    It is an ordinary spec, chosen from the problem's kind and size and from the budget, never from its values.
    `metanet_portfolio.recipe(problem, budget)` returns that spec, to read or to change.
    """

    def __post_init__(self) -> None:
        if self.parts:
            raise MetanetError("default chooses its own parts. To race your own, use portfolio(a, b, ...).")

    def default_parts(self) -> list[str]:
        return [recipe(self.problem.source, self.horizon)]

    def plan(self) -> tuple[int, int]:
        return 0, sys.maxsize

    def default_budget(self, problem: Problem) -> int:
        if not _has_usable_gradient(problem) and _has_cheap_moves(problem):
            return metanet.get("annealing").default_budget(problem)
        return super().default_budget(problem)
