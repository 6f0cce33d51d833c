"""Telling a column that only marks a row's place, a clock or an id, from a measurement that the rows are sorted by."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.columns import effects, names
from metanet.data.columns.effects import CLEAR_GAIN, FEW_LEVELS
from metanet.data.columns.kinds import Column, Floats, Positions, Role
from metanet.data.columns.neighbours import comes_in_runs, find_likeness, is_class_by_class, runs_one_way, windows
from metanet.data.columns.options import option

_FEWEST_ROWS = 20
# `_unevenness` is 0 for a grid or a steady clock, and 0.5 for a sorted sample.
_EVEN, _RANDOM = 0.15, 0.44
# Classes in runs are a log if the other inputs explain this much of them. Uneven steps need the stronger evidence.
_TELL_SOMETHING, _TELL_NEARLY_ALL = 0.1, 0.8


def role_of(
    column: Column, others: Sequence[Column], y: NDArray[Any], *, in_time: Positions | None, independent: bool
) -> Role:
    """Raises an error where the table cannot tell, and the answer matters.

    `in_time` has the rows in time order, if that is known. They may instead have been declared `independent`.
    """
    if column.kind == "text" or names.is_measure(column.name):
        return "input"
    is_serial = _is_serial(column)
    if is_serial and names.names_rows(column.name):
        return "row id"
    rows = np.flatnonzero(~np.isnan(column.values))
    if len(rows) < _FEWEST_ROWS:
        return "row id" if is_serial and _counts_rows(column.values[rows]) and len(rows) == len(y) else "input"
    if is_serial and names.is_numbering(column.name):
        return "row id"
    is_code = column.is_whole and names.is_id(column.name)
    tells_place = not (independent or is_code) and _tells_place(column.values, in_time)
    if not (is_serial or tells_place):
        return "clock" if not independent and _ticks_through_classes(column, y) else "input"
    if tells_place and in_time is not None:
        return "clock"
    rows = rows[np.argsort(column.values[rows], kind="stable")]
    if not independent and drifts_along(column, others, y, rows):
        return "row id" if _counts_rows(column.values[rows]) else "clock"
    return _role_by_effect(column, others, y, rows, is_serial, independent)


def drifts_along(column: Column, others: Sequence[Column], y: NDArray[Any], rows: Positions) -> bool:
    """Whether the other inputs wander from each of the column's values to the next. `rows` are sorted by it."""
    firsts = rows[np.diff(column.values[rows], prepend=np.nan) != 0]
    inputs = [column.values, *(other.values for other in others)]
    return find_likeness(inputs, y, firsts, with_target=False) is not None


def _role_by_effect(
    column: Column, others: Sequence[Column], y: NDArray[Any], rows: Positions, is_serial: bool, independent: bool
) -> Role:
    """For a column along which the other inputs are independent, so that only the target can tell."""
    gain, is_smooth, gain_of_others = _effect(column, others, y, rows[effects.evenly_spaced(len(rows))])
    steps = np.diff(np.unique(column.values[rows[: 2 * effects.SAMPLE]]))
    unevenness = _unevenness(steps)
    is_unique = column.distinct > 0.9 * len(rows)
    left_out: Role = "row id" if is_serial else "clock"
    if not gain:
        return left_out if is_serial or (is_unique and unevenness < _EVEN) else "input"

    is_row_number = is_serial and _counts_rows(column.values[rows]) and runs_one_way(column.values)
    is_sorted_by_target = _is_sorted_by_target(column.values[rows], y[rows])
    if is_smooth and not (is_sorted_by_target or is_row_number):
        return "input"
    if gain < CLEAR_GAIN:
        return left_out if is_unique and unevenness < _RANDOM else "input"

    # The target jumps or wanders along the column, and would be far harder to predict without it.
    numbers_sorted_rows = is_serial and is_sorted_by_target and np.median(steps) == 1
    is_handed_out = is_unique and _EVEN < unevenness < _RANDOM  # Neither a grid nor a sample is spaced like this.
    enough = _TELL_SOMETHING if unevenness < _EVEN else _TELL_NEARLY_ALL
    is_log = (is_sorted_by_target or comes_in_runs(y[rows])) and gain_of_others > enough
    if numbers_sorted_rows or is_handed_out or is_log:
        return left_out
    if not is_unique:
        leave_out = "group"
    elif independent or is_sorted_by_target or y.ndim == 1:
        leave_out = "drop"
    else:
        leave_out = "time"
    raise MetanetError(
        f"The target follows {column.name!r}, and the table cannot tell why. If that column only marks a row's place, "
        f"as a clock or a running number does, use {option(leave_out, column.name)}. If it measures something, and "
        f"the rows are just sorted by it, use {option('keep', column.name)}."
    )


