"""Finding the column that puts a table in order of time, and each row's previous value."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.dates import DAY
from metanet.data.cells.text import first_cell
from metanet.data.columns import names
from metanet.data.columns.kinds import Column, Floats

_FEWEST_TIMES = 10


def find_time(columns: list[Column]) -> Column | None:
    """A date, or a number named like one, along which the table runs forward or backward."""
    dates = [each for each in columns if is_dated(each) and not names.is_birth(each.name) and _is_in_order(each.values)]
    if dates:
        return max(dates, key=lambda column: (is_sorted(column.values), column.distinct))
    numbers = [column for column in columns if column.kind == "number" and names.is_calendar(column.name)]
    others = [column for column in columns if column not in numbers]
    for column in [*_combined(numbers), *sorted(numbers, key=lambda column: -column.distinct)]:
        # Numbers that start again are weekdays or months, unless each round belongs to another shop or the like.
        if _is_in_order(column.values) and (is_sorted(column.values) or find_series(times_of(column), others)):
            return column
    return None


def _combined(numbers: list[Column]) -> list[Column]:
    """One time from columns such as year, month and day, if there are several."""
    parts = {unit: column for column in numbers if (unit := names.calendar_unit(column.name)) is not None}
    if len(parts) < 2:
        return []
    ordered = [parts[unit] for unit in sorted(parts)]
    frame = pd.DataFrame({column.name: column.values for column in ordered})
    values = frame.groupby(list(frame)).ngroup().to_numpy(float)
    return [Column(ordered[0].cells.rename(", ".join(frame)), "number", values)]


def is_dated(column: Column) -> bool:
    """Whether a column holds dates, and not only times of day."""
    return column.kind == "date" and bool(((column.values < 0) | (column.values >= DAY)).any())


def is_sorted(values: Floats) -> bool:
    """Whether the whole table runs one way, but for a few rows."""
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return False
    ranks = pd.Series(known).rank().to_numpy()
    in_place = np.abs(ranks - np.sort(ranks)), np.abs(ranks - np.sort(ranks)[::-1])
    return any(np.mean(distance <= 0.05 * len(known)) >= 0.95 for distance in in_place)


def _is_in_order(values: Floats) -> bool:
    """Sorted, or in long sorted stretches, as one shop's weeks after another's are."""
    steps = np.diff(values[~np.isnan(values)])
    steps = steps[steps != 0]
    if len(values) < _FEWEST_TIMES or len(steps) < 2:
        return False
    return is_sorted(values) or (len(steps) >= 2 * _FEWEST_TIMES and abs(np.mean(np.sign(steps))) >= 0.6)


def times_of(column: Column) -> Floats:
    """A time for every row. In a sorted table, a row without one takes its neighbour's."""
    if column.kind == "text":
        raise MetanetError(
            f"The time column {column.name!r} must hold dates or numbers. If the rows are in order, oldest first, "
            "use shuffle=False (--no-shuffle) instead."
        )
    gaps = np.isnan(column.values)
    if gaps.any() and not _is_in_order(column.values):
        raise MetanetError(f"The time column {column.name!r} has no time for {first_cell(column.cells, gaps)}.")
    times = pd.Series(column.values).ffill().bfill().to_numpy()
    if column.distinct < _FEWEST_TIMES and is_sorted(times) and not is_dated(column):
        # A few years would be cut too coarsely, and the table's own order is finer.
        return np.arange(len(times)) * np.sign(times[-1] - times[0])
    return times


def find_series(times: Floats, columns: list[Column]) -> Column | None:
    """Where several rows have the same time: the column that tells them apart, such as the shop."""
    moments = pd.factorize(times)[0]
    if moments.max() + 1 == len(times):
        return None
    candidates = [each for each in columns if (each.kind == "text" or each.is_whole) and 2 * each.distinct < len(times)]
    for column in sorted(candidates, key=lambda column: column.distinct):
        if len(pd.unique(moments * (column.distinct + 1) + pd.factorize(column.values)[0])) == len(times):
            return column
    return None


def previous_rows(times: Floats, series: Column | None) -> NDArray[np.intp]:
    """For each row, the latest earlier row, of its own series if that has one. The first rows have only themselves."""
    order = np.argsort(times, kind="stable")
    previous = order[np.maximum(np.searchsorted(times[order], times) - 1, 0)]
    if series is not None:
        order = np.lexsort((times, series.values))
        follows = np.diff(series.values[order]) == 0
        previous[order[1:][follows]] = order[:-1][follows]
    return previous
