import copy
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet import MetanetError, NeuralNetProblem

TASKS = [(3, "sse"), (3, "cross_entropy"), (0, "sse")]
DEPTHS = [0, 5, (7, 4), (3, 13, 2)]


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "step"])
@pytest.mark.parametrize(("classes", "loss"), TASKS)
def test_whole_vectors_agree_with_float64(make_data, reference, activation, classes, loss):
    for hidden in DEPTHS:
        problem = NeuralNetProblem(make_data(classes, weighted=hidden == 5), hidden, activation=activation, loss=loss)
        points = np.random.default_rng(0).normal(size=(4, problem.dim)) * [[0.01], [0.3], [1], [10]]
        expected = [reference.loss(problem, point) for point in points]
        np.testing.assert_allclose(problem.evaluate(points), expected, rtol=1e-5)


@given(
    rows=st.integers(2, 100),
    hidden=st.lists(st.integers(1, 14), max_size=2),
    classes=st.integers(2, 8),
    count=st.integers(1, 70),
)
def test_any_shape_agrees_and_a_value_ignores_its_batch(make_data, reference, rows, hidden, classes, count):
    problem = NeuralNetProblem(make_data(classes, rows), hidden, l1=0.1, l2=0.2)
    points = np.random.default_rng(rows).normal(size=(count, problem.dim))
    values = problem.evaluate(points)
    assert values[-1] == problem.evaluate(points[-1])[0] == pytest.approx(reference.loss(problem, points[-1]), rel=1e-5)


@pytest.mark.parametrize("loss", ["sse", "cross_entropy"])
def test_a_nearly_perfect_fit_keeps_its_relative_accuracy(reference, loss):
    x = np.repeat([[-1.0], [1.0]], 20, axis=0)
    problem = NeuralNetProblem(metanet.Dataset.from_arrays(x, (x[:, 0] > 0) * 1, task="classification"), 0, loss=loss)
    weights = np.array([-11.0, 0, 11, 0])
    assert problem.evaluate(weights)[0] == pytest.approx(reference.loss(problem, weights), rel=1e-4, abs=0)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(("classes", "loss"), TASKS)
def test_huge_weights_give_a_finite_loss(make_data, activation, classes, loss):
    for hidden in [*DEPTHS, (9,) * 8]:
        problem = NeuralNetProblem(make_data(classes), hidden, activation=activation, loss=loss)
        assert np.isfinite(problem.evaluate(np.random.default_rng(0).choice([-1e6, 1e6], (5, problem.dim)))).all()


def test_a_nan_weight_gives_nan(make_data):
    problem = NeuralNetProblem(make_data())
    points = np.zeros((2, problem.dim))
    points[0, 6] = np.nan  # from the input that is always zero, which the kernel skips
    assert np.isnan(problem.evaluate(points)).tolist() == [True, False]


@pytest.mark.parametrize("loss", ["sse", "cross_entropy", "error", "f1"])
@given(seed=st.integers(0, 1000))
def test_a_cutoff_changes_only_losers(make_data, loss, seed):
    problem, rng = NeuralNetProblem(make_data(rows=300), loss=loss), np.random.default_rng(seed)
    points = rng.normal(size=(20, problem.dim))
    values = problem.evaluate(points)
    cutoff = values * rng.choice([0.2, 1 - 1e-12, 1, 1.5], 20)
    np.testing.assert_array_equal(problem.evaluate(points, cutoff), np.where(values > cutoff, np.inf, values))


@pytest.mark.parametrize("algorithm", ["pso", "gcpso", "de", "cuckoo", "cuckoo_yang", "random"])
def test_the_search_is_the_same_with_and_without_cutoffs(make_data, algorithm):
    problem = NeuralNetProblem(make_data(rows=300))
    thorough = copy.copy(problem)
    thorough.uses_cutoff = False
    quick, full = (metanet.minimize(each, algorithm, budget=3000, seed=1) for each in (problem, thorough))
    assert quick.history.drop(columns="seconds").equals(full.history.drop(columns="seconds"))
    np.testing.assert_array_equal(quick.population.x, full.population.x)


@pytest.mark.parametrize(
    ("algorithm", "loss"),
    [
        ("pso", "sse"),
        ("cuckoo_yang", "balanced_error"),
        ("lbfgs", "cross_entropy"),
        ("islands(abc, de, cuckoo)", "sse"),
    ],
)
def test_the_number_of_threads_changes_nothing(make_data, algorithm, loss):
    problem = NeuralNetProblem(make_data(rows=4000), 24, loss=loss)
    one, *more = (metanet.minimize(problem, algorithm, budget=900, seed=0, threads=threads) for threads in (1, 2, 5))
    for other in more:
        np.testing.assert_array_equal(one.population.x, other.population.x)
        assert one.history.drop(columns="seconds").equals(other.history.drop(columns="seconds"))


