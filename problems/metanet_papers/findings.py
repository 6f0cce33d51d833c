"""Setting our figures beside a paper's, and judging what it found."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from metanet import Values
from metanet.study import LEVEL, Lab, ReportTable, mean_and_sd, p_value, series, t_test

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"
TIE, REVERSED = f"{FAILS} (a tie)", f"{FAILS} (reversed)"
# A mean is far from the paper's past this many of its published s.d.
_FAR = 2

Scores = Mapping[str, Mapping[str, Values]]  # by data set, then by method
Published = Mapping[str, Mapping[str, tuple[float, float]]]  # the same, as mean and s.d.


class Finding(NamedTuple):
    """One of a paper's claims, on one data set or on none in particular."""

    claim: str
    dataset: str
    verdict: str
    evidence: str


def judged(p: float, shown: bool, enough: bool) -> str:
    """A significant test decides by what it has `shown`. One that is not counts against only with `enough` runs."""
    if p < LEVEL:
        return HOLDS if shown else REVERSED
    return TIE if enough and not math.isnan(p) else UNDECIDED


def judged_level(p: float, enough: bool) -> str:
    """For a claim of no difference, which too few runs would always seem to support."""
    return FAILS if p < LEVEL else HOLDS if enough and not math.isnan(p) else UNDECIDED


def duel(scores: Scores, dataset: str, first: str, second: str, *, wins: bool, papers_runs: int) -> Finding:
    """Judges by a t-test that `first` beats `second`, or that they tie."""
    a, b = scores[dataset][first], scores[dataset][second]
    p, enough = t_test(a, b), min(len(a), len(b)) >= papers_runs
    verdict = judged(p, p < LEVEL and a.mean() < b.mean(), enough) if wins else judged_level(p, enough)
    if verdict == FAILS:
        verdict += f" ({first if a.mean() < b.mean() else second} wins)"
    evidence = f"{mean_and_sd(a)} against {mean_and_sd(b)}; p = {p_value(p)}"
    return Finding(f"{first} {'beats' if wins else 'ties with'} {second}", dataset, verdict, evidence)


def in_words(findings: Sequence[Finding]) -> list[str]:
    """A sentence for each claim, naming the data sets on which it holds and those on which it does not."""
    claims: dict[str, dict[str, list[str]]] = {}
    for finding in findings:
        claims.setdefault(finding.claim, {}).setdefault(finding.verdict, []).append(finding.dataset)
    return [
        f"{claim}: "
        + "; ".join(verdict + f" on {series(sets)}" * any(sets) for verdict, sets in verdicts.items())
        + "."
        for claim, verdicts in claims.items()
    ]


def findings_table(findings: Sequence[Finding], caption: str) -> ReportTable:
    frame = pd.DataFrame(findings).set_axis(["the paper's finding", "data set", "verdict", "our evidence"], axis=1)
    return ReportTable("findings", caption, frame)


def beside_paper(scores: Scores, published: Published) -> pd.DataFrame:
    """The rows of `table.csv`."""
    rows = [
        (dataset, method, *pd.Series(ours).agg(["mean", "std"]), len(ours), *published[dataset][method])
        for dataset, methods in scores.items()
        for method, ours in methods.items()
    ]
    return pd.DataFrame(rows, columns=["dataset", "method", "mean", "sd", "runs", "paper_mean", "paper_sd"])


def main_table(scores: Scores, published: Published, decimals: int, caption: str) -> ReportTable:
    numbers = beside_paper(scores, published)
    numbers["far"] = (numbers["mean"] - numbers.paper_mean).abs() > _FAR * numbers.paper_sd
    rows: dict[str, dict[str, str]] = {dataset: {"data set": dataset} for dataset in scores}
    for cell in numbers.itertuples():
        ours = mean_and_sd(scores[cell.dataset][cell.method], decimals)
        papers = f"{cell.paper_mean:.{decimals}f} ({cell.paper_sd:.{decimals}f})"
        rows[cell.dataset] |= {cell.method: "† " * cell.far + ours, f"{cell.method}, paper": papers}
    caption += f" † marks a mean more than {_FAR} published s.d. from the paper's, on either side."
    return ReportTable("results", caption, pd.DataFrame(rows.values()), numbers=numbers)


def announce(lab: Lab, microseconds: float) -> None:
    """Says how long the whole study should take, from the problems' nominal costs."""
    minutes = microseconds / 6e7
    time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{math.ceil(minutes)} min"
    lab.notify(f"Estimate: about {time} on one core, shared among the jobs. It can be stopped and resumed.")
