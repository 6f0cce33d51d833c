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
from metanet.data.columns.effects import FEW_LEVELS
from metanet.data.columns.kinds import Column, Floats, Positions, read_column
from metanet.data.columns.neighbours import is_class_by_class, is_sorted, runs_one_way
from metanet.data.reading.table import Table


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
            column, effects.sample_columns([each for each in columns if each not in dates]), y, rows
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
    return [Column(ordered[0].cells.rename(", ".join(frame)), "number", values, parts=tuple(frame))]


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


def times_in(table: Table, clock: Column) -> Floats | None:
    """The times of another table's rows, by the same clock. None if it lacks the columns, or some of their cells."""
    found = [name for part in clock.parts or [clock.name] if (name := table.find(part))]
    columns = [read_column(table[name], table.decimal, day_first=clock.day_first) for name in found]
    if not columns or any(column.kind == "text" or column.filled < len(table) for column in columns):
        return None
    return times_of((_combined(columns) or columns)[0])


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