def _effect(column: Column, others: Sequence[Column], y: NDArray[Any], rows: Positions) -> tuple[float, bool, float]:
    """What the column explains of the target, whether a smooth curve does that, and what the others explain alone."""
    values, targets = column.values[rows], effects.outcomes(y[rows])
    known = effects.terms([other for other in others if not runs_one_way(other.values[rows])], rows, targets)
    line, bend, smooth, rough = (effects.curve(values, waves) for waves in (0, 3, effects.WAVES, 4 * effects.WAVES))
    interactions = (bend[:, :, None] * known[:, None, :7]).reshape(len(rows), -1)
    gain = max(effects.gain(targets, known, shape) for shape in (line, bend, smooth, rough, interactions))
    is_smooth = bool(effects.autocorrelation(effects.residuals(targets, known, smooth)).mean() < 0.3)
    return gain, is_smooth, effects.gain(targets, np.ones((len(rows), 1)), known)


def _is_serial(column: Column) -> bool:
    """Whether whole numbers could have been handed out one to a row: in order, or with too few repeats for chance."""
    if not column.is_whole or not column.seldom_repeats:
        return False
    values = column.values[~np.isnan(column.values)]
    repeats, span = len(values) - column.distinct, np.ptp(values) + 1
    by_chance = len(values) + span * np.expm1(-len(values) / span)
    if by_chance > 6 and repeats < by_chance / 10:
        return True
    return not repeats and (names.names_rows(column.name) or runs_one_way(values))


def _tells_place(values: Floats, order: Positions | None) -> bool:
    """Whether many values run one way, and rows of nearly equal value are neighbours. Hours come round again."""
    sample = windows(len(values))
    values = values[sample if order is None else order[sample]]
    values = values[~np.isnan(values)]
    if len(pd.unique(values)) <= FEW_LEVELS:
        return False
    if not runs_one_way(values):
        # Stamps may arrive a little out of order.
        return bool(abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) > 0.999)
    direction = np.sign(np.sign(np.diff(values)).sum())
    return bool(np.mean(np.abs(np.diff(np.argsort(direction * values, kind="stable"))) <= 3) > 0.9)


def _ticks_through_classes(column: Column, y: NDArray[Any]) -> bool:
    """Whether, in a log of one class after another, it is a clock that starts again too seldom to hide the class."""
    is_unit = column.is_whole and names.is_time_unit(column.name)
    if not (is_unit or runs_one_way(column.values[: effects.SAMPLE])) or not is_class_by_class(y):
        return False
    steps = np.diff(column.values)
    if is_unit:
        ticks = np.isin(steps, (0, 1))
    elif np.mean(steps > 0) > 0.9 and _unevenness(steps[steps > 0]) < _RANDOM:
        ticks = steps > 0
    else:
        return False
    # A table that was sorted by class and then by this column starts it again with each class.
    goes_on = ticks.mean() > 0.9 and ticks[np.diff(y) != 0].mean() >= 0.5
    return bool(
        goes_on and shortest_span(column.values, y) < 0.9 * (np.nanmax(column.values) - np.nanmin(column.values))
    )


def shortest_span(times: Floats, y: NDArray[Any]) -> float:
    """The least time that any class lasts."""
    by_class = pd.Series(times).groupby(y)
    return float((by_class.max() - by_class.min()).min())


def _counts_rows(values: Floats) -> bool:
    """Whether the values are 0, 1, 2 and so on, or begin with 1. A filter may have taken out some."""
    steps = np.diff(np.unique(values))
    return bool(0 <= values.min() <= 5 and not (steps % 1).any() and np.mean(steps == 1) > 0.4)


def _unevenness(steps: Floats) -> float:
    """How far each step is from the next, as a share of their sum."""
    sums = steps[1:] + steps[:-1]
    return float(np.mean(np.abs(np.diff(steps))[sums > 0] / sums[sums > 0])) if sums.any() else 0.0


def _is_sorted_by_target(values: Floats, y: NDArray[Any]) -> bool:
    """Whether the rows were sorted by the target. One that is computed from the values does not count."""
    if y.ndim == 1:
        return bool(np.count_nonzero(np.diff(y)) < len(np.unique(y)))
    steps, widths = np.diff(y[:, 0]), np.diff(values)
    is_sorted = steps.min() >= 0 or steps.max() <= 0
    return bool(is_sorted and _unevenness(np.abs(steps[widths > 0]) / widths[widths > 0]) > 0.3)
