"""A study's runs, and the numbers drawn from them."""

from functools import cached_property

import numpy as np
import pandas as pd

from metanet.core.problems.arrays import Points, Values
from metanet.core.support.errors import unknown_name
from metanet.core.support.files import PathLike
from metanet.data.writing import write_csv
from metanet.study import statistics
from metanet.study.measures import Measure, candidate_columns, measure_of
from metanet.study.outcomes import hypervolumes, penalised
from metanet.study.records import Design, Records

_NUMBERS = ["seconds", "train_loss", "validation_error", "test_error"]
_COUNTS = ["evaluations", "fold", "split", "weights"]


class Results:
    """The numbers of a `Study`.

    Attributes:
        runs: One row for each finished run. `train_loss` is the best value reached; the other scores are those of
            the weights that did best on validation; `error` says why a run failed.
    """

    def __init__(self, design: Design, records: Records) -> None:
        self.design = design
        found = [
            (cell, plan, records[cell.identity, plan.seed])
            for cell in design.cells
            for plan in cell.plans()
            if (cell.identity, plan.seed) in records
        ]
        self._records = [record for *_, record in found]
        columns = {name: [getattr(cell, name) for cell, *_ in found] for name in ("dataset", "algorithm")}
        columns |= {name: [getattr(plan, name) for _, plan, _ in found] for name in ("run", "seed")}
        for name in ("evaluations", *_NUMBERS, "error"):
            columns[name] = [getattr(record, name) for record in self._records]
        for name in ("stage", "series", "value"):
            if any(getattr(cell, name) not in ("", None) for cell in design.cells):
                columns[name] = [getattr(cell, name) for cell, *_ in found]
        columns |= {name: [getattr(plan, name) for _, plan, _ in found] for name in ("fold", "split")}
        columns["weights"] = [record.weights for record in self._records]
        counts = {name: pd.array(columns[name], dtype="Int64") for name in _COUNTS}
        runs = pd.DataFrame(columns | counts).astype(dict.fromkeys(_NUMBERS, "float64"))
        scores = pd.DataFrame([record.scores for record in self._records], dtype=np.float64)
        for more in (scores, pd.DataFrame([record.measures for record in self._records])):
            runs = runs.join(more.drop(columns=runs.columns, errors="ignore"))
        self.runs: pd.DataFrame = runs
        for dataset, on in runs[runs.error == ""].groupby("dataset"):
            subject = design.subjects[dataset]
            if subject.objectives > 1:
                fronts = [np.reshape(self._records[row].front, (-1, subject.objectives)) for row in on.index]
                runs.loc[on.index, "hypervolume"] = hypervolumes(fronts)
            elif "violation" in on and (on.violation > 0).any():
                runs.loc[on.index, "penalised"] = penalised(on.train_loss, on.violation, subject.maximize)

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
        """The column of `runs` that judges a data set. A sweep leads to a choice, so there it is no test score."""
        runs = self._on(dataset)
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
        scored = self._on(dataset).dropna(subset=column)
        return {name: runs[column].to_numpy(np.float64) for name, runs in scored.groupby("algorithm", sort=False)}

    def baseline(self, dataset: str) -> Values:
        """What the baseline scores on each split, in the data set's `measure`. Empty for a problem."""
        column, runs = self.measure(dataset), self._on(dataset)
        scores = pd.Series([self._records[row].baseline.get(column) for row in runs.index], runs.index, np.float64)
        return scores.groupby(self._splits(dataset)).first().dropna().to_numpy()

    def curves(self, dataset: str) -> dict[str, list[Points]]:
        """Each algorithm's runs, as rows of evaluations, seconds, and the best loss and validation score so far."""
        found: dict[str, list[Points]] = {}
        for row, algorithm in self._on(dataset).algorithm.items():
            if (curve := self._records[row].curve) and self.design.subjects[dataset].objectives == 1:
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
    def ranking(self) -> statistics.Ranking | None:
        """Friedman's and Wilcoxon's tests across the data sets that every algorithm finished, if there are several."""
        means = self.summary.pivot(index="dataset", columns="algorithm", values="mean").dropna()
        if min(means.shape) < 2:
            return None
        measures = [self.described(name) for name in means.index]
        same_unit = len(set(measures)) == 1 and (measures[0].percent or measures[0].is_share)
        means = means[[name for name in self.algorithms if name in means]].mul([each.sign for each in measures], axis=0)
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

    def _pairs_on(self, dataset: str) -> pd.DataFrame:
        subject, measure, control = self.design.subjects[dataset], self.described(dataset), self.design.control
        samples = {name: measure.sign * scores for name, scores in self.samples(dataset).items()}
        if subject.test_ratio is None:
            pairs = statistics.pairwise(samples, control)
        else:
            runs = self._on(dataset)
            scores = (measure.sign * runs[measure.column]).groupby([*self._splits(dataset), runs.algorithm])
            pairs = statistics.pairwise_on_splits(scores.mean().unstack()[list(samples)], subject.test_ratio, control)
        return pairs.assign(difference=measure.sign * pairs.difference)

    def _splits(self, dataset: str) -> list[pd.Series]:
        """What tells each run's rows from another's. Repeats of a window of time have the same, and are one sample."""
        runs = self._on(dataset)
        return [runs.split.fillna(0) * (not self.design.subjects[dataset].in_time_order), runs.fold.fillna(0)]

    def _on(self, dataset: str) -> pd.DataFrame:
        if dataset not in self.design.subjects:
            raise unknown_name("data set", dataset, self.datasets)
        return self.runs[self.runs.dataset == dataset]
