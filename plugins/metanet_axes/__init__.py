"""P. Baudiš and P. Pošík, "Global Line Search Algorithm Hybridized with Quadratic Interpolation and Its Extension to
Separable Functions" (2015)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import metanet
from metanet import MoveSearch, Points, Values, require_memory, setting
from metanet_axes.tables import choose, record


def sweep(
    trial: Callable[..., float],
    accept: Callable[..., None],
    reset: Callable[..., float],
    cache: object,
    n: int,
    key: int,
    made: int,
    x: Points,
    f: Values,
    box: Points,
    tables: Points,
    counts: np.ndarray,
) -> None:
    """Spends n evaluations, on one coordinate after another. `made` counts the moves before these."""
    for move in range(made, made + n):
        index = move % len(counts)
        place, before = choose(tables, counts, index, x, box, key, move), f[0]
        after = trial(cache, 0, index, place)
        if after < before:
            accept(cache)
        record(tables, counts, index, place, before, after)


@dataclass
class BrentStep(MoveSearch):
    """Brent-STEP: a global line search along each coordinate in turn. For separable functions with many minima.

    Source: Baudiš and Pošík, 2015. Each coordinate has a table of the places tried along it. Where three of them form
    a dip whose parabola promises a gain, it tries the parabola's bottom, as Brent does. Otherwise it splits the gap
    in which the best value is easiest to beat, as STEP does. A gain along one coordinate is assumed to leave the shape
    along the others as it was.

    Left open by the source: what counts as a gain is relative to the heights in the table. Gaps are split at random
    near their middle, and a full table starts again, so that a function which is not separable is still searched.

    Attributes:
        points: How many places each coordinate's table holds.
        init_range: Start in ± this. By default the problem's range, or else ±1.
    """

    points: int = setting(256, low=4, high=10_000)
    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        dim, grid = self.problem.dim, self.problem.source.grid
        require_memory(16.0 * dim * self.points, f"{self.name} with {self.points:,} points for each of {dim:,} weights")
        self.scatter(1, self.init_range)
        self.box = np.array([self.low, self.high, *self.problem.box, np.zeros(dim) if grid is None else grid])
        self.tables, self.counts = np.zeros((dim, 2, self.points)), np.zeros(dim, np.int64)
        self.key, self.made = self.draw_key(), 0

    def placed(self, member: int) -> None:
        super().placed(member)
        self.counts[:] = 0

    def search(self, n: int) -> None:
        self.moves.run(sweep, n, self.key, self.made, self.x, self.f, self.box, self.tables, self.counts)
        self.made += n


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("brent_step", BrentStep)
