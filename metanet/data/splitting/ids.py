"""Finding the column whose repeated values mark rows of one patient, customer or the like."""

import numpy as np

from metanet.data.columns import names
from metanet.data.columns.kinds import SAMPLE, Column

#: Up to this many values, an id such as `shop_id` is a category that new rows will hold too.
FEW_LEVELS = 10
_FEWEST_INDIVIDUALS = 5
_COLUMNS_COMPARED = 20


def find_id(columns: list[Column]) -> Column | None:
    """An id that repeats. Of several, one that names individuals comes first, and then the one with most values."""
    candidates = [column for column in columns if column.kind == "text" or column.is_whole]
    measurements = [column for column in columns if column.kind == "number"][: _COLUMNS_COMPARED + 1]
    found = [
        column
        for column in candidates
        if (_is_named_as_id(column) or _marks_alike_rows(column, measurements))
        and column.distinct < np.count_nonzero(~np.isnan(column.values))
    ]
    return max(found, key=lambda column: (names.is_individual(column.name), column.distinct), default=None)


def _is_named_as_id(column: Column) -> bool:
    if names.is_individual(column.name):
        return column.distinct >= _FEWEST_INDIVIDUALS
    return names.is_id(column.name) and not names.is_kind(column.name) and column.distinct > FEW_LEVELS


def _marks_alike_rows(column: Column, measurements: list[Column]) -> bool:
    """Whether rows of one value are nearly the same in most measurements, and unlike those of the next value."""
    others = [each.values for each in measurements if each is not column]
    if len(others) < 2 or names.is_kind(column.name):
        return False
    # Numbers must also run in order, as ids are handed out. Otherwise a patient's weight would pass for their id.
    if column.kind == "number" and (names.is_measure(column.name) or (np.diff(column.values) < 0).any()):
        return False
    if column.distinct <= 2 * FEW_LEVELS:
        return False
    order = np.argsort(column.values, kind="stable")[: 20 * SAMPLE]
    steps = np.nan_to_num(np.abs(np.diff([values[order] for values in others], axis=1)))
    change = np.diff(column.values[order])
    # Copies are alike whatever the column is, so they show nothing.
    within, between = (change == 0) & steps.any(axis=0), change > 0
    if min(within.sum(), between.sum()) < FEW_LEVELS:
        return False
    return bool(np.mean(steps[:, within].mean(axis=1) < 0.5 * steps[:, between].mean(axis=1)) >= 0.5)
