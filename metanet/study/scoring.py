"""A model's metrics on held-out rows, from scikit-learn, and those of a baseline."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from sklearn import metrics

from metanet.core.support.errors import MetanetError, unknown_name
from metanet.data.dataset import Dataset, Split
from metanet.network.model import Model
from metanet.network.objective import COUNTED, Objective
from metanet.study import measures
from metanet.study.measures import METRICS


@dataclass(frozen=True, eq=False)
class Predictions:
    """Class indices with their probabilities, or (rows, targets) in the user's units."""

    true: Any
    predicted: Any
    probabilities: Any
    weight: Any
    objective: Objective

    def score(self, metric: Callable[..., Any], **options: Any) -> Any:
        return metric(self.true, self.predicted, sample_weight=self.weight, **options)

    @cached_property
    def by_class(self) -> dict[str, Any]:
        """Each class's recall and F1, or NaN. One call serves four metrics, as a call can outlast a small run."""
        labels = np.arange(self.objective.classes)
        _, recall, f1, _ = self.score(metrics.precision_recall_fscore_support, labels=labels, zero_division=np.nan)
        return {"recall": recall, "f1": f1}


def own_metric(objective: Objective) -> str:
    """What a network with this loss is validated on, and so judged on by default."""
    if objective.function is not None:
        return "loss"
    return objective.name if objective.name in (*COUNTED, "cost") else "error"


def applicable(objective: Objective) -> list[str]:
    has = {
        measures.ANY_TABLE: True,
        measures.CLASSES: objective.classes > 0,
        measures.TWO_CLASSES: objective.classes == 2,
        measures.NUMBERS: objective.classes == 0,
        measures.COSTS: objective.costs is not None,
        measures.FUNCTION: objective.function is not None,
    }
    return [name for name, metric in METRICS.items() if has[metric.needs]]


def require_applicable(metric: str, objective: Objective) -> None:
    if metric not in METRICS:
        raise unknown_name("metric", metric, METRICS)
    if metric not in (choices := applicable(objective)):
        raise MetanetError(f"the metric {metric} needs {METRICS[metric].needs}. Choose from: {', '.join(choices)}.")


def predictions(model: Model, split: Split, objective: Objective) -> Predictions:
    outputs = model.outputs(split.x)
    if objective.classes:
        return Predictions(split.y, model.winners(split.x), outputs, split.weight, objective)
    true, predicted = (_in_units(values, model) for values in (split.y, outputs))
    return Predictions(true, predicted, None, split.weight, objective)


def baseline_predictions(data: Dataset, split: Split, objective: Objective, metric: str) -> Predictions:
    """The training rows' mean or commonest class; under costs the cheapest class, and for F1 the positive one.

    On the test rows of a series, it is the previous value.
    """
    if data.previous is not None and split is data.test:
        if objective.classes:
            return Predictions(
                split.y,
                data.previous,
                np.eye(objective.classes)[data.previous.astype(np.intp)],
                split.weight,
                objective,
            )
        return Predictions(_in_units(split.y, data), _in_units(data.previous, data), None, split.weight, objective)
    train = data.train
    if not objective.classes:
        mean = np.broadcast_to(np.average(train.y, axis=0, weights=train.weight), split.y.shape)
        return Predictions(_in_units(split.y, data), _in_units(mean, data), None, split.weight, objective)
    shares = np.bincount(train.y, train.weight, objective.classes)
    shares, answer = shares / shares.sum(), shares.argmax()
    if metric == "cost":
        answer = (shares @ objective.costs).argmin()
    elif metric == "f1" and objective.classes == 2:
        answer = 1
    return Predictions(split.y, np.full(len(split), answer), np.tile(shares, (len(split), 1)), split.weight, objective)


def scores(names: Iterable[str], rows: Predictions) -> dict[str, float]:
    """NaN marks a metric that these rows leave undefined, as AUC is with one class."""
    if not np.isfinite(rows.predicted).all():
        return dict.fromkeys(names, math.nan)
    # The warnings are of classes that these rows lack.
    with sklearn.config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
        return {name: float(_SCORERS[name](rows)) for name in names}


def _in_units(values: Any, owner: Model | Dataset) -> Any:
    return np.asarray(values, dtype=np.float64) * owner.encoding.target_scale + owner.encoding.target_mean


def _error(rows: Predictions) -> float:
    if not rows.objective.classes:
        return _rmse(rows)
    return 100 * np.average((rows.predicted != rows.true).astype(np.float64), weights=rows.weight)


def _rmse(rows: Predictions) -> float:
    return math.sqrt(rows.score(metrics.mean_squared_error))


def _f1(rows: Predictions) -> float:
    """Of the second of two classes; with more, the mean over those that occur or are predicted."""
    each = rows.by_class["f1"]
    return np.nan_to_num(each[1]) if len(each) == 2 else np.nanmean(each)


def _auc(rows: Predictions) -> float:
    """Of the second of two classes; with more, the mean of each against the rest, over those that occur."""
    present = np.unique(rows.true)
    if len(present) < 2 or not np.isfinite(rows.probabilities).all():
        return math.nan
    areas = [
        metrics.roc_auc_score(rows.true == each, rows.probabilities[:, each], sample_weight=rows.weight)
        for each in ([1] if rows.objective.classes == 2 else present)
    ]
    return float(np.mean(areas))


def _cost(rows: Predictions) -> float:
    assert rows.objective.costs is not None
    return np.average(rows.objective.costs[rows.true, rows.predicted], weights=rows.weight)


def _users_loss(rows: Predictions) -> float:
    assert rows.objective.function is not None
    outputs = rows.probabilities if rows.objective.classes else rows.predicted
    return np.asarray(rows.objective.function(rows.true.copy(), outputs.copy())).item()


_SCORERS: dict[str, Callable[[Predictions], float]] = {
    "error": _error,
    "accuracy": lambda rows: rows.score(metrics.accuracy_score),
    "balanced_error": lambda rows: 1 - np.nanmean(rows.by_class["recall"]),
    "f1": _f1,
    "auc": _auc,
    "sensitivity": lambda rows: rows.by_class["recall"][1],
    "specificity": lambda rows: rows.by_class["recall"][0],
    "cost": _cost,
    "loss": _users_loss,
    "mae": lambda rows: rows.score(metrics.mean_absolute_error),
    "rmse": _rmse,
    "r2": lambda rows: rows.score(metrics.r2_score),
}
