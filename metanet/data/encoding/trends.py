"""Whether a clock's trend helps to predict later rows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from metanet.data.columns import effects
from metanet.data.columns.kinds import Column, Floats
from metanet.data.columns.neighbours import is_class_by_class
from metanet.data.encoding.features import Category, Date, Feature
from metanet.data.reading.table import Table

# A trend is tried on each tenth of the later half of the rows, after learning from all that came before.
_EDGES = np.linspace(0.5, 1, 6)
_LEAST_GAIN = 0.02


def without_idle_trends(
    features: Sequence[Feature], clocks: Sequence[str], table: Table, y: NDArray[Any]
) -> list[Feature]:
    """The features, less the trends of those `clocks` that do not help in `table`. A date's cycles stay."""
    sample = effects.evenly_spaced(len(y))
    table, y = table.take(sample), y[sample]

    def read(feature: Feature) -> Column:
        values = feature.read(table[feature.name], table.decimal)[0]
        return Column(table[feature.name], "text" if isinstance(feature, Category) else "number", values)

    inputs = [feature for feature in features if feature.name not in clocks]
    others = [read(inputs[place]) for place in effects.evenly_spaced(len(inputs), effects.MOST_COLUMNS)]
    kept = []
    for feature in features:
        cycles = feature.cycles if isinstance(feature, Date) else ()
        if feature.name not in clocks or _trend_helps(read(feature).values, cycles, others, y):
            kept.append(feature)
        elif cycles:
            kept.append(structs.replace(feature, has_trend=False))
    return kept or list(features)


def _trend_helps(times: Floats, cycles: Sequence[float], others: Sequence[Column], y: NDArray[Any]) -> bool:
    """Whether a linear model does better with the trend than without it: over all periods, and in the last."""
    rows = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    if len(rows) < 5 or is_class_by_class(y[rows]):
        return False
    times, targets = times[rows], effects.outcomes(y[rows])
    waves = [wave(2 * np.pi * times / period) for period in cycles for wave in (np.sin, np.cos)]
    plain = np.column_stack([effects.terms(others, rows, targets), *waves])
    without = _later_errors(plain, targets)
    with_trend = _later_errors(np.column_stack([plain, effects.standardised(times)]), targets)
    return bool(with_trend.sum() < (1 - _LEAST_GAIN) * without.sum() and with_trend[-1] < without[-1])


def _later_errors(x: Floats, targets: Floats) -> Floats:
    errors = []
    for start, end in pairwise(np.unique((_EDGES * len(x)).astype(int))):
        predicted = x[start:end] @ effects.least_squares(x[:start], targets[:start])
        errors.append(np.square(predicted - targets[start:end]).sum())
    return np.array(errors)
