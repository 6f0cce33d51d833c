"""How much of the target a column explains beyond the others, by least squares on a sample of the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metanet.data.columns.kinds import SAMPLE, Column, Floats, Positions

#: Up to this many values, a column holds levels or settings. With more, it measures or numbers something.
FEW_LEVELS = 10
#: A column matters if it explains this share of what the others leave.
CLEAR_GAIN = 0.2
#: A smooth curve has up to this many half-waves.
WAVES = 12
#: Enough of a wide table's columns to judge it by.
MOST_COLUMNS = 64
_MOST_TERMS, _MOST_LEVELS = 40, 20


def evenly_spaced(rows: int, count: int = SAMPLE) -> Positions:
    """The positions of up to `count` rows, from all along a table."""
    return np.arange(0, rows, -(-rows // count) or 1)


def sample_columns(columns: Sequence[Column]) -> list[Column]:
    """Up to `MOST_COLUMNS`, without free text."""
    spread = [columns[place] for place in evenly_spaced(len(columns), MOST_COLUMNS)]
    return [column for column in spread if not column.is_free_text]


def ranks(values: NDArray[Any]) -> Floats:
    """Each column's ranks, with mean 0 and deviation 1; 0 where a value is missing."""
    return standardised(pd.DataFrame(values).rank().to_numpy())


def standardised(values: Floats) -> Floats:
    known = ~np.isnan(values)
    centred = np.where(known, values - np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 1e-12 * np.abs(centred).max(axis=0, initial=0), spread, 1)


def one_hot(values: NDArray[Any], most: int = _MOST_LEVELS) -> Floats:
    """A column for each of the commonest values."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return (codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:most]).astype(float)


def outcomes(y: NDArray[Any]) -> Floats:
    """Classes as one-hot columns, and numbers with their wildest values clipped."""
    return one_hot(y) if y.ndim == 1 else standardised(np.clip(y, *np.quantile(y, [0.01, 0.99], axis=0)))


def curve(values: Floats, waves: int = WAVES) -> Floats:
    """The terms of a smooth curve along the values: a line, and cosines of their ranks."""
    share = ranks(values) / np.sqrt(12) + 0.5
    cosines = np.cos(np.pi * share * np.arange(1, 1 + min(waves, len(values) // 8)))
    return np.column_stack([standardised(values), cosines])


def terms(columns: Sequence[Column], rows: Positions, targets: Floats) -> Floats:
    """A constant, and the terms of these columns that go most with the targets: levels, lines and parabolas."""
    found = [np.empty((len(rows), 0))]
    for column in columns:
        values = column.values[rows]
        if column.kind == "text":
            found.append(one_hot(values))
        else:
            found += [standardised(values[:, None]), ranks(values), ranks(values) ** 2]
    every = standardised(np.hstack(found))
    strongest = np.argsort(-np.square(targets.T @ every).sum(axis=0), kind="stable")
    return np.column_stack([np.ones(len(rows)), every[:, strongest[: min(_MOST_TERMS, len(rows) // 5)]]])


def least_squares(x: Floats, targets: Floats) -> Floats:
    """Least squares, with a trace of a penalty for terms that repeat each other."""
    return np.linalg.solve(x.T @ x + 1e-6 * len(x) * np.eye(x.shape[1]), x.T @ targets).astype(float)


def residuals(targets: Floats, *parts: Floats) -> Floats:
    """What a constant and these terms leave of the targets."""
    x = np.column_stack([np.ones(len(targets)), *parts])
    return targets - x @ least_squares(x, targets)


def gain(targets: Floats, known: Floats, extra: Floats) -> float:
    """The share of what the `known` terms leave that the `extra` ones explain; 0 if chance could explain as much."""
    before, after = (np.square(residuals(targets, *parts)).sum() for parts in ([known], [known, extra]))
    added, free = extra.shape[1], len(targets) - known.shape[1] - extra.shape[1]
    if free < 2 or before <= 1e-8 * len(targets):
        return 0.0
    # Noise gives an F ratio of 1, give or take sqrt(2 / added + 2 / free).
    if (before - after) / added <= (1 + 5 * np.sqrt(2 / added + 2 / free)) * after / free:
        return 0.0
    return float(1 - (after / free) / (before / (free + added)))


def without_means(values: Floats, levels: NDArray[Any]) -> Floats:
    """Each value less the mean of the rows of its level."""
    return values - pd.DataFrame(values).groupby(levels, dropna=False).transform("mean").to_numpy()


def autocorrelation(left: Floats, lag: int = 1) -> Floats:
    """For each column of residuals, the correlation of rows `lag` apart.

    A sliver of a standardised column counts for little: it is the rounding of a curve that explains the column.
    """
    return (left[lag:] * left[:-lag]).mean(axis=0) / (np.square(left).mean(axis=0) + 0.005)
