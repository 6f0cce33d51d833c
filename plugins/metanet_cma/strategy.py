"""N. Hansen, "The CMA Evolution Strategy: A Tutorial", with the restarts of Auger and Hansen."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from metanet import AskTell, Points, Population, Values, Vector, require_memory, setting
from metanet_cma.gaussian import Gaussian

MOST_FOR_FULL_MATRIX = 100
# Restarts grow the population no further than this factor, nor past this many numbers in a generation.
MOST_GROWTH, MOST_NUMBERS = 512, 2**22


@dataclass
class CovarianceMatrixAdaptation(AskTell):
    """CMA-ES: samples from a Gaussian whose shape it learns, and restarts with more offspring.

    Source: Hansen's tutorial, with the active update, in which the worse half of a generation narrows the distribution,
    and the learning rates of pycma. Samples are shaped by the covariance's Cholesky factor, after Krause, Arbonès and
    Igel. Above 100 dimensions it learns only the diagonal (Ros and Hansen's sep-CMA-ES), in time and memory that grow
    linearly.

    Left open by the source: each run starts at a random point of the start range, which follows the best point if that
    lies outside it. Samples are folded smoothly into the bounds, and steps stay below a third of their width. On a grid
    they stay large enough to reach the next value. A received point that beats all its own becomes the mean. A run ends
    when its steps or its gains are lost in rounding, when it stagnates, or when it levels off above an earlier run.

    Attributes:
        offspring: Points in each generation of the first run. By default 4 + 3·ln(dim).
        sigma: The first step size, as a share of the start range's width.
        separable: Whether to learn only the covariance's diagonal. By default, above 100 dimensions.
        init_range: Start in ± this. By default the problem's range, or else ±1.
        restarts: "ipop" doubles the offspring at each restart. "bipop" gives half the budget to such runs, and half to
            runs with fewer offspring and smaller steps. "same" keeps the first run's settings.
        damping: How many times as slowly as in the tutorial the step size changes. Slower suits rugged functions.
        ask_mean: Whether each generation also evaluates the mean, which is then what is validated and handed over.
            Under noise it is a far better point than the luckiest sample.
    """

    offspring: int | None = setting(None, low=4)
    sigma: float = setting(0.25, above=0, high=1_000)
    separable: bool | None = None
    init_range: float | None = setting(None, above=0)
    restarts: Literal["ipop", "bipop", "same"] = "ipop"
    damping: float = setting(1.0, above=0, high=1_000)
    ask_mean: bool = False

    state_version = 2

    def setup(self) -> None:
        dim = self.problem.dim
        self.first_size = self.large_size = self.offspring or 4 + int(3 * math.log(max(dim, 2)))
        self.diagonal = dim > MOST_FOR_FULL_MATRIX if self.separable is None else self.separable
        floats = 6 * self.first_size * dim + (0 if self.diagonal else 4 * dim**2)
        require_memory(8.0 * floats, f"{self.name} with {self.first_size:,} offspring of {dim:,} weights")
        self.low, self.high = self.problem.search_range(self.init_range)
        self.box = self._box()
        self.latest = np.empty((0, dim)), np.empty(0)
        # The lowest value that it has been told or moved to, and the lowest before this run.
        self.lowest = self.to_beat = math.inf
        self.spent_on_small, self.is_small = 0, False
        self._begin(self.first_size, self.sigma)

    def carry_on(self, population: Population) -> None:
        """A run follows a far optimum by itself, so a wider range is only for the runs after it."""
        if self.run.generation:
            self.low, self.high = self.problem.search_range(self.init_range)
        else:
            super().carry_on(population)

    def _box(self) -> Points:
        """The rows that `kernels` describes."""
        floor, ceiling = self.problem.box
        margin, grid = self.high / 20 - self.low / 20, self.problem.source.grid
        most = np.where(ceiling > floor, ceiling / 3 - floor / 3, 1e-300)
        # With this, about one sample in three leaves the mean's grid point, however many coordinates there are.
        least = np.zeros_like(most) if grid is None else grid / (2 * _rare_deviation(int(np.count_nonzero(grid))))
        return np.array([floor, ceiling, margin, np.minimum(least, most), most])

    def _begin(self, size: int, sigma: float) -> None:
        low, high = self._start_range()
        width = np.where(high > low, high - low, 1.0)
        self.run = Gaussian(self.rng.uniform(low, high), width, sigma, size, self.diagonal, self.box, self.damping)

    def _start_range(self) -> tuple[Vector, Vector]:
        """Where the best point lies outside the first range, the range is centred on it and as wide as it is far."""
        best = self.best.x if self.best.f < math.inf and abs(self.best.x).max() < 1e140 else self.low
        beyond = np.maximum(self.low - best, best - self.high)
        reach = np.maximum(beyond, self.high - self.low) / 2
        low, high = np.where(beyond > 0, [best - reach, best + reach], [self.low, self.high])
        return np.maximum(low, self.box[0]), np.minimum(high, self.box[1])

    def _restart(self) -> None:
        self.to_beat = self.best.f
        if self.is_small:
            self.spent_on_small += self.run.generation * self.run.size
        self.is_small = self.restarts == "bipop" and self.large_size > self.first_size
        self.is_small &= self.spent_on_small < self.told / 2
        if self.is_small:
            size = int(self.first_size * (self.large_size / self.first_size) ** (self.rng.random() ** 2))
            self._begin(size, self.sigma * 10 ** (-2 * self.rng.random()))
            return
        most = min(MOST_GROWTH * self.first_size, MOST_NUMBERS // self.problem.dim)
        if self.restarts != "same" and 2 * self.large_size <= most:
            self.large_size *= 2
        self._begin(self.large_size, self.sigma)

    def ask(self) -> Points:
        x = self.run.sample(self.rng)
        x = np.concatenate([x, self.run.centre()]) if self.ask_mean else x
        # Left to be rounded at random, nearly every sample would have some whole number wrong, and hide the rest.
        if len(integers := self.problem.source.integers):
            x[:, integers] = np.rint(x[:, integers])
        return x

    def tell(self, x: Points, f: Values) -> None:
        self.latest = (x[-1:], f[-1:]) if self.ask_mean else (x, f)
        goes_on = self.run.update(f[:-1] if self.ask_mean else f, self.to_beat)
        self.lowest = min(self.lowest, self.run.lows[-1], f.item(-1))
        if not goes_on:
            self.keep_best(x, f)
            self._restart()

    def adopt(self, population: Population) -> None:
        if self.best.f < self.lowest:
            self.lowest = self.best.f
            self.run.move_to(self.best.x)

    def members(self) -> Population:
        return Population(*self.latest)


def _rare_deviation(count: int) -> float:
    """How many standard deviations out one of `count` normal draws lies, about once in three tries."""
    return -NormalDist().inv_cdf(1 / (6 * max(count, 1)))
