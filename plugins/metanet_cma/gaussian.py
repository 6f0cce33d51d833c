"""One run of CMA-ES, from a start until it has converged. The symbols are those of Hansen's tutorial."""

import math
import statistics

import numpy as np

from metanet import Points, Values, Vector
from metanet_cma import kernels
from metanet_cma.kernels import HIGH, LOW, MARGIN, MEAN, SCALE

# Generations between looks at the stop rules, which would otherwise cost as much as the update.
_LOOK_EVERY = 8


def learning_rates(dim: int, size: int, diagonal: bool, damping: float) -> tuple[Vector, Vector]:
    """The weight of each rank, and (μ_eff, c_σ, d_σ, c_c, c_1, c_μ). The worse half has negative weights."""
    weights = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    good, bad = weights[: size // 2], weights[(size + 1) // 2 :]
    mu_eff, mu_eff_bad = (half.sum() ** 2 / (half**2).sum() for half in (good, bad))
    c_sigma = (mu_eff + 2) / (dim + mu_eff + 3)
    d_sigma = damping * (1 + 2 * max(0, math.sqrt((mu_eff - 1) / (dim + 1)) - 1) + c_sigma)
    evidence = 0.25 + mu_eff + 1 / mu_eff - 2
    if diagonal:  # With dim numbers to learn in place of dim², it can learn faster.
        c_c = (1 + 1 / dim + mu_eff / dim) / (math.sqrt(dim) + 1 / dim + 2 * mu_eff / dim)
        c_1 = 1 / (dim + 2 * math.sqrt(dim) + mu_eff / dim)
        c_mu = min(1 - c_1, evidence / (dim + 4 * math.sqrt(dim) + mu_eff / 2))
    else:
        c_c = (4 + mu_eff / dim) / (dim + 4 + 2 * mu_eff / dim)
        c_1 = min(1, size / 6) * 2 / ((dim + 1.3) ** 2 + mu_eff)
        c_mu = min(1 - c_1, 2 * evidence / ((dim + 2) ** 2 + mu_eff))
    good /= good.sum()
    bad *= min(1 + c_1 / c_mu, 1 + 2 * mu_eff_bad / (mu_eff + 2), (1 - c_1 - c_mu) / (dim * c_mu)) / -bad.sum()
    return weights, np.array([mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu])


class Gaussian:
    """The distribution mean + sigma·scale·N(0, C), folded into `box`, and what it has learnt so far."""

    def __init__(
        self, start: Vector, width: Vector, sigma: float, size: int, diagonal: bool, box: Points, damping: float
    ) -> None:
        dim = len(start)
        self.width, self.sigma, self.size, self.box = width, float(sigma), size, box
        self.weights, self.rates = learning_rates(dim, size, diagonal, damping)
        self.state = np.zeros((4, dim))
        self.state[SCALE] = np.clip(sigma * width, box[kernels.LEAST], box[kernels.MOST]) / sigma
        self.move_to(start)
        self.covariance = np.ones((1, dim)) if diagonal else np.eye(dim)
        self.factor = self.covariance.copy()
        # The covariance changes so little in a generation that factorizing it each time would be wasted.
        self.factorize_every = 1 if diagonal else max(1, int(0.5 / (dim * self.rates[-2:].sum())))
        self.z, self.y = np.zeros((size, dim)), np.zeros((size, dim))
        self.generation = 0
        self.window = 10 + math.ceil(30 * min(dim, 100) / size)
        self.lows: list[float] = []
        self.earlier_median = math.inf

    def move_to(self, point: Vector) -> None:
        """Sets the mean to what folds onto `point`."""
        low, high, margin = self.box[[LOW, HIGH, MARGIN]]
        mean = self.state[MEAN]
        mean[:] = np.clip(point, low, high)
        for side, bound in ((1, low), (-1, high)):
            inside = side * (mean - bound)
            near = inside < margin
            mean[near] = bound[near] + side * (2 * np.sqrt(margin[near]) * np.sqrt(inside[near]) - margin[near])

    def sample(self, rng: np.random.Generator) -> Points:
        x = np.empty(self.z.shape)
        kernels.sample(rng.standard_normal(out=self.z), self.y, self.state, self.factor, self.sigma, self.box, x)
        return x

    def centre(self) -> Points:
        """The mean, folded into the bounds, as a batch of one."""
        z, y, x = np.zeros((3, 1, len(self.width)))
        kernels.sample(z, y, self.state, self.factor, self.sigma, self.box, x)
        return x

    def update(self, f: Values, to_beat: float) -> bool:
        """Learns from the values of the last sample. Returns whether the run is worth going on with."""
        generation = self.generation = self.generation + 1
        self.sigma, lowest = kernels.update(
            f, self.z, self.y, self.state, self.covariance, self.sigma, self.box, self.weights, self.rates, generation
        )
        self.lows.append(lowest)
        if generation % self.factorize_every == 0 and not kernels.factorize(self.covariance, self.factor):
            return False
        return generation % _LOOK_EVERY != 0 or not (
            kernels.is_spent(self.state, self.covariance, self.sigma, self.width)
            or self._has_levelled_off(to_beat)
            or self._has_stagnated()
        )

    def _has_levelled_off(self, to_beat: float) -> bool:
        """Whether the generations' lowest values agree to rounding, or vary too little to ever reach `to_beat`."""
        if len(self.lows) < self.window:
            return False
        recent = self.lows[-self.window :]
        low, high = min(recent), max(recent)
        return low == high or high - low < max(1e-13 * abs(low), 0.1 * (low - to_beat))

    def _has_stagnated(self) -> bool:
        """Whether a long stretch of generations was no better than the one before, as under noise."""
        if len(self.lows) < 120 + 2 * self.window:
            return False
        earlier, self.earlier_median = self.earlier_median, statistics.median_low(self.lows[self.window :])
        del self.lows[: -self.window]
        return self.earlier_median >= earlier
