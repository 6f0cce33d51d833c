"""What a run reports is what the problem gives for that point, and checking that costs a call only in doubt."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize

LEVEL = {"now": 0.0}


def raised_bowl(x):
    return x @ x + LEVEL["now"]


class Bowl(metanet.Problem):
    calls = 0

    def evaluate(self, candidates):
        self.calls += len(candidates)
        return (candidates**2).sum(axis=1) + 1

    def gradient(self, x):
        return float(np.float32(x @ x + 1)), 2 * x


def test_an_inherited_gradient_that_ignores_a_new_evaluate_is_named():
    class Penalised(Bowl):
        def evaluate(self, candidates):
            return super().evaluate(candidates) + 10

    with pytest.raises(MetanetError, match=r"reported 1.0 .* gives 11.0.*Penalised.gradient") as caught:
        minimize(Penalised(3), "lbfgs", budget=50, seed=0)
    result = caught.value.result
    assert result.f == result.history.best.iloc[-1] == result.x @ result.x + 11


def test_rounding_in_a_gradients_value_is_corrected_with_one_call():
    problem = Bowl(3)
    result = minimize(problem, "backprop", budget=5, seed=0)
    assert problem.calls == 1 and result.f == (result.x**2).sum() + 1 != float(np.float32(result.f))


def test_after_ctrl_c_the_value_is_the_problems_own_too():
    class Interrupted(Bowl):
        def gradient(self, x):
            if x @ x < 1e-3:
                raise KeyboardInterrupt
            return x @ x, 2 * x

    with pytest.raises(KeyboardInterrupt) as caught:
        minimize(Interrupted(3), "rprop", seed=0)
    assert caught.value.result.f == pytest.approx(caught.value.result.x @ caught.value.result.x + 1)


@pytest.mark.parametrize("algorithm", ["de", "abc", "lbfgs", "chain(pso, memetic(de, lbfgs))"])
@pytest.mark.parametrize("threaded", [False, True])
def test_nothing_in_doubt_costs_no_call(algorithm, threaded):
    calls = []
    problem = FunctionProblem(lambda x: calls.append(x) or x @ x, 3, gradient=lambda x: 2 * x)
    with ThreadPoolExecutor(2) as pool:
        minimize(problem, algorithm, budget=400, seed=0, x0=[1, 1, 1], executor=pool if threaded else None)
    assert len(calls) == 400


@pytest.mark.parametrize("algorithm", ["de", "hill_climb"])
def test_workers_with_older_data_are_named(algorithm, monkeypatch):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        run = {"problem": FunctionProblem(raised_bowl, 2), "algorithm": algorithm, "budget": 150, "executor": pool}
        assert minimize(**run).f < 1
        monkeypatch.setitem(LEVEL, "now", 5.0)
        with pytest.raises(MetanetError, match="executor's workers") as caught:
            minimize(**run)
    assert caught.value.result.f == raised_bowl(caught.value.result.x)


def test_noise_that_was_not_declared_is_no_mismatch():
    draw = np.random.default_rng(0).normal

    class Rough(Bowl):
        def evaluate(self, candidates):
            return super().evaluate(candidates) + draw(size=len(candidates))

    assert minimize(Rough(3), "lbfgs", budget=50, seed=0).f == pytest.approx(1)


def test_residuals_stand_in_for_the_function_only_where_they_add_up_to_it():
    def run(function):
        calls = []
        problem = FunctionProblem(lambda x: calls.append(x) or function(x), 2, (-5, 5), residuals=lambda x: x - [1, 2])
        result = minimize(problem, "lm", budget=60, seed=0, x0=[4, 4])
        assert result.f == function(result.x)
        return len(calls)

    def squares(x):
        return ((x - [1, 2]) ** 2).sum()

    assert run(squares) == 3  # The warm start, the first residuals, and the check at the end.
    assert run(lambda x: squares(x) / 2) == 60
    with pytest.raises(MetanetError, match="residuals="):
        run(lambda x: squares(x) + (x[0] < 2))


def test_one_run_learns_nothing_about_the_residuals_from_another():
    problem = FunctionProblem(lambda x: (x - 1) @ (x - 1) + max(0, x[0] - 2), 2, residuals=lambda x: x - 1)
    first = minimize(problem, "lm", budget=9, seed=0, x0=[9, 0]).history.best
    minimize(problem, "lm", budget=9, seed=0, x0=[0, 0])
    assert minimize(problem, "lm", budget=9, seed=0, x0=[9, 0]).history.best.equals(first)


def test_ctrl_c_during_the_check_is_raised_with_the_result():
    class Slow(Bowl):
        def evaluate(self, candidates):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        minimize(Slow(3), "lbfgs", budget=50, seed=0)
    assert caught.value.result.evaluations == 50


def test_a_session_is_not_asked_for_a_check():
    class Offers(metanet.AskTell):
        def ask(self):
            return self.rng.normal(size=(5, 2))

        def tell(self, x, f):
            self.problem.offer(np.zeros(2), 0.0)

    session = metanet.Session(Offers, 2, budget=20)
    for points in session:
        session.tell((points**2).sum(axis=1))
    assert session.result.f == 0


@pytest.mark.parametrize("shared", [False, True])
def test_threads_that_spoil_what_the_constraints_read_are_named(shared):
    state = SimpleNamespace() if shared else threading.local()

    def simulate(x):
        state.total = x.sum()
        time.sleep(0.001)  # Meanwhile, the other thread writes its own total.
        return x @ x

    problem = FunctionProblem(simulate, 2, (-5, 5), constraints=lambda x: 3 - state.total)
    with ThreadPoolExecutor(2) as pool, pytest.raises(MetanetError, match="threads") if shared else nullcontext():
        result = minimize(problem, "de", budget=600, seed=0, executor=pool)
        assert result.constraints[0] == 3 - result.x.sum()


def test_constraints_of_the_point_alone_cost_no_call_on_threads():
    calls = []
    problem = FunctionProblem(lambda x: calls.append(x) or x @ x, 2, constraints=np.sum)
    minimize(problem, "de", budget=200, seed=0, threads=2)
    assert len(calls) == 200
