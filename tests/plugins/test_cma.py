import itertools
import tracemalloc

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize
from metanet_cma.kernels import MEAN, factorize


def ellipsoid(rotation, scale=1.0):
    weights = scale * np.logspace(0, 4, len(rotation))
    return FunctionProblem(lambda x: ((x - 0.3) @ rotation) ** 2 @ weights, len(rotation), vectorized=True)


def test_only_the_full_matrix_learns_a_rotation():
    problem = ellipsoid(np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0])
    assert minimize(problem, "cma_es", budget=2500, seed=0).f < 1e-9
    assert minimize(problem, "cma_es(separable=True)", budget=2500, seed=0).f > 1e-5


def test_the_scale_of_the_values_changes_nothing():
    plain, tiny = (minimize(ellipsoid(np.eye(4), scale), "cma_es", budget=800, seed=0) for scale in (1, 2.0**-80))
    assert np.array_equal(plain.x, tiny.x)


def test_a_minimum_on_the_bounds_is_reached():
    problem = FunctionProblem(lambda x: np.sum((x - [2, -2, 0.5]) ** 2), 3, bounds=(-1, 1))
    assert minimize(problem, "cma_es", budget=1500, seed=0).x == pytest.approx([1, -1, 0.5], abs=1e-5)


def test_it_restarts_and_a_checkpoint_holds_the_restart(tmp_path):
    seen = []
    problem = FunctionProblem(lambda x: seen.append(x @ x) or x @ x, 2, name="bowl")
    unbroken = minimize(problem, "cma_es", budget=2000, seed=0)
    assert max(seen[np.argmax(np.array(seen) < 1e-12) :]) > 0.01
    for budget in (1500, 2000):
        resumed = minimize(problem, "cma_es", budget=budget, seed=0, checkpoint=tmp_path / "run")
    assert np.array_equal(resumed.population.x, unbroken.population.x)


def test_a_warm_start_becomes_the_mean():
    problem = FunctionProblem(lambda x: np.sum((x - 500) ** 2), 3)
    population = minimize(problem, "cma_es", x0=[499.0] * 3, budget=20, seed=0).population
    assert abs(population.x - 500).max() < 5


