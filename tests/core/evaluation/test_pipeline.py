"""The way of one batch through the pipeline."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet import FunctionProblem, MetanetError, minimize
from metanet.core.evaluation.domain import Domain
from metanet.core.evaluation.ranking import FeasibleFirst
from metanet.core.evaluation.rule import Rule


@given(st.integers(0, 999), st.booleans(), st.booleans(), st.lists(st.integers(0, 9), min_size=1, max_size=5))
def test_any_kind_of_problem_follows_the_same_steps(seed, maximize, constrained, sizes):
    def function(x):
        return np.nan if x[0] > 1.5 else x.sum()

    constraints = (lambda x: [x[1], -x[2] - 1]) if constrained else None
    problem = FunctionProblem(function, 3, (-2, 2), integers=[2], maximize=maximize, constraints=constraints)
    tracker, drawn = metanet.Tracker(problem, "test"), np.random.default_rng(seed).normal(0, 2, (sum(sizes), 3))
    legal = np.clip(drawn, -2, 2)
    legal[:, 2] = legal[:, 2].round()
    tracker.allow(len(drawn))
    scores = np.concatenate([tracker.evaluate(batch) for batch in np.split(drawn, np.cumsum(sizes)[:-1])])

    values = np.array([function(x) for x in legal])
    feasible = (legal[:, 1] <= 0) & (legal[:, 2] >= -1) if constrained else np.full(len(legal), True)
    expected = np.where(np.isnan(values), np.inf, -values if maximize else values)
    assert drawn.tolist() == legal.tolist() and tracker.evaluations == len(legal)
    assert scores[feasible].tolist() == expected[feasible].tolist()
    assert (scores[~feasible] > 100).all()
    if (expected[feasible] < np.inf).any():
        assert tracker.solution.x.tolist() == legal[feasible][expected[feasible].argmin()].tolist()
    with pytest.raises(MetanetError, match="asked for 1 evaluations with 0 left"):
        tracker.evaluate(np.zeros(3))


@given(st.integers(0, 999), st.integers(-9, 9))
def test_the_scale_keeps_the_order_of_values_and_violations(seed, exponent):
    rng, scale = np.random.default_rng(seed), FeasibleFirst(FunctionProblem(sum, 1), 8)
    table = rng.normal(size=(60, 2)) * 10.0 ** (exponent + rng.integers(-4, 5, (60, 2)))
    table[:, 1] = np.maximum(table[:, 1], 0)
    scale.calibrate(table[:8])
    scores, feasible = scale.table_scores(table), table[:, 1] == 0
    assert list(scores.argsort()) == list(np.lexsort(table.T))
    assert scale.values(scores) == pytest.approx(np.where(feasible, table[:, 0], np.inf), rel=1e-6, abs=0)


def test_each_constraints_own_number_is_kept():
    problem = FunctionProblem(np.sum, 2, (0, 5), constraints=[lambda x: [1 - x[0], 2 - x[1]], lambda x: x[0] - 4])
    tracker = metanet.Tracker(problem, "test")
    tracker.allow(2)
    batch = tracker.evaluate_batch([[0, 0], [5, 3]])
    assert batch.constraints.tolist() == [[1, 2, -4], [-4, -1, 1]] and batch.violations.tolist() == [3, 1]
    result = minimize(problem, "de", budget=500, seed=0)
    assert result.constraints.tolist() == [1 - result.x[0], 2 - result.x[1], result.x[0] - 4]


class Logging(FunctionProblem):
    def evaluate(self, candidates, **options):
        return super().evaluate(candidates, **options)


@pytest.mark.parametrize("algorithm", ["de", "hill_climb", "lbfgs", "lm"])
@pytest.mark.parametrize("kind", [FunctionProblem, Logging])
@pytest.mark.parametrize("noisy", [False, True])
def test_constraints_come_right_after_the_function_on_its_point_and_key(algorithm, kind, noisy):
    calls = []

    def logged(name, result):
        return lambda x, key=None: calls.append((name, x.tolist(), key)) or result(x)

    derivatives = {"gradient": logged("derivative", lambda x: 2 * x), "residuals": logged("derivative", lambda x: x)}
    problem = kind(logged("f", lambda x: x @ x), 2, constraints=logged("g", np.sum), noisy=noisy, **derivatives)
    minimize(problem, algorithm, budget=150, seed=0, x0=[-1, -1])
    places = [place for place, call in enumerate(calls) if call[0] == "f"]
    assert len(places) == 150 and all(calls[place + 1] == ("g", *calls[place][1:]) for place in places)
    assert all((key is not None) == noisy for _, _, key in calls)


@pytest.mark.parametrize("options", [{}, {"constraints": lambda x: x[0]}, {"maximize": True}, {"objectives": 2}])
def test_a_batch_that_is_cut_short_keeps_its_finished_calls(options):
    seen = []

    def function(x):
        if len(seen) == 133:
            raise KeyboardInterrupt
        seen.append(x)
        return [x @ x] * options.get("objectives", 1)

    with pytest.raises(KeyboardInterrupt) as caught:
        minimize(FunctionProblem(function, 2, **options), "nsga2", seed=0)
    allowed = [x @ x for x in seen if "constraints" not in options or x[0] <= 0]
    assert caught.value.result.evaluations == 133
    assert np.ravel(caught.value.result.f)[0] == (max if "maximize" in options else min)(allowed)


@pytest.mark.parametrize("way", ["class", "attribute"])
def test_maximize_counts_wherever_it_is_set(way):
    class Highest(FunctionProblem):
        maximize = way == "class"

    problem = Highest(lambda x: x[0], 1, (0, 1))
    if way == "attribute":
        problem.maximize = True
    assert minimize(problem, "random", budget=100, seed=0).f > 0.9


@pytest.mark.parametrize("objectives", [3, 6])
def test_a_hypervolume_scales_with_the_units(objectives):
    units = np.array([5e4, 0.02, 300, 12, 1, 0.5])[:objectives]
    front = metanet.Front(np.empty((1, 1)), 0.25 * units[None], FunctionProblem(sum, 1, objectives=objectives))
    assert front.hypervolume(units) == pytest.approx(np.prod(0.75 * units), rel=0.01)


@pytest.mark.parametrize("algorithm", ["cma_es", "de", "abc"])
@pytest.mark.parametrize("kind", [FunctionProblem, Logging])
def test_a_stop_iteration_from_the_function_is_an_error_like_any_other(algorithm, kind):
    supply = iter(range(44))
    with pytest.raises(StopIteration) as caught:
        minimize(kind(lambda x: next(supply), 3), algorithm, budget=200, seed=0)
    assert caught.value.result.evaluations <= 44


def test_a_worker_may_reuse_the_array_that_it_returns():
    local = threading.local()

    def objectives(x):
        buffer = vars(local).setdefault("buffer", np.empty(2))
        buffer[:] = x @ x, (x - 1) @ (x - 1)
        return buffer

    with ThreadPoolExecutor(2) as pool:
        front = minimize(FunctionProblem(objectives, 2, objectives=2), budget=300, seed=0, executor=pool).front
    assert front.f.tolist() == [objectives(x).tolist() for x in front.x]


@pytest.mark.parametrize("algorithm", ["de", "abc", "annealing", "bfgs", "chain(pso, hill_climb)"])
def test_a_new_kind_of_variable_needs_only_a_rule(algorithm, monkeypatch):
    class Permutation(Rule):
        fault = "is no permutation"

        def repair(self, points):
            points[:] = points.argsort(axis=1).argsort(axis=1)

    seen = []
    monkeypatch.setattr("metanet.core.evaluation.pipeline.domain_for", lambda problem: Domain(problem, [Permutation()]))
    problem = FunctionProblem(lambda x: seen.append(x) or abs(x - [3, 0, 2, 1]).sum(), 4, (0, 3))
    result = minimize(problem, algorithm, budget=400, seed=0)
    assert all(sorted(x) == [0, 1, 2, 3] for x in [*seen, result.x])
