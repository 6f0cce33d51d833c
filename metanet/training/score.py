"""The one test score that a model is judged by, with its interval and its baselines."""

from typing import Any

import numpy as np
import scipy  # noqa: F401  (waits for another thread's import of SciPy, which the submodule's would not)
from numpy.typing import NDArray
from scipy.special import stdtrit

from metanet.data.dataset import Dataset
from metanet.data.encoding.split import Split
from metanet.network.architecture import Array
from metanet.network.objective import Objective

# Rows are pooled into this many buckets at most, which tell the spread well enough.
_BUCKETS = 1_000
_PERIODS = 8


class Score:
    """A loss that counts, if the model was trained on one; otherwise the percentage of wrong rows, or the RMSE.

    Each is a function of sums over rows, so leaving out one bucket of rows at a time (the jackknife) gives its spread.
    """

    def __init__(self, objective: Objective, data: Dataset) -> None:
        self.objective, self.data = objective, data
        counted = objective.counts and objective.name != "error"
        self.name = objective.name if counted else "error_pct" if objective.classes else "rmse"

    def report(self, predicted: NDArray[Any]) -> dict[str, Any]:
        """`predicted` holds each test row's class, or its standardised outputs."""
        test = self.data.test
        buckets = _buckets(test)
        own = self._leaving_out(predicted, test, buckets)
        interval = self._interval(own, buckets.max() + 1) if buckets.max() else None
        report = {"name": self.name, "test": float(own[0]), "interval": interval}
        for name, answers in (("baseline", self.constant_answers()), ("previous", self.data.previous)):
            if answers is not None:
                other = self._leaving_out(answers, test, buckets)
                gain = own - other if self.name == "f1" else other - own
                clear = bool(buckets.max() and gain[0] > _margin(gain))
                verdict = "better" if clear else "unclear" if gain[0] > 0 else "no better"
                report |= {name: float(other[0]), f"against_{name}": verdict}
        return report

    def constant_answers(self) -> NDArray[Any]:
        """For each test row, the one answer that would have scored best on the training rows."""
        train, rows = self.data.train, len(self.data.test)
        if not self.objective.classes:
            return np.tile(np.average(train.y, axis=0, weights=train.weight), (rows, 1))
        totals = np.bincount(train.y, train.weight, self.objective.classes).astype(np.float64)
        if self.objective.costs is not None:
            return np.full(rows, (totals @ self.objective.costs).argmin())
        return np.full(rows, 1 if self.name == "f1" and len(totals) == 2 else totals.argmax())

    def _leaving_out(self, predicted: NDArray[Any], split: Split, buckets: NDArray[np.intp]) -> Array:
        """The score of all rows, and then without each bucket."""
        weight = np.ones(len(split)) if split.weight is None else split.weight.astype(np.float64)

        def sums(values: Any, classes: Any = 0, width: int = 1) -> Array:
            each = np.bincount(buckets * width + classes, weight * values, (buckets.max() + 1) * width)
            total = each.reshape(-1, width).sum(axis=0)
            return np.vstack([total, np.maximum(total - each.reshape(-1, width), 0)])

        with np.errstate(invalid="ignore", divide="ignore"):
            if self.name == "rmse":
                errors = (predicted - split.y.astype(np.float64)) * self.data.encoding.target_scale
                return np.sqrt(sums((errors**2).mean(axis=1)) / sums(1))[:, 0]
            if self.name in ("error_pct", "cost"):
                costs = 100 * (1 - np.eye(self.objective.classes)) if self.name == "error_pct" else self.objective.costs
                return (sums(costs[split.y, predicted]) / sums(1))[:, 0]  # type: ignore[index]
            width = self.objective.classes
            true, right = sums(1, split.y, width), sums(predicted == split.y, split.y, width)
            present = true if self.name == "balanced_error" else (true + sums(1, predicted, width)) / 2
            shares = np.where(present > 0, right / present, 0)
            mean = shares.sum(axis=1) / (present > 0).sum(axis=1)
            return 1 - mean if self.name == "balanced_error" else shares[:, 1] if width == 2 else mean

    def _interval(self, scores: Array, buckets: int) -> list[float]:
        """At 95%."""
        value, margin = float(scores[0]), _margin(scores)
        if self.name in ("rmse", "cost"):
            factor = float(np.exp(min(margin / value, 10))) if value else 1.0
            return [value / factor, value * factor]
        # Wilson's interval, for as many independent rows as would vary this much. It has a width even at 0 errors.
        top, quantile = 100 if self.name == "error_pct" else 1, float(stdtrit(buckets - 1, 0.975))
        share, variance = value / top, (margin / quantile / top) ** 2
        independent = len(self.data.test) if buckets == _BUCKETS else buckets
        rows = min(share * (1 - share) / variance, len(self.data.test)) if variance and 0 < share < 1 else independent
        pull = quantile**2 / rows
        half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return [float(top * np.clip((share + pull / 2 + side * half) / (1 + pull), 0, 1)) for side in (-1, 1)]


def _buckets(split: Split) -> NDArray[np.intp]:
    """Rows that depend on each other share a bucket: those of one group, or of one stretch of time."""
    if split.times is not None and len(np.unique(split.times)) > 2:
        moments = np.unique(split.times, return_inverse=True)[1]
        return moments * min(_PERIODS, moments.max() + 1) // (moments.max() + 1)
    units = np.arange(len(split)) if split.groups is None else np.unique(split.groups, return_inverse=True)[1]
    return units % _BUCKETS


def _margin(scores: Array) -> float:
    """Half the width of a 95% interval, from a score and its values without each bucket."""
    without = scores[1:][np.isfinite(scores[1:])]
    if len(without) < 2:
        return 0.0
    return float(stdtrit(len(without) - 1, 0.975) * np.sqrt((len(without) - 1) * without.var()))
