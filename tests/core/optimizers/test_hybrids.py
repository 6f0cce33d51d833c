from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet import FunctionProblem, chain, islands, memetic, minimize


@pytest.fixture
def marker():
    """Optimizers that evaluate only their own mark, and log what they receive."""
    log = []

    @dataclass
    class Marker(metanet.AskTell):
        mark: float = 0.0

        def ask(self):
            return np.full((3, self.problem.dim), self.mark)

        def tell(self, x, f):
            pass

        def adopt(self, population):
            log.append((self.mark, population.f.tolist()))

    Marker.log = log
    return Marker


def marks(hybrid, budget):
    seen = []
    result = minimize(FunctionProblem(lambda x: seen.append(x[0]) or x[0], 1), hybrid, budget=budget, seed=0)
    return seen, result


def test_a_chain_splits_the_budget_and_credits_each_stage(marker):
    seen, result = marks(chain(marker(3), marker(2), marker(1), shares=[1, 2, 7]), 1000)
    assert seen == [3] * 100 + [2] * 200 + [1] * 700
    assert [part[-2] for part in result.history.groupby("best").part.first()] == ["3", "2", "1"]


def test_a_chain_hands_over_the_whole_population(marker):
    values = []
    minimize(
        FunctionProblem(lambda x: values.append(x[0]) or x[0], 2), chain("de(size=12)", marker()), budget=24, seed=0
    )
    assert marker.log[0][1] == sorted(values[:12])


def test_islands_share_evenly_and_migrate_around_a_ring(marker):
    seen, _ = marks(islands(marker(1), marker(2), marker(3), interval=30), 120)
    assert [seen.count(mark) for mark in (1, 2, 3)] == [40, 40, 40]
    assert marker.log == [(1, [3]), (2, [1]), (3, [2])]


def test_a_memetic_search_refines_the_best_and_writes_it_back(marker):
    seen, _ = marks(memetic(marker(5), marker(2), interval=9, steps=6), 24)
    assert seen == [5] * 9 + [2] * 6 + [5] * 9
    assert marker.log == [(2, [5]), (5, [2])]


@given(st.lists(st.integers(1, 400), min_size=1, max_size=8))
def test_how_a_run_is_cut_up_changes_nothing(cuts):
    populations = []
    for pieces in (cuts, [sum(cuts)]):
        hybrid = metanet.get("chain(cuckoo, islands(memetic(gcpso, lbfgs, members=2), annealing, interval=70), abc)")
        tracker = metanet.Tracker(metanet.get_problem("rosenbrock(dim=3)"), "test")
        hybrid.start(tracker, np.random.default_rng(0), 1200)
        for n in pieces:
            hybrid.advance(n)
        assert tracker.evaluations == sum(cuts)
        populations.append(hybrid.population.x)
    np.testing.assert_array_equal(*populations)


def test_a_stage_never_clips_what_it_receives():
    problem = FunctionProblem(lambda x: float(((x - 50) ** 2).sum()), 2)
    assert minimize(problem, "abc", x0=[[49, 51], [50.5, 50.2]], budget=3000, seed=0).f < 0.1


def test_each_refined_member_is_written_back_and_not_an_earlier_ones_result(started):
    hybrid, _ = started("memetic(de(size=10), hill_climb, members=3, interval=10, steps=200)", dim=20)
    hybrid.advance(10)
    first = hybrid.population.f.min()
    hybrid.advance(601)
    assert (hybrid.population.f < first / 2).sum() == 3


@dataclass
class Restarts(metanet.Hybrid):
    """Starts its part afresh each turn, with twice the members."""

    def default_parts(self):
        return ["de(size=5)"]

    def plan(self):
        return 0, 100

    def exchange(self):
        self.restart(0, size=2 * self.parts[0].size)


def test_a_restarted_part_forgets_but_the_run_does_not(tmp_path):
    values = []
    problem = FunctionProblem(lambda x: values.append(float(x @ x)) or values[-1], 2)
    result = minimize(problem, Restarts, budget=310, seed=0)
    assert (result.f, len(result.population.f)) == (min(values), 11)
    assert sorted(result.population.f[1:]) == sorted(values[300:])
    assert set(result.history.part) == {"Restarts/de"}
    for budget in (150, 310):
        resumed = minimize(problem, Restarts, budget=budget, seed=0, checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(resumed.population.x, result.population.x)


def test_a_received_point_is_credited_to_its_finder(marker):
    _, result = marks(islands(marker(2), marker(1), interval=3), 200)
    assert result.history.part.iloc[-1].endswith("[2]")


@pytest.mark.parametrize("turn", [(2, 10), ([0, 0], 10), ([], 10), (0, 0), (0, 2.5)])
def test_a_plan_that_cannot_run_is_named(turn):
    class Muddled(metanet.Hybrid):
        def plan(self):
            return turn

    with pytest.raises(metanet.MetanetError, match=r"Muddled\.plan"):
        minimize("sphere", Muddled("de", "pso"), budget=50)
