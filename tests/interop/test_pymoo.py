import numpy as np
import pytest

import metanet
import metanet.testing
from metanet import MetanetError, minimize

pytest.importorskip("pymoo")

import pymoo.optimize
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.cmaes import CMAES
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.es import ES
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.nelder import NelderMead
from pymoo.algorithms.soo.nonconvex.pattern import PatternSearch
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Binary, Choice, Integer, Real
from pymoo.problems import get_problem

from metanet.interop.pymoo import PymooAlgorithm, PymooProblem


def test_a_network_trains_under_pymoos_minimize():
    problem = metanet.NeuralNetProblem("iris", hidden=3)
    found = pymoo.optimize.minimize(PymooProblem(problem, bound=4), DE(pop_size=30), ("n_gen", 30), seed=1)
    assert pytest.approx(problem.evaluate(found.X)) == found.F
    assert found.F[0] < 0.5 * problem.evaluate(np.zeros(problem.dim))[0]


def test_pymoo_gets_the_hard_bounds_and_no_nan():
    problem = PymooProblem(metanet.FunctionProblem(lambda x: np.nan, 2, (-3, 4), init_range=(0, 1)))
    assert (problem.xl.tolist(), problem.xu.tolist()) == ([-3, -3], [4, 4])
    assert problem.evaluate(np.zeros((1, 2))) == np.inf


def test_a_wrapped_algorithm_keeps_every_law():
    metanet.testing.assert_conforms(PymooAlgorithm(DE(pop_size=30)))


@pytest.mark.parametrize(
    "algorithm", [GA(pop_size=20), PSO(), ES(n_offsprings=35), CMAES(), NelderMead(), PatternSearch()]
)
def test_each_kind_runs_exactly_and_repeats(algorithm):
    problem = metanet.get_problem("sphere(dim=3)")
    first, again = (minimize(problem, PymooAlgorithm(algorithm), budget=503, seed=0) for _ in range(2))
    assert first.evaluations == 503
    assert first.f == again.f < 0.1
    assert np.array_equal(problem.evaluate(first.population.x), first.population.f)


def test_it_searches_on_from_a_stage_that_ended_outside_its_box():
    problem = metanet.FunctionProblem(lambda x: np.sum((x - [3, -4]) ** 2), 2)
    hybrid = metanet.chain("random(init_range=6)", metanet.islands(PymooAlgorithm(GA(pop_size=10)), "random"))
    history = minimize(problem, hybrid, budget=600, seed=0).history
    assert history.part.iloc[-1].endswith("PymooAlgorithm")


def test_mistakes_are_named(tmp_path):
    with pytest.raises(MetanetError, match="must be a pymoo algorithm"):
        PymooAlgorithm("de")
    with pytest.raises(MetanetError, match=r"checkpoint cannot hold .*Pymoo"):
        minimize("sphere", PymooAlgorithm(DE()), checkpoint=tmp_path / "run")


@pytest.mark.parametrize("name", ["bnh", "g3", "sphere"])
def test_its_problems_run_as_they_are(name):
    """Two objectives under constraints; an equality; and a plain function."""
    theirs = get_problem(name)
    result = metanet.minimize(theirs, "nsga2" if name == "bnh" else "de", budget=3_000, seed=0)
    x, f = (result.x[None], result.f) if result.front is None else (result.front.x, result.front.f)
    expected, g, h = theirs.evaluate(x, return_values_of=["F", "G", "H"])
    assert result.feasible and (g <= 0).all() and (abs(h) <= 1e-4).all()
    assert np.ravel(f) == pytest.approx(np.ravel(expected))


def test_its_mixed_variables():
    class Mixed(ElementwiseProblem):
        def __init__(self):
            kinds = {
                "b": Binary(),
                "c": Choice(options=["x", "y"]),
                "i": Integer(bounds=(0, 9)),
                "r": Real(bounds=(0, 5)),
            }
            super().__init__(vars=kinds)

        def _evaluate(self, x, out):
            out["F"] = (x["i"] - 7) ** 2 + (x["r"] - 1) ** 2 - x["b"] + {"x": 1, "y": 0}[x["c"]]

    settings = metanet.minimize(Mixed(), "de", budget=2_000, seed=0).settings
    assert settings == {"b": True, "c": "y", "i": 7, "r": pytest.approx(1, abs=0.01)}


def test_several_objectives_both_ways():
    ours = metanet.FunctionProblem(
        lambda x: (x[0], -((x[0] - 2) ** 2) - x[1] ** 2), 2, (-3, 3), objectives=2, maximize=[False, True],
        constraints=lambda x: -x[0],
    )  # fmt: skip
    front = metanet.minimize(ours, PymooAlgorithm(NSGA2(pop_size=30)), budget=900, seed=0).front
    theirs = pymoo.optimize.minimize(PymooProblem(ours), NSGA2(pop_size=30), ("n_gen", 30), seed=1)
    for f in (front.f * [1, -1], theirs.F):
        assert len(f) > 20 and 0 <= f[:, 0].min() < 0.1
        assert np.median(f[:, 1] - (f[:, 0] - 2) ** 2) < 0.02
    with pytest.raises(metanet.MetanetError, match="searches for one objective"):
        metanet.minimize(ours, PymooAlgorithm(GA()))


def test_pymoo_reports_the_whole_numbers_that_were_evaluated():
    ours = metanet.FunctionProblem(lambda x: ((x - 1.6) ** 2).sum(), 2, (-5, 5), integers=[0, 1])
    assert list(pymoo.optimize.minimize(PymooProblem(ours), DE(pop_size=20), ("n_gen", 20), seed=1).X) == [2, 2]
    with pytest.raises(MetanetError, match="PymooAlgorithm"):
        minimize(ours, DE())


@pytest.mark.parametrize("vtype", [int, np.int64, np.uint8])
def test_any_integer_type_gives_whole_numbers(vtype):
    from pymoo.core.problem import Problem

    class Near(Problem):
        def _evaluate(self, x, out):
            out["F"] = abs(x - 1.3).sum(axis=1)

    assert metanet.minimize(Near(n_var=2, xl=0, xu=5, vtype=vtype), budget=300, seed=0).x.tolist() == [1, 1]


def test_a_problem_whose_wrapper_has_used_up_its_constraints():
    from pymoo.constraints.as_penalty import ConstraintsAsPenalty
    from pymoo.problems import get_problem

    original = get_problem("g6")
    result = metanet.minimize(ConstraintsAsPenalty(original, penalty=1e3), "de", budget=300, seed=0)
    f, g = original.evaluate(result.x)
    assert result.f == pytest.approx(f[0] + 1e3 * np.maximum(g, 0).sum())
