"""How a table's rows depend on each other, and so how it must be split for a test error to be the true one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.data.columns.ids import is_named_id
from metanet.data.columns.kinds import Column, Floats, Positions
from metanet.data.columns.neighbours import is_class_by_class
from metanet.data.columns.options import option
from metanet.data.columns.survey import Markers
from metanet.data.columns.times import find_series, previous_rows, times_of
from metanet.data.splitting.copies import Codes, find_relatives
from metanet.data.splitting.stretches import find_stretches

_SHUFFLE = option("shuffle", True)


@dataclass(frozen=True, eq=False)
class Dependence:
    """
    Attributes:
        reason: Which split this leads to, and why.
        groups: Rows of equal number stay on one side.
        times: Later rows are held out from earlier ones.
        previous: In a series, the position of the row before each row.
        has_stretches: Whether the groups are stretches of neighbouring rows.
    """

    reason: str
    groups: Codes | None = None
    times: Floats | None = None
    previous: Positions | None = None
    has_stretches: bool = False


def find_dependence(inputs: Sequence[Column], y: NDArray[Any], markers: Markers, shuffle: bool | None) -> Dependence:
    """Copies stay together unless `shuffle` is True."""
    ids, clock, guessed = markers.ids, markers.time, markers.guessed
    if shuffle and ids is None:
        return Dependence("at random, each row on its own.")
    copies = None if shuffle else find_relatives(inputs, y, same_target=clock is not None or shuffle is False)
    if guessed and clock is not None and copies is not None and len(pd.unique(clock.values[copies])) < 3:
        clock = None  # the dates only say when the same rows were written out again
    groups = copies if ids is None else _joined(_numbered(ids), copies)
    times = np.arange(len(y), dtype=float) if clock is None else times_of(clock)
    order = np.argsort(times, kind="stable")
    in_time = shuffle is False or (clock is not None and not (guessed and is_class_by_class(y[order])))
    found = Dependence(_reason(ids, clock, in_time, copies, guessed), groups)
    if in_time:
        found = _in_order(found, times, y if guessed else None, are_ids=ids is not None)
    elif guessed and not markers.has_kept_ids_in_runs:
        measured = [column.values for column in inputs if markers.roles[column.name] != "clock"]
        stretched = in_stretches(groups, measured, y, order)
        if stretched and ids is not None and not is_named_id(ids):
            # Then the column is a slow clock, whose ticks need not fall where the data jumps.
            stretched = in_stretches(copies, measured, y, order)
        found = stretched or found
    if found.times is None or ids is not None:
        return found
    series = find_series(times, [column for column in inputs if clock is None or column.name != clock.name])
    return replace(found, previous=previous_rows(times, series))


def in_stretches(
    groups: Codes | None, columns: Sequence[NDArray[Any]], y: NDArray[Any], order: Positions
) -> Dependence | None:
    """None unless the rows that follow each other in `order` are alike. A group counts as its first row."""
    units = np.arange(len(y)) if groups is None else pd.factorize(groups[order])[0]
    stretches = find_stretches(columns, y, order if groups is None else order[np.unique(units, return_index=True)[1]])
    if stretches is None:
        return None
    unit_of_row = np.empty_like(units)
    unit_of_row[order] = units
    why = f"because neighbouring rows are alike. If they are independent, use {_SHUFFLE}."
    if stretches.drifts:
        found = Dependence(f"in order, so that the test rows are the future, {why}", groups)
        return _in_order(found, unit_of_row.astype(float), y, are_ids=False)
    how = f"in {stretches.numbers[-1] + 1:,} unbroken stretches, each kept on one side"
    return Dependence(f"{how}, {why}", stretches.numbers[unit_of_row], has_stretches=True)


def _in_order(found: Dependence, times: Floats, y: NDArray[Any] | None, are_ids: bool) -> Dependence:
    """Adds the times. With `y`, a class that comes late is ranked within itself, so that its first rows train."""
    reason = found.reason
    if y is not None and y.ndim == 1:
        in_time = y[np.argsort(times, kind="stable")]
        is_late = ~np.isin(y, in_time[: len(y) // 2]) | is_class_by_class(in_time)
        if is_late.any():
            by_class = pd.Series(times).groupby(y)
            within_class = (by_class.rank(method="min") - 1) / by_class.transform("size")
            times = np.where(is_late, within_class, pd.Series(times).rank(pct=True))
            reason += " A class that begins late is split in its own order, so that training has it."
    if found.groups is not None:
        # A group has the time at which it begins. Ids that begin together can still be parted.
        starts = pd.DataFrame({"start": pd.Series(times).groupby(found.groups).transform("min"), "group": found.groups})
        times = (starts.groupby(["start", "group"]).ngroup() if are_ids else starts.start).to_numpy(float)
    return replace(found, reason=reason, times=times)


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
        how, why = f"by {order}, so that the test rows are the future", "the rows follow that order"
        remedy = _SHUFFLE
    elif copies is not None:
        count = np.count_nonzero(copies != np.arange(len(copies)))
        return (
            f"at random, but copies stay on one side: {count:,} of the rows repeat another's measurements. "
            f"If they are separate observations, use {_SHUFFLE}."
        )
    else:
        return "at random, as the rows look independent." if guessed else "at random."
    return f"{how}, because {why}. If the rows are independent, use {remedy}." if guessed else f"{how}, as asked."
