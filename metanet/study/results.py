"""`Results`: a study's table of runs, and the statistics computed from it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metanet.core.problems.arrays import Points, Values
from metanet.core.support.errors import unknown_name
from metanet.core.support.files import PathLike
from metanet.data.writing import write_csv
from metanet.study import statistics
from metanet.study.measures import Measure, candidate_columns, measure_of
from metanet.study.records import Cell, Records, RunPlan, RunRecord, StudyDesign
from metanet.study.relative_scores import hypervolumes, penalised

_NUMBERS = ["seconds", "train_loss", "validation_error", "test_error"]
_COUNTS = ["evaluations", "fold", "split", "weights"]


class _Run(NamedTuple):
    cell: Cell
    plan: RunPlan
    record: RunRecord


class Results:
    """The numbers of a `Study`.

    Attributes:
        runs: One row for each finished run. `train_loss` is the best value reached; the other scores are those of
            the weights that did best on validation; `error` says why a run failed.
    """

    def __init__(self, design: StudyDesign, records: Records) -> None:
        self.design = design
        finished = [
            _Run(cell, plan, records[cell.identity, plan.seed])
            for cell in design.cells
            for plan in cell.plans()
            if (cell.identity, plan.seed) in records
        ]
        self._records = [run.record for run in finished]
        self.runs: pd.DataFrame = _table_of_runs(design, finished)
        self._add_relative_scores()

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

    def measure(self, dataset: str) -> str:
        """The column of `runs` that algorithms are compared on, for a data set. In a sweep it is never a test score."""
        runs = self._runs_on(dataset)
        columns = candidate_columns(self.design.subjects[dataset], bool(self.design.varied))
        return next((name for name in columns if name in runs and runs[name].notna().any()), columns[-1])

    def described(self, dataset: str, column: str | None = None) -> Measure:
        """The name and direction of a column on a data set, by default of its `measure`."""
        column = column or self.measure(dataset)
        return measure_of(self.design.subjects[dataset], column)

    def samples(self, dataset: str, column: str | None = None) -> dict[str, Values]:
        """Each algorithm's scores on a data set, by default in its `measure`."""
        column = column or self.measure(dataset)
        if column not in self.runs:
            raise unknown_name("column", column, self.runs.columns)
        scored = self._runs_on(dataset).dropna(subset=column)
        return {name: runs[column].to_numpy(np.float64) for name, runs in scored.groupby("algorithm", sort=False)}

    def baseline(self, dataset: str) -> Values:
        """What the baseline scores on each split, in the data set's `measure`. Empty for a problem."""
        column, runs = self.measure(dataset), self._runs_on(dataset)
        scores = pd.Series([self._records[row].baseline.get(column) for row in runs.index], runs.index, np.float64)
        return scores.groupby(self._split_columns(dataset)).first().dropna().to_numpy()

    def curves(self, dataset: str) -> dict[str, list[Points]]:
        """Each algorithm's runs, as rows of evaluations, seconds, and the best loss and validation score so far."""
        found: dict[str, list[Points]] = {}
        for row, algorithm in self._runs_on(dataset).algorithm.items():
            curve = self._records[row].curve
            if curve and self.design.subjects[dataset].objectives == 1:
                found.setdefault(algorithm, []).append(np.array(curve, dtype=np.float64))
        return found

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each data set and algorithm: the runs; the mean, s.d. and median of `measure`; and the baseline."""
        rows = []
        for dataset in self.datasets:
            measure, baseline = self.measure(dataset), pd.Series(self.baseline(dataset)).mean()
            rows += [
                (dataset, algorithm, measure, *pd.Series(scores).agg(["count", "mean", "std", "median"]), baseline)
                for algorithm, scores in self.samples(dataset).items()
            ]
        columns = ["dataset", "algorithm", "measure", "runs", "mean", "sd", "median", "baseline"]
        return pd.DataFrame(rows, columns=columns).astype({"runs": int})

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each data set and pair, or with a control, for each of its pairs.

        `difference` is the mean of `first` less that of `second`, and `a12` the chance that `first` wins. `p` is from
        the corrected t-test where runs have splits of their own, and otherwise from Mann-Whitney's. `better` names
        the winner where `p_holm` is significant.
        """
        tables = {dataset: self._pairs_on(dataset) for dataset in self.datasets} or {"": statistics.pairwise({})}
        return pd.concat(tables, names=["dataset"]).reset_index(level=0).reset_index(drop=True)

    @cached_property
    def ranking(self) -> statistics.MeanRanks | None:
        """Friedman's and Wilcoxon's tests across the data sets that every algorithm finished, if there are several."""
        means = self.summary.pivot(index="dataset", columns="algorithm", values="mean").dropna()
        if min(means.shape) < 2:
            return None
        measures = [self.described(name) for name in means.index]
        same_unit = len(set(measures)) == 1 and (measures[0].percent or measures[0].is_share)
        means = means[[name for name in self.algorithms if name in means]]
        means = means.mul([measure.sign for measure in measures], axis=0)  # so that lower is better
        return statistics.rank_across(means, same_unit, self.design.control)

    def leaders(self, dataset: str) -> list[str]:
        """The algorithms with the best mean on a data set."""
        means = self.summary[self.summary.dataset == dataset]
        if means.empty:
            return []
        ranks = statistics.ranks_of(self.described(dataset).sign * means["mean"])
        return list(means.algorithm[ranks == ranks.min()])

    @property
    def recommended(self) -> str | None:
        """A sweep's choice: the best mean, or over several data sets the best mean rank. The first wins a tie."""
        if not self.design.varied:
            return None
        if self.ranking is not None:
            return self.ranking.ranks.index[0]
        return next((name for dataset in self.datasets for name in self.leaders(dataset)), None)

    def save_runs(self, path: PathLike) -> None:
        """Writes `runs` as CSV, without any measure that is a list."""
        lists = [
            name for name, column in self.runs.items() if column.dtype == object and list in set(map(type, column))
        ]
        write_csv(self.runs.drop(columns=lists), path)

    def _add_relative_scores(self) -> None:
        """Adds the columns "hypervolume" and "penalised", for the problems that need them."""
        for dataset, runs in self.runs[self.runs.error == ""].groupby("dataset"):
            subject = self.design.subjects[dataset]
            if subject.objectives > 1:
                fronts = [np.reshape(self._records[row].front, (-1, subject.objectives)) for row in runs.index]
                self.runs.loc[runs.index, "hypervolume"] = hypervolumes(fronts)
            elif "violation" in runs and (runs.violation > 0).any():
                self.runs.loc[runs.index, "penalised"] = penalised(runs.train_loss, runs.violation, subject.maximize)

    def _pairs_on(self, dataset: str) -> pd.DataFrame:
        subject, measure, control = self.design.subjects[dataset], self.described(dataset), self.design.control
        samples = {name: measure.sign * scores for name, scores in self.samples(dataset).items()}
        if subject.test_ratio is None:
            pairs = statistics.pairwise(samples, control)
        else:
            runs = self._runs_on(dataset)
            scores = (measure.sign * runs[measure.column]).groupby([*self._split_columns(dataset), runs.algorithm])
            by_split = scores.mean().unstack()[list(samples)]
            pairs = statistics.pairwise_on_splits(by_split, subject.test_ratio, control)
        return pairs.assign(difference=measure.sign * pairs.difference)

    def _split_columns(self, dataset: str) -> list[pd.Series]:
        """The columns that group runs by their split of the data: the split's seed, and the fold."""
        runs = self._runs_on(dataset)
        seeds = runs.split.fillna(0)
        if self.design.subjects[dataset].in_time_order:
            seeds = 0 * seeds  # A window of time has the same rows for every seed, so its repeats are one sample.
        return [seeds, runs.fold.fillna(0)]

    def _runs_on(self, dataset: str) -> pd.DataFrame:
        if dataset not in self.design.subjects:
            raise unknown_name("data set", dataset, self.datasets)
        return self.runs[self.runs.dataset == dataset]


def _table_of_runs(design: StudyDesign, finished: list[_Run]) -> pd.DataFrame:
    cells = [run.cell for run in finished]
    plans = [run.plan for run in finished]
    records = [run.record for run in finished]
    optional = [
        name
        for name in ("stage", "series", "value")
        if any(getattr(cell, name) not in ("", None) for cell in design.cells)
    ]
    layout: list[tuple[list[Any], list[str]]] = [
        (cells, ["dataset", "algorithm"]),
        (plans, ["run", "seed"]),
        (records, ["evaluations", *_NUMBERS, "error"]),
        (cells, optional),
        (plans, ["fold", "split"]),
        (records, ["weights"]),
    ]
    columns = {name: [getattr(owner, name) for owner in owners] for owners, names in layout for name in names}
    counts = {name: pd.array(columns[name], dtype="Int64") for name in _COUNTS}
    runs = pd.DataFrame(columns | counts).astype(dict.fromkeys(_NUMBERS, "float64"))
    scores = pd.DataFrame([record.scores for record in records], dtype=np.float64)
    watched = pd.DataFrame([record.measures for record in records])
    for more in (scores, watched):
        runs = runs.join(more.drop(columns=runs.columns, errors="ignore"))
    return runs
