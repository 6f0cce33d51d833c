import gc
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, Session, minimize


def bowl(points):
    return ((points - 1) ** 2).sum(axis=1)


def searches():
    return [thread for thread in threading.enumerate() if thread.name == "metanet-session"]


@pytest.mark.parametrize("spec", ["pso", "abc", "chain(cuckoo, islands(de, memetic(gcpso, hill_climb)))"])
def test_it_makes_the_search_that_minimize_makes(spec):
    options = {"budget": 1003, "seed": 0, "x0": [[0, 0, 0]]}
    session, told = Session(spec, 3, (-5, 5), **options), 0
    for points in session:
        session.tell(bowl(points))
        told += len(points)
    result, expected = session.result, minimize(FunctionProblem(bowl, 3, (-5, 5), vectorized=True), spec, **options)
    assert (told, result.evaluations, result.stopped, result.f) == (1003, 1003, "budget", expected.f)
    assert np.array_equal(result.population.x, expected.population.x)
    assert len(result.history) > 10
    assert pickle.loads(pickle.dumps(result)).f == result.f


def test_batches_are_whole_generations():
    session, sizes = Session("pso(particles=30)", 2, budget=100), []
    while not session.done:
        sizes.append(len(session.ask()))
        session.tell(bowl(session.ask()))
    assert sizes == [30, 30, 30, 10]


def test_stopping_early_keeps_the_best_and_frees_the_thread():
    before = searches()
    with Session("de", 2, seed=0) as session:
        values = bowl(session.ask())
        values[0] = np.nan
        session.tell(values)
        (thread,) = set(searches()) - set(before)
    thread.join(5)
    assert not thread.is_alive()
    assert (session.result.f, session.result.stopped) == (np.nanmin(values), "interrupted")
    with pytest.raises(MetanetError, match="is over"):
        session.ask()


def test_dropping_a_session_frees_its_thread():
    before, session = searches(), Session("de", 2)
    (thread,) = set(searches()) - set(before)
    del session
    gc.collect()
    thread.join(5)
    assert not thread.is_alive()


def test_an_open_session_does_not_hold_up_the_exit():
    subprocess.run([sys.executable, "-c", "import metanet; s = metanet.Session('random', 2)"], check=True, timeout=60)


def test_mistakes_are_named_and_can_be_put_right():
    session = Session("pso", 2, budget=40)
    with pytest.raises(MetanetError, match="no best point yet"):
        _ = session.result
    for wrong in ([1.0], [None] * 20):
        with pytest.raises(MetanetError, match="each of the 20 points"):
            session.tell(wrong)
    with pytest.raises(MetanetError, match="Call tell"):
        list(session)
    session.tell(np.arange(20))
    assert session.result.f == 0
    with pytest.raises(MetanetError, match="needs a gradient"):
        Session("lbfgs", 2)


def test_an_algorithms_exception_reaches_the_caller():
    class Faulty(metanet.AskTell):
        def ask(self):
            return np.zeros((1, 2))

        def tell(self, x, f):
            raise ZeroDivisionError

    session = Session(Faulty, 2)
    with pytest.raises(ZeroDivisionError):
        session.tell([4.0])
    assert session.done
    assert (session.result.f, session.result.stopped) == (4.0, "error")
