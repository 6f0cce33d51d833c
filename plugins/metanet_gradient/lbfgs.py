"""D. C. Liu and J. Nocedal, "On the limited memory BFGS method for large scale optimization" (1989)."""

import math
from dataclasses import dataclass

import numpy as np

from metanet import Vector, require_memory, setting
from metanet_gradient.descent import Descent
from metanet_gradient.two_loop import measure, project, set_out, two_loop

DECREASE, CURVATURE = 1e-4, 0.9  # Wolfe's two constants
NOISE = 1e-6  # The relative error allowed for in a value, which on a network is a float32 sum.
TRIALS, PATIENCE = 20, 10


@dataclass
class LBFGS(Descent):
    """Limited-memory BFGS: a quasi-Newton method for smooth losses. Needs a gradient.

    Source: Liu and Nocedal (1989). The last `memory` steps and changes of gradient stand in for the inverse Hessian.
    It starts in ±`init_range`: by default the problem's range, or else ±1.

    Left open by the source: the line search brackets a step that meets the weak Wolfe conditions (1e-4, 0.9). Where
    values differ by less than rounding error, it trusts the slope instead, after Hager and Zhang. Steps are projected
    onto the bounds. With an L1 penalty they also stop at zero, as in Andrew and Gao's OWL-QN, so weights become
    exactly zero; only a weight at zero is held to the sign of its slope. It restarts from a random point when no step
    helps, or when ten steps gain less than `tolerance` of the value.

    Attributes:
        memory: The recent steps that stand in for the Hessian.
        tolerance: It restarts when ten steps gain less than this share of the value.
    """

    memory: int = setting(10, low=1)
    tolerance: float = setting(1e-10, low=0)

    transient = (*Descent.transient, "next_trial", "set_out", "measure")

    def setup(self) -> None:
        super().setup()
        dim, ring = self.problem.dim, self.memory + 1  # The spare place takes the pair that is on trial.
        require_memory(8.0 * dim * (2 * ring + 12), f"{self.name} with memory={self.memory:,}")
        l1 = self.problem.source.l1_weights
        self.l1 = np.zeros(dim) if l1 is None else np.array(l1, dtype=np.float64)
        self.steps, self.changes, self.rho = np.zeros((ring, dim)), np.zeros((ring, dim)), np.zeros(ring)
        self.smooth, self.slopes, self.direction = np.zeros(dim), np.zeros(dim), np.zeros(dim)
        self.box = np.zeros((2, dim))
        self.set_out, self.measure = set_out.current(), measure.current()
        self.next_trial: Vector | None = None  # Known ahead only for a line search's first.

    def begin(self) -> None:
        self.pairs = 0
        self._move_to(self.x, *self.gradient(self.x))

    def _move_to(self, x: Vector, f: float, gradient: Vector) -> None:
        self.x, self.f = x, f
        if not math.isfinite(f) or self.stalled(self.tolerance, PATIENCE):
            self.restart()
        else:
            limits, downhill = (self.l1, self.low, self.high), (self.smooth, self.slopes, self.box)
            memory, trial = (self.steps, self.changes, self.rho, self.pairs), np.empty(len(x))
            self._aim(self.set_out(x, gradient, *limits, *downhill, *memory, self.direction, trial), trial)

    def _aim(self, slope: float, first_trial: Vector | None = None) -> None:
        self.slope, self.next_trial = slope, first_trial
        self.length, self.too_short, self.too_long, self.trials = 1.0, 0.0, math.inf, 0
        if not -math.inf < self.slope < 0:
            self._forget()

    def step(self) -> None:
        """One trial of the line search."""
        trial, self.next_trial, place = self.next_trial, None, self.pairs % len(self.rho)
        if trial is None:
            project(self.x, self.direction, self.length, self.box, trial := np.empty(len(self.x)))
        f, gradient = self.gradient(trial)
        predicted, curvature = self.measure(
            self.x, trial, gradient, self.l1, self.smooth, self.slopes, self.steps[place], self.changes[place]
        )
        self.trials += 1
        rise = f - self.f
        fell = rise <= DECREASE * predicted or (rise <= NOISE * abs(self.f) and curvature <= -1.8 * predicted)
        if not (fell and predicted < 0 and math.isfinite(curvature)):
            if self.trials >= TRIALS or predicted == 0:
                self._forget()
            else:
                self._shorten(rise, predicted)
            return
        still_steep = curvature < (CURVATURE - 1) * predicted
        met_the_box = predicted > 0.99 * self.length * self.slope
        if still_steep and not met_the_box and self.trials < TRIALS // 2:
            self.too_short = self.length
            self.length = min(4 * self.length, (self.length + self.too_long) / 2)
            return
        if curvature > max(-1e-10 * predicted, 1e-300):
            self.rho[place] = 1 / curvature
            self.pairs += 1
        self._move_to(trial, f, gradient)

    def _shorten(self, rise: float, predicted: float) -> None:
        """Bisects the bracket or, with none, goes to the bottom of a parabola, kept to 10% to 50% of the step."""
        self.too_long = self.length
        if self.too_short:
            self.length = (self.too_short + self.too_long) / 2
        else:
            self.length *= min(0.5, max(0.1, 0.5 * predicted / (predicted - rise))) if rise > predicted else 0.1

    def _forget(self) -> None:
        """The direction was no use. Tries steepest descent, or restarts if that is what failed."""
        if self.pairs:
            self.pairs = 0
            self._aim(two_loop(self.x, self.slopes, self.box, self.steps, self.changes, self.rho, 0, self.direction))
        else:
            self.restart()
