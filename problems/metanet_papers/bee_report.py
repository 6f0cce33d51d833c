"""What goes into the bee-colony study's report."""

from functools import partial
from typing import Any

import pandas as pd

from metanet.study import (
    Picture,
    Report,
    ReportTable,
    Section,
    Study,
    box_figure,
    convergence_figure,
    series,
    sweep_figure,
)
from metanet_papers import bee_protocol as paper
from metanet_papers.bee_findings import bound_findings, level_findings, spread_finding, spreads
from metanet_papers.bee_protocol import ABC, BP, PUBLISHED, UABC, Protocol
from metanet_papers.bee_scoring import pooled_scores
from metanet_papers.findings import Scores, beside_paper, duel, findings_table, in_words, main_table

_SCORE = "test CEP (%)"
_TESTS = (
    "A win or a tie is judged as in the paper, by an unpaired two-tailed t-test at the 5% level; with fewer than its "
    "ten scores, a test that finds nothing leaves the claim undecided. Sweeps are tested with Holm's correction over "
    "the data sets. The spread holds within a factor of two, and is undecided if only the layers' contrast is as large "
    "as ten to one."
)


def bee_report(protocol: Protocol, sweeps: pd.DataFrame, table: Study, chosen: dict[str, dict[str, float]]) -> Report:
    """From the sweeps' runs, the table's study, and the bound and rate chosen for each data set."""
    runs = table.runs[table.runs.error == ""]
    scores = {
        name: {
            method: pooled_scores(runs[(runs.dataset == name) & (runs.algorithm == method)], size)
            for method, size in ((BP, paper.RUNS_PER_BACKPROP_SCORE), (ABC, 1), (UABC, 1))
        }
        for name in protocol.efforts
    }
    findings = [
        duel(scores, name, UABC, rival, wins=name in wins, papers_runs=paper.PAPERS_SCORES)
        for rival, wins in paper.UABC_WINS.items()
        for name in sorted(scores, key=lambda name: name not in wins)
    ]
    findings += bound_findings(sweeps, chosen)
    findings += [finding for sweep in protocol.sweeps for finding in level_findings(sweeps, sweep)]
    sections = [_sweep_section(sweeps, "bound", "ABC's bound"), _sweep_section(sweeps, "rate", "Backprop's rate")]
    sections += [_sweep_section(sweeps, sweep.setting, f"UABC's {sweep.setting}") for sweep in protocol.sweeps]
    if len(measured := spreads(runs)):
        findings.append(spread_finding(measured))
        draw = partial(
            sweep_figure, measured, "spread", "share of the run", "s.d. across the colony", title=paper.SPREAD_SET
        )
        caption = "Each weight's s.d. across UABC's colony, as a mean for its layer, with bars of one s.d. over runs."
        sections.append(Section("Spread of weights", [Picture("spread", caption, draw)]))

    beside = beside_paper(scores, PUBLISHED)
    results = main_table(scores, PUBLISHED, 2, "Test CEP in percent, mean (s.d.): ours, and the paper's.")
    return Report(
        "Bullinaria and AlYahya's bee-colony study, repeated",
        [_agreement(beside), *in_words(findings), *_shortened(protocol)],
        [
            Section("Results", [results]),
            Section("Findings", [_TESTS, findings_table(findings, "Each of the paper's findings, and our verdict.")]),
            _method(protocol, chosen),
            _training(table, scores),
            *(section for section in sections if section.parts),
        ],
        beside,
    )


def _agreement(beside: pd.DataFrame) -> str:
    rows = beside[beside.method == UABC]
    missed = rows.dataset[~(rows["mean"] <= rows.paper_mean + 2 * rows.paper_sd)]
    return (
        f"UABC's test error is within two published s.d. of the published mean, or below it, on "
        f"{len(rows) - len(missed)} of {len(rows)} data sets"
        + (f"; it misses on {series(missed)}." if len(missed) else ".")
    )


def _shortened(protocol: Protocol) -> list[str]:
    if protocol == paper.FULL:
        return []
    efforts = protocol.efforts
    swept = [name for name, effort in efforts.items() if effort.swept] or ["no data set"]
    fewer = [name for name, effort in efforts.items() if effort.scores < paper.PAPERS_SCORES]
    cuts = [
        "runs are shorter",
        "bounds and rates are chosen from fewer runs",
        f"UABC's settings are swept on {series(swept)} alone, over fewer values",
        *([f"there are fewer than ten scores on {series(fewer)}"] if fewer else []),
    ]
    return [f"Shortened from --full: {'; '.join(cuts)}."]


def _method(protocol: Protocol, chosen: dict[str, dict[str, float]]) -> Section:
    rows = [
        (name, effort.hidden, effort.budget, effort.epochs, effort.scores, effort.tuning_runs, *chosen[name].values())
        for name, effort in protocol.efforts.items()
    ]
    names = [
        "data set",
        "hidden units",
        "colony's evaluations",
        "BP's epochs",
        "scores",
        "tuning runs",
        "bound",
        "rate",
    ]
    formats = dict.fromkeys(("bound", "rate"), lambda value: f"{value:g}")
    caption = "What was spent, and the bound for ABC and the rate for BP that did best on validation."
    return Section(
        "Method",
        [
            "The paper is J. A. Bullinaria and K. AlYahya, “Artificial Bee Colony Training of Neural Networks”. "
            "Networks have sigmoid units and minimize the SSE. CEP is the percentage of rows classified wrongly. A "
            "colony's score is the mean test CEP of the ten weight sets in a run with the lowest validation CEP; a "
            "backprop score takes those ten from five runs. Validation is measured at intervals, not at every cycle.",
            "Runs have fixed budgets. Backprop is online, with larger rates and fewer epochs than in the paper. In the "
            "sweep of the colony's size, every size has the same number of cycles.",
            ReportTable("protocol", caption, pd.DataFrame(rows, columns=names), formats=formats),
        ],
    )


def _training(table: Study, scores: Scores) -> Section:
    pictures = []
    for name, methods in scores.items():
        same: dict[str, Any] = {"title": name, "names": (ABC, UABC, BP)}
        # Backprop's evaluations are another currency, so its curve is left out.
        if curves := {method: runs for method, runs in table.curves(name).items() if method != BP}:
            draw = partial(convergence_figure, curves, "validation CEP (%)", y="validation", **same)
            caption = "The lowest validation CEP so far: the median, in a band between the quartiles."
            boxes = partial(box_figure, {method: methods[method] for method in (ABC, UABC, BP)}, _SCORE, **same)
            pictures += [Picture(f"validation-{name}", caption, draw), Picture(f"box-{name}", "Each score.", boxes)]
    return Section("Training", pictures)


def _sweep_section(runs: pd.DataFrame, setting: str, title: str) -> Section:
    swept = runs[runs.stage == setting]
    if swept.empty:
        return Section(title, [])
    means = swept.groupby(["dataset", "value"], sort=False).agg(
        runs=("run", "size"),
        validation=("ten_best_validation", "mean"),
        test=("ten_best_test", "mean"),
        test_sd=("ten_best_test", "std"),
    )
    caption = f"The CEP of the ten best weight sets, for each {setting}."
    parts: list[ReportTable | Picture] = [
        ReportTable(f"sweep-{setting}", caption, means.reset_index(), formats={"value": "{:g}".format}, folded=True)
    ]
    for name, line in swept.groupby("dataset", sort=False):
        draw = partial(sweep_figure, line, "ten_best_test", setting, _SCORE, title=name)
        parts.append(Picture(f"sweep-{setting}-{name}", "The mean score, with bars of one s.d.", draw))
    return Section(title, parts)
