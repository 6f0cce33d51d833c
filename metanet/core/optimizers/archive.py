"""Keeping the points that no other beats in every objective."""

import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Points

MOST_POINTS = 2_000
_BETWEEN_SIFTINGS = 1_024


class Archive:
    """Collects minimized objectives. It sifts them at fixed counts, so that how a run is sliced changes nothing."""

    def __init__(self, dim: int, objectives: int) -> None:
        self.x, self.f = [np.empty((0, dim))], [np.empty((0, objectives))]
        self.room = _BETWEEN_SIFTINGS

    def add(self, x: Points, f: Points) -> None:
        """Keeps the arrays themselves."""
        while len(f):
            count = min(self.room, len(f))
            self.x.append(x[:count])
            self.f.append(f[:count])
            x, f, self.room = x[count:], f[count:], self.room - count
            if not self.room:
                kept = sift(joined := np.concatenate(self.f), MOST_POINTS)
                self.x, self.f, self.room = [np.concatenate(self.x)[kept]], [joined[kept]], _BETWEEN_SIFTINGS


def sift(f: Points, most: int) -> NDArray[np.intp]:
    """The rows that none dominates. Past `most`, the ends and one for each cell of a grid that is coarse enough."""
    import moocore

    kept = np.flatnonzero(moocore.is_nondominated(f)) if len(f) else np.arange(0)
    if len(kept) <= most:
        return kept
    shares = unit_scaled(f[kept])
    # Among the points of one cell, the one with the lowest sum is likely the nearest to the true front.
    order, ends = shares.sum(axis=1).argsort(kind="stable"), shares.argmin(axis=0)
    cells, multipliers = 1.2 * most ** (1 / (f.shape[1] - 1)), 1_000_003 ** np.arange(f.shape[1])
    while len(order) + len(ends) > 0.75 * most and len(order) > 1:
        cells *= 0.8
        places = (shares[order] * cells).astype(np.int64) @ multipliers
        order = order[np.sort(np.unique(places, return_index=True)[1])]
    return kept[np.union1d(order, ends)]


def unit_scaled(f: Points) -> Points:
    """Each objective from 0 at its lowest to 1 at its highest."""
    spans = np.ptp(f, axis=0)
    return (f - f.min(axis=0)) / np.where(spans > 0, spans, 1.0)
