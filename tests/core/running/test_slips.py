"""Slips that a first problem or plugin may have. Each works, or is refused by name."""

from dataclasses import dataclass

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize


class Careless(metanet.Problem):
    def evaluate(self, candidates):
        candidates -= 1
        return (candidates**2).sum(axis=1)


@pytest.mark.parametrize("algorithm", ["de", "hill_climb"])
def test_evaluate_may_change_its_argument(algorithm):
    assert minimize(Careless(2, (-9, 9)), algorithm, budget=1_500, seed=0).x == pytest.approx([1, 1], abs=0.01)


def test_training_breaks_ties_on_validation_and_nan_chooses_nothing():
    class Level(Careless):
        def validate(self, points):
            return np.full((2, len(points)), self.level).tolist()

    problem = Level(2, (-9, 9))
    problem.level = 0.0
    result = minimize(problem, "de", budget=500, seed=0)
    assert list(result.chosen) == list(result.x)
    problem.level = np.nan
    with pytest.raises(MetanetError, match="validate gave only NaN"):
        minimize(problem, "de", budget=500, seed=0)


def test_a_gradient_without_its_value_is_named():
    class Bare(Careless):
        def gradient(self, x):
            return 2 * (x - 1)

    with pytest.raises(MetanetError, match=r"\(value, gradient\)"):
        minimize(Bare(2), "lbfgs")


def test_a_default_that_would_be_ignored_is_refused():
    class Undecorated(type(metanet.get("de"))):
        scale: float = 0.9

    @dataclass
    class Unannotated(type(metanet.get("de"))):
        scale = 0.9

    for kind in (Undecorated, Unannotated):
        with pytest.raises(MetanetError, match="scale is a setting"):
            kind()


def test_hill_climbing_leaves_a_bound_for_an_optimum_beside_it():
    problem = FunctionProblem(lambda x: (x - 0.001) @ (x - 0.001), 3, (0, 10))
    assert max(minimize(problem, "hill_climb", budget=2_000, seed=seed).f for seed in range(3)) < 1e-10


def test_deaps_crossovers_swap_the_genes_of_arrays():
    from deap.tools import cxTwoPoint

    from metanet_deap.individuals import Arrayed, from_points

    first, second = cxTwoPoint(*from_points(Arrayed, np.array([[0.0] * 6, [1.0] * 6]), np.zeros(2)))
    assert list(first + second) == [1] * 6
