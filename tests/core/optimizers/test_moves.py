"""A one-weight loop that is compiled around a Python function acts as it would in Python."""

import gc
import signal
from dataclasses import dataclass

import numpy as np
import pytest

import metanet
from metanet import Choice, FunctionProblem, Integer, MetanetError, Real, minimize
from metanet.core.optimizers import moves
from metanet.testing.probes import outcome


def rough(x):
    value = np.nan if x[2] < -4 else np.float32(np.abs(x - 1.3).sum())
    x[:] = 1e9  # It has its own copy.
    return value


class Subclass(metanet.Problem):
    def evaluate(self, candidates):
        return (candidates**2).sum(axis=1)


SPACE = {"a": Real(1e-3, 1, log=True), "b": Integer(0, 9), "c": Choice([3, 1, 2])}
PROBLEMS = {
    "plain": FunctionProblem(rough, 4, (-5, 5)),
    "maximized": FunctionProblem(rough, 4, (-5, 5), maximize=True, integers=[0, 3]),
    "space": FunctionProblem(lambda a, b, c: a + abs(b - 4) + c, space=SPACE),
    "vectorized": FunctionProblem(lambda x: np.abs(x).sum(axis=1), 3, (0, None), vectorized=True),
    "subclass": Subclass(3),
}


@pytest.mark.parametrize("algorithm", ["abc(limit=5)", "annealing", "brent_step"])
@pytest.mark.parametrize("kind", PROBLEMS)
def test_it_makes_the_run_that_python_would(algorithm, kind, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(moves, "_INTERPRETED", 10**9)
        interpreted = minimize(PROBLEMS[kind], algorithm, budget=700, seed=0)
    in_python, trial = [], moves.Moves._trial
    monkeypatch.setattr(moves.Moves, "_trial", lambda *arguments: in_python.append(1) or trial(*arguments))
    assert outcome(minimize(PROBLEMS[kind], algorithm, budget=700, seed=0)) == outcome(interpreted)
    assert len(in_python) < 100


@pytest.mark.parametrize("error", [ValueError("mine"), StopIteration(), KeyboardInterrupt(), SystemExit(3)])
def test_an_error_comes_through_with_every_call_before_it(error, capfd):
    values = []

    def function(x):
        if len(values) == 1_234:
            values.append(np.inf)
            raise error
        values.append(x @ x)
        return values[-1]

    with pytest.raises(type(error)) as caught:
        minimize(FunctionProblem(function, 30), "uabc", seed=0)
    assert caught.value is error and caught.traceback[-1].name == "function"
    assert (error.result.evaluations, error.result.f, len(values)) == (1_234, min(values), 1_235)
    assert capfd.readouterr().err == ""


def test_a_value_that_is_no_number_is_named():
    calls = iter(range(999))
    with pytest.raises(MetanetError, match="must return real numbers, but returned None"):
        minimize(FunctionProblem(lambda x: None if next(calls) == 500 else 1, 2), "hill_climb")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize("kind", ["function", "network"])
def test_a_signal_at_any_moment_raises_cleanly(kind, make_data, capfd):
    problem = FunctionProblem(lambda x: x.item(0), 3) if kind == "function" else metanet.NeuralNetProblem(make_data())
    minimize(problem, "abc", budget=200)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    gc.disable()  # Python drops what is raised inside a collection's callbacks.
    try:
        for delay in np.linspace(1e-5, 1e-3, 400):
            waiting = [delay]

            def start_timer(progress, waiting=waiting):
                if progress.evaluations > 100 and waiting:
                    signal.setitimer(signal.ITIMER_REAL, waiting.pop())

            with pytest.raises(KeyboardInterrupt) as caught:
                minimize(problem, "abc", seconds=10, callback=start_timer)
            result = caught.value.result
            assert result.f == pytest.approx(problem.evaluate(result.x)[0], rel=1e-3) and result.seconds < 5
            assert signal.getsignal(signal.SIGALRM) is signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        gc.enable()
        signal.signal(signal.SIGALRM, before)
    assert capfd.readouterr().err == ""


def overspend(trial, accept, reset, cache, n, extra):
    for _ in range(n + extra):
        trial(cache, 0, 0, 0.5)


def test_a_loop_cannot_call_the_function_past_the_budget():
    @dataclass
    class Greedy(metanet.MoveSearch):
        def setup(self):
            self.scatter(1)

        def search(self, n):
            self.moves.run(overspend, n, 50 if self.problem.spent + n == 300 else 0)

    calls = []
    with pytest.raises(MetanetError, match="with 0 left"):
        minimize(FunctionProblem(lambda x: calls.append(x) or 0.0, 2), Greedy, budget=300)
    assert len(calls) == 300
