"""A study's runs, and the numbers drawn from them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from metanet.core.problems.arrays import Points, Values
from metanet.core.support.errors import unknown_name
from metanet.core.support.files import PathLike
from metanet.data.writing import write_csv
from metanet.study.folder import StudyFolder
from metanet.study.records import Design, Outcomes

if TYPE_CHECKING:
    from metanet.study.report import Report
    from metanet.study.statistics import Ranking

_NUMBERS = ["seconds", "train_loss", "validation_error", "test_error"]


class Study:
    """The outcome of `compare` or `sweep`. Printing it gives the verdict and the main table.

    Attributes:
        runs: One row for each finished run. `train_loss` is the lowest reached; the errors, in percent or as RMSE,
            are those of the weights that did best on validation; `error` says why a run failed.
    """

    def __init__(self, design: Design, outcomes: Outcomes) -> None:
        self.design = design
        found = [
            (cell, run, seed, outcomes[cell.identity, seed])
            for cell in design.cells
            for run, seed in enumerate(cell.seeds)
            if (cell.identity, seed) in outcomes
        ]
        self._curves = [outcome.curve for *_, outcome in found]
        places = [
            name
            for name in ("stage", "series", "value")
            if any(getattr(c, name) not in ("", None) for c in design.cells)
        ]
        fields = ["evaluations", *_NUMBERS, "error"]
        runs = pd.DataFrame(
            [
                (
                    cell.dataset,
                    cell.algorithm,
                    run,
                    seed,
                    *(getattr(outcome, name) for name in fields),
                    *(getattr(cell, name) for name in places),
                )
                for cell, run, seed, outcome in found
            ],
            columns=["dataset", "algorithm", "run", "seed", *fields, *places],
        ).astype(dict.fromkeys(_NUMBERS, "float64") | {"evaluations": "Int64"})
        measures = pd.DataFrame([outcome.measures for *_, outcome in found])
        self.runs: pd.DataFrame = runs.join(measures.drop(columns=runs.columns, errors="ignore"))

    def __repr__(self) -> str:
        return f"<Study: {len(self.runs):,} runs of {', '.join(self.algorithms)} on {', '.join(self.datasets)}>"

    def __str__(self) -> str:
        return str(self.report())

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(cell.dataset for cell in self.design.cells))

    @property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(cell.algorithm for cell in self.design.cells))

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that failed. They are left out of every statistic."""
        return self.runs[self.runs.error != ""]

    @property
    def verdict(self) -> str:
        """What the statistics show, in words."""
        from metanet.study.verdicts import verdict

        return "\n".join(verdict(self))

    def measure(self, dataset: str) -> str:
        """The column of `runs` that judges a data set. A sweep leads to a choice, so there it is not the test error."""
        preferred = "validation_error" if self.design.varied else "test_error"
        return preferred if self._on(dataset)[preferred].notna().any() else "train_loss"

    def samples(self, dataset: str, column: str | None = None) -> dict[str, Values]:
        """Each algorithm's scores on a data set, by default in its `measure`."""
        column = column or self.measure(dataset)
        scored = self._on(dataset).dropna(subset=column)
        return {name: runs[column].to_numpy(np.float64) for name, runs in scored.groupby("algorithm", sort=False)}

    def curves(self, dataset: str) -> dict[str, list[Points]]:
        """Each algorithm's runs, as rows of evaluations, seconds, and the lowest loss and validation error so far."""
        found: dict[str, list[Points]] = {}
        for row, algorithm in self._on(dataset).algorithm.items():
            if self._curves[row]:
                found.setdefault(algorithm, []).append(np.array(self._curves[row], dtype=np.float64))
        return found

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each data set and algorithm: the runs, and the mean, s.d. and median of the data set's `measure`."""
        rows = [
            (dataset, algorithm, self.measure(dataset), *pd.Series(scores).agg(["count", "mean", "std", "median"]))
            for dataset in self.datasets
            for algorithm, scores in self.samples(dataset).items()
        ]
        columns = ["dataset", "algorithm", "measure", "runs", "mean", "sd", "median"]
        return pd.DataFrame(rows, columns=columns).astype({"runs": int})

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Within each data set: Mann-Whitney's `p`, `p_holm`, and `a12`, the chance that `first` beats `second`."""
        from metanet.study.statistics import pairwise

        tables = {dataset: pairwise(self.samples(dataset)) for dataset in self.datasets} or {"": pairwise({})}
        return pd.concat(tables, names=["dataset"]).reset_index(level=0).reset_index(drop=True)

    @cached_property
    def ranking(self) -> "Ranking | None":
        """Friedman's and Wilcoxon's tests across the data sets that every algorithm finished, if there are several."""
        from metanet.study.statistics import rank_across

        means = self.summary.pivot(index="dataset", columns="algorithm", values="mean").dropna()
        if min(means.shape) < 2:
            return None
        in_percent = all(
            self.design.subjects[name].unit == "%" and self.measure(name) != "train_loss" for name in means.index
        )
        return rank_across(means, in_percent)

    def report(self) -> "Report":
        """The verdict, tables and figures."""
        from metanet.study.comparison_report import comparison_report

        return comparison_report(self)

    def save_report(self, folder: PathLike) -> None:
        """Writes `report.html`, `runs.csv`, and the tables and figures as files."""
        self.report().save(folder, self)
        self.save_runs(Path(folder) / "runs.csv")

    def save_runs(self, path: PathLike) -> None:
        """Writes `runs` as CSV, without any measure that is a list."""
        lists = [
            name for name, column in self.runs.items() if column.dtype == object and list in set(map(type, column))
        ]
        write_csv(self.runs.drop(columns=lists), path)

    def _on(self, dataset: str) -> pd.DataFrame:
        if dataset not in self.design.subjects:
            raise unknown_name("data set", dataset, self.datasets)
        return self.runs[self.runs.dataset == dataset]


def load_study(folder: PathLike) -> Study:
    """The study that was last run in a folder, finished or not. Nothing is run, and no code is read from it."""
    stored = StudyFolder(folder)
    return Study(stored.read_design(), stored.read_outcomes())
