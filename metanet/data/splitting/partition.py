"""Splitting rows into training, validation and test, or into folds, without parting a group or looking ahead."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metanet.data.columns.kinds import Positions

Groups = NDArray[np.int64] | None
Times = NDArray[np.float64] | None
Units = tuple[Positions, Positions, Positions]

# A random split parts a group of this many rows.
_SURELY_PARTED = 100


def split_rows(
    strata: NDArray[np.int64], validation: float, test: float, seed: int, groups: Groups = None, times: Times = None
) -> list[Positions]:
    """Sorted positions of the three splits.

    With `times`, the last rows are held out. Otherwise each stratum is shared out in proportion, and always trains.
    """
    if times is not None:
        owner = _period(times, [1 - test - validation, 1 - test])
    else:
        units = _units(groups, len(strata))
        firsts, members, sizes = units
        # A few copies may happen to stay together, and then leave the split of independent rows as it is.
        is_parted = sizes.max(initial=0) >= _SURELY_PARTED
        if not is_parted:
            owner = _share_out(strata, None, validation, test, seed)
            is_parted = (owner != owner[firsts][members]).any()
        if is_parted:
            owner = _share_out(strata, units, validation, test, seed)
            owner[_needed_to_learn(strata, owner == 0, members)] = 0
    return [np.flatnonzero(owner == part) for part in range(3)]


def fold_rows(
    y: NDArray[Any], count: int, rng: np.random.Generator, groups: Groups = None, times: Times = None
) -> list[tuple[Positions, Positions]]:
    """The rows to learn from and those held out, in each of up to `count` folds.

    With `times`, the later half of the rows is cut into periods, each held out from all that came before it.
    """
    if times is not None:
        period = _period(times, [0.5 + 0.5 * fold / count for fold in range(count)])
        folds = [(np.flatnonzero(period < fold), np.flatnonzero(period == fold)) for fold in range(1, count + 1)]
    else:
        firsts, members, sizes = _units(groups, len(y))
        order = rng.permutation(len(firsts))
        # Taking sorted rows in turn gives each fold its share of every class, or of every range of the target.
        order = order[np.lexsort((sizes[order], (y if y.ndim == 1 else y[:, 0])[firsts[order]]))]
        turn = np.argsort(order)[members]
        by_turn, folds = np.argsort(turn, kind="stable"), []
        for fold in range(count):
            is_known = turn % count != fold
            if groups is not None and y.ndim == 1:
                is_known |= _needed_to_learn(y, is_known, members)
            folds.append((np.flatnonzero(is_known), by_turn[~is_known[by_turn]]))
    return [(known, held) for known, held in folds if len(known) and len(held)]


def _needed_to_learn(y: NDArray[np.int64], is_known: NDArray[np.bool_], units: Positions) -> NDArray[np.bool_]:
    """For each class that the known rows lack, the rows of the first unit that has it."""
    classes, firsts = np.unique(y, return_index=True)
    return np.isin(units, units[firsts[~np.isin(classes, y[is_known])]])


def _units(groups: Groups, rows: int) -> Units:
    """What stays together: each unit's first row, each row's unit, and each unit's size."""
    if groups is None:
        return np.arange(rows), np.arange(rows), np.ones(rows, np.intp)
    return np.unique(groups, return_index=True, return_inverse=True, return_counts=True)[1:]


def _share_out(
    strata: NDArray[np.int64], groups: Units | None, validation: float, test: float, seed: int
) -> NDArray[Any]:
    """0, 1 or 2 for each row."""
    firsts, members, sizes = groups or _units(None, len(strata))
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(firsts))
    # A group counts for the rarest class in it, which most needs sharing out.
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))[strata]
    stratum = strata[firsts] if groups is None else np.full(len(firsts), rarity.max())
    if groups is not None:
        np.minimum.at(stratum, members, rarity)
    order = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    owner = np.zeros(len(firsts), dtype=np.int8)
    seen, taken = 0, {1: 0, 2: 0}
    for units in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        seen += int(sizes[units].sum())
        spare = units[:0:-1]
        for part, share in ((2, test), (1, validation)):
            totals = np.concatenate([[0], sizes[spare].cumsum()])
            # Rounding the running total keeps the overall shares right however many small strata there are.
            count = int(np.abs(totals - (round(seen * share) - taken[part])).argmin())
            if share and groups is not None and not taken[part]:
                count = max(count, min(1, len(spare)))
            owner[spare[:count]] = part
            taken[part] += int(totals[count])
            spare = spare[count:]
    return owner[members]


def _period(times: NDArray[np.float64], cuts: list[float]) -> Positions:
    """How many of the cuts, which are shares of the rows, each row comes after. Rows of one time stay together."""
    _, members, sizes = np.unique(times, return_inverse=True, return_counts=True)
    before = np.concatenate([[0], sizes.cumsum()])
    edges: list[int] = []
    later_cut, later_edge = 1.0, len(sizes)
    for cut in reversed(cuts):
        # However few the times are, each period that was asked for gets one while any is left.
        latest = later_edge - (cut < later_cut - 1e-9)
        later_cut, later_edge = cut, max(1, min(int(np.abs(before - cut * len(times)).argmin()), latest))
        edges.insert(0, later_edge)
    return np.searchsorted(edges, members, side="right")
