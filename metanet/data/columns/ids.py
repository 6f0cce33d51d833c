"""Finding the column whose repeated values mark rows of one patient, take or the like."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.columns import effects, names
from metanet.data.columns.effects import CLEAR_GAIN, FEW_LEVELS
from metanet.data.columns.kinds import SAMPLE, Column, Floats, Positions
from metanet.data.columns.neighbours import find_likeness, runs_one_way
from metanet.data.columns.options import option

Reading = Literal["group", "input", "unclear"]

_FEWEST_INDIVIDUALS = 5
# An individual seldom has more rows than this. A town or a product, which new rows will hold too, often has.
_ROWS_OF_AN_INDIVIDUAL = 20
_A_FEW_ROWS = 8
# Most of a longer list of codes could be no input in any case.
_MOST_CODES = 200
_ALL = 0.9999


def find_group(
    columns: Sequence[Column], inputs: Sequence[Column], y: NDArray[Any], clock: Column | None, drop: Collection[str]
) -> Column | None:
    """Of several, one that names individuals comes first, and then the one with most values.

    Raises an error where the values could as well be codes that new rows will have too, and matter as such.
    """
    candidates = [column for column in columns if column is not clock and _could_be_id(column)]
    for column in sorted(candidates, key=lambda each: (names.is_individual(each.name), each.distinct), reverse=True):
        others = [other for other in inputs if other is not column]
        if clock is not None and not _is_named(column) and not _is_in_runs(column):
            continue  # In a series, any rows from about the same time are alike.
        is_lasting = clock is not None and _lasts(column, clock)
        # The same shops from start to end are there to be forecast; patients are followed by new patients.
        if not others or (is_lasting and not names.is_individual(column.name)):
            continue
        reading = _reading(column, others, y)
        if reading == "input" or (clock is None and _is_scattered_over_a_recording(column, others, y)):
            continue
        if reading == "group" or column.name in drop or (clock is not None and not is_lasting):
            return column
        raise MetanetError(
            f"The target depends on {column.name!r}, and the table cannot tell whether new rows will have the same "
            f"{column.distinct} values. If they will, make it a category with {option('keep', column.name)}. If they "
            f"will have new ones, as with new patients, use {option('group', column.name)}."
        )
    return None


def is_scattered(column: Column) -> bool:
    """Whether neighbouring rows seldom have the same value."""
    return bool(np.mean(np.diff(column.values) == 0) < 0.3)


def _is_scattered_over_a_recording(column: Column, others: Sequence[Column], y: NDArray[Any]) -> bool:
    """Then splitting by it would put each row's neighbours on the other side."""
    if not is_scattered(column) or names.is_individual(column.name):
        return False
    likeness = find_likeness([other.values for other in others], y, np.arange(len(y)), with_target=False)
    return likeness is not None and likeness.lag == 1


def is_named_id(column: Column) -> bool:
    return _is_named(column) and _could_be_id(column)


def are_codes(column: Column, others: Sequence[Column], y: NDArray[Any]) -> bool:
    """Whether the column holds numbers that `find_group` would ask about. As an input, they are a category."""
    return column.is_whole and is_named_id(column) and _reading(column, others, y) == "unclear"


def _is_named(column: Column) -> bool:
    return names.is_id(column.name) or names.is_individual(column.name)


def _lasts(ids: Column, clock: Column) -> bool:
    lives = pd.Series(clock.values).groupby(ids.values).agg(["min", "max"])
    return bool((lives["max"] - lives["min"]).median() > 0.5 * (np.nanmax(clock.values) - np.nanmin(clock.values)))


def _reading(column: Column, others: Sequence[Column], y: NDArray[Any]) -> Reading:
    rows = _RowsOfIds(column, others, y)
    if _is_named(column):
        return _reading_of_named(column, rows)
    if column.distinct > 2 * FEW_LEVELS and _marks_groups(column, rows):
        return "group"
    # Such as a few devices, each with one label. As an input, the column would be all that the model learns.
    gives_class_away = y.ndim == 1 and column.distinct > 2 * (y.max() + 1) and rows.have_one_outcome
    return "unclear" if column.kind == "text" and gives_class_away and rows.are_alike else "input"


def _reading_of_named(column: Column, rows: "_RowsOfIds") -> Reading:
    is_id, is_individual = names.is_id(column.name), names.is_individual(column.name)
    if rows.are_alike or rows.have_one_outcome:
        return "group"
    if not is_id and rows.size_matters:
        return "input"  # A count or an amount.
    if rows.come_and_go or (column.distinct > _MOST_CODES and (is_id or column.kind == "text")):
        return "group"
    if is_individual and rows.is_numbered and rows.in_runs and (rows.gain or column.distinct > FEW_LEVELS):
        return "group"
    if rows.gain < CLEAR_GAIN:
        # Little hangs on it. But a bare `household` may be a count, and a `subject` mathematics.
        return "group" if is_id or (rows.is_numbered and (rows.gain or column.kind == "text")) else "input"
    return "group" if is_individual and rows.each <= _A_FEW_ROWS and column.distinct > 2 * FEW_LEVELS else "unclear"


