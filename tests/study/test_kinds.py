"""Comparisons on problems with several objectives, constraints, noise or `maximize`."""

import numpy as np
import pandas as pd
import pytest

from metanet import FunctionProblem, MetanetError, compare
from metanet.study.relative_scores import hypervolumes, penalised
from metanet.study.study import load_study


def two_bowls(x):
    return x @ x, -(x - 1) @ (x - 1)


def test_hypervolumes_worked_by_hand():
    fronts = [np.array([[0.0, 10], [1, 0]]), np.array([[0.5, 5], [1, 4.0]]), np.empty((0, 2))]
    assert hypervolumes(fronts) == pytest.approx([0.21 / 1.21, (0.6 * 0.6 + 0.1 * 0.1) / 1.21, 0])


def test_an_infeasible_run_ranks_below_every_feasible_one():
    values, violations = pd.Series([3, 7, np.nan, np.nan]), pd.Series([0, 0, 9, 0.1])
    assert list(penalised(values, violations, maximize=False)) == [3, 7, 11, 9]
    assert list(penalised(values, violations, maximize=True)) == [3, 7, -1, 1]


def test_fronts_are_judged_by_hypervolume(tmp_path):
    problem = FunctionProblem(two_bowls, 6, (-3, 3), objectives=2, maximize=[False, True])
    study = compare(problem, ["nsga2(size=16)", "nsga2(size=600)"], runs=4, budget=600, seed=0, folder=tmp_path)
    assert study.measure("two_bowls") == "hypervolume" and study.leaders("two_bowls") == ["nsga2(size=16)"]
    assert "highest mean hypervolume" in study.verdict and "significantly better" in study.verdict
    assert load_study(tmp_path).runs.hypervolume.equals(study.runs.hypervolume)
    with pytest.raises(MetanetError, match="de searches for one objective"):
        compare(problem, ["nsga2", "de"], runs=2, budget=600)


def test_a_high_value_that_breaks_the_constraints_does_not_win():
    problem = FunctionProblem(np.sum, 6, (-3, 3), maximize=True, constraints=lambda x: abs(x + 1) - 0.3)
    study = compare({"box": problem}, ["hill_climb", "random"], runs=4, budget=400, seed=0)
    assert study.failures.empty and study.leaders("box") == ["hill_climb"]
    assert "never feasible" in str(study)
    assert "No feasible point was found in 4 runs of random" in study.verdict
    assert study.samples("box")["hill_climb"] == pytest.approx(-4.2, abs=0.3)