def test_a_hundred_thousand_weights_fit_in_little_memory():
    problem = FunctionProblem(lambda x: (x**2).sum(axis=1), 100_000, vectorized=True)
    tracemalloc.start()
    minimize(problem, "cma_es", budget=80, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6
    with pytest.raises(MetanetError, match=r"would need .* GB"):
        minimize(problem, "cma_es(separable=False)")


@pytest.mark.parametrize(("dim", "offspring"), [(5, 8), (12, 41)])
def test_each_update_is_pycmas(started, dim, offspring):
    cma = pytest.importorskip("cma")
    function = lambda x: float(np.logspace(0, 3, dim) @ np.cumsum(x) ** 2)  # noqa: E731
    search, seen = started(f"cma_es(offspring={offspring})", function, dim)
    run, width = search.run, 2
    # pycma mirrors samples and puts off its decomposition, which are no part of the update.
    options = {"popsize": offspring, "verbose": -9, "CMA_mirrors": 0, "updatecovwait": 0, "seed": np.nan}
    oracle = cma.CMAEvolutionStrategy(run.state[MEAN].copy(), 0.25 * width, options)
    oracle.sm.lazy_update_gap = 0
    oracle.adapt_sigma.damps = run.rates[2]  # The tutorial's. pycma damps large populations more.
    for generation in range(12):
        search.advance(offspring)
        oracle.ask()
        oracle.tell(seen[-offspring:], [function(x) for x in seen[-offspring:]], check_points=False)
        assert run.state[MEAN] == pytest.approx(oracle.mean)
        assert run.covariance == pytest.approx(oracle.sm.covariance_matrix, rel=1e-3, abs=1e-4)
        # Another square root of the covariance turns the path a little, from the second generation on.
        assert width * run.sigma == pytest.approx(oracle.sigma, rel=0.05 if generation else 0.01)
        oracle.sigma = width * run.sigma


@pytest.mark.parametrize("separable", [False, True])
def test_a_generation_by_hand(started, separable):
    search, seen = started(f"cma_es(offspring=4, sigma=0.5, separable={separable})", dim=2)
    mean = search.run.state[MEAN].copy()
    mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu = search.run.rates
    weights = search.run.weights.copy()
    assert weights[:2] == pytest.approx([0.8042, 0.1958], abs=1e-4)
    assert mu_eff == pytest.approx(1.4598, abs=1e-4)
    assert (weights[2:] < 0).all()

    search.advance(4)
    y = np.array(sorted(seen, key=lambda x: x @ x)) - mean
    step = weights[:2] @ y[:2]
    path = np.sqrt(c_c * (2 - c_c) * mu_eff) * step
    active = weights * np.where(weights < 0, 2 / (y**2).sum(axis=1), 1)
    covariance = (1 - c_1 - c_mu * weights.sum()) * np.eye(2) + c_1 * np.outer(path, path) + c_mu * (active * y.T) @ y
    travelled = np.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * np.linalg.norm(step)
    assert search.run.state[MEAN] == pytest.approx(mean + step)
    assert search.run.covariance == pytest.approx(covariance.diagonal()[None] if separable else covariance)
    assert search.run.sigma == pytest.approx(0.5 * np.exp(c_sigma / d_sigma * (travelled / 1.2533 - 1)), rel=1e-3)


@pytest.mark.parametrize("dim", [1, 3, 9, 30])
def test_the_factor_is_numpys(dim):
    square = np.random.default_rng(dim).normal(size=(dim, dim + 2))
    factor = np.zeros((dim, dim))
    assert factorize(square @ square.T, factor)
    assert factor == pytest.approx(np.linalg.cholesky(square @ square.T).T)
    assert not factorize(-square @ square.T, factor)


def sizes_of_runs(restarts):
    """Each run's offspring, and how many evaluations it had."""
    batches = []
    problem = FunctionProblem(lambda x: batches.append(len(x)) or np.zeros(len(x)), 2, vectorized=True)
    search, tracker = metanet.get("cma_es", restarts=restarts), metanet.Tracker(problem, "test")
    tracker.allow(20_000)
    search.start(tracker, np.random.default_rng(0), 20_000)
    search.advance(20_000)
    return [(size, size * len(list(group))) for size, group in itertools.groupby(batches)][:-1]


def test_ipop_doubles_and_bipop_gives_half_the_budget_to_small_runs():
    assert [size for size, _ in sizes_of_runs("ipop")][:5] == [6, 12, 24, 48, 96]
    assert {size for size, _ in sizes_of_runs("same")} <= {6}
    runs = sizes_of_runs("bipop")
    small = [spent for index, (size, spent) in enumerate(runs) if size < max(runs[: index + 1])[0]]
    assert 0.3 < sum(small) / sum(spent for _, spent in runs) < 0.55


@pytest.mark.parametrize(
    ("centre", "bounds", "budget"),
    [
        ([1e9, -3e8, 5, 0], None, 6000),
        ([1500, 20], ([1000, 0], [None, 30]), 1500),
        ([3] * 3, (-1e30, 1e30), 6000),
        ([3] * 5, (0, 1e9), 4000),
        ([4.999] * 10, (-5, 5), 4000),
        ([5] * 10, (-5, 5), 4000),
        ([1, 2, 3], ([1, -5, -5], [1, 5, 5]), 1500),
        (np.linspace(-4.9, 4.9, 100), (-5, 5), 25_000),
    ],
)
def test_it_finds_a_minimum_wherever_it_lies(centre, bounds, budget):
    problem = FunctionProblem(lambda x: ((x - centre) ** 2).sum(axis=1), len(centre), bounds, vectorized=True)
    assert max(minimize(problem, "cma_es", budget=budget, seed=seed, target=1e-8).f for seed in range(4)) <= 1e-8


def test_a_slope_without_end_gives_finite_points():
    assert np.isfinite(minimize(FunctionProblem(lambda x: x[0], 2), "cma_es", budget=15_000, seed=0).x).all()


def test_asking_the_mean_hands_it_over_and_leaves_the_search_as_it_was(started):
    (plain, samples), (asking, seen) = (started(f"cma_es(offspring=6, ask_mean={wish})") for wish in (False, True))
    plain.advance(30)
    asking.advance(28)
    mean = asking.run.state[MEAN].copy()
    asking.advance(7)
    assert np.array_equal(np.delete(seen, slice(6, None, 7), axis=0), samples)
    assert np.array_equal(asking.members().x, [mean])


def test_whole_numbers_do_not_keep_the_others_from_converging():
    centre = np.arange(12) - 5.0
    problem = FunctionProblem(
        lambda x: ((x - centre) ** 2).sum(axis=1), 12, (-9, 9), vectorized=True, integers=range(6)
    )
    assert max(minimize(problem, "cma_es", budget=5000, seed=seed).f for seed in range(3)) < 1e-8
