"""The metrics that score predictions, and the baseline that a model must beat.

A stored study is reused only if a repeated run gives the same scores, bit for bit. So keep the order of the arithmetic.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.split import Split
from metanet.network.architecture import Array


@dataclass(frozen=True, eq=False)
class Predictions:
    """True and predicted values for some rows, with a method for each metric. The definitions are scikit-learn's.

    Attributes:
        true: Class indices (rows,), or targets (rows, targets). `predicted` has the same shape.
        weight: Of each row. None counts all rows alike.
        classes: How many there are, or 0 for a regression.
        scale: For each target, the factor that turns an error into the user's units.
    """

    true: NDArray[Any]
    predicted: NDArray[Any]
    weight: NDArray[Any] | None = None
    classes: int = 0
    scale: Array | float = 1.0

    @classmethod
    def on(cls, split: Split, predicted: NDArray[Any], encoding: Encoding) -> Self:
        """`predicted` is encoded as `split.y` is: class indices, or standardised targets."""
        if encoding.classes:
            return cls(split.y, predicted, split.weight, len(encoding.classes))
        return cls(split.y.astype(np.float64), predicted, split.weight, scale=encoding.target_scale)

    def summary(self) -> dict[str, float]:
        """`error_pct`, or `rmse` and `r2`. NaN if there are no rows."""
        metrics = {"error_pct": self.error_pct} if self.classes else {"rmse": self.rmse, "r2": self.r2}
        return {name: float(metric()) if len(self.true) else np.nan for name, metric in metrics.items()}

    def error(self) -> Any:
        """The percentage of wrong rows, or for a regression the RMSE."""
        return self.error_pct() if self.classes else self.rmse()

    def error_pct(self) -> Any:
        return 100 * self.mean(self.predicted != self.true)

    def accuracy(self) -> Any:
        return self.mean(self.predicted == self.true)

    def cost(self, costs: Array) -> Any:
        """The mean cost of a row. `costs` has the true classes down and the predicted ones across."""
        return self.mean(costs[self.true, self.predicted])

    def recalls(self) -> Array:
        """The share of each class's rows that are predicted correctly. NaN for a class without rows."""
        return _ratio(self._correct_by_class(), self.class_totals(self.true))

    def balanced_error(self) -> Any:
        """1 − the mean recall of the classes that have rows."""
        return 1 - _mean_of_defined(self.recalls())

    def f1(self) -> Any:
        """The F1 of the second of two classes. With more, the mean F1 of those that occur or are predicted."""
        true_and_predicted = self.class_totals(self.true) + self.class_totals(self.predicted)
        by_class = _ratio(2 * self._correct_by_class(), true_and_predicted)
        return np.nan_to_num(by_class[..., 1]) if self.classes == 2 else _mean_of_defined(by_class)

    def rmse(self) -> Any:
        """Several targets pool their squared errors."""
        by_target = self.mean((self.predicted - self.true) ** 2) * self.scale**2
        return np.sqrt(by_target.mean(axis=-1))

    def mae(self) -> Any:
        by_target = self.mean(np.abs(self.predicted - self.true)) * self.scale
        return by_target.mean(axis=-1)

    def r2(self) -> float:
        """The mean over the targets. A constant target scores 1 if it is met exactly, and otherwise 0."""
        weight = self.row_weights()
        residual = (weight[:, None] * (self.true - self.predicted) ** 2).sum(axis=0)
        total = (weight[:, None] * (self.true - np.average(self.true, 0, self.weight)) ** 2).sum(axis=0)
        # Not `total == 0`: the mean of equal numbers may differ from them by a rounding error.
        is_constant = np.ptp(self.true[weight > 0], axis=0) == 0
        return float(np.where(is_constant, residual == 0, 1 - _ratio(residual, total)).mean())

    # All metrics but R² add up rows only through these two methods, so a subclass can score many subsets at once.

    def mean(self, values: NDArray[Any]) -> Any:
        """The weighted mean over the rows, which are the first axis."""
        return np.average(values, axis=0, weights=self.weight)

    def class_totals(self, labels: NDArray[Any], counted: NDArray[np.bool_] | bool = True) -> Array:
        """For each class, the total weight of the `counted` rows that have it as their label."""
        return np.bincount(labels, self.row_weights() * counted, self.classes).astype(np.float64)

    def row_weights(self) -> Array:
        return np.ones(len(self.true)) if self.weight is None else self.weight.astype(np.float64)

    def _correct_by_class(self) -> Array:
        return self.class_totals(self.true, self.predicted == self.true)


def rmse_from_sse(sse: Array, total_weight: float, scales: Array) -> Array:
    """The RMSE in the user's units, from squared errors that are summed over rows and standardised targets.

    The sum cannot tell targets apart, so several count alike, at the root mean square of their `scales`.
    """
    return np.sqrt(sse * np.mean(np.square(scales)) / (total_weight * len(scales)))


def baseline(train: Split, rows: int, classes: int, metric: str = "error", costs: Array | None = None) -> NDArray[Any]:
    """One constant prediction, chosen on `train` and repeated for `rows` rows.

    It is the mean or the commonest class; for "cost" the cheapest class, and for "f1" of two classes the positive one.
    """
    if not classes:
        return np.tile(np.average(train.y, axis=0, weights=train.weight), (rows, 1))
    if metric == "f1" and classes == 2:
        return np.full(rows, 1)
    totals = np.bincount(train.y, train.weight, classes).astype(np.float64)
    if metric == "cost":
        assert costs is not None
        return np.full(rows, (totals @ costs).argmin())
    return np.full(rows, totals.argmax())


def _ratio(part: Array, whole: Array) -> Array:
    """NaN where `whole` is 0."""
    return np.divide(part, whole, out=np.full(np.shape(whole), np.nan), where=whole > 0)


def _mean_of_defined(by_class: Array) -> Any:
    """As `np.nanmean` over the last axis, without its warning where every value is NaN."""
    return _ratio(np.nansum(by_class, axis=-1), (~np.isnan(by_class)).sum(axis=-1))
