"""What goes into the report of a comparison or a sweep."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from metanet.study import figures
from metanet.study.measures import METRICS
from metanet.study.report import Picture, Report, Section
from metanet.study.results import Results
from metanet.study.setup_facts import setup_facts, short_names, shortened
from metanet.study.statistics import LEVEL
from metanet.study.tables import ReportTable
from metanet.study.verdicts import verdict
from metanet.study.wording import MISSING, counted, mean_and_sd, p_value, series

_TEST_FORMATS = {"p": p_value, "p (Holm)": p_value, "A12": "{:.2f}".format}
_BAND = "Lines are medians, dotted where nothing was measured; bands run from the lower to the upper quartile."


def comparison_report(study: Results) -> Report:
    design, datasets, short = study.design, study.datasets, short_names(study)
    what = counted(len(study.algorithms), "algorithm") + " compared"
    if design.varied:
        what = f"A sweep of {series([design.varied, *design.also_varied])}"
    title = f"{what} on {series(datasets) if 0 < len(datasets) <= 4 else counted(len(datasets), 'data set')}"
    parts = _Parts(study, short)
    sections = [Section("Results", [_method(study), parts.overview()]), *parts.across_sets()]
    sections += [
        Section(name, [*parts.tables(name), *parts.pictures(name)]) for name in datasets if study.samples(name)
    ]
    return Report(title, verdict(study, parts.named), sections, setup=setup_facts(study, short))


def _method(study: Results) -> str:
    subjects = study.design.subjects.values()
    sentences = []
    if any(subject.unit for subject in subjects):
        sentences.append("A run's scores are those of its weights that did best on the validation rows.")
    if any(len(study.baseline(name)) for name in study.datasets):
        sentences.append(
            "The baseline gives every row one answer: the training rows' mean or commonest class, or under costs the "
            "cheapest class, or for F1 the positive one."
            + " On the test rows of a series, it is the previous value."
            * any(each.in_time_order for each in subjects)
        )
    if any(subject.objectives > 1 for subject in subjects):
        sentences.append(
            "A hypervolume is the share of one box that a run's front dominates. The box spans the fronts of this "
            "study's runs and a tenth more, so it cannot be compared with another study's."
        )
    if any(cell.spec == "auto" for cell in study.design.cells):
        rows = "" if study.design.varied else ", and learns from the validation rows too"
        sentences.append(f"auto selects by its own cross-validation{rows}; its training loss is not compared.")
    if any(subject.test_ratio is not None for subject in subjects):
        sentences.append(
            "Where runs have splits of their own, every algorithm meets the same ones, and pairs are compared by "
            "Nadeau and Bengio's corrected t-test, which allows for the rows that the splits share."
        )
    if any(subject.test_ratio is None for subject in subjects):
        sentences.append("Where runs differ only in their seeds, pairs are compared by Mann-Whitney's test.")
    return " ".join([*sentences, f"Tests are two-sided, at the {LEVEL:.0%} level after Holm's correction."])


class _Parts:
    """A study's tables and pictures, with its algorithms under their short names."""

    def __init__(self, study: Results, short: Mapping[str, str]) -> None:
        self.study, self.named = study, partial(shortened, short=short)

    def overview(self) -> ReportTable:
        """Algorithms go down, since their names are long."""
        study, algorithms = self.study, self.study.algorithms
        measures = {name: study.described(name) for name in study.datasets}
        baselines = {name: study.baseline(name) for name in study.datasets}
        has_baseline = any(map(len, baselines.values()))
        alike = len({measure.label for measure in measures.values()}) == 1
        columns = [pd.Series([*map(self.named, algorithms), *["baseline"] * has_baseline], name="algorithm")]
        bold = set()
        for dataset, measure in measures.items():
            samples = study.samples(dataset)
            bold |= {(algorithms.index(name), len(columns)) for name in study.leaders(dataset)}
            rows = [samples.get(name, np.empty(0)) for name in algorithms] + [baselines[dataset]] * has_baseline
            cells = [mean_and_sd(scores, 3 if measure.is_share else None) for scores in rows]
            if measure.column == "penalised":
                found = study.samples(dataset, "train_loss")
                for name in samples.keys() - found.keys():
                    cells[algorithms.index(name)] = "never feasible"
            columns.append(pd.Series(cells, name=dataset if alike else f"{dataset}: {measure.label}"))
        caption = "Mean (s.d.)."
        if alike:
            measure = next(iter(measures.values()))
            caption = f"Mean (s.d.) of the {measure.label}; {'higher' if measure.maximize else 'lower'} is better."
        return ReportTable("overview", caption, pd.concat(columns, axis=1), bold, numbers=study.summary)

    def across_sets(self) -> list[Section]:
        if (ranking := self.study.ranking) is None:
            return []
        friedman = f" Friedman's test gives p = {p_value(ranking.friedman)}." * (len(ranking.ranks) > 2)
        ranks = ranking.ranks.rename_axis("algorithm").reset_index(name="mean rank")
        parts: list[str | ReportTable | Picture] = [
            f"The algorithms are ranked by their mean on each of {ranking.sets} data sets.{friedman}",
            self._table("ranks", "Mean ranks; 1 is best.", ranks, folded=True),
            self._table("wilcoxon", "Wilcoxon's signed-rank test.", ranking.pairs.drop(columns="differ"), folded=True),
            Picture(
                "critical-difference",
                "Mean ranks. A bar joins algorithms that were tested against each other, and not told apart.",
                partial(figures.critical_difference_figure, ranking, self.named),
            ),
        ]
        return [Section("Across data sets", parts)]

    def tables(self, dataset: str) -> Iterator[ReportTable]:
        study, measure = self.study, self.study.described(dataset)
        table = study.summary[study.summary.dataset == dataset].drop(columns=["dataset", "measure", "baseline"])
        runs = study.runs[study.runs.dataset == dataset]
        own_loss = runs.algorithm.isin([cell.algorithm for cell in study.design.cells if cell.spec == "auto"])
        runs = runs.assign(train_loss=runs.train_loss.mask(own_loss))
        if not study.design.subjects[dataset].unit:
            runs = runs.drop(columns="weights")
        metric = study.design.subjects[dataset].metric
        others = ("train_loss", f"validation_{metric}", f"test_{metric}", "test_error", "weights", "seconds")
        table = table.rename(columns={"sd": "s.d."})
        formats = dict.fromkeys(["mean", "s.d.", "median"], _share) if measure.is_share else {}
        table, more = self._with_means(table, dataset, runs, [name for name in others if name != measure.column])
        caption = f"The {measure.label} on {dataset}, then the means of other measures."
        yield self._table(f"summary-{dataset}", caption, table, formats=formats | more)

        columns = [f"test_{name}" for name in METRICS if name != "error"]
        metrics, formats = self._with_means(table[["algorithm"]], dataset, runs, columns)
        if metrics.shape[1] > 1:
            yield self._table(f"metrics-{dataset}", f"Each metric's mean on {dataset}.", metrics, formats=formats)

        pairs = study.pairs[study.pairs.dataset == dataset].drop(columns="dataset")
        if len(pairs):
            paired = study.design.subjects[dataset].test_ratio is not None
            name, test = ("t-test", "The corrected t-test") if paired else ("mann-whitney", "Mann-Whitney's test")
            caption = f"{test} on {dataset}. A12 is the chance that the first beats the second{' on a split' * paired}."
            yield self._table(f"{name}-{dataset}", caption, pairs, folded=len(pairs) > 3)

    def pictures(self, dataset: str) -> Iterator[Picture]:
        study, measure = self.study, self.study.described(dataset)
        metric, varied = study.design.subjects[dataset].metric, study.design.varied
        runs, across = study.runs[study.runs.dataset == dataset], "bytes of flash" if varied == "flash" else varied
        if varied and {"series", "value"} <= set(runs):
            for column in dict.fromkeys([measure.column, f"test_{metric}"]):
                if column in runs and len(scored := runs.dropna(subset=[column, "value"])):
                    label, scored = (
                        study.described(dataset, column).label,
                        scored.assign(series=scored.series.map(self.named)),
                    )
                    draw = partial(figures.sweep_figure, scored, column, across, label, title=dataset)
                    yield Picture(f"sweep-{column}-{dataset}", f"The mean {label}, with bars of one s.d.", draw)
        same: dict[str, Any] = {"title": dataset, "names": [*map(self.named, study.algorithms)]}
        samples, baseline = self._renamed(study.samples(dataset)), pd.Series(study.baseline(dataset)).mean()
        draw = partial(figures.box_figure, samples, measure.label, baseline=baseline, **same)
        yield Picture(f"box-{dataset}", f"The {measure.label} of each run.", draw)

        if curves := study.curves(dataset):
            plots = [("loss", "train_loss", "evaluations"), ("loss", "train_loss", "seconds")]
            if runs.validation_error[runs.algorithm.isin(list(curves))].notna().any():
                plots.insert(0, ("validation", f"validation_{metric}", "evaluations"))
            for y, column, x in plots:
                label = study.described(dataset, column).label
                draw = partial(figures.convergence_figure, self._renamed(curves), label, x=x, y=y, **same)
                yield Picture(f"{y}-by-{x}-{dataset}", f"The {label} reached so far, against {x}. {_BAND}", draw)

    def _with_means(
        self, table: pd.DataFrame, dataset: str, runs: pd.DataFrame, columns: list[str]
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The table with each algorithm's mean of those columns that have values, and their formats."""
        table, formats = table.copy(), dict[str, Any](weights=_whole)
        for column in columns:
            if column in runs and runs[column].notna().any():
                measure = self.study.described(dataset, column) if "_" in column else None
                label = column if measure is None else measure.label
                table[label] = table.algorithm.map(runs[column].astype(float).groupby(runs.algorithm).mean())
                if measure is not None and measure.is_share:
                    formats[label] = _share
        return table, formats

    def _table(self, name: str, caption: str, frame: pd.DataFrame, **options: Any) -> ReportTable:
        """The CSV file keeps the whole names, which match those of `runs.csv`."""
        frame = frame.rename(columns={"a12": "A12", "p_holm": "p (Holm)"})
        names = [column for column in ("algorithm", "first", "second", "better") if column in frame]
        shown = frame.assign(**{column: frame[column].map(self.named, na_action="ignore") for column in names})
        options.setdefault("formats", _TEST_FORMATS)
        return ReportTable(name, caption, shown, numbers=frame, **options)

    def _renamed(self, by_algorithm: Mapping[str, Any]) -> dict[str, Any]:
        return {self.named(name): each for name, each in by_algorithm.items()}


def _share(value: float) -> str:
    return MISSING if pd.isna(value) else f"{value:.3f}"


def _whole(value: float) -> str:
    return MISSING if pd.isna(value) else f"{value:,.0f}"
