"""Whether a clock's trend helps to predict later rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.columns import effects
from metanet.data.columns.kinds import Column, Floats
from metanet.data.columns.neighbours import is_class_by_class

# A trend is tried on each of these parts of the rows, after learning from all that came before.
_PERIODS = ((0.4, 0.6), (0.6, 0.8), (0.8, 1.0))
_LEAST_GAIN = 0.02


def trend_helps(clock: Column, others: Sequence[Column], y: NDArray[Any], cycles: Sequence[float] = ()) -> bool:
    """Whether a linear model does better with the trend than without it: over all periods, and in most of them."""
    rows = np.flatnonzero(~np.isnan(clock.values))
    rows = rows[np.argsort(clock.values[rows], kind="stable")][effects.evenly(len(rows))]
    if len(rows) < 5 or is_class_by_class(y[rows]):
        return False
    times, targets = clock.values[rows], effects.outcomes(y[rows])
    waves = [wave(2 * np.pi * times / period) for period in cycles for wave in (np.sin, np.cos)]
    plain = np.column_stack([effects.terms(others, rows, targets), *waves])
    without = _later_errors(plain, targets)
    with_trend = _later_errors(np.column_stack([plain, effects.standardised(times)]), targets)
    return bool(with_trend.sum() < (1 - _LEAST_GAIN) * without.sum() and np.mean(with_trend < without) > 0.5)


def _later_errors(x: Floats, targets: Floats) -> Floats:
    errors = []
    for period in _PERIODS:
        start, end = (round(share * len(x)) for share in period)
        predicted = x[start:end] @ effects.weights(x[:start], targets[:start])
        errors.append(np.square(predicted - targets[start:end]).sum())
    return np.array(errors)
