"""The tests behind a verdict. Lower scores are better throughout, and every test is two-sided."""

import itertools
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from metanet.core.problems.arrays import Values

#: The significance level.
LEVEL = 0.05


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


def pairwise(samples: Mapping[str, Values]) -> pd.DataFrame:
    """Mann-Whitney's test for each pair, with Holm's correction, and A12: the chance that `first` scores lower."""
    rows = []
    for (first, a), (second, b) in itertools.combinations(samples.items(), 2):
        test = stats.mannwhitneyu(a, b)
        # With ties SciPy approximates, and for few runs can claim more than any ordering of them could show.
        p = max(float(np.nan_to_num(test.pvalue, nan=1.0)), least_p(len(a), len(b)))
        rows.append((first, second, 1 - test.statistic / (len(a) * len(b)), p))
    table = pd.DataFrame(rows, columns=["first", "second", "a12", "p"])
    return table.assign(p_holm=holm(table.p))


def least_p(n: int, m: int) -> float:
    """The p-value when all n runs of one algorithm beat all m of another."""
    return min(1.0, 2 / math.comb(n + m, n))


def runs_needed(algorithms: int) -> int:
    """The fewest runs with which any difference among this many algorithms can be significant."""
    return next(n for n in itertools.count(1) if math.comb(algorithms, 2) * least_p(n, n) < LEVEL)


def sets_needed(algorithms: int) -> int:
    """The fewest data sets with which Wilcoxon's test, corrected, can be significant."""
    return next(n for n in itertools.count(1) if math.comb(algorithms, 2) * 2 / 2**n < LEVEL)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Algorithms across data sets.

    Attributes:
        ranks: Each algorithm's mean rank, best first.
        friedman: The p-value of Friedman's test; NaN for two algorithms, where Wilcoxon's is enough.
        pairs: Wilcoxon's test for each pair, the better ranked `first`, and whether they are found to `differ`.
    """

    sets: int
    ranks: pd.Series
    friedman: float
    pairs: pd.DataFrame

    def groups(self) -> list[tuple[int, int]]:
        """The longest stretches of `ranks`, as first and last positions, within which no pair differs."""
        place = {name: position for position, name in enumerate(self.ranks.index)}
        splits = [(place[pair.first], place[pair.second]) for pair in self.pairs.itertuples() if pair.differ]
        ends = [
            min((last for first, last in splits if first >= start), default=len(place)) - 1
            for start in range(len(place))
        ]
        return [(start, end) for start, end in enumerate(ends) if end > start and (not start or end > ends[start - 1])]


def rank_across(means: pd.DataFrame, same_unit: bool) -> Ranking:
    """From mean scores, a row for each data set and a column for each algorithm."""
    ranks = means.rank(axis=1).mean().sort_values(kind="stable")
    spread = means.max(axis=1) - means.min(axis=1)
    if not same_unit:  # Wilcoxon's test ranks the sizes of differences, which must therefore be comparable
        means = means.div(spread.where(spread > 0, 1), axis=0)
    friedman = math.nan
    if len(ranks) > 2:
        friedman = float(stats.friedmanchisquare(*means.to_numpy().T).pvalue) if spread.any() else 1.0
    rows = []
    for first, second in itertools.combinations(ranks.index, 2):
        gaps = (means[first] - means[second]).round(12)  # so that rounding error breaks no tie
        gaps = gaps[gaps != 0]
        rows.append((first, second, float(stats.wilcoxon(gaps).pvalue) if len(gaps) > 1 else 1.0))
    pairs = pd.DataFrame(rows, columns=["first", "second", "p"])
    pairs["p_holm"] = holm(pairs.p)
    pairs["differ"] = (pairs.p_holm < LEVEL) & (not friedman >= LEVEL)
    return Ranking(len(means), ranks, friedman, pairs)
