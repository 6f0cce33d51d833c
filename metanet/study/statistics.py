"""The tests behind a verdict. Lower scores are better throughout, and every test is two-sided."""

import itertools
import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from metanet.core.problems.arrays import Values

#: The significance level.
LEVEL = 0.05
PAIR_COLUMNS = ["first", "second", "difference", "a12", "p", "p_holm", "better"]
# Rank tests count every ordering of up to this many values. Past it, the normal approximation is close.
_EXACT_UP_TO = 100
# The relative tolerances within which two scores are equal, and two differences of scores, which have lost digits.
_ROUNDING, _ROUNDING_OF_DIFFERENCES = 1e-12, 1e-9


def holm(p: ArrayLike) -> Values:
    """Holm's adjusted p-values, in the order given. NaN marks a test that was not made, and stays NaN."""
    adjusted = np.array(p, dtype=np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.minimum(1, np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)))
    return adjusted


def t_test(first: ArrayLike, second: ArrayLike) -> float:
    """The p-value of Student's unpaired t-test, or NaN with fewer than two values on a side."""
    return anova([first, second])  # for two groups, F is t squared


def anova(groups: list[ArrayLike]) -> float:
    """The p-value of the one-way analysis of variance, or NaN if a group has fewer than two values."""
    samples = [np.asarray(group, dtype=np.float64) for group in groups]
    if len(samples) < 2 or min(map(len, samples)) < 2:
        return math.nan
    if np.ptp(np.concatenate(samples)) == 0:
        return 1.0
    with warnings.catch_warnings(action="ignore"):  # that groups are constant, as errors on few rows often are
        return float(stats.f_oneway(*samples).pvalue)


def ranks_of(values: ArrayLike, tolerance: float = _ROUNDING) -> Values:
    """Ranks, from 1 for the lowest. Values that differ only by rounding error share their mean rank."""
    distinct, places = np.unique(np.asarray(values, dtype=np.float64), return_inverse=True)
    is_step = ~np.isclose(distinct[1:], distinct[:-1], rtol=tolerance, atol=0)
    return stats.rankdata(np.cumsum(np.append(0, is_step))[places])


def corrected_t_test(differences: Values, test_ratio: float) -> float:
    """Nadeau and Bengio's p-value, for the differences between two algorithms on splits of one table.

    The splits share rows, so the variance of the mean does not vanish as more are drawn. `test_ratio` is the number
    of test rows for each row learnt from.
    """
    count = len(differences)
    if count < 2 or not differences.any():
        return 1.0
    if np.ptp(differences) <= _ROUNDING_OF_DIFFERENCES * np.abs(differences).max():
        return 2.0 ** (1 - count)  # no variance can be estimated, so only the signs count
    differences = differences / np.abs(differences).max()
    t = differences.mean() / math.sqrt((1 / count + test_ratio) * differences.var(ddof=1))
    return float(2 * stats.t.sf(abs(t), count - 1))


def rank_sum_test(first: Values, second: Values) -> tuple[float, float]:
    """Mann-Whitney's p-value, exact with ties too, and A12: the chance that `first` scores lower."""
    n, m = len(first), len(second)
    ranks = ranks_of(np.concatenate([first, second]))
    a12 = 1 - (ranks[:n].sum() - n * (n + 1) / 2) / (n * m)
    if n + m > _EXACT_UP_TO:
        p = float(np.nan_to_num(stats.mannwhitneyu(ranks[:n], ranks[n:]).pvalue, nan=1.0))
        return max(p, least_p(n, m)), a12
    doubled = (2 * ranks).astype(int)  # Tied values have ranks that end in a half.
    size, observed = (n, doubled[:n].sum()) if n <= m else (m, doubled[n:].sum())
    # ways[k, s] counts the choices of k ranks that add up to s.
    ways = np.zeros((size + 1, 2 * size * (n + m) + 1))
    ways[0, 0] = 1
    for rank in doubled:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return _both_tails(ways[size], observed, size * (n + m + 1)), a12


def signed_rank_test(differences: Values) -> tuple[float, float]:
    """Wilcoxon's p-value, exact with ties too, and the sum of the signed ranks. Zeros are left out."""
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0, 0.0
    signed = np.sign(differences) * ranks_of(np.abs(differences), _ROUNDING_OF_DIFFERENCES)
    if len(differences) > _EXACT_UP_TO:
        return float(stats.wilcoxon(signed).pvalue), signed.sum()
    doubled = (2 * np.abs(signed)).astype(int)
    # ways[s] counts the subsets of the ranks that add up to s.
    ways = np.zeros(doubled.sum() + 1)
    ways[0] = 1
    for rank in doubled:
        ways[rank:] += ways[:-rank].copy()
    return _both_tails(ways, doubled[differences > 0].sum(), doubled.sum() / 2), signed.sum()


def _both_tails(ways: Values, observed: float, centre: float) -> float:
    """The share of all `ways` whose sum is at least as far from the `centre` as the observed one."""
    as_far = np.abs(np.arange(len(ways)) - centre) >= abs(observed - centre)
    return min(1.0, float(ways[as_far].sum() / ways.sum()))


