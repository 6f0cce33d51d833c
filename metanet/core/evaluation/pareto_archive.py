"""Keeping the points that no other beats in every objective."""

import numpy as np
from numpy.typing import NDArray

from metanet.core.problems.arrays import Points, Vector
from metanet.core.support.jit import compiled
from metanet.core.support.state import SavedState

MOST_POINTS = 2_000


class ParetoArchive:
    """Collects points, each with a row of objectives to minimize and then its violation.

    It drops the dominated ones at fixed counts, so that how a run is sliced changes nothing.
    """

    saved = SavedState("x", "tables", "room")

    def __init__(self, dim: int, objectives: int) -> None:
        self.x, self.tables = [np.empty((0, dim))], [np.empty((0, objectives + 1))]
        self.room = self.capacity = max(256, min(2**18 // dim, 2**14 if objectives <= 3 else 2**10))

    def add(self, x: Points, table: Points) -> None:
        while len(x):
            count = min(self.room, len(x))
            self.x.append(x[:count].copy())
            self.tables.append(table[:count].copy())
            x, table, self.room = x[count:], table[count:], self.room - count
            if not self.room:
                kept_x, kept_table = merge([self])
                self.x, self.tables, self.room = [kept_x], [kept_table], self.capacity


def merge(archives: list[ParetoArchive]) -> tuple[Points, Points]:
    """The feasible points that none dominates, and their table."""
    x = np.concatenate([piece for archive in archives for piece in archive.x])
    table = np.concatenate([piece for archive in archives for piece in archive.tables])
    usable = np.flatnonzero((table[:, -1] == 0) & np.isfinite(table).all(axis=1))
    kept = usable[non_dominated(table.take(usable, axis=0)[:, :-1], MOST_POINTS)]
    return x.take(kept, axis=0), table[kept]


def non_dominated(f: Points, most: int) -> NDArray[np.intp]:
    """The rows that none dominates. Past `most`, the ends and one for each cell of a grid that is coarse enough."""
    import moocore

    kept = np.flatnonzero(moocore.is_nondominated(f)) if len(f) else np.arange(0)
    if len(kept) <= most:
        return kept
    shares = unit_scaled(f[kept])
    return kept[np.union1d(_one_a_cell(shares, most - f.shape[1]), shares.argmin(axis=0))]


@compiled
def _one_a_cell(shares: Points, most: int) -> NDArray[np.intp]:
    """Of the rows in a cell it keeps the one with the lowest sum, which is likely the nearest to the true front."""
    slots, sums = 16 * most + 1, shares.sum(axis=1)
    cells = 1.2 * most ** (1 / (shares.shape[1] - 1))
    while True:
        holders, count = np.full(slots, -1), 0
        for row in range(len(shares)):
            slot = 0
            for share in shares[row]:
                slot = (slot * 1_000_003 + int(share * cells)) % slots
            count += holders[slot] < 0
            if holders[slot] < 0 or sums[row] < sums[holders[slot]]:
                holders[slot] = row
        if count <= most:
            return holders[holders >= 0]
        cells *= 0.85


def hypervolume(f: Points, reference: Vector) -> float:
    """The hypervolume of minimized objectives. Above five of them it is an estimate, since the cost explodes."""
    import moocore

    inside = f[(f < reference).all(axis=1)]
    if not len(inside):
        return 0.0
    if f.shape[1] <= 5:
        return float(moocore.hypervolume(inside, ref=reference))
    # The estimate is right only in a box of about equal sides.
    lowest = inside.min(axis=0)
    sides = reference - lowest
    return float(moocore.hv_approx((inside - lowest) / sides, ref=np.ones(len(sides))) * sides.prod())


def unit_scaled(f: Points) -> Points:
    """Each objective from 0 at its lowest to 1 at its highest."""
    lows, highs = np.transpose([(column.min(), column.max()) for column in f.T])  # Far quicker than along an axis.
    return (f - lows) / np.where(highs > lows, highs - lows, 1.0)
