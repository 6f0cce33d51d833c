"""`Selection`: chooses a run's weights by the study's metric on the validation rows."""

import math
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Points, Population, Values, Vector
from metanet.core.running.result import Progress, Result
from metanet.core.running.validation import BestOnValidation
from metanet.network.problem import NeuralNetProblem
from metanet.study import scores
from metanet.study.measures import METRICS

# Metrics that rank models as another does.
_SAME_ORDER = {"accuracy": "error", "rmse": "error"}


class Selection:
    """A run's callback. At each progress check it scores the population, and keeps the best point so far.

    `minimize` already does that for the loss's own metric. If the study's ranks models alike, its choice is used.
    """

    def __init__(self, problem: NeuralNetProblem, metric: str) -> None:
        self.problem, self.metric = problem, metric
        self._sign = -1 if METRICS[metric].maximize else 1
        self._run_selects = _SAME_ORDER.get(metric, metric) == scores.own_metric(problem.objective)
        self._metric_problem = None if self._run_selects else _with_metric_as_loss(problem, metric)
        self._best = BestOnValidation()
        self._best_by_evaluations: dict[int, float] = {}
        self._last_scores: dict[bytes, float] = {}

    def __call__(self, progress: Progress) -> None:
        if not self._run_selects and progress.errors is not None:
            self._check(progress.evaluations, progress.population)

    def conclude(self, result: Result) -> tuple[Vector, Values]:
        """The chosen weights, and the best validation score so far at each row of the history."""
        if self._run_selects or result.validation is None:
            lowest = np.fmin.accumulate([row[3] for row in result.rows])
            return result.chosen, self._as_metric(lowest, self.problem)
        self._check(result.evaluations, result.population)
        history = self._sign * np.array([self._best_by_evaluations.get(row[0], math.nan) for row in result.rows])
        if self._best.point is None or self._best.error == math.inf:
            # The metric was never defined, as AUC is not on rows of one class. That leaves the choice to the loss.
            return result.chosen, history
        return self._best.point.x, history

    def _check(self, evaluations: int, population: Population) -> None:
        points = population.x
        if self._metric_problem is None:
            values = self._cached_scores(points)
            _, losses = self.problem.validate(points)
        else:
            grid = self.problem.weight_grid
            errors, losses = self._metric_problem.validate(points if grid is None else grid.snap(points))
            values = self._as_metric(errors, self._metric_problem)
        # `fmin` turns NaN into infinity. The loss breaks ties.
        self._best.offer(population, np.fmin(self._sign * values, np.inf), np.fmin(losses, np.inf))
        self._best_by_evaluations[evaluations] = self._best.error

    def _as_metric(self, errors: Values, problem: NeuralNetProblem) -> Values:
        """Converts the errors of `problem.validate` to the study's metric."""
        objective = problem.objective
        if objective.classes and scores.own_metric(objective) == "error":
            percent = errors if objective.is_smooth else 100 * errors
            return percent if self.metric == "error" else 1 - percent / 100
        return 1 - errors if METRICS[self.metric].maximize else errors

    def _cached_scores(self, points: Points) -> Values:
        """Scores only the points that are new since the last progress check, since many members do not move."""
        keys = [point.tobytes() for point in points]
        new = {key: point for key, point in zip(keys, points, strict=True) if key not in self._last_scores}
        known = self._last_scores | dict(zip(new, self._score(list(new.values())), strict=True))
        self._last_scores = {key: known[key] for key in keys}
        return np.array([known[key] for key in keys])

    def _score(self, points: list[Vector]) -> list[float]:
        problem, rows = self.problem, self.problem.data.validation
        models = map(problem.model, points)
        if self.metric == "auc" and rows.weight is None:
            return [scores.unweighted_auc(rows.y, model.outputs(rows.x)) for model in models]
        each = (scores.model_predictions(model, rows, problem.objective) for model in models)
        return [predictions.scores([self.metric])[self.metric] for predictions in each]


def _with_metric_as_loss(problem: NeuralNetProblem, metric: str) -> NeuralNetProblem | None:
    """The same network with the metric as its loss, which the kernels compute far faster. None if they cannot."""
    rows, shape = problem.data.validation, problem.architecture
    if not problem.objective.classes or not len(rows):
        return None
    loss: Any = _SAME_ORDER.get(metric, metric)
    if metric in ("sensitivity", "specificity"):
        # A cost matrix whose mean cost is the share of one class's rows that are missed.
        label = 1 if metric == "sensitivity" else 0
        share_of_rows = np.average(rows.y == label, weights=rows.weight)
        loss = np.zeros((2, 2))
        loss[label, 1 - label] = 1 / (share_of_rows or 1)
    elif metric == "auc":
        return None
    return NeuralNetProblem(problem.data, shape.sizes[1:-1], activation=shape.activation, loss=loss)
