"""J. Nocedal and S. Wright, "Numerical Optimization", second edition, chapters 6 (BFGS) and 8 (finite differences)."""

import math
from dataclasses import dataclass

import numpy as np

import metanet
from metanet import AskTell, Points, Population, Values, Vector, require_memory, setting
from metanet_bfgs import kernels
from metanet_bfgs.line import Line

#: The ways to estimate a gradient, in the order that they are tried: the relative step, and on how many sides.
#: The last two are for values with few digits.
DIFFERENCES = ((1e-8, 1), (1e-9, 2), (1e-5, 2), (1e-2, 2))
#: A descent ends when it is behind an earlier one by `HOPE` times what it gained in its last `PATIENCE` steps.
HOPE, PATIENCE = 100, 5


@dataclass
class BFGS(AskTell):
    """BFGS on finite differences: a quasi-Newton search for smooth functions that come without a gradient.

    Source: Nocedal and Wright, "Numerical Optimization", chapters 6 and 8. A gradient is one batch of `dim`
    evaluations from the budget. The whole inverse Hessian is kept, so memory grows with the square of `dim`.

    Left open by the source: the line search fits parabolas to values alone, and steps are projected onto the bounds.
    When no step helps, it changes to central differences, then to wider ones, and then restarts from a random point.
    It also restarts when it is too slow to catch up with an earlier descent.

    Attributes:
        init_range: Start in ± this. By default the problem's range, or else ±1.
    """

    init_range: float | None = setting(None, above=0)

    def setup(self) -> None:
        dim = self.problem.dim
        require_memory(8.0 * 6 * dim**2, f"{self.name} on {dim:,} weights")
        self.low, self.high = self.problem.search_range(self.init_range)
        self.box = np.array(self.problem.box)
        self.width = np.where(self.high > self.low, self.high - self.low, 1.0)
        self.line = Line(0.0, 0.0, 0.0)  # A checkpoint holds only classes that are in use by now.
        self.inverse, self.gradient, self.direction = np.zeros((dim, dim)), np.zeros(dim), np.zeros(dim)
        self.lowest = math.inf
        self._restart()

    def _restart(self) -> None:
        self._start_at(self.rng.uniform(self.low, self.high), math.inf)

    def _start_at(self, x: Vector, f: float) -> None:
        self.x, self.f, self.to_beat = x, f, self.best.f
        self.phase = "gradient" if f < math.inf else "start"
        self.differences = 0
        self.is_fresh = True  # Whether `inverse` has yet to learn anything.
        self.step: Vector | None = None
        self.values = [f]

    def ask(self) -> Points:
        if self.phase == "start":
            return self.x[None].copy()
        if self.phase == "line":
            return (self.x + self.line.length * self.direction)[None]
        share, sides = DIFFERENCES[self.differences]
        return kernels.nudge(self.x, share, sides, self.width, self.box)

    def tell(self, x: Points, f: Values) -> None:
        if self.phase == "line":
            self._tell_line(x[0], f.item())
        elif self.phase == "gradient":
            self._aim(kernels.estimate_gradient(self.x, self.f, x, f, self.width))
        elif f[0] < math.inf:
            self._start_at(x[0], f.item())
        else:
            self._restart()

    def _aim(self, gradient: Vector) -> None:
        if self.step is not None:
            kernels.update_inverse(self.inverse, self.step, gradient - self.gradient)
        self.gradient, self.step = gradient, None
        slope = kernels.aim(self.x, gradient, self.inverse, self.is_fresh, self.width, self.box, self.direction)
        if not -math.inf < slope < 0:
            self.is_fresh = True
            self._refine()
            return
        # The first trial is the full step, unless that would gain far more than the last step did.
        length = 0.1 if self.is_fresh else min(1.0, 2 * self._gain(1) / -slope)
        self.line, self.phase, self.found, self.is_fresh = Line(self.f, slope, length), "line", (self.x, self.f), False

    def _tell_line(self, x: Vector, f: float) -> None:
        if f < self.found[1]:
            self.found = x, f
        if self.line.learn(f):
            return
        if self.found[1] == self.f:
            self._refine()
            return
        self.step = (self.found[0] - self.x) / self.width
        (self.x, self.f), self.phase = self.found, "gradient"
        self.values = [*self.values[-PATIENCE:], self.f]
        self.lowest = min(self.lowest, self.f)
        if self._is_hopeless(PATIENCE):
            self._restart()
        elif kernels.is_within_reach(self.x, self.step, DIFFERENCES[self.differences][0], self.width):
            self._refine()

    def _refine(self) -> None:
        """The gradient was no use. Estimates it in the next way, or restarts."""
        self.differences, self.phase, self.step = self.differences + 1, "gradient", None
        if self._is_hopeless(2) or self.differences == len(DIFFERENCES):
            self._restart()

    def _gain(self, steps: int) -> float:
        """What the last steps gained, or infinity if there were not so many."""
        return self.values[-steps - 1] - self.f if len(self.values) > steps else math.inf

    def _is_hopeless(self, steps: int) -> bool:
        return HOPE * self._gain(steps) < self.f - self.to_beat

    def adopt(self, population: Population) -> None:
        if self.best.f < self.lowest:
            self.lowest = self.best.f
            self._start_at(self.best.x.copy(), self.best.f)


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("bfgs", BFGS)
