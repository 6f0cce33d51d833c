"""`Experiment`: the runs of one algorithm on one data set or problem, with their checks and stored description."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from metanet.core.optimizers import specs
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.problem import Problem
from metanet.core.running.result import Progress
from metanet.core.running.stopping import StopRules
from metanet.core.support import limits, settings
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest
from metanet.data.cells.text import listing
from metanet.data.dataset import Dataset
from metanet.network.architecture import default_hidden
from metanet.network.problem import NeuralNetProblem
from metanet.study import scores
from metanet.study.formats import printable
from metanet.study.measures import METRICS
from metanet.study.records import Cell, RunPlan, Subject
from metanet.study.splits import Splits


class Watcher(Protocol):
    """Takes measurements during one run. They are stored with it, and become columns of `Study.runs`."""

    def __init__(self, problem: Any, budget: int | None) -> None: ...

    def __call__(self, progress: Progress) -> None:
        """Called at each row of the run's history."""

    def measures(self) -> Mapping[str, float | list[float]]:
        """Called when the run has ended."""


@dataclass(eq=False)
class Experiment:
    """Repeated runs of one algorithm on one data set or problem.

    Attributes:
        dataset: The name of `source` in tables.
        resample: Gives each run a split of its own, if the data set can be resampled.
        folds: With `resample`, makes each of `runs` a round of cross-validation.
        metric: What weights are selected and judged on; by default a counted loss, or else the error.
        network: Arguments of `NeuralNetProblem`, such as `hidden`; or for "auto", `flash`.
        label: The algorithm's name in tables; by default its spec.
        replica: Gives other seeds to what is otherwise the same experiment.
        stage: The part of a larger study that this belongs to.
        series: In a sweep, the curve that this is a point of, and `value` its place on the x axis.
    """

    dataset: str
    source: Dataset | Problem
    algorithm: specs.Algorithm
    _: KW_ONLY
    runs: int
    budget: int | None = None
    seconds: float | None = None
    resample: bool = False
    folds: int | None = None
    metric: str | None = None
    network: dict[str, Any] = field(default_factory=dict)
    watcher: type[Watcher] | None = None
    label: str = ""
    replica: int = 0
    stage: str = ""
    series: str = ""
    value: float | str | None = None

    def __post_init__(self) -> None:
        settings.check("runs", self.runs, "int", low=1, high=limits.STUDY_RUNS)
        settings.check("folds", self.folds, "int | None", low=2, high=limits.STUDY_RUNS)
        settings.check("resample", self.resample, "bool")
        settings.check("metric", self.metric, "str | None")
        if self.folds is not None and not self.resample:
            raise MetanetError("folds are splits of their own, so they cannot go with one split for every run.")
        self.budget = StopRules(self.budget, self.seconds).budget
        # Built here, since a worker may not know a name that was registered in this process alone.
        self.optimizer: Optimizer | None = None if specs.is_auto(self.algorithm) else specs.get(self.algorithm)
        self.spec = "auto" if self.optimizer is None else repr(self.optimizer)
        self.dataset, self.label = printable(self.dataset), printable(self.label or self.spec)
        table = self.source if self.resample and isinstance(self.source, Dataset) else None
        self.splits = Splits.of(table, int(self.runs), None if self.folds is None else int(self.folds))

    def problem(self, plan: RunPlan | None = None) -> Problem:
        """A fresh problem for a run, on that run's split, so that no state passes from one run to the next."""
        if isinstance(self.source, Problem):
            with suppress(TypeError):  # it holds a lock, a file or the like
                return copy.deepcopy(self.source)
            return self.source
        return as_problem(self.source if plan is None else self.splits.rows(self.source, plan), self.network)

    @cached_property
    def effective_metric(self) -> str:
        """`metric`, or its default for this loss. Raises if the metric does not apply."""
        problem = as_problem(self.source, self.network)
        if not isinstance(problem, NeuralNetProblem):
            return "error"
        metric = scores.own_metric(problem.objective) if self.metric is None else self.metric
        scores.require_applicable(metric, problem.objective)
        return metric

    def check(self) -> None:
        """Refuses an algorithm or a metric that cannot work on this problem. Nothing is evaluated."""
        problem = self.problem()
        try:
            _ = self.effective_metric
            if self.optimizer is not None:
                optimizer = specs.get(self.optimizer)
                optimizer.start(Tracker(problem, optimizer.name), np.random.default_rng(0), self.budget or 10_000)
            elif isinstance(self.source, Problem):
                raise MetanetError("it trains networks, so it needs a data set.")
        except MetanetError as error:
            raise MetanetError(f"Cannot run {self.label} on {self.dataset}: {error}") from error
        except Exception:
            return  # A bug in the algorithm, not a mistake of the user's. Its runs will record it as their failure.

    def cell(self, seed: int) -> Cell:
        """What is stored about this experiment. A run's seed depends on no other experiment, nor on the budget.

        The identity is a hash of the settings. `stored_runs.py` finds out whether the code behind them has changed.
        """
        problem = as_problem(self.source, self.network)
        # The order of both lists is part of the stored format.
        in_seeds: list[Any] = [self.spec]
        in_identity: list[Any] = [problem.fingerprint(), *problem.declarations().items()]
        network = loss = ""
        if isinstance(problem, NeuralNetProblem):
            in_seeds += [problem.architecture, problem.objective.name, self.network.get("bits")]
            in_identity.append(problem.data.fingerprint())
            network, loss = self._network_in_words(problem)
        if self.optimizer is None:
            in_seeds.append(sorted(self.network))  # auto chooses whatever is not set
            if "flash" in self.network:
                in_seeds.append(self.network["flash"])
            in_identity.append(self.is_sweep)
        hashes = (digest(seed, self.dataset, in_seeds, self.replica, run) for run in range(len(self.splits)))
        seeds = [int(each[:12], 16) for each in hashes]
        seconds = None if self.seconds is None else float(self.seconds)
        in_identity += [self.budget, seconds, self.splits.resampled, self.splits.folds, self.effective_metric]
        return Cell(
            dataset=self.dataset,
            algorithm=self.label,
            spec=printable(self.spec),
            identity=digest(seeds[0], in_identity, getattr(self.watcher, "__qualname__", None))[:24],
            seeds=seeds,
            budget=self.budget,
            seconds=seconds,
            stage=self.stage,
            series=printable(self.series),
            value=self.value,
            splits=self.splits.seeds(seed),
            folds=self.splits.folds,
            network=network,
            loss=loss,
        )

    @property
    def is_sweep(self) -> bool:
        return self.value is not None

    def subject(self, cell: Cell) -> Subject:
        """What is stored about the data set or problem."""
        problem = as_problem(self.source, self.network)
        if not isinstance(problem, NeuralNetProblem):
            description = _function_in_words(problem)
            maximize = problem.signs.item(0) < 0
            return Subject(description, maximize=maximize, objectives=int(problem.objectives))
        return self._table_subject(problem.data, cell.plans())

    def _table_subject(self, whole: Dataset, plans: list[RunPlan]) -> Subject:
        """Makes the first and the last split, so that a table too small for them is refused before any run."""
        last = self.splits.rows(whole, plans[-1])
        first = self.splits.rows(whole, plans[0])
        classes, resampled = whole.encoding.classes, self.splits.resampled
        if len(classes) == 2 and METRICS[self.effective_metric].needs_both_classes and resampled:
            self._require_both_classes(whole, plans)
        rows = f"{len(first.train):,} training, {len(first.validation):,} validation and {len(first.test):,} test rows"
        description = f"{first.task}; {first.inputs:,} inputs, {first.outputs:,} outputs; {rows}"
        test_ratio = None
        if resampled:
            description += " in the first split"
            held_out = sum(len(data.test) or len(data.validation) for data in (first, last))
            test_ratio = held_out / (first.rows + last.rows - held_out)
        if len(classes) == 2:
            description += f"; the positive class is {classes[1]}"
        return Subject(
            printable(description),
            unit="%" if classes else "RMSE",
            credit=printable(whole.credit),
            metric=self.effective_metric,
            splitting=printable(self.splits.in_words(whole)),
            test_ratio=test_ratio,
            positive=printable(classes[1]) if len(classes) == 2 else "",
            in_time_order=resampled and whole.in_time_order,
        )

    def _require_both_classes(self, whole: Dataset, plans: list[RunPlan]) -> None:
        counts = np.bincount(np.concatenate([whole.train.y, whole.validation.y, whole.test.y]))
        # Independent rows are stratified, so only a rare class can be missing from a split of them.
        if whole.train.groups is None and not whole.in_time_order and counts.min() >= 5 * (self.folds or 1):
            return
        for plan in plans:
            test = self.splits.rows(whole, plan).test
            if len(np.unique(test.y)) == 1:
                missing, metric = 1 - test.y[0], METRICS[self.effective_metric]
                raise MetanetError(
                    f"The {metric.title} of {self.dataset} needs both classes among the test rows of "
                    f"every split, but one has none of {whole.encoding.classes[missing]!r}, which has "
                    f"{counts[missing]:,} rows in all. Use fewer folds or runs, or another metric."
                )

    def _network_in_words(self, problem: NeuralNetProblem) -> tuple[str, str]:
        """The network and the loss, for the report's set-up."""
        shape, objective, bits = problem.architecture, problem.objective, self.network.get("bits")
        loss = objective.name
        if objective.costs is not None:
            loss = "costs " + str(objective.costs.tolist()).replace(".0,", ",").replace(".0]", "]")
            loss += f" (a row for each true class: {listing(problem.data.encoding.classes)})"
        if self.optimizer is None:
            within = f", within {self.network['flash']:,} bytes" if self.network.get("flash") else ""
            return f"chosen by auto{within}", loss if "loss" in self.network else "chosen by auto"
        network = f"{shape} {shape.activation}"
        return f"{network}, {bits} bits" if bits else network, loss


def _function_in_words(problem: Problem) -> str:
    words = f"a {'noisy function' if problem.noisy else 'function'} of {problem.dim:,} variables"
    if problem.objectives > 1:
        words += f", with {problem.objectives} objectives"
    if problem.has_constraints:
        words += ", under constraints"
    return words


def as_problem(source: Dataset | Problem, network: dict[str, Any]) -> Problem:
    """A problem as it is, or for a data set, the problem of training a network on it, with the defaults of `train`."""
    if isinstance(source, Problem):
        return source
    network = {"hidden": default_hidden(source.outputs)} | network
    network.pop("flash", None)
    return NeuralNetProblem(source, **network)
