"""One algorithm on one data set or problem: its seeds, its checks, and how one of its runs is performed."""

import copy
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from msgspec import structs
from scipy import linalg  # noqa: F401  (SciPy has a BLAS of its own, which can be limited only once it is loaded)

import metanet
from metanet.core.optimizers import specs
from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.optimizers.tracker import Tracker
from metanet.core.problems.problem import Problem
from metanet.core.running.result import Progress
from metanet.core.running.stopping import StopRules
from metanet.core.support import limits, settings
from metanet.core.support.blas import serial_blas
from metanet.core.support.errors import MetanetError
from metanet.core.support.fingerprints import digest
from metanet.network.architecture import default_hidden
from metanet.study.identity import VERSION, makeup
from metanet.study.records import Cell, Number, Outcome, Subject
from metanet.study.wording import printable

if TYPE_CHECKING:
    from metanet.data.dataset import Dataset

_CURVE_POINTS = 40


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
        network: Arguments of `NeuralNetProblem`, such as `hidden`.
        label: The algorithm's name in tables; by default its spec.
        replica: Gives other seeds to what is otherwise the same experiment.
        stage: The part of a larger study that this belongs to.
        series: In a sweep, the curve that this is a point of, and `value` its place on it.
    """

    dataset: str
    source: "Dataset | Problem"
    algorithm: specs.Algorithm
    _: KW_ONLY
    runs: int
    budget: int | None = None
    seconds: float | None = None
    network: dict[str, Any] = field(default_factory=dict)
    watcher: type[Watcher] | None = None
    label: str = ""
    replica: int = 0
    stage: str = ""
    series: str = ""
    value: float | str | None = None

    def __post_init__(self) -> None:
        settings.check("runs", self.runs, "int", low=1, high=limits.STUDY_RUNS)
        self.budget = StopRules(self.budget, self.seconds).budget
        # Built here, since a worker may not know a name that was registered in this process alone.
        self._optimizer: Optimizer | None = None if specs.is_auto(self.algorithm) else specs.get(self.algorithm)
        self.spec = "auto" if self._optimizer is None else repr(self._optimizer)
        self.dataset, self.label = printable(self.dataset), printable(self.label or self.spec)

    def problem(self) -> Problem:
        """A problem of its own for each run, so that no run sees what another left behind."""
        if isinstance(self.source, Problem):
            with suppress(TypeError):  # it holds a lock, a file or the like
                return copy.deepcopy(self.source)
        return as_problem(self.source, self.network)

    def check(self) -> None:
        """Refuses an algorithm that cannot work on this problem. Nothing is evaluated."""
        problem = self.problem()
        try:
            if self._optimizer is not None:
                optimizer = specs.get(self._optimizer)
                optimizer.start(Tracker(problem, optimizer.name), np.random.default_rng(0), self.budget or 10_000)
            elif isinstance(self.source, Problem):
                raise MetanetError("it trains networks, so it needs a data set.")
        except MetanetError as error:
            raise MetanetError(f"Cannot run {self.label} on {self.dataset}: {error}") from error
        except Exception:
            return  # a fault in the algorithm and no mistake of the user's: its runs will record it

    def cell(self, seed: int) -> Cell:
        """What is stored about this experiment. A run's seed depends on no other experiment, nor on the budget."""
        problem = self.problem()
        what: list[Any] = [self.spec]
        if self._data is not None:
            network: Any = problem
            what += [network.architecture, network.objective.name, self.network.get("bits")]
        if self._optimizer is None:
            what.append(sorted(self.network))  # auto chooses whatever is not set
        seeds = [int(digest(seed, self.dataset, what, self.replica, run)[:12], 16) for run in range(self.runs)]
        seconds = None if self.seconds is None else float(self.seconds)
        code = [VERSION, makeup(self._optimizer), makeup(self.watcher)]
        identity = digest(
            problem.fingerprint(), self._data and self._data.fingerprint(), what, self.budget, seconds, code
        )[:24]
        place = self.stage, printable(self.series), self.value
        return Cell(self.dataset, self.label, printable(self.spec), identity, seeds, self.budget, seconds, *place)

    @cached_property
    def _data(self) -> "Dataset | None":
        if not isinstance(self.source, Problem):
            return self.source
        data = getattr(self.source, "data", None)
        return data if data is not None and isinstance(self.source, metanet.NeuralNetProblem) else None

    def subject(self) -> Subject:
        if (data := self._data) is None:
            return Subject(f"a function of {self.problem().dim:,} variables")
        splits = f"{len(data.train):,} training, {len(data.validation):,} validation and {len(data.test):,} test rows"
        description = f"{data.task}; {data.inputs:,} inputs, {data.outputs:,} outputs; {splits}"
        return Subject(description, "%" if data.task == "classification" else "RMSE", printable(data.credit))

    def perform(self, seed: int) -> Outcome:
        """One run. Its failure is an outcome too."""
        try:
            with serial_blas():
                outcome = self._train(seed) if self._optimizer is None else self._minimize(self._optimizer, seed)
        except (Exception, SystemExit) as error:
            return failure(f"{type(error).__name__}: {error}")
        return failure("The lowest value found is not finite.") if outcome.train_loss is None else outcome

    def _minimize(self, optimizer: Optimizer, seed: int) -> Outcome:
        problem = self.problem()
        watcher = None if self.watcher is None else self.watcher(problem, self.budget)
        result = metanet.minimize(
            problem, optimizer, budget=self.budget, seconds=self.seconds, seed=seed, callback=watcher
        )
        outcome = Outcome(result.evaluations, result.seconds, _finite(result.f), _finite(result.validation))
        outcome.curve = _thinned([row[:4] for row in result.rows])
        for name, value in ({} if watcher is None else watcher.measures()).items():
            outcome.measures[name] = [*map(_finite, value)] if isinstance(value, list) else _finite(value)
        return outcome if self._data is None else self._scored(outcome, result.model)

    def _train(self, seed: int) -> Outcome:
        model = metanet.train(self.source, budget=self.budget, seconds=self.seconds, seed=seed, **self.network)
        report = model.report
        outcome = Outcome(int(report["evaluations"]), float(report["seconds"]), _finite(report["train"]["loss"]))
        # auto trains on the validation rows too, so its error there is no estimate.
        return structs.replace(self._scored(outcome, model), validation_error=None)

    def _scored(self, outcome: Outcome, model: Any) -> Outcome:
        assert self._data is not None
        outcome.validation_error, outcome.test_error = (
            _finite(scores.get("error_pct", scores.get("rmse")))
            for scores in map(model.evaluate, (self._data.validation, self._data.test))
        )
        return outcome


def as_problem(source: "Dataset | Problem", network: dict[str, Any]) -> Problem:
    """A data set gets the network that `train` would give it."""
    if isinstance(source, Problem):
        return source
    network = {"hidden": default_hidden(source.outputs)} | network
    return metanet.NeuralNetProblem(source, **network)


def failure(cause: str) -> Outcome:
    return Outcome(error=printable(cause)[:500])


def _finite(value: Any) -> Number:
    return float(value) if value is not None and math.isfinite(value) else None


def _thinned(history: list[Any]) -> list[tuple[int, float, Number, Number]]:
    """Rows spread evenly on both a linear and a logarithmic axis, with the validation error as its lowest so far."""
    evaluations, seconds, loss, validation = np.array(history, dtype=np.float64).T
    validation = np.fmin.accumulate(validation)
    shares = np.linspace(0, 1, _CURVE_POINTS)
    marks = np.concatenate([evaluations[-1] ** shares, evaluations[-1] * shares])
    kept = np.unique(np.minimum(np.searchsorted(evaluations, marks), len(evaluations) - 1))
    return [(int(evaluations[i]), round(float(seconds[i]), 7), _finite(loss[i]), _finite(validation[i])) for i in kept]
