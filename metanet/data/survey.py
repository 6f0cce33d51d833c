"""A look at a whole table before it is split: which columns mark its rows, and how the rows depend on each other."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.columns import effects, names
from metanet.data.columns.clocks import role_of
from metanet.data.columns.ids import are_codes, find_group, is_named_id
from metanet.data.columns.kinds import Column, Role, read_column, read_text
from metanet.data.columns.neighbours import runs_one_way
from metanet.data.reading.table import Table
from metanet.data.splitting.dependence import Dependence, find_dependence
from metanet.data.splitting.times import find_time, is_sorted

# A calendar's number up to this is a month, a week or the like, which comes round again.
_WEEKS = 53


@dataclass(frozen=True, eq=False)
class Survey:
    """`roles` has every column that is no target and was not dropped. `group` and `clock` decide the split."""

    dependence: Dependence
    roles: dict[str, Role]
    group: str | None
    clock: Column | None


def survey(
    table: Table,
    y: NDArray[Any],
    targets: Collection[str],
    drop: Collection[str],
    keep: Collection[str],
    group: str | None,
    time: str | None,
    shuffle: bool | None,
) -> Survey:
    """Guesses the split only if none of `group`, `time` and `shuffle` is given."""
    columns = list(_columns(table, targets, drop))
    inputs = [column for column in columns if column.name not in drop]
    guessed = group is None and time is None and shuffle is None
    if guessed:
        clock = find_time(columns, y)
        ids = find_group([column for column in columns if column.name not in keep], effects.some(inputs), y, clock)
        if ids is not None and clock is not None and not is_sorted(clock.values):
            clock = None
    else:
        ids = None if group is None else read_text(table[group], as_written=True)
        clock = None if time is None else read_column(table[time], table.decimal)
    group = None if ids is None else ids.name
    roles = _roles(inputs, y, keep, group, clock, shuffle)

    if ids is None and clock is None and any(is_named_id(column) for column in inputs if column.name in keep):
        guessed = False  # New rows will have the same ids, so it does no harm that an id's rows are alike.
    measured = [
        column
        for column in inputs
        if column.name != group
        and roles[column.name] != "row id"
        and (column.name in keep or column.kind != "text" or not column.seldom_repeats)
    ]
    clocks = [name for name, role in roles.items() if role == "clock"]
    return Survey(find_dependence(measured, clocks, y, ids, clock, shuffle, guessed), roles, group, clock)


def _roles(
    inputs: list[Column],
    y: NDArray[Any],
    keep: Collection[str],
    group: str | None,
    clock: Column | None,
    shuffle: bool | None,
) -> dict[str, Role]:
    candidates = [column for column in inputs if column.name != group]
    witnesses, in_time = effects.some(candidates), clock is not None or shuffle is False
    roles: dict[str, Role] = {}
    for column in inputs:
        name, others = column.name, [other for other in witnesses if other is not column]
        if name in keep:
            roles[name] = "codes" if are_codes(column, others, y) else "as it is"
        elif name == group:
            roles[name] = "the group"
        elif clock is not None and column.is_whole and names.is_calendar(name):
            comes_round = not (column.values > _WEEKS).any() or not runs_one_way(column.values)
            roles[name] = "input" if comes_round else "clock"
        elif clock is not None and name == clock.name:
            roles[name] = "clock"
        elif len(candidates) == 1:
            roles[name] = "input"  # The x of a curve.
        else:
            roles[name] = role_of(column, others, y, in_time=in_time, independent=bool(shuffle))
    return roles


def _columns(table: Table, targets: Collection[str], drop: Collection[str]) -> Iterator[Column]:
    """Dropping an id or a date makes the rows no more independent, so those count too if they can be read."""
    for name in table.names:
        if name not in targets:
            with suppress(*[MetanetError] * (name in drop)):
                yield read_column(table[name], table.decimal)
