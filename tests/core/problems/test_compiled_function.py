"""A numba function is called from compiled code, and the run is the one that Python would have made."""

import pickle
from dataclasses import dataclass

import numba
import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, minimize
from metanet.testing.probes import outcome


@numba.njit
def bumpy(x):
    if x[0] > 90:
        raise OverflowError("too far")
    total = 0.0
    for value in x:
        total += (value - 1.3) * (value - 1.3) + abs(value % 1)
    x[1] = 1e9  # It has its own copy.
    return np.nan if x[2] < -4 else total


@numba.njit
def pair(x):
    return x[0] - x[1], x[1] * x[1] - 1


@pytest.mark.parametrize("algorithm", ["de", "abc(limit=5)", "islands(annealing, pso)"])
@pytest.mark.parametrize("options", [{}, {"maximize": True, "integers": [0, 3]}])
def test_it_is_never_called_from_python(algorithm, options, monkeypatch):
    slow = minimize(FunctionProblem(lambda x: bumpy(x), 4, (-5, 5), **options), algorithm, budget=900, seed=0)
    monkeypatch.delattr(FunctionProblem, "_value")
    for threads in (1, 2):
        fast = minimize(FunctionProblem(bumpy, 4, (-5, 5), **options), algorithm, budget=900, seed=0, threads=threads)
        assert outcome(fast) == outcome(slow)
    assert pickle.loads(pickle.dumps(fast)).f == fast.f


def test_several_objectives_and_constraints():
    fast, slow = (FunctionProblem(f, 2, (-2, 2), objectives=2, constraints=f) for f in (pair, pair.py_func))
    assert outcome(minimize(fast, budget=500, seed=0)) == outcome(minimize(slow, budget=500, seed=0))


@pytest.mark.parametrize("algorithm", ["de", "hill_climb"])
def test_its_error_comes_through_with_the_best_so_far(algorithm):
    caught = []
    for function in (bumpy, lambda x: bumpy(x)):
        problem = FunctionProblem(function, 4, (-100, 100), init_range=(0, 50), maximize=True)
        with pytest.raises(OverflowError, match="too far") as error:
            minimize(problem, algorithm, budget=5_000, seed=0)
        caught.append((error.value.result.f, error.value.result.evaluations))
    assert caught[0] == caught[1]


def test_a_wrong_count_of_numbers_is_named():
    with pytest.raises(MetanetError, match="give objectives=2"):
        minimize(FunctionProblem(pair, 2), "de")


def test_a_loop_that_numba_cannot_compile_still_runs():
    def loop(trial, accept, reset, cache, n, x, f):
        for _ in range(n):
            if trial(cache, 0, 0, eval("x[0, 0] / 2")) < f[0]:
                accept(cache)

    @dataclass
    class Halving(metanet.MoveSearch):
        def setup(self):
            self.scatter(1)

        def search(self, n):
            self.moves.run(loop, n, self.x, self.f)

    assert minimize(FunctionProblem(bumpy, 4, (2, 5)), Halving, budget=20, seed=0).x[0] == 2
