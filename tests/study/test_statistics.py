import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import metanet
from metanet.study.statistics import (
    LEVEL,
    MeanRanks,
    holm,
    pairwise,
    pairwise_on_splits,
    rank_across,
    runs_needed,
    sets_needed,
    signed_rank_test,
    t_test,
)
from metanet.study.verdicts import _across_sets

samples = st.lists(st.integers(0, 6), min_size=1, max_size=9).map(np.array)


def test_mann_whitney_matches_shiers_example():
    # R. Shier's diabetes example, as quoted in SciPy's manual for mannwhitneyu: U = 3 and p = 0.11.
    (pair,) = pairwise({"males": np.array([19, 22, 16, 29, 24]), "females": np.array([20, 11, 17, 12])}).itertuples()
    assert pair.a12 == pytest.approx(3 / 20)
    assert pair.p == pytest.approx(0.11, abs=0.005)


def test_wilcoxon_matches_the_corn_example():
    # Wilcoxon's own, as quoted in SciPy's manual for wilcoxon.
    gaps = [6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75]
    (pair,) = rank_across(pd.DataFrame({"crossed": gaps, "selfed": 0}), same_unit=True).pairs.itertuples()
    assert (pair.first, pair.differ) == ("selfed", True)
    assert pair.p == pytest.approx(0.041259765625)


def test_friedman_matches_wavemetrics_example():
    # From Igor Pro's manual for StatsFriedmanTest, which gives the ranks and a statistic of 9.24.
    blocks = [
        [7.34, 10.6, 9.48, 9.15],
        [7, 9.5, 9, 6.17],
        [6.5, 12.81, 10.7, 11.35],
        [4.73, 12.55, 13.24, 5.7],
        [6.51, 10.1, 15.7, 14.22],
    ]
    ranking = rank_across(pd.DataFrame(blocks), same_unit=False)
    assert ranking.ranks.to_dict() == pytest.approx({0: 1.2, 1: 3.4, 2: 3.2, 3: 2.2})
    assert ranking.friedman == pytest.approx(stats.chi2.sf(9.24, 3))


def test_holm_steps_down_and_skips_tests_that_were_not_made():
    # Sorted, they are multiplied by 4, 3, 2 and 1, and may never fall.
    assert holm([0.01, 0.04, np.nan, 0.03, 0.005]) == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)
    assert list(holm([0.6, 0.7])) == [1, 1]


def test_t_test_is_students():
    a, b = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 8))
    assert t_test(a, b[:5]) == pytest.approx(stats.ttest_ind(a, b[:5]).pvalue)
    assert (t_test([1, 1], [1, 1]), t_test([1, 1], [2, 2])) == (1, 0)
    assert np.isnan(t_test([1], [2, 3]))


@given(samples, samples)
def test_a12_counts_wins_and_half_of_the_ties(a, b):
    (pair,) = pairwise({"a": a, "b": b}).itertuples()
    assert pair.a12 == pytest.approx(np.mean([(x < y) + (x == y) / 2 for x in a for y in b]))
    assert 0 < pair.p <= 1


