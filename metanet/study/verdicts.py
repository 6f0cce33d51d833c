"""A comparison's statistics, in words."""

from collections.abc import Callable

import pandas as pd

from metanet.study.formats import counted, p_value, series
from metanet.study.measures import Measure
from metanet.study.results import Results
from metanet.study.statistics import LEVEL, MeanRanks, least_p, runs_needed, sets_needed

#: Gives the name under which an algorithm is shown.
Namer = Callable[[str], str]


def verdict(study: Results, display_name: Namer = str) -> list[str]:
    """A few sentences on each data set, then on all together. `display_name` may shorten the algorithms' names."""
    lines = [" ".join(_on_one_set(study, dataset, display_name)) for dataset in study.datasets]
    if study.ranking is not None:
        lines.append(_across_sets(study.ranking, display_name))
    choice = study.recommended
    if choice is not None:
        reason = "the best mean" if study.ranking is None else "the best mean rank"
        lines.append(f"Recommended: {display_name(choice)}, which has {reason}. No test score had a say.")
    return lines


def _on_one_set(study: Results, dataset: str, display_name: Namer) -> list[str]:
    summary = study.summary[study.summary.dataset == dataset].set_index("algorithm")
    if summary.empty:
        return [f"On {dataset}, no run has succeeded."]
    measure, leaders = study.described(dataset), study.leaders(dataset)
    leader = leaders[0]
    mean, baseline = summary["mean"][leader], summary.baseline.iloc[0]
    if len(summary) > 1:
        best = "highest" if measure.maximize else "lowest"
        claim = f"{_with_verb(leaders, display_name)} the {best} mean {measure.name}, {measure.format(mean)}"
    else:
        claim = f"{display_name(leader)} has a mean {measure.name} of {measure.format(mean)}"
    sentences = [f"On {dataset}, {claim}{_test_score_aside(study, dataset, measure, leader)}."]
    if measure.sign * (mean - baseline) >= -1e-12:
        sentences.append(f"That is no better than the baseline, {measure.format(baseline)}.")
    sentences += _infeasible_runs(study, dataset, display_name)
    if len(summary) > 1:
        sentences += _significance(study, dataset, study.design.control or leader, summary.runs, display_name)
    return sentences


def _test_score_aside(study: Results, dataset: str, measure: Measure, algorithm: str) -> str:
    """Where algorithms are compared on validation rows, this one's mean on the test rows, in brackets."""
    column = measure.column.replace("validation", "test")
    if column == measure.column or column not in study.runs:
        return ""
    scores = study.samples(dataset, column).get(algorithm)
    return "" if scores is None else f" (on the test rows, {measure.format(scores.mean())})"


def _infeasible_runs(study: Results, dataset: str, display_name: Namer) -> list[str]:
    runs = study.runs[study.runs.dataset == dataset]
    if "violation" not in runs or not (runs.violation > 0).any():
        return []
    by_algorithm = runs.algorithm[runs.violation > 0].value_counts(sort=False)
    counts = [f"{counted(count, 'run')} of {display_name(name)}" for name, count in by_algorithm.items()]
    return [f"No feasible point was found in {series(counts)}; such a run ranks below all that found one."]


def _significance(
    study: Results, dataset: str, algorithm: str, run_counts: pd.Series, display_name: Namer
) -> list[str]:
    """How one algorithm fares against each of the others. The tests say who won, even where the means disagree."""
    pairs, subject = study.pairs[study.pairs.dataset == dataset], study.design.subjects[dataset]
    name, has_one_split = display_name(algorithm), subject.test_ratio is None
    if algorithm not in run_counts:
        return [f"No run of {name} has succeeded."]
    needed = runs_needed(len(pairs))
    if has_one_split and run_counts.max() < needed:
        if len(pairs) * least_p(*sorted(run_counts)[-2:]) >= LEVEL:
            return [f"There are too few runs to tell: at least {needed} of each are needed."]
    elif run_counts.max() < 2:
        return ["There are too few runs to tell: one split cannot show how much a difference varies."]
    worse, better, undecided = list[str](), list[str](), list[str]()
    for pair in pairs.itertuples():
        if algorithm not in (pair.first, pair.second):
            continue
        other = pair.second if pair.first == algorithm else pair.first
        if pair.better == algorithm:
            worse.append(display_name(other))
        elif pair.better == other:
            better.append(display_name(other))
        else:
            undecided.append(display_name(other))
    where = " on this one split" if subject.is_table and has_one_split else ""
    sentences = []
    if worse:
        sentences.append(f"{name} is significantly better than {series(worse)}{where}.")
    if better:
        sentences.append(f"{name} is significantly worse than {series(better)}{where}.")
    if undecided:
        name = "it" if sentences else name
        sentences.append(f"No significant difference was found between {name} and {series(undecided, 'or')}.")
    return sentences


def _across_sets(ranking: MeanRanks, display_name: Namer = str) -> str:
    ranks, pairs = ranking.ranks, ranking.pairs
    leaders = list(ranks.index[ranks == ranks.iloc[0]])
    sets = counted(ranking.sets, "data set")
    text = f"Across {sets}, {_with_verb(leaders, display_name)} the best mean rank, {ranks.iloc[0]:.2f}."
    if len(ranks) > 2:
        finds = "finds" if ranking.friedman < LEVEL else "does not find"
        text += f" Friedman's test {finds} that the algorithms differ (p = {p_value(ranking.friedman)})."
    needed = sets_needed(len(pairs))
    if ranking.sets < needed:
        return f"{text} There are too few data sets to tell which pairs differ: at least {needed} are needed."
    beaten: dict[str, list[str]] = {}
    for pair in pairs[pairs.differ].itertuples():
        loser = pair.second if pair.better == pair.first else pair.first
        beaten.setdefault(pair.better, []).append(display_name(loser))
    wins = [f"{display_name(winner)} beats {series(losers)}" for winner, losers in beaten.items()]
    return f"{text} By Wilcoxon's test, {'; '.join(wins) or 'no pair differs significantly'}."


def _with_verb(names: list[str], display_name: Namer) -> str:
    """Such as "de has" or "de and abc share"."""
    return f"{series(map(display_name, names))} {'share' if len(names) > 1 else 'has'}"
