"""J. A. Bullinaria and K. AlYahya, "Artificial Bee Colony Training of Neural Networks", after D. Karaboga."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metanet import MoveSearch, Points, Values, setting


def forage(
    trial: Callable[..., float],
    accept: Callable[..., None],
    reset: Callable[..., float],
    cache: object,
    n: int,
    rng: np.random.Generator,
    x: Points,
    f: Values,
    failures: NDArray[np.int64],
    wheel: Values,
    turn: NDArray[np.int64],
    start: Points,
    clamp: Points,
    limit: int,
) -> None:
    """Spends n evaluations. `turn[0]` is the place in the cycle: employed bees, then onlookers, then the scout."""
    sources, dim = x.shape
    while n > 0:
        bee = int(turn[0])
        turn[0] = bee + 1 if bee < 2 * sources else 0

        if bee == 2 * sources:
            tired = failures.argmax()
            if failures[tired] > limit:
                point = np.empty(dim)
                for index in range(dim):
                    point[index] = start[0, index] + rng.random() * (start[1, index] - start[0, index])
                reset(cache, tired, point)
                failures[tired] = 0
                n -= 1
            continue

        if bee == sources:
            total = 0.0
            for source, loss in enumerate(f):
                total += 1 / (1 + loss) if loss >= 0 else 1 - loss
                wheel[source] = total
        source = bee
        if bee >= sources:
            spin = rng.random()
            if 0 < wheel[-1] < np.inf:
                source, mark, span = 0, spin * wheel[-1], sources
                while span > 1:  # a binary search for the first edge past the mark
                    half = span // 2
                    source += half if wheel[source + half - 1] <= mark else 0
                    span -= half
            else:
                source = int(spin * sources)

        index = int(rng.random() * dim)
        partner = int(rng.random() * (sources - 1))
        partner += partner >= source
        old = x[source, index]
        value = old + (2 * rng.random() - 1) * (old - x[partner, index])
        # A point received from elsewhere may lie outside the clamp; it is not pulled in.
        if not clamp[0, index] <= value <= clamp[1, index]:
            value = min(max(value, min(clamp[0, index], old)), max(clamp[1, index], old))
        n -= 1
        if trial(cache, source, index, value) < f[source]:
            accept(cache)
            failures[source] = 0
        else:
            failures[source] += 1


@dataclass
class Colony(MoveSearch):
    """What the bounded and the unbounded colony share.

    Attributes:
        colony: Bees in the colony; there are half as many food sources.
        limit: Failed trials in a row after which a source is redrawn.
    """

    colony: int = setting(30, low=4)
    limit: int = setting(1000, low=0, high=2**62)

    def found_colony(self, own_range: float | None, default_range: float, clamped: bool) -> None:
        self.scatter(self.colony // 2, own_range, default_range)
        self.failures = np.zeros(len(self.f), dtype=np.int64)
        self.wheel = np.zeros(len(self.f))
        self.turn = np.zeros(1, dtype=np.int64)
        self.start_range = np.array([self.low, self.high])
        self.clamp = self.start_range if clamped else np.repeat([[-np.inf], [np.inf]], self.problem.dim, axis=1)

    def placed(self, member: int) -> None:
        super().placed(member)
        self.failures[member] = 0

    def search(self, n: int) -> None:
        cycle = self.failures, self.wheel, self.turn
        self.moves.run(forage, n, self.rng, self.x, self.f, *cycle, self.start_range, self.clamp, int(self.limit))


@dataclass
class BeeColony(Colony):
    """Artificial Bee Colony: changes one weight at a time, within a bound.

    Source: Bullinaria and AlYahya, "Artificial Bee Colony Training of Neural Networks". A `colony` has half as many
    food sources. In a cycle each source gets one trial, and as many onlookers each give one to a source picked by
    roulette wheel. A trial adds r·(x_i − x_j), r uniform in [−1, 1], to one coordinate, and is kept if the loss falls.
    A source with more than `limit` failures in a row is redrawn. Sources start, and stay, within ±`bound`: by default
    the problem's range, or else ±2.

    Left open by the source, and taken from Karaboga's code: the wheel's weights are 1/(1+f), or 1+|f| for negative f,
    fixed when the onlookers set out; and at most one source, the one with most failures, is redrawn in a cycle.

    Attributes:
        bound: Sources start, and stay, within ± this.
    """

    bound: float | None = setting(None, above=0)

    def setup(self) -> None:
        self.found_colony(self.bound, 2.0, clamped=True)


@dataclass
class UnboundedBeeColony(Colony):
    """Unbounded Artificial Bee Colony: starts from small weights and lets them grow.

    Source: Bullinaria and AlYahya, "Artificial Bee Colony Training of Neural Networks". It is `abc`, with the same
    open choices, but with no clamp. It starts in ±`init_range`: by default the problem's range, or else ±0.03. On a
    network it sits at chance for a long time before it learns, so do not give it a short `patience`.

    Attributes:
        init_range: Starts in ± this, in place of the problem's range.
    """

    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        self.found_colony(self.init_range, 0.03, clamped=False)
