"""What goes into the report of a comparison or a sweep."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from metanet.core.problems.arrays import Values
from metanet.study import figures
from metanet.study.formats import MISSING, counted, mean_and_sd, p_value, series
from metanet.study.measures import METRICS, Measure
from metanet.study.report import Picture, Report, Section
from metanet.study.results import Results
from metanet.study.setup_facts import setup_facts, short_names, shortened
from metanet.study.statistics import LEVEL
from metanet.study.tables import ReportTable
from metanet.study.verdicts import verdict

_TEST_FORMATS = {"p": p_value, "p (Holm)": p_value, "A12": "{:.2f}".format}
_BAND = "Lines are medians, dotted where nothing was measured; bands run from the lower to the upper quartile."


def comparison_report(study: Results) -> Report:
    short = short_names(study)
    parts = _ReportParts(study, short)
    sections = [Section("Results", [_method(study), parts.overview()]), *parts.across_sets()]
    for dataset in study.datasets:
        if study.samples(dataset):
            sections.append(Section(dataset, [*parts.tables(dataset), *parts.pictures(dataset)]))
    return Report(_title(study), verdict(study, parts.display_name), sections, setup=setup_facts(study, short))


def _title(study: Results) -> str:
    design, datasets = study.design, study.datasets
    where = series(datasets) if 0 < len(datasets) <= 4 else counted(len(datasets), "data set")
    if design.varied:
        return f"A sweep of {series([design.varied, *design.also_varied])} on {where}"
    return f"{counted(len(study.algorithms), 'algorithm')} compared on {where}"


def _method(study: Results) -> str:
    """A paragraph on how this study's runs are scored and tested."""
    subjects = study.design.subjects.values()
    sentences = []
    if any(subject.is_table for subject in subjects):
        sentences.append("A run's scores are those of its weights that did best on the validation rows.")
    if any(len(study.baseline(name)) for name in study.datasets):
        sentences.append(
            "The baseline gives every row one answer: the training rows' mean or commonest class, or under costs the "
            "cheapest class, or for F1 the positive one."
        )
        if any(subject.in_time_order for subject in subjects):
            sentences.append("On the test rows of a series, it is the previous value.")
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


