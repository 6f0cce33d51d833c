"""Whether neighbouring rows are more alike than their class, and what the table was sorted by, would make them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.data.columns import effects
from metanet.data.columns.effects import FEW_LEVELS
from metanet.data.columns.kinds import Floats, Positions

FEWEST_ROWS = 30
_WINDOWS, _WINDOW_ROWS = 64, 128
# Correlations of neighbours that mark a recording: on average over the columns, or in one measurement.
_ALIKE, _VERY_ALIKE = 0.35, 0.75
# The rows of up to this many sensors may take turns.
_LONGEST_LAG = 16


@dataclass(frozen=True, eq=False)
class Likeness:
    """Rows `lag` apart are alike in these `columns`. The `keys` that the rows are sorted by do not explain it."""

    columns: list[Floats]
    keys: list[Floats]
    lag: int
    correlation: float
    #: The share of all the columns that are measurements, and alike.
    share: float


def find_likeness(
    columns: Sequence[NDArray[Any]], y: NDArray[Any], rows: Positions, with_target: bool
) -> Likeness | None:
    """Looks at the `rows`, in their order. None if they are as good as independent."""
    if len(rows) < FEWEST_ROWS:
        return None
    rows = rows[windows(len(rows))]
    targets = [] if y.ndim == 1 else list(y.T[:FEW_LEVELS])
    candidates = [*columns, *targets]
    sampled = [values[rows] for values in candidates]
    is_fine = np.array([len(pd.unique(values)) > 2 * FEW_LEVELS for values in sampled], bool)
    is_key = _sort_keys(sampled, y[rows])
    # Along a measurement that the table is sorted by, the target may do anything.
    with_target = with_target and not (is_key & is_fine)[: len(columns)].any()
    judged = [
        place
        for place, values in enumerate(sampled)
        if not is_key[place] and (with_target or place < len(columns)) and len(pd.unique(values)) > 1
    ]
    if not judged:
        return None
    keys = [candidates[place] for place in np.flatnonzero(is_key)]
    left = unexplained([candidates[place] for place in judged], keys, y, rows)
    # A few columns of levels that come in blocks are an experiment's plan, or a table of counts written out.
    can_average = is_fine[judged].any() or len(judged) > 5
    for lag in range(1, 1 + min(_LONGEST_LAG, len(rows) // FEWEST_ROWS)):
        correlations = effects.autocorrelation(left, lag)
        on_average = lag == 1 and can_average and correlations.mean() > max(_ALIKE, 3.5 / np.sqrt(len(rows)))
        if on_average or (correlations[is_fine[judged]] > _VERY_ALIKE).any():
            most_alike = np.argsort(-correlations, kind="stable")[: min(8, np.count_nonzero(correlations > _ALIKE))]
            chosen = [candidates[judged[place]] for place in most_alike]
            share = float(np.mean((correlations > _ALIKE) & is_fine[judged]))
            return Likeness(chosen, keys, lag, float(correlations[most_alike].mean()), share)
    return None


def unexplained(
    columns: Sequence[NDArray[Any]], keys: Sequence[NDArray[Any]], y: NDArray[Any], rows: Positions
) -> Floats:
    """The columns' ranks in these rows, less their mean in each class and a smooth curve along each key."""
    left = effects.ranks(np.column_stack([values[rows] for values in columns]))
    terms = []
    for values in (key[rows] for key in keys[:FEW_LEVELS]):
        terms.append(effects.one_hot(values) if len(pd.unique(values)) <= 2 * FEW_LEVELS else effects.curve(values))
    context = np.column_stack([np.zeros(len(rows)), *terms])
    if y.ndim == 1:
        left, context = effects.without_means(left, y[rows]), effects.without_means(context, y[rows])
    return effects.residuals(left, context)


def windows(rows: int) -> Positions:
    """The positions of all rows of a small table, or of unbroken windows from all along a large one."""
    if rows <= _WINDOWS * _WINDOW_ROWS:
        return np.arange(rows)
    starts = np.linspace(0, rows - _WINDOW_ROWS, _WINDOWS).astype(np.intp)
    return (starts[:, None] + np.arange(_WINDOW_ROWS)).ravel()


def runs_one_way(values: Floats) -> bool:
    """Whether the values only rise or only fall, apart from starting again now and then."""
    steps = np.diff(values[~np.isnan(values)])
    signs = np.sign(steps[steps != 0])
    return len(signs) > 0 and abs(signs.mean()) >= (0.6 if len(signs) >= 2 * FEW_LEVELS else 1)


def is_sorted(values: Floats) -> bool:
    """Whether nearly every value lies near its place in a sorted table, rising or falling."""
    ranks = pd.Series(values[effects.evenly_spaced(len(values), 1_000)]).dropna().rank(pct=True).to_numpy()
    return any(len(ranks) and np.mean(np.abs(way - np.sort(ranks)) <= 0.05) >= 0.95 for way in (ranks, ranks[::-1]))


def comes_in_runs(y: NDArray[Any]) -> bool:
    """Whether the target is a class that seldom changes from one row to the next."""
    if y.ndim > 1:
        return False
    shares = np.bincount(y) / len(y)
    return bool(np.count_nonzero(np.diff(y)) < 0.2 * len(y) * (1 - shares @ shares))


def is_class_by_class(y: NDArray[Any]) -> bool:
    """Whether the classes come one after another, so that the first rows lack some, or the last ones do."""
    if not comes_in_runs(y):
        return False
    throughout = np.intersect1d(y[: len(y) * 3 // 5], y[len(y) * 4 // 5 :])
    return bool(np.isin(y, throughout).mean() < 0.95)


def _sort_keys(columns: Sequence[NDArray[Any]], y: NDArray[Any]) -> NDArray[np.bool_]:
    """Marks the columns that run one way, and those whose few levels come one after another within such a column's."""
    is_key = np.array([runs_one_way(values) for values in columns], bool)
    codes = [pd.factorize(values, use_na_sentinel=False)[0] for values in columns]
    levels = {place: each for place, each in enumerate(codes) if each.max() < 2 * FEW_LEVELS}
    if y.ndim == 1:
        levels[len(columns)] = y
    changes = {place: np.diff(each) != 0 for place, each in levels.items()}
    borders = np.zeros(len(y) - 1, bool)
    for place in sorted(changes, key=lambda place: np.count_nonzero(changes[place])):
        blocks = np.append(0, borders.cumsum())
        runs = 1 + np.count_nonzero(borders | changes[place])
        if runs <= 1.1 * len(pd.unique(blocks * (levels[place].max() + 1) + levels[place])):
            borders |= changes[place]
            if place < len(columns):
                is_key[place] = True
    return is_key
