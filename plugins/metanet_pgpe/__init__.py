"""F. Sehnke and others, "Parameter-exploring policy gradients" (2010), with Toklu and others' ClipUp (2020)."""

import math
from dataclasses import dataclass

import numpy as np

import metanet
from metanet import AskTell, Points, Population, Values, require_memory, setting
from metanet_pgpe import kernels
from metanet_pgpe.normals import fill_normal


@dataclass
class PGPE(AskTell):
    """PGPE with ClipUp: follows a gradient estimated from mirrored samples. For large and noisy problems.

    Source: Sehnke and others, "Parameter-exploring policy gradients", 2010, as used by Toklu, Liskowski and Srivastava,
    "ClipUp", 2020. Each generation samples pairs, centre ± deviation·N(0, 1), and replaces their values by ranks from
    0.5 down to −0.5. The differences within pairs give the centre's gradient, and the pairs' means the deviations'.
    ClipUp adds a step of half the top speed along that gradient to the velocity, and caps its length. A deviation
    changes by at most a fifth in a generation.

    Left open by the source: the centre starts at a random point in the start range. Lengths are measured in that
    range's widths, and the top speed falls with the deviations, so that the search can settle. Equal values share a
    rank. The centre stays within the bounds. Each generation also evaluates the centre, which is usually better than
    any sample, and is what it hands over. A received point that beats all its own becomes the centre. ClipUp's authors
    advise a steady speed of 1/15 and a `sigma_rate` of 0.1; the defaults here are bolder, which did better on networks.

    Attributes:
        pairs: Mirrored pairs in a generation. By default 8 + √dim, rounded down.
        sigma: The first standard deviation, as a share of the start range's width.
        speed: The centre's top speed at the start, as a share of the length of the vector of deviations.
        last_speed: The same from the end of the budget on. It falls evenly, so that noise averages out.
        momentum: The share of the velocity that is kept from one generation to the next.
        sigma_rate: The learning rate of the deviations. With 0 they stay as they began.
        init_range: Start in ± this. By default the problem's range, or else ±1.
    """

    pairs: int | None = setting(None, low=1)
    sigma: float = setting(0.1, above=0, high=1_000)
    speed: float = setting(0.25, above=0, high=1_000)
    last_speed: float = setting(0.03, above=0, high=1_000)
    momentum: float = setting(0.9, low=0, high=1)
    sigma_rate: float = setting(0.3, low=0)
    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        dim = self.problem.dim
        pairs = self.pairs or 8 + math.isqrt(dim)
        require_memory(8.0 * 8 * pairs * dim, f"{self.name} with {pairs:,} pairs of {dim:,} weights")
        low, high = self.problem.search_range(self.init_range)
        self.floor, self.ceiling = self.problem.box
        self.width = high - low
        self.centre = self.rng.uniform(low, high)
        self.deviations, self.velocity = np.full(dim, float(self.sigma)), np.zeros(dim)
        self.noise = np.zeros((pairs, dim))
        self.last_centre = Population(np.empty((0, dim)), np.empty(0))
        self.lowest = math.inf

    def carry_on(self, population: Population) -> None:
        # Deviations take long to learn, and a coordinate gets no signal until those of steeper ones have shrunk.
        width, deviations = self.width, self.deviations
        super().carry_on(population)
        self.deviations = np.where(self.width == width, deviations, self.deviations)

    def ask(self) -> Points:
        x = np.empty((2 * len(self.noise) + 1, self.problem.dim))
        fill_normal(self.draw_key(), self.noise)
        kernels.mirror(self.centre, self.deviations, self.width, self.noise, x)
        return x

    def tell(self, x: Points, f: Values) -> None:
        self.last_centre, self.lowest = Population(x[:1], f[:1]), min(self.lowest, float(f.min()))
        speed = self.speed + (self.last_speed - self.speed) * min(1.0, self.told / self.horizon)
        rates = float(speed), float(self.momentum), float(self.sigma_rate)
        kernels.update(f[1:], self.noise, self.deviations, self.velocity, *rates)
        kernels.move(self.centre, self.velocity, self.width, self.floor, self.ceiling)

    def adopt(self, population: Population) -> None:
        if self.best.f < self.lowest:
            self.lowest, self.centre = self.best.f, self.best.x.copy()
            self.velocity[:] = 0

    def members(self) -> Population:
        return self.last_centre


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("pgpe", PGPE)
