"""The one test score that a model is judged by, with its confidence interval and its baselines."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy  # noqa: F401  (waits for another thread's import of SciPy, which the submodule's would not)
from numpy.typing import NDArray
from scipy.special import stdtrit

from metanet.data.dataset import Dataset
from metanet.data.encoding.split import Split
from metanet.network.architecture import Array
from metanet.network.metrics import Predictions, baseline
from metanet.network.objective import Objective

# The jackknife leaves out one bucket of rows at a time. This many buckets estimate the variance well enough.
_MOST_BUCKETS = 1_000
# The buckets of a time series: few, so that each is long and depends little on its neighbours.
_PERIODS = 8


class Score:
    """The counted loss that the model was trained on, if any; otherwise the percentage of wrong rows, or the RMSE."""

    def __init__(self, objective: Objective, data: Dataset) -> None:
        self.objective, self.data = objective, data
        if objective.counts and objective.name != "error":
            self.name = objective.name
        else:
            self.name = "error_pct" if objective.classes else "rmse"

    def report(self, predicted: NDArray[Any]) -> dict[str, Any]:
        """`predicted` holds each test row's class, or its standardised outputs."""
        data, objective = self.data, self.objective
        buckets = _buckets(data.test)
        bucket_count = buckets.max() + 1
        scores = self._jackknife(predicted, buckets)
        # One period of a series does not tell how far the next can differ from it.
        interval = self._interval(scores, bucket_count) if bucket_count > 1 and data.test.times is None else None
        report = {"name": self.name, "test": float(scores[0]), "interval": interval}
        constant = baseline(data.train, len(data.test), objective.classes, self.name, objective.costs)
        for name, answers in (("baseline", constant), ("previous", data.previous)):
            if answers is not None:
                theirs = self._jackknife(answers, buckets)
                gains = scores - theirs if self.name == "f1" else theirs - scores
                report[name] = float(theirs[0])
                report[f"against_{name}"] = _verdict(gains, bucket_count)
        return report

    def _jackknife(self, predicted: NDArray[Any], buckets: NDArray[np.intp]) -> Array:
        """The score of all test rows, followed by the score without each bucket."""
        plain = Predictions.on(self.data.test, predicted, self.data.encoding)
        rows = _Jackknife(**vars(plain), buckets=buckets)
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.objective.costs is not None:
                return rows.cost(self.objective.costs)
            if self.name == "balanced_error":
                return rows.balanced_error()
            return rows.f1() if self.name == "f1" else rows.error()

    def _interval(self, scores: Array, bucket_count: int) -> list[float]:
        """The 95% confidence interval, from the scores of `_jackknife`."""
        value, margin = float(scores[0]), _margin(scores)
        if self.name in ("rmse", "cost"):
            # Symmetric on a logarithmic scale, so that it stays above 0.
            factor = float(np.exp(min(margin / value, 10))) if value else 1.0
            return [value / factor, value * factor]
        # The others are shares. Wilson's interval has a width even at 0 errors, but needs a number of independent rows.
        top = 100 if self.name == "error_pct" else 1
        quantile = _t_quantile(bucket_count)
        share, variance = value / top, (margin / quantile / top) ** 2
        rows = len(self.data.test)
        if variance and 0 < share < 1:
            independent_rows = min(share * (1 - share) / variance, rows)
        else:
            independent_rows = rows if bucket_count == _MOST_BUCKETS else bucket_count
        return [float(top * end) for end in _wilson_interval(share, independent_rows, quantile)]


@dataclass(frozen=True, eq=False)
class _Jackknife(Predictions):
    """Each metric gives an array: its value on all rows, followed by its value without each bucket."""

    buckets: NDArray[np.intp] = field(kw_only=True)

    def mean(self, values: NDArray[Any]) -> Array:
        if values.ndim == 2:
            return np.column_stack([self.mean(column) for column in values.T])
        return (self._totals(values) / self._totals(1))[:, 0]

    def class_totals(self, labels: NDArray[Any], counted: NDArray[np.bool_] | bool = True) -> Array:
        return self._totals(counted, labels, self.classes)

    def _totals(self, values: Any, columns: Any = 0, width: int = 1) -> Array:
        """Weighted sums, (1 + buckets, width), in which each row's value goes to its own one of the `columns`."""
        size = (self.buckets.max() + 1) * width
        by_bucket = np.bincount(self.buckets * width + columns, self.row_weights() * values, size).reshape(-1, width)
        total = by_bucket.sum(axis=0)
        return np.vstack([total, np.maximum(total - by_bucket, 0)])


def _buckets(split: Split) -> NDArray[np.intp]:
    """Each row's bucket. Rows that depend on each other share one: those of a group, or of a period of time."""
    if split.times is not None:
        times, time_ranks = np.unique(split.times, return_inverse=True)
        if len(times) > 2:
            return time_ranks * min(_PERIODS, len(times)) // len(times)
    groups = np.arange(len(split)) if split.groups is None else np.unique(split.groups, return_inverse=True)[1]
    return groups % _MOST_BUCKETS


def _verdict(gains: Array, bucket_count: int) -> str:
    """Whether the model beats a baseline, from the jackknife's values of its gain over it."""
    if bucket_count > 1 and gains[0] > _margin(gains):
        return "better"
    return "unclear" if gains[0] > 0 else "no better"


def _margin(scores: Array) -> float:
    """Half the width of the jackknife's 95% interval, from a score followed by its values without each bucket."""
    without = scores[1:][np.isfinite(scores[1:])]
    if len(without) < 2:
        return 0.0
    return float(_t_quantile(len(without)) * np.sqrt((len(without) - 1) * without.var()))


def _t_quantile(samples: int) -> float:
    """Student's t for a two-sided 95% interval."""
    return float(stdtrit(samples - 1, 0.975))


def _wilson_interval(share: float, rows: float, quantile: float) -> Array:
    shrinkage = quantile**2 / rows
    half = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4)
    ends = share + shrinkage / 2 + np.array([-half, half])
    return np.clip(ends / (1 + shrinkage), 0, 1)
