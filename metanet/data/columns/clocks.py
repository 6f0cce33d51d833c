"""Telling a column that only marks a row's place, a clock or an id, from a measurement that the rows are sorted by."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.core.support.errors import MetanetError
from metanet.data.columns import effects, names
from metanet.data.columns.effects import CLEAR_GAIN, FEW_LEVELS, Positions
from metanet.data.columns.kinds import Column, Floats, Role
from metanet.data.columns.neighbours import comes_in_runs, find_likeness, runs_one_way, windows
from metanet.data.columns.options import option

_FEWEST_ROWS = 20
# `_unevenness` is 0 for a grid or a steady clock, and 0.5 for a sorted sample.
_EVEN, _RANDOM = 0.15, 0.44


def role_of(column: Column, others: Sequence[Column], y: NDArray[Any], *, in_time: bool, independent: bool) -> Role:
    """Raises an error where the table cannot tell, and the answer matters.

    The rows may be known to be `in_time` order, or have been declared `independent`.
    """
    if column.kind == "text" or names.is_measure(column.name):
        return "input"
    is_serial = _is_serial(column)
    if is_serial and names.names_rows(column.name):
        return "row id"
    if not is_serial and (independent or not _tells_place(column.values)):
        return "input"
    rows = np.flatnonzero(~np.isnan(column.values))
    if len(rows) < _FEWEST_ROWS:
        return "row id" if is_serial and _counts_rows(column.values[rows]) and len(rows) == len(y) else "input"
    if is_serial and names.is_numbering(column.name):
        return "row id"
    if in_time and runs_one_way(column.values):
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
    gain, is_smooth, others_tell = _effect(column, others, y, rows[effects.evenly(len(rows))])
    steps = np.diff(np.unique(column.values[rows[: 2 * effects.SAMPLE]]))
    ticks, unevenness = column.distinct > 0.9 * len(rows), _unevenness(steps)
    left_out: Role = "row id" if is_serial else "clock"
    if not gain:
        return left_out if is_serial or (ticks and unevenness < _EVEN) else "input"

    counts_rows = is_serial and _counts_rows(column.values[rows])
    is_sorted_by_target = _is_sorted_by_target(column.values[rows], y[rows])
    if is_smooth and not is_sorted_by_target and not (counts_rows and runs_one_way(column.values)):
        return "input"
    if gain < CLEAR_GAIN:
        return left_out if ticks and unevenness < _RANDOM else "input"

    # The target jumps or wanders along the column, and would be far harder to predict without it.
    is_counter = (counts_rows and not is_smooth) or (is_serial and is_sorted_by_target and np.median(steps) == 1)
    is_handed_out = ticks and _EVEN < unevenness < _RANDOM  # Neither a grid nor a sample is spaced like this.
    is_log = (is_sorted_by_target or comes_in_runs(y[rows])) and others_tell > (0.1 if unevenness < _EVEN else 0.8)
    if is_counter or is_handed_out or is_log:
        return left_out
    is_series = not (independent or is_sorted_by_target or y.ndim == 1)
    leave_out = option("group" if not ticks else "time" if is_series else "drop", column.name)
    raise MetanetError(
        f"The target follows {column.name!r}, and the table cannot tell why. If that column only marks a row's place, "
        f"as a clock or a running number does, use {leave_out}. If it measures something, and the rows are just "
        f"sorted by it, use {option('keep', column.name)}."
    )


def _effect(column: Column, others: Sequence[Column], y: NDArray[Any], rows: Positions) -> tuple[float, bool, float]:
    """What the column explains of the target, whether a smooth curve does that, and what the others explain alone."""
    values, targets = column.values[rows], effects.outcomes(y[rows])
    known = effects.terms([other for other in others if not runs_one_way(other.values[rows])], rows, targets)
    line, bend, smooth, rough = (effects.curve(values, waves) for waves in (0, 3, effects.WAVES, 4 * effects.WAVES))
    interactions = (bend[:, :, None] * known[:, None, :7]).reshape(len(rows), -1)
    gain = max(effects.gain(targets, known, shape) for shape in (line, bend, smooth, rough, interactions))
    is_smooth = bool(effects.likeness(effects.residuals(targets, known, smooth)).mean() < 0.3)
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


def _tells_place(values: Floats) -> bool:
    """Whether many values run one way, and rows of nearly equal value are neighbours. Hours come round again."""
    values = values[windows(len(values))]
    values = values[~np.isnan(values)]
    if not runs_one_way(values) or len(pd.unique(values)) <= FEW_LEVELS:
        return False
    direction = np.sign(np.sign(np.diff(values)).sum())
    return bool(np.mean(np.abs(np.diff(np.argsort(direction * values, kind="stable"))) <= 3) > 0.9)


def _counts_rows(values: Floats) -> bool:
    """Whether the values are 0, 1, 2 and so on, or begin with 1. A filter may have taken out some."""
    steps = np.diff(np.unique(values))
    return bool(0 <= values.min() <= 5 and not (steps % 1).any() and np.mean(steps == 1) > 0.4)


def _unevenness(steps: Floats) -> float:
    """How far each step is from the next, as a share of their sum."""
    sums = steps[1:] + steps[:-1]
    return float(np.mean(np.abs(np.diff(steps))[sums > 0] / sums[sums > 0])) if sums.any() else 0.0


def _is_sorted_by_target(values: Floats, y: NDArray[Any]) -> bool:
    """Whether any row number would give the target away. A target that is computed from the values does not count."""
    if y.ndim == 1:
        return bool(np.count_nonzero(np.diff(y)) < len(np.unique(y)))
    steps, widths = np.diff(y[:, 0]), np.diff(values)
    is_sorted = steps.min() >= 0 or steps.max() <= 0
    return bool(is_sorted and _unevenness(np.abs(steps[widths > 0]) / widths[widths > 0]) > 0.3)
