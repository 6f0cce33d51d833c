from dataclasses import dataclass

import numpy as np
import pytest

import metanet
from metanet import FunctionProblem, MetanetError, NeuralNetProblem, minimize
from metanet_portfolio import portfolio


@dataclass
class Scripted(metanet.AskTell):
    """Its points are (label, value), where the value starts at `first` and falls by `gain` each time."""

    label: int = 0
    first: float = 0.0
    gain: float = 0.0

    def ask(self):
        return [[self.label, self.first - self.gain * self.told]]

    def tell(self, x, f):
        pass


def turns(*parts, budget, **settings):
    labels = []
    problem = FunctionProblem(lambda x: labels.append(int(x[0])) or x[1], 2)
    minimize(problem, portfolio(*parts, interval=1, **settings), budget=budget, seed=0)
    return labels


def test_turns_by_hand():
    # Part 0 always pays, and is charged 0.3·spent / 2: 0.15, 0.3 ... Part 1 never does, and is charged 1.3·spent.
    labels = turns(Scripted(0, gain=1), Scripted(1, first=5), budget=22, favour=2, memory=0.3)
    assert labels == [0, 1, *[0] * 8, 1, *[0] * 9, 1, 0]


def test_shares_hold_while_nothing_pays():
    labels = turns(Scripted(0), Scripted(1), Scripted(2), budget=600, shares=[1, 2, 3], favour=1)
    assert np.bincount(labels) == pytest.approx([100, 200, 300], abs=2)


def test_a_part_that_creeps_is_overtaken_by_one_that_starts_behind():
    labels = turns(Scripted(0, gain=1e-9), Scripted(1, first=10, gain=1), budget=1000)
    assert labels[-500:].count(1) > 450


def test_a_part_that_only_pays_at_its_end_gets_its_whole_horizon(started):
    search, _ = started(portfolio(Scripted(0), Scripted(1, first=1), shares=[3, 1], interval=1), lambda x: x[1], dim=2)
    search.advance(1000)
    assert search.parts[1].told == pytest.approx(search.parts[1].horizon, abs=2)


def test_shares_must_match_the_parts():
    with pytest.raises(MetanetError, match="each of 2 parts"):
        metanet.get("portfolio(de, pso, shares=[1])")


def test_the_default_takes_no_parts():
    with pytest.raises(MetanetError, match="portfolio"):
        metanet.get("default(de)")


ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
ONE_FOR_EACH_PART = {
    "bfgs": (lambda z: (z @ ROTATION) ** 2 @ np.logspace(0, 6, 6), 900),
    "brent_step": (lambda z: (z**2 + 20 * np.sin(np.pi * z) ** 2).sum(axis=1), 6000),
    "cma_es": (lambda z: np.floor(abs(z @ ROTATION) * 1e3).max(axis=1), 6000),
}


@pytest.mark.parametrize("part", ONE_FOR_EACH_PART)
def test_the_default_solves_what_only_one_of_its_parts_can(part):
    function, budget = ONE_FOR_EACH_PART[part]
    problem = FunctionProblem(lambda x: function(x - np.linspace(-3, 2, 6)), 6, (-5, 5), vectorized=True)
    result = minimize(problem, "default", budget=budget, seed=0, target=1e-7)
    assert result.f <= 1e-7
    assert result.history.part.iloc[-1].endswith(part)


@pytest.mark.parametrize("budget", [1, 7, 400])
def test_the_default_runs_on_every_kind_of_problem(make_data, budget):
    problems = [
        FunctionProblem(lambda x: float(x @ x), 1),
        FunctionProblem(lambda x: float(x @ x), 3000),
        FunctionProblem(lambda x: float(x @ x), 3000, gradient=lambda x: 2 * x),
        FunctionProblem(lambda x: float(x @ x), 3, residuals=lambda x: x),
        metanet.get_problem("rosenbrock"),
        FunctionProblem(lambda x: float(x @ x), 2, (-5, 5), gradient=lambda x: 2 * x, integers=[0]),
        FunctionProblem(lambda x: float(x @ x), 1, (-5, 5), gradient=lambda x: 2 * x, constraints=lambda x: 1 - x),
        FunctionProblem(lambda x: float(x @ x), 2, noisy=True),
        FunctionProblem(lambda x: float(x @ x), 40, noisy=True),
        NeuralNetProblem(make_data(), 3),
        NeuralNetProblem(make_data(), 3, loss="error"),
        metanet.SimulatedProblem((2, 2, 1), lambda network: float(network(np.ones(2)).sum())),
    ]
    for problem in problems:
        assert minimize(problem, "default", budget=budget, seed=0).evaluations == budget


@pytest.mark.parametrize(("name", "best"), [("pressure_vessel", 6059.714335), ("spring", 0.012665233)])
def test_the_default_finds_the_best_known_design(name, best):
    assert np.median([minimize(name, budget=20_000, seed=seed).f for seed in range(3)]) == pytest.approx(best, rel=1e-5)


def test_the_default_follows_an_equality():
    problem = FunctionProblem(
        lambda x: (x**2).sum(axis=1), 3, (-5, 5), vectorized=True, constraints=lambda x: abs(x.sum(axis=1) - 1) - 1e-4
    )
    assert max(minimize(problem, budget=5000, seed=seed).f for seed in range(8)) < 0.34


@pytest.mark.parametrize("bounds", [None, (0, None)])
def test_the_default_finds_a_far_optimum_under_noise(bounds):
    noise = np.random.default_rng(0)
    problem = FunctionProblem(
        lambda x: ((x - 100) ** 2).sum(axis=1) + noise.normal(size=len(x)), 30, bounds, vectorized=True, noisy=True
    )
    assert abs(minimize(problem, seed=0).x - 100).max() < 1


def test_the_default_beats_random_search_with_too_few_evaluations_for_a_sweep():
    problem = FunctionProblem(lambda x: ((x - 1.5) ** 2).sum(axis=1), 200, (-5, 5), vectorized=True)
    assert minimize(problem, budget=300, seed=0).f < minimize(problem, "random", budget=300, seed=0).f


def test_the_default_by_name_takes_several_objectives():
    problem = FunctionProblem(lambda x: (x[0], 1 - x[0]), 1, (0, 1), objectives=2)
    assert len(minimize(problem, "default", budget=200, seed=0).front.x) > 20
