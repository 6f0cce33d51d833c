"""Finding the column that puts a table in order of time, and each row's previous value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import first_cell
from metanet.data.columns import effects, names
from metanet.data.columns.clocks import drifts_along
from metanet.data.columns.effects import FEW_LEVELS, Positions
from metanet.data.columns.kinds import Column, Floats
from metanet.data.columns.neighbours import is_class_by_class, runs_one_way


def find_time(columns: Sequence[Column], y: NDArray[Any]) -> Column | None:
    """A date, or a number named like one, that the table is in order of. Failing that, a date that orders the data."""
    dates = [column for column in columns if column.is_dated and not names.is_birth(column.name)]
    numbers = [column for column in columns if column.kind == "number" and names.is_calendar(column.name)]
    finest_first = sorted([*dates, *numbers, *_combined(numbers)], key=lambda column: -column.distinct)
    in_order = [each for each in finest_first if len(y) >= FEW_LEVELS and each.distinct > 2 and _is_in_order(each)]
    for column in sorted(in_order, key=lambda column: (not column.is_dated, not is_sorted(column.values))):
        # Numbers that start again are weekdays or months, unless each round belongs to another shop or the like.
        others = [other for other in columns if other not in numbers]
        if column.is_dated or is_sorted(column.values) or find_series(times_of(column), others):
            return column
    for column in (date for date in dates if date.filled == len(y)):
        rows = np.argsort(column.values, kind="stable")
        if is_class_by_class(y[rows]) or drifts_along(
            column, effects.some([each for each in columns if each not in dates]), y, rows
        ):
            return column
    return None


def _combined(numbers: list[Column]) -> list[Column]:
    """One time from columns such as year, month and day, if there are several. The longest unit changes least often."""
    if len(numbers) < 2:
        return []
    ordered = sorted(numbers, key=lambda column: np.count_nonzero(np.diff(column.values)))
    frame = pd.DataFrame({column.name: column.values for column in ordered})
    values = frame.groupby(list(frame)).ngroup().to_numpy(float)
    return [Column(ordered[0].cells.rename(", ".join(frame)), "number", values)]


def is_sorted(values: Floats) -> bool:
    """Whether the whole table runs one way, but for a few rows."""
    ranks = pd.Series(values[effects.evenly(len(values))]).dropna().rank(pct=True).to_numpy()
    return any(len(ranks) and np.mean(np.abs(way - np.sort(ranks)) <= 0.05) >= 0.95 for way in (ranks, ranks[::-1]))


def _is_in_order(column: Column) -> bool:
    return is_sorted(column.values) or runs_one_way(column.values)


def times_of(column: Column) -> Floats:
    """A time for every row. In a sorted table, a row without one takes its neighbour's."""
    if column.kind == "text":
        raise MetanetError(
            f"The time column {column.name!r} must hold dates or numbers. If the rows are in order, oldest first, "
            "use shuffle=False (--no-shuffle) instead."
        )
    gaps = np.isnan(column.values)
    if gaps.any() and not _is_in_order(column):
        raise MetanetError(f"The time column {column.name!r} has no time for {first_cell(column.cells, gaps)}.")
    times = pd.Series(column.values).ffill().bfill().to_numpy()
    if column.distinct < FEW_LEVELS and is_sorted(times) and not column.is_dated:
        # A few years would be cut too coarsely, and the table's own order is finer.
        return np.arange(len(times)) * np.sign(times[-1] - times[0])
    return times


def with_every_class_early(times: Floats, y: NDArray[Any]) -> Floats:
    """The times; but a class that training would lack, or each of classes that follow each other, has its own order."""
    if y.ndim > 1:
        return times
    order = np.argsort(times, kind="stable")
    is_moved = ~np.isin(y, y[order[: len(y) // 2]]) | is_class_by_class(y[order])
    if not is_moved.any():
        return times
    by_class = pd.Series(times).groupby(y)
    own_share = (by_class.rank(method="min") - 1) / by_class.transform("size")
    return np.where(is_moved, own_share, pd.Series(times).rank(pct=True))


def find_series(times: Floats, columns: Sequence[Column]) -> Column | None:
    """Where several rows have the same time: the column that tells them apart, such as the shop."""
    moments = pd.factorize(times)[0]
    if moments.max() + 1 == len(times):
        return None
    candidates = [each for each in columns if (each.kind == "text" or each.is_whole) and 2 * each.distinct < len(times)]
    for column in sorted(candidates, key=lambda column: column.distinct):
        if len(pd.unique(moments * (column.distinct + 1) + pd.factorize(column.values)[0])) == len(times):
            return column
    return None


def previous_rows(times: Floats, series: Column | None) -> Positions:
    """For each row, the latest earlier row, of its own series if that has one. The first rows have only themselves."""
    order = np.argsort(times, kind="stable")
    previous = order[np.maximum(np.searchsorted(times[order], times) - 1, 0)]
    if series is not None:
        order = np.lexsort((times, series.values))
        follows = np.diff(series.values[order]) == 0
        previous[order[1:][follows]] = order[:-1][follows]
    return previous
