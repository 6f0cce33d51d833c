"""Cutting rows whose neighbours are alike into unbroken stretches, at the places where the data jumps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.columns import effects
from metanet.data.columns.kinds import Floats, Positions
from metanet.data.columns.neighbours import FEWEST_ROWS, Likeness, find_likeness, is_class_by_class, unexplained
from metanet.data.splitting.copies import Codes

# A stretch is up to this many times as long as the likeness reaches, so that few of its rows lie near an edge.
_REACHES = 8
_FEWEST_STRETCHES, _FEWEST_OF_A_CLASS, _MOST_STRETCHES = 8, 4, 1_000
# Fewer jumps than this leave too few takes to split.
_FEWEST_JUMPS = 4


@dataclass(frozen=True, eq=False)
class Stretches:
    """Each row's stretch, counted from 0. Where the data `drifts` throughout, no two stretches are independent."""

    numbers: Codes
    drifts: bool = False

    @classmethod
    def ending_at(cls, ends: Sequence[int], drifts: bool = False) -> "Stretches":
        return cls(np.repeat(np.arange(len(ends)), np.diff([0, *ends])), drifts)


def find_stretches(columns: Sequence[NDArray[Any]], y: NDArray[Any], rows: Positions) -> Stretches | None:
    """For the `rows`, in their order. None if they are as good as independent."""
    breaks = _breaks_in_overlap(columns, rows)
    if breaks is not None and len(breaks) >= _FEWEST_JUMPS:
        return Stretches.ending_at([*breaks, len(rows)])
    judged = [columns[place] for place in effects.evenly_spaced(len(columns), effects.MOST_COLUMNS)]
    likeness = find_likeness(judged, y, rows, with_target=True)
    if likeness is not None:
        return _cut_at_jumps(likeness, y, rows)
    if breaks is not None:
        return Stretches(np.arange(len(rows)) * 2 * _FEWEST_STRETCHES // len(rows))
    return None


def _breaks_in_overlap(columns: Sequence[NDArray[Any]], rows: Positions) -> Positions | None:
    """Windows of a raw signal hold their neighbours' values in other columns. If so: the rows that begin afresh."""
    if len(rows) < FEWEST_ROWS or len(columns) < 2:
        return None
    heads = np.column_stack([values[rows[:200]] for values in columns])
    for place in effects.evenly_spaced(len(columns), 4):
        if len(np.unique(heads[:, place])) < len(heads) / 2:
            continue
        for probe, rest in ((heads[1:], heads[:-1]), (heads[:-1], heads[1:])):
            repeats = (probe[:, [place]] == rest).mean(axis=0) - (heads[:, [place]] == heads).mean(axis=0)
            if repeats.max() > 0.5:
                one, other = columns[place][rows], columns[repeats.argmax()][rows]
                # A missing cell is no break.
                return 1 + np.flatnonzero(np.minimum(abs(one[1:] - other[:-1]), abs(one[:-1] - other[1:])) > 0)
    return None


def _cut_at_jumps(likeness: Likeness, y: NDArray[Any], rows: Positions) -> Stretches | None:
    sample = effects.evenly_spaced(len(rows), 4 * effects.SAMPLE)
    left = unexplained(likeness.columns, likeness.keys, y, rows[sample])
    stride = int(sample[1] - sample[0])
    reach = _reach(left, likeness.lag) * stride
    if likeness.lag > 1 and reach <= likeness.lag:
        return None  # Rows that merely take turns.
    jumps, is_clear = _jumps(likeness, rows, reach)
    borders, classes = np.zeros(0, np.intp), 1
    if is_class_by_class(y[rows]):
        borders, classes = np.flatnonzero(np.diff(y[rows])) + 1, len(np.unique(y[rows]))
    takes = np.union1d(borders, np.flatnonzero(is_clear))
    longest = max(_REACHES * reach, len(rows) // _MOST_STRETCHES)
    drifts = False
    if len(takes) >= max(_FEWEST_JUMPS, 2 * classes - 2, len(borders) + 2):
        borders = takes
    else:
        room = len(rows) // max(_FEWEST_STRETCHES, _FEWEST_OF_A_CLASS * classes)
        longest = min(longest, room)
        is_unbroken = likeness.share >= 0.4 and not is_clear.any() and len(rows) >= 2 * FEWEST_ROWS
        drifts = 2 * reach > room and is_unbroken and _wanders(left)
    ends = [end for start, stop in pairwise([0, *borders, len(rows)]) for end in _cuts(jumps, start, stop, longest)]
    return Stretches.ending_at(ends, drifts)


def _reach(left: Floats, lag: int) -> int:
    """The shortest blocks of rows whose means say next to nothing about the next block's."""
    size = lag
    while 4 * size <= len(left):
        means = left[: len(left) // size * size].reshape(-1, size, left.shape[1]).mean(axis=1)
        if (means[1:] * means[:-1]).mean() < 0.1 * np.square(left).mean() / lag:
            break
        size += -(-size // 3)
    return size


def _wanders(left: Floats) -> bool:
    """Whether neighbours are alike beyond one smooth trend, which any table has that was sorted by something."""
    trend = effects.curve(np.arange(len(left), dtype=float))
    return bool(effects.autocorrelation(effects.residuals(left, trend)).max() > 0.2)


def _jumps(likeness: Likeness, rows: Positions, reach: int) -> tuple[Floats, NDArray[np.bool_]]:
    """How far the data jumps before each row, 1 being as far as between strangers; and where a new take begins."""
    # The noisier the rows, the more of them it takes to see a jump. One that does not last is a spike.
    wide = max(1, min(reach // 4, len(rows) // 50))
    narrow = min(wide, int(np.ceil(30 * (1 - likeness.correlation) / likeness.correlation)) * likeness.lag)
    distances = {width: np.zeros(len(rows)) for width in (1, narrow, wide)}
    for values in likeness.columns:
        totals = np.append(0, _scaled(values[rows]).cumsum())
        for width, distance in distances.items():
            sums = totals[width:] - totals[:-width]
            steps = sums[width:] - sums[:-width]
            distance[width : len(sums)] += np.square(steps, out=steps)
    for width, distance in distances.items():
        distance /= 2 * width**2 * len(likeness.columns)
    sharp = distances[narrow]
    jumps = np.minimum(sharp, 2 * distances[wide])
    is_clear = jumps > max(0.1, 10 * np.quantile(sharp[effects.evenly_spaced(len(rows))], 0.75))
    for place in np.flatnonzero(is_clear):
        is_clear[place] = sharp[place] >= sharp[max(0, place - wide) : place + wide + 1].max()
    if is_clear.any() and jumps[is_clear].mean() < 0.4:
        is_clear[:] = False  # Lurches of a drift, across which rows are still alike.
    return jumps + distances[1], is_clear


def _scaled(values: NDArray[Any]) -> Floats:
    """Standardised by a sample, with its wildest values clipped, and 0 where missing."""
    sample = values[effects.evenly_spaced(len(values))].astype(np.float64)
    low, high = np.nanquantile(sample, [0.005, 0.995])
    sample = sample.clip(low, high)
    scaled = (values.clip(low, high) - np.nanmean(sample)) / (np.nanstd(sample) or 1.0)
    scaled[np.isnan(scaled)] = 0
    return scaled


def _cuts(jumps: Floats, start: int, end: int, longest: int) -> list[int]:
    """The ends of the pieces, when the rows are cut at their largest jump until none is too long."""
    if end - start <= max(longest, 3):
        return [end]
    margin = max(1, (end - start) // 5)
    cut = start + margin + int(jumps[start + margin : end - margin + 1].argmax())
    return _cuts(jumps, start, cut, longest) + _cuts(jumps, cut, end, longest)
