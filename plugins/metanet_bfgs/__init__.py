"""J. Nocedal and S. Wright, "Numerical Optimization", second edition, chapters 6 (BFGS) and 8 (finite differences)."""

import math
from dataclasses import dataclass

import numpy as np

import metanet
from metanet import AskTell, Points, Population, Values, Vector, require_memory, setting
from metanet_bfgs.line import Line

#: The ways to estimate a gradient, in the order that they are tried: the relative step, and whether to go both ways.
#: The last two are for values with few digits.
DIFFERENCES = ((1e-8, False), (1e-9, True), (1e-5, True), (1e-2, True))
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
        require_memory(8.0 * 8 * dim**2, f"{self.name} on {dim:,} weights")
        self.low, self.high = self.problem.search_range(self.init_range)
        self.floor, self.ceiling = self.problem.box
        self.width = np.where(self.high > self.low, self.high - self.low, 1.0)
        self.line = Line(0.0, 0.0, 0.0)  # A checkpoint holds only classes that are in use by now.
        self.gradient = np.zeros(dim)
        self.lowest = math.inf
        self._restart()

    def _restart(self) -> None:
        self._start_at(self.rng.uniform(self.low, self.high), math.inf)

    def _start_at(self, x: Vector, f: float) -> None:
        self.x, self.f, self.to_beat = x, f, self.best.f
        self.phase = "gradient" if f < math.inf else "start"
        self.differences = 0
        self.inverse: Points | None = None
        self.step: Vector | None = None
        self.values = [f]

    def ask(self) -> Points:
        if self.phase == "start":
            return self.x[None].copy()
        if self.phase == "line":
            return (self.x + self.line.length * self.direction)[None]
        reach, both_ways = self._reach(), DIFFERENCES[self.differences][1]
        reach = np.where(self.ceiling - self.x < np.minimum(reach, self.x - self.floor), -reach, reach)
        nudges = np.diag(reach)
        return self.x + (np.concatenate([nudges, -nudges]) if both_ways else nudges)

    def _reach(self) -> Vector:
        """How far each coordinate moves for its difference."""
        return DIFFERENCES[self.differences][0] * np.maximum(abs(self.x), np.minimum(self.width, 1.0))

    def tell(self, x: Points, f: Values) -> None:
        if self.phase == "line":
            self._tell_line(x[0], float(f[0]))
        elif self.phase == "gradient":
            with np.errstate(all="ignore"):
                self._aim(self._gradient(x, f))
        elif f[0] < math.inf:
            self._start_at(x[0], float(f[0]))
        else:
            self._restart()

    def _gradient(self, x: Points, f: Values) -> Vector:
        """In units of `width`. A side that has no finite value is left out."""
        dim = len(self.x)
        usable = np.isfinite(f).reshape(-1, dim)
        rises = np.where(usable, f.reshape(-1, dim) - self.f, 0.0)
        runs = np.where(usable, x.reshape(-1, dim, dim).diagonal(axis1=1, axis2=2) - self.x, 0.0)
        rise, run = (rises[0] - rises[1], runs[0] - runs[1]) if len(runs) == 2 else (rises[0], runs[0])
        return np.where(run != 0, rise * (self.width / run), 0.0)

    def _aim(self, gradient: Vector) -> None:
        if self.step is not None and self.inverse is not None:
            # Leaving out the coordinates that are held still gives the curvature among those that move.
            update_inverse(self.inverse, self.step, (gradient - self.gradient) * (self.step != 0))
        self.gradient, self.step = gradient, None
        at_floor, at_ceiling = self.x <= self.floor, self.x >= self.ceiling
        free = ~(at_floor & (gradient > 0) | at_ceiling & (gradient < 0))
        gradient = gradient * free
        if first := self.inverse is None:
            self.inverse = np.eye(len(gradient)) / abs(gradient).max()
        direction = -np.einsum("ij,j", self.inverse, gradient)
        direction *= free & ~(at_floor & (direction < 0) | at_ceiling & (direction > 0))
        slope = float((gradient * direction).sum())
        if not -math.inf < slope < 0:
            self.inverse = None
            self._refine()
            return
        # The first trial is the full step, unless that would gain far more than the last step did.
        gain = self.values[-2] - self.f if len(self.values) > 1 else math.inf
        length = min(1.0, 0.1 / abs(direction).max() if first else 2 * gain / -slope)
        self.direction, self.line, self.phase = direction * self.width, Line(self.f, slope, length), "line"
        self.found = self.x, self.f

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
        elif (abs(self.step * self.width) < self._reach()).all():
            self._refine()

    def _refine(self) -> None:
        """The gradient was no use. Estimates it in the next way, or restarts."""
        self.differences, self.phase, self.step = self.differences + 1, "gradient", None
        if self._is_hopeless(2) or self.differences == len(DIFFERENCES):
            self._restart()

    def _is_hopeless(self, steps: int) -> bool:
        return len(self.values) > steps and HOPE * (self.values[-steps - 1] - self.f) < self.f - self.to_beat

    def adopt(self, population: Population) -> None:
        if self.best.f < self.lowest:
            self.lowest = self.best.f
            self._start_at(self.best.x.copy(), self.best.f)


def update_inverse(inverse: Points, s: Vector, y: Vector) -> None:
    """The BFGS update of the inverse Hessian, in place. `einsum` keeps it from BLAS, whose threads reorder sums."""
    curvature = (s * y).sum()
    if 0 < curvature < math.inf:
        turned = np.einsum("ij,j", inverse, y)
        half = np.outer(s, ((1 + (y * turned).sum() / curvature) / 2 * s - turned) / curvature)
        inverse += half + half.T


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("bfgs", BFGS)
