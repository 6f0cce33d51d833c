"""Under noise: the recommended point, the estimate of its value, and the keys."""

import warnings
from collections import Counter

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize


def test_the_standard_error_is_honest():
    distances = []
    for seed in range(150):
        draw = np.random.default_rng([seed, 1]).normal
        problem = FunctionProblem(lambda x, draw=draw: x[:, 0] ** 2 + draw(size=len(x)), 1, noisy=True, vectorized=True)
        result = minimize(problem, "de(size=20)", budget=600, seed=seed)
        distances.append((result.f - result.x[0] ** 2) / result.standard_error)
    assert abs(np.mean(distances)) < 0.25 and 0.56 < np.mean(np.abs(distances) < 1) < 0.78


@pytest.mark.parametrize("algorithm", ["pso", "hill_climb", "cuckoo_yang"])
def test_a_member_that_was_lucky_once_does_not_rule(algorithm):
    luck = [-1e6]
    problem = FunctionProblem(lambda x: x @ x + (luck.pop() if luck else 0), 3, (-5, 5), noisy=True)
    result = minimize(problem, algorithm, budget=3_000, seed=0)
    assert result.f == pytest.approx(result.x @ result.x) and 0 <= result.population.f[0] < 0.05 and result.f < 0.05


def test_a_feasible_point_is_not_forgotten_under_noise():
    problem = FunctionProblem(np.sum, 3, (-5, 5), noisy=True, constraints=lambda x: abs(x - 4).sum())
    assert minimize(problem, "random", budget=900, seed=0, x0=[4, 4, 4]).feasible


def test_luck_does_not_reach_a_target():
    draw = np.random.default_rng(0).normal
    problem = FunctionProblem(lambda x: x[:, 0] ** 2 + draw(size=len(x)), 1, (-5, 5), noisy=True, vectorized=True)
    assert {minimize(problem, "de", budget=3_000, target=-0.3, seed=seed).stopped for seed in range(10)} == {"budget"}
    assert minimize(problem, "de", budget=9_000, target=1.5, seed=0).stopped == "target"


def test_wins_in_a_row_are_not_called_certain():
    draw = np.random.default_rng(0).random
    problem = FunctionProblem(lambda x: draw(len(x)) < 0.85, 1, noisy=True, vectorized=True, maximize=True)
    results = [minimize(problem, "de", budget=300, seed=seed) for seed in range(12)]
    assert any(each.f == 1 for each in results) and all(each.standard_error > 0.03 for each in results)


def test_a_noisy_constraint_that_mostly_holds_is_kept():
    draw = np.random.default_rng(0).normal
    problem = FunctionProblem(lambda x: x @ x, 1, (-5, 5), noisy=True, constraints=lambda x: draw() - 1.3)
    assert minimize(problem, "de", budget=1_500, seed=0).feasible


def test_a_generation_shares_a_key():
    def keys(seed):
        seen = []
        problem = FunctionProblem(lambda x, key: seen.append(key) or 0, 2, noisy=True)
        minimize(problem, "random", budget=20_000, seed=seed, callback=lambda progress: progress.evaluations > 300)
        return seen

    first = keys(0)
    assert first == keys(0) and not set(first) & set(keys(1))
    assert list(Counter(first).values()).count(20) >= 12 and max(Counter(first).values()) == 20


class Plain(metanet.Optimizer):
    """Knows nothing of keys."""

    def advance(self, n):
        self.problem.evaluate(self.rng.uniform(-1, 1, (n, self.problem.dim)))

    def receive(self, population):
        self.problem.receive(population)

    @property
    def population(self):
        return metanet.Population.empty(self.problem.dim).including(self.problem.best)


@pytest.mark.parametrize("algorithm", [Plain, "lbfgs", "rprop", "lm"])
def test_the_key_changes_for_an_optimizer_that_does_not_change_it(algorithm):
    keys, derivative_keys = [], []

    def slope(x, key):
        derivative_keys.append((key, keys[-1]))
        return 2 * x

    problem = FunctionProblem(lambda x, key: keys.append(key) or x @ x, 3, noisy=True, gradient=slope, residuals=slope)
    minimize(problem, algorithm, budget=1_000, seed=0)
    assert max(Counter(keys).values()) == 100
    assert all(own == functions for own, functions in derivative_keys)


def test_an_override_that_would_drop_the_key_is_refused():
    class Drops(FunctionProblem):
        def evaluate(self, candidates):
            return super().evaluate(candidates)

    class PassesOn(FunctionProblem):
        def evaluate(self, candidates, **options):
            return super().evaluate(candidates, **options)

    keys = set()
    with pytest.raises(MetanetError, match="must take `key`"):
        minimize(Drops(lambda x, key: 0, 2, noisy=True), "de")
    minimize(PassesOn(lambda x, key: keys.add(key) or 0, 2, noisy=True), "de", budget=400, seed=0)
    assert len(keys) > 10


