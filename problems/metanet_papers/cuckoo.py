"""A. Al Kawam and N. Mansour, "Metaheuristic Optimization Algorithms for Training Artificial Neural Networks"."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import metanet
from metanet.study import Experiment, Lab, Picture, Report, Section, box_figure, convergence_figure
from metanet_datasets import raw_table
from metanet_papers.findings import announce, beside_paper, duel, findings_table, in_words, main_table

METHODS = {"Cuckoo Search": "cuckoo", "PSO": "pso", "GCPSO": "gcpso"}
PAPERS_RUNS = 20
#: The final SSE, as mean and s.d.
PUBLISHED = {
    name: dict(zip(METHODS, row, strict=True))
    for name, row in {
        "iris": [(29.2, 14.1), (62.2, 21.5), (44.7, 16.6)],
        "glass": [(77.2, 22.5), (164.8, 43.6), (156.5, 63.8)],
        "wine": [(93.6, 16.7), (105.6, 17.6), (115.2, 17.8)],
        "ionosphere": [(32.6, 6.2), (70.8, 18.9), (62.7, 17.7)],
    }.items()
}


@dataclass(frozen=True)
class Protocol:
    budget: int
    runs: int = PAPERS_RUNS
    datasets: tuple[str, ...] = tuple(PUBLISHED)


SHORT, FULL = Protocol(20_000), Protocol(200_000)


def conduct(lab: Lab, protocol: Protocol) -> Report:
    experiments = []
    for name in protocol.datasets:
        data = whole_table(name)
        same: dict[str, Any] = {
            "runs": protocol.runs,
            "budget": protocol.budget,
            "network": {"hidden": 2 * data.inputs - 1},
        }
        experiments += [Experiment(name, data, spec, label=label, **same) for label, spec in METHODS.items()]
    costs = [experiment.problem().costs for experiment in experiments]
    announce(lab, protocol.runs * protocol.budget * sum(cost.evaluation for cost in costs if cost))
    study = lab.run(experiments)

    scores = {name: dict.fromkeys(METHODS, np.empty(0)) | study.samples(name, "train_loss") for name in study.datasets}
    findings = [
        duel(scores, name, "Cuckoo Search", rival, wins=True, papers_runs=PAPERS_RUNS)
        for rival in ("PSO", "GCPSO")
        for name in scores
    ]
    pictures = []
    for name in filter(study.curves, scores):
        curves = partial(convergence_figure, study.curves(name), "SSE", title=name, names=list(METHODS))
        boxes = partial(box_figure, study.samples(name, "train_loss"), "final SSE", title=name, names=list(METHODS))
        pictures += [
            Picture(f"loss-{name}", "The median SSE so far, in a band from the lower to the upper quartile.", curves),
            Picture(f"box-{name}", "The final SSE of each run.", boxes),
        ]
    results = main_table(scores, PUBLISHED, 1, "Final SSE, mean (s.d.): ours, and the paper's.")
    tests = findings_table(findings, "Unpaired two-tailed t-tests at the 5% level.")
    return Report(
        "Al Kawam and Mansour's Cuckoo Search study, repeated",
        in_words(findings),
        [Section("Results", [results, tests]), Section("Method", _method(protocol)), Section("Figures", pictures)],
        beside_paper(scores, PUBLISHED),
    )


def whole_table(name: str) -> metanet.Dataset:
    """Every row, unscaled. As in the paper, glass keeps its id column and has an output for its empty class 4."""
    x, y = raw_table(name)
    classes = None
    if name == "glass":
        x, classes = np.column_stack([np.arange(1, len(x) + 1), x]), list(range(1, 8))
    data = metanet.Dataset.from_arrays(x, y, task="classification", name=name, classes=classes)
    return replace(data, credit=metanet.load_dataset(name).credit)


def _method(protocol: Protocol) -> list[str]:
    return [
        "The paper is A. Al Kawam and N. Mansour, “Metaheuristic Optimization Algorithms for Training Artificial "
        "Neural Networks”. A network has 2·inputs − 1 sigmoid hidden units and a sigmoid output for each class, and "
        f"is trained on every row. Each algorithm has the paper's settings and {protocol.runs} runs.",
        f"The paper states no budget, initial range or scaling. Here every run has {protocol.budget:,} evaluations "
        "and starts in ±1, and the inputs are unscaled, as the paper's figures for wine suggest. Glass keeps the row "
        "id among its ten inputs, although that gives the class away.",
        *[f"Shortened: only the budget, which is {FULL.budget:,} evaluations with --full."] * (protocol != FULL),
    ]
