"""Choosing a run's weights by the study's metric on the validation rows."""

import math
from typing import Any

import numpy as np

from metanet.core.problems.arrays import Points, Values, Vector
from metanet.core.running.result import Progress, Result
from metanet.network.problem import NeuralNetProblem
from metanet.study import scores
from metanet.study.measures import METRICS

# Metrics that put models in the same order.
_SAME_ORDER = {"accuracy": "error", "rmse": "error"}


class Selection:
    """A run's callback. `minimize` already selects on the loss's own metric, and then this scores nothing."""

    def __init__(self, problem: NeuralNetProblem, metric: str) -> None:
        self.problem, self.metric = problem, metric
        self._sign = -1 if METRICS[metric].maximize else 1
        self._is_own = _SAME_ORDER.get(metric, metric) == scores.own_metric(problem.objective)
        self._counter = None if self._is_own else _counting_problem(problem, metric)
        self._chosen: Vector | None = None
        self._best = math.inf, math.inf
        self._best_by_evaluations: dict[int, float] = {}
        self._known: dict[bytes, float] = {}

    def __call__(self, progress: Progress) -> None:
        if not self._is_own and progress.errors is not None:
            self._look(progress.evaluations, progress.population.x)

    def conclude(self, result: Result) -> tuple[Vector, Values]:
        """The chosen weights, and the best validation score so far at each row of the history."""
        if self._is_own or result.validation is None:
            lowest = np.fmin.accumulate([row[3] for row in result.rows])
            return result.chosen, self._as_metric(lowest, self.problem)
        self._look(result.evaluations, result.population.x)
        history = np.array([self._best_by_evaluations.get(row[0], math.nan) for row in result.rows])
        # Validation rows of one class have no AUC, and leave the choice to the loss.
        return result.chosen if self._chosen is None else self._chosen, self._sign * history

    def _look(self, evaluations: int, points: Points) -> None:
        if self._counter is None:
            values, losses = self._from_outputs(points), self.problem.validate(points)[1]
        else:
            grid = self.problem.weight_grid
            errors, losses = self._counter.validate(points if grid is None else grid.snap(points))
            values = self._as_metric(errors, self._counter)
        values, losses = np.fmin(self._sign * values, np.inf), np.fmin(losses, np.inf)
        lead = np.lexsort((losses, values))[0]
        if values[lead] < math.inf and (values[lead], losses[lead]) < self._best:
            self._chosen, self._best = points[lead].copy(), (values[lead], losses[lead])
        self._best_by_evaluations[evaluations] = self._best[0]

    def _as_metric(self, errors: Values, problem: NeuralNetProblem) -> Values:
        """From what `problem.validate` gives."""
        objective = problem.objective
        if objective.classes and scores.own_metric(objective) == "error":
            percent = errors if objective.is_smooth else 100 * errors
            return percent if self.metric == "error" else 1 - percent / 100
        return 1 - errors if METRICS[self.metric].maximize else errors

    def _from_outputs(self, points: Points) -> Values:
        """Many members are as they were at the last look, and are not scored again."""
        keys = [point.tobytes() for point in points]
        fresh = {key: point for key, point in zip(keys, points, strict=True) if key not in self._known}
        known = self._known | dict(zip(fresh, self._score(list(fresh.values())), strict=True))
        self._known = {key: known[key] for key in keys}
        return np.array([known[key] for key in keys])

    def _score(self, points: list[Vector]) -> list[float]:
        problem, rows = self.problem, self.problem.data.validation
        models = map(problem.model, points)
        if self.metric == "auc" and rows.weight is None:
            return [scores.unweighted_auc(rows.y, model.outputs(rows.x)) for model in models]
        each = (scores.model_predictions(model, rows, problem.objective) for model in models)
        return [predictions.scores([self.metric])[self.metric] for predictions in each]


def _counting_problem(problem: NeuralNetProblem, metric: str) -> NeuralNetProblem | None:
    """The same network with the metric as its loss, if it counts classes: the kernels do that far faster."""
    rows, shape = problem.data.validation, problem.architecture
    if not problem.objective.classes or not len(rows):
        return None
    loss: Any = _SAME_ORDER.get(metric, metric)
    if metric in ("sensitivity", "specificity"):
        watched = int(metric == "sensitivity")
        loss = np.zeros((2, 2))
        loss[watched, 1 - watched] = 1 / (np.average(rows.y == watched, weights=rows.weight) or 1)
    elif metric == "auc":
        return None
    return NeuralNetProblem(problem.data, shape.sizes[1:-1], activation=shape.activation, loss=loss)