def risky(x, key):
    """The further right, the better the value, and past 2 the more often there is none."""
    draw = np.random.default_rng(key)
    return np.nan if draw.random() < (x[0] - 2) / 7 else x[1] ** 2 - x[0] + draw.normal(0, 0.1)


@pytest.mark.filterwarnings("ignore:result.x gave no value")
@pytest.mark.parametrize("algorithm", ["default", "de", "abc"])
def test_the_recommended_point_seldom_fails(algorithm):
    problem = FunctionProblem(risky, 2, [(0, 8), (-1, 1)], noisy=True)
    true_rates = [max(0, minimize(problem, algorithm, budget=3_000, seed=seed).x[0] - 2) / 7 for seed in range(8)]
    assert max(true_rates) < 0.2 and np.median(true_rates) < 0.03


def test_failures_that_strike_anywhere_cost_no_accuracy_and_are_reported():
    for seed in range(6):
        draw = np.random.default_rng([seed, 7]).random
        problem = FunctionProblem(lambda x, draw=draw: np.nan if draw() < 0.2 else x @ x, 2, (-5, 5), noisy=True)
        with pytest.warns(UserWarning, match="gave no value in"):
            result = minimize(problem, "de", budget=4_000, seed=seed)
        assert result.x @ result.x < 0.1 and result.failure_rate == pytest.approx(0.2, abs=0.12)


@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_a_point_that_fails_meets_no_target(rate):
    draw = np.random.default_rng(0).random
    problem = FunctionProblem(lambda x: np.nan if draw() < rate else 0.0, 1, noisy=True)
    with warnings.catch_warnings(action="ignore"):
        assert minimize(problem, "random", budget=2_000, target=1, seed=0).stopped == "budget"


@pytest.mark.parametrize("algorithm", ["default", "pso"])
def test_a_noisy_constraint_is_kept_in_most_draws_but_not_at_any_price(algorithm):
    def excess(x, key):
        return x[0] - 3 + np.random.default_rng(key).normal(0, 0.4)

    problem = FunctionProblem(lambda x: x[0] - x[1] ** 2, 2, (-5, 5), noisy=True, maximize=True, constraints=excess)
    results = [minimize(problem, algorithm, budget=2_000, seed=seed) for seed in range(8)]
    assert all(result.feasible and result.constraints[0] <= 0 and result.x[0] < 3.05 for result in results)
    assert np.median([result.x[0] for result in results]) > 2


@pytest.mark.filterwarnings("ignore:result.x gave no value")
def test_backing_off_resumes_exactly_wherever_it_is_cut(tmp_path):
    run = {"problem": FunctionProblem(risky, 2, [(0, 8), (-1, 1)], noisy=True), "budget": 700, "seed": 0}
    resumed = minimize(**run, checkpoint=tmp_path / "run", callback=lambda _: True)
    while resumed.evaluations < 700:
        resumed = minimize(**run, checkpoint=tmp_path / "run", callback=lambda _: True)
    unbroken = minimize(**run)
    assert (resumed.f, resumed.x.tolist()) == (unbroken.f, unbroken.x.tolist())


@pytest.mark.parametrize("seed", range(8))
def test_a_point_that_nearly_always_fails_is_said_to(seed):
    draw = np.random.default_rng([seed, 3]).random
    problem = FunctionProblem(lambda x: np.nan if draw() < 0.95 else x @ x, 2, noisy=True)
    with pytest.warns(UserWarning, match="gave no value"):
        assert minimize(problem, "de", budget=150, seed=seed).failure_rate >= 0.5


@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinite_draw_is_a_failure_and_stays_out_of_the_mean(sign):
    draw = np.random.default_rng(0).random
    problem = FunctionProblem(lambda x: sign * (np.inf if draw() < 0.2 else 3.0), 1, noisy=True, maximize=sign < 0)
    with pytest.warns(UserWarning, match="gave no value"):
        assert minimize(problem, "random", budget=2_000, seed=0).f == 3 * sign


def test_a_gradient_alone_may_take_the_key():
    keys = set()

    class Minibatch(metanet.Problem):
        noisy = True

        def evaluate(self, candidates):
            return (candidates**2).sum(axis=1)

        def gradient(self, x, key):
            keys.add(key)
            return x @ x, 2 * x

    minimize(Minibatch(2), "backprop", budget=500, seed=0)
    assert len(keys) >= 4


def test_noise_that_is_declared_too_late_for_the_key_is_refused():
    problem = FunctionProblem(lambda x, key=0: 0, 2)
    problem.noisy = True
    with pytest.raises(MetanetError, match="constructor"):
        minimize(problem, "de")
