"""The warnings in a model's report, each with what to try."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.cells.text import listing
from metanet.data.dataset import Dataset
from metanet.data.encoding.scales import tame_range
from metanet.network.metrics import Predictions

_VERDICTS = {"unclear": "not clearly better", "no better": "no better"}


def advice(report: dict[str, Any], data: Dataset, predicted: NDArray[Any]) -> Iterator[str]:
    """`predicted` holds each test row's class or outputs. For a classifier without test rows, each training row's."""
    score = report["score"] or {}
    against_baseline = score.get("against_baseline", "better")
    against_previous = score.get("against_previous", "better")
    outliers = _outliers(data)
    if outliers.any() and not outliers.all():
        scores = Predictions.on(data.test.take(~outliers), predicted[~outliers], data.encoding).summary()
        yield (
            f"Wild targets in {outliers.sum():,} of the test rows sway that score. "
            f"Without them the RMSE is {scores['rmse']:.3g}, and R² {scores['r2']:.3g}."
        )
    elif against_baseline != "better":
        more_search = "" if report["algorithm"] == "auto" else "-a auto, a larger --budget, "
        yield (
            f"The model is {_VERDICTS[against_baseline]} than the baseline. "
            f"Check that the target is the right column, then try {more_search}more rows, or more telling inputs."
        )
    if against_previous != "better":
        yield (
            f"The model is {_VERDICTS[against_previous]} than repeating the previous value. "
            "If that value will be known in time, add it as a column, or predict the change from it."
        )
    if data.encoding.classes:
        yield from _classes_never_predicted(data, predicted, report["loss"])


def _classes_never_predicted(data: Dataset, predicted: NDArray[Any], loss: str) -> Iterator[str]:
    rows, role = (data.test, "test") if len(data.test) else (data.train, "training")
    missed = np.setdiff1d(rows.y, predicted)
    if missed.size:
        remedy = "Collect more rows of them" if missed.size > 1 else "Collect more rows of it"
        if loss != "balanced_error":
            remedy += ", or give rare classes more say with --loss balanced_error or the classifier's class_weight="
        labels = listing(repr(data.encoding.classes[each]) for each in missed)
        yield f"The model never predicts {labels} on the {role} rows. {remedy}."


def _outliers(data: Dataset) -> NDArray[np.bool_]:
    """Marks the test rows whose numeric target lies far outside those of the training and validation rows."""
    none = np.zeros(len(data.test), bool)
    if data.encoding.classes:
        return none
    known = np.concatenate([data.train.y, data.validation.y]).astype(np.float64)
    low, high = np.array([tame_range(target) for target in known.T]).T
    outside = ((data.test.y < low) | (data.test.y > high)).any(axis=1)
    # If many are outside, they are no outliers: the target has drifted, as that of a time series may.
    return outside if outside.sum() <= max(1, 0.1 * len(outside)) else none
