"""One point that moves a coordinate at a time. Hill climbing is annealing at no temperature."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metanet import MoveSearch, Points, Values, Vector, setting

_GAUGE_MOVES = 100


def walk(
    trial: Callable[..., float],
    accept: Callable[..., None],
    reset: Callable[..., float],
    cache: object,
    n: int,
    rng: np.random.Generator,
    x: Points,
    f: Values,
    steps: Vector,
    first_steps: Vector,
    temperature: Values,
    cooling: float,
    changes: Values,
    walls: Points,
) -> None:
    """Spends n evaluations. The first moves' changes in value are written to `changes`, as many as it holds."""
    for move in range(n):
        index = int(rng.random() * len(steps))
        before = f[0]
        place = x[0, index] + steps[index] * rng.standard_normal()
        after = trial(cache, 0, index, place)
        if move < len(changes):
            changes[move] = abs(after - before) if max(abs(after), abs(before)) < np.inf else 0.0
        kept = after < before or before == np.inf
        if after > before and temperature[0] > 0:
            kept = after < before + temperature[0] * rng.standard_exponential()
        if kept:
            accept(cache)
        # These factors balance when a quarter of the moves are kept. A move that changed nothing was too small,
        # unless a bound stopped it.
        was_small = after == before and walls[0, index] <= place <= walls[1, index]
        step = steps[index] * (1.5 if kept or was_small else 0.8736)
        # In very wide bounds, what is left to gain is far smaller than the first step.
        least = 1e-12 * min(first_steps[index], max(1.0, abs(x[0, index])))
        steps[index] = min(step, 4 * first_steps[index]) if step > least else first_steps[index]
        temperature[0] *= cooling


@dataclass
class HillClimb(MoveSearch):
    """Stochastic hill climbing: changes one weight at a time, and keeps what helps.

    A move adds a normal step to one random coordinate. There is no single source, so these choices are ours: the point
    starts in ±`init_range`, by default the problem's range or else ±1; each coordinate has its own step, which starts
    at `step` (by default a quarter of that range's width), adapts so that about a quarter of its moves are kept, and
    starts over once it has shrunk to nothing.

    Attributes:
        step: Each coordinate's first step size.
        init_range: Starts in ± this, in place of the problem's range.
    """

    step: float | None = setting(None, above=0)
    init_range: float | None = setting(None, above=0)

    transient = ("walls",)

    def setup(self) -> None:
        self.scatter(1, self.init_range)
        self.first_steps = (
            (self.high - self.low) / 4 if self.step is None else np.full(self.problem.dim, float(self.step))
        )
        self.steps = self.first_steps.copy()
        self.heat = np.zeros(1)
        endless = np.full(self.problem.dim, np.inf)
        self.walls = np.array((-endless, endless) if self.problem.source.is_network else self.problem.box)

    def search(self, n: int) -> None:
        self.walk(n, 1.0, np.empty(0))

    def walk(self, n: int, cooling: float, changes: Values) -> None:
        if n:
            state = self.steps, self.first_steps, self.heat, cooling, changes, self.walls
            self.moves.run(walk, n, self.rng, self.x, self.f, *state)


@dataclass
class Annealing(HillClimb):
    """Simulated annealing: hill climbing that also takes worse moves, ever more rarely.

    Source: Kirkpatrick, Gelatt and Vecchi, "Optimization by Simulated Annealing", 1983. A move that is worse by Δ is
    kept with probability exp(−Δ/T). The moves are those of `hill_climb`.

    Left open by the source: the first 100 moves only go downhill, and unless `temperature` is set, T then starts at a
    third of their median change. It falls geometrically to `cooling` times that at the end of the budget, and stays
    there.

    Attributes:
        temperature: The first temperature, in the units of the value.
        cooling: The last temperature, as a share of the first.
    """

    temperature: float | None = setting(None, above=0)
    cooling: float = setting(1e-5, above=0, high=1)

    def setup(self) -> None:
        super().setup()
        self.changes = np.zeros(_GAUGE_MOVES)
        self.made = 0

    def search(self, n: int) -> None:
        gauging = min(n, max(0, _GAUGE_MOVES - self.made))
        self.walk(gauging, 1.0, self.changes[self.made :])
        if gauging and self.made + gauging == _GAUGE_MOVES:
            seen = self.changes[self.changes > 0]
            self.heat[0] = self.temperature or (np.median(seen) / 3 if len(seen) else 0.0)
        span = max(1, self.horizon - _GAUGE_MOVES)
        falling = min(n - gauging, max(0, _GAUGE_MOVES + span - self.made - gauging))
        self.walk(falling, math.pow(self.cooling, 1 / span), np.empty(0))
        super().search(n - gauging - falling)
        self.made += n
