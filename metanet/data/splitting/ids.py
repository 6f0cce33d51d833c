"""Finding the column whose repeated values mark rows of one patient, customer or the like."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.columns import names
from metanet.data.columns.kinds import SAMPLE, Column

#: Up to this many values, an id such as `shop_id` is a category that new rows will hold too.
FEW_LEVELS = 10
_FEWEST_INDIVIDUALS = 5
_COLUMNS_COMPARED = 20
# An individual seldom has more rows than this. A town or a product, which new rows will hold too, often has.
_ROWS_OF_AN_INDIVIDUAL = 20


def find_id(columns: list[Column], y: NDArray[Any]) -> Column | None:
    """An id that repeats. Of several, one that names individuals comes first, and then the one with most values."""
    candidates = [column for column in columns if column.kind == "text" or column.is_whole]
    measurements = [column for column in columns if column.kind == "number"][: _COLUMNS_COMPARED + 1]
    found = [
        column
        for column in candidates
        if (_is_named_as_id(column) or _marks_alike_rows(column, measurements, y))
        and column.distinct < np.count_nonzero(~np.isnan(column.values))
    ]
    return max(found, key=lambda column: (names.is_individual(column.name), column.distinct), default=None)


def _is_named_as_id(column: Column) -> bool:
    if names.is_individual(column.name):
        are_words = column.labels is not None and not re.search(r"\d", "".join(column.labels.texts))
        return column.distinct >= (50 if are_words and names.may_be_topic(column.name) else _FEWEST_INDIVIDUALS)
    return names.is_id(column.name) and not names.is_kind(column.name) and column.distinct > FEW_LEVELS


def _marks_alike_rows(column: Column, measurements: list[Column], y: NDArray[Any]) -> bool:
    """Whether rows of one value are nearly the same in most measurements, or are a few in a row with one outcome."""
    others = [each.values for each in measurements if each is not column]
    if len(others) < 2 or names.is_kind(column.name) or column.distinct <= 2 * FEW_LEVELS:
        return False
    is_in_runs = np.count_nonzero(np.diff(column.values)) < 1.1 * column.distinct
    # Numbers must come in runs, as ids are handed out. Otherwise a patient's weight would pass for their id.
    if column.kind == "number" and (names.is_measure(column.name) or not is_in_runs):
        return False
    order = np.argsort(column.values, kind="stable")[: 20 * SAMPLE]
    values = np.array([each[order] for each in [*others, y if y.ndim == 1 else y[:, 0]]], dtype=float)
    steps, by_chance = _steps(values, y), _steps(np.random.default_rng(0).permutation(values, axis=1), y).mean(axis=1)
    change = np.diff(column.values[order])
    # Copies are alike whatever the column is, so they show nothing.
    within, between = (change == 0) & steps[:-1].any(axis=0), change > 0
    if min(within.sum(), between.sum()) < FEW_LEVELS:
        return False
    inside, across = steps[:, within].mean(axis=1), steps[:, between].mean(axis=1)
    # Along a measurement, neighbouring values are alike too. An id's order means nothing.
    alike = (inside < 0.5 * across) & (across > 0.5 * by_chance)
    if alike[:-1].mean() >= 0.5:
        return True
    is_small = len(y) <= _ROWS_OF_AN_INDIVIDUAL * column.distinct
    return bool(is_small and alike[-1] and (is_in_runs or alike[:-1].any()))


def _steps(values: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """How far each row is from the next, in each measurement and last in the target."""
    steps = np.nan_to_num(np.abs(np.diff(values, axis=1)))
    if y.ndim == 1:
        steps[-1] = steps[-1] > 0
    return steps
