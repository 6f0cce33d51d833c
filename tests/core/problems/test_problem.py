import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize


class Bowl(metanet.Problem):
    def evaluate(self, candidates):
        return ((candidates - 0.5) ** 2).sum(axis=1)


def test_a_problem_can_do_what_it_defines_and_nothing_else():
    class Able(Bowl):
        def gradient(self, x):
            return self.evaluate(x[None])[0], 2 * (x - 0.5)

        def residuals(self, x):
            return self.evaluate(x[None])[0], x - 0.5

        def validate(self, points):
            return self.evaluate(points) + 7, self.evaluate(points)

    for algorithm in ("lbfgs", "lm"):
        assert minimize(Able(3), algorithm, budget=50, seed=0).validation == pytest.approx(7)
        with pytest.raises(MetanetError, match="needs"):
            minimize(Bowl(3), algorithm, budget=50)
    assert minimize(Bowl(3), "de", budget=50).validation is None


def test_a_subclass_can_define_what_its_parent_withdrew():
    class Sloped(FunctionProblem):
        def gradient(self, x):
            return self.function(x), 2 * x

    assert minimize(Sloped(lambda x: x @ x, 3), "lbfgs", budget=20, seed=0).f < 1e-20


@pytest.mark.parametrize(("algorithm", "threads"), [("de", 1), ("de", 2), ("abc", 1)])
def test_an_override_of_evaluate_is_used_on_every_path(make_data, algorithm, threads):
    for base, arguments in ((FunctionProblem, (lambda x: x @ x, 2)), (metanet.NeuralNetProblem, (make_data(),))):

        class Raised(base):
            def evaluate(self, candidates):
                return super().evaluate(candidates) + 1e6

        assert minimize(Raised(*arguments), algorithm, budget=100, threads=threads).f >= 1e6


@pytest.mark.parametrize("algorithm", ["de", "hill_climb"])
def test_a_masked_value_ranks_worst(algorithm):
    class Masked(metanet.Problem):
        def evaluate(self, candidates):
            return 1 + np.ma.log(candidates[:, 0]) ** 2

    for problem in (
        Masked(1, (-5, 5)),
        FunctionProblem(lambda x: 1 + np.ma.log(x[0]) ** 2, 1, (-5, 5)),
        FunctionProblem(lambda x: 1 + np.ma.log(x) ** 2, 1, (-5, 5), vectorized=True),
        FunctionProblem(lambda x: [1 + np.ma.log(row[0]) ** 2 for row in x], 1, (-5, 5), vectorized=True),
    ):
        result = minimize(problem, algorithm, budget=400, seed=0)
        assert (result.f, result.x[0]) == pytest.approx((1, 1), abs=0.05)


@pytest.mark.parametrize(
    ("returned", "value"),
    [(10**30, 1e30), (10**400, np.inf), (-(10**400), -np.inf), (Fraction(1, 4), 0.25), (Decimal(2), 2), ((3,), 3)],
    ids=range(6),
)
def test_any_real_number_is_a_value(returned, value):
    assert FunctionProblem(lambda x: returned, 1).evaluate([0]) == [value]


def test_a_tensor_that_records_gradients_is_a_value():
    torch = pytest.importorskip("torch")
    centre = torch.ones(2, requires_grad=True)
    problem = FunctionProblem(
        lambda x: ((torch.as_tensor(x) - centre) ** 2).sum(), 2, gradient=lambda x: 2 * (torch.as_tensor(x) - centre)
    )
    assert minimize(problem, "lbfgs", budget=20, x0=3 * centre).f < 1e-12


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_lambda_runs_in_a_process_pool(vectorized):
    problem = FunctionProblem(lambda x: (x**2).sum(axis=-1), 2, vectorized=vectorized)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert (
            minimize(problem, "pso", budget=50, seed=0, executor=pool).f
            == minimize(problem, "pso", budget=50, seed=0).f
        )


@pytest.mark.parametrize(("wish", "stops"), [(1, True), (np.int64(1), True), (np.True_, True), (0, False), (12, False)])
def test_a_callback_stops_the_run_with_one(wish, stops):
    assert minimize(Bowl(2), "de", budget=50, callback=lambda _: wish).evaluations == (1 if stops else 50)


def test_constraints_that_only_assess_knows_of_are_not_ignored():
    class Limited(FunctionProblem):
        def assess(self, candidates, **options):
            return self.evaluate(candidates), 2 - candidates[:, :1]

    with pytest.raises(metanet.MetanetError, match="define the method constraints"):
        minimize(Limited(np.sum, 2, vectorized=False), "de", budget=50)


def test_lm_gives_an_overridden_evaluate_a_batch(make_data):
    class Checked(metanet.NeuralNetProblem):
        def evaluate(self, candidates):
            assert candidates.ndim == 2
            return super().evaluate(candidates)

    assert minimize(Checked(make_data(), 2), "lm", budget=200, seed=0).evaluations == 200
