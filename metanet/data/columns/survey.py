"""A look at a whole table before it is split: which columns mark its rows, and which describe them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.columns import effects, names
from metanet.data.columns.clocks import role_of
from metanet.data.columns.ids import are_codes, find_group, is_named_id, is_scattered
from metanet.data.columns.kinds import Column, Role, read_column, read_text
from metanet.data.columns.neighbours import is_class_by_class, is_sorted, runs_one_way
from metanet.data.columns.times import find_time, times_of
from metanet.data.reading.table import Table

# A calendar's number up to this is a month, a week or the like, which comes round again.
_WEEKS = 53


@dataclass(frozen=True, eq=False)
class Markers:
    """
    Attributes:
        ids: The column whose rows stay on one side.
        time: The column that puts the rows in order of time.
        guessed: Whether those two were looked for, and not given.
        roles: Of every column that is no target and was not dropped.
        has_kept_ids_in_runs: Then neighbours are alike by their id, which does no harm, as new rows will have it too.
    """

    ids: Column | None
    time: Column | None
    guessed: bool
    roles: dict[str, Role]
    has_kept_ids_in_runs: bool


def survey(
    table: Table,
    y: NDArray[Any],
    targets: Collection[str],
    *,
    drop: Collection[str],
    keep: Collection[str],
    group: str | None,
    time: str | None,
    shuffle: bool | None,
) -> tuple[Markers, list[Column]]:
    """The markers, and the columns that describe a row. Guesses only if no `group`, `time` or `shuffle` is given."""
    columns = list(_columns(table, targets, drop))
    inputs = [column for column in columns if column.name not in drop]
    guessed = group is None and time is None and shuffle is None
    if guessed:
        clock = find_time(columns, y)
        not_kept = [column for column in columns if column.name not in keep]
        ids = find_group(not_kept, effects.sample_columns(inputs), y, clock, drop)
        if ids is not None and clock is not None and not is_sorted(clock.values):
            clock = None
    else:
        ids = None if group is None else read_text(table[group], as_written=True)
        clock = None if time is None else read_column(table[time], table.decimal)

    roles: dict[str, Role] = {}
    if ids is not None and ids.name not in drop:
        roles[ids.name] = "as it is" if ids.name in keep else "the group"
    inputs = [column for column in inputs if column.name not in roles]
    roles |= _roles(inputs, y, keep, clock, shuffle)
    kept_ids = [column for column in inputs if column.name in keep and is_named_id(column)]
    markers = Markers(ids, clock, guessed, roles, has_kept_ids_in_runs=not all(map(is_scattered, kept_ids)))
    return markers, [
        each for each in inputs if each.name in keep or not (each.is_free_text or roles[each.name] == "row id")
    ]


def _roles(
    inputs: list[Column], y: NDArray[Any], keep: Collection[str], clock: Column | None, shuffle: bool | None
) -> dict[str, Role]:
    in_time = np.arange(len(y)) if shuffle is False else None
    if clock is not None:
        in_time = np.argsort(times_of(clock), kind="stable")
    has_seasons = clock is not None and not is_class_by_class(y[in_time])
    witnesses = effects.sample_columns(inputs)
    roles: dict[str, Role] = {}
    for column in inputs:
        name, others = column.name, [other for other in witnesses if other is not column]
        if name in keep:
            roles[name] = "codes" if are_codes(column, others, y) else "as it is"
        elif has_seasons and column.is_whole and names.is_calendar(name):
            comes_round = not np.any(column.values > _WEEKS) or not runs_one_way(column.values)
            roles[name] = "input" if comes_round else "clock"
        elif clock is not None and name in (clock.name, *clock.parts):
            roles[name] = "clock"
        elif len(inputs) == 1:
            roles[name] = "input"  # The x of a curve.
        else:
            roles[name] = role_of(column, others, y, in_time=in_time, independent=bool(shuffle))
    return roles


def _columns(table: Table, targets: Collection[str], drop: Collection[str]) -> Iterator[Column]:
    """Dropping an id or a date makes the rows no more independent, so those count too if they can be read."""
    for name in table.names:
        if name in targets:
            continue
        try:
            yield read_column(table[name], table.decimal)
        except MetanetError:
            if name not in drop:
                raise