def _marks_groups(column: Column, rows: "_RowsOfIds") -> bool:
    """For a column whose name says nothing."""
    are_few = rows.each <= _ROWS_OF_AN_INDIVIDUAL
    if not (rows.in_runs or are_few):
        return False
    if rows.size_matters:
        # A count or an amount, unless takes were numbered one by one and happen to be sorted by their outcome.
        return rows.are_alike and bool(np.nanmax(column.values) - np.nanmin(column.values) < column.distinct)
    if rows.are_alike:
        # A word with many rows, such as a car's make, stays an input. Its rows are still held out as stretches.
        return are_few or rows.is_numbered or rows.have_one_outcome
    if rows.in_runs and are_few and rows.have_one_outcome:
        return True
    return rows.come_and_go and rows.gain > CLEAR_GAIN


class _RowsOfIds:
    """What the rows of one value have in common, measured on up to `_MOST_CODES` values when it is asked for."""

    def __init__(self, column: Column, others: Sequence[Column], y: NDArray[Any]) -> None:
        self._column, self._others, self._y = column, others, y
        #: How many rows a value has, on average.
        self.each = len(y) / column.distinct
        self.in_runs = _is_in_runs(column)
        self.is_numbered = column.labels is None or bool(re.search(r"\d", "".join(column.labels.texts[:SAMPLE])))
        #: Numbers that come, last a few rows and go are followed by new ones.
        self.come_and_go = (
            self.in_runs and self.is_numbered and self.each <= _A_FEW_ROWS and column.distinct > FEW_LEVELS
        )

    @cached_property
    def are_alike(self) -> bool:
        """Whether most measurements hardly differ, as if one thing was measured again."""
        numbers = [other.values[self._rows] for other in self._others if other.kind == "number"]
        if len(numbers) < 2:
            return False
        measured = effects.ranks(np.column_stack(numbers))
        measured = measured[:, measured.any(axis=0)]
        if self._column.kind == "number":
            measured = effects.residuals(measured, effects.curve(self._ids, self._column.distinct // 8))
        shared = self._shared(measured)
        # What never changes at all may be a shop's address.
        return bool(np.count_nonzero((shared > 0.5) & (shared < _ALL)) >= max(2, len(shared) / 2))

    @cached_property
    def have_one_outcome(self) -> bool:
        return bool((self._shared(self._targets[:, self._targets.std(axis=0) > 0]) > _ALL).all())

    @cached_property
    def gain(self) -> float:
        """How much the values explain of the target as categories, beyond what their size does."""
        known = self._known
        if self._column.kind == "number" and not names.is_id(self._column.name):
            known = np.hstack([known, effects.curve(self._ids, 2)])
        return effects.gain(self._targets, known, effects.one_hot(self._ids, _MOST_CODES))

    @cached_property
    def size_matters(self) -> bool:
        """Whether much of what they explain follows smoothly from their size."""
        if self._column.kind != "number":
            return False
        means = pd.DataFrame(effects.residuals(self._targets, self._known)).groupby(self._ids).mean()
        size = effects.curve(means.index.to_numpy())
        return effects.gain(means.to_numpy(), np.ones((len(means), 1)), np.column_stack([size, size[:, 0] ** 2])) > 0.4

    @cached_property
    def _rows(self) -> Positions:
        if self._column.distinct <= _MOST_CODES:
            rows = np.flatnonzero(~np.isnan(self._column.values))
        else:
            codes = pd.factorize(self._column.values)[0]
            rows = np.flatnonzero(np.isin(codes, effects.evenly_spaced(self._column.distinct, _MOST_CODES)))
        return rows[effects.evenly_spaced(len(rows))]

    @cached_property
    def _ids(self) -> Floats:
        return self._column.values[self._rows]

    @cached_property
    def _targets(self) -> Floats:
        return effects.outcomes(self._y[self._rows])

    @cached_property
    def _known(self) -> Floats:
        return effects.terms(self._others, self._rows, self._targets)

    def _shared(self, columns: Floats) -> Floats:
        """For each column, the share of its variance that the rows of one value have in common."""
        repeats = len(self._ids) - len(np.unique(self._ids))
        if not repeats:
            return np.zeros(columns.shape[1])
        within = np.square(effects.without_means(columns, self._ids)).sum(axis=0) / repeats
        return 1 - within / columns.var(axis=0)


def _could_be_id(column: Column) -> bool:
    if not (column.kind == "text" or column.is_whole) or names.is_kind(column.name):
        return False
    if names.is_individual(column.name):
        return _FEWEST_INDIVIDUALS <= column.distinct < column.filled
    if names.is_id(column.name):
        return FEW_LEVELS < column.distinct < column.filled
    if column.kind == "text":
        return _FEWEST_INDIVIDUALS <= column.distinct < 0.6 * column.filled
    # Numbers must rise or fall in runs, as ids are handed out. Otherwise a patient's weight would pass for their id.
    if names.is_measure(column.name) or not runs_one_way(column.values[: 20 * SAMPLE]):
        return False
    return 2 * FEW_LEVELS < column.distinct < 0.6 * column.filled and _is_in_runs(column)


def _is_in_runs(column: Column) -> bool:
    return bool(np.count_nonzero(np.diff(column.values[~np.isnan(column.values)])) < 1.1 * column.distinct)