def pairwise(samples: Mapping[str, Values], control: str = "") -> pd.DataFrame:
    """Mann-Whitney's test for each pair of independent samples, with Holm's correction."""
    rows = []
    for first, second in _pairs(samples, control):
        p, a12 = rank_sum_test(samples[first], samples[second])
        rows.append((first, second, samples[first].mean() - samples[second].mean(), a12, p, a12 > 0.5))
    return _with_holm(rows, PAIR_COLUMNS[:5])


def pairwise_on_splits(scores: pd.DataFrame, test_ratio: float, control: str = "") -> pd.DataFrame:
    """The corrected t-test for each pair, from a row for each split. A pair uses the splits that both finished."""
    rows = []
    for first, second in _pairs(scores.columns, control):
        differences = _differences(scores[first], scores[second])
        differences = differences[~np.isnan(differences)]
        mean = a12 = math.nan
        if len(differences):
            mean = differences.mean()
            a12 = np.mean((1 - np.sign(differences)) / 2)  # A win counts 1, and a tie a half.
        rows.append((first, second, mean, a12, corrected_t_test(differences, test_ratio), mean < 0))
    return _with_holm(rows, PAIR_COLUMNS[:5])


def _pairs(names: Iterable[str], control: str) -> list[tuple[str, str]]:
    names = list(names)
    if not control:
        return list(itertools.combinations(names, 2))
    return [(control, other) for other in names if other != control and control in names]


def _differences(first: pd.Series, second: pd.Series) -> Values:
    a, b = first.to_numpy(np.float64), second.to_numpy(np.float64)
    return np.where(np.isclose(a, b, rtol=_ROUNDING, atol=0), 0, a - b)


def _with_holm(rows: list, columns: list[str]) -> pd.DataFrame:
    """A table of tests, with Holm's p-values, and the `better` of each pair where the test is significant.

    Each row holds the values of `columns`, followed by whether its test favours `first`.
    """
    table = pd.DataFrame([row[:-1] for row in rows], columns=columns)
    table["p_holm"] = holm(table.p)
    favoured = [first if favours_first else second for first, second, *_, favours_first in rows]
    better = [name if p < LEVEL else None for name, p in zip(favoured, table.p_holm, strict=True)]
    return table.assign(better=pd.Series(better, dtype=object))


def least_p(n: int, m: int) -> float:
    """The p-value when all n runs of one algorithm beat all m of another."""
    extreme_orderings = 2 if n == m else 1
    return min(1.0, extreme_orderings / math.comb(n + m, n))


def runs_needed(pairs: int) -> int:
    """The fewest runs with which Mann-Whitney's test, corrected for this many pairs, can be significant."""
    return next(n for n in itertools.count(1) if pairs * least_p(n, n) < LEVEL)


def sets_needed(pairs: int) -> int:
    """The fewest data sets with which Wilcoxon's test, corrected for this many pairs, can be significant."""
    return next(n for n in itertools.count(1) if pairs * 2 / 2**n < LEVEL)


@dataclass(frozen=True, eq=False)
class MeanRanks:
    """Algorithms across data sets.

    Attributes:
        ranks: Each algorithm's mean rank, best first.
        friedman: The p-value of Friedman's test; NaN for two algorithms, where Wilcoxon's is enough.
        pairs: Wilcoxon's test for each pair, with the control or the better ranked `first`; whether they are found to
            `differ`; and if so, which is `better` by that test.
    """

    sets: int
    ranks: pd.Series
    friedman: float
    pairs: pd.DataFrame

    def groups(self) -> list[tuple[int, int]]:
        """The longest stretches of `ranks`, as first and last positions, whose pairs were tested and do not differ."""
        names = list(self.ranks.index)
        alike = {frozenset((pair.first, pair.second)) for pair in self.pairs.itertuples() if not pair.differ}
        groups: list[tuple[int, int]] = []
        for start in range(len(names)):
            end = start
            while end + 1 < len(names) and all({name, names[end + 1]} in alike for name in names[start : end + 1]):
                end += 1
            is_within_previous = bool(groups) and end <= groups[-1][1]
            if end > start and not is_within_previous:
                groups.append((start, end))
        return groups


def rank_across(means: pd.DataFrame, same_unit: bool, control: str = "") -> MeanRanks:
    """Ranks algorithms by `means`, which has a row for each data set and a column for each algorithm.

    Unless all data sets have the `same_unit`, the tests use relative differences.
    """
    places = np.array([ranks_of(row) for row in means.to_numpy()])
    ranks = pd.Series(places.mean(axis=0), means.columns).sort_values(kind="stable")
    friedman = math.nan
    if len(ranks) > 2:
        friedman = float(stats.friedmanchisquare(*places.T).pvalue) if np.ptp(places) else 1.0
    rows = []
    for first, second in _pairs(ranks.index, control):
        differences = _differences(means[first], means[second])
        if not same_unit:  # Wilcoxon's test ranks the sizes of differences, which must therefore be comparable
            differences = differences / np.where(differences == 0, 1, means[first].abs() + means[second].abs())
        p, rank_sum = signed_rank_test(differences)
        rows.append((first, second, p, rank_sum < 0))
    pairs = _with_holm(rows, ["first", "second", "p"])
    return MeanRanks(len(means), ranks, friedman, pairs.assign(differ=pairs.p_holm < LEVEL))
