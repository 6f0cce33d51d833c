import copy
from dataclasses import dataclass

import numpy as np
import pytest

import metanet
from metanet import Moves, NeuralNetProblem
from metanet.core.support import limits
from metanet.network.cached_moves import CachedMoves


def wander(trial, accept, reset, cache, n, rng, x, size, log):
    """Keeps half its moves, good or bad, so rounding error has every chance to build up."""
    for move in range(n):
        member, index = int(rng.random() * len(x)), int(rng.random() * x.shape[1])
        rare = 1e6 if rng.random() < 1e-3 else 1.0
        log[move % len(log)] = trial(cache, member, index, size * rare * rng.standard_normal())
        if rng.random() < 0.5 and (rare == 1.0 or size > 1):
            accept(cache)


def started(problem, kind=Moves.over, members=3):
    tracker = metanet.Tracker(problem, "test")
    tracker.allow(10**9)
    x = np.random.default_rng(0).uniform(-1, 1, (members, problem.dim))
    return kind(tracker, x, tracker.evaluate(x))


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(("classes", "loss"), [(3, "sse"), (3, "cross_entropy"), (0, "sse")])
@pytest.mark.parametrize("hidden", [0, 5, (4, 3), (3, 4, 2)])
def test_cached_values_agree_with_float64_after_a_million_moves(
    make_data, reference, activation, classes, loss, hidden
):
    problem = NeuralNetProblem(make_data(classes, 40, weighted=True), hidden, activation=activation, loss=loss, l2=0.01)
    moves, rng = started(problem), np.random.default_rng(0)
    assert isinstance(moves, CachedMoves)
    for count in (1, 50, 1000, 1_000_000):
        moves.run(wander, count, rng, moves.x, 1.0, np.zeros(1))
        np.testing.assert_allclose(moves.f, [reference.loss(problem, x) for x in moves.x], rtol=1e-4)
    assert moves.tracker.best.f == pytest.approx(reference.loss(problem, moves.tracker.best.x), rel=1e-4)


@pytest.mark.parametrize(
    ("classes", "loss", "activation"), [(3, "sse", "sigmoid"), (3, "cross_entropy", "tanh"), (0, "sse", "relu")]
)
def test_huge_weights_leave_no_error_behind(make_data, reference, classes, loss, activation):
    problem = NeuralNetProblem(make_data(classes, 40), 4, loss=loss, activation=activation)
    moves, rng = started(problem), np.random.default_rng(0)
    for _ in range(200):
        moves.run(wander, 500, rng, moves.x, 1.5, np.zeros(1))
        np.testing.assert_allclose(moves.f, [reference.loss(problem, x) for x in moves.x], rtol=1e-4)


@pytest.mark.parametrize("loss", ["sse", "error", "balanced_error", "f1", [[0, 1, 2], [5, 0.5, 1], [9, 1, 0]]])
@pytest.mark.parametrize(
    "options", [{}, {"activation": "step"}, {"bits": 3}, {"hidden": (4, 3), "bits": 2, "activation": "step"}]
)
def test_every_trial_agrees_with_whole_vector_scoring(make_data, loss, options):
    problem, logs = NeuralNetProblem(make_data(weighted=True), loss=loss, **options), np.zeros((2, 400))
    for kind, log in zip((Moves.over, Moves), logs, strict=True):
        moves = started(problem, kind)
        moves.run(wander, len(log), np.random.default_rng(0), moves.x, 1.0, log)
    np.testing.assert_allclose(*logs, rtol=1e-5)


@pytest.mark.parametrize("algorithm", ["abc(limit=5)", "uabc", "annealing", "hill_climb"])
def test_a_loop_takes_the_same_steps_compiled_and_interpreted(make_data, monkeypatch, algorithm):
    from metanet.network import cached_moves
    from metanet.network.kernels import one_weight

    def interpreted(loop, cache, n, state, signals):
        loop(one_weight.trial, one_weight.accept, one_weight.reset, cache, n, *state)

    problem = NeuralNetProblem(make_data())
    fast = metanet.minimize(problem, algorithm, budget=5000, seed=3)
    monkeypatch.setattr(cached_moves._LOOPS, "run", interpreted)
    slow = metanet.minimize(problem, algorithm, budget=5000, seed=3)
    np.testing.assert_array_equal(fast.population.x, slow.population.x)
    assert fast.f == slow.f


def test_past_the_cache_limit_the_same_search_takes_the_whole_vector_path(make_data, monkeypatch):
    problem = NeuralNetProblem(make_data())
    cached = metanet.minimize(problem, "abc", budget=300, seed=0)
    monkeypatch.setattr(limits, "MOVE_CACHE_BYTES", 1000)
    assert type(started(problem)) is Moves
    assert metanet.minimize(problem, "abc", budget=300, seed=0).f == pytest.approx(cached.f, rel=1e-5)


@pytest.mark.parametrize("loss", ["sse", "f1"])
def test_a_checkpoint_gives_the_cached_records_back_exactly(make_data, tmp_path, loss):
    problem = NeuralNetProblem(make_data(), (5, 3), loss=loss)
    whole = metanet.minimize(problem, "uabc", budget=90_000, seed=0)
    for budget in (7, 5001, 61_003, 90_000):
        resumed = metanet.minimize(copy.deepcopy(problem), "uabc", budget=budget, seed=0, checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(whole.population.x, resumed.population.x)
    assert whole.history.drop(columns="seconds").equals(resumed.history.drop(columns="seconds"))


def stray(trial, accept, reset, cache, n):
    trial(cache, 0, 10**9, 0.0)


def test_a_loop_that_strays_gets_an_error_and_not_a_crash(make_data):
    @dataclass
    class Stray(metanet.MoveSearch):
        def setup(self):
            self.scatter(1)

        def search(self, n):
            self.moves.run(stray, n)

    with pytest.raises(metanet.MetanetError, match="does not exist"):
        metanet.minimize(NeuralNetProblem(make_data()), Stray(), budget=5)
