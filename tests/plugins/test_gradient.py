import numpy as np
import pytest
from scipy import optimize
from threadpoolctl import threadpool_limits

import metanet
from metanet import FunctionProblem, MetanetError, NeuralNetProblem, minimize

METHODS = ["lbfgs", "rprop", "lm", "backprop"]


def logged(function, dim, **options):
    """A problem, and the list of points that it is evaluated at."""
    seen = []
    return FunctionProblem(lambda x: seen.append(x) or function(x), dim, **options), seen


def rosenbrock_residuals(x):
    return np.concatenate([10 * (x[1:] - x[:-1] ** 2), 1 - x[:-1]])


@pytest.fixture(scope="module")
def iris():
    return metanet.load_dataset("iris")


@pytest.mark.parametrize("method", METHODS)
def test_a_problem_without_derivatives_is_refused_before_anything_is_spent(method):
    problem, seen = logged(np.sum, 3)
    with pytest.raises(MetanetError, match=f"{method} needs .* gradient"):
        minimize(problem, f"chain(random, {method})", budget=100)
    assert not seen


@pytest.mark.parametrize("method", ["lbfgs", "lm"])
@pytest.mark.parametrize("bounds", [None, (-0.5, 0.7)])
def test_reaches_scipys_minimum(method, bounds):
    x0 = np.linspace(-0.4, 0.6, 6)
    problem = FunctionProblem(optimize.rosen, 6, bounds, gradient=optimize.rosen_der, residuals=rosenbrock_residuals)
    oracle = optimize.least_squares(rosenbrock_residuals, x0, bounds=bounds or (-np.inf, np.inf), ftol=1e-15)
    result = minimize(problem, method, x0=x0, budget=400, seed=0)
    assert result.f == pytest.approx(2 * oracle.cost, abs=1e-9)
    assert result.x == pytest.approx(oracle.x, abs=1e-4)


def test_lbfgs_needs_about_as_many_evaluations_as_scipy():
    x0, counts = np.random.default_rng(0).uniform(-1, 1, 30), []
    for ours in (True, False):
        problem, seen = logged(optimize.rosen, 30, gradient=optimize.rosen_der)
        if ours:
            minimize(problem, "lbfgs", x0=x0, budget=500, seed=0)
        else:
            optimize.minimize(problem.gradient, x0, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 0})
        counts.append(next(index for index, x in enumerate(seen) if optimize.rosen(x) < 1e-10))
    assert counts[0] < 1.2 * counts[1]


def test_lbfgs_goes_on_where_rounding_hides_the_gain():
    scales = np.logspace(0, 2, 10)
    problem, seen = logged(lambda x: float(np.float32(1000 + scales @ x**2)), 10, gradient=lambda x: 2 * scales * x)
    minimize(problem, "lbfgs", budget=80, seed=0)
    assert min(scales @ x**2 for x in seen) < 1e-6  # float32 cannot tell values apart below 6e-5


def test_lbfgs_with_l1_finds_the_lasso_solution_and_its_zeros():
    from sklearn.linear_model import Lasso

    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(40, 12)), rng.normal(size=40)
    problem = FunctionProblem(
        lambda x: np.sum((a @ x - b) ** 2) + 8 * abs(x).sum(),
        12,
        gradient=lambda x: 2 * a.T @ (a @ x - b) + 8 * np.sign(x),
    )
    problem.l1_weights = np.full(12, 8.0)
    expected = Lasso(alpha=8 / 80, fit_intercept=False, tol=1e-12).fit(a, b).coef_
    found = minimize(problem, "lbfgs", budget=100, seed=0).x
    assert 0 < (expected == 0).sum() < 12
    assert ((found == 0) == (expected == 0)).all()
    assert found == pytest.approx(expected, abs=1e-6)


def test_lbfgs_matches_scipy_on_a_network(iris):
    problem = NeuralNetProblem(iris, hidden=0, loss="cross_entropy", l2=0.5)
    oracle = optimize.minimize(problem.gradient, np.zeros(problem.dim), jac=True, method="L-BFGS-B")
    assert minimize(problem, "lbfgs", budget=300, seed=0).f == pytest.approx(oracle.fun, rel=1e-4)


