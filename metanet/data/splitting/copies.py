"""Finding rows that are copies of each other, and telling them from rows that are equal by chance."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.data.columns.kinds import SAMPLE, Column

Codes = NDArray[np.int64]

# Repeats are put down to chance until there are this many times what independent columns would give.
_EXCESS = 1.25
# A row that chance alone would give this often is an everyday case, which new rows will hold too.
_EVERYDAY = 5
_ROWS_OF_A_SETTING = 10
_MANY_VALUES = 20
_PAIRS = 100_000


def find_copies(columns: Sequence[NDArray[Any]], y: NDArray[Any]) -> Codes | None:
    """A number for each row, the same for rows with equal inputs; None if no more are equal than chance explains."""
    rows = len(y)
    patterns = _patterns(columns, rows)
    distinct = len(pd.unique(patterns))
    if not len(columns) or distinct == rows:
        return None
    inputs, targets = [_codes(column) for column in columns], [_codes(column) for column in y.reshape(rows, -1).T]
    whole_rows = len(pd.unique(_patterns([patterns, *targets], rows)))
    # Many rows for each of a few settings, with outcomes that differ, are separate observations.
    if rows >= _ROWS_OF_A_SETTING * distinct and whole_rows > 1.1 * distinct:
        return None
    if not (_exceeds_chance(inputs, rows - distinct) or _exceeds_chance(inputs + targets, rows - whole_rows)):
        return None
    log_chance = sum(np.log(np.bincount(codes) / rows)[codes] for codes in inputs)
    everyday = log_chance > np.log(_EVERYDAY / distinct)
    groups = np.where(everyday, np.arange(rows), patterns)
    return groups if len(pd.unique(groups)) < rows else None


def find_relatives(columns: Sequence[Column], y: NDArray[Any], same_target: bool) -> Codes | None:
    """As `find_copies`, and also for rows that differ in some columns, such as the file that each came from.

    Those must agree in enough measurements to be one thing, and with `same_target` in their outcome too.
    """
    found = [find_copies([column.values for column in columns], y)]
    fine = [each for each in columns if each.kind == "number" and _is_fine(each)]
    for subset in (fine if len(fine) >= 3 else [], _constant_together(fine)):
        groups = find_copies([column.values for column in subset], y) if 0 < len(subset) < len(columns) else None
        if groups is not None and (not same_target or np.mean(y[groups] == y) > 0.95):
            found.append(groups)
    return min((groups for groups in found if groups is not None), key=lambda each: len(pd.unique(each)), default=None)


def _is_fine(column: Column) -> bool:
    """The first rows usually settle it, even if one of their values is NaN."""
    return len(pd.unique(column.values[:SAMPLE])) > _MANY_VALUES + 1 or column.distinct > _MANY_VALUES


def _constant_together(fine: list[Column]) -> list[Column]:
    """Measurements that repeat in the same rows, as a person's height and weight do, and do not follow each other."""
    heads = {column: column.values[:_PAIRS] for column in fine}
    counts = {column: len(pd.unique(head[~np.isnan(head)])) for column, head in heads.items()}
    # What repeats among the first rows needs no count of them all.
    repeating = [
        each for each in fine if counts[each] < 0.9 * len(heads[each]) or each.distinct < 0.9 * len(each.values)
    ]
    if len(repeating) < 2:
        return []
    finest = max(repeating, key=counts.__getitem__)
    last = min(_PAIRS, finest.filled) - 1
    lowest = np.flatnonzero(finest.values <= np.partition(finest.values, last)[last])
    order = lowest[np.argsort(finest.values[lowest], kind="stable")[:_PAIRS]]
    change = np.diff(finest.values[order])
    if not ((change == 0).any() and (change > 0).any()):
        return []
    together = []
    for column in repeating:
        values = np.nan_to_num(column.values[order])
        steps = np.abs(np.diff(values))
        if np.mean(steps[change == 0] == 0) > 0.8 and steps[change > 0].mean() > 0.3 * values.std():
            together.append(column)
    return [finest, *together] if together else []


def _codes(column: NDArray[Any]) -> Codes:
    return pd.factorize(column, use_na_sentinel=False)[0].astype(np.int64)


def _patterns(columns: Iterable[NDArray[Any]], rows: int) -> Codes:
    """For each row, the position of the first row that equals it."""
    unsettled, pattern = np.arange(rows), np.zeros(rows, np.int64)
    for column in columns:
        # Only rows that still have a twin need another look, and after a column or two of measurements, few do.
        pattern = _codes(pattern * rows + _codes(column[unsettled]))
        has_twin = np.bincount(pattern)[pattern] > 1
        unsettled, pattern = unsettled[has_twin], pattern[has_twin]
        if not len(unsettled):
            break
    _, firsts, members = np.unique(pattern, return_index=True, return_inverse=True)
    patterns = np.arange(rows)
    patterns[unsettled] = unsettled[firsts][members]
    return patterns


def _exceeds_chance(columns: list[Codes], repeats: int) -> bool:
    """Compares the number of repeated rows with that of the same columns, each shuffled on its own."""
    rng, rows = np.random.default_rng(0), len(columns[0])
    by_chance = rows - len(pd.unique(_patterns((rng.permutation(column) for column in columns), rows)))
    return repeats > _EXCESS * by_chance + 2 * np.sqrt(by_chance)
