"""Finding a column that alone tells the target, as one filled in after the event does."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.data.columns.kinds import SAMPLE
from metanet.data.encoding.encoding import Encoding
from metanet.data.encoding.features import Category
from metanet.data.encoding.split import Split

_FEWEST_ROWS = 30


def giveaways(train: Split, encoding: Encoding) -> list[str]:
    """The columns along which neighbouring training rows have all but the same target."""
    rows = np.arange(len(train)) if train.groups is None else np.unique(train.groups, return_index=True)[1]
    if len(encoding.features) < 2 or len(rows) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(rows)[:SAMPLE]
    x, y = train.x[rows], train.y[rows]
    if y.ndim == 2:  # as ranks, because in a long tail neighbours lie far apart however exact the link
        y = pd.DataFrame(y).rank().to_numpy()
    by_chance = _differences(y).mean(axis=0)
    found, start = [], 0
    for feature in encoding.features:
        is_category = isinstance(feature, Category)
        values = x[:, start : start + feature.width] @ np.arange(1, feature.width + 1) if is_category else x[:, start]
        start += feature.width
        order = np.argsort(values, kind="stable")
        differences = _differences(y[order])
        if is_category:
            differences = differences[np.diff(values[order]) == 0]
        expected = by_chance * len(differences)
        if y.ndim == 1:
            # Even a perfect column has borders between the classes, and one more where its gaps were filled in.
            borders = 0 if is_category else len(np.unique(y))
            tells = expected >= max(10, 5 * borders) and differences.sum() - borders <= 0.02 * expected
        else:
            spacing = 0 if is_category else 12 / len(y) ** 2
            tells = len(differences) >= _FEWEST_ROWS / 2 and (differences.sum(0) < (0.005 + spacing) * expected).any()
        if tells:
            found.append(feature.name)
    return found


def _differences(y: NDArray[Any]) -> NDArray[Any]:
    return np.diff(y) != 0 if y.ndim == 1 else np.diff(y, axis=0) ** 2