@given(st.lists(st.integers(0, 3), min_size=1, max_size=5), st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_mann_whitney_counts_every_ordering_of_tied_scores(a, b):
    ranks = stats.rankdata(a + b) - (len(a + b) + 1) / 2
    sums = np.abs([sum(chosen) for chosen in itertools.combinations(ranks, len(a))])
    assert pairwise({"a": np.array(a), "b": np.array(b)}).p[0] == pytest.approx(np.mean(sums >= sums[0]))


@given(st.lists(st.sampled_from([-3, -2, -1, 1, 2, 3]), min_size=1, max_size=9))
def test_wilcoxon_counts_every_change_of_signs_of_tied_gaps(gaps):
    ranks = stats.rankdata(np.abs(gaps))
    sums = np.abs(np.array([*itertools.product([-1, 1], repeat=len(gaps))]) @ ranks)
    assert signed_rank_test(np.array([0, *gaps]))[0] == pytest.approx(np.mean(sums >= abs(np.sign(gaps) @ ranks)))


def test_large_samples_get_scipys_approximations():
    a, b = np.random.default_rng(0).integers(0, 9, (2, 150))
    assert pairwise({"a": a, "b": b}).p[0] == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert signed_rank_test(a - b)[0] == pytest.approx(stats.wilcoxon(a - b).pvalue)


def test_the_corrected_t_test_matches_a_case_worked_by_hand():
    # The gaps have the mean 2 and the variance 2/3, so t = 2 / sqrt((1/4 + 1/4) · 2/3) = sqrt(12).
    scores = pd.DataFrame({"a": [11, 22, 32, 43, np.nan], "b": [10, 20, 30, 40, 50]})
    (pair,) = pairwise_on_splits(scores, test_ratio=0.25).itertuples()
    assert (pair.p, pair.difference, pair.a12) == pytest.approx((2 * stats.t.sf(12**0.5, 3), 2, 0))
    assert pair.better == "b"


def test_a_few_equal_gaps_prove_nothing():
    scores = pd.DataFrame({"a": [0.1, 0.2, 0.7], "b": [0.2, 0.3, 0.8], "c": [0.1, 0.2, 0.7]})
    assert list(pairwise_on_splits(scores, 0.25).p) == [0.25, 1, 0.25]


def test_the_winner_of_a_pair_is_the_tests_own_and_not_the_better_ranked():
    rows = [[1, 5 + n / 10, 9, 9, 9, 9] for n in range(15)] + [[1.5 + n / 100, 1, 1.1, 1.2, 1.3, 1.4] for n in range(5)]
    ranking = rank_across(pd.DataFrame(rows, columns=list("ABCDEF")), True, control="B")
    assert ranking.ranks.index[0] == "B" and ranking.pairs.better[0] == "A" and "A beats B" in _across_sets(ranking)


@pytest.mark.parametrize("same_unit", [True, False])
def test_a_pairs_p_does_not_depend_on_the_other_algorithms(same_unit):
    means = pd.DataFrame(np.random.default_rng(2).lognormal(size=(12, 4)), columns=list("abcd"))
    pairs = rank_across(means, same_unit, control="a").pairs.set_index("second")
    assert pairs.p["b"] == rank_across(means[["a", "b"]], same_unit).pairs.p[0]


def test_rounding_error_breaks_no_tie_and_tiny_values_are_no_tie():
    assert rank_across(pd.DataFrame({"a": [0.1 + 0.2] * 7, "b": [0.3] * 7}), True).pairs.p[0] == 1
    assert pairwise({"a": np.full(5, 0.1 + 0.2), "b": np.full(5, 0.3)}).p[0] == 1
    assert rank_across(pd.DataFrame({"a": [1e-30] * 7, "b": [1e-20] * 7}), False).pairs.better[0] == "a"


def test_three_tied_runs_a_side_prove_nothing():
    assert pairwise({"a": np.zeros(3), "b": np.ones(3)}).p[0] == pytest.approx(0.1)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_stated_minimum_is_the_least_that_can_show_a_difference(count):
    def least_p(runs):
        return pairwise({str(n): 100 * n + np.arange(runs) for n in range(count)}).p_holm.min()

    def any_differ(sets):
        means = pd.DataFrame(np.outer(np.arange(1, sets + 1), np.arange(count)))
        return rank_across(means, same_unit=True).pairs.differ.any()

    pairs = count * (count - 1) // 2
    assert least_p(runs_needed(pairs)) < LEVEL <= least_p(runs_needed(pairs) - 1)
    assert any_differ(sets_needed(pairs)) and not any_differ(sets_needed(pairs) - 1)


def test_a_data_sets_unit_does_not_sway_the_ranking():
    means = pd.DataFrame(np.random.default_rng(1).random((8, 3)))
    rescaled = means.mul(10.0 ** np.arange(-4, 4), axis=0)
    pd.testing.assert_frame_equal(rank_across(means, False).pairs, rank_across(rescaled, False).pairs)


@given(st.lists(st.booleans(), min_size=10, max_size=10))
def test_bars_are_the_longest_stretches_without_a_difference(differ):
    pairs = pd.DataFrame(itertools.combinations(range(5), 2), columns=["first", "second"]).assign(differ=differ)
    split = pairs[pairs.differ]
    level = [
        (a, b)
        for a, b in itertools.combinations(range(5), 2)
        if not ((split["first"] >= a) & (split.second <= b)).any()
    ]
    longest = [(a, b) for a, b in level if not any(c <= a and b <= d and (a, b) != (c, d) for c, d in level)]
    assert MeanRanks(9, pd.Series(range(5)), 0.0, pairs).groups() == longest


def test_an_algorithm_differs_from_its_copy_no_more_often_than_the_level_allows():
    spheres = {f"sphere {n}": "sphere(dim=2)" for n in range(100)}
    study = metanet.compare(spheres, ["random", "random"], runs=8, budget=2, jobs=1)
    assert study.runs.train_loss.is_unique
    # A true rate of 5% gives over 11 in 100 less than once in 200 tries.
    assert (study.pairs.p_holm < LEVEL).sum() <= 11
    assert study.pairs.a12.mean() == pytest.approx(0.5, abs=0.05)
