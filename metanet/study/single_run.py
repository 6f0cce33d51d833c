"""One run of an experiment, from its plan to its record."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg  # noqa: F401  (SciPy has a BLAS of its own, which can be limited only once it is loaded)

from metanet.core.optimizers.optimizer import Optimizer
from metanet.core.problems.arrays import Values
from metanet.core.running.minimize import minimize
from metanet.core.running.result import Progress, Result
from metanet.core.support.blas import serial_blas
from metanet.network.model import Model
from metanet.network.problem import NeuralNetProblem
from metanet.study import scores
from metanet.study.experiment import Experiment
from metanet.study.formats import printable
from metanet.study.records import Number, RunPlan, RunRecord
from metanet.study.selection import Selection
from metanet.training.train import train

# A curve keeps one row each time that the evaluations grow by this factor.
_CURVE_STEP = 1.12
_LONGEST_STORED_POINT = 10_000


def perform(experiment: Experiment, plan: RunPlan) -> RunRecord:
    """Performs the run. An error in it does not raise: it is returned in the record."""
    optimizer = experiment.optimizer
    try:
        with serial_blas(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No feasible point")  # The verdict says so.
            record = _train(experiment, plan) if optimizer is None else _minimize(experiment, optimizer, plan)
    except (Exception, SystemExit) as error:
        return failure(f"{type(error).__name__}: {error}")
    has_outcome = record.train_loss is not None or record.front or record.scores.get("violation")
    return record if has_outcome else failure("The best value found is not finite.")


def failure(cause: str) -> RunRecord:
    return RunRecord(error=printable(cause)[:500])


def _minimize(experiment: Experiment, optimizer: Optimizer, plan: RunPlan) -> RunRecord:
    problem = experiment.problem(plan)
    watcher = None if experiment.watcher is None else experiment.watcher(problem, experiment.budget)
    selection = Selection(problem, experiment.effective_metric) if isinstance(problem, NeuralNetProblem) else None

    def on_progress(progress: Progress) -> object:
        if selection is not None:
            selection(progress)
        return None if watcher is None else watcher(progress)

    limits: dict[str, Any] = {"budget": experiment.budget, "seconds": experiment.seconds}
    result = minimize(problem, optimizer, seed=plan.seed, callback=on_progress, **limits)
    record = RunRecord(result.evaluations, result.seconds, weights=problem.dim)
    if result.front is not None:
        record.front = (result.front.f * problem.signs).tolist()
    elif result.feasible:
        record.train_loss = _finite(result.f)
    if problem.has_constraints:
        record.scores["violation"] = _finite(result.violation)
    if problem.noisy:
        record.scores["standard_error"] = _finite(result.standard_error)
    if selection is None:
        validation = (np.fmin if problem.signs[0] > 0 else np.fmax).accumulate([row[3] for row in result.rows])
        record.validation_error = _finite(validation[-1])
    else:
        chosen, validation = selection.conclude(result)
        _score(record, problem.model(chosen), selection.problem, experiment.effective_metric, ("validation", "test"))
    record.curve = _curve(result, validation)
    # The point is kept so that a later command can tell whether the user has edited their function.
    is_users_code = selection is None or selection.problem.objective.function is not None
    # Without its noise key, a point would not score the same again. Such a run repeats exactly, which is check enough.
    can_rescore = record.train_loss is not None and not problem.takes_key
    if is_users_code and can_rescore and problem.dim <= _LONGEST_STORED_POINT and np.isfinite(result.x).all():
        record.point = result.x.tolist()
    if watcher is not None:
        for name, value in watcher.measures().items():
            record.measures[name] = [*map(_finite, value)] if isinstance(value, list) else _finite(value)
    return record


def _train(experiment: Experiment, plan: RunPlan) -> RunRecord:
    """A run of `auto`. It trains on the validation rows too, except in a sweep, which is judged on them."""
    problem = experiment.problem(plan)
    assert isinstance(problem, NeuralNetProblem)
    data = problem.data
    held_out = ("validation", "test") if experiment.is_sweep else ("test",)
    if experiment.is_sweep:
        data = replace(data, validation=data.validation.take(slice(0, 0)))
    model = train(data, budget=experiment.budget, seconds=experiment.seconds, seed=plan.seed, **experiment.network)
    report = model.report
    record = RunRecord(int(report["evaluations"]), float(report["seconds"]), _finite(report["train"]["loss"]))
    record.weights = int(report["weights"])
    if model.flash is not None:
        record.measures["flash"] = model.flash
    _score(record, model, problem, experiment.effective_metric, held_out)
    return record


def _score(record: RunRecord, model: Model, problem: NeuralNetProblem, metric: str, held_out: tuple[str, ...]) -> None:
    """Adds to `record` what the model and the baseline score on each of the `held_out` splits."""
    data, objective = problem.data, problem.objective
    for rows in held_out:
        split = getattr(data, rows)
        is_weightless = split.weight is not None and not split.weight.any()
        if not len(split) or is_weightless:
            continue
        names = scores.applicable(objective) if rows == "test" else {"error", metric}
        found = scores.model_predictions(model, split, objective).scores(names)
        setattr(record, f"{rows}_error", _finite(found.pop("error")))
        record.scores |= {f"{rows}_{name}": _finite(score) for name, score in found.items()}
        baseline = scores.baseline_predictions(data, split, objective, metric)
        record.baseline[f"{rows}_{metric}"] = _finite(baseline.scores([metric])[metric])


def _finite(value: Any) -> Number:
    return float(value) if value is not None and math.isfinite(value) else None


def _curve(result: Result, validation: Values) -> list[tuple[int, float, Number, Number]]:
    """The history, thinned to steps of equal ratio, and its last row.

    The steps do not depend on where the run ends, so two runs of one seed can be compared row by row.
    """
    rows = result.rows
    steps = np.floor(np.log([row[0] for row in rows]) / math.log(_CURVE_STEP))
    kept = sorted({*np.unique(steps, return_index=True)[1], len(rows) - 1})
    return [(int(rows[i][0]), round(rows[i][1], 7), _finite(rows[i][2]), _finite(validation[i])) for i in kept]
