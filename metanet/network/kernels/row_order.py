"""Which rows share a tile.

A tile skips each input that is zero in all its rows, so rows with the same zeros belong together. So do rows of one
class: such tiles share their targets, and differ most in how hard they are, which drops a loser sooner.
"""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from metanet.data.dataset import Split
from metanet.network.kernels.lanes import WIDTH

Order = NDArray[np.intp]

# Picking tile by tile, or row by row, takes time in proportion to rows² × inputs.
_WORTH_PICKING, _WORTH_GROWING = 10**9, 3 * 10**7
# `auto` builds hundreds of problems on the same rows. Any order is a valid one, so this cannot go stale.
_known: WeakKeyDictionary[Split, Order] = WeakKeyDictionary()


def row_order(split: Split) -> Order:
    if len(_known.get(split, ())) != len(split):
        order = np.argsort(split.y, kind="stable") if split.y.ndim == 1 else np.arange(len(split))
        # Inputs that are too many to hold as an array stay in the order of their classes.
        if isinstance(split.x, np.ndarray) and (zeros := (split.x == 0)[order]).mean() > 0.02:
            group = _picked if len(zeros) * zeros.size < _WORTH_PICKING else _sorted
            edges = np.flatnonzero(np.diff(split.y[order]) if split.y.ndim == 1 else []) + 1
            within_classes = [rows[group(zeros[rows])] for rows in np.split(np.arange(len(order)), edges)]
            by_class = np.concatenate(within_classes)
            mixed = [group(zeros), *([_grown(zeros)] if len(zeros) * zeros.size < _WORTH_GROWING else [])]
            best = max(mixed, key=lambda choice: _skipped(zeros[choice]))
            # Classes that are too small to fill tiles lose little by being mixed.
            margin = 0.05 * zeros.size * max(0.2, 1 - len(edges) * WIDTH / len(zeros))
            order = order[best if _skipped(zeros[best]) > _skipped(zeros[by_class]) + margin else by_class]
        _known[split] = order
    return _known[split]


def _picked(zeros: NDArray[np.bool_]) -> Order:
    """Narrows the rows by their commonest zero while a tile's worth is left, takes those, and repeats."""
    left, tiles = np.arange(len(zeros)), []
    while len(left) > WIDTH:
        rows = left
        while (counts := zeros[rows].sum(axis=0) % len(rows)).max() >= WIDTH:
            rows = rows[zeros[rows, counts.argmax()]]
        densest = np.argsort(zeros[rows].sum(axis=1), kind="stable")
        tiles.append(rows[densest[: len(rows) // WIDTH * WIDTH]])
        left = np.setdiff1d(left, tiles[-1], assume_unique=True)
    return np.concatenate([*tiles, left])


def _grown(zeros: NDArray[np.bool_]) -> Order:
    """Starts each tile with the sparsest row left, and adds the row that brings the fewest new inputs, until full."""
    order, nonzero = np.empty(len(zeros), np.intp), (~zeros).astype(np.float32)
    sizes, taken = nonzero.sum(axis=1), np.zeros(len(zeros))
    for place in range(len(zeros)):
        if place % WIDTH == 0:
            unused = np.ones(zeros.shape[1], np.float32)
        # Of rows that bring as many, the denser is harder to place later.
        order[place] = row = (nonzero @ unused - sizes / (zeros.shape[1] + 1) + taken).argmin()
        taken[row], unused = np.inf, unused * zeros[row]
    return order


def _sorted(zeros: NDArray[np.bool_]) -> Order:
    """Sorts by the pattern of zeros in the 64 inputs that have most."""
    columns = np.argsort(-zeros.sum(axis=0), kind="stable")[:64]
    return np.lexsort(np.packbits(zeros[:, columns], axis=1).T[::-1])


def _skipped(zeros: NDArray[np.bool_]) -> int:
    tiles = zeros[: len(zeros) // WIDTH * WIDTH].reshape(-1, WIDTH, zeros.shape[1])
    return WIDTH * int(tiles.all(axis=1).sum())
