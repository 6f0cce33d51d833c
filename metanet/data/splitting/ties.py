"""What ties a table's rows together, and so how it must be split for a test error to be the true one."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import listing
from metanet.data.columns import names
from metanet.data.columns.kinds import Column, Floats, is_row_id, read_column, read_text
from metanet.data.columns.options import option
from metanet.data.reading.table import Table
from metanet.data.splitting.copies import Codes, find_relatives
from metanet.data.splitting.ids import find_id
from metanet.data.splitting.times import find_series, find_time, is_dated, is_sorted, previous_rows, times_of

_SHUFFLE = option("shuffle", True)


@dataclass(frozen=True, eq=False)
class Ties:
    """
    Attributes:
        reason: Which split this leads to, and why.
        groups: Rows of equal number stay on one side.
        times: Later rows are held out from earlier ones.
        previous: In a series, the position of the row before each row.
        id_column: The column that made the groups, which is no input.
    """

    reason: str
    groups: Codes | None = None
    times: Floats | None = None
    previous: NDArray[np.intp] | None = None
    id_column: str | None = None
    notes: tuple[str, ...] = ()


def find_ties(
    table: Table,
    y: NDArray[Any],
    targets: Collection[str],
    drop: Collection[str],
    keep: Collection[str],
    group: str | None,
    time: str | None,
    shuffle: bool | None,
) -> Ties:
    """Guesses only if none of `group`, `time` and `shuffle` is given. Copies stay together unless `shuffle` is True."""
    if shuffle and group is None:
        return Ties("at random, each row on its own.")
    columns = list(_columns(table, targets, drop))
    guessing = group is None and time is None and shuffle is None
    if guessing:
        ids, clock = _guess(columns, y, keep)
    else:
        ids = None if group is None else read_text(table[group], as_written=True)
        clock = None if time is None else read_column(table[time], table.decimal)
    unused = {*drop, ids and ids.name}
    inputs = [each for each in columns if each.name not in unused and (each.name in keep or not is_row_id(each))]
    copies = None if shuffle else find_relatives(inputs, y, same_target=clock is not None or shuffle is False)
    if guessing and clock is not None and copies is not None and len(pd.unique(clock.values[copies])) < 3:
        clock = None  # the dates only say when the same rows were written out again
    groups = copies if ids is None else _joined(_numbered(ids), copies)
    times = times_of(clock) if clock is not None else np.arange(len(y), dtype=float) if shuffle is False else None

    previous = None
    if times is not None and ids is None:
        previous = previous_rows(times, find_series(times, [column for column in columns if column is not clock]))
    if times is not None and groups is not None:
        times = pd.Series(times).groupby(groups).transform("min").to_numpy()
        if ids is not None:  # groups that begin together can still be parted from each other
            times = pd.DataFrame({"start": times, "group": groups}).groupby(["start", "group"]).ngroup().to_numpy(float)
    reason = _reason(ids, clock, times is not None, copies, guessing)
    notes = tuple(_doubts(inputs)) if guessing and ids is None and clock is None else ()
    return Ties(reason, groups, times, previous, None if ids is None else ids.name, notes)


def _columns(table: Table, targets: Collection[str], drop: Collection[str]) -> Iterator[Column]:
    """Dropping an id or a date makes the rows no more independent, so those count too if they can be read."""
    for name in table.names:
        if name not in targets:
            with suppress(*[MetanetError] * (name in drop)):
                yield read_column(table[name], table.decimal)


def _guess(columns: list[Column], y: NDArray[Any], keep: Collection[str]) -> tuple[Column | None, Column | None]:
    clock = find_time(columns)
    ids = find_id([column for column in columns if column.name not in keep and column is not clock], y)
    if ids is None or len(columns) == 1:
        return None, clock
    if clock is None:
        return ids, None
    lives = pd.Series(clock.values).groupby(ids.values).agg(["min", "max"])
    lasting = (lives["max"] - lives["min"]).median() > 0.5 * (np.nanmax(clock.values) - np.nanmin(clock.values))
    if lasting:
        # The same shops from start to end are there to be forecast; patients are followed by new patients.
        return (ids, None) if names.is_individual(ids.name) else (None, clock)
    return ids, clock if is_sorted(clock.values) else None


def _numbered(ids: Column) -> Codes:
    """A row without an id is a group of its own."""
    codes = pd.factorize(ids.values)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _joined(groups: Codes, copies: Codes | None) -> Codes:
    """Makes one group of those that hold copies of a row."""
    if copies is None or (groups[copies] == groups).all():
        return groups
    import scipy  # noqa: F401  (waits for another thread's import of SciPy, which the submodule's would not)
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(groups)), (groups, groups[copies])), shape=(groups.max() + 1,) * 2)
    joined = csgraph.connected_components(links, directed=False)[1][groups].astype(np.int64)
    # Rows that are equal by chance can chain most of the table into one group, which could not be split at all.
    return groups if np.bincount(joined).max() > max(0.2 * len(groups), 2 * np.bincount(groups).max()) else joined


def _reason(ids: Column | None, clock: Column | None, in_time: bool, copies: Codes | None, guessed: bool) -> str:
    order = "the table's order" if clock is None else repr(clock.name)
    if ids is not None:
        how = f"by {ids.name!r}, which has {ids.distinct:,} values, each kept on one side"
        how += f", and those that begin last in {order} are held out" * in_time
        why = "it looks like an id, and repeats"
        remedy = f"{option('keep', ids.name)} or {_SHUFFLE}"
    elif in_time:
        how, why = f"by {order}, so that the test rows are the future", "the table is in that order"
        remedy = _SHUFFLE
    elif copies is not None:
        count = np.count_nonzero(copies != np.arange(len(copies)))
        return (
            f"at random, but copies stay on one side: {count:,} of the rows repeat another's measurements. "
            f"If they are separate observations, use {_SHUFFLE}."
        )
    else:
        return "at random, as no copies, repeated id or order in time were found." if guessed else "at random."
    return f"{how}, because {why}. If the rows are independent, use {remedy}." if guessed else f"{how}, as asked."


def _doubts(inputs: Sequence[Column]) -> Iterator[str]:
    """What might tie the rows together after all."""
    dates = [column.name for column in inputs if is_dated(column) or _is_rising_time(column)]
    if dates:
        yield f"To predict the future of {listing(map(repr, dates))}, test on it with {option('time', dates[0])}."
    ids = [
        column.name
        for column in inputs
        if not names.is_kind(column.name)
        and column.distinct > (2 if _is_named_like_id(column) else 20 if column.kind == "text" else np.inf)
    ]
    if ids:
        yield f"If new rows will have new values of {listing(map(repr, ids), 4)}, use {option('group', ids[0])}."


def _is_rising_time(column: Column) -> bool:
    is_time = column.kind == "date" or (column.kind == "number" and {"time", "t"} & set(names.words(column.name)))
    return bool(is_time) and is_sorted(column.values)


def _is_named_like_id(column: Column) -> bool:
    return (column.kind == "text" or column.is_whole) and (names.is_id(column.name) or names.is_individual(column.name))
