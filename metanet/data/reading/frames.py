"""A pandas frame as a table."""

import pandas as pd

from metanet.data.reading.table import Expected, Table, name_key


def table_of_frame(frame: pd.DataFrame, expected: Expected) -> tuple[Table, int]:
    """The table, and how many of its first columns come from the index: each level that has a name or holds dates.

    When predicting, only those that are asked for, so that the index shifts no columns that are matched by position.
    """
    taken = set(map(name_key, frame.columns))
    asked = set(map(name_key, [*expected.names, *expected.verbatim]))
    levels = {}
    for position, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(position)
        level = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
        if name is None and isinstance(level, pd.DatetimeIndex):
            name = "index" if "date" in taken else "date"
        if name is not None and name_key(name) not in taken and (name_key(name) in asked or not expected.every_row):
            levels[name] = level.array
    if not levels:
        return Table.of(frame, frame.columns), 0
    joined = pd.concat([pd.DataFrame(levels), frame.reset_index(drop=True)], axis=1)
    return Table.of(joined, [*levels, *frame.columns]), len(levels)