def test_a_spawned_process_gives_the_same_result(make_data):
    problem, run = NeuralNetProblem(make_data(), 3), {"algorithm": "chain(pso, uabc)", "budget": 500, "seed": 0}
    here = metanet.minimize(problem, **run)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        there = pool.submit(metanet.minimize, problem, **run).result()
        shared = metanet.minimize("rastrigin", "de", budget=100, seed=0, executor=pool)
    np.testing.assert_array_equal(here.x, there.x)
    assert here.model.evaluate(problem.data.test) == there.model.evaluate(problem.data.test)
    assert shared.f == metanet.minimize("rastrigin", "de", budget=100, seed=0).f


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(("classes", "loss"), TASKS)
def test_gradients_match_finite_differences(make_data, reference, activation, classes, loss):
    for hidden, rows in [(0, 40), (5, 2100), ((4, 3), 70)]:
        data = make_data(classes, rows, weighted=True)
        problem = NeuralNetProblem(data, hidden, activation=activation, loss=loss, l1=0.1, l2=0.2)
        x = np.random.default_rng(1).normal(size=problem.dim)
        slopes = [
            (reference.loss(problem, x + h) - reference.loss(problem, x - h)) / 2e-7 for h in 1e-7 * np.eye(len(x))
        ]
        value, gradient = problem.gradient(x)
        assert value == pytest.approx(reference.loss(problem, x), rel=1e-5)
        np.testing.assert_allclose(gradient, slopes, atol=1e-5 * np.abs(slopes).max(), rtol=1e-4)


@pytest.mark.parametrize("classes", [0, 3])
def test_normal_equations_match_a_numerical_jacobian(make_data, reference, classes):
    problem = NeuralNetProblem(make_data(classes, 50, weighted=True), (4, 3), activation="tanh")
    train, x = problem.data.train, np.random.default_rng(0).normal(size=problem.dim)

    def residuals(weights):
        sums = reference.sums(problem, weights)
        errors = 1 / (1 + np.exp(-sums)) - np.eye(3)[train.y] if classes else sums - train.y
        return (errors * np.sqrt(train.weight)[:, None]).ravel()

    jacobian = np.array([(residuals(x + h) - residuals(x - h)) / 2e-6 for h in 1e-6 * np.eye(len(x))]).T
    _, curvature, pull = problem.normal_equations(x)
    np.testing.assert_allclose(curvature, jacobian.T @ jacobian, atol=1e-3)
    np.testing.assert_allclose(pull, jacobian.T @ residuals(x), atol=1e-3)


def test_an_online_epoch_steps_down_each_rows_own_gradient(make_data):
    from dataclasses import replace

    data = make_data(rows=40)
    problem, order = NeuralNetProblem(data, 3), [39, 2, 17]
    x = expected = np.random.default_rng(0).normal(size=problem.dim)
    for row in order:
        expected = (
            expected - 0.5 * NeuralNetProblem(replace(data, train=data.train.take([row])), 3).gradient(expected)[1]
        )
    np.testing.assert_allclose(problem.online_epoch(x, 0.5, order), expected, atol=1e-5)


@pytest.mark.parametrize(("task", "score"), [("classification", "error_pct"), ("regression", "rmse")])
def test_the_model_is_the_network_that_did_best_on_validation(make_data, task, score):
    rows = make_data(rows=40)
    pairs = [(split.x, split.y) for split in (rows.train, rows.validation)]
    data = metanet.Dataset.from_arrays(*pairs[0], validation=pairs[1], task=task)
    result = metanet.minimize(NeuralNetProblem(data, 12), "uabc", budget=300_000, seed=0)
    assert result.validation == result.history.validation.min() < result.history.validation.iloc[0]
    assert result.model.evaluate(data.validation)[score] == pytest.approx(result.validation, rel=1e-5)
    assert not np.array_equal(result.chosen, result.x)


def test_a_default_run_stops_for_over_fitting_but_not_on_a_flat_start(make_data):
    """About one seed in six never clearly over-fits."""
    problem = NeuralNetProblem(make_data(rows=60), 12)
    runs = (metanet.minimize(problem, "uabc(init_range=1e-5)", seed=seed) for seed in range(1, 5))
    result = next(run for run in runs if run.stopped == "over-fitting")
    assert result.validation < 0.6 * result.history.validation.iloc[:5].min()


@pytest.mark.parametrize(("name", "limit"), [("thyroid1", 3), ("heart1", 24), ("horse1", 35), ("soybean1", 16)])
def test_uabc_learns_the_published_sets(shared_data, name, limit):
    """The limits leave room for another processor's rounding, which is as good as another seed."""
    errors = [metanet.train(name, "uabc", hidden=6, seed=seed).report["test"]["error_pct"] for seed in range(3)]
    assert np.mean(errors) <= limit


def test_a_copy_scores_alike_after_the_original_is_gone(make_data):
    problem = NeuralNetProblem(make_data())
    x = np.ones(problem.dim)
    expected, twin = problem.evaluate(x), pickle.loads(pickle.dumps(problem))
    del problem
    assert twin.evaluate(x) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": -1}, "hidden must be"),
        ({"hidden": "6"}, "hidden must be"),
        ({"hidden": 10**11}, "would need .* GB"),
        ({"activation": "sigmod"}, "Did you mean 'sigmoid'"),
        ({"loss": "crossentropy"}, "Did you mean 'cross_entropy'"),
        ({"loss": [[0, 1], [1, 0]]}, "must be 3 by 3"),
        ({"bits": 9}, "nearest valid value is 8"),
        ({"l2": -1}, "l2=-1 is out of range"),
    ],
)
def test_mistakes_are_named(make_data, options, message):
    with pytest.raises(MetanetError, match=message):
        NeuralNetProblem(make_data(), **options)
