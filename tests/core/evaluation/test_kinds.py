"""Searches written for a plain function gain integers, choices, constraints, noise and `maximize` with no edit."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import metanet
from metanet import Choice, FunctionProblem, Integer, Real, minimize
from metanet.testing.probes import outcome


@dataclass
class AroundTheBest(metanet.AskTell):
    """The manual's first example. Its step of 0.1 would never cross a flat step of plain rounding."""

    def ask(self):
        return self.rng.normal(self.best.x, 0.1, (20, self.problem.dim))

    def tell(self, x, f):
        self.keep_best(x, f)


@dataclass
class Followers(metanet.PopulationSearch):
    def setup(self):
        self.scatter(20)

    def ask(self):
        spread = self.x - self.rng.permutation(self.x)
        return self.x + 0.5 * (self.best.x - self.x) + spread * self.rng.normal(size=self.x.shape)

    def cutoff(self):
        return self.f

    def tell(self, x, f):
        self.keep_better(x, f)


def climb(trial, accept, reset, cache, n, rng, x, f, step):
    for _ in range(n):
        index = int(rng.random() * x.shape[1])
        if trial(cache, 0, index, x[0, index] + step * rng.standard_normal()) < f[0]:
            accept(cache)


@dataclass
class Climber(metanet.MoveSearch):
    def setup(self):
        self.scatter(1)

    def search(self, n):
        self.moves.run(climb, n, self.rng, self.x, self.f, 0.5)


@dataclass
class Averager(metanet.AskTell):
    """Uses values as numbers: a huge penalty would overflow its squares, and drown the differences that matter."""

    def setup(self):
        self.centre = self.best.x.copy()

    def ask(self):
        return self.rng.normal(self.centre, 0.5 * 0.02 ** (self.told / self.horizon), (20, self.problem.dim))

    def tell(self, x, f):
        weights = np.exp(-3 * (f - f.min()) / (f.std() + 1e-300))
        self.centre = weights @ x / weights.sum()


OLD = [AroundTheBest, Followers, Climber, Averager, "annealing", "abc", "chain(pso, hill_climb)", "islands(de, cma_es)"]
CENTRE = np.array([3.0, -2.0, 1.3, 0.7])


def bowl(x):
    return float((x - CENTRE) @ (x - CENTRE))


def tuned(units, rate, kind):
    assert type(units) is int and 1 <= units <= 12 and type(rate) is float and 1e-4 <= rate <= 1
    return (units - 9) ** 2 + (np.log10(rate) + 3) ** 2 + {"a": 2, "b": 3, None: 1, "d": 0}[kind]


SPACE = {"units": Integer(1, 12), "rate": Real(1e-4, 1, log=True), "kind": Choice(["a", "b", None, "d"])}


@pytest.mark.parametrize("algorithm", OLD)
def test_integers(algorithm):
    seen = []
    problem = FunctionProblem(lambda x: seen.append(x) or bowl(x), 4, (-5.5, 5.5), integers=[0, 1])
    result = minimize(problem, algorithm, budget=2_000, seed=0)
    assert list(result.x[:2]) == [3, -2] and result.f == bowl(result.x) < 0.05
    assert set(np.ravel(np.array(seen)[:, :2])) <= set(range(-5, 6))


@pytest.mark.parametrize("goal", [-9, 9])
def test_a_colony_that_agrees_on_a_whole_number_moves_either_way(goal):
    problem = FunctionProblem(lambda x: abs(x - goal).sum(), 2, integers=[0, 1])
    assert minimize(problem, "uabc", budget=1_500, seed=0).f == 0


@pytest.mark.parametrize("algorithm", OLD)
def test_a_space(algorithm):
    result = minimize(FunctionProblem(tuned, space=SPACE), algorithm, budget=2_000, seed=0)
    assert result.settings == {"units": 9, "rate": pytest.approx(1e-3, rel=0.3), "kind": "d"}
    assert result.f == tuned(**result.settings)


@pytest.mark.parametrize("algorithm", OLD)
def test_constraints_that_few_points_keep(algorithm):
    """Half a percent of the box is feasible, and the best of it is worth 2 (in units of 10⁶, beside an offset)."""

    def limits(x):
        return [x[0] - 2, -1 - x[1], *(abs(x) - 2.2)[2:], -x[0], x[1] - 1]

    problem = FunctionProblem(lambda x: 5e7 - 1e6 * bowl(x), 4, (-5, 5), constraints=limits, maximize=True)
    result = minimize(problem, algorithm, budget=3_000, seed=0)
    assert result.feasible and max(limits(result.x)) <= 0
    assert result.f == 5e7 - 1e6 * bowl(result.x) == result.history.best.iloc[-1] == result.population.f[0]
    assert bowl(result.x) < 2.5


@pytest.mark.parametrize("algorithm", OLD)
def test_noise(algorithm):
    rng = np.random.default_rng(0)
    problem = FunctionProblem(lambda x: bowl(x) + rng.normal(), 4, (-5, 5), noisy=True)
    result = minimize(problem, algorithm, budget=4_000, seed=0)
    assert bowl(result.x) < 1.5
    assert abs(result.f - bowl(result.x)) < 4 * result.standard_error < 0.6


@pytest.mark.parametrize("algorithm", ["de", "abc", "lbfgs", "memetic(pso, rprop)"])
def test_maximizing_is_minimizing_the_negative(algorithm):
    low = FunctionProblem(bowl, 4, (-5, 5), gradient=lambda x: 2 * (x - CENTRE))
    high = FunctionProblem(lambda x: -bowl(x), 4, (-5, 5), gradient=lambda x: 2 * (CENTRE - x), maximize=True)
    down, up = (minimize(p, algorithm, budget=3_000, seed=0, target=t) for p, t in ((low, 0.01), (high, -0.01)))
    assert up.stopped == "target" and (up.f, up.evaluations) == (-down.f, down.evaluations)
    assert np.array_equal(up.history.best, -down.history.best) and np.array_equal(up.population.f, -down.population.f)


def keyed(x, key):
    return bowl(x) + np.random.default_rng(key).normal(size=4) @ x


KINDS = {
    "space": lambda: FunctionProblem(tuned, space=SPACE, constraints=lambda units, rate, kind: units * rate - 0.005),
    "noise": lambda: FunctionProblem(keyed, 4, (-5, 5), noisy=True, integers=[0], constraints=lambda x: x[0] - 2),
    "front": lambda: FunctionProblem(
        lambda x: (bowl(x), x @ x), 4, (-5, 5), objectives=2, integers=[1], constraints=lambda x: x[0] - 2
    ),
}


@pytest.mark.parametrize(
    ("kind", "algorithm"),
    [
        *((kind, each) for kind in ("space", "noise") for each in ("de", "islands(abc, cma_es)", "memetic(pso)")),
        ("front", "islands(nsga2(size=20), nsga2(size=15))"),
    ],
)
@pytest.mark.filterwarnings("ignore:No feasible point")
def test_checkpoints_threads_and_executors_change_nothing(kind, algorithm, tmp_path):
    def run(**options):
        result = minimize(KINDS[kind](), algorithm, budget=700, seed=0, **options)
        return outcome(result), result.history.best.to_numpy().tobytes()

    whole = run()
    for stop in (1, 100, 660):
        run(checkpoint=tmp_path / "run", callback=lambda seen, stop=stop: seen.evaluations >= stop)
    assert run(checkpoint=tmp_path / "run") == whole
    assert run(threads=3) == whole
    with ThreadPoolExecutor(2) as executor:
        assert run(executor=executor) == whole
