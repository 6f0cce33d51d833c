from itertools import product

import numpy as np
import pytest
from scipy import stats

from metanet import FunctionProblem, minimize
from metanet_lshade import kernels


def test_a_generation_by_hand(started):
    search, seen = started("lshade(size=6, greed=0.3)", dim=400, horizon=10**6)
    search.advance(6)
    members, before = search.x.copy(), search.f.copy()
    search.advance(6)
    trials, (scales, crossovers) = np.array(seen[6:]), search.rates.T
    for index, (own, trial) in enumerate(zip(members, trials, strict=True)):
        crossed, others = trial != own, np.delete(members, index, axis=0)
        choices = product(members[before.argsort()[:2]], others, others)
        mutants = [own + scales[index] * (best - own + a - b) for best, a, b in choices if (a != b).any()]
        assert crossed.mean() == pytest.approx(crossovers[index], abs=0.08)
        assert any(np.allclose(trial[crossed], mutant[crossed]) for mutant in mutants)

    gains = np.maximum(before - (trials**2).sum(axis=1), 0)
    assert np.count_nonzero(gains) > 1
    assert search.remembered[0] == pytest.approx([gains @ rate**2 / (gains @ rate) for rate in (scales, crossovers)])
    assert (search.remembered[1:] == 0.5).all()
    assert np.array_equal(search.x, np.where(gains[:, None] > 0, trials, members))
    assert np.array_equal(search.beaten[: search.archived], members[gains > 0])


def test_rates_have_the_papers_distributions():
    rates = np.empty((20_000, 2))
    kernels.draw_rates(np.array([[0.2, 0.6]]), 7, rates)
    scales, crossovers = rates.T
    cauchy = stats.cauchy(0.2, 0.1)
    for edge in (0, 0.1, 0.3, 0.999):
        assert (scales > edge).mean() == pytest.approx(cauchy.sf(edge) / cauchy.sf(0), abs=0.01)
    assert scales.max() == 1
    assert stats.kstest(crossovers, stats.norm(0.6, 0.1).cdf).pvalue > 0.01


def test_a_crossover_rate_of_zero_is_terminal():
    slot, before, after = np.full(2, 0.5), np.ones(2), np.array([0.0, 2.0])
    for crossover in (0.0, 0.9):
        assert kernels.remember(before, after, np.array([[0.4, crossover], [0.7, 0.7]]), slot)
        assert slot == pytest.approx([0.4, kernels.TERMINAL])
    kernels.draw_rates(slot[None], 0, rates := np.empty((50, 2)))
    assert not rates[:, 1].any()


def test_the_population_shrinks_evenly_keeps_its_best_and_starts_afresh_past_the_budget(started):
    search, seen = started("lshade(size=104)", dim=30, horizon=4000)
    for size in (79, 54, 29, 4):
        search.advance(1000)
        assert len(search.f) == pytest.approx(size, abs=3)
        assert search.f.min() == pytest.approx(min(x @ x for x in seen[: search.told]))
    search.advance(300)
    assert len(search.f) > 90


def test_a_trial_that_crosses_a_bound_stops_short_of_it():
    seen = []
    minimize(FunctionProblem(lambda x: seen.append(x) or x.sum(), 4, (0, 1)), "lshade", budget=400, seed=0)
    assert 0 < np.min(seen) < 0.01


def test_it_solves_rastrigin():
    assert minimize("rastrigin(dim=10)", "lshade", budget=50_000, seed=0).f < 1e-8