class _ReportParts:
    """Builds a study's tables and pictures, with its algorithms under their short names."""

    def __init__(self, study: Results, short: Mapping[str, str]) -> None:
        self.study = study
        self.display_name = partial(shortened, short=short)

    def overview(self) -> ReportTable:
        """A row for each algorithm and a column for each data set, with the best means in bold."""
        study, algorithms = self.study, self.study.algorithms
        measures = {name: study.described(name) for name in study.datasets}
        has_one_measure = len({measure.label for measure in measures.values()}) == 1
        baselines = {name: study.baseline(name) for name in study.datasets}
        has_baseline = any(map(len, baselines.values()))
        row_names = [*map(self.display_name, algorithms)]
        if has_baseline:
            row_names.append("baseline")
        columns, bold = [pd.Series(row_names, name="algorithm")], set()
        for column, (dataset, measure) in enumerate(measures.items(), start=1):
            cells = self._overview_cells(dataset, measure, baselines[dataset] if has_baseline else None)
            columns.append(pd.Series(cells, name=dataset if has_one_measure else f"{dataset}: {measure.label}"))
            bold |= {(algorithms.index(name), column) for name in study.leaders(dataset)}
        caption = "Mean (s.d.)."
        if has_one_measure:
            measure = next(iter(measures.values()))
            caption = f"Mean (s.d.) of the {measure.label}; {'higher' if measure.maximize else 'lower'} is better."
        return ReportTable("overview", caption, pd.concat(columns, axis=1), bold, numbers=study.summary)

    def across_sets(self) -> list[Section]:
        """The section that ranks the algorithms over all data sets, if there are several."""
        ranking = self.study.ranking
        if ranking is None:
            return []
        friedman = f" Friedman's test gives p = {p_value(ranking.friedman)}." if len(ranking.ranks) > 2 else ""
        ranks = ranking.ranks.rename_axis("algorithm").reset_index(name="mean rank")
        parts: list[str | ReportTable | Picture] = [
            f"The algorithms are ranked by their mean on each of {ranking.sets} data sets.{friedman}",
            self._table("ranks", "Mean ranks; 1 is best.", ranks, folded=True),
            self._table("wilcoxon", "Wilcoxon's signed-rank test.", ranking.pairs.drop(columns="differ"), folded=True),
            Picture(
                "critical-difference",
                "Mean ranks. A bar joins algorithms that were tested against each other, and not told apart.",
                partial(figures.critical_difference_figure, ranking, self.display_name),
            ),
        ]
        return [Section("Across data sets", parts)]

    def tables(self, dataset: str) -> Iterator[ReportTable]:
        """A data set's summary, its other metrics, and its pairwise tests."""
        study, measure = self.study, self.study.described(dataset)
        subject, runs = study.design.subjects[dataset], self._comparable_runs(dataset)
        summary = study.summary[study.summary.dataset == dataset]
        summary = summary.drop(columns=["dataset", "measure", "baseline"]).rename(columns={"sd": "s.d."})
        held_out = f"validation_{subject.metric}", f"test_{subject.metric}", "test_error"
        others = [name for name in ("train_loss", *held_out, "weights", "seconds") if name != measure.column]
        summary, formats = self._with_means(summary, dataset, runs, others)
        if measure.is_share:
            formats |= dict.fromkeys(["mean", "s.d.", "median"], _share)
        caption = f"The {measure.label} on {dataset}, then the means of other measures."
        yield self._table(f"summary-{dataset}", caption, summary, formats=formats)

        columns = [f"test_{name}" for name in METRICS if name != "error"]
        metrics, formats = self._with_means(summary[["algorithm"]], dataset, runs, columns)
        if metrics.shape[1] > 1:
            yield self._table(f"metrics-{dataset}", f"Each metric's mean on {dataset}.", metrics, formats=formats)

        pairs = study.pairs[study.pairs.dataset == dataset].drop(columns="dataset")
        if len(pairs):
            if subject.test_ratio is None:
                name, test, where = "mann-whitney", "Mann-Whitney's test", ""
            else:
                name, test, where = "t-test", "The corrected t-test", " on a split"
            caption = f"{test} on {dataset}. A12 is the chance that the first beats the second{where}."
            yield self._table(f"{name}-{dataset}", caption, pairs, folded=len(pairs) > 3)

    def pictures(self, dataset: str) -> Iterator[Picture]:
        runs = self.study.runs[self.study.runs.dataset == dataset]
        yield from self._sweep_pictures(dataset, runs)
        yield self._box_picture(dataset)
        yield from self._convergence_pictures(dataset, runs)

    def _overview_cells(self, dataset: str, measure: Measure, baseline: Values | None) -> list[str]:
        samples, decimals = self.study.samples(dataset), 3 if measure.is_share else None
        cells = {name: mean_and_sd(samples.get(name, []), decimals) for name in self.study.algorithms}
        if measure.column == "penalised":
            ever_feasible = self.study.samples(dataset, "train_loss")
            cells |= dict.fromkeys(samples.keys() - ever_feasible.keys(), "never feasible")
        return [*cells.values()] if baseline is None else [*cells.values(), mean_and_sd(baseline, decimals)]

    def _comparable_runs(self, dataset: str) -> pd.DataFrame:
        """A data set's runs, without the training loss of `auto`, which has its own, or a problem's `weights`."""
        design, runs = self.study.design, self.study.runs[self.study.runs.dataset == dataset]
        is_auto = runs.algorithm.isin([cell.algorithm for cell in design.cells if cell.spec == "auto"])
        runs = runs.assign(train_loss=runs.train_loss.mask(is_auto))
        return runs if design.subjects[dataset].is_table else runs.drop(columns="weights")

    def _sweep_pictures(self, dataset: str, runs: pd.DataFrame) -> Iterator[Picture]:
        study, varied = self.study, self.study.design.varied
        if not varied or not {"series", "value"} <= set(runs):
            return
        x_label = "bytes of flash" if varied == "flash" else varied
        for column in dict.fromkeys([study.measure(dataset), f"test_{study.design.subjects[dataset].metric}"]):
            if column not in runs:
                continue
            scored = runs.dropna(subset=[column, "value"])
            if len(scored):
                label = study.described(dataset, column).label
                scored = scored.assign(series=scored.series.map(self.display_name))
                draw = partial(figures.sweep_figure, scored, column, x_label, label, title=dataset)
                yield Picture(f"sweep-{column}-{dataset}", f"The mean {label}, with bars of one s.d.", draw)

    def _box_picture(self, dataset: str) -> Picture:
        label, samples = self.study.described(dataset).label, self._renamed(self.study.samples(dataset))
        baseline = pd.Series(self.study.baseline(dataset)).mean()
        draw = partial(figures.box_figure, samples, label, baseline=baseline, **self._figure_options(dataset))
        return Picture(f"box-{dataset}", f"The {label} of each run.", draw)

    def _convergence_pictures(self, dataset: str, runs: pd.DataFrame) -> Iterator[Picture]:
        curves, options = self.study.curves(dataset), self._figure_options(dataset)
        if not curves:
            return
        plots = [("loss", "train_loss", "evaluations"), ("loss", "train_loss", "seconds")]
        if runs.validation_error[runs.algorithm.isin(list(curves))].notna().any():
            plots.insert(0, ("validation", f"validation_{self.study.design.subjects[dataset].metric}", "evaluations"))
        for y, column, x in plots:
            label = self.study.described(dataset, column).label
            draw = partial(figures.convergence_figure, self._renamed(curves), label, x=x, y=y, **options)
            yield Picture(f"{y}-by-{x}-{dataset}", f"The {label} reached so far, against {x}. {_BAND}", draw)

    def _figure_options(self, dataset: str) -> dict[str, Any]:
        return {"title": dataset, "names": [*map(self.display_name, self.study.algorithms)]}

    def _with_means(
        self, table: pd.DataFrame, dataset: str, runs: pd.DataFrame, columns: list[str]
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Adds each algorithm's mean of each of the `columns` that has values. Returns the table and its formats."""
        table, formats = table.copy(), dict[str, Any](weights=_whole)
        for column in columns:
            if column in runs and runs[column].notna().any():
                measure = None if column in ("weights", "seconds") else self.study.described(dataset, column)
                label = column if measure is None else measure.label
                table[label] = table.algorithm.map(runs[column].astype(float).groupby(runs.algorithm).mean())
                if measure is not None and measure.is_share:
                    formats[label] = _share
        return table, formats

    def _table(self, name: str, caption: str, frame: pd.DataFrame, **options: Any) -> ReportTable:
        """A table that shows short names. Its CSV file keeps the full ones, to match `runs.csv`."""
        frame = frame.rename(columns={"a12": "A12", "p_holm": "p (Holm)"})
        names = [column for column in ("algorithm", "first", "second", "better") if column in frame]
        shown = frame.assign(**{column: frame[column].map(self.display_name, na_action="ignore") for column in names})
        options.setdefault("formats", _TEST_FORMATS)
        return ReportTable(name, caption, shown, numbers=frame, **options)

    def _renamed(self, by_algorithm: Mapping[str, Any]) -> dict[str, Any]:
        return {self.display_name(name): each for name, each in by_algorithm.items()}


def _share(value: float) -> str:
    return MISSING if pd.isna(value) else f"{value:.3f}"


def _whole(value: float) -> str:
    return MISSING if pd.isna(value) else f"{value:,.0f}"