def test_lm_on_a_network_gets_as_low_as_scipy(iris):
    problem = NeuralNetProblem(iris, hidden=0, l2=0.1)
    oracle = optimize.minimize(problem.gradient, np.zeros(problem.dim), jac=True, method="L-BFGS-B")
    budget = 40 * problem.normal_equations_cost
    assert minimize(problem, "lm", budget=budget, seed=0).f == pytest.approx(oracle.fun, rel=1e-4)


@pytest.mark.parametrize("method", ["lbfgs", "rprop", "lm"])
def test_restarts_find_the_deeper_of_two_wells(method):
    def residuals(x):
        return np.array([x[0] ** 2 - 1, 0.3 * (x[0] - 1)])

    def gradient(x):
        return 4 * x * (x**2 - 1) + 0.18 * (x - 1)

    problem = FunctionProblem(lambda x: np.sum(residuals(x) ** 2), 1, (-2, 2), gradient=gradient, residuals=residuals)
    assert minimize(problem, method, x0=[-1.0], budget=1500, seed=0).x == pytest.approx([1], abs=1e-4)


def test_a_gradient_is_paid_for_in_full():
    problem, seen = logged(lambda x: x @ x, 2, gradient=lambda x: 2 * x)
    problem.gradient_cost = 3
    assert minimize(problem, "rprop", budget=31, seed=0).evaluations == 31
    assert len(seen) == 11


def test_rprop_steps_worked_by_hand():
    problem, seen = logged(lambda x: x @ x, 1, gradient=lambda x: 2 * x)
    minimize(problem, "rprop", x0=[0.3], budget=7, seed=0)
    # Steps of 0.1, 0.12 and 0.144 overshoot; it rests; the step is halved.
    assert np.ravel(seen[1:]) == pytest.approx([0.3, 0.2, 0.08, -0.064, -0.064, 0.008])


def test_lm_step_worked_by_hand():
    seen = []
    problem = FunctionProblem(lambda x: 4 * x @ x, 1, residuals=lambda x: seen.append(x) or 2 * x)
    minimize(problem, "lm(damping=4)", x0=[1.0], budget=6, seed=0)
    # δ = −4x / (4 + μ), with μ = 4 and then 0.4. Between the steps lie the finite differences.
    assert np.ravel(seen[2::2]) == pytest.approx([0.5, 0.5 - 2 / 4.4])


def test_lm_refuses_a_hopeless_size():
    with pytest.raises(MetanetError, match="at most 5,000 weights"):
        minimize(FunctionProblem(np.sum, 5_001, residuals=np.positive), "lm")


@pytest.mark.parametrize("method", ["lbfgs", "lm", "cma_es"])
def test_blas_threads_change_nothing(method, iris):
    problem, results = NeuralNetProblem(iris, hidden=12 if method == "cma_es" else 25), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(minimize(problem, method, budget=1200 if method == "lm" else 60, seed=0).x)
    assert np.array_equal(*results)


def test_backprop_takes_one_rate_a_layer(iris):
    problem = NeuralNetProblem(iris, hidden=2)
    x0 = np.random.default_rng(0).uniform(-1, 1, problem.dim)
    expected = x0 - np.repeat([1e-3, 2e-3], [10, 9]) * problem.gradient(x0)[1]
    assert minimize(problem, "backprop(rate=[1e-3, 2e-3])", x0=x0, budget=5, seed=0).x == pytest.approx(expected)
    with pytest.raises(MetanetError, match=r"3 rates.* 2 layers"):
        minimize(problem, "backprop(rate=[1, 2, 3])")


def test_online_backprop_approaches_batch_at_a_small_rate(iris):
    problem = NeuralNetProblem(iris, hidden=2)
    x0 = np.random.default_rng(0).uniform(-1, 1, problem.dim)
    step = minimize(problem, "backprop(rate=1e-4, mode='online')", x0=x0, budget=6, seed=0).x - x0
    assert step == pytest.approx(-1e-4 * problem.gradient(x0)[1], abs=0.02 * abs(step).max())
    with pytest.raises(MetanetError, match="needs a NeuralNetProblem"):
        minimize("sphere", "backprop(mode='online')")


def test_lm_gives_the_same_bits_on_any_number_of_cores(make_data):
    problem, found = metanet.NeuralNetProblem(make_data(rows=2000), hidden=13), []
    for cores in (1, 2):
        with threadpool_limits(cores):
            found.append(metanet.minimize(problem, "lm", budget=1000, seed=0).x)
    assert np.array_equal(*found)
