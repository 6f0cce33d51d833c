"""Which metrics apply to a network, and what a model or the baseline scores in them on held-out rows."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # noqa: F401  (waits for another thread's import of SciPy, which the submodule's would not)
import sklearn
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from metanet.core.support.errors import MetanetError, unknown_name
from metanet.data.dataset import Dataset, Split
from metanet.data.encoding.encoding import Encoding
from metanet.network.architecture import Array
from metanet.network.metrics import Predictions, baseline
from metanet.network.model import Model
from metanet.network.objective import COUNTED, Objective
from metanet.study import measures
from metanet.study.measures import METRICS


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOutPredictions(Predictions):
    """Adds the metrics that only a study has. Targets are in the user's units, as their own loss function needs.

    Attributes:
        outputs: Class probabilities (rows, classes). For a regression, the same as `predicted`.
    """

    outputs: Array
    objective: Objective

    def scores(self, names: Iterable[str]) -> dict[str, float]:
        """NaN marks a metric that these rows leave undefined, as AUC is with one class."""
        if not np.isfinite(self.predicted).all():
            return dict.fromkeys(names, math.nan)
        # A score that is undefined, or overflows, is stored as missing. It needs no warning as well.
        with warnings.catch_warnings(action="ignore"):
            return {name: float(_SCORERS[name](self)) for name in names}

    def auc(self) -> float:
        classes = _auc_classes(self.true, self.classes)
        if not len(classes) or not np.isfinite(self.outputs).all():
            return math.nan
        with sklearn.config_context(skip_parameter_validation=True):
            areas = [
                roc_auc_score(self.true == each, self.outputs[:, each], sample_weight=self.weight) for each in classes
            ]
        return float(np.mean(areas))

    def users_loss(self) -> float:
        assert self.objective.function is not None
        return np.asarray(self.objective.function(self.true.copy(), self.outputs.copy())).item()


_SCORERS: dict[str, Callable[[Any], float]] = {
    "error": Predictions.error,
    "accuracy": Predictions.accuracy,
    "balanced_error": Predictions.balanced_error,
    "f1": Predictions.f1,
    "auc": HeldOutPredictions.auc,
    "sensitivity": lambda rows: rows.recalls()[1],
    "specificity": lambda rows: rows.recalls()[0],
    "cost": lambda rows: rows.cost(rows.objective.costs),
    "loss": HeldOutPredictions.users_loss,
    "mae": Predictions.mae,
    "rmse": Predictions.rmse,
    # One row has no variance to explain, and a 0 for it would count in the study's means.
    "r2": lambda rows: rows.r2() if len(rows.true) > 1 else math.nan,
}


def own_metric(objective: Objective) -> str:
    """The metric that `minimize` validates this loss on, which a study also uses by default."""
    if objective.function is not None:
        return "loss"
    return objective.name if objective.name in (*COUNTED, "cost") else "error"


def applicable(objective: Objective) -> list[str]:
    """The names of the metrics that can score a network with this loss and these classes."""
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
    choices = applicable(objective)
    if metric not in choices:
        raise MetanetError(f"the metric {metric} needs {METRICS[metric].needs}. Choose from: {', '.join(choices)}.")


def model_predictions(model: Model, split: Split, objective: Objective) -> HeldOutPredictions:
    if objective.classes:
        return _of_classes(split, model.winners(split.x), model.outputs(split.x), objective)
    return _of_targets(split, model.outputs(split.x), model.encoding, objective)


def baseline_predictions(data: Dataset, split: Split, objective: Objective, metric: str) -> HeldOutPredictions:
    """The constant baseline for `metric`. On the test rows of a time series, the previous value instead."""
    classes = objective.classes
    previous = data.previous if split is data.test else None
    predicted = baseline(data.train, len(split), classes, metric, objective.costs) if previous is None else previous
    if not classes:
        return _of_targets(split, predicted, data.encoding, objective)
    predicted = predicted.astype(np.intp)
    if previous is None:
        totals = np.bincount(data.train.y, data.train.weight, classes)
        probabilities = np.tile(totals / totals.sum(), (len(split), 1))
    else:
        probabilities = np.eye(classes)[predicted]
    return _of_classes(split, predicted, probabilities, objective)


def unweighted_auc(true: NDArray[Any], probabilities: Array) -> float:
    """The AUC from rank sums, in a tenth of scikit-learn's time: choosing a run's weights takes thousands."""
    classes = _auc_classes(true, probabilities.shape[1])
    if not len(classes):
        return math.nan
    is_member = true[:, None] == classes
    counts = is_member.sum(axis=0)
    rank_sums = (rankdata(probabilities[:, classes], axis=0) * is_member).sum(axis=0)
    pairs_won = rank_sums - counts * (counts + 1) / 2
    return float(np.mean(pairs_won / (counts * (len(true) - counts))))


def _auc_classes(true: NDArray[Any], classes: int) -> NDArray[Any]:
    """The classes whose AUCs against the rest are averaged: the second of two, or else all that occur.

    Empty if only one class occurs.
    """
    present = np.unique(true)
    if len(present) < 2:
        return present[:0]
    return np.array([1]) if classes == 2 else present


def _of_classes(
    split: Split, predicted: NDArray[Any], probabilities: Array, objective: Objective
) -> HeldOutPredictions:
    return HeldOutPredictions(
        split.y, predicted, split.weight, objective.classes, outputs=probabilities, objective=objective
    )


def _of_targets(split: Split, standardised: Any, encoding: Encoding, objective: Objective) -> HeldOutPredictions:
    def in_units(values: Any) -> Array:
        return np.asarray(values, dtype=np.float64) * encoding.target_scale + encoding.target_mean

    predicted = in_units(standardised)
    return HeldOutPredictions(in_units(split.y), predicted, split.weight, outputs=predicted, objective=objective)
