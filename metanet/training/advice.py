"""What is wrong with a model that a person should know, and what to try."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.cells.text import listing
from metanet.data.dataset import Dataset
from metanet.data.encoding.scales import tame_range
from metanet.network.metrics import Predictions


def advice(report: dict[str, Any], data: Dataset, predicted: NDArray[Any]) -> Iterator[str]:
    """`predicted` holds the class given to each test row, or without any, to each training row; or the test outputs."""
    score = report["score"] or {}
    if not data.encoding.classes and (wild := _wild_rows(data)).any() and not wild.all():
        scores = Predictions.on(data.test.take(~wild), predicted[~wild], data.encoding).summary()
        yield (
            f"Wild targets in {wild.sum():,} of the test rows sway that score. "
            f"Without them the RMSE is {scores['rmse']:.3g}, and R² {scores['r2']:.3g}."
        )
    elif (verdict := score.get("against_baseline", "better")) != "better":
        searching = "-a auto, a larger --budget, " * (report["algorithm"] != "auto")
        yield (
            f"The model is {'not clearly' if verdict == 'unclear' else 'no'} better than the baseline. "
            f"Check that the target is the right column, then try {searching}more rows, or more telling inputs."
        )
    if (verdict := score.get("against_previous", "better")) != "better":
        yield (
            f"The model is {'not clearly' if verdict == 'unclear' else 'no'} better than repeating the previous value. "
            "If that value will be known in time, add it as a column, or predict the change from it."
        )
    if classes := data.encoding.classes:
        rows, role = (data.test, "test") if len(data.test) else (data.train, "training")
        if (missed := np.setdiff1d(rows.y, predicted)).size:
            remedy = "Collect more rows of them" if missed.size > 1 else "Collect more rows of it"
            if report["loss"] != "balanced_error":
                remedy += ", or give rare classes more say with --loss balanced_error or the classifier's class_weight="
            labels = listing(repr(classes[each]) for each in missed)
            yield f"The model never predicts {labels} on the {role} rows. {remedy}."


def _wild_rows(data: Dataset) -> NDArray[np.bool_]:
    """The test rows whose target lies far from all others. A series may simply have moved on."""
    known = np.concatenate([data.train.y, data.validation.y]).astype(np.float64)
    low, high = np.array([tame_range(target) for target in known.T]).T
    wild = ((data.test.y < low) | (data.test.y > high)).any(axis=1)
    return wild & (wild.sum() <= max(1, 0.1 * len(wild)))
