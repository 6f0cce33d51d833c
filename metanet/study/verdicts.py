"""A comparison's statistics, in words."""

from collections.abc import Callable

import pandas as pd

from metanet.study.results import Results
from metanet.study.statistics import LEVEL, Ranking, least_p, runs_needed, sets_needed
from metanet.study.wording import counted, p_value, series

Namer = Callable[[str], str]


def verdict(study: Results, named: Namer = str) -> list[str]:
    """A few sentences on each data set, then on all together. `named` may shorten the algorithms' names."""
    lines = [" ".join(_on_one_set(study, dataset, named)) for dataset in study.datasets]
    if study.ranking is not None:
        lines.append(_across_sets(study.ranking, named))
    if (choice := study.recommended) is not None:
        reason = "the best mean" if study.ranking is None else "the best mean rank"
        lines.append(f"Recommended: {named(choice)}, which has {reason}. No test score had a say.")
    return lines


def _on_one_set(study: Results, dataset: str, named: Namer) -> list[str]:
    summary = study.summary[study.summary.dataset == dataset].set_index("algorithm")
    if summary.empty:
        return [f"On {dataset}, no run has succeeded."]
    measure, leaders = study.described(dataset), study.leaders(dataset)
    leader, mean, baseline = leaders[0], summary["mean"][leaders[0]], summary.baseline.iloc[0]
    text = f"On {dataset}, {named(leader)} has a mean {measure.name} of {measure.spell(mean)}"
    if len(summary) > 1:
        best = "highest" if measure.maximize else "lowest"
        text = f"On {dataset}, {_have(leaders, named)} the {best} mean {measure.name}, {measure.spell(mean)}"
    on_test = measure.column.replace("validation", "test")
    if on_test != measure.column and on_test in study.runs and leader in (tests := study.samples(dataset, on_test)):
        text += f" (on the test rows, {measure.spell(tests[leader].mean())})"
    sentences = [f"{text}."]
    if measure.sign * (mean - baseline) >= -1e-12:
        sentences.append(f"That is no better than the baseline, {measure.spell(baseline)}.")
    runs = study.runs[study.runs.dataset == dataset]
    if "violation" in runs and len(missed := runs.algorithm[runs.violation > 0].value_counts(sort=False)):
        counts = [f"{counted(count, 'run')} of {named(name)}" for name, count in missed.items()]
        sentences.append(f"No feasible point was found in {series(counts)}; such a run ranks below all that found one.")
    if len(summary) > 1:
        sentences += _tests(study, dataset, study.design.control or leader, summary.runs, named)
    return sentences


def _tests(study: Results, dataset: str, subject: str, runs: pd.Series, named: Namer) -> list[str]:
    """How one algorithm fares against each of the others. Each test's own sign says who won."""
    pairs, on = study.pairs[study.pairs.dataset == dataset], study.design.subjects[dataset]
    if subject not in runs:
        return [f"No run of {named(subject)} has succeeded."]
    if on.test_ratio is None and runs.max() < (needed := runs_needed(len(pairs))):
        if len(pairs) * least_p(*sorted(runs)[-2:]) >= LEVEL:
            return [f"There are too few runs to tell: at least {needed} of each are needed."]
    elif runs.max() < 2:
        return ["There are too few runs to tell: one split cannot show how much a difference varies."]
    beaten, ahead, level = list[str](), list[str](), list[str]()
    for pair in pairs.itertuples():
        if subject in (pair.first, pair.second):
            other = pair.second if pair.first == subject else pair.first
            (beaten if pair.better == subject else ahead if pair.better == other else level).append(named(other))
    name, where = named(subject), " on this one split" * (bool(on.unit) and on.test_ratio is None)
    sentences = [f"{name} is significantly better than {series(beaten)}{where}."] if beaten else []
    if ahead:
        sentences.append(f"{name} is significantly worse than {series(ahead)}{where}.")
    if level:
        name = "it" if sentences else name
        sentences.append(f"No significant difference was found between {name} and {series(level, 'or')}.")
    return sentences


def _across_sets(ranking: Ranking, named: Namer = str) -> str:
    ranks, pairs = ranking.ranks, ranking.pairs
    leaders = list(ranks.index[ranks == ranks.iloc[0]])
    text = (
        f"Across {counted(ranking.sets, 'data set')}, {_have(leaders, named)} the best mean rank, {ranks.iloc[0]:.2f}."
    )
    if len(ranks) > 2:
        finds = "finds" if ranking.friedman < LEVEL else "does not find"
        text += f" Friedman's test {finds} that the algorithms differ (p = {p_value(ranking.friedman)})."
    if ranking.sets < (needed := sets_needed(len(pairs))):
        return f"{text} There are too few data sets to tell which pairs differ: at least {needed} are needed."
    beaten: dict[str, list[str]] = {}
    for pair in pairs[pairs.differ].itertuples():
        beaten.setdefault(pair.better, []).append(named(pair.second if pair.better == pair.first else pair.first))
    wins = [f"{named(winner)} beats {series(losers)}" for winner, losers in beaten.items()]
    return f"{text} By Wilcoxon's test, {'; '.join(wins) or 'no pair differs significantly'}."


def _have(names: list[str], named: Namer) -> str:
    return f"{series(map(named, names))} {'share' if names[1:] else 'has'}"
